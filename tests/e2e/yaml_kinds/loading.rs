use super::*;
use crate::support::repository;
use crate::support::servers::Server;

#[test]
fn every_mistake_of_a_file_is_shown_with_its_line_and_a_suggestion() {
    let api = Api::new();
    let project = Thing::default().project(&api, "");
    let text = Thing::default().text().replace("compare-state", "compare-stat");
    project.write("kinds/thing.yaml", text.replace("type: list", "type: lsit"));
    let run = project.run("plan").exits(1).says("error[DX-1305]: there is no type `lsit`");
    let run =
        run.says("kinds/thing.yaml:2:").says("tags: { type: lsit").says("did you mean `list`?");
    run.says("kinds/thing.yaml:3:").says("did you mean `compare-state`?");
    assert_eq!(api.server.lines(), [""; 0]);
}

#[test]
fn a_file_that_is_no_definition_is_refused_by_name() {
    for (contents, said) in [
        (String::new(), "is empty"),
        ("plugin: [".into(), "kinds/odd.yaml:"),
        (thing("a", ""), "this is a manifest"),
        ("#".repeat(2 << 20), "larger than the limit"),
    ] {
        let project = Project::new();
        project.write("kinds/odd.yaml", contents);
        project.run("api-resources").exits(1).says("kinds/odd.yaml").says(said);
    }
}

#[test]
fn a_yaml_kind_has_only_the_grant_of_its_own_name() {
    let api = Api::new();
    let project = Thing::default().project(&api, "");
    project
        .write("kinds/other.yaml", Thing::default().text().replace("type: thing", "type: other"));
    project.declare(&[thing("a", "").replace("Thing", "Other")]);
    project.run("apply").exits(1).says("Other:").says("http: [api]");
    assert_eq!(api.server.lines(), [""; 0]);

    project.write("kinds/other.yaml", Thing::default().text());
    project.run("plan").exits(1).says("DX-1303").says("kinds/other.yaml").says("kinds/thing.yaml");
}

#[test]
fn the_manuals_kind_loads_and_carries_its_policies() {
    let manual = std::fs::read_to_string(repository().join("docs/authoring/yaml.md")).unwrap();
    let kind = manual.split("```").nth(1).unwrap().strip_prefix("yaml").unwrap();
    let policy = "fault-policy: [{ faultTypes: [NODE_DEGRADED], tiers: [{ threshold: 2, reviewNode: {} }] }]";
    let project = Project::new();
    project.write("kinds/check.yaml", format!("{kind}{policy}"));
    let facts = project.json("kind inspect status-check").exits(0).value();
    assert_eq!(facts["grant"], json!({ "http": ["status"] }));
    assert_eq!(facts["extras"]["faultPolicy"][0]["tiers"][0]["threshold"], 2);
}

#[test]
fn a_new_yaml_kind_passes_its_laws_and_can_be_pushed_added_and_pinned() {
    let (project, registry) =
        (Project::new().with_variable("DOCKER_CONFIG", "docker"), Server::registry(None));
    project.run("kind new sticky-note --lang yaml").exits(0);
    let file = "sticky-note/sticky-note.yaml";
    project.run(&format!("kind test {file}")).exits(0).says("10 passed, 0 failed, 2 skipped");

    let reference = format!("oci://{}/kinds/note:1", registry.address());
    let pushed = project.json(&format!("kind push {file} {reference}")).exits(0).value();
    project.run(&format!("kind add {reference}")).exits(0).says("kinds/sticky-note.yaml");
    assert!(project.read("delonix.lock").contains(pushed["digest"].as_str().unwrap()));
    project.write("kinds/sticky-note.yaml", project.read(file) + "# edited\n");
    project.run("api-resources").exits(1).says("differs from delonix.lock");
    project.run("kind add").exits(0);
    assert_eq!(project.read("kinds/sticky-note.yaml"), project.read(file));
    project.run("api-resources").exits(0).says("StickyNote");
}

#[test]
fn a_kind_that_calls_a_shared_primitive_is_not_pushed_without_it() {
    let (project, registry) = (Project::new(), Api::new());
    project.write("mine/thing.yaml", Thing::doing("{ nothing: {} }").text());
    project.write("mine/primitives/nothing.yaml", "primitive: { name: nothing, steps: [] }");
    project.run("kind inspect mine/thing.yaml").exits(0);
    let reference = registry.server.url.replace("http", "oci") + "/kinds/thing:1";
    project.run(&format!("kind push mine/thing.yaml {reference}")).exits(1).says("in other files");
    project.run("kind add mine/thing.yaml").exits(1).says("there is no primitive `nothing`");
}
