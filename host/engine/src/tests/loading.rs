//! What a document means, and which mistakes in one refuse the run.

use super::*;

#[tokio::test]
async fn each_mistake_has_its_code_its_cause_and_its_place() {
    use Code::*;
    let whole = |document| (key("a"), document);
    let with = |metadata| thing_with("a", metadata, json!({"place": "a"}));
    let lifecycle = |lifecycle| with_lifecycle(plain("a"), lifecycle);
    let unversioned = json!({"kind": "Thing", "metadata": {"name": "a"}, "spec": {"place": "a"}});
    let misspelt = json!({"apiVersion": "example.org/v1", "kind": "Thing", "metdata": {}});
    for (document, code, cause) in [
        (whole(json!("just text")), BadDocument, "must be a map"),
        (whole(unversioned), BadDocument, "needs `apiVersion`"),
        (whole(misspelt), UnknownField, "did you mean `metadata`"),
        (plain("a b"), BadDocument, "a name is made of"),
        (with(json!({"namespace": "x"})), BadDocument, "not namespaced"),
        (lifecycle(json!({"protcet": true})), UnknownField, "did you mean `protect`"),
        (lifecycle(json!({"timeout": "soon"})), BadValue, "length of time"),
        (lifecycle(json!({"ignore": ["texts"]})), UnknownField, "did you mean `text`"),
        (at("good", "other"), DuplicateDocument, "declared twice"),
        (after("a", "god"), MissingDependency, "did you mean `Thing/good`"),
        (saying("a", "${var.missing}"), BadReference, "no variable `missing`"),
        (saying("a", "${ref.Thing/good.digets}"), BadReference, "it has `digest`, `serial`"),
        (saying("a", "${ref.nonsense}"), BadReference, "nonsense"),
        (saying("a", "${each.key}"), BadReference, "needs `forEach`"),
        (saying("a", "${ref.Thing/a.digest}"), Cycle, "depends on itself"),
        (thing("a", json!({"text": "x"})), BadValue, "`place` is required"),
    ] {
        let stack = TestStack::with([document, plain("good")]);
        let errors = stack.apply(Request::default()).await.errors;
        assert_says(&errors, cause);
        assert!(errors.iter().any(|it| it.code == code && it.place.is_some()), "{errors:#?}");
        assert!(stack.take_calls().is_empty(), "{cause}");
    }
}

#[tokio::test]
async fn a_cycle_names_what_it_leads_through() {
    let documents = [after("a", "b"), saying("b", "${ref.Thing/a.serial}"), plain("good")];
    let errors = TestStack::with(documents).is_refused(Request::default(), Code::Cycle).await;
    assert_says(&errors, "through Thing/b");
    assert!(errors[0].place.is_some());
}

#[tokio::test]
async fn a_value_in_a_condition_is_only_an_operand() {
    let document = thing_with("a", json!({"when": "${var.x} == live"}), json!({"place": "a"}));
    for (value, expected) in [("dev == dev or dev", &[][..]), ("live", &["create a"])] {
        let stack = TestStack::with([document.clone()]).with_var("x", value);
        assert_eq!(stack.plan(Request::default()).await, expected);
    }
}

#[tokio::test]
async fn a_condition_on_a_field_that_no_entry_has_is_an_error() {
    let copies = |when| {
        let metadata = json!({"forEach": [{"enabled": true}, {}], "when": when});
        TestStack::with([thing_with("t${each.key}", metadata, json!({"place": "${each.key}"}))])
    };
    for (when, expected) in [
        ("${each.value.enabled} == true", &["create t0"][..]),
        ("not ${each.value.paused}", &["create t0", "create t1"]),
    ] {
        assert_eq!(copies(when).plan(Request::default()).await, expected);
    }
    for (when, cause) in [
        ("not ${each.value.enabeld}", "did you mean `enabled`"),
        ("${each.value.active} == true", "no entry of `forEach` has `active`"),
        ("${each.valeu.enabled} == true", "did you mean `value`"),
    ] {
        assert_says(&copies(when).is_refused(Request::default(), Code::BadValue).await, cause);
    }
}

#[tokio::test]
async fn a_value_that_is_filled_in_too_deep_is_refused() {
    let nested = |inner: Value| (0..61).fold(inner, |value, _| json!([value]));
    let document = thing("a", json!({"place": "a", "extra": nested("${var.deep}".into())}));
    let stack = TestStack::with([document]).with_var("deep", nested(1.into()));
    let validate = Request { offline: true, ..Request::default() };
    let errors = stack.is_refused(validate, Code::InputTooLarge).await;
    assert_says(&errors, "is nested more than 120 levels deep");
}
