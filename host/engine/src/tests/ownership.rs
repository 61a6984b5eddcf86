//! What may be taken over, moved or removed.

use super::*;

#[tokio::test]
async fn what_exists_is_adopted_only_when_asked() {
    let stack = TestStack::with([saying("a", "ours"), plain("b")]);
    stack.machine().put("a", "theirs");
    stack.is_refused(Request::default(), Code::NeedsAdopt).await;
    stack.converge(Request { adopt: vec![key("a")], ..Request::default() }).await;
    assert_eq!(stack.machine().text("a"), "ours");
}

#[tokio::test]
async fn what_another_stack_holds_is_never_taken() {
    let rival = TestStack { name: "theirs", ..TestStack::holding([plain("a")]).await };
    rival.is_refused(Request { adopt_all: true, ..Request::default() }, Code::Conflict).await;
}

#[tokio::test]
async fn an_orphan_stays_until_it_is_pruned() {
    let edited = TestStack::holding([plain("a"), plain("b")]).await.edited([plain("a")]);
    assert_eq!(edited.converge(Request::default()).await, ["orphan b"]);
    assert_eq!(edited.converge(prune()).await, ["delete b: done"]);
    assert_eq!(edited.take_calls(), ["remove b"]);
}

#[tokio::test]
async fn a_prune_with_no_documents_is_refused() {
    TestStack::holding([plain("a")]).await.edited([]).is_refused(prune(), Code::UnsafePrune).await;
}

#[tokio::test]
async fn a_prune_leaves_data_and_a_named_delete_takes_it() {
    let stack = TestStack::holding([plain("a"), plain("b")]).await;
    stack.machine().with_data.insert("b".into());
    stack.edited([plain("a")]).is_refused(prune(), Code::WouldLoseData).await;
    assert_eq!(rows(&stack.apply(delete("b")).await), ["delete b: done"]);
}

#[tokio::test]
async fn what_is_still_needed_is_not_deleted_alone() {
    let stack = TestStack::holding([plain("a"), after("b", "a")]).await;
    stack.is_refused(delete("a"), Code::StillNeeded).await;
}

#[tokio::test]
async fn a_replace_needs_consent_and_removes_before_it_creates() {
    let edited = TestStack::holding([plain("a")]).await.edited([at("a", "b")]);
    edited.is_refused(Request::default(), Code::NeedsReplace).await;
    assert_eq!(edited.converge(replace("a")).await, ["replace a: done"]);
    assert_eq!(edited.take_calls(), ["remove a", "create b"]);
}

#[tokio::test]
async fn an_import_changes_only_the_state() {
    let stack = TestStack::with([saying("a", "ours")]);
    stack.machine().put("a", "theirs");
    let request = Request { import: Some((key("a"), "a".into())), ..Request::default() };
    stack.try_plan(request, Mode::Run).await.unwrap().import().await.unwrap();
    assert!(stack.take_calls().is_empty());
    assert_eq!(stack.plan(Request::default()).await, ["update a"]);
}

#[tokio::test]
async fn protect_holds_after_the_document_is_gone_and_until_it_is_taken_out() {
    let guarded = |place| with_lifecycle(at("a", place), json!({"protect": true}));
    let stack = TestStack::holding([guarded("a"), plain("b")]).await;
    stack.edited([guarded("moved"), plain("b")]).is_refused(replace("a"), Code::Protected).await;
    stack.edited([plain("b")]).is_refused(prune(), Code::Protected).await;
    stack.is_refused(destroy(), Code::Protected).await;
    stack.edited([plain("a"), plain("b")]).converge(Request::default()).await;
    assert_eq!(stack.converge(destroy()).await, ["delete a: done", "delete b: done"]);
}

#[tokio::test]
async fn a_keep_that_is_added_later_is_planned_and_remembered_and_only_forgets() {
    let kept = with_lifecycle(plain("a"), json!({"keep": true}));
    let stack = TestStack::holding([plain("a")]).await.edited([kept]);
    assert_eq!(stack.converge(Request::default()).await, ["update a: done"]);
    stack.take_calls();
    assert_eq!(stack.converge(destroy()).await, ["delete a: done"]);
    assert!(stack.take_calls().is_empty() && stack.record("a").is_none());
    assert_eq!(stack.plan(Request::default()).await, ["adopt a"]);
}

#[tokio::test]
async fn a_replace_does_not_overwrite_a_stranger_at_its_new_place() {
    let ours = |place| [thing("a", json!({"place": place, "text": "ours"}))];
    let stack = TestStack::holding(ours("old")).await.edited(ours("new"));
    stack.machine().put("new", "theirs");
    assert_says(&stack.is_refused(replace("a"), Code::NeedsAdopt).await, "--adopt");
    let request = Request { adopt_all: true, ..replace("a") };
    assert_eq!(stack.converge(request).await, ["replace a: done"]);
    assert!(!stack.machine().things.contains_key("old"));
    assert_eq!(stack.machine().text("new"), "ours");
}

#[tokio::test]
async fn what_a_document_still_needs_is_not_pruned() {
    let user = after("user", "base");
    let stack = TestStack::holding([plain("base"), user.clone()]).await.edited([user]);
    assert_eq!(stack.converge(Request::default()).await, ["orphan base"]);
    assert_says(&stack.is_refused(prune(), Code::MissingDependency).await, "would be pruned");
}
