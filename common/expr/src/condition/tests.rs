use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde_json::json;

use super::*;
use crate::follow;

fn holds(text: &str, values: &Value) -> Result<bool, String> {
    Condition::parse(text, &["v"])?.holds(&|reference| follow(values, &reference.path).cloned())
}

fn check(expected: bool, conditions: &[&str]) {
    let values = json!({
        "n": 200, "text": "Ready now", "list": ["a", 2], "map": { "k": 1 }, "yes": true,
        "big": 9_007_199_254_740_993_u64,
    });
    for text in conditions {
        assert_eq!(holds(text, &values), Ok(expected), "{text}");
    }
}

#[test]
fn each_operator_compares_typed_operands() {
    check(true, &["${v.n} == 200.0", "${v.n}!=404", "${v.n} == '200'", "'9' < '10'", "'a' < 'b'"]);
    check(true, &["${v.n} <= 200", "${v.n} >= 200", "${v.n} > -1", "${v.n} in [1, 200]"]);
    check(true, &["${v.text} contains Ready", "${v.list} contains 2", "'k' in ${v.map}"]);
    check(true, &["${v.list} == ['a', 2.0]", "'${v.n}/x' == \"200/x\"", "${v.yes}"]);
    check(false, &["${v.n} < 200", "${v.n} > 200", "${v.n} in []", "'1.0' == '1'"]);
    check(false, &["${v.big} == 9007199254740992"]);
}

#[test]
fn a_boolean_is_one_in_every_spelling() {
    for (text, value) in [("true", true), ("True", true), ("TRUE", true), ("False", false)] {
        for condition in ["${v.it}", "${v.it} == true", "${v.it} != FALSE", "${v.it} in [true]"] {
            assert_eq!(holds(condition, &json!({ "it": text })), Ok(value), "{text}: {condition}");
        }
    }
}

#[test]
fn a_comparison_that_can_only_be_a_mistake_is_an_error() {
    for (condition, value) in [
        ("${v.it} != false", json!("no")),
        ("${v.it} == true", json!(1)),
        ("${v.it} == 'yes'", json!(true)),
        ("${v.it} in [true]", json!("enabled")),
        ("${v.it} == 'a'", json!(["a"])),
        ("${v.it} != []", json!({})),
        ("${v.it} == 8", json!("08")),
    ] {
        let error = holds(condition, &json!({ "it": value })).unwrap_err();
        assert!(error.contains("is compared with"), "{condition}: {error}");
    }
    assert_eq!(holds("${v.it} == auto or ${v.it} in [true, 4]", &json!({ "it": 3 })), Ok(false));
}

#[test]
fn a_server_may_answer_in_any_type() {
    let holds =
        |text, value: Value| Condition::parse(text, &["result"])?.holds(&|_| Ok(value.clone()));
    assert_eq!(holds("${result.it.body.owner} == false", json!({ "id": 1 })), Ok(false));
    assert!(holds("${result.it.body.active} == true", json!("yes")).is_err());
    assert!(holds("${result.it.status} == true", json!(200)).is_err());
}

#[test]
fn null_equals_null_and_fails_every_other_comparison() {
    check(true, &["${v.no} == null", "${v.no} == ${v.other}", "${v.n} != null", "null != ${v.n}"]);
    check(false, &["${v.no} != null", "${v.no} != 1", "${v.n} != ${v.no}", "${v.no} < 1"]);
    check(false, &["${v.no} >= ${v.no}", "${v.no} in [null]", "${v.no} contains 'a'", "${v.no}"]);
}

#[test]
fn not_binds_tighter_than_and_and_and_tighter_than_or() {
    check(true, &["true or false and false", "not ${v.n} == 404", "not true or true"]);
    check(false, &["(true or false) and false", "not false and false", "false and ${v.map} < 1"]);
}

#[test]
fn an_operand_may_be_an_expression() {
    check(
        true,
        &[
            "${v.n + 1} == 201",
            "${v.no is undefined and 'a' in v.list}",
            "${v.no | default(2)} > 1",
        ],
    );
    check(false, &["${v.list | length > 2}", "'${v.text | lower}' contains Ready"]);
}

#[test]
fn a_mistake_is_named() {
    for (text, said) in [
        ("", "expected a value at the end"),
        ("${v.n} = 1", "did you mean `==`?"),
        ("true && true", "did you mean `and`?"),
        ("${v.n} contians 1", "did you mean `contains`?"),
        ("${v.n} == nul", "did you mean `null`?"),
        ("v.n == 1", "did you mean `${v.n}`?"),
        ("${w.n} == 1", "unknown prefix"),
        ("(true", "expected `)`"),
        ("1 in [1 2]", "expected `,` or `]`"),
        ("1 == 'a", "not closed"),
        ("200", "expected an operator"),
        ("1 < 2 < 3", "at `<`"),
        ("[1] < 2", "a list and a number have no order"),
        (&"(".repeat(100_000), "more than 32 deep"),
        (&"not ".repeat(100_000), "more than 32 deep"),
        (&"[".repeat(100_000), "more than 32 deep"),
    ] {
        let error = holds(text, &Value::Null).unwrap_err();
        assert!(error.contains(said), "{text:.40}: {error}");
    }
}

#[test]
fn a_long_chain_does_not_overflow_the_stack() {
    check(true, &[&vec!["true"; 100_000].join(" and ")]);
}

/// A formula, with what it comes to.
fn formula() -> impl Strategy<Value = (String, bool)> {
    let leaf = (-2..3, -2..3).prop_map(|(a, b)| (format!("{a} <= {b}"), a <= b));
    leaf.prop_recursive(5, 40, 2, |inner| {
        let pair = || (inner.clone(), inner.clone());
        prop_oneof![
            inner.clone().prop_map(|(text, value)| (format!("not {text}"), !value)),
            pair().prop_map(|(a, b)| (format!("({} and {})", a.0, b.0), a.1 && b.1)),
            pair().prop_map(|(a, b)| (format!("({} or {})", a.0, b.0), a.1 || b.1)),
        ]
    })
}

const SOUP: &str =
    r#"(\$\{v\.a\}|\$\{|[()\[\],'"\\}é1 ]|==|<| or | and |not | in |true|null){0,12}"#;

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: RngSeed::Fixed(4),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn a_formula_comes_to_what_rust_makes_of_it((text, value) in formula()) {
        prop_assert_eq!(holds(&text, &Value::Null), Ok(value));
    }

    #[test]
    fn a_value_is_one_operand_whatever_it_spells(a in SOUP, b in SOUP) {
        let values = json!({ "a": a, "b": b });
        prop_assert_eq!(holds("${v.a} == ${v.b}", &values), Ok(a == b));
        prop_assert_eq!(holds("'<${v.a}' in ['<${v.b}']", &values), Ok(a == b));
    }

    #[test]
    fn parentheses_change_nothing_and_no_text_panics(text in SOUP) {
        if let Ok(value) = holds(&text, &json!({ "a": true })) {
            prop_assert_eq!(holds(&format!("not ({text})"), &json!({ "a": true })), Ok(!value));
        }
    }
}
