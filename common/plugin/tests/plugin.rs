//! What a definition comes to, and each mistake with its line.

#![cfg(test)]

use delonix_plugin::{Definition, Id, Root, StepAction, Values, load};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde_json::{Value, json};

const SOUND: &str = r#"plugin:
  type: status-check
  version: 1
  auth:
    api: { credentialRef: status }
spec:
  fields:
    title: { type: string, required: true, immutable: true, examples: [a, b] }
    period: { type: integer, default: 60, min: 10, example: 30 }
    tags: { type: list, item-type: string, set: true }
primitives:
  get:
    parameters: { path: { type: string, required: true } }
    steps:
      - rest-call: { url: "https://${auth.api.endpoint}${param.path}", result: got }
    result: got
actual-state:
  steps:
    - get: { path: "/checks/${spec.title}", result: found }
    - json-extract: { input: "${result.found.body}", path: "$[?@.t == ${spec.title}]", result: it }
    - compare-state: { absent-when: "${result.found.status} == 404", present-when: true }
    - observe: { fields: { period: "${result.it.value.period}" }, outputs: { page: x } }
provisioner:
  provision:
    steps:
      - rest-call: { method: PUT, url: /checks, auth: api, body: { t: "${diff.tags.added}" } }
  deprovision:
    steps:
      - assert: { condition: "true", message: "${self.outputs.page}" }
fault-policy:
  - faultTypes: [PROVISION_FAILED]
    tiers: [{ threshold: 3, reviewNode: { humanGating: ALL, spec: { on: "${fault.nodeId}" } } }]
cbr:
  features: [{ name: period, source: spec.period, similarity: numeric }]
  outcome-signals: { success: "${result.it.count} == 1" }
ras:
  situations:
    - { name: flaps, events: [NODE_FAULTED], chain-mode: { streak: 3 }, trigger: create-case }
"#;

fn edited(from: &str, to: &str) -> String {
    assert!(SOUND.contains(from), "{from}");
    SOUND.replacen(from, to, 1)
}

fn definition(text: &str) -> Definition {
    load(("kind.yaml", text.as_bytes()), &[]).unwrap().definition
}

/// Each as `FILE:LINE MESSAGE HELP`.
fn errors(text: &str, shared: &[&str]) -> Vec<String> {
    let shared: Vec<_> = shared.iter().map(|&it| ("shared.yaml".into(), it.into())).collect();
    let errors = load(("kind.yaml", text.as_bytes()), &shared).err().unwrap_or_default();
    let show = |error: delonix_yaml::Error| {
        let help = error.help.unwrap_or_default();
        format!("{}:{} {} {help}", error.place.file, error.place.line, error.message)
    };
    errors.into_iter().map(show).collect()
}

/// Each row is an edit, the line of the one error that it causes, and words of that error.
#[track_caller]
fn check(rows: &[(&str, &str, usize, &str)]) {
    let wrong: Vec<_> = rows
        .iter()
        .map(|&(from, to, line, words)| (to, line, words, errors(&edited(from, to), &[])))
        .filter(|(_, line, words, found)| {
            let place = format!("kind.yaml:{line} ");
            !matches!(&found[..], [only] if only.starts_with(&place) && only.contains(words))
        })
        .collect();
    assert!(wrong.is_empty(), "{wrong:#?}");
}

#[test]
fn a_definition_gives_its_names_marks_examples_and_extras() {
    let definition = definition(SOUND);
    let header = &definition.header;
    assert_eq!(
        [&header.kind, &header.plural, &header.version],
        ["StatusCheck", "statuschecks", "1.0.0"]
    );
    assert_eq!(header.aliases, ["status-check"]);
    let (schema, extras) = (definition.schema(), definition.extras());
    let marks = |name: &str| {
        ["x-delonix-hot", "writeOnly"].map(|it| schema["properties"][name][it] == true)
    };
    assert_eq!(
        ["title", "period", "tags"].map(marks),
        [[false, true], [true, false], [true, true]]
    );
    assert_eq!(
        schema["examples"],
        json!([{ "title": "a", "period": 30 }, { "title": "b", "period": 30 }])
    );
    assert_eq!(extras["endpoints"], json!(["status"]));
    assert_eq!(extras["faultPolicy"][0]["tiers"][0]["threshold"], 3);
    assert_eq!(extras["ras"]["situations"][0]["name"], "flaps");
}

#[test]
fn an_object_that_is_mixed_leaves_the_marks_to_its_fields() {
    let fields =
        "{ type: object, fields: { a: { type: string, immutable: true }, b: { type: string } } }";
    let text = edited("{ type: list, item-type: string, set: true }", fields)
        .replace("fields: { period:", "fields: { tags: { a: x }, period:");
    let tags = &definition(&text).schema()["properties"]["tags"];
    let all = [tags, &tags["properties"]["a"], &tags["properties"]["b"]];
    assert_eq!(all.map(|it| it["x-delonix-hot"] == true), [false, false, true]);
    assert_eq!(all.map(|it| it["writeOnly"] == true), [false, false, true]);
}

#[test]
fn an_output_that_holds_a_sensitive_field_is_sensitive() {
    let text = edited("set: true", "sensitive: true")
        .replace("page: x", "page: x, key: '${spec.tags[0]}'");
    assert_eq!(definition(&text).extras()["sensitiveOutputs"], json!(["key"]));
}

#[test]
fn an_output_may_be_listed_as_sensitive() {
    let text = edited("  version: 1", "  version: 1\n  sensitiveOutputs: [page]");
    assert_eq!(definition(&text).extras()["sensitiveOutputs"], json!(["page"]));
    check(&[(
        "  version: 1",
        "  version: 1\n  sensitiveOutputs: [pages]",
        4,
        "did you mean `page`",
    )]);
}

#[test]
fn a_key_that_only_resembles_a_missing_one_does_not_stand_for_it() {
    check(&[("  deprovision:", "  update:", 23, "`deprovision` is missing")]);
}

#[test]
fn an_id_of_immutable_fields_is_the_documents_and_any_other_is_the_servers() {
    let id = |id: &str| definition(&edited("observe: {", &format!("observe: {{ id: '{id}',"))).id;
    assert_eq!(definition(SOUND).id, Id::Derived);
    assert!(matches!(id("x/${spec.title}"), Id::Declared(_)));
    assert_eq!(id("${spec.title}/${result.it.value.id}"), Id::Assigned);
}

#[test]
fn mistakes_in_the_header_and_the_fields_have_their_lines() {
    check(&[
        ("provisioner:", "provisoner:", 23, "did you mean `provisioner`?"),
        ("status-check", "9 lives", 2, "cannot name a Kind"),
        ("version: 1", "version: one", 3, "a version such as"),
        ("  version: 1\n", "", 1, "`version` is missing"),
        ("version: 1", "version: 1\n  short: [statuschecks]", 4, "already"),
        ("version: 1", "version: 1\n  apiVersion: v1", 4, "GROUP/VERSION"),
        ("version: 1", "version: 1\n  resyncInterval: often", 4, "a duration"),
        ("version: 1", "version: 1\n  resyncInterval: 2years", 4, "at most a year"),
        ("version: 1", "version: 1\n  after: [{ kind: A, id: '${self.id}' }]", 4, "`id`"),
        ("credentialRef", "credentialsRef", 5, "did you mean `credentialRef`?"),
        ("type: integer", "type: interger", 9, "did you mean `integer`?"),
        ("immutable: true", "imutable: true", 8, "did you mean `immutable`?"),
        ("required: true", "required: yes", 8, "true or false"),
        ("required: true", "pattern: '('", 8, "not a pattern"),
        ("required: true", "renamedFrom: period", 8, "taken by another field"),
        ("required: true", "clearWith: ''", 8, "never cleared"),
        ("default: 60", "default: 5", 9, "the default does not fit"),
        ("example: 30", "example: soon", 9, "the example does not fit"),
        ("default: 60, min: 10, example: 30", "min: 10, max: 1", 9, "less than `min`"),
        ("item-type: string", "item-type: enum", 10, "`values` is missing"),
        ("item-type: string", "item-type: { type: string, immutable: true }", 10, "whole list"),
    ]);
}

#[test]
fn mistakes_in_steps_have_their_lines() {
    let put = "method: PUT";
    check(&[
        ("- assert:", "- asert:", 29, "did you mean `assert`?"),
        ("- assert: {", "- when: 'true'\n        assert: {", 29, "a map of one key"),
        ("message:", "result: r, message:", 29, "gives no result"),
        (put, "metod: PUT", 26, "did you mean `method`?"),
        (put, "method: PUTT", 26, "did you mean `PUT`?"),
        (put, "on-error: retri", 26, "did you mean `retry`?"),
        (put, "backoff: linear:1s", 26, "a backoff"),
        (put, "max-retries: -1", 26, "a whole number"),
        (put, "for-each: tags", 26, "a list"),
        (put, "headers: { 'a b': c }", 26, "cannot name a header"),
        (put, "method: PUT, result: r, until: 'true'", 26, "would repeat a PUT"),
        (put, "until: 'true'", 26, "`result` is missing"),
        (put, "paginate: { by: cursor, param: c }", 26, "`next` is missing"),
        (put, "paginate: { by: links }", 26, "did you mean `link`?"),
        ("url: /checks", "url: 'https://example.org/a'", 26, "a URL starts with"),
        ("url: /checks", "url: '${auth.api.endpoint}${spec.title}'", 26, "a URL starts with"),
        ("auth: api,", "auth: apy,", 26, "did you mean `api`?"),
        (r#"{ t: "${diff.tags.added}" }"#, "'{\"t\": ${spec.title}}'", 26, "JSON inside a text"),
        ("rest-call: { url", "rest-call: { method: DELETE, url", 15, "only reads"),
        (
            "- assert: { condition: \"true\", message",
            "- compare-state: { present-when",
            29,
            "belongs in",
        ),
        (
            "- compare-state: { absent-when: \"${result.found.status} == 404\", present-when",
            "- assert: { condition",
            18,
            "needs a `compare-state`",
        ),
        ("fields: { period:", "fields: { perod:", 22, "did you mean `period`?"),
        ("observe: {", "observe: { id: '${spec.period}',", 22, "may change"),
        ("  deprovision:", "  suspend: { steps: [] }\n  deprovision:", 23, "`resume` is missing"),
        ("== ${spec.title}]", "== '${spec.title}']", 20, "in quotes"),
        ("$[?@.t == ${spec.title}]", "$.${spec.title}", 20, "not a JSONPath"),
        ("$[?@.t == ${spec.title}]", "$[?((((((@.t))))))]", 20, "nest 6 deep"),
        ("} == 404", "} = 404", 21, "did you mean `==`?"),
    ]);
}

#[test]
fn mistakes_in_references_have_their_lines() {
    let page = "${self.outputs.page}";
    check(&[
        ("/checks/${spec.title}", "/checks/${spec.titel}", 19, "did you mean `title`?"),
        ("${result.found.status}", "${result.fonud.status}", 21, "did you mean `found`?"),
        ("${result.found.status}", "${result.found.stats}", 21, "did you mean `status`?"),
        ("${result.found.body}", "${result.it.value}", 20, "no earlier step binds"),
        ("${result.found.body}", "${result.got.body}", 20, "no earlier step binds"),
        ("${diff.tags.added}", "${diff.tags.add}", 26, "`added`"),
        (page, "${result.found}", 29, "no earlier step binds"),
        (page, "${sepc.title}", 29, "did you mean `spec`?"),
        (page, "${spec.title.x}", 29, "has no parts"),
        (page, "${spec.title", 29, "is not a reference"),
        (page, "${spec}", 29, "needs a name"),
        (page, "${self.nme}", 29, "did you mean `name`?"),
        (page, "${self.outputs.pages}", 29, "did you mean `page`?"),
        (page, "${auth.api.token}", 29, "never sees it"),
        (page, "${item}", 29, "needs a `for-each`"),
        (page, "${param.path}", 29, "no parameter `path`"),
        (page, "${diff.tags.added}", 29, "only in the steps of a change"),
        (page, "${fault.detail}", 29, "only in a fault policy"),
    ]);
}

#[test]
fn mistakes_in_policies_have_their_lines() {
    check(&[
        ("[PROVISION_FAILED]", "[PROVISION_FAILD]", 31, "did you mean `PROVISION_FAILED`?"),
        ("threshold: 3", "threshold: 0", 32, "from 1"),
        ("fault.nodeId", "fault.nodeID", 32, "did you mean `nodeId`?"),
        ("source: spec.period", "source: spec.perod", 34, "did you mean `period`?"),
        ("numeric", "numerical", 34, "did you mean `numeric`?"),
        ("${result.it.count}", "${result.none.count}", 35, "no earlier step binds"),
        ("[NODE_FAULTED]", "[NODE_FAULT]", 38, "did you mean `NODE_FAULTED`?"),
        ("{ streak: 3 }", "{ streak: 3, count: 1 }", 38, "expected one of"),
        ("{ streak: 3 }", "{ streak: 5000000000 }", 38, "at most 4294967295"),
        ("{ streak: 3 }", "{ rate: 50 }", 38, "a share from 0 to 1"),
        ("{ streak: 3 }", "{ rate: { threshold: 1, window-size: 0 } }", 38, "from 1"),
        ("${result.it.count}", "${outcome.succeded}", 35, "did you mean `succeeded`?"),
        ("create-case", "create-cases", 38, "did you mean `create-case`?"),
    ]);
}

/// The primitives `p0` to `pN`, each of which calls the next `width` times. `get` calls `p0`.
fn tower(last: usize, width: usize, argument: &str) -> String {
    let level = |level: usize| {
        let step = match level == last {
            true => "{ assert: { condition: 'true', message: '${param.x}' } }".into(),
            false => format!("{{ p{}: {{ x: '{argument}' }} }}", level + 1),
        };
        format!(
            "  p{level}: {{ parameters: {{ x: {{}} }}, steps: [{}] }}\n",
            vec![step; width].join(", ")
        )
    };
    edited(
        "    result: got\n",
        &format!(
            "      - p0: {{ x: a }}\n    result: got\n{}",
            (0..=last).map(level).collect::<String>()
        ),
    )
}

#[test]
fn mistakes_in_compound_primitives_have_their_lines() {
    check(&[
        ("get: { path:", "get: { pth:", 19, "did you mean `path`?"),
        ("path: \"/checks/${spec.title}\", ", "", 19, "`path` is missing"),
        ("${param.path}", "${param.pat}", 15, "did you mean `path`?"),
        ("    result: got", "    result: gott", 16, "did you mean `got`?"),
        ("    result: got\n", "", 18, "gives no result"),
        ("    result: got", "      - get: { path: /a }\n    result: got", 16, "get → get"),
        ("{ path: {", "{ when: {}, path: {", 13, "every step has"),
        ("primitives:", "primitives:\n  assert: { steps: [] }", 12, "`assert` already"),
        (
            "primitives:",
            "primitives:\n  idle: { steps: [{ asert: {} }] }",
            12,
            "did you mean `assert`?",
        ),
    ]);
    assert_eq!(errors(&tower(3, 1, "a"), &[]), [""; 0]);
    assert!(errors(&tower(4, 1, "a"), &[])[0].contains("more than 5 levels deep"));
}

#[test]
fn a_shared_primitive_is_blamed_in_its_own_file_and_only_if_it_is_called() {
    let shared = "primitive:\n  name: ping\n  steps:\n    - rest-call: { url: '/${spec.other}' }\n";
    assert_eq!(errors(SOUND, &[shared]), [""; 0]);
    let calling = edited("      - assert:", "      - ping:\n      - assert:");
    assert!(errors(&calling, &[shared])[0].starts_with("shared.yaml:4 there is no field `other`"));
    assert!(errors(SOUND, &[&shared.replace("ping", "get")])[0].contains("`get` already"));
}

#[test]
fn all_mistakes_come_together_in_the_order_of_the_file() {
    let text = edited("- assert:", "- asert:")
        .replace("default: 60", "default: 5")
        .replace("[NODE_F", "[F");
    let lines: Vec<_> =
        errors(&text, &[]).iter().map(|it| it.split(' ').next().unwrap().to_owned()).collect();
    assert_eq!(lines, ["kind.yaml:9", "kind.yaml:29", "kind.yaml:38"]);
}

#[test]
fn a_small_file_that_would_inline_to_a_huge_one_is_refused() {
    assert!(errors(&tower(3, 200, "a"), &[]).concat().contains("more than 1000 steps"));
    assert!(errors(&tower(3, 1, &"${param.x}".repeat(2000)), &[]).concat().contains("too large"));
}

#[test]
fn many_paths_that_are_slow_to_parse_are_refused() {
    let path = ["$", &"[?@".repeat(6), &".a".repeat(480), &"]".repeat(6)].concat();
    let steps = format!("    - json-extract: {{ input: 1, path: '{path}' }}\n").repeat(900);
    let text = edited("    - observe:", &(steps + "    - observe:"));
    assert!(errors(&text, &[]).concat().contains("too large"));
}

struct Spec(Value);

impl Values for Spec {
    fn root(&self, root: Root) -> Option<&Value> {
        (root == Root::Spec).then_some(&self.0)
    }
}

/// Every value in a document, by its pointer.
fn pointers(value: &Value, at: &str) -> Vec<String> {
    let children: Vec<_> = match value {
        Value::Array(items) => {
            items.iter().enumerate().map(|(key, it)| (key.to_string(), it)).collect()
        }
        Value::Object(map) => map.iter().map(|(key, it)| (key.clone(), it)).collect(),
        _ => Vec::new(),
    };
    let below = children.into_iter().flat_map(|(key, it)| pointers(it, &format!("{at}/{key}")));
    below.chain([at.into()]).collect()
}

#[test]
fn any_value_in_any_place_loads_whole_or_is_refused() {
    let sound = load(("kind.yaml", SOUND.as_bytes()), &[]).unwrap().documents.remove(0);
    let strangers =
        json!([null, true, -1, 1.5, "", "é${", "${param.path}", [], [[]], {}, { "a": {} }]);
    for pointer in pointers(&sound, "") {
        for stranger in strangers.as_array().unwrap() {
            let mut document = sound.clone();
            *document.pointer_mut(&pointer).unwrap() = stranger.clone();
            // A step that cannot be read must never be dropped in silence.
            if let Ok(loaded) = load(("kind.yaml", document.to_string().as_bytes()), &[]) {
                let Definition { actual, provision, .. } = &loaded.definition;
                let written = |at: &str| document.pointer(at).unwrap().as_array().unwrap().len();
                assert_eq!(
                    actual.steps.len(),
                    written("/actual-state/steps"),
                    "{pointer} {stranger}"
                );
                assert_eq!(provision.steps.len(), written("/provisioner/provision/steps"));
                assert!(loaded.definition.schema().is_object());
            }
        }
    }
}

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: RngSeed::Fixed(4),
        failure_persistence: None,
        cases: 128,
        ..ProptestConfig::default()
    })]

    #[test]
    fn a_value_in_a_jsonpath_selects_only_what_equals_it(
        title in r#"(["'\\\]\[@$é😀\n\x00\x7f]| \|\| |==|t){0,8}"#,
    ) {
        let definition = definition(SOUND);
        let StepAction::Extract { path, .. } = &definition.actual.steps[1].action else { unreachable!() };
        let listing = json!([{ "t": "other" }, { "t": title }]);
        let found = path.select(&listing, &Spec(json!({ "title": title })));
        prop_assert_eq!(found, Ok(vec![&listing[1]]));
    }

    #[test]
    fn every_error_of_a_damaged_file_has_a_line_in_it(
        at in 0..SOUND.len(),
        length in 0..20_usize,
        junk in r#"[$\{\}\[\]:.'"é\n -]{0,4}"#,
    ) {
        let text = [&SOUND[..at], &junk, SOUND.get(at + length..).unwrap_or_default()].concat();
        for error in load(("kind.yaml", text.as_bytes()), &[]).err().unwrap_or_default() {
            prop_assert!(error.place.line <= text.lines().count() + 1);
        }
    }
}
