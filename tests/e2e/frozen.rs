//! What earlier releases built and stored, in `tests/frozen/`. Those files never change.

mod contract;

use std::fs;

use serde_json::json;

use crate::support::gitea::Gitea;
use crate::support::node::Node;
use crate::support::postgres::Postgres;
use crate::support::{Project, eventually};

/// What the Secret of `1/project` generated.
const PASSWORD: &str = "0zGNS4eXkSo8JuSDT7P2V5gF";

fn thawed(folder: &str) -> Project {
    Project::copy_of(&format!("tests/frozen/{folder}"))
}

#[test]
fn a_component_of_the_first_release_runs_and_reaches_every_capability() {
    let Some(node) = Node::with_busybox() else { return };
    let (before, project) = (node.snapshot(), node.adopt(thawed("1/component")));
    project.converge("").says("all has seen url").changes(&["create all done", "create url done"]);
    assert_eq!([project.read("out/text"), project.read("url")], ["hello", "http://127.0.0.1:5000"]);
    eventually("its log", || project.run("logs Everything/all").exits(0).stdout == "running\n");

    node.sh("nft flush ruleset").exits(0);
    project.converge("").changes(&["update all done"]);
    project.run("destroy --yes").exits(0);
    node.is_as(&before);
    assert!(!project.has("out"));
}

#[test]
fn a_yaml_kind_of_the_first_release_runs() {
    let gitea = Gitea::shared();
    gitea.api.call("POST /orgs", json!({ "username": "frozen" }));
    let project = thawed("1/yaml")
        .with_variable("GITEA_URL", &gitea.api.url())
        .with_variable("GITEA_TOKEN", &gitea.token);
    project.converge("").changes(&["create bug done"]);
    project.converge("--var colour=00aabb").changes(&["update bug done"]);
    assert_eq!(gitea.api.get("/orgs/frozen/labels")[0]["color"], "00aabb");
    project.run("destroy --yes").exits(0);
    assert_eq!(gitea.api.get("/orgs/frozen/labels"), json!([]));
}

/// The files that it made are not in the fixture, so only the state can say whose they are, and what
/// the password is.
fn is_whole(project: &Project, state: &str) {
    let history = project.json(&format!("history {state}")).exits(0).says("password");
    assert_eq!(history.value()["items"].as_array().unwrap().len(), 1);
    project.write("out/motd", "edited");
    project.converge(state).changes(&[
        "update motd done",
        "create etc done",
        "create password done",
    ]);
    assert_eq!(project.read("out/etc/password"), PASSWORD);
    project.json(&format!("destroy --yes {state}")).exits(0).changes(&[
        "delete login done",
        "delete pool done",
        "delete etc done",
        "delete password done",
        "delete motd done",
    ]);
}

#[test]
fn a_sqlite_state_of_the_first_release_opens_whole() {
    is_whole(&thawed("1/project"), "--state state.db");
}

#[test]
fn a_postgresql_dump_of_the_first_release_opens_whole() {
    let (project, server) = (thawed("1/project"), Postgres::start());
    server.sql(&project.read("state.sql"));
    is_whole(&project, &format!("--state {}", server.url()));
}

#[test]
fn a_lock_file_of_the_first_release_still_pins_its_kind() {
    let project = thawed("1/project");
    project.run("validate").exits(0);
    // An empty custom section makes another file of the same Kind.
    let pinned = fs::read(project.path("kinds/banner.wasm")).unwrap();
    project.write("kinds/banner.wasm", [&pinned[..], &[0, 2, 1, b'x']].concat());
    project.run("validate").exits(1).says("delonix.lock");
}

#[test]
fn a_saved_plan_of_the_first_release_applies() {
    let project = thawed("1/project");
    project.json("apply --plan plan.json").exits(0).changes(&["create sign done"]);
    assert_eq!(project.read("out/sign"), "saved");
}

#[test]
fn a_state_with_a_module_a_lookup_and_an_unfinished_replace_opens_whole() {
    let (project, state) = (thawed("2/project"), "--state state.db");
    assert_eq!(project.run(&format!("output Page/news.text {state}")).exits(0).stdout, "7\n");
    for (path, text) in [("out/old", ""), ("out/new", ""), ("out/user", "old")] {
        project.write(path, text);
    }
    project.converge(state).changes(&[
        "create page-news-text done",
        "update user done",
        "delete cert.replaced-1 done",
    ]);
    assert_eq!(project.read("out/news"), "7 xLpLeYb5uyZIrNKR");
}

#[test]
fn a_lock_file_still_pins_its_package() {
    let project = thawed("2/project");
    project.run("explain PowerdnsZone").exits(0);
    project.write(
        "kinds/powerdns/package.yaml",
        project.read("kinds/powerdns/package.yaml") + "# edited",
    );
    project.run("explain PowerdnsZone").exits(1).says("delonix.lock");
}
