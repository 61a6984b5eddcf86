//! A server that is slow to show what it has made, or careless with what it is told.

use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::sync::{Arc, Mutex};

use serde_json::{Value, json};

use crate::support::scripted::{Reply, Scripted};
use crate::support::{Project, document};

const KIND: &str = r#"
plugin: { type: login, version: 1, apiVersion: example.org/v1, auth: { api: { credentialRef: api } } }
spec:
  fields:
    user: { type: string, required: true, immutable: true, example: ann }
    password: { type: string, sensitive: true, example: example-password }
actual-state:
  steps:
    - rest-call: { method: GET, auth: api, url: "${auth.api.endpoint}/logins/${spec.user}", result: found }
    - compare-state: { absent-when: "${result.found.status} == 404", present-when: "${result.found.status} == 200" }
provisioner:
  provision:
    steps:
      - rest-call:
          method: PUT
          auth: api
          url: "${auth.api.endpoint}/logins/${spec.user}"
          body: { password: "${spec.password}" }
          result: saved
      - assert: { condition: "${result.saved.status} == 200", message: "refused: ${result.saved.body.error}" }
  deprovision:
    steps:
      - rest-call: { method: DELETE, auth: api, url: "${auth.api.endpoint}/logins/${spec.user}" }
"#;

/// Keeps one login. It answers 404 to as many reads of it as `hidden` says, and refuses, quoting
/// it, a password that ends in `!`.
fn server(hidden: Arc<AtomicUsize>) -> Scripted {
    let login = Mutex::new(None::<Value>);
    Scripted::start(move |request| {
        let mut login = login.lock().unwrap();
        match (request.method.as_str(), login.clone()) {
            _ if request.header("authorization") != Some("Bearer Marked-token") => {
                Reply::status(401)
            }
            ("PUT", _)
                if request.json()["password"].as_str().is_some_and(|it| it.ends_with('!')) =>
            {
                Reply::json(422, &json!({ "error": format!("bad body {}", request.json()) }))
            }
            ("PUT", _) => Reply::json(200, login.insert(request.json())),
            ("DELETE", _) => Reply::status(if login.take().is_some() { 204 } else { 404 }),
            (_, Some(found))
                if hidden.fetch_update(SeqCst, SeqCst, |n| n.checked_sub(1)).is_err() =>
            {
                Reply::json(200, &found)
            }
            _ => Reply::status(404),
        }
    })
}

fn project(server: &Scripted, password: &str) -> Project {
    let login = document("Login", "ann", "user: ann, password: '${secret.s.key}'");
    let project =
        Project::with(&[document("Secret", "s", "stringData: { key: '${var.password}' }"), login]);
    project.write("kinds/login.yaml", KIND);
    let settings = json!({
        "vars": { "password": { "env": "PASSWORD", "sensitive": true } },
        "endpoints": { "api": { "url": server.url, "auth": { "bearer": { "env": "TOKEN" } } } },
        "grants": { "Login": { "http": ["api"], "secrets": ["s"] } },
    });
    project.configure(settings.to_string());
    project.with_variable("PASSWORD", password).with_variable("TOKEN", "Marked-token")
}

#[test]
fn a_404_just_after_a_create_is_retried_and_never_drops_the_id() {
    let hidden = Arc::new(AtomicUsize::new(usize::MAX));
    let server = server(hidden.clone());
    let project = project(&server, "a password");
    project.run("apply").exits(1).says("does not find it after its change");
    project.json("apply").exits(1).says("does not show it yet").changes(&["unknown ann"]);
    hidden.store(3, SeqCst);
    assert_eq!(server.count("PUT"), 1);
    project.converge("").changes(&["update ann done"]);

    // Once it has been seen, a second 404 is believed.
    hidden.store(1, SeqCst);
    project.json("plan").exits(0).changes(&[]);
    hidden.store(2, SeqCst);
    project.json("plan").exits(0).changes(&["create ann"]);
}

#[test]
fn a_secret_that_a_server_repeats_is_in_no_output_state_or_recording() {
    let server = server(Arc::default());
    let project = project(&server, "Marked \"password\"!");
    project.run("apply -v").exits(1).says("bad body").never_says("Marked");
    project.json("apply").exits(1).never_says("Marked");
    let project = project.with_variable("PASSWORD", "Marked password");
    project.converge("-v").never_says("Marked");
    project.run("destroy --yes -v").exits(0).never_says("Marked");
    project
        .run(&format!("kind test Login --law 3 --endpoint api={} --record tape", server.url))
        .exits(0);

    let kept = [".delonix", "tape"]
        .map(|dir| project.tree(dir).into_iter().map(move |name| format!("{dir}/{name}")));
    assert!(!project.tree("tape").is_empty());
    for name in kept.into_iter().flatten().filter(|name| project.path(name).is_file()) {
        let text =
            String::from_utf8_lossy(&std::fs::read(project.path(&name)).unwrap()).into_owned();
        assert!(!text.contains("Marked"), "{name}");
    }
}

#[test]
fn a_resource_that_cannot_be_read_keeps_its_secret_through_a_destroy() {
    let server = server(Arc::default());
    let project = project(&server, "a password").applied();
    let project = project.with_variable("TOKEN", "wrong");
    project.json("destroy --yes").exits(1).changes(&["unknown ann", "delete s skipped"]);
}

#[test]
fn a_corrected_credential_takes_effect_in_the_same_apply() {
    let server = server(Arc::default());
    let project = project(&server, "wrong");
    let settings =
        project.read("delonix.yaml").replace(r#"{"env":"TOKEN"}"#, r#"{"secret":"s.key"}"#);
    project.configure(settings);
    project.json("apply").exits(1).says("401");
    let project = project.with_variable("PASSWORD", "Marked-token");
    project.converge("").changes(&["update s done", "create ann done"]);
}

#[test]
fn a_removal_that_the_server_never_saw_fails() {
    let server = server(Arc::default());
    let project = project(&server, "a password");
    project.write("kinds/login.yaml", KIND.replace("method: DELETE", "method: GET"));
    let manifest = project.read("site.yaml");
    project
        .write("site.yaml", manifest.replace("name: ann", "name: ann, lifecycle: { timeout: 1s }"));
    project.converge("");
    project.run("destroy --yes").exits(1).says("its server still shows it");
}

#[test]
fn a_removal_at_a_wrong_url_fails_and_keeps_the_record() {
    let server = Scripted::start(|request| match request.target.starts_with("/logins/") {
        true => Reply::json(200, &json!({})),
        false => Reply::status(404),
    });
    let project = project(&server, "a password");
    let delete = r#"DELETE, auth: api, url: "${auth.api.endpoint}/login"#;
    project.write("kinds/login.yaml", KIND.replace(&format!("{delete}s"), delete));
    project.converge("--adopt");
    project.run("destroy --yes").exits(1).says("it is still there").says("404");
    project.json("plan").exits(0).changes(&[]);
}

#[test]
fn a_write_that_fails_on_the_server_is_told_in_the_words_of_its_assert() {
    let server =
        Scripted::start(|request| Reply::status(if request.method == "PUT" { 500 } else { 404 }));
    let project = project(&server, "a password");
    project.write("kinds/login.yaml", KIND.replace("body.error", "status"));
    project.run("apply").exits(1).says("refused: 500");
}
