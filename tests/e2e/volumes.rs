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
    project.declare(&[document("Volume", "data", "path: here")]);
    let refusal = "must be replaced: `path` cannot change in place; its data will be deleted";
    project.run("apply").exits(3).says(refusal);
    project.run("destroy --yes").exits(0).says("Volume/data  (its data will be deleted)");
    assert!(!project.tree("../data").iter().any(|path| path.contains("Volume/")));
}

#[test]
fn a_volume_with_a_path_keeps_its_data_when_it_is_renamed_or_removed() {
    let project = Project::with(&[document("Volume", "old", "path: here")]).applied();
    project.write("here/a", "kept");
    project.converge_to(&[document("Volume", "new", "path: here")]).changes(&["move new done"]);
    project.run("destroy --yes").exits(0).never_says("will be deleted");
    assert_eq!(project.read("here/a"), "kept");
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
fn a_share_may_have_its_parents_name() {
    let project = Project::with(&[
        document("Volume", "data", "path: nas"),
        document("Volume", "data, namespace: team", "share: {from: data}"),
    ]);
    project.converge("");
    assert!(project.has("nas/shares/team/data"));
}

#[test]
fn a_share_needs_its_parent() {
    let project = Project::with(&[document("Volume", "app", "share: {from: nas}")]);
    project.run("apply").exits(1).says("Volume/nas").says("DX-1208");
    project.write("parent.yaml", document("Volume", "nas", ""));
    project.converge("").changes(&["create nas done", "create app done"]);
}

#[test]
fn two_projects_with_one_stack_name_cannot_take_each_others_data() {
    let project = Project::with(&[document("Volume", "db", "")]).applied();
    project.write("../other/site.yaml", document("Volume", "db", ""));
    project.run("-C ../other apply --adopt").exits(3).says("a `stack` name of its own");
    // As after `git clean`: with its state gone, the data is there to be adopted.
    std::fs::remove_dir_all(project.path(".delonix")).unwrap();
    project.converge("--adopt").changes(&["adopt db done"]);
}

#[test]
fn a_mount_is_validated_with_no_root_and_no_grant() {
    let project = Project::with(&[
        document(
            "Volume",
            "a",
            "nfs: {server: nas.example, share: /pool}, options: 'vers=4,ro,timeo=30'",
        ),
        document("Volume", "b", "share: {from: a}, quota: 5G"),
        document("Volume", "c", "driver: local, quota: null, device: null, mountOptions: null"),
        document("Storage", "d", "type: nfs, server: 192.0.2.5, share: /pool"),
    ])
    .without_root();
    project.run("validate").exits(0);
    for (spec, why) in [
        ("driver: tmpfs, mountOptions: suid", "\"suid\" is not supported"),
        ("driver: tmpfs, mountOptions: soft", "\"soft\" is not supported"),
        ("driver: nfs", "needs an export"),
        ("device: 'nas:/pool'", "with `driver: nfs`"),
        ("nfs: {server: 'a,b', share: /c}", "is not a host name"),
        ("nfs: {server: a, share: /b}, tmpfs: true", "both NFS and a tmpfs"),
        ("tmpfs: true, share: {from: a}", "not a mount"),
        ("mountOptions: ro", "not a mount"),
        ("webdav: {server: a, share: b}", "`webdav` is not built yet"),
    ] {
        project.declare(&[document("Volume", "v", spec)]);
        project.run("validate").exits(1).says(why);
    }
    project.converge_to(&[document("Volume", "v", "quota: 1G")]);
    project.run("destroy --yes").exits(0);
}

#[test]
fn a_share_of_an_nfs_volume_keeps_its_data() {
    let nas = document("Volume", "nas", "path: nas");
    let project = Project::with(&[nas.clone(), document("Volume", "app", "share: {from: nas}")]);
    project.converge("");
    project.write("nas/shares/default/app/data", "the server's");
    // With no NFS to mount, the parent gets the record that a mounted one has.
    let state = project.state();
    let mark =
        r#"UPDATE entries SET value = '{"remote":true}' WHERE space = 'Volume' AND key = 'nas'"#;
    assert_eq!(state.execute(mark, []).unwrap(), 1);
    project.declare(&[nas]);
    project.converge("--prune").changes(&["delete app done"]);
    assert!(project.has("nas/shares/default/app/data"));
}

#[test]
fn data_that_has_outlived_its_state_is_discovered_under_its_own_name() {
    let project = Project::with(&[document("Volume", "My_data", "")]).applied();
    let data = std::path::Path::new(&project.output("Volume/My_data", "path")).join("kept");
    std::fs::write(&data, "").unwrap();
    assert_eq!(project.run("discover Volume").exits(0).stdout, "");

    std::fs::remove_dir_all(project.path(".delonix")).unwrap();
    project.write("site.yaml", project.run("discover Volume").exits(0).stdout);
    project.converge("--adopt").changes(&["adopt My_data done"]);
    assert!(data.exists());
}
