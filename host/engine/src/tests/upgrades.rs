//! Records that an older version of the Kind has stored.

use delonix_model::{Intent, Packed, StoredVersion};

use super::*;

/// A stack in which version 1 has applied the documents.
async fn outdated(documents: &[(Key, Value)]) -> TestStack {
    let stack = TestStack::holding(documents).await;
    for (key, _) in documents {
        stack.rewrite(&key.name, |record| {
            let fields = record.applied.take().unwrap().to_value();
            record.applied = Some(old_fields(&key.name, &fields["text"]));
            record.id = Some(format!("old:{}", key.name).into());
            record.outputs = Packed::default();
            record.metadata.lifecycle.ignore.fill("note".into());
            record.kind_version = "1.0.0".into();
            record.stored_version = StoredVersion::default();
        });
    }
    stack
}

fn old_fields(place: &str, note: &Value) -> Packed {
    serde_json::from_value(json!({"place": place, "note": note})).unwrap()
}

#[tokio::test]
async fn what_the_new_kind_creates_is_not_upgraded() {
    let stack = TestStack::with([saying("a", "hi")]);
    assert_eq!(stack.converge(Request::default()).await, ["create a: done"]);
    assert_eq!(stack.record("a").unwrap().stored_version.0.get(), 2);
}

#[tokio::test]
async fn orphans_are_upgraded_too_and_can_be_referred_to_moved_and_pruned() {
    let stack = outdated(&[saying("a", "hi"), saying("b", "ho")]).await.edited([
        thing("c", json!({"place": "b", "text": "ho"})),
        saying("user", "${ref.Thing/a.digest}"),
    ]);
    let expected = ["move c: done", "create user: done", "orphan a"];
    assert_eq!(stack.converge(Request::default()).await, expected);
    assert_eq!(stack.machine().text("user"), "<hi>");
    assert_eq!(stack.record("a").unwrap().stored_version.0.get(), 2);
    stack.converge(destroy()).await;
    assert!(stack.machine().things.is_empty());
}

#[tokio::test]
async fn an_interrupted_create_and_an_interrupted_change_are_finished_by_the_new_kind() {
    let stack = outdated(&[saying("a", "hi"), saying("b", "ho")]).await;
    stack.rewrite("a", |record| record.intent = record.applied.take().map(Intent::Create));
    stack.rewrite("b", |record| record.intent = record.applied.clone().map(Intent::Change));
    assert_eq!(stack.converge(Request::default()).await, ["update a: done", "update b: done"]);
}

#[tokio::test]
async fn an_upgrade_cannot_take_the_id_of_another_resource() {
    let stack = outdated(&[saying("a", "hi")]).await;
    let old = stack.record("a").unwrap();
    let stack = stack.edited([saying("b", "mine")]);
    stack.converge(Request::default()).await;
    stack.rewrite("a", |it| *it = Record { applied: Some(old_fields("b", &json!("hi"))), ..old });
    let errors = stack.is_refused(prune(), Code::NotUpgraded).await;
    assert_says(&errors, "thing:b, which Thing/b holds");
}

#[tokio::test]
async fn a_renamed_field_is_still_ignored_under_its_old_name() {
    let document = thing("a", json!({"place": "a", "note": "hi"}));
    let stack = outdated(&[with_lifecycle(document, json!({"ignore": ["note"]}))]).await;
    stack.machine().put("a", "by hand");
    let report = stack.converged(Request::default()).await;
    assert!(rows(&report).is_empty());
    assert_says(&report.warnings, "ignores `note`, which is now `text`");
    assert_eq!(stack.machine().text("a"), "by hand");
}

#[tokio::test]
async fn a_renamed_field_that_held_a_secret_is_still_hidden() {
    let stack = outdated(&[saying("a", "hi")]).await;
    stack.machine().put("a", "hunter2");
    let report = stack.report(Request::default()).await;
    assert_eq!(row(&report, "a").diffs[0].from, Shown::Value("hunter2".into()));
    stack.rewrite("a", |record| record.sensitive = ["/note".into()].into());
    let report = stack.report(Request::default()).await;
    assert_eq!(row(&report, "a").diffs[0].from, Shown::Sensitive);
    assert!(!format!("{report:?}").contains("hunter2"));
}
