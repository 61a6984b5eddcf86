use serde_json::{Value, json};

use crate::support::guests::variant;
use crate::support::{Project, document, file};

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
    project.configure("grants: { Timer: { files: { write: [out] } } }");
    install(&project, 1);
    project.converge("");
    install(&project, 2);
    project
}

fn record(project: &Project, name: &str) -> Value {
    let state = project.state();
    let query = "SELECT record FROM resources WHERE key = 'Timer/' || ?1";
    let text: String = state.query_row(query, [name], |row| row.get(0)).unwrap();
    serde_json::from_str(&text).unwrap()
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
    let project = outdated(&[timer("a", "out/a", "5m")]).applied();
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
fn version_2_keeps_law_10() {
    let project = Project::new();
    project.write("old.wasm", variant("timer", "timer_1"));
    project.write("new.wasm", variant("timer", "timer_2"));
    let run = project.json("kind test new.wasm --upgrade-from old.wasm").exits(0);
    assert_eq!(run.value()["laws"][9]["result"], "passed");
}
