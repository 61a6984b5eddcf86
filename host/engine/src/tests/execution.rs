//! The order of changes, and what a failure leaves.

use super::*;

#[tokio::test]
async fn dependencies_are_made_first_and_removed_last() {
    let stack = TestStack::with([after("c", "b"), after("b", "a"), plain("a")]);
    stack.converge(Request::default()).await;
    stack.converge(destroy()).await;
    let calls = ["create a", "create b", "create c", "remove c", "remove b", "remove a"];
    assert_eq!(stack.take_calls(), calls);
}

#[tokio::test]
async fn an_output_is_filled_in_once_its_source_is_made() {
    let stack = TestStack::with([saying("b", "${ref.Thing/a.serial}"), plain("a")]);
    stack.converge(Request::default()).await;
    assert_eq!(stack.machine().text("b"), "#a");
}

#[tokio::test]
async fn a_failure_skips_its_dependents_and_nothing_else() {
    let stack = TestStack::with([plain("a"), after("b", "a"), after("c", "b"), plain("d")]);
    stack.machine().unwritable.insert("a".into());
    let expected = ["create a: failed", "create b: skipped", "create c: skipped", "create d: done"];
    let report = stack.apply(Request::default()).await;
    assert_eq!(rows(&report), expected);
    assert_eq!(codes(&report.errors), [Code::ChangeFailed]);
    assert_eq!(stack.record("a"), None);
}

#[tokio::test]
async fn a_create_that_wrote_and_failed_is_still_ours() {
    let stack = TestStack::with([plain("a")]);
    stack.machine().interrupted.insert("a".into());
    assert_eq!(codes(&stack.apply(Request::default()).await.errors), [Code::ChangeFailed]);
    stack.machine().interrupted.clear();
    assert_eq!(stack.converge(Request::default()).await, ["update a: done"]);
}

#[tokio::test]
async fn a_failed_removal_keeps_what_it_depends_on() {
    let stack = TestStack::holding([plain("a"), after("b", "a")]).await;
    stack.machine().unwritable.insert("b".into());
    assert_eq!(rows(&stack.apply(destroy()).await), ["delete a: skipped", "delete b: failed"]);
    assert!(stack.record("a").is_some() && stack.record("b").is_some());
}

#[tokio::test]
async fn what_stands_on_a_replaced_output_needs_its_own_consent() {
    let user = at("b", "${ref.Thing/a.serial}");
    let stack = TestStack::holding([plain("a"), user.clone()]).await;
    let edited = stack.edited([at("a", "c"), user]);
    edited.is_refused(replace("a"), Code::NeedsReplace).await;
}

#[tokio::test]
async fn data_that_has_come_since_the_plan_stops_a_prune() {
    let edited = TestStack::holding([plain("a"), plain("b")]).await.edited([plain("a")]);
    let plan = edited.try_plan(prune(), Mode::Run).await.unwrap();
    edited.machine().with_data.insert("b".into());
    assert_eq!(rows(&plan.apply(Execution::SERIAL).await.report()), ["delete b: failed"]);
    assert!(edited.take_calls().is_empty());
}

#[tokio::test]
async fn once_it_is_told_to_stop_no_change_begins() {
    let stack = TestStack::with([plain("a"), plain("b")]);
    let (tell, stop) = tokio::sync::watch::channel(false);
    let notify = &|_: crate::Event<'_>| _ = tell.send(true);
    let plan = stack.try_plan(Request::default(), Mode::Run).await.unwrap();
    let report =
        plan.apply(Execution { notify, stop: Some(stop), ..Execution::SERIAL }).await.report();
    assert_eq!(rows(&report), ["create a: done", "create b: skipped"]);
}
