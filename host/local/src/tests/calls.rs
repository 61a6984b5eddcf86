use std::sync::mpsc;
use std::time::Duration;

use delonix_model::{
    Attempt, Change, Code, Document, Fault, Fields, Key, Observed, Status, Target, Verb,
};
use delonix_runtime::{Component, RuntimeLimits};
use serde_json::{Value, json};

use super::{ROGUE, Site};

type Plugin = Box<dyn delonix_model::KindHandle>;

const BRIEF: Duration = Duration::from_millis(100);

async fn rogue_with(limits: RuntimeLimits) -> (Site, Plugin) {
    let site = Site::new();
    let runtime = crate::runtime(None, limits).unwrap();
    let component = Component::load(&runtime, ROGUE.as_slice().into()).await.unwrap();
    let plugin = bound(&component, json!({ "files": { "write": ["."] } }), &site);
    (site, plugin)
}

fn bound(component: &Component, grant: Value, site: &Site) -> Plugin {
    let schema = delonix_model::Schema::new(component.facts().schema.clone()).unwrap();
    let grant = serde_json::from_value(grant).unwrap();
    let authority =
        crate::Authority { grant, grantee: component.facts().kind.clone(), is_default: false };
    crate::bind::bind(component, schema.into(), &authority, &site.run).unwrap().handle
}

async fn rogue() -> (Site, Plugin) {
    rogue_with(RuntimeLimits::default()).await
}

fn target(name: &str, spec: Value) -> Target {
    Target {
        key: Key::new("Rogue", None, name),
        stack: "blog".into(),
        metadata: Fields::new(),
        fields: serde_json::from_value(spec).unwrap(),
        applied: None,
        id: None,
        outputs: Default::default(),
        inputs: Vec::new(),
        token: "token".into(),
        interrupted: false,
        adopted: false,
        declared: true,
        successor: None,
        awaited: Default::default(),
        secrets: Default::default(),
    }
}

fn document(name: &str, spec: Value) -> Document {
    let Target { key, metadata, fields: spec, .. } = target(name, spec);
    let api_version = "example.org/v1".into();
    Document { key, api_version, metadata, spec, unknown: Vec::new(), sensitive: Vec::new() }
}

fn create(spec: Value) -> Change {
    Change { verb: Verb::Create, target: target("one", spec), current: None, diffs: Vec::new() }
}

async fn converge(plugin: &Plugin, spec: Value, timeout: Option<Duration>) -> Attempt<Observed> {
    plugin.converge(create(spec), timeout, Box::new(|_| Ok(()))).await
}

/// The fault of one resource that is observed between two good ones, which must not suffer.
async fn fails_alone(plugin: &Plugin, action: &str) -> Fault {
    let spec =
        json!({ "do": action, "in": "actual", "path": "x", "value": "boom", "swallow": true });
    let targets = vec![target("a", json!({})), target("bad", spec), target("b", json!({}))];
    match <[_; 3]>::try_from(plugin.actual(targets).await).unwrap() {
        [Ok(None), Err(fault), Ok(None)] => fault,
        other => panic!("{action}: {other:?}"),
    }
}

#[tokio::test]
async fn a_resource_is_made_seen_and_removed() {
    let (site, plugin) = rogue().await;
    let spec = json!({ "do": "write", "path": "out/a", "value": "hello" });
    let made = converge(&plugin, spec.clone(), None).await;
    assert!(made.wrote);
    assert_eq!(site.text("out/a"), "hello");
    let one = target("one", spec);
    assert_eq!(plugin.actual(vec![one.clone()]).await, [Ok(Some(made.result.unwrap()))]);
    assert_eq!(site.run.records.list("Rogue", "").unwrap().len(), 1);
    plugin.remove(one.clone(), None).await.result.unwrap();
    assert_eq!(plugin.presence(vec![one]).await, [Ok(Status::Absent)]);
}

#[tokio::test]
async fn a_plan_cannot_write_even_if_the_error_is_swallowed() {
    let (site, plugin) = rogue().await;
    site.put("x", "kept");
    for action in
        ["write", "chmod", "make-directory", "remove", "remove-tree", "set-record", "checkpoint"]
    {
        assert_eq!(fails_alone(&plugin, action).await.code, Some(Code::WrongPhase), "{action}");
    }
    let message = fails_alone(&plugin, "write").await.message;
    assert_eq!(message, "tried `files.write` on x in `actual`, which may not write");
    assert_eq!(site.text("x"), "kept");

    let peek = document("a", json!({ "do": "get-record", "in": "desired", "swallow": true }));
    assert_eq!(
        plugin.desired(vec![peek]).await.remove(0).unwrap_err().code,
        Some(Code::WrongPhase)
    );
}

#[tokio::test]
async fn each_misbehaviour_fails_alone() {
    let (_site, plugin) = rogue().await;
    for (action, code, says) in [
        ("hoard", Code::OutOfMemory, "limit of 256 MiB"),
        ("trap", Code::Trapped, "crashed in `actual`"),
        ("recurse", Code::Trapped, "stack"),
        ("panic", Code::Trapped, "panicked: boom"),
        ("huge-answer", Code::AnswerTooLarge, "limit of 64 MiB"),
        ("huge-random", Code::AnswerTooLarge, "limit of 64 KiB"),
        ("bad-json", Code::BadAnswer, "broken JSON in `fields`"),
        ("not-object", Code::BadAnswer, "not an object"),
        ("bad-id", Code::BadAnswer, "\"no-type\""),
    ] {
        let fault = fails_alone(&plugin, action).await;
        assert!(fault.code == Some(code) && fault.message.contains(says), "{action}: {fault:?}");
    }
}

#[tokio::test]
async fn a_kind_that_always_loops_is_given_up_on() {
    let (_site, plugin) =
        rogue_with(RuntimeLimits { compute: BRIEF, ..RuntimeLimits::default() }).await;
    assert!(fails_alone(&plugin, "loop").await.help.unwrap().contains("limits.compute"));
    let answers =
        plugin.desired(vec![document("a", json!({ "do": "loop", "in": "desired" })); 50]).await;
    let faults: Vec<_> = answers.into_iter().map(Result::unwrap_err).collect();
    assert!(faults.iter().all(|fault| fault.code == Some(Code::OutOfCompute)));
    assert_eq!(
        faults.iter().filter(|fault| fault.message.starts_with("was not tried")).count(),
        47
    );
}

/// The runtime waits for its blocking threads, so this test ends only if the guests have.
#[tokio::test]
async fn no_guest_outlives_its_timeout() {
    let (_site, plugin) =
        rogue_with(RuntimeLimits { compute: Duration::MAX, ..RuntimeLimits::default() }).await;
    for action in ["sleep", "wasi-sleep", "loop"] {
        let attempt = converge(&plugin, json!({ "do": action }), Some(BRIEF)).await;
        assert_eq!(attempt.result.unwrap_err().code, Some(Code::TimedOut), "{action}");
        assert!(!attempt.wrote);
    }
}

#[tokio::test]
async fn a_hung_write_times_out_and_may_have_happened() {
    let (_site, plugin) = rogue().await;
    let (_release, hung) = mpsc::channel::<()>();
    let change = create(json!({ "do": "checkpoint", "value": "rogue:7" }));
    let checkpoint =
        Box::new(move |_: delonix_model::Progress| hung.recv().map_err(|error| error.to_string()));
    let attempt = plugin.converge(change, Some(10 * BRIEF), checkpoint).await;
    assert_eq!((attempt.result.unwrap_err().code, attempt.wrote), (Some(Code::TimedOut), true));
}

#[tokio::test]
async fn a_refusal_keeps_its_code_and_writes_nothing() {
    let (_site, plugin) = rogue().await;
    for (action, path, code) in [
        ("write", "../outside/a", Some(Code::PathDenied)),
        ("write", "delonix.yaml", Some(Code::HostFile)),
        ("huge-record", "key", Some(Code::AnswerTooLarge)),
        ("forge-code", "", None),
    ] {
        let attempt = converge(&plugin, json!({ "do": action, "path": path }), None).await;
        assert_eq!((attempt.result.unwrap_err().code, attempt.wrote), (code, false), "{action}");
    }
}

#[tokio::test]
async fn printing_through_wasi_succeeds() {
    let (_site, plugin) = rogue().await;
    let chatty =
        document("a", json!({ "do": "print", "in": "desired", "value": "x".repeat(4000) }));
    assert!(plugin.desired(vec![chatty; 40]).await.iter().all(Result::is_ok));
}

#[tokio::test]
async fn answers_keep_their_order_and_a_short_list_fails_only_its_chunk() {
    let (_site, plugin) = rogue().await;
    let mut documents: Vec<_> = (0..1200).map(|n| document(&n.to_string(), json!({}))).collect();
    documents[700] = document("700", json!({ "do": "wrong-length", "in": "desired" }));
    let answers = plugin.desired(documents).await;
    assert_eq!(answers.len(), 1200);
    for (n, answer) in answers.into_iter().enumerate() {
        match n {
            500..1000 => assert_eq!(answer.unwrap_err().code, Some(Code::BadAnswer)),
            _ => assert_eq!(answer.unwrap().id, Some(format!("rogue:{n}").into())),
        }
    }
}

#[tokio::test]
async fn every_stock_kind_loads_and_an_aggregate_sees_the_catalogue() {
    let (site, runtime) = (Site::new(), crate::runtime(None, RuntimeLimits::default()).unwrap());
    let mut stack = None;
    for kind in delonix_stock::STOCK.kinds {
        let component = Component::load(&runtime, kind.component.into()).await.unwrap();
        stack = stack.or((kind.folder == "stack").then_some(component));
    }
    let stack = bound(&stack.unwrap(), json!({}), &site);
    let catalogue = json!([{
        "kind": "Rogue", "plural": "rogues", "short": [], "aliases": [],
        "apiVersions": ["example.org/v1"], "namespaced": "never", "stackGroup": { "keys": ["rogues"] },
    }]);
    let blog = Document {
        key: Key::new("Stack", None, "blog"),
        ..document("blog", json!({ "rogues": [{ "name": "one", "spec": {} }] }))
    };
    let lowered = stack.lower(vec![blog], catalogue.to_string()).await.unwrap();
    let keys: Vec<_> = lowered.iter().map(|lowered| lowered.document.key.to_string()).collect();
    assert_eq!(keys, ["Rogue/one"]);
}
