//! A real component breaks one rule at a time. It must fail alone, with a clear message.

use std::os::unix::fs::symlink;

use crate::support::{Project, Run, document, file};

fn project(grant: &str) -> Project {
    let project = Project::new().with_kind("rogue");
    let limits = "limits: { compute: 1s, memory: 32MiB }";
    project
        .configure(format!("{limits}\ngrants: {{ Rogue: {{ files: {{ write: [{grant}] }} }} }}"));
    project
}

/// The rogue fails, while another of its Kind and a File are applied.
#[track_caller]
fn fails_alone(project: &Project, spec: &str) -> Run {
    project.run("destroy --yes");
    project.declare(&[
        document("Rogue", "bad", spec),
        document("Rogue", "good", "value: x"),
        file("f", "f", "1"),
    ]);
    let run = project.json("apply").exits(1);
    assert_eq!(
        [&run.change("good")["result"], &run.change("f")["result"]],
        ["done", "done"],
        "{spec}"
    );
    assert_eq!(run.value()["errors"][0]["resource"], "Rogue/bad");
    run
}

#[test]
fn a_write_during_a_plan_is_denied_even_if_the_kind_swallows_the_error() {
    for export in ["desired", "actual"] {
        let project = project("out");
        let run =
            fails_alone(&project, &format!("do: write, in: {export}, path: out/x, swallow: true"));
        assert_eq!(run.says("may not write").change("bad")["action"], "unknown");
        assert!(!project.has("out"));
    }
}

#[test]
fn it_cannot_leave_its_directory() {
    let project = project("out");
    project.write("out/keep", "");
    symlink("../..", project.path("out/up")).unwrap();
    for path in ["escaped", "out/../../escaped", "out/up/escaped", "outside/escaped"] {
        fails_alone(&project, &format!("do: write, path: {path}"))
            .says("DX-3101")
            .says("add to delonix.yaml");
    }
    assert!(!project.has("escaped") && !project.has("../escaped") && !project.has("outside"));
}

#[test]
fn the_hosts_own_files_are_out_of_reach_of_the_widest_grant() {
    let project = project("..");
    symlink("delonix.yaml", project.path("soft")).unwrap();
    std::fs::hard_link(project.path("delonix.yaml"), project.path("hard")).unwrap();
    let settings = project.read("delonix.yaml");
    let written = [
        "delonix.yaml",
        "delonix.lock",
        "site.yaml",
        "next.yaml",
        "kinds/new.wasm",
        ".git/hooks/x",
        ".delonix/state.db",
    ];
    let attempts = (written.map(|path| ("write", path)).into_iter())
        .chain(["soft", "hard", ".delonix/state.db"].map(|path| ("read", path)))
        .chain([("remove-tree", "."), ("remove-tree", "kinds")]);
    for (verb, path) in attempts {
        fails_alone(&project, &format!("do: {verb}, path: {path}")).says("DX-3102");
    }
    assert_eq!(project.read("delonix.yaml"), settings);
}

#[test]
fn a_runaway_is_stopped() {
    let cases = [
        ("loop", "limits.compute"),
        ("hoard", "limits.memory"),
        ("trap", "DX-5301"),
        ("recurse", "DX-5301"),
    ];
    for (verb, message) in cases {
        for export in ["actual", "converge"] {
            fails_alone(&project("out"), &format!("do: {verb}, in: {export}")).says(message);
        }
    }
}

#[test]
fn a_change_that_hangs_ends_at_its_timeout() {
    let project = project("out");
    project.declare(&[
        document("Rogue", "bad, lifecycle: {timeout: 200ms}", "do: sleep"),
        file("f", "f", "1"),
    ]);
    project.json("apply").exits(1).says("DX-2304").changes(&["create bad failed", "create f done"]);
}

#[test]
fn a_list_of_the_wrong_length_fails_its_batch_and_no_other_kind() {
    let project = project("out");
    project
        .declare(&[document("Rogue", "bad", "do: wrong-length, in: actual"), file("f", "f", "1")]);
    project.json("apply").exits(1).says("DX-5302").changes(&["unknown bad", "create f done"]);
}

#[test]
fn no_answer_is_trusted() {
    for verb in ["bad-json", "not-object", "bad-id"] {
        fails_alone(&project("out"), &format!("do: {verb}, in: actual")).says("DX-5302");
    }
    fails_alone(&project("out"), "do: leave-difference, value: x")
        .says("still differs after its change: `value`");
    fails_alone(&project("out"), "do: change-id").says("DX-5304");
}

#[test]
fn what_cannot_be_read_is_unknown_and_stays_in_the_state_with_its_dependents_left_alone() {
    let project = project("out");
    let child = |text| file("child, dependsOn: [Rogue/flaky]", "child", text);
    project.converge_to(&[document("Rogue", "flaky", "value: x"), child("1")]);
    project.declare(&[document("Rogue", "flaky", "value: x, do: fail, in: actual"), child("2")]);
    project.run("plan --detailed-exitcode").exits(1).says("forget Rogue/flaky");
    project.json("apply").exits(1).changes(&["unknown flaky", "update child skipped"]);
    project.declare(&[document("Rogue", "flaky", "value: x"), child("1")]);
    project.json("plan").exits(0).changes(&[]);
}
