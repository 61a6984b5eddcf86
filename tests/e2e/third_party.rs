use crate::support::{Project, document, file, guests};

fn banner(name: &str, text: &str) -> String {
    document("Banner", name, &format!("path: out/motd, text: {text}"))
}

#[test]
fn a_kind_built_outside_the_workspace_works_once_it_has_the_grant_that_its_denial_prints() {
    let project = Project::with(&[banner("motd", "hello")]).with_kind("banner");
    project.run("api-resources").exits(0).says("kinds/banner.wasm");
    for _ in ["to read", "to write"] {
        let denial = project.json("apply").exits(1).value()["errors"][0]["help"].clone();
        project.configure(denial.as_str().unwrap().split_once('\n').unwrap().1);
    }
    project.converge("").changes(&["create motd done"]);

    project.declare(&[document(
        "Stack",
        "default",
        "banners: [{name: renamed, spec: {path: out/motd, text: bye}}]",
    )]);
    project.converge("--prune").changes(&["move renamed done"]);
    assert_eq!(project.read("out/motd"), "bye");
    project.run("destroy --yes").exits(0);
    assert!(!project.has("out/motd"));
}

#[test]
fn two_kinds_of_one_name_are_an_error_that_names_both() {
    let project = Project::with(&[banner("motd", "hello")]).with_kind("banner");
    project.write("kinds/copy.wasm", guests::component("tests/kinds/banner"));
    project.run("plan").exits(1).says("kinds/banner.wasm").says("kinds/copy.wasm").says("DX-1303");
}

#[test]
fn replacing_a_stock_kind_takes_override_and_inherits_no_grant() {
    let project = Project::with(&[
        document("Directory", "d", "path: d"),
        document("ShareVolume", "s", "storageRef: v"),
    ]);
    project.write("kinds/d.wasm", guests::stock("directory"));
    project.write("kinds/s.wasm", guests::stock("share-volume"));
    project.run("apply").exits(1).says("override: true");
    project.configure("grants: { Directory: { override: true }, ShareVolume: { override: true } }");
    project.run("apply").exits(1).says("Directory/d may not write").says("lowersTo: [\"Volume\"]");
}

#[test]
fn an_orphan_whose_kind_is_gone_is_kept() {
    let project = Project::with(&[document("Rogue", "r", "value: x")]).with_kind("rogue").applied();
    std::fs::remove_dir_all(project.path("kinds")).unwrap();
    project.json("destroy --yes").exits(1).says("no longer in kinds/").changes(&["unknown r"]);
}

#[test]
fn a_manifest_brings_no_code_grant_or_endpoint() {
    let project = Project::new();
    project.write("lying/banner.wasm", guests::component("tests/kinds/banner"));
    let outside = file("a", "../outside", "x");
    let grant = "grants: { File: { files: { write: [..] } } }";
    let endpoint = "endpoints: { api: { url: { env: URL }, auth: { bearer: { env: TOKEN } } } }";
    for (manifest, cause) in [
        (banner("a", "x"), "there is no Kind `Banner`"),
        (banner("a", "x").replace("Banner", "lying/banner.wasm"), "there is no Kind"),
        (format!("{outside}\n{grant}"), "no field `grants`"),
        (format!("{outside}\n{endpoint}"), "no field `endpoints`"),
        (format!("{grant}\n---\n{outside}"), "File/a may not write"),
        (file("a", "delonix.yaml", grant), "DX-3102"),
        (file("a", "kinds/new.yaml", "plugin: {}"), "DX-3102"),
    ] {
        project.declare(&[manifest]);
        project.run("apply").exits(1).says(cause);
    }
    assert!(["../outside", "delonix.yaml", "kinds", "out"].iter().all(|path| !project.has(path)));
}
