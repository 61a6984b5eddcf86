use rusqlite::Connection;
use serde_json::{Value, json};

use crate::support::guests::variant;
use crate::support::{Project, document, file};

const STATE: &str = ".delonix/state.db";

/// As version 1 has it written.
fn timer(metadata: &str, path: &str, every: &str) -> String {
    document("Timer", metadata, &format!("file: {path}, every: {every}, note: hi"))
}

fn install(project: &Project, version: u32) {
    project.write("kinds/timer.wasm", variant("timer", &format!("timer_{version}")));
}

/// Applied by version 1, and now holding version 2.
fn outdated(documents: &[String]) -> Project {
    let project = Project::with(documents);
    project.write("delonix.yaml", "grants: { Timer: { files: { write: [out] } } }");
    install(&project, 1);
    project.converge("");
    install(&project, 2);
    project
}

fn record(project: &Project, name: &str) -> Value {
    let state = Connection::open(project.path(STATE)).unwrap();
    let query = "SELECT record FROM resources WHERE key = 'Timer/' || ?1";
    let text: String = state.query_row(query, [name], |row| row.get(0)).unwrap();
    serde_json::from_str(&text).unwrap()
}

fn rewrite(project: &Project, name: &str, edit: impl FnOnce(&mut Value)) {
    let mut record = record(project, name);
    edit(&mut record);
    let state = Connection::open(project.path(STATE)).unwrap();
    let update = "UPDATE resources SET record = ?1 WHERE key = 'Timer/' || ?2";
    state.execute(update, [&record.to_string(), name]).unwrap();
}

#[test]
fn a_plan_upgrades_in_memory_and_an_apply_stores_it_once() {
    let project = outdated(&[timer("a", "out/a", "5m")]);
    let before = record(&project, "a");
    project.json("plan").exits(0).changes(&[]).says("DX-1211");
    assert_eq!(record(&project, "a"), before);

    project.converge("").changes(&[]);
    let after = record(&project, "a");
    assert_eq!(after["storedVersion"], 2);
    assert_eq!((&after["id"], &after["outputs"]), (&json!("file:out/a"), &json!({"seconds": 300})));
    assert_eq!(after["applied"], json!({"path": "out/a", "every": "300s", "comment": "hi"}));
    project.converge("").changes(&[]);
    assert_eq!((record(&project, "a"), project.read("out/a").as_str()), (after, "5m # hi"));
}

#[test]
fn going_back_to_the_old_kind_is_refused_and_damages_nothing() {
    let project = outdated(&[timer("a", "out/a", "5m")]);
    project.converge("");
    let upgraded = record(&project, "a");
    install(&project, 1);
    for command in ["plan", "apply --replace Timer/a", "apply --prune", "destroy --yes"] {
        project.run(command).exits(3).says("DX-4403").says("go back to Timer 2.0.0");
    }
    assert_eq!((record(&project, "a"), project.read("out/a").as_str()), (upgraded, "5m # hi"));
    install(&project, 2);
    project.converge("").changes(&[]);
}

#[test]
fn after_a_mere_plan_the_old_kind_still_works() {
    let project = outdated(&[timer("a", "out/a", "5m")]);
    project.run("plan").exits(0);
    install(&project, 1);
    project.converge("").changes(&[]);
}

#[test]
fn what_the_new_kind_creates_is_not_upgraded() {
    let project = outdated(&[file("f", "f", "")]);
    project.declare(&[file("f", "f", ""), timer("a", "out/a", "5m")]);
    project.converge("").changes(&["create a done"]);
    assert_eq!(record(&project, "a")["storedVersion"], 2);
}

#[test]
fn orphans_are_upgraded_too_and_can_be_referred_to_moved_and_pruned() {
    let project = outdated(&[timer("a", "out/a", "5m"), timer("b", "out/b", "1m")]);
    project.declare(&[file("f", "f", "every ${ref.Timer/a.seconds}"), timer("c", "out/b", "1m")]);
    project.json("apply").exits(0).changes(&["orphan a", "create f done", "move c done"]);
    assert_eq!(project.read("f"), "every 300");
    assert_eq!(record(&project, "a")["storedVersion"], 2);
    project.run("destroy --yes").exits(0);
    assert!(!project.has("out"));
}

#[test]
fn an_interrupted_create_and_an_interrupted_change_are_finished_by_the_new_kind() {
    let project = outdated(&[timer("a", "out/a", "5m"), timer("b", "out/b", "1m")]);
    rewrite(&project, "a", |it| it["intent"] = json!({"create": it["applied"].take()}));
    rewrite(&project, "b", |it| it["intent"] = json!({"change": it["applied"]}));
    project.converge("").changes(&["update a done", "update b done"]);
}

#[test]
fn a_record_that_cannot_be_upgraded_is_unknown_and_untouched_while_the_others_go_on() {
    let project = outdated(&[timer("a", "out/a", "hourly"), timer("b", "out/b", "1m")]);
    let before = record(&project, "a");
    let user = file("f", "f", "every ${ref.Timer/a.seconds}");
    for documents in [vec![timer("a", "out/a", "60m"), user], vec![]] {
        project.declare(&[documents.concat(), timer("b", "out/b", "1m")]);
        let run = project.json("apply --prune").exits(1).says("DX-6204").says("Timer 1.0.0");
        assert_eq!(run.change("a")["action"], "unknown");
        assert_eq!(record(&project, "a"), before);
        assert_eq!((project.read("out/a").as_str(), project.has("f")), ("hourly # hi", false));
    }
    assert_eq!(record(&project, "b")["storedVersion"], 2);
    project.run("forget Timer/a").exits(0);
    project.converge("");
}

#[test]
fn an_upgrade_cannot_take_the_id_of_another_resource() {
    let project = outdated(&[timer("a", "out/a", "5m"), file("f", "out/f", "mine")]);
    rewrite(&project, "a", |it| it["applied"]["file"] = "out/f".into());
    project.declare(&[file("f", "out/f", "mine")]);
    project.run("apply --prune").exits(1).says("file:out/f, which File/f holds");
    assert_eq!(project.read("out/f"), "mine");
}

#[test]
fn a_raised_version_with_no_upgrade_export_does_not_load() {
    let project = outdated(&[timer("a", "out/a", "5m")]);
    let (mut component, export) = (variant("timer", "timer_2"), b"delonix:kind/upgrade@");
    while let Some(at) = component.windows(export.len()).position(|bytes| bytes == export) {
        component[at..at + export.len()].copy_from_slice(b"delonix:kind/unknown@");
    }
    project.write("kinds/timer.wasm", component);
    let before = record(&project, "a");
    project.run("apply").exits(1).says("timer.wasm").says("does not export `upgrade`");
    assert_eq!(record(&project, "a"), before);
}

#[test]
fn a_renamed_field_is_still_ignored_under_its_old_name() {
    let project = outdated(&[timer("a, lifecycle: { ignore: [note] }", "out/a", "5m")]);
    project.write("out/a", "5m # by hand");
    project.converge("").changes(&[]).says("ignores `note`, which is now `comment`");
    assert_eq!(project.read("out/a"), "5m # by hand");
}

#[test]
fn a_renamed_field_that_held_a_secret_is_still_hidden() {
    let project = outdated(&[timer("a", "out/a", "5m")]);
    project.write("out/a", "5m # hunter2");
    project.run("plan").exits(0).says("hunter2");
    rewrite(&project, "a", |it| it["sensitive"] = json!(["/note"]));
    project.run("plan").exits(0).says("(sensitive)").never_says("hunter2");
}

#[test]
fn version_2_keeps_law_10() {
    let project = Project::new();
    project.write("old.wasm", variant("timer", "timer_1"));
    project.write("new.wasm", variant("timer", "timer_2"));
    let run = project.json("kind test new.wasm --upgrade-from old.wasm").exits(0);
    assert_eq!(run.value()["laws"][9]["result"], "passed");
}
