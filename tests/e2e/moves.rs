//! Renames, and the data that must outlive them, a prune, a copy and another home.

use std::fs;
use std::os::unix::fs::symlink;
use std::process::Command;

use crate::support::{Project, Run, document, file};

/// In the private Volume that was made as `db`.
const ROWS: &str = "../data/default/Volume/db/rows";

fn with_data(volume: &str, secret: &str) -> Vec<String> {
    let password = format!("${{secret.{}.password}}", secret.split(',').next().unwrap());
    vec![
        document("Volume", volume, ""),
        document("Secret", secret, "generate: { password: { length: 24 } }"),
        file("login", "login", &password),
    ]
}

fn in_use() -> Project {
    let project = Project::with(&with_data("db", "key")).applied();
    project.write(ROWS, "rows");
    project
}

/// To `../copy`, with its state.
fn copy(project: &Project) {
    Run::of(Command::new("cp").args(["-a", "project", "copy"]).current_dir(&project.root)).exits(0);
}

#[test]
fn prune_leaves_data_that_the_manifests_cannot_make_again() {
    let project = in_use();
    let notes = document("File", "notes", "path: notes, mode: '0600'");
    project.declare(&[with_data("db", "key"), vec![notes]].concat());
    project.converge("");
    project.write("notes", "years of them");
    project.declare(&[file("other", "other", "1")]);

    let plan = project.json("plan --prune").exits(0);
    assert_eq!(plan.change("db")["loss"], "its data will be deleted");
    project.run("plan --prune -o markdown").says("id: file:notes").says("which will be lost");
    let refusal =
        project.run("apply --prune").exits(3).says("DX-4212").says("movedFrom: Volume/db");
    refusal.says("delete Volume db").says("delete Secret key").says("delete File notes");
    assert!(!project.has("other"));

    let mut watch = project.watch("--prune --grace 0s");
    watch.expect("failed Volume/db");
    watch.stop();
    assert_eq!([project.read(ROWS), project.read("notes")], ["rows", "years of them"]);
    project.run("delete Volume db").exits(0);
    assert!(!project.has(ROWS));
}

#[test]
fn moved_from_renames_a_volume_and_a_secret_with_their_contents() {
    let project = in_use();
    let password = project.read("login");
    project.declare(&with_data("orders", "login-key"));
    project.run("apply --prune").exits(3).says("movedFrom");
    project.declare(&with_data("orders, movedFrom: Volume/bd", "login-key"));
    project.run("apply").exits(1).says("Volume/db");

    project.declare(&with_data("orders, movedFrom: Volume/db", "login-key, movedFrom: Secret/key"));
    assert_eq!(project.converge("--prune").change("orders")["action"], "move");
    project.declare(&with_data("orders", "login-key"));
    project.converge("--prune").changes(&[]);
    assert_eq!([project.read(ROWS), project.read("login")], ["rows", &password]);

    // The old name is free, and gets none of that data.
    project
        .declare(&[with_data("orders", "login-key"), vec![document("Volume", "db", "")]].concat());
    project.converge("").changes(&["create db done"]);
    project.declare(&with_data("orders, movedFrom: Volume/db", "login-key"));
    project.converge("--prune").changes(&["delete db done"]);
    assert_eq!(project.read(ROWS), "rows");
}

#[test]
fn the_command_that_a_refusal_offers_goes_to_the_same_stack() {
    let project = in_use();
    project.configure("environments: { staging: {} }");
    project.run("apply --env staging --target Secret/key").exits(0);
    project.declare(&[file("other", "other", "1")]);
    let refusal = project.run("apply --prune --env staging").exits(3).output();
    let offered = refusal.split('`').find_map(|it| it.strip_prefix("delonix-host delete Secret"));
    project.run(&format!("delete Secret{}", offered.unwrap())).exits(0);
    project.run("get Secret key --env staging").exits(1);
    project.run("get Secret key").exits(0);
}

#[test]
fn a_generated_value_goes_only_when_its_secret_is_named() {
    let secret = |metadata: &str, keys: &str| {
        [
            document("Secret", metadata, &format!("generate: {{ {keys} }}")),
            file("a", "a", "${secret.s.kept}"),
        ]
    };
    let project = Project::with(&secret("s", "kept: {}, pw: {}")).applied();
    let kept = project.read("a");
    project.declare(&secret("s, lifecycle: { protect: true }", "kept: {}, password: {}"));
    project.run("apply --replace Secret/s").exits(3).says("is protected");
    project.declare(&secret("s", "kept: {}, password: {}"));
    project.run("apply").exits(3).says("`pw` will be lost").says("--replace Secret/s");
    project.converge("--replace Secret/s");
    assert_eq!(project.read("a"), kept);
}

#[test]
fn an_adoption_says_what_it_overwrites() {
    let project = Project::with(&[file("a", "a", "ours"), file("b", "b", "same")]);
    project.write("a", "theirs");
    project.write("b", "same");
    let plan = project.json("plan").exits(0).says("no stack owns it; it holds text");
    assert!(plan.change("a")["loss"].is_string() && plan.change("b")["loss"].is_null());
}

#[test]
fn a_change_of_protection_is_in_the_plan() {
    let project = Project::with(&[file("a, lifecycle: { protect: true }", "a", "1")]).applied();
    project.declare(&[file("a", "a", "1")]);
    project
        .run("plan --detailed-exitcode")
        .exits(2)
        .says("metadata.lifecycle.protect: true → false");
    project.converge("").changes(&["update a done"]);
}

#[test]
fn a_copy_of_a_project_leaves_the_originals_data_and_a_moved_one_keeps_it() {
    let project = in_use();
    copy(&project);
    project.run("-C ../copy destroy --yes").exits(3).says("belongs to the stack in");
    project.run("-C ../copy apply").exits(0);
    project.run("-C ../copy delete Volume db").exits(3);
    assert_eq!(project.read(ROWS), "rows");

    fs::create_dir(project.root.join("moved")).unwrap();
    fs::rename(project.path(".delonix"), project.root.join("moved/.delonix")).unwrap();
    project.run("-C ../copy apply").exits(0);
    project.run("-C ../copy destroy --yes").exits(3);
    project.run("-C ../moved destroy --yes").exits(0);
    assert!(!project.has(ROWS));
}

#[test]
fn two_projects_of_one_stack_name_each_keep_their_own_volumes() {
    let project = in_use();
    project.write("../second/site.yaml", document("Volume", "cache", ""));
    project.run("-C ../second apply").exits(0);
    project.run("-C ../second destroy --yes").exits(0);
    assert_eq!(project.read(ROWS), "rows");
}

#[test]
fn another_data_directory_is_refused_until_the_data_is_there() {
    let project = in_use();
    let other = project.root.join("other");
    let project = project.with_variable("DELONIX_DATA", other.to_str().unwrap());
    for command in ["apply", "destroy --yes", "apply --rehome"] {
        project.run(command).exits(3).says("DX-4402").says("set DELONIX_DATA=");
    }
    fs::rename(project.root.join("data"), &other).unwrap();
    project.converge("--rehome");
    project.run("plan --detailed-exitcode").exits(0);
    assert_eq!(project.read("../other/default/Volume/db/rows"), "rows");
}

#[test]
fn a_copy_leaves_the_data_of_a_share_outside_the_project() {
    let nas = |project: &Project| project.root.join("nas").display().to_string();
    let project = Project::new();
    fs::create_dir(nas(&project)).unwrap();
    project
        .configure(format!("grants: {{ Volume: {{ files: {{ write: [{}] }} }} }}", nas(&project)));
    let parent = document("Volume", "nas", &format!("path: {}/v", nas(&project)));
    project.converge_to(&[parent, document("Volume", "s", "share: { from: nas }")]);
    copy(&project);
    project.run("-C ../copy destroy --yes").exits(3).says("belongs to the stack in");
    project.run("destroy --yes").exits(0);
}

#[test]
fn a_data_directory_that_has_moved_behind_a_link_is_rehomed() {
    let project = in_use();
    fs::rename(project.root.join("data"), project.root.join("big")).unwrap();
    symlink("big", project.root.join("data")).unwrap();
    project.run("apply").exits(3).says("--rehome");
    project.converge("--rehome");
    assert_eq!(project.read(ROWS), "rows");
}

#[test]
fn an_orphan_whose_path_now_leads_to_a_declared_file_is_only_forgotten() {
    let project = Project::with(&[file("a", "old/f", "x")]).applied();
    fs::rename(project.path("old"), project.path("new")).unwrap();
    symlink("new", project.path("old")).unwrap();
    project.declare(&[file("b", "new/f", "x")]);
    project.converge("--prune --adopt");
    assert_eq!(project.read("new/f"), "x");
}

#[test]
fn a_list_of_data_that_is_named_by_index_may_grow_and_may_not_shift() {
    let list =
        |entries: &str| [document("Volume", &format!("'v-${{each.key}}', forEach: {entries}"), "")];
    let project = Project::with(&list("[ann]")).applied();
    project.converge_to(&list("[ann, bob]"));
    for shifted in ["[bob]", "[zed, ann, bob]", "[bob, ann]"] {
        project.declare(&list(shifted));
        project.run("apply").exits(3).says("the list has shifted");
    }
    project.declare(&list("{ '1': bob }"));
    project.converge("--prune").changes(&["delete v-0 done"]);
}

#[test]
fn a_rename_with_no_moved_from_hands_no_user_a_new_secret() {
    let project = in_use();
    let password = project.read("login");
    project.declare(&with_data("db", "login-key"));
    project.run("plan").exits(0).says("movedFrom: Secret/key");
    project.run("apply").exits(3).says("DX-4212");
    for flags in ["", "--prune"] {
        let mut watch = project.watch(flags);
        watch.expect("failed Secret/login-key");
        watch.stop();
    }
    assert_eq!(project.read("login"), password);

    let old = document("Secret", "key", "generate: { password: { length: 24 } }");
    project.converge_to(&[with_data("db", "login-key"), vec![old]].concat());
    assert_ne!(project.read("login"), password);
    // Nothing used this one.
    project.declare(&with_data("orders", "login-key"));
    project.run("apply").exits(0).says("movedFrom: Volume/db");
}

#[test]
fn an_edit_that_would_rename_the_stack_is_refused() {
    let stack =
        |name| document("Stack", name, &format!("volumes: [{{ name: {name}, spec: {{}} }}]"));
    let project = Project::with(&[stack("shop")]).applied();
    for edited in [vec![stack("store")], vec![stack("shop"), stack("blog")]] {
        project.declare(&edited);
        project.run("apply").exits(3).says("set `stack: shop`");
    }
    project.configure("stack: shop");
    project.converge("").changes(&["create blog done"]);
}

#[test]
fn the_last_releases_note_of_whose_data_it_is_still_counts() {
    let project = in_use();
    let state = project.path(".delonix/state.db");
    project.write("../data/default/.state", state.to_str().unwrap());
    copy(&project);
    project.run("-C ../copy destroy --yes").exits(3).says("belongs to the stack in");
    project.run("destroy --yes").exits(0);
}
