//! `kind test` for Kinds that talk to a server.

use serde_json::json;

use crate::http::desk::Desk;
use crate::support::guests::variant;
use crate::support::{Project, Run};

const TEST: &str = "kind test ticket.wasm";
const ALL_BUT_THE_UPGRADE: [u64; 9] = [1, 2, 3, 4, 5, 6, 7, 8, 9];

fn holding(name: &str) -> Project {
    let project = Project::new();
    project.write("ticket.wasm", variant("remote", name));
    project
}

fn laws(run: &Run, result: &str) -> Vec<u64> {
    let report = run.value();
    let laws = report["laws"].as_array().unwrap().iter().filter(|law| law["result"] == result);
    laws.map(|law| law["number"].as_u64().unwrap()).collect()
}

fn against(desk: &Desk) -> String {
    format!("{TEST} --endpoint api={}/v1", desk.server.url)
}

#[test]
fn by_default_the_laws_run_on_the_built_in_server_and_nothing_leaves() {
    let (project, desk) = (holding("ticket"), Desk::start());
    let endpoints = format!("endpoints: {{ api: {{ url: '{}/v1' }} }}\n", desk.server.url);
    project.configure(endpoints + "grants: { Ticket: { http: [api] } }");
    let run = project.json(TEST).exits(0);
    assert_eq!(laws(&run, "passed"), ALL_BUT_THE_UPGRADE, "{}", run.stdout);
    assert!(desk.server.lines().is_empty());
}

#[test]
fn a_resource_made_twice_breaks_law_7_on_either_server() {
    let (project, desk) = (holding("ticket_made_twice"), Desk::start());
    let run = project.json(TEST).exits(1).says("made twice").says("http.post");
    assert_eq!(laws(&run, "failed"), [7]);
    project
        .run(&format!("{} --law 7", against(&desk)))
        .exits(1)
        .says("made twice")
        .says("left on the server");
}

#[test]
fn the_laws_that_need_a_server_are_skipped_where_the_built_in_one_does_not_fit() {
    let project = holding("ticket");
    // As an API that could not take this POST would.
    project.configure("endpoints: { api: { url: 'http://127.0.0.1:1', readPosts: [/tickets] } }");
    let run = project.json(TEST).exits(1).says("does not fit the built-in server");
    assert_eq!(laws(&run, "passed"), [1, 2]);
    assert_eq!(laws(&run, "skipped"), Vec::from_iter(3..=10));
}

#[test]
fn a_real_server_is_left_clean_and_its_recording_replays_with_no_secret_in_it() {
    let (project, desk) = (holding("ticket").with_variable("TOKEN", "desk-t0ken"), Desk::start());
    project.configure(
        "endpoints: { api: { url: 'http://127.0.0.1:1', auth: { bearer: { env: TOKEN } } } }",
    );
    let live = project.json(&format!("{} --record tapes", against(&desk))).exits(0);
    assert_eq!(laws(&live, "passed"), ALL_BUT_THE_UPGRADE, "{}", live.stdout);
    assert!(desk.state().tickets.is_empty());
    let requests = desk.server.requests();
    assert!(requests.iter().all(|it| it.header("authorization") == Some("Bearer desk-t0ken")));

    let posted = requests.iter().find(|it| it.method == "POST").unwrap().json();
    let tapes: String =
        project.tree("tapes").iter().map(|it| project.read(&format!("tapes/{it}"))).collect();
    assert!(tapes.contains("A leak"));
    assert!(!tapes.contains("desk-t0ken") && !tapes.contains(posted["pin"].as_str().unwrap()));

    project.configure("");
    assert_eq!(
        project.json(&format!("{TEST} --replay tapes")).exits(0).value()["laws"],
        live.value()["laws"]
    );
    project.run(&format!("{TEST} --replay tapes --law 7")).exits(0);
    project.write("ticket.wasm", variant("remote", "ticket_made_twice"));
    project
        .run(&format!("{TEST} --replay tapes --law 7"))
        .exits(1)
        .says("the recording has no answer to POST");
    assert_eq!(desk.server.requests().len(), requests.len());
}

#[test]
fn the_flags_are_checked() {
    let project = holding("ticket");
    for (flags, problem) in [
        ("--record tapes", "--endpoint"),
        ("--endpoint api", "NAME=URL"),
        ("--endpoint api=nowhere", "must start with http"),
        ("--endpoint other=http://127.0.0.1:1 --law 3", "--endpoint api=URL"),
        ("--replay nothing", "cannot read"),
    ] {
        project.run(&format!("{TEST} {flags}")).exits(1).says(problem);
    }
}

const CASES: &str = r#"
plugin: ticket
infrastructure: http-mock
setup:
  stubs: [{ request: { method: GET, path: /tickets/9 }, response: { status: 403 } }]
  variables: { spec: { name: leak } }
tests:
  - name: only the write is scripted
    spec: { title: Drip }
    expectations:
      - request: { method: POST, path: /tickets, body: { title: Drip } }
        response: { status: 201, body: { id: 7, name: leak, title: Drip } }
    action: provision
    assert: { provision: success, actual-state: PRESENT }
  - name: a shared stub answers
    given:
      http: [{ request: { method: POST, path: /tickets }, response: { status: 201, body: { id: 9, name: leak } } }]
    action: provision
    assert: { actual-state: UNKNOWN }
  - name: a refusal is passed on
    expectations: [{ request: { method: POST, path: /tickets }, response: { status: 422, body: too vague } }]
    action: provision
    assert: { provision: failed, error-matches: too vague }
  - name: what was applied is removed
    given: { applied: { name: leak } }
    expectations: [{ request: { method: DELETE, path: /tickets/1 }, response: { status: 204 } }]
    action: deprovision
    assert: { deprovision: success }
  - name: a write is made whatever the reads say
    expectations:
      - { request: { method: GET, path: /tickets }, response: { status: 200, body: nonsense } }
      - { request: { method: POST, path: /tickets }, response: { status: 201, body: { id: 7, name: leak } } }
    action: provision
    assert: { provision: success }
  - name: a fault is injected
    fault-injection: { action: provision, fail-count: 1, error: unplugged }
    action: provision
    assert: { provision: failed, error-matches: unplugged }
  - name: wrong body
    expectations: [{ request: { method: POST, path: /tickets, body: { name: other } }, response: { status: 201 } }]
    action: provision
    assert: { provision: failed }
  - name: only the removal is scripted
    expectations: [{ request: { method: DELETE, path: /tickets/5 }, response: { status: 204 } }]
    action: deprovision
    assert: { deprovision: success, actual-state: ABSENT }
  - name: wrong to expect a write
    expectations:
      - { request: { method: GET, path: /tickets }, response: { status: 200, body: [] } }
      - { request: { method: DELETE, path: /tickets/1 }, response: { status: 204 } }
    action: deprovision
    assert: { deprovision: success }
"#;

#[test]
fn cases_script_the_answers() {
    let project = holding("ticket");
    project.write("tests/ticket.test.yaml", CASES);
    let run = project
        .json(TEST)
        .exits(1)
        .says("no scripted answer fits POST /tickets")
        .says("none of the writes");
    let cases = run.value()["cases"].as_array().unwrap().clone();
    assert_eq!(cases.len(), 9);
    for case in cases {
        let is_wrong = case["name"].as_str().unwrap().starts_with("wrong");
        assert_eq!(case["result"], json!(if is_wrong { "failed" } else { "passed" }), "{case:#}");
    }
}
