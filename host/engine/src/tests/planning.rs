//! What a plan says, and what refuses one.

use super::*;

#[tokio::test]
async fn a_plan_changes_nothing() {
    let stack = TestStack::with([plain("a")]);
    assert_eq!(stack.plan(Request::default()).await, ["create a"]);
    assert!(stack.take_calls().is_empty() && stack.record("a").is_none());
}

#[tokio::test]
async fn a_hot_field_is_updated_and_a_cold_one_replaces() {
    let stack = TestStack::holding([saying("a", "old"), plain("b")]).await;
    let edited = stack.edited([saying("a", "new"), at("b", "c")]);
    assert_eq!(edited.plan(Request::default()).await, ["update a", "replace b"]);
}

#[tokio::test]
async fn drift_is_found_in_a_declared_field_and_in_no_other() {
    let stack = TestStack::holding([saying("a", "ours"), plain("b"), plain("c")]).await;
    stack.machine().put("a", "theirs");
    stack.machine().put("b", "theirs");
    stack.machine().things.remove("c");
    assert_eq!(stack.plan(Request::default()).await, ["update a", "create c"]);
    let drift = Request { goal: Goal::Remembered, ..Request::default() };
    assert_eq!(stack.plan(drift).await, ["update a", "create c"]);
}

#[tokio::test]
async fn an_ignored_field_is_set_once() {
    let ignoring = |text| with_lifecycle(saying("a", text), json!({"ignore": ["text"]}));
    let stack = TestStack::holding([ignoring("first")]).await;
    assert!(stack.edited([ignoring("second")]).converge(Request::default()).await.is_empty());
    assert_eq!(stack.machine().text("a"), "first");
}

#[tokio::test]
async fn what_cannot_be_read_is_unknown_and_never_absent() {
    let stack = TestStack::holding([plain("a")]).await;
    stack.machine().unreadable.insert("a".into());
    assert_eq!(stack.plan(Request::default()).await, ["unknown a"]);
    assert_eq!(codes(&stack.apply(destroy()).await.errors), [Code::Unobservable]);
    assert!(stack.take_calls().is_empty() && stack.record("a").is_some());
}

#[tokio::test]
async fn a_cycle_a_missing_dependency_or_one_id_twice_refuses_the_whole_run() {
    for (documents, code) in [
        ([after("a", "b"), after("b", "a")], Code::Cycle),
        ([plain("a"), after("b", "nothing")], Code::MissingDependency),
        ([plain("a"), at("b", "a")], Code::DuplicateId),
    ] {
        TestStack::with([&documents[..], &[plain("well")]].concat())
            .is_refused(Request::default(), code)
            .await;
    }
}

#[tokio::test]
async fn a_target_brings_what_it_needs_and_an_exclusion_takes_out_what_needs_it() {
    let stack = TestStack::with([plain("a"), after("b", "a"), plain("c")]);
    assert_eq!(
        stack.plan(Request { target: vec![key("b")], ..Request::default() }).await,
        ["create a", "create b"]
    );
    assert_eq!(
        stack.plan(Request { exclude: vec![key("a")], ..Request::default() }).await,
        ["create c"]
    );
}

#[tokio::test]
async fn a_pass_looks_only_at_what_is_due_and_each_resource_fails_alone() {
    let stack = TestStack::holding([plain("resting")]).await;
    stack.machine().things.clear();
    stack.machine().put("taken", "theirs");
    let edited =
        stack.edited([plain("resting"), plain("taken"), after("bad", "nothing"), plain("good")]);
    let turn_of =
        |key: &Key| if key.name == "resting" { crate::Turn::Resting } else { crate::Turn::Due };
    let plan = edited.try_plan(Request::default(), Mode::Pass(&turn_of)).await.unwrap();
    let report = plan.apply(Execution::SERIAL).await.report();
    assert_eq!(codes(&report.errors), [Code::NeedsAdopt, Code::MissingDependency]);
    assert_eq!(stack.take_calls(), ["create good"]);
}

/// Links past the first few are asked about together, with the outputs that the state remembers.
#[tokio::test]
async fn a_change_anywhere_in_a_long_chain_reaches_each_later_link_with_its_new_value() {
    let chain = |changed: Option<usize>| {
        let link = |n: usize| {
            let before = n.checked_sub(1).map(|it| format!("${{ref.Thing/t{it}.digest}}"));
            let mark = if Some(n) == changed { "!" } else { "" };
            saying(&format!("t{n}"), &(before.unwrap_or_default() + mark))
        };
        Vec::from_iter((0..24).map(link))
    };
    let stack = TestStack::holding(chain(None)).await.edited(chain(Some(15)));
    let plan = stack.report(Request::default()).await;
    stack.converge(Request::default()).await;
    assert_eq!(rows(&plan), Vec::from_iter((15..24).map(|n| format!("update t{n}"))));
    for name in (15..24).map(|n| format!("t{n}")) {
        assert_eq!(row(&plan, &name).diffs[0].to, Shown::Value(stack.machine().text(&name)));
    }
}
