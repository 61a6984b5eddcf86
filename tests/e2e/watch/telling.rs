//! The webhook, and what is never told.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};

use serde_json::json;

use super::{Disks, FAST, configure, project};
use crate::support::scripted::{Reply, Scripted};
use crate::support::{Project, document, file};

#[test]
fn a_webhook_gets_the_chosen_events_in_order_and_delays_nothing_while_it_is_down() {
    let is_up = Arc::new(AtomicBool::new(false));
    let answers = is_up.clone();
    let hook =
        Scripted::start(move |_| Reply::status(if answers.load(SeqCst) { 204 } else { 503 }));
    let project = Project::with(&[file("a", "a", "x")]).with_variable("TOKEN", "Marked-token");
    let settings = json!({
        "endpoints": { "chat": { "url": hook.url, "auth": { "bearer": { "env": "TOKEN" } } } },
        "webhook": { "endpoint": "chat", "path": "/events", "events": ["changed", "drifted"] },
    });
    project.configure(settings.to_string());
    let mut watching = project.watch(FAST);
    watching.until("a post", |_| (hook.count("POST") > 0).then_some(()));
    project.write("a", "defaced");
    watching.expect("recovered File/a");
    is_up.store(true, SeqCst);

    let mut expected = watching.events();
    expected.retain(|it| it["event"] == "changed" || it["event"] == "drifted");
    let posted = || {
        let mut posted = Vec::from_iter(hook.requests().iter().map(|it| it.json()));
        posted.dedup();
        posted
    };
    watching.until("three events", |_| (posted().len() == 3).then_some(()));
    assert_eq!(posted(), expected);
    assert!(hook.count("POST") > 3, "the refused one was not sent again");
    for request in hook.requests() {
        let sent = (request.target.as_str(), request.header("authorization"));
        assert_eq!(sent, ("/events", Some("Bearer Marked-token")));
    }
    watching.stop().never_says("Marked");
}

#[test]
fn no_secret_is_in_an_event_a_case_or_the_state() {
    let disks = Disks::start();
    let sections = "
fault-policy:
  - faultTypes: [PROVISION_FAILED]
    tiers: [{ threshold: 1, reviewNode: { type: human-review, spec: { text: '${fault.detail} ${spec.password}' } } }]
cbr: { features: [{ name: password, source: spec.password }] }";
    let documents = |size: u64, word: &str| {
        [
            document("Secret", "s", &format!("stringData: {{ key: Marked-{word} }}")),
            document("Disk", "a", &format!("size: {size}, password: '${{secret.s.key}}'")),
            document("Disk", "b", &format!("size: {size}, password: Marked-plain-{word}")),
            document("Disk", "c", &format!("size: {size}, password: '${{var.word}}'")),
            file("f", "f", "${secret.s.key}"),
        ]
    };
    let project = project(&disks.server, sections, &documents(50, "one"));
    let project = project.with_variable("WORD", "Marked-variable");
    configure(&project, |it| it["vars"]["word"] = json!({ "env": "WORD", "sensitive": true }));
    let mut watching = project.watch(&format!("{FAST} -v"));
    (0..3).for_each(|_| drop(watching.expect("held")));
    project.write("f", "Marked-one, by hand");
    watching.expect("recovered File/f");
    project.declare(&documents(1, "two"));
    (0..3).for_each(|_| drop(watching.expect("case-closed")));
    watching.stop().says("no room").never_says("Marked");
    project.json("cases --all").exits(0).says("no room").never_says("Marked");
    for name in project.tree(".delonix") {
        let bytes = std::fs::read(project.path(".delonix").join(&name)).unwrap();
        assert!(!String::from_utf8_lossy(&bytes).contains("Marked"), "{name}");
    }
}
