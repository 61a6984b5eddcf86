//! Servers that store a value in their own way, or in their own time.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};

use serde_json::{Value, json};

use crate::support::scripted::{Reply, Scripted};
use crate::support::{Project, document};

const KIND: &str = r#"
plugin: { type: group, version: 1, apiVersion: example.org/v1, auth: { api: { credentialRef: api } } }
spec:
  fields:
    note: { type: string }
    open: { type: boolean }
    size: { type: integer }
    rules:
      type: list
      item-type: { type: object, fields: { port: { type: integer }, log: { type: boolean } } }
actual-state:
  steps:
    - rest-call: { url: "/groups/${self.name}", result: it }
    - compare-state: { absent-when: "${result.it.status} == 404", present-when: "${result.it.status} == 200" }
    - observe:
        fields:
          note: "${result.it.body.note}"
          open: "${result.it.body.open}"
          size: "${result.it.body.size}"
          rules: "${result.it.body.rules}"
provisioner:
  provision:
    steps:
      - rest-call:
          method: PUT
          url: "/groups/${self.name}"
          body: { note: "${spec.note}", open: "${spec.open}", size: "${spec.size}", rules: "${spec.rules}" }
  deprovision: { steps: [{ rest-call: { method: DELETE, url: "/groups/${self.name}" } }] }
"#;

#[derive(Default)]
struct World {
    groups: BTreeMap<String, Value>,
    /// Given to the next reads, in place of the truth.
    stale: Vec<Value>,
    /// How many reads after each update are stale.
    lag: usize,
    token: String,
}

/// Leaves out what is empty, and gives each rule an id.
fn stored(value: Value) -> Value {
    let is_set = |it: &Value| ![json!(""), json!(false), json!(0), json!([])].contains(it);
    let with_id = |mut rule: Value| {
        rule["id"] = json!(7);
        stored(rule)
    };
    match value {
        Value::Object(map) => {
            map.into_iter().filter(|it| is_set(&it.1)).map(|(key, it)| (key, stored(it))).collect()
        }
        Value::Array(rules) => rules.into_iter().map(with_id).collect(),
        scalar => scalar,
    }
}

fn start() -> (Scripted, Arc<Mutex<World>>, Project) {
    let world = Arc::new(Mutex::new(World { token: "the-first-token".into(), ..World::default() }));
    let shared = world.clone();
    let server = Scripted::start(move |request| {
        let mut world = shared.lock().unwrap();
        if request.header("authorization") != Some(&format!("Bearer {}", world.token)) {
            return Reply::status(401);
        } else if request.method == "PUT" {
            let old = world.groups.insert(request.target.clone(), stored(request.json()));
            world.stale = old.map(|old| vec![old; world.lag]).unwrap_or_default();
            return Reply::status(204);
        } else if request.method == "DELETE" {
            world.groups.remove(&request.target);
        }
        let found = world.stale.pop().or_else(|| world.groups.get(&request.target).cloned());
        found.map_or(Reply::status(404), |found| Reply::json(200, &found))
    });
    let project = Project::new();
    project.write("kinds/group.yaml", KIND);
    project.write("token", "the-first-token\n");
    let endpoint = json!({ "url": server.url, "auth": { "bearer": { "file": "token" } } });
    let settings =
        json!({ "endpoints": { "api": endpoint }, "grants": { "Group": { "http": ["api"] } } });
    project.configure(settings.to_string());
    (server, world, project)
}

#[test]
fn what_a_server_leaves_out_or_adds_is_no_difference_and_what_it_loses_is() {
    let (_server, world, project) = start();
    let declare = |spec: &str| project.declare(&[document("Group", "a", spec)]);
    declare("note: '', open: false, size: 0, rules: [{ port: 80, log: false }]");
    project.converge("");
    project.run("drift").exits(0);

    declare("note: hi, open: true, rules: [{ port: 80, log: true }]");
    project.converge("");
    declare("note: hi, open: true, rules: [{ port: 80 }]");
    project.converge("");
    assert_eq!(
        world.lock().unwrap().groups["/groups/a"]["rules"],
        json!([{ "port": 80, "id": 7 }])
    );

    world.lock().unwrap().groups.get_mut("/groups/a").unwrap()["rules"][0]["log"] = json!(true);
    project.json("plan").changes(&["update a"]);

    world.lock().unwrap().groups.insert("/groups/a".into(), json!({ "rules": [{ "port": 81 }] }));
    project.run("plan --detailed-exitcode").exits(2).says("note").says("open").says("81");
}

#[test]
fn a_key_that_a_server_keeps_in_an_item_is_not_reported_as_removed() {
    let (_server, world, project) = start();
    project.converge_to(&[document("Group", "a", "rules: [{ port: 80, log: true }]")]);
    world.lock().unwrap().lag = 100;
    project.declare(&[document("Group", "a", "rules: [{ port: 80 }]")]);
    project.run("apply").exits(1).says("rules");
}

#[test]
fn reads_may_lag_after_an_update() {
    let (server, world, project) = start();
    world.lock().unwrap().lag = 3;
    for note in ["one", "two"] {
        project.converge_to(&[document("Group", "a", &format!("note: {note}"))]);
    }
    assert_eq!(server.count("PUT"), 2);
}

#[test]
fn watch_takes_up_a_token_that_has_rotated() {
    let (_server, world, project) = start();
    project.declare(&[document("Group", "a", "note: hi")]);
    let mut watching = project.watch("--resync 300ms");
    watching.expect("changed Group/a");
    project.write("token", "the-second-token\n");
    *world.lock().unwrap() = World { token: "the-second-token".into(), ..World::default() };
    watching.expect("changed Group/a");
    watching.stop().never_says("the-second-token");
}

#[test]
fn one_cause_that_fails_many_is_told_once() {
    let (server, _, project) = start();
    project.declare(&Vec::from_iter((0..9).map(|it| document("Group", &format!("g{it}"), ""))));
    let told_once = |words: &str| {
        let run = project.run("plan").exits(1).says("the same goes for 8 more: Group/g1, ");
        assert_eq!(run.output().matches(words).count(), 1, "{}", run.output());
        assert_eq!(project.json("plan").value()["errors"].as_array().unwrap().len(), 9);
    };
    project.write("token", "not-the-right-one");
    told_once("401");
    drop(server);
    told_once("could not be read");
    project.configure("");
    told_once("error[");
}

#[test]
fn different_causes_are_each_told() {
    let (first, _, project) = start();
    let server = Scripted::start(|request| match request.method.as_str() {
        "PUT" => Reply::json(
            409,
            &json!({ "error": format!("no-{}", &request.target[8..]), "path": "/x" }),
        ),
        _ => Reply::status(404),
    });
    project.configure(project.read("delonix.yaml").replace(&first.url, &server.url));
    project.declare(&["disk", "quota", "lock"].map(|it| document("Group", it, "")));
    project.run("apply").says("no-disk").says("no-quota").says("no-lock");
}

#[test]
fn a_post_that_only_reads_works_once_the_advice_is_followed() {
    let (server, _, project) = start();
    project.write(
        "kinds/group.yaml",
        KIND.replace("{ url: \"/groups", "{ method: POST, url: \"/groups"),
    );
    project.declare(&[document("Group", "a", "")]);
    project.run("plan").exits(1).says("`readPosts`").never_says("a bug in the Kind");
    assert_eq!(server.count("POST"), 0);
    let settings =
        project.read("delonix.yaml").replace("\"url\"", "\"readPosts\":[\"/groups/*\"],\"url\"");
    project.configure(settings);
    project.converge("");
}

#[test]
fn after_a_whole_kind_is_kept_in_order_and_stored_once_for_each_resource() {
    let (server, world, project) = start();
    let team = KIND.replace("group,", "team, after: [Group],").replace("/groups/", "/teams/");
    project.write("kinds/team.yaml", team);
    let settings = project
        .read("delonix.yaml")
        .replace("\"Group\"", "\"Team\":{\"http\":[\"api\"]},\"Group\"");
    project.configure(settings);
    let each = |kind| (0..30).map(move |it| document(kind, &format!("r{it}"), ""));
    project.declare(&Vec::from_iter(each("Team").chain(each("Group"))));
    let sent = |method: &str| {
        let requests = server.requests().into_iter().filter(|it| it.method == method);
        String::from_iter(requests.map(|it| it.target[1..2].to_owned()))
    };
    project.run("apply --target Team/r3").exits(0);
    assert_eq!(world.lock().unwrap().groups.len(), 31);
    project.converge("");
    assert_eq!(sent("PUT"), "g".repeat(30) + &"t".repeat(30));
    project.run("describe Team/r1").exits(0).says("Group/*").never_says("Group/r1");
    assert_eq!(
        project.json("graph").value()["items"][0]["dependsOn"].as_array().unwrap().len(),
        30
    );
    project.run("delete Group/r1").exits(3).says("still needed by Team/");

    project.run("destroy --yes").exits(0);
    assert_eq!(sent("DELETE"), "t".repeat(30) + &"g".repeat(30));

    project.write("kinds/group.yaml", KIND.replace("group,", "group, after: [Team],"));
    project.run("validate").exits(1).says("depends on itself");
}
