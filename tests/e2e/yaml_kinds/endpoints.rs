//! Two servers of a kind, and a server that the same apply starts.

use serde_json::json;

use super::{Api, COMPARE, Thing, thing};
use crate::support::scripted::Reply;
use crate::support::{Project, document, file};

fn connect(project: &Project, endpoints: &str, granted: &str) {
    project.configure(format!(
        "manifests: [site.yaml]\nendpoints: {{ {endpoints} }}\ngrants: {{ Thing: {{ http: [{granted}] }} }}"
    ));
}

#[test]
fn a_resource_picks_among_the_granted_servers_and_stays_there() {
    let (one, two) = (Api::new(), Api::new());
    let project = Thing::default().project(&one, "");
    let both = format!(
        "api: {{ url: '{}/v1' }}, staging: {{ url: '{}/v1' }}",
        one.server.url, two.server.url
    );
    let on = |endpoint: &str| {
        document("Thing", &format!("b, endpoint: {endpoint}"), "name: a, note: second")
    };
    project.declare(&[thing("a", "note: first"), on("staging")]);

    connect(&project, &both, "api");
    project.run("apply").exits(1).says("staging");
    assert!(two.server.lines().is_empty() && one.writes().is_empty());

    connect(&project, &both, "api, staging");
    project.converge("").changes(&["create a done", "create b done"]);
    let notes = || [&one, &two].map(|it| it.object("/v1/things/a")["note"].take());
    assert_eq!(notes(), ["first", "second"]);

    project.declare(&[on("api")]);
    project.run("apply --prune --adopt").says("--rehome");
    assert_eq!(notes(), ["first", "second"]);

    project.declare(&[thing("a", "note: first")]);
    project.converge("--prune");
    assert_eq!(notes(), [json!("first"), json!(null)]);
}

#[test]
fn no_resource_slips_to_another_account_or_to_the_usual_server() {
    let api = Api::new();
    let (project, url) = (Thing::default().project(&api, ""), &api.server.url);
    connect(&project, &format!("api: {{ url: '{url}' }}, other: {{ url: '{url}' }}"), "api, other");
    project.converge_to(&[document("Thing", "a, endpoint: other", "name: a"), file("f", "f", "")]);
    project.declare(&[thing("a", "note: new"), file("f", "f", "")]);
    project.run("apply").says("(`other`)").says("--rehome");

    connect(&project, &format!("api: {{ url: '{url}/elsewhere' }}"), "api");
    project.declare(&[file("f", "f", "")]);
    project.run("apply --prune --rehome").says("forget");
    assert_eq!(api.writes(), ["PUT /things/a"]);
}

#[test]
fn an_endpoint_waits_for_a_resource_and_signs_in_with_its_output() {
    let api = Api::new();
    let project = Thing::default().project(&api, "");
    let (switch, token) = (project.path("a-switch-for-the-server"), "a-switch-for-the-server");
    let running = switch.clone();
    api.script(move |request| match request.header("authorization") {
        _ if !running.exists() => Some(Reply::Raw(Vec::new())),
        sent => (!sent?.ends_with(token)).then(|| Reply::status(401)),
    });
    let auth = "auth: { bearer: { output: File/server.path } }";
    connect(&project, &format!("api: {{ url: '{}/v1', {auth} }}", api.server.url), "api");
    project.declare(&[thing("a", "note: first"), file("server", token, "")]);

    project.json("plan").exits(0).changes(&["create a", "create server"]);
    assert!(api.server.lines().is_empty());
    project.converge("");
    assert!(api.last("PUT").header("authorization").unwrap().ends_with(token));

    std::fs::rename(&switch, project.path("aside")).unwrap();
    assert_eq!(project.json("plan").exits(1).change("a")["action"], "unknown");
    std::fs::rename(project.path("aside"), &switch).unwrap();
    project.run("destroy --yes").exits(0);
    assert_eq!(api.writes(), ["PUT /v1/things/a", "DELETE /v1/things/a"]);
}

#[test]
fn what_an_endpoint_waits_for_must_be_declared_and_not_behind_it() {
    let api = Api::new();
    let project = Thing::default().project(&api, "");
    connect(
        &project,
        &format!("api: {{ url: '{}', dependsOn: [File/server] }}", api.server.url),
        "api",
    );
    project.run("apply").exits(1).says("File/server").says("its endpoint");
    project.declare(&[thing("a", ""), file("server, dependsOn: [Thing/a]", "server", "")]);
    project.run("apply").exits(1).says("depends on itself");
    assert!(api.writes().is_empty());
}

#[test]
fn discovery_on_a_chosen_endpoint_keeps_a_name_that_the_id_gives() {
    for (id, name) in [("things/a", "a"), ("only", "api-thing")] {
        let actual = format!(
            "{{ rest-call: {{ url: /things/a, result: got }} }}, {COMPARE}, \
             {{ observe: {{ id: {id}, fields: {{ note: '${{result.got.body.note}}' }} }} }}"
        );
        let kind = Thing {
            fields: "note: { type: string }".into(),
            actual,
            provision:
                "{ rest-call: { method: PUT, url: /things/a, body: { note: '${spec.note}' } } }"
                    .into(),
            deprovision: "{ rest-call: { method: DELETE, url: /things/a } }".into(),
            sections: "list: { steps: [] }".into(),
            ..Thing::default()
        };
        let api = Api::new();
        api.put("/v1/things/a", json!({ "note": "theirs" }));
        let found = kind.project(&api, "").json("discover Thing --endpoint api").exits(0).value();
        assert_eq!(found["items"][0]["metadata"], json!({ "name": name, "endpoint": "api" }));
    }
}
