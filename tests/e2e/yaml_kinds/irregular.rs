//! What real APIs need: normal forms, settings, whole updates, losses, upgrades and paging.

use serde_json::{Value, json};

use super::{Api, COMPARE, GET, Thing, thing};
use crate::support::document;
use crate::support::scripted::Reply;

const PATH: &str = "/v1/things/a";

/// With the one field `value`, beside its name.
fn valued(definition: &str) -> Thing {
    Thing {
        fields: format!("name: {{ type: string, required: true, immutable: true }}, value: {{ {definition} }}"),
        actual: [GET, COMPARE, "{ observe: { id: '${spec.name}', fields: { value: '${result.got.body.value}' } } }"].join(", "),
        provision: "{ rest-call: { method: PUT, url: '/things/${spec.name}', body: { value: '${spec.value}' } } }".into(),
        ..Thing::default()
    }
}

#[test]
fn a_servers_normal_form_is_no_drift_and_another_value_is() {
    for (normal, written, same, other) in [
        ("trimmed", "a b\n", json!("a b"), json!("ab")),
        ("case", "Ann@Example.org", json!("ann@example.org"), json!("anne@example.org")),
        ("duration", "1h30m", json!(5400), json!(5401)),
        ("[{ prefix: '#' }, case]", "#00AAFF", json!("00aaff"), json!("00aafe")),
        ("{ suffix: . }", "example.org", json!("example.org."), json!("example.com.")),
    ] {
        let api = Api::new();
        let kind = valued(&format!("type: string, normal: {normal}"));
        let project = kind.project(&api, &format!("value: {written:?}")).applied();
        assert_eq!(api.object(PATH)["value"], written);
        api.put(PATH, json!({ "value": same }));
        project.json("plan").exits(0).changes(&[]);
        api.put(PATH, json!({ "value": other }));
        project.json("plan").exits(0).changes(&["update a"]);
    }
}

#[test]
fn two_spellings_of_a_name_are_one_resource() {
    let (api, mut kind) = (Api::new(), valued("type: integer"));
    kind.fields = kind.fields.replace("immutable: true", "immutable: true, normal: case");
    let project = kind.project(&api, "");
    project.converge_to(&[document("Thing", "a", "name: Mixed, value: 1")]);
    project
        .declare(&[document("Thing", "a", "name: Mixed"), document("Thing", "b", "name: MIXED")]);
    project.run("plan").exits(1).says("thing:mixed");
}

#[test]
fn a_post_whose_answer_was_lost_is_not_sent_again() {
    let (api, mut kind) = (Api::new(), valued("type: integer, immutable: true"));
    kind.provision = kind.provision.replace("PUT", "POST");
    api.answer("POST", [Reply::status(502)]);
    let project = kind.project(&api, "value: 1");
    project.run("apply").exits(1);
    api.put(PATH, json!({ "value": 1 }));
    project.converge("");
    assert_eq!(api.writes(), ["POST /v1/things/a"]);
}

#[test]
fn a_field_of_any_json_keeps_its_type() {
    let api = Api::new();
    let project = valued("type: any").project(&api, "");
    for value in [json!({ "a": [1, "1", { "b": false }] }), json!("1"), json!(1), json!([])] {
        project.converge_to(&[thing("a", &format!("value: {value}"))]);
        assert_eq!(api.object(PATH)["value"], value);
    }
}

#[test]
fn a_setting_is_reset_on_removal_and_adopted_if_someone_has_set_it() {
    let (api, kind) = (Api::new(), valued("type: integer, clearWith: 30"));
    let project = kind.project(&api, "value: 5");
    let text = kind.text().replace("version: 1,", "version: 1, setting: true,");
    project.write(
        "kinds/thing.yaml",
        text.replace(&format!("deprovision: {{ steps: [{}] }},", kind.deprovision), ""),
    );
    api.put(PATH, json!({ "value": 7 }));
    project.run("apply").exits(3).says("--adopt");

    api.put(PATH, json!({ "value": 30 }));
    project.converge("").changes(&["create a done"]);
    assert_eq!(api.object(PATH), json!({ "value": 5 }));
    project.run("destroy --yes").exits(0);
    assert_eq!(api.object(PATH), json!({ "value": 30 }));
}

#[test]
fn an_update_over_a_read_keeps_what_the_kind_does_not_know() {
    let update = "{ rest-call: { method: PUT, url: '/things/${spec.name}', \
        base: '${result.got.body}', without: [revision], body: { value: '${spec.value}' } } }";
    let changes = format!("update: {{ steps: [{GET}, {update}] }}");
    let api = Api::new();
    let project = Thing { changes, ..valued("type: integer") }.project(&api, "value: 1").applied();
    api.put(PATH, json!({ "value": 1, "revision": 4, "theirs": { "kept": null } }));
    project.converge_to(&[thing("a", "value: 2")]);
    assert_eq!(api.object(PATH), json!({ "value": 2, "theirs": { "kept": null } }));

    api.put(PATH, json!({ "value": 1, "password": "********" }));
    project.run("apply").exits(1).says("a mask for `password`");
    assert_eq!(api.object(PATH)["value"], 1);

    // Stars in the document excuse none of the server's.
    let (api, changes) = (Api::new(), format!("update: {{ steps: [{GET}, {update}] }}"));
    let project = Thing { changes, ..valued("type: string") }.project(&api, "value: a").applied();
    project.converge_to(&[thing("a", "value: '****'")]);
    api.put(PATH, json!({ "value": "a", "word": "****" }));
    project.run("apply").exits(1).says("a mask for `word`");
}

#[test]
fn a_map_keeps_the_keys_of_others_at_any_depth_and_through_a_reset() {
    for shape in ["map, value-type: any", "object"] {
        let (api, mut kind) = (Api::new(), valued(&format!("type: {shape}, clearWith: {{}}")));
        kind.deprovision.clear();
        let project = kind.project(&api, "value: { db: { host: a }, ours: 1 }");
        project.write(
            "kinds/thing.yaml",
            kind.text()
                .replace("version: 1,", "version: 1, setting: true,")
                .replace("deprovision: { steps: [] },", ""),
        );
        api.put(PATH, json!({ "value": { "db": { "port": 1 }, "theirs": 2 } }));
        project.converge("--adopt");
        assert_eq!(
            api.object(PATH)["value"],
            json!({ "db": { "host": "a", "port": 1 }, "ours": 1, "theirs": 2 })
        );
        project.run("destroy --yes").exits(0);
        assert_eq!(api.object(PATH)["value"], json!({ "db": { "port": 1 }, "theirs": 2 }));
    }
}

#[test]
fn a_loss_is_shown_and_holds_a_prune_back() {
    let (api, mut kind) = (Api::new(), valued("type: integer"));
    kind.actual += ", { observe: { loss: 'its history will be deleted' } }";
    let project = kind.project(&api, "").applied();
    project.declare(&[thing("b", "")]);
    project.run("plan --prune").says("its history will be deleted");
    project.run("apply --prune").exits(3);
    assert_ne!(api.object(PATH), Value::Null);
    project.run("destroy --yes").exits(0);
    assert_eq!(api.object(PATH), Value::Null);
}

#[test]
fn an_upgrade_gives_what_is_stored_its_new_form() {
    let api = Api::new();
    let project = valued("type: integer").project(&api, "value: 2").applied();
    let mut kind = valued("type: integer");
    kind.actual = kind.actual.replace("id: '${spec.name}'", "id: 'things/${spec.name}'");
    kind.sections = "upgrade: [{ id: 'things/${stored.id}' }]".into();
    project.write("kinds/thing.yaml", kind.text());
    project.converge_to(&[thing("a", "value: 3")]).changes(&["update a done"]);
    project.converge_to(&[thing("a", "value: 4")]);
    project.json("get Thing/a").says("thing:things/a");
}

#[test]
fn a_listing_is_paged_by_offset_or_by_url_and_read_once_for_many() {
    for paginate in ["by: offset, param: from", "by: url, next: $.next"] {
        let find = format!(
            "{{ find: {{ list: {{ url: /things, paginate: {{ {paginate}, items: $.items }} }}, \
             get: {{ url: '/things/${{spec.name}}' }}, match: {{ name: '${{spec.name}}' }}, result: it }} }}, \
             {{ compare-state: {{ absent-when: '${{result.it}} == null', present-when: '${{result.it}} != null' }} }}"
        );
        let api = Api::new();
        api.script(|request| {
            let from: usize =
                request.target.split_once("from=").map_or(0, |it| it.1.parse().unwrap());
            let items =
                Vec::from_iter((from..25).take(10).map(|n| json!({ "name": format!("t{n}") })));
            let next = (from < 20).then(|| format!("/v1/things?from={}", from + 10));
            (!request.target.contains("things/"))
                .then(|| Reply::json(200, &json!({ "items": items, "next": next })))
        });
        let project = Thing { actual: find, ..valued("type: integer") }.project(&api, "");
        project.declare(&Vec::from_iter((10..26).map(|n| thing(&format!("t{n}"), ""))));
        let plan = project.json("plan --adopt").exits(0);
        assert_eq!(
            [&plan.change("t24")["action"], &plan.change("t25")["action"]],
            ["adopt", "create"]
        );
        let lines = api.server.lines();
        assert!(lines.len() <= 8 && lines.iter().all(|it| !it.contains("things/t1")), "{lines:?}");
    }
}
