//! Expressions over outputs, lookups, late loops and `createFirst`.

use super::*;

fn observing(name: &str, place: &str, observe: Value) -> (Key, Value) {
    with_lifecycle(at(name, place), json!({"observe": observe}))
}

fn certificate(place: &str) -> [(Key, Value); 2] {
    [
        with_lifecycle(at("cert", place), json!({"createFirst": true})),
        saying("user", "${ref.Thing/cert.serial}"),
    ]
}

#[tokio::test]
async fn an_expression_over_an_unknown_output_is_known_after_apply() {
    let metadata = json!({"forEach": ["a"]});
    let text =
        r#"${ref["Thing/" ~ each.value].serial | upper ~ var.tail ~ each.value.no | default(1)}"#;
    let user = thing_with("b", metadata, json!({"place": "b", "text": text}));
    let stack = TestStack::with([user, plain("a")]).with_var("tail", "${var.tail}");
    let report = stack.report(Request::default()).await;
    assert!(row(&report, "b").diffs.iter().any(|it| it.field == "text" && it.to == Shown::Unknown));
    stack.converge(Request::default()).await;
    assert_eq!(stack.machine().text("b"), "#A${var.tail}1");
}

#[tokio::test]
async fn a_requirement_on_an_output_is_checked_before_the_change() {
    let requires =
        json!({"requires": [{"condition": "${ref.Thing/a.serial} == '#z'", "message": "not z"}]});
    let stack = TestStack::with([thing_with("b", requires, json!({"place": "b"})), plain("a")]);
    assert_says(&stack.apply(Request::default()).await.errors, "Thing/b: not z");
    assert_eq!(stack.take_calls(), ["create a"]);
    stack.is_refused(Request::default(), Code::Unmet).await;
}

#[tokio::test]
async fn two_stacks_read_one_object_and_neither_changes_it() {
    let owner = TestStack::holding([saying("x", "theirs")]).await;
    let user = |place| saying(place, "${ref.Thing/it.text}${ref.Thing/it.serial}");
    for name in ["one", "two"] {
        let stack =
            TestStack { name, ..owner.edited([observing("it", "x", true.into()), user(name)]) };
        assert_eq!(stack.converge(prune()).await, [format!("create {name}: done")]);
        assert_eq!(stack.machine().text(name), "theirs#x");
        stack.converge(destroy()).await;
        assert_eq!(stack.store.read(name).unwrap().records, []);
    }
    assert_eq!(owner.take_calls(), ["create one", "remove one", "create two", "remove two"]);
}

#[tokio::test]
async fn a_missing_lookup_is_an_error_unless_it_is_optional_and_a_failed_read_is_neither() {
    let user = saying("b", r#"${ref.Thing/it.serial | default("none", true)}"#);
    let stack = TestStack::with([observing("it", "x", true.into()), user.clone()]);
    stack.is_refused(Request::default(), Code::NotFound).await;
    let stack = stack.edited([observing("it", "x", "optional".into()), user]);
    stack.machine().unreadable.insert("x".into());
    assert_eq!(codes(&stack.apply(Request::default()).await.errors), [Code::Unobservable]);
    assert_eq!(stack.take_calls(), [""; 0]);
    stack.machine().unreadable.clear();
    stack.converge(Request::default()).await;
    assert_eq!(stack.machine().text("b"), "none");
}

#[tokio::test]
async fn a_lookup_of_what_the_stack_changes_is_read_after_that() {
    let documents = |text| {
        [saying("b", "${ref.Thing/it.text}"), observing("it", "a", true.into()), saying("a", text)]
    };
    let stack = TestStack::holding(documents("one")).await.edited(documents("two"));
    assert_eq!(stack.converge(Request::default()).await, ["update b: done", "update a: done"]);
    assert_eq!(stack.machine().text("b"), "two");
}

#[tokio::test]
async fn what_becomes_a_lookup_is_left_as_it_is() {
    for name in ["a", "renamed"] {
        let stack =
            TestStack::holding([plain("a")]).await.edited([observing(name, "a", true.into())]);
        stack.converge(prune()).await;
        stack.converge(destroy()).await;
        assert_eq!(stack.take_calls(), [""; 0]);
    }
}

#[tokio::test]
async fn nothing_is_pruned_that_a_late_document_may_describe() {
    let late = thing_with(
        "new",
        json!({"when": "${ref.Thing/a.serial} == '#a'"}),
        json!({"place": "old"}),
    );
    let stack =
        TestStack::holding([plain("old")]).await.edited([plain("a"), late, after("b", "new")]);
    assert_eq!(rows(&stack.apply(prune()).await), ["create a: done"]);
    assert_eq!(stack.converge(prune()).await, ["create b: done", "move new: done"]);
}

#[tokio::test]
async fn create_first_turns_the_users_to_the_new_one_before_the_old_one_goes() {
    let stack = TestStack::holding(certificate("one")).await.edited(certificate("two"));
    stack.is_refused(Request::default(), Code::NeedsReplace).await;
    stack.converge(replace("cert")).await;
    assert_eq!(stack.take_calls(), ["create two", "update user", "remove one"]);
}

#[tokio::test]
async fn whichever_step_of_create_first_fails_the_next_apply_finishes_or_takes_it_back() {
    for (failing, place) in
        ["two", "user", "one"].into_iter().flat_map(|it| [(it, "two"), (it, "one")])
    {
        let stack = TestStack::holding(certificate("one")).await.edited(certificate("two"));
        stack.machine().unwritable.insert(failing.into());
        assert_eq!(codes(&stack.apply(replace("cert")).await.errors), [Code::ChangeFailed]);
        assert!(stack.machine().things.contains_key("one"), "{failing}");
        stack.machine().unwritable.clear();
        stack.edited(certificate(place)).converge(replace("cert")).await;
        assert_eq!(
            Vec::from_iter(stack.machine().things.keys().cloned()),
            [place, "user"],
            "{failing}"
        );
        assert_eq!(stack.machine().text("user"), format!("#{place}"));
    }
}

#[tokio::test]
async fn the_old_one_outlasts_a_user_whose_update_was_cut_short_whatever_is_edited_next() {
    let renamed = || {
        let cert = with_lifecycle(at("pass", "two"), json!({"createFirst": true}));
        [cert, saying("user", "${ref.Thing/pass.serial}")]
    };
    for (next, place, request) in [
        (certificate("two"), "two", Request::default()),
        (certificate("three"), "three", replace("cert")),
        (renamed(), "two", prune()),
        (renamed(), "two", Request::default()),
    ] {
        let stack = TestStack::holding(certificate("one")).await.edited(certificate("two"));
        stack.machine().interrupted.insert("user".into());
        assert_eq!(codes(&stack.apply(replace("cert")).await.errors), [Code::ChangeFailed]);
        let stack = stack.edited(next);
        assert_eq!(codes(&stack.apply(request).await.errors), [Code::ChangeFailed]);
        assert!(stack.machine().things.contains_key("one"), "{place}");

        stack.machine().interrupted.clear();
        stack.converge(Request::default()).await;
        assert_eq!(Vec::from_iter(stack.machine().things.keys().cloned()), [place, "user"]);
    }
}

#[tokio::test]
async fn create_first_is_refused_where_both_have_one_id() {
    let with = |extra| {
        with_lifecycle(
            thing("a", json!({"place": "a", "extra": extra})),
            json!({"createFirst": true}),
        )
    };
    let stack = TestStack::holding([with(1)]).await.edited([with(2)]);
    assert_says(
        &stack.is_refused(replace("a"), Code::BadValue).await,
        "the new one is thing:a too",
    );
}

#[tokio::test]
async fn moved_from_follows_what_was_renamed_on_its_server() {
    let renamed =
        thing_with("b", json!({"movedFrom": "Thing/a"}), json!({"place": "b", "text": "kept"}));
    let stack = TestStack::holding([saying("a", "kept")]).await.edited([renamed]);
    stack.machine().put("b", "kept");
    stack.is_refused(prune(), Code::BadMove).await;
    stack.machine().things.remove("a");
    assert_eq!(stack.converge(prune()).await, ["move b: done"]);
    assert_eq!(stack.take_calls(), [""; 0]);
}

#[tokio::test]
async fn the_old_one_stays_until_its_successor_and_its_users_are_in_one_run() {
    let only = |name: &str| Request { target: vec![plain(name).0], ..replace("cert") };
    let stack = TestStack::holding(certificate("one")).await.edited(certificate("two"));
    assert_eq!(stack.apply(only("cert")).await.errors, []);
    let [cert, user] = certificate("two");
    for documents in [vec![plain("other")], vec![cert.clone(), plain("other")]] {
        assert_eq!(stack.edited(documents).apply(Request::default()).await.errors, []);
    }
    assert_eq!(stack.take_calls(), ["create two", "create other"]);
    stack.edited([cert, user, plain("other")]).converge(Request::default()).await;
    assert_eq!(stack.take_calls(), ["update user", "remove one"]);
}

#[tokio::test]
async fn the_old_one_waits_for_a_late_user_and_pruning_holds_up_no_replace() {
    let documents = |place| {
        let when = json!({"when": "${ref.Thing/cert.serial} != z"});
        let [cert, _] = certificate(place);
        [
            cert,
            thing_with("user", when, json!({"place": "user", "text": "${ref.Thing/cert.serial}"})),
        ]
    };
    let stack = TestStack::with(documents("one"));
    stack.apply(Request::default()).await;
    stack.converge(Request::default()).await;
    let (stack, request) =
        (stack.edited(documents("two")), Request { prune: true, ..replace("cert") });
    stack.take_calls();
    assert_eq!(stack.apply(request).await.errors, []);
    assert_eq!(stack.take_calls(), ["create two"]);
    stack.converge(Request::default()).await;
    assert_eq!(stack.take_calls(), ["update user", "remove one"]);
}
