//! The package `gitea` and `examples/gitea`, against a real Gitea.

use std::sync::Arc;

use serde_json::{Value, json};

use crate::support::api::each;
use crate::support::gitea::Gitea;
use crate::support::{Project, Run};

/// Nothing listens there, and no test makes an event.
const HOOK: &str = "http://127.0.0.1:9/hook";

/// An organisation made by hand, and a project with the package.
struct Org {
    name: &'static str,
    gitea: Arc<Gitea>,
    project: Project,
}

impl Org {
    fn new(name: &'static str) -> Self {
        let gitea = Gitea::shared();
        gitea.api.call("POST /orgs", json!({ "username": name }));
        Self { name, project: gitea.example(), gitea }
    }

    /// Each is its Kind less `Gitea`, its name, and its spec less `org`.
    fn declare(&self, resources: &[(&str, impl AsRef<str>, impl AsRef<str>)]) {
        let documents = resources.iter().map(|(kind, name, spec)| {
            let (org, name, spec) = (self.name, name.as_ref(), spec.as_ref());
            format!(
                "---\napiVersion: plugins.delonix.io/v1alpha1\nkind: Gitea{kind}\n\
                 metadata: {{ name: {name} }}\nspec: {{ org: {org}, {spec} }}\n"
            )
        });
        self.project.write("forge.yaml", documents.collect::<String>());
    }

    /// `ORG` in the request stands for this one.
    #[track_caller]
    fn call(&self, request: &str, body: Value) -> Value {
        self.gitea.api.call(&request.replace("ORG", self.name), body)
    }

    #[track_caller]
    fn get(&self, path: &str) -> Value {
        self.call(&format!("GET {path}"), Value::Null)
    }

    fn add_repo(&self, name: &str) {
        self.call("POST /orgs/ORG/repos", json!({ "name": name, "description": "by hand" }));
    }

    fn add_hook(&self, repo: &str, url: &str) -> Value {
        let hook = json!({ "type": "gitea", "config": { "url": url, "content_type": "form" } });
        self.call(&format!("POST /repos/ORG/{repo}/hooks"), hook)["id"].clone()
    }

    /// With no `page`, Gitea lists them all.
    fn hooks(&self, repo: &str) -> Vec<Value> {
        self.get(&format!("/repos/ORG/{repo}/hooks")).as_array().unwrap().clone()
    }
}

fn count(run: &Run, action: &str) -> usize {
    each(&run.value()["changes"], "/action").iter().filter(|it| *it == action).count()
}

#[test]
fn the_example_applies_and_is_destroyed() {
    let gitea = Gitea::shared();
    let project = gitea.example();
    project.run("plan -v").exits(0).never_says("signs-deliveries").never_says(&gitea.token);
    project.converge("");
    assert_eq!(each(&gitea.api.get("/orgs/acme/repos"), "/name"), ["api", "handbook", "website"]);
    let hook = &gitea.api.get("/repos/acme/api/hooks")[0];
    assert_eq!(each(&hook["events"], ""), ["pull_request", "pull_request_sync", "push"]);
    assert_eq!(gitea.secret_of_hook(hook["id"].as_i64().unwrap()), "signs-deliveries");

    gitea.api.call("PATCH /orgs/acme", json!({ "visibility": "public" }));
    project.converge("").changes(&["update acme done"]);
    assert_eq!(gitea.api.get("/orgs/acme")["visibility"], "private");

    project.run("destroy --yes").exits(0);
    assert_eq!(gitea.api.status("/orgs/acme"), 404);
}

#[test]
fn sixty_repositories_with_hooks_are_adopted_or_created_then_mended_and_pruned() {
    let org = Org::new("sixty");
    let declare = |repositories: usize| {
        let pair = |n| {
            [
                ("Repo", format!("r{n}"), format!("name: r{n}, description: number {n}")),
                ("Hook", format!("h{n}"), format!("repo: r{n}, url: '{HOOK}'")),
            ]
        };
        org.declare(&(0..repositories).flat_map(pair).collect::<Vec<_>>());
    };
    for repo in (0..60).step_by(2).map(|n| format!("r{n}")) {
        org.add_repo(&repo);
        org.add_hook(&repo, HOOK);
    }
    declare(60);
    org.project.run("apply").exits(3).says("--adopt");
    let run = org.project.converge("--adopt");
    assert_eq!((count(&run, "adopt"), count(&run, "create")), (60, 60));
    for n in 0..60 {
        assert_eq!(org.get(&format!("/repos/ORG/r{n}"))["description"], format!("number {n}"));
        assert_eq!(each(&org.hooks(&format!("r{n}")).into(), "/config/content_type"), ["json"]);
    }

    let hook = |repo| format!("/repos/ORG/{repo}/hooks/{}", org.hooks(repo)[0]["id"]);
    org.call("PATCH /repos/ORG/r7", json!({ "private": false }));
    org.call(
        &format!("PATCH {}", hook("r8")),
        json!({ "active": false, "authorization_header": "theirs" }),
    );
    org.call(&format!("DELETE {}", hook("r9")), Value::Null);
    org.call("DELETE /repos/ORG/r10", Value::Null);
    let mended = [
        "update r7 done",
        "update h8 done",
        "create h9 done",
        "create r10 done",
        "create h10 done",
    ];
    org.project.converge("").changes(&mended);
    assert_eq!(org.get("/repos/ORG/r7")["private"], true);
    let hook = org.get(&hook("r8"));
    assert_eq!((&hook["active"], &hook["authorization_header"]), (&json!(true), &json!("theirs")));

    org.add_repo("theirs");
    org.add_hook("r0", "http://127.0.0.1:9/theirs");
    declare(58);
    let pruned = ["delete r58 done", "delete h58 done", "delete r59 done", "delete h59 done"];
    org.project.converge("--prune").changes(&pruned);
    let status = |repo| org.gitea.api.status(&format!("/repos/sixty/{repo}"));
    assert_eq!(["r57", "r58", "r59", "theirs"].map(status), [200, 404, 404, 200]);
    assert_eq!(org.hooks("r0").len(), 2);
}

#[test]
fn a_field_taken_out_is_cleared_and_one_never_set_is_left() {
    let org = Org::new("fields");
    let fields = || {
        let repo = org.get("/repos/ORG/r");
        Value::from_iter(
            ["description", "topics", "has_wiki", "website"].map(|it| repo[it].clone()),
        )
    };
    org.declare(&[(
        "Repo",
        "r",
        "name: r, description: ours, topics: [b, a], has_wiki: false, has_issues: true",
    )]);
    org.project.converge("");
    org.call("PATCH /repos/ORG/r", json!({ "website": "https://example.org" }));
    assert_eq!(fields(), json!(["ours", ["a", "b"], false, "https://example.org"]));

    org.declare(&[("Repo", "r", "name: r")]);
    org.project.converge("").changes(&["update r done"]);
    assert_eq!(fields(), json!(["", [], true, "https://example.org"]));
}

#[test]
fn a_repository_that_was_renamed_away_is_not_followed() {
    let org = Org::new("renames");
    org.declare(&[("Repo", "r", "name: old"), ("Hook", "h", &format!("repo: old, url: '{HOOK}'"))]);
    org.project.converge("");
    org.call("PATCH /repos/ORG/old", json!({ "name": "new" }));
    org.project.json("plan").exits(0).changes(&["create r", "create h"]);
    org.project.run("destroy --yes").exits(0);
    assert_eq!(org.hooks("new").len(), 1);
}

#[test]
fn members_join_and_leave_a_team_that_keeps_its_id() {
    let org = Org::new("teams");
    org.add_repo("r");
    org.declare(&[("Team", "t", "name: first, members: [alice], repositories: [r]")]);
    org.project.converge("");
    let team = format!("/teams/{}", org.get("/orgs/ORG/teams/search?q=first")["data"][0]["id"]);
    let members = || each(&org.get(&format!("{team}/members")), "/login");
    assert_eq!(members(), ["alice"]);
    assert_eq!(each(&org.get(&format!("{team}/repos")), "/name"), ["r"]);

    org.declare(&[("Team", "t", "name: second, members: [bob], units: [repo.code]")]);
    org.project.converge("").changes(&["update t done"]);
    assert_eq!(members(), ["bob"]);
    assert_eq!(org.get(&format!("{team}/repos")), json!([]));

    org.call(&format!("PUT {team}/members/alice"), Value::Null);
    org.call(&format!("PATCH {team}"), json!({ "permission": "admin" }));
    org.project.converge("").changes(&["update t done"]);
    assert_eq!(members(), ["bob"]);
    assert_eq!(org.get(&team)["units_map"], json!({ "repo.code": "read" }));

    org.declare(&[("Team", "t", "name: second, members: [nobody]")]);
    org.project.run("apply").exits(1).says("nobody").says("404");
}

#[test]
fn a_team_with_mixed_permissions_is_imported_as_it_is_and_then_made_even() {
    let org = Org::new("mixed");
    let units = json!({ "repo.code": "read", "repo.issues": "write" });
    let team = org.call(
        "POST /orgs/ORG/teams",
        json!({ "name": "t", "permission": "read", "units_map": units }),
    );
    org.declare(&[("Team", "t", "name: t")]);
    org.project.run(&format!("import GiteaTeam/t {}", team["id"])).exits(0);
    org.project.run("drift").exits(0);
    org.project.converge("").changes(&["update t done"]);
    assert_eq!(org.get(&format!("/teams/{}", team["id"]))["units_map"]["repo.issues"], "read");
}

#[test]
fn a_hook_on_page_three_is_found() {
    let org = Org::new("pages");
    org.add_repo("r");
    (0..110).for_each(|n| drop(org.add_hook("r", &format!("{HOOK}/{n}"))));
    let third = org.get("/repos/ORG/r/hooks?limit=50&page=3");
    org.declare(&[("Hook", "h", format!("repo: r, url: {}", third[5]["config"]["url"]))]);
    org.project.converge("--adopt").changes(&["adopt h done"]);
    assert_eq!(org.hooks("r").len(), 110);

    org.project.run("destroy --yes").exits(0);
    let left = org.hooks("r");
    assert!(left.len() == 109 && !left.contains(&third[5]));
}

#[test]
fn import_chooses_between_two_hooks_of_one_url() {
    let org = Org::new("imports");
    org.add_repo("r");
    let (_, second) = (org.add_hook("r", HOOK), org.add_hook("r", HOOK));
    org.declare(&[("Hook", "h", format!("repo: r, url: '{HOOK}'"))]);
    org.project
        .json("apply --adopt")
        .exits(1)
        .says("choose one with `import`")
        .changes(&["unknown h"]);

    org.project.run("import GiteaHook/h 999999").exits(1);
    org.project.run(&format!("import GiteaHook/h {second}")).exits(0);
    org.project.converge("").changes(&["update h done"]);
    let types = org.hooks("r").into_iter().map(|hook| hook["config"]["content_type"].clone());
    assert_eq!(Vec::from_iter(types), ["form", "json"]);
}

#[test]
fn a_new_secret_replaces_its_hook() {
    let org = Org::new("secrets");
    org.add_repo("r");
    let declare =
        |secret| org.declare(&[("Hook", "h", format!("repo: r, url: '{HOOK}', secret: {secret}"))]);
    declare("marked-first");
    org.project.converge("");
    declare("marked-second");
    org.project.json("apply").exits(3).says("--replace").never_says("marked-");
    org.project.converge("--replace GiteaHook/h").never_says("marked-");
    let secrets =
        org.hooks("r").into_iter().map(|it| org.gitea.secret_of_hook(it["id"].as_i64().unwrap()));
    assert_eq!(Vec::from_iter(secrets), ["marked-second"]);
}

#[test]
fn a_wrong_token_or_a_stopped_server_makes_it_unknown_and_keeps_the_state() {
    let gitea = Gitea::start();
    let project = gitea.example();
    let all = count(&project.converge(""), "create");
    for command in ["apply", "destroy --yes"] {
        let mut command = project.command(&format!("{command} -o json"));
        let run = Run::of(command.env("GITEA_TOKEN", "wrong-token")).exits(1).says("401");
        assert_eq!(count(&run, "unknown"), all);
    }
    assert_eq!(count(&project.json("plan").exits(0), "noop"), all);

    drop(gitea);
    for command in ["destroy --yes", "apply"] {
        assert_eq!(count(&project.json(command).exits(1), "unknown"), all);
    }
    project.write("forge.yaml", "");
    assert_eq!(count(&project.json("plan"), "orphan"), all);
}

#[test]
fn a_create_that_stopped_half_way_is_finished_without_adopt() {
    let org = Org::new("halves");
    let too_long = format!("website: {}, has_wiki: false", "x".repeat(2000));
    // Gitea refuses the website, and the second member, only after the create itself.
    for (kind, refused, mended) in [
        ("Repo", too_long.as_str(), "website: 'https://example.org', has_wiki: false"),
        ("Team", "members: [alice, nobody]", "members: [alice, bob]"),
    ] {
        org.declare(&[(kind, "half", format!("name: half, {refused}"))]);
        org.project.json("apply").exits(1).changes(&["create half failed"]);
        org.declare(&[(kind, "half", format!("name: half, {mended}"))]);
        org.project.converge("").changes(&["update half done"]);
        org.project.run("destroy --yes").exits(0);
    }
}

/// The laws that inject faults take minutes against a real Gitea.
#[test]
fn the_kinds_keep_the_laws_of_creating_changing_and_removing() {
    let gitea = Gitea::shared();
    let project = gitea.example();
    let flags = format!("--law 3 --law 4 --law 6 --endpoint gitea={}", gitea.api.url());
    for kind in ["GiteaOrg", "GiteaRepo", "GiteaTeam", "GiteaHook"] {
        let run = project.json(&format!("kind test {kind} {flags}")).exits(0);
        assert_eq!(each(&run.value()["laws"], "/result"), ["passed"; 3]);
    }
    // What the examples need is gone too, and Gitea deletes no organisation that has a repository.
    let left = ["/orgs/first", "/orgs/second", "/orgs/needed", "/orgs/spare", "/users/needed-one"];
    assert_eq!(left.map(|path| gitea.api.status(path)), [404; 5]);
}

#[test]
fn an_edit_leaves_the_settings_and_the_members_that_it_is_not_about() {
    let org = Org::new("careful");
    let user = json!({ "username": "careful-one", "email": "one@example.org", "password": "never-used-1" });
    org.call("POST /admin/users", user);
    let site = |description: &str, member: &str| {
        [
            ("Repo", "api", format!("name: api, has_issues: true, description: {description}")),
            ("Team", "ops", format!("name: ops, members: [{member}]")),
        ]
    };
    org.declare(&site("one", "careful-one"));
    org.project.converge("");
    let tracker = json!({ "external_tracker_url": "https://issues.example.org", "external_tracker_style": "numeric" });
    org.call("PATCH /repos/ORG/api", json!({ "has_issues": true, "external_tracker": tracker }));

    org.declare(&site("two", "careful-oen"));
    org.project.run("apply").exits(1);
    assert_eq!(
        org.get("/repos/ORG/api")["external_tracker"]["external_tracker_url"],
        "https://issues.example.org"
    );
    org.declare(&site("two", "careful-one"));
    org.project.run("plan").exits(0).never_says("members");
}
