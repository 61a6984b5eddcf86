//! The everyday commands, answered by Kinds that exist only in the tests.

use std::fs;
use std::process::Stdio;

use serde_json::{Value, json};

use crate::support::{Project, document, file};

fn banner(metadata: &str, path: &str) -> String {
    document("Banner", metadata, &format!("path: out/{path}, text: hello"))
}

fn banners() -> Project {
    let project = Project::with(&[
        banner("a, labels: {tier: web}", "a"),
        banner("b, dependsOn: [Banner/a]", "b"),
    ]);
    project.configure("grants: { Banner: { files: { write: [out] } } }");
    project.with_kind("banner")
}

fn column(items: &Value, pointer: &str) -> Value {
    items["items"]
        .as_array()
        .unwrap()
        .iter()
        .map(|item| item.pointer(pointer).unwrap().clone())
        .collect()
}

#[test]
fn a_third_partys_kind_answers_every_command() {
    let project = banners();
    let script = [
        "validate",
        "render",
        "apply --dry-run",
        "plan --fields",
        "explain Banner.text",
        "graph",
        "grants",
        "ls",
        "apply --wait --parallel 1",
        "wait",
        "get banners",
        "describe banner b",
        "drift",
        "plan -o markdown",
        "delete banner b",
    ];
    let step = |command: &&str| format!("$ {command}\n{}\n", project.run(command).exits(0).stdout);
    insta::assert_snapshot!(script.iter().map(step).collect::<String>());
    project.run("schema").exits(0).says("Where the text is kept.");
    assert_eq!(column(&project.json("history").value(), "/command"), json!(["apply", "delete"]));
}

#[test]
fn get_picks_by_name_namespace_and_label_and_gives_documents_with_a_status() {
    let project = Project::with(&[
        document("Volume", "nas, labels: {tier: db}", "path: nas"),
        document("ShareVolume", "app, namespace: team", "storageRef: nas"),
    ]);
    project.converge("");
    fs::remove_file(project.path("site.yaml")).unwrap();
    let names = |arguments| column(&project.json(arguments).exits(0).value(), "/metadata/name");
    assert_eq!(names("get vol"), json!(["nas"]));
    assert_eq!(names("get volumes -n team"), json!(["app"]));
    assert_eq!(names("get Volume/team/app"), json!(["app"]));
    assert_eq!(names("get volume -A"), json!(["nas", "app"]));
    assert_eq!(names("get volume -A -l tier!=db"), json!(["app"]));
    assert_eq!(names("get sharevolumes -A"), json!(["app"]));
    assert_eq!(names("get files"), json!([]));

    let nas = project.json("get vol nas").value()["items"][0].clone();
    assert_eq!((&nas["spec"]["path"], &nas["status"]["id"]), (&json!("nas"), &json!("file:nas")));
    assert_eq!(nas["status"]["outputs"]["path"], json!(project.path("nas")));
    project.run("get vol app").exits(1).says("-A looks in all");
    project.run("get volumse").exits(1).says("did you mean `Volume`");
}

#[test]
fn delete_refuses_what_is_still_needed_and_takes_a_stack_whole() {
    let project = banners().applied();
    project.run("delete banners").exits(1).says("--all");
    project.run("delete banner a").exits(3).says("still needed by Banner/b");
    project.json("delete banners --all").exits(0).changes(&["delete a done", "delete b done"]);

    let site = Project::example("site").applied();
    assert_eq!(
        site.json("get stack").value()["items"][0]["status"]["members"].as_array().unwrap().len(),
        6
    );
    fs::remove_file(site.path("out/server.conf")).unwrap();
    site.run("describe stack site").exits(0).says("pending  5/6 ready").says("missing File/config");
    site.run("delete stack site").exits(0);
    assert!(!site.has("out"));
}

#[test]
fn drift_needs_no_manifest_and_mends_nothing() {
    let project = banners().applied();
    fs::remove_file(project.path("site.yaml")).unwrap();
    project.json("drift").exits(0).changes(&[]);
    project.write("out/a", "edited");
    fs::remove_file(project.path("out/b")).unwrap();
    project.json("drift").exits(2).changes(&["update a", "create b"]);
    project.run("describe banner a").exits(0).says("\"hello\" → \"edited\"");
    assert_eq!(
        column(&project.json("get banner").value(), "/status/state"),
        json!(["ready", "absent"])
    );
    assert_eq!(project.read("out/a"), "edited");
}

#[test]
fn wait_names_what_is_pending_and_why_and_ends_once_it_is_ready() {
    let project = Project::with(&[file("late", "late", "x"), file("link", "link", "x")]);
    std::os::unix::fs::symlink("elsewhere", project.path("link")).unwrap();
    let timed_out = project.run("wait --timeout 200ms").exits(1);
    timed_out
        .says("File/late is not ready after 200ms: it is absent")
        .says("a symbolic link is in its place");

    let mut waiting = project
        .command("wait File/late")
        .stdout(Stdio::null())
        .stderr(Stdio::piped())
        .spawn()
        .unwrap();
    std::io::Read::read_exact(waiting.stderr.as_mut().unwrap(), &mut [0; 7]).unwrap();
    project.run("apply --target File/late").exits(0);
    assert!(waiting.wait().unwrap().success());
}

#[test]
fn wait_returns_at_once_for_a_declarative_kind() {
    let project = Project::with(&[document("Pledge", "p", "")]).with_kind("pledge");
    assert_eq!(
        column(&project.json("wait --timeout 0s").exits(0).value(), "/status"),
        json!(["declarative"])
    );
}

#[test]
fn target_takes_what_it_needs_and_exclude_drops_what_needs_it() {
    let chain = [
        file("a", "a", "1"),
        file("b, dependsOn: [File/a]", "b", "1"),
        file("c, dependsOn: [File/b]", "c", "1"),
        file("d", "d", "1"),
    ];
    let project = Project::with(&chain);
    project.json("plan --exclude File/b").exits(0).changes(&["create a", "create d"]);
    project.converge("--target File/b").changes(&["create a done", "create b done"]);
    assert!(!project.has("c") && !project.has("d"));
    project.run("plan --target File/e").exits(1).says("no resource File/e");
    project.converge("");
    project
        .json("destroy --yes --target File/b")
        .exits(0)
        .changes(&["delete b done", "delete c done"]);
    project.json("plan").changes(&["create b", "create c"]);
}

#[test]
fn what_render_prints_loads_again_as_the_same() {
    let project = Project::with(&[
        file("a", "a", "$${var.x} ${var.x} no"),
        file("b", "b", "${ref.File/a.digest} $${ref.x}"),
    ]);
    project.converge("--var x=1.10");
    project.write("site.yaml", project.run("manifest render --var x=1.10").exits(0).stdout);
    project.json("plan").exits(0).changes(&[]);
}

#[test]
fn reading_commands_and_a_dry_run_write_nothing() {
    let project = Project::example("site");
    let before = project.tree("..");
    for command in [
        "validate",
        "stack validate",
        "render",
        "apply --dry-run",
        "ls",
        "drift",
        "history",
        "get file",
        "graph",
    ] {
        project.run(command).exits(0);
    }
    assert_eq!(project.tree(".."), before);
    let documents = project.json("apply --dry-run").value()["documents"].clone();
    assert!(documents.as_array().unwrap().iter().any(|it| it["spec"]["driver"] == "local"));
}

#[test]
fn init_starts_a_project_that_applies_and_never_touches_one_that_exists() {
    let project = Project::new();
    assert_eq!(project.json("init my+shop").exits(0).value()["stack"], "my-shop");
    project.run("-C my+shop apply").exits(0).says("stack my-shop");
    assert_eq!(project.read("my+shop/out/hello.txt"), "Hello, world\n");
    let settings = project.read("my+shop/delonix.yaml");
    let examples = settings.lines().map(|line| match line.strip_prefix("# ") {
        Some(rest) if rest.starts_with(' ') || rest.ends_with(':') => rest,
        _ => line,
    });
    project.write("my+shop/delonix.yaml", Vec::from_iter(examples).join("\n"));
    project.run("-C my+shop validate").exits(0);
    project.run("init my+shop").exits(1).says("delonix.yaml exists");

    project.write("mixed/playbook.yml", "- hosts: all");
    project.run("init mixed --env prod").exits(0);
    project.run("-C mixed plan").exits(0).says("1 to create");

    // Its resources belong to the stack `default`.
    project.converge_to(&[file("a", "a.txt", "a")]);
    project.run("init").exits(1).says(".delonix exists");
    project.run("init other --stack a/b").exits(1).says("--stack");
    assert!(!project.has("delonix.yaml") && !project.has("other"));
}

#[test]
fn starting_or_adding_a_kind_compiles_no_stock_kind() {
    let project = Project::new().with_variable("DELONIX_CACHE", "../cache");
    std::fs::copy(banners().path("kinds/banner.wasm"), project.root.join("banner.wasm")).unwrap();
    for command in ["init", "kind new note --lang yaml", "kind add ../banner.wasm"] {
        project.run(command).exits(0);
    }
    assert_eq!(
        project.tree("../cache/compiled").iter().filter(|it| !it.ends_with(".facts")).count(),
        1
    );
}
