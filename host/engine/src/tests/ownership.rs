//! What may be taken over, moved or removed.

use super::*;

#[tokio::test]
async fn what_exists_is_adopted_only_when_asked() {
    let stack = TestStack::with([thing("a", json!({"place": "a", "text": "ours"})), plain("b")]);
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
    assert_eq!(
        rows(&stack.apply(Request { only: Some(vec![key("b")]), ..destroy() }).await),
        ["delete b: done"]
    );
}

#[tokio::test]
async fn what_is_still_needed_is_not_deleted_alone() {
    let stack = TestStack::holding([plain("a"), after("b", "a")]).await;
    stack.is_refused(Request { only: Some(vec![key("a")]), ..destroy() }, Code::StillNeeded).await;
}

#[tokio::test]
async fn protect_refuses_a_removal_and_keep_only_forgets() {
    let with = |lifecycle| thing_with("a", json!({"lifecycle": lifecycle}), json!({"place": "a"}));
    let stack = TestStack::holding([with(json!({"protect": true}))]).await;
    stack.is_refused(destroy(), Code::Protected).await;
    stack.edited([with(json!({"keep": true}))]).converge(Request::default()).await;
    stack.converge(destroy()).await;
    assert!(stack.take_calls().is_empty() && stack.record("a").is_none());
}

#[tokio::test]
async fn a_replace_needs_consent_and_removes_before_it_creates() {
    let edited = TestStack::holding([plain("a")]).await.edited([thing("a", json!({"place": "b"}))]);
    edited.is_refused(Request::default(), Code::NeedsReplace).await;
    assert_eq!(
        edited.converge(Request { replace: vec![key("a")], ..Request::default() }).await,
        ["replace a: done"]
    );
    assert_eq!(edited.take_calls(), ["remove a", "create b"]);
}

#[tokio::test]
async fn a_renamed_document_keeps_its_resource() {
    let edited =
        TestStack::holding([plain("old")]).await.edited([thing("new", json!({"place": "old"}))]);
    assert_eq!(edited.converge(prune()).await, ["move new: done"]);
    assert!(edited.take_calls().is_empty() && edited.record("old").is_none());
}

#[tokio::test]
async fn documents_that_trade_places_trade_records() {
    let stack = TestStack::holding([plain("a"), plain("b")]).await;
    let edited =
        stack.edited([thing("a", json!({"place": "b"})), thing("b", json!({"place": "a"}))]);
    edited.converge(Request::default()).await;
    assert!(edited.take_calls().is_empty());
    assert_eq!(edited.record("a").unwrap().id.unwrap(), "thing:b");
}

#[tokio::test]
async fn an_import_changes_only_the_state() {
    let stack = TestStack::with([thing("a", json!({"place": "a", "text": "ours"}))]);
    stack.machine().put("a", "theirs");
    let request = Request { import: Some((key("a"), "a".into())), ..Request::default() };
    stack.try_plan(request, Mode::Run).await.unwrap().import().await.unwrap();
    assert!(stack.take_calls().is_empty());
    assert_eq!(stack.plan(Request::default()).await, ["update a"]);
}
