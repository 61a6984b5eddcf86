use std::fs;

use crate::support::{Project, file};

#[test]
fn what_exists_is_taken_over_only_when_asked() {
    let project = Project::with(&[file("a", "a", "ours"), file("b", "b", "ours")]);
    project.write("a", "theirs");
    project.write("b", "theirs");
    assert_eq!(project.json("plan").exits(0).change("a")["diffs"][0]["from"], "theirs");
    project.run("apply --adopt=File/a").exits(3).says("--adopt=File/b");
    assert_eq!(project.read("a"), "theirs");
    project.converge("--adopt").changes(&["adopt a done", "adopt b done"]);
    assert_eq!(project.read("a"), "ours");
}

#[test]
fn another_stacks_resource_is_a_conflict_that_no_flag_lifts() {
    let project = Project::with(&[file("a", "a", "1")]);
    project.converge("--stack first");
    project.json("apply --stack second --adopt").exits(3).says("`first`").changes(&["conflict a"]);
    project.run("destroy --stack second --yes").exits(0);
    project.run("destroy --yes").exits(0);
    assert!(project.has("a"));
}

#[test]
fn prune_takes_only_what_the_state_says_is_ours() {
    let project = Project::with(&[file("a", "out/a", "1"), file("b", "out/b", "1")]).applied();
    project.write("out/look-alike", "1");
    project.converge_to(&[file("a", "out/a", "1")]).changes(&["orphan b"]);
    project.converge("--prune").changes(&["delete b done"]);
    assert_eq!(project.tree("out"), ["a", "look-alike"]);
}

#[test]
fn prune_deletes_nothing_when_manifests_are_missing_empty_or_unreadable() {
    let project = Project::new();
    project.write("m/a.yaml", file("a", "out/a", "1"));
    project.write("m/b.yaml", file("b", "out/b", "1"));
    project.converge("-f m");
    project.run("apply --prune -f m/a.yaml").exits(3).says("m/b.yaml, which was not read");
    project.write("m/b.yaml", "kind: [File");
    project.run("apply --prune -f m").exits(1).says("m/b.yaml");
    fs::remove_file(project.path("m/a.yaml")).unwrap();
    project.write("m/b.yaml", "# nothing\n");
    project.run("apply --prune -f m").exits(3).says("no documents");
    fs::remove_file(project.path("m/b.yaml")).unwrap();
    project.run("apply --prune -f m").exits(3).says("no documents");
    assert_eq!(project.tree("out"), ["a", "b"]);
}

#[test]
fn two_documents_cannot_claim_one_path_however_it_is_spelt() {
    let project = Project::with(&[file("a", "out/a", "1"), file("b", "./link/../link/a", "2")]);
    fs::create_dir(project.path("out")).unwrap();
    std::os::unix::fs::symlink("out", project.path("link")).unwrap();
    project.run("apply").exits(1).says("both claim file:out/a");

    project.converge_to(&[file("a", "out/a", "1")]);
    project.write("more/b.yaml", file("b", "out/a", "2"));
    project.run("apply -f more").exits(1).says("site.yaml, which was not read");
}

#[test]
fn a_forgotten_resource_is_left_as_it_is() {
    let project = Project::with(&[file("a", "a", "1")]).applied();
    project.run("forget File/b").exits(1).says("did you mean `File/a`");
    project.run("forget File/a").exits(0);
    project.json("destroy --yes").exits(0).changes(&[]);
    assert!(project.has("a"));
}

#[test]
fn destroy_given_some_of_the_files_does_not_take_the_others() {
    let project = Project::with(&[file("a", "a", "1")]);
    project.write("more.yaml", file("b", "b", "1"));
    project.converge("");
    project.run("destroy --yes -f more.yaml").exits(3).says("site.yaml, which was not read");
    project
        .run("destroy --yes --stack typo")
        .exits(0)
        .says("--stack or --env picks one of: default");
    assert!(project.has("a") && project.has("b"));
}

#[test]
fn import_ties_a_document_to_what_exists_and_changes_only_the_state() {
    let project = Project::with(&[file("a", "a", "ours")]);
    project.run("import File/a a").exits(1).says("does not exist");
    project.write("a", "theirs");
    project.run("import File/a other").exits(1).says("describes file:a, not file:other");
    project.json("import File/a file:a").exits(0).changes(&["update a"]);
    assert_eq!(project.read("a"), "theirs");
    project.run("import File/a a").exits(3).says("already");
    project.converge("").changes(&["update a done"]);
}

#[test]
fn an_apply_of_no_documents_is_never_silent() {
    let project = Project::with(&[file("a", "a", "x")]).applied();
    project.run("apply -f -").exits(1).says("the standard input has no documents");
    project.run("plan --out plan.json").exits(0);
    project.run("apply -f plan.json").exits(0).says("no documents").says("--plan");
}
