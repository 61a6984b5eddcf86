//! Kinds in YAML. The fields: the Kind's file, then the files of the primitives that it may call.

use std::sync::LazyLock;

use delonix_plugin::{Definition, Expr, Loaded, Root, Step, StepAction, Test, Url, Values, load};
use serde_json::{Value, json};

use crate::{BETWEEN, Target, documents, input, seeds};

pub const TARGET: Target = Target {
    name: "kinds",
    check,
    seeds,
    words: "&a *a <<: !!str !!float !!binary |- >+ --- ... %YAML \\u \\x null true 0 -1 1e999 \
        18446744073709551615 when: result: for-each: on-error: retry skip max-retries: backoff: \
        rest-call: json-extract: compare-state: observe: assert: headers: query: body: auth: \
        paginate: by: link page cursor next: items: until: interval: timeout: 1s 9999999999years \
        suspend: resume: after: outputs: fault-policy: cbr: ras: primitives: parameters: default: \
        required: immutable: sensitive: pattern: min: max: minLength: maxLength: values: set: \
        examples: item-type: clearWith: fields: object list map enum integer number boolean \
        ${item} ${self.id} ${self.outputs.a} ${diff.name.added} ${param.a} ${result.a} $${ \
        ${spec.name} ${fault.type} $..* [?@.a match(@,' [1:-1:0]",
    longest: 8192,
};

/// Small, so that most changes to it fall on something that matters.
const SMALL: &str = r#"
plugin: { type: a, version: 1, auth: { a: { credentialRef: a } } }
spec: { fields: { name: { type: string } } }
actual-state:
  steps:
    - json-extract: { input: [], path: "$[?@ == ${spec.name}]", result: a }
    - compare-state: { absent-when: "${result.a.value} == null" }
provisioner:
  provision: { steps: [p: { a: "/${spec.name}" }] }
  deprovision: { steps: [rest-call: { url: /a }] }
primitives:
  p: { parameters: { a: { type: string } }, steps: [rest-call: { url: "${param.a}" }] }
"#;

/// What the examples do not use.
const REST: &str = r#"
plugin: { type: b, version: 1.0.0, auth: { a: { credentialRef: a } }, after: [File] }
spec:
  fields:
    a: { type: object, fields: { n: { type: number, min: 0, max: 2.5, default: 1 } } }
    b: { type: map, value-type: { type: string, pattern: "^a+$" }, clearWith: {}, renamedFrom: c }
    s: { type: list, item-type: enum, values: [1, 2], set: true, sensitive: true, example: [1] }
actual-state:
  steps:
    - rest-call: { url: /a, result: a, paginate: { by: cursor, param: c, next: $.n, items: $.i } }
    - compare-state: { absent-when: "${result.a.status} == 404" }
    - observe: { id: "${result.a.body.id}", outputs: { o: "${result.a.headers.ETag}" } }
provisioner:
  provision:
    steps:
      - rest-call: { url: /a, result: a, until: { condition: "${result.a.body.up}", timeout: 1m } }
      - observe: { id: "${result.a.body.id}" }
  update: { steps: [rest-call: { for-each: "${diff.s.added}", url: "/${item}", on-error: retry }] }
  suspend: { steps: [] }
  resume: { steps: [] }
  deprovision: { steps: [rest-call: { method: DELETE, url: "/a/${self.id}" }] }
fault-policy:
  - faultTypes: [NODE_DEGRADED]
    tiers: [{ threshold: 2, reviewNode: { humanGating: ALL, spec: { a: "${fault.detail}" } } }]
ras:
  situations:
    - { name: a, events: [NODE_DRIFTED], chain-mode: { rate: 0.5 }, trigger: create-case }
cbr: { features: [{ name: a, source: spec.a.n }], outcome-signals: { a: "${outcome.succeeded}" } }
"#;

fn seeds() -> Vec<Vec<u8>> {
    let files = seeds::files("packages/gitea");
    let having = |key| files.iter().map(String::as_str).filter(move |text| text.contains(key));
    let primitives = Vec::from_iter(having("primitive:\n"));
    let kinds =
        having("provisioner:\n").step_by(6).map(|kind| input(&[&[kind], &primitives[..]].concat()));
    kinds.chain([SMALL.into(), REST.into()]).collect()
}

fn files(input: &[u8]) -> (&[u8], Vec<(String, Vec<u8>)>) {
    let mut files = input.split(|&byte| byte == BETWEEN);
    let own = files.next().unwrap_or_default();
    (own, files.map(|bytes| ("shared".into(), bytes.into())).collect())
}

fn check(input: &[u8]) {
    let (own, shared) = files(input);
    let tail = String::from_utf8_lossy(&own[own.len().saturating_sub(24)..]);

    for value in documents(own).into_iter().chain([json!({ &*tail: [tail] })]) {
        let written = delonix_yaml::to_string(&value);
        assert_eq!(documents(written.as_bytes()), [value], "YAML reads back:\n{written}");
    }
    a_value_is_one_literal_of_a_path(&tail);

    match load(("own", own), &shared) {
        Ok(loaded) => check_loaded(&loaded, &tail),
        Err(errors) => {
            assert!(!errors.is_empty(), "it is refused for no reason");
            for error in errors {
                let place = &error.place;
                assert!(place.offset <= place.text.chars().count(), "{error:?} marks nothing");
            }
        }
    }
}

fn check_loaded(Loaded { definition, documents }: &Loaded, text: &str) {
    let sent: Vec<Value> = serde_json::from_str(&json!(documents).to_string()).unwrap();
    let again = Definition::read(&sent[0], &sent[1..]).expect("the interpreter reads it too");
    assert_eq!(again.extras(), definition.extras(), "the interpreter reads it alike");
    jsonschema::validator_for(&definition.schema()).expect("its schema can be used");

    let mut all = Value::from_iter(definition.fields().map(|(name, _)| (name.clone(), text)));
    definition.spec.fill(&mut all);
    all["id"] = text.into();
    let run = Run { definition, values: Everywhere(all) };
    run.steps(&definition.actual.steps, true);
    let changes = [&definition.provision, &definition.deprovision].into_iter();
    for change in changes.chain(&definition.update).chain(definition.suspension.iter().flatten()) {
        run.steps(&change.steps, false);
    }
}

fn a_value_is_one_literal_of_a_path(text: &str) {
    static KIND: LazyLock<Definition> =
        LazyLock::new(|| Definition::read(&documents(SMALL.as_bytes())[0], &[]).unwrap());
    let StepAction::Extract { path, .. } = &KIND.actual.steps[0].action else { unreachable!() };
    let (items, values) = (json!([text, format!("{text}."), 1]), json!({ "name": text }));
    assert_eq!(path.select(&items, &Everywhere(values)), Ok(vec![&json!(text)]));
}

/// One value for every root.
struct Everywhere(Value);

impl Values for Everywhere {
    fn root(&self, _: Root) -> Option<&Value> {
        Some(&self.0)
    }
}

/// Works out all that the interpreter would, and sends nothing.
struct Run<'a> {
    definition: &'a Definition,
    values: Everywhere,
}

impl Run<'_> {
    fn steps(&self, steps: &[Step], only_reads: bool) {
        for step in steps {
            step.when.iter().for_each(|test| self.test(test));
            step.result.iter().for_each(|&slot| self.slot(slot));
            if let Some((list, item)) = &step.each {
                self.exprs([list]);
                self.slot(*item);
            }
            self.action(&step.action, only_reads);
        }
    }

    fn call(&self, call: &delonix_plugin::Call, only_reads: bool) {
        let writes = ["PUT", "PATCH", "DELETE"].contains(&&*call.method);
        assert!(!(only_reads && writes), "`actual-state` writes");
        let is_declared = self.definition.endpoints.values().any(|it| *it == call.endpoint);
        assert!(is_declared, "`{}` is not among its endpoints", call.endpoint);
        self.exprs([&call.headers, &call.query, &call.body, &call.base]);
        match &call.url {
            Url::Below(pieces) => self.exprs([&Expr::Text(pieces.clone())]),
            Url::Given(url) => self.exprs([url]),
        }
        call.until.iter().for_each(|until| self.test(&until.condition));
    }

    fn action(&self, action: &StepAction, only_reads: bool) {
        match action {
            StepAction::Call(call) => self.call(call, only_reads),
            StepAction::Find(find) => {
                find.list.iter().chain(&find.get).for_each(|call| self.call(call, true));
                self.exprs([&find.filter]);
                find.key.iter().for_each(|part| self.exprs([&part.value]));
            }
            StepAction::Expand { id, spec } => self.exprs([id, spec]),
            StepAction::Extract { input, path } => {
                self.exprs([input]);
                _ = path.select(&json!([self.values.0, [1, "a"]]), &self.values);
            }
            StepAction::Compare(tests) => tests.iter().flatten().for_each(|test| self.test(test)),
            StepAction::Observe(it) => self.exprs([&it.id, &it.fields, &it.outputs]),
            StepAction::Assert { condition, message } => {
                self.test(condition);
                self.exprs([message]);
            }
            StepAction::Group { steps, slots, result } => {
                slots.clone().for_each(|slot| self.slot(slot));
                self.steps(steps, only_reads);
                self.exprs([result]);
            }
        }
    }

    fn exprs<const N: usize>(&self, exprs: [&Expr; N]) {
        for expr in exprs {
            _ = expr.evaluate(&self.values);
            for (root, _) in expr.lookups() {
                if let Root::Slot(slot) = root {
                    self.slot(slot);
                }
            }
        }
    }

    fn test(&self, test: &Test) {
        _ = test.holds(&self.values);
    }

    fn slot(&self, slot: usize) {
        assert!(slot < self.definition.slots, "a run has no slot {slot}");
    }
}

#[test]
fn every_seed_is_a_kind_that_loads() {
    for seed in seeds() {
        let (own, shared) = files(&seed);
        assert_eq!(load(("own", own), &shared).err(), None);
    }
}
