use std::fs;
use std::process::Stdio;

use crate::support::{Project, document, eventually, file};

const STATE: &str = ".delonix/state.db";

fn applied() -> Project {
    Project::with(&[file("a", "a", "1")]).applied()
}

#[test]
fn a_newer_or_damaged_state_is_refused_and_left_as_it_is() {
    let newer = applied();
    newer.state().pragma_update(None, "user_version", 99).unwrap();
    let damaged = applied();
    damaged.write(STATE, "not a database, but long enough to be taken for one");
    for (project, code) in [(newer, "DX-6402"), (damaged, "DX-6401")] {
        let before = fs::read(project.path(STATE)).unwrap();
        for command in ["plan", "apply", "destroy --yes"] {
            project.run(command).exits(1).says(code);
        }
        assert_eq!(fs::read(project.path(STATE)).unwrap(), before);
    }
}

#[test]
fn the_state_is_private_and_ignores_itself_in_git() {
    let project = applied();
    assert_eq!((project.mode(STATE), project.read(".delonix/.gitignore").as_str()), (0o600, "*\n"));
}

#[test]
fn the_lock_names_its_holder_lets_a_plan_through_and_dies_with_the_process() {
    let slow = document("Rogue", "slow, dependsOn: [File/a]", "do: sleep");
    let project = Project::with(&[file("a", "a", "1"), slow]).with_kind("rogue");
    let mut holder =
        project.command("apply").stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
    eventually("the first apply", || project.has("a"));
    let (second, plan) = (project.run("apply"), project.run("plan"));
    holder.kill().unwrap();
    holder.wait().unwrap();

    second.exits(3).says(&format!("process {}", holder.id()));
    plan.exits(0);
    project.declare(&[file("a", "a", "1")]);
    project.converge("--prune");
}

#[test]
fn an_id_from_another_machine_is_refused_with_the_way_out() {
    let project = Project::with(&[file("a", "../outside/a", "1")]);
    project.configure("grants: { File: { files: { write: [../outside] } } }");
    project.converge("");
    let elsewhere =
        "UPDATE resources SET record = json_set(record, '$.scope', 'the machine other')";
    project.state().execute(elsewhere, []).unwrap();
    project.run("destroy --yes").exits(3).says("--rehome");
    project.converge("--rehome").changes(&[]);
    project.run("destroy --yes").exits(0);
}

#[test]
fn a_case_that_cannot_be_read_is_an_error_and_lifts_no_hold() {
    let project = Project::with(&[file("a", "a", "1")]).applied();
    let state = project.state();
    state
        .execute("INSERT INTO entries VALUES ('default', '/cases', '1', '{\"id\": ')", [])
        .unwrap();
    project.declare(&[file("a", "a", "2")]);
    project.run("apply").exits(1).says("/cases/1 is damaged");
    assert_eq!(project.read("a"), "1");
}
