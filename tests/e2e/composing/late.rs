//! `forEach` and `when` on outputs that only an apply can tell.

use super::lookup;
use crate::support::{Project, file};

/// The list is written, read back, and looped over.
fn documents(names: &str) -> [String; 4] {
    [
        file("list", "list", names),
        lookup("read", "list", "true"),
        file(
            "'user-${each.value}', forEach: '${ref.File/read.content | split}'",
            "users/${each.value}",
            "",
        ),
        file("first", "first", "${ref.File/user-ann.path | basename}"),
    ]
}

#[test]
fn one_apply_finishes_the_job_within_its_consent() {
    let project = Project::with(&documents("ann bob"));
    project
        .json("plan")
        .exits(0)
        .changes(&["create list"])
        .says("File/user-${each.value} cannot be planned yet");
    let all =
        ["create list done", "create user-ann done", "create user-bob done", "create first done"];
    project.json("apply").exits(0).changes(&all).never_says("cannot be planned");
    project.json("plan").exits(0).changes(&[]).never_says("cannot be planned");
    assert_eq!(project.read("first"), "ann");

    project.declare(&documents("ann cat"));
    project.write("users/cat", "theirs");
    project.json("plan --prune").exits(0).changes(&["update list"]);
    project.run("apply --prune").exits(1).says("--adopt=File/user-cat");
    assert_eq!((project.tree("users").len(), project.read("users/cat")), (3, "theirs".into()));
    project.declare(&documents("cat ann"));
    project.converge("--prune --adopt=File/user-cat");
    assert_eq!(project.tree("users"), ["ann", "cat"]);
}

#[test]
fn a_saved_plan_stops_where_it_could_not_see() {
    let project = Project::with(&documents("ann"));
    project.run("plan --out saved").exits(0);
    project.run("apply --plan saved").exits(0).says("a saved plan goes no further");
    assert!(project.has("list") && !project.has("users"));
    project.json("plan").changes(&["create user-ann", "create first"]);
}

#[test]
fn watch_takes_up_the_rest() {
    let project = Project::with(&documents("ann"));
    let mut watching = project.watch("--resync 1h");
    watching.expect("changed File/first");
    project.declare(&documents("ann bob"));
    watching.expect("changed File/user-bob");
}
