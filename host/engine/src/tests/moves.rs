//! A record goes to the document that now describes its resource.

use super::*;

#[tokio::test]
async fn a_renamed_document_keeps_its_resource_through_a_prune() {
    let stack = TestStack::holding([at("old", "a")]).await.edited([at("new", "a")]);
    assert_eq!(stack.converge(prune()).await, ["move new: done"]);
    assert!(stack.take_calls().is_empty() && stack.record("old").is_none());
    let stack = stack.edited([thing("newer", json!({"place": "a", "text": "edited"}))]);
    assert_eq!(stack.converge(prune()).await, ["move newer: done"]);
    assert_eq!(stack.converge(destroy()).await, ["delete newer: done"]);
}

#[tokio::test]
async fn documents_that_trade_places_trade_records() {
    let stack = TestStack::holding([plain("a"), plain("b")]).await;
    stack.edited([at("a", "b"), at("b", "a")]).converge(Request::default()).await;
    assert!(stack.take_calls().is_empty());
    assert_eq!(stack.record("a").unwrap().id.unwrap(), "thing:b");
}

#[tokio::test]
async fn documents_that_may_be_replaced_still_trade_places_and_bring_their_fields() {
    let placed = |name, place| {
        let document = thing(name, json!({"place": place, "text": name}));
        with_lifecycle(document, json!({"replace": "allow"}))
    };
    let stack = TestStack::holding([placed("a", "one"), placed("b", "two")]).await;
    let stack = stack.edited([placed("a", "two"), placed("b", "one")]);
    assert_eq!(stack.converge(Request::default()).await, ["move a: done", "move b: done"]);
    assert_eq!(["one", "two"].map(|place| stack.machine().text(place)), ["b", "a"]);
}

#[tokio::test]
async fn a_list_that_loses_its_first_entry_moves_the_others() {
    let list = |places: &[&str]| {
        [thing_with("t${each.key}", json!({"forEach": places}), json!({"place": "${each.value}"}))]
    };
    let stack = TestStack::holding(list(&["a", "b", "c"])).await.edited(list(&["b", "c"]));
    let report = stack.converged(prune()).await;
    assert_eq!(rows(&report), ["move t0: done", "move t1: done", "delete t2: done"]);
    assert_eq!(row(&report, "t2").id.as_deref(), Some("thing:a"));
    assert_eq!(stack.take_calls(), ["remove a"]);
}

#[tokio::test]
async fn edges_follow_a_move_that_is_applied_alone() {
    let site = |name| [at(name, "a"), after("user", name)];
    let stack = TestStack::holding(site("old")).await.edited(site("new"));
    stack.converge(Request { target: vec![key("new")], ..Request::default() }).await;
    let errors = stack.is_refused(delete("new"), Code::StillNeeded).await;
    assert_says(&errors, "is still needed by Thing/user");
}

#[tokio::test]
async fn of_two_records_with_one_id_the_orphan_is_only_forgotten() {
    let stack = TestStack::holding([plain("new")]).await;
    // As a crash between the two halves of a move leaves it, in a store with no transactions.
    stack.store.write(stack.name, &[(key("old"), stack.record("new"))]).unwrap();
    assert!(row(&stack.converged(prune()).await, "old").forgets);
    assert!(stack.take_calls().is_empty());
}

#[tokio::test]
async fn a_move_from_what_is_still_declared_is_refused() {
    let moved = |name, from| thing_with(name, json!({"movedFrom": from}), json!({"place": name}));
    let stack = TestStack::holding([plain("a"), plain("b")]).await;
    let swapped = stack.edited([moved("a", "Thing/b"), moved("b", "Thing/a")]);
    let errors = swapped.apply(Request::default()).await.errors;
    assert_eq!(codes(&errors), [Code::BadMove; 2]);
    assert_says(&errors, "that is still declared");
}

#[tokio::test]
async fn a_reference_to_the_old_name_of_what_moves_is_refused() {
    let site = |name, text| {
        let source = thing(name, json!({"place": "a", "text": text}));
        [source, saying("user", "${ref.Thing/old.digest}")]
    };
    let stack = TestStack::holding(site("old", "one")).await.edited(site("new", "two"));
    let errors = stack.is_refused(Request::default(), Code::MissingDependency).await;
    assert_says(&errors, "needs Thing/old, which is now Thing/new");
}
