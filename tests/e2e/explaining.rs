//! `explain`, `plan --fields`, `grants`, `graph` and `plan -o markdown`.

use serde_json::json;

use crate::support::{Project, document, file};

fn transcript(project: &Project, commands: &[&str]) -> String {
    let step = |command: &&str| format!("$ {command}\n{}\n", project.run(command).exits(0).stdout);
    commands.iter().map(step).collect()
}

/// With a Kind in YAML, whose server is never called.
fn gadgets() -> Project {
    let project = Project::new();
    project.write(
        "kinds/gadget.yaml",
        r#"
plugin: { type: gadget, version: 1, description: "A gadget.\e[2J", auth: { api: { credentialRef: shop } } }
spec:
  fields:
    serial: { type: string, required: true, immutable: true, description: Stamped on it. }
    colour: { type: enum, values: [red, green], default: red, renamedFrom: color }
    pin: { type: string, sensitive: true }
    ports: { type: list, set: true, item-type: object, fields: { number: { type: integer, max: 9 } } }
actual-state:
  steps:
    - rest-call: { url: "/gadgets/${spec.serial}", result: got }
    - compare-state: { absent-when: "${result.got.status} == 404" }
    - observe:
        fields: { serial: "${spec.serial}", colour: "${result.got.body.colour}", ports: "${result.got.body.ports}" }
        outputs: { url: "${result.got.body.url}" }
provisioner:
  provision: { steps: [{ rest-call: { method: POST, url: /gadgets, body: { colour: "${spec.colour}", pin: "${spec.pin}", ports: "${spec.ports}" } } }] }
  update: { steps: [{ rest-call: { method: PUT, url: "/gadgets/${spec.serial}", body: { colour: "${spec.colour}", pin: "${spec.pin}", ports: "${spec.ports}" } } }] }
  deprovision: { steps: [{ rest-call: { method: DELETE, url: "/gadgets/${spec.serial}" } }] }
"#,
    );
    project
}

#[test]
fn a_yaml_kind_is_explained_from_its_schema() {
    let commands = [
        "explain gadgets",
        "explain Gadget --recursive",
        "explain Gadget.spec.ports.number",
        "explain gadget.color",
        "explain Gadget.metadata.lifecycle.replace",
    ];
    insta::assert_snapshot!(transcript(&gadgets(), &commands));
}

#[test]
fn explain_answers_in_json_and_suggests_what_was_meant() {
    let project = gadgets();
    let shown = project.json("explain Gadget.colour").exits(0).value();
    assert_eq!([&shown["kind"], &shown["path"]], ["Gadget", "spec.colour"]);
    assert_eq!(shown["field"]["enum"], json!(["red", "green"]));
    assert_eq!(shown["field"]["marks"], json!(["hot"]));
    project.run("explain Gadget.ports.numbr").exits(1).says("did you mean `number`?");
    project.run("explain Gadgt.ports").exits(1).says("did you mean `Gadget`?");
    project.run("explain Stack").exits(0).says("gadgets <[]Gadget>");
    project.run("explain Stack.gadgets.spec.serial").exits(0).says("Stamped on it.");
    project.run("explain Stack.gadgets.forEach").exits(0).says("${each.key}");
}

#[test]
fn plan_lists_the_fields_of_the_declared_kinds_or_else_of_all() {
    let project = gadgets();
    project.run("plan --fields").exits(0).says("Gadget").says("Volume");
    project.write("site.yaml", "{ apiVersion: plugins.delonix.io/v1alpha1, kind: Gadget, metadata: { name: a }, serial: x }");
    insta::assert_snapshot!(transcript(&project, &["plan --fields"]));
    let pin =
        json!({"name": "pin", "type": "string", "hot": true, "set": false, "writeOnly": true});
    assert_eq!(project.json("plan --fields").value()["items"][0]["fields"][1], pin);
}

#[test]
fn grants_show_their_origin_and_what_is_missing_and_no_credential() {
    let project = gadgets().with_kind("banner");
    let of = |kind: &str| {
        let item = &project.json(&format!("grants {kind}")).exits(0).value()["items"][0];
        json!([item["origin"], item["grant"], item["ungranted"]])
    };
    assert_eq!(
        of("vol"),
        json!(["default", {"files": {"write": ["."]}, "mounts": {"tmpfs": true}}, []])
    );
    assert_eq!(of("banner"), json!(["none", {}, ["files"]]));
    assert_eq!(of("gadget"), json!(["none", {}, ["http"]]));
    project.configure(
        "endpoints: { depot: { url: 'http://127.0.0.1:1', auth: { bearer: hunter2-token } } }\n\
         grants: { Gadget: { http: [depot] }, Volume: {}, Baner: {} }",
    );
    assert_eq!(of("gadget"), json!(["delonix.yaml", {"http": ["depot"]}, ["http.shop"]]));
    assert_eq!(of("vol"), json!(["delonix.yaml", {}, ["files", "mounts"]]));
    project.run("grants").exits(0).says("did you mean `Banner`?").never_says("hunter2");
    project.json("grants").exits(0).never_says("hunter2");
}

#[test]
fn a_graph_is_drawn_in_each_form_with_no_state() {
    let project = Project::with(&[
        document("Directory", "site", "path: out"),
        file("page", "out/page", ""),
        file("left", "left", "${ref.File/page.digest}"),
        file("right, dependsOn: [File/page]", "right", ""),
        file("top_most, dependsOn: [File/left, File/right]", "top", ""),
    ]);
    insta::assert_snapshot!(transcript(
        &project,
        &["graph", "graph -o dot", "stack graph --format mermaid"]
    ));
    let items = project.json("graph").value()["items"].take();
    let page = items.as_array().unwrap().iter().find(|item| item["name"] == "page").unwrap();
    assert_eq!(page["dependsOn"], json!(["Directory/site"]));
    assert!(!project.has(".delonix"));
}

#[test]
fn markdown_shows_diffs_refusals_and_errors_with_hostile_text_as_code() {
    let project = Project::with(&[
        file("a", "out/a", "one\ntwo\n"),
        file("b", "out/b", ""),
        file("c", "out/c", ""),
    ]);
    project.converge("");
    project.declare(&[
        file("a", "out/a", "one\n```\n</details> | @all\n"),
        file("b", "out/__b__", ""),
    ]);
    let plan = transcript(&project, &["plan -o markdown --prune"]);
    project.declare(&[document("File", "a", "path: a, \"````\\n# <b>\": 1")]);
    insta::assert_snapshot!(plan + &project.run("plan -o markdown").exits(1).stdout);
}

#[test]
fn drift_in_markdown_leads_from_what_was_applied_to_what_is_there() {
    let project = Project::with(&[file("a", "out/a", "ours")]).applied();
    project.write("out/a", "theirs");
    let run = project.run("drift -o markdown").exits(2);
    run.says("<summary>changed <code>File/a").says(r#"content: "ours" → "theirs""#);
}

#[test]
fn a_form_that_a_command_lacks_is_refused_before_it_acts() {
    let project = Project::with(&[file("a", "out/a", "")]);
    for command in
        ["apply -o dot", "plan -o name", "graph --format markdown", "explain File -o mermaid"]
    {
        assert_eq!(
            project.run(command).exits(1).says("DX-1001").says("it has text, json").stdout,
            ""
        );
    }
    assert!(!project.has("out"));
}
