use std::fs;

use serde_json::json;

use crate::support::{Project, document, file};

#[test]
fn a_hot_change_is_reported_field_by_field() {
    let motd = |mode| document("File", "motd", &format!("path: motd, content: hi, mode: {mode}"));
    let project = Project::with(&[motd("'0600'")]).applied();
    project.declare(&[motd("0644")]);
    let expected = json!({
        "kind": "File", "namespace": null, "name": "motd", "action": "update", "reason": null,
        "diffs": [{"field": "mode", "from": "0600", "to": "0644", "hot": true}], "result": "done",
    });
    assert_eq!(project.converge("").change("motd"), expected);
    assert_eq!(project.mode("motd"), 0o644);
}

#[test]
fn a_replace_needs_asking_for_and_a_refusal_changes_nothing() {
    let project = Project::with(&[file("a", "old/a", "1")]).applied();
    project.declare(&[file("a", "new/a", "1"), file("b", "b", "2")]);
    project.json("apply").exits(3).says("--replace File/a").changes(&["replace a", "create b"]);
    assert!(project.has("old/a") && !project.has("b"));

    project.converge("--replace file/a").changes(&["replace a done", "create b done"]);
    assert!(project.has("new/a") && !project.has("old"));
    project.run("apply --replace File/a").exits(0).says("--replace does nothing");
}

#[test]
fn a_directory_is_replaced_with_the_files_in_it() {
    let site = |path| {
        [
            document("Directory", "d", &format!("path: {path}")),
            file("a", "${ref.Directory/d.path}/a", "1"),
        ]
    };
    let project = Project::with(&site("old")).applied();
    project.declare(&site("new"));
    project.json("apply --replace Directory/d").exits(3).says("--replace File/a");
    project.converge("--replace Directory/d --replace File/a");
    assert!(project.has("new/a") && !project.has("old"));
}

#[test]
fn a_file_gives_way_to_a_directory_of_the_same_path() {
    let project = Project::with(&[document("Directory", "d", "path: out/x")]).applied();
    project.declare(&[file("a", "out/x", "1")]);
    project.run("apply").exits(3).says("--prune");
    project.converge("--prune").changes(&["delete d done", "create a done"]);
    project.declare(&[document("Directory", "d", "path: out/x")]);
    project.converge("--prune").changes(&["delete a done", "create d done"]);
}

#[test]
fn an_ignored_field_is_set_once_and_survives_other_changes() {
    let seeded = |mode| {
        document(
            "File",
            "a, lifecycle: {ignore: [content]}",
            &format!("path: a, content: seed, mode: '{mode}'"),
        )
    };
    let project = Project::with(&[seeded("0644")]).applied();
    assert_eq!(project.read("a"), "seed");
    project.write("a", "edited");
    project.converge_to(&[seeded("0600")]).changes(&["update a done"]);
    assert_eq!((project.read("a").as_str(), project.mode("a")), ("edited", 0o600));
}

#[test]
fn a_field_taken_out_of_the_manifest_is_taken_away_but_opens_no_file() {
    let project = Project::with(&[document("File", "a", "path: a, content: x, mode: '0600'")]);
    project.converge("");
    project.declare(&[document("File", "a", "path: a")]);
    assert_eq!(project.converge("").change("a")["diffs"][0]["to"], json!(null));
    assert_eq!((project.read("a").as_str(), project.mode("a")), ("", 0o600));
}

#[test]
fn the_plan_shows_a_copy_whose_source_will_change() {
    let site = |text| [file("a", "a", text), document("File", "b", "path: b, source: a")];
    let project = Project::with(&site("one")).applied();
    project.declare(&site("two"));
    project.json("plan").exits(0).changes(&["update a", "update b"]);
}

#[test]
fn a_file_gives_way_to_one_below_its_path() {
    let project = Project::with(&[file("old", "a", "1")]).applied();
    project.declare(&[file("new", "a/b", "2")]);
    project.converge("--prune");
    assert_eq!(project.read("a/b"), "2");
}

#[test]
fn a_copy_follows_its_source_and_may_be_made_in_the_same_run() {
    let copy = document("File", "copy", "path: copy, source: original");
    let project = Project::with(std::slice::from_ref(&copy));
    project.run("apply").exits(1).says("no document makes");
    for text in ["one", "two"] {
        project.converge_to(&[copy.clone(), file("original", "original", text)]);
        assert_eq!(project.read("copy"), text);
    }
}

#[test]
fn the_project_can_be_moved() {
    let project = Project::with(&[file("a", "out/a", "1")]).applied();
    fs::rename(&project.dir, project.root.join("moved")).unwrap();
    fs::create_dir(&project.dir).unwrap();
    project.json("-C ../moved plan").exits(0).changes(&[]);
    project.run("-C ../moved destroy --yes").exits(0);
    assert!(!project.has("../moved/out"));
}

#[test]
fn a_plan_finds_new_contents_under_the_old_size_and_time() {
    let project = Project::with(&[file("a", "a", "ours")]).applied();
    let time = project.path("a").metadata().unwrap().modified().unwrap();
    project.write("a", "mine");
    std::fs::File::open(project.path("a")).unwrap().set_modified(time).unwrap();
    project.json("plan").exits(0).changes(&["update a"]);
}
