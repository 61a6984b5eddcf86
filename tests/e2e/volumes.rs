use crate::support::{Project, document, file};

#[test]
fn a_volume_keeps_its_data_outside_the_project_and_destroy_takes_it() {
    let project = Project::with(&[
        document("Volume", "data", "quota: 1G"),
        file("a", "${ref.Volume/data.path}/a", "1"),
    ]);
    project.converge("");
    let kept = project.tree("../data");
    assert!(
        kept.iter().any(|path| path.starts_with("default/Volume/") && path.ends_with("/a")),
        "{kept:?}"
    );
    project.run("destroy --yes").exits(0);
    assert!(!project.tree("../data").iter().any(|path| path.contains("Volume/")));
}

#[test]
fn shares_of_one_name_in_two_namespaces_have_their_own_directories() {
    let project = Project::with(&[
        document("ShareVolume", "app, namespace: one", "storageRef: nas"),
        document("Volume", "app, namespace: two", "share: {from: nas}, quota: 5G"),
        document("Volume", "nas", "path: nas"),
        file("one", "${ref.Volume/one/app.path}/who", "one"),
        file("two", "${ref.Volume/two/app.path}/who", "two"),
    ]);
    project.converge("");
    assert_eq!(project.tree("nas").iter().filter(|path| path.ends_with("/who")).count(), 2);
    project.run("destroy --yes").exits(0);
    assert!(!project.has("nas"));
}

#[test]
fn a_share_needs_its_parent() {
    let project = Project::with(&[document("Volume", "app", "share: {from: nas}")]);
    project.run("apply").exits(1).says("Volume/nas").says("DX-1208");
    project.write("parent.yaml", document("Volume", "nas", ""));
    project.converge("").changes(&["create nas done", "create app done"]);
}
