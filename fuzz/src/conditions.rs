//! Conditions. The fields: a condition and two values, each JSON or else text.

use delonix_expr::{Condition, Part, Segment, Template};
use serde_json::{Value, json};

use crate::{Target, fields, input, seeds};

pub const TARGET: Target = Target {
    name: "conditions",
    check,
    seeds: || {
        let texts = seeds::texts(|key, _| key.ends_with("when") || key == "condition");
        texts.iter().map(|text| input(&[text, r#"[1, {"k": "2"}]"#, "200"])).collect()
    },
    words: r#"${spec.a} ${spec.b} ${spec[0]} ${item} ${spec.a|length} == != <= >= and or not in contains true false null 1e3 -0.0 9007199254740993 $${ ${""} \' \\ é"#,
    longest: 256,
};

const ROOTS: &[&str] = &["spec", "result", "self", "diff", "param", "var", "item"];
const SECRET: &str = "\u{10FFFD}hunter";

fn check(input: &[u8]) {
    let [text, a, b] = fields(input);
    let typed = |text: &str| serde_json::from_str(text).unwrap_or_else(|_| json!(text));
    let values = [typed(&a), typed(&b)];

    if let Ok(value) = holds(&text, &values) {
        for (outer, expected) in [("not (", !value), ("false or true and (", value)] {
            match holds(&format!("{outer}{text})"), &values) {
                Err(why) => assert!(why.contains("nests more than"), "{why}"),
                Ok(found) => assert_eq!(found, expected, "parentheses change nothing"),
            }
        }
    }
    if let Err(why) = holds(&text, &[json!(SECRET), json!({ SECRET: [SECRET] })]) {
        assert!(!why.contains(SECRET) || text.contains(SECRET), "it quotes a value: {why}");
    }

    let compare = |sign| holds(&format!("${{spec.a}} {sign} ${{spec.b}}"), &values).ok();
    let mirrored = |sign| holds(&format!("${{spec.b}} {sign} ${{spec.a}}"), &values).ok();
    for (sign, mirror) in [("==", "=="), ("<", ">"), ("<=", ">="), ("in", "contains")] {
        assert_eq!(compare(sign), mirrored(mirror), "`{sign}` mirrors `{mirror}`");
    }
    if !values.iter().any(Value::is_null) {
        assert_eq!(compare("!="), compare("==").map(|it| !it), "`!=` is not `==`");
        assert_eq!(compare("<"), compare(">=").map(|it| !it), "`<` is not `>=`");
    }

    let texts = [json!(a), json!(b)];
    let written = Template { parts: vec![Part::Text(a.to_string())] }.to_string();
    let quoted = written.replace('\\', "\\\\").replace('\'', "\\'");
    for same in ["'<${spec.a}' in ['<${spec.b}']", &format!("'{quoted}' == ${{spec.b}}")] {
        assert_eq!(holds(same, &texts), Ok(a == b), "a text is one operand: {same}");
    }
}

fn holds(text: &str, [a, b]: &[Value; 2]) -> Result<bool, String> {
    let condition = Condition::parse(text, ROOTS)?;
    let listed = condition.references();
    condition.holds(&|reference| {
        assert!(
            listed.iter().any(|it| reference.path.starts_with(&it.path)),
            "{reference} is not among its references"
        );
        Ok(Value::clone(match reference.path.first() {
            Some(Segment::Field(name)) if name == "a" => a,
            Some(Segment::Index(_)) => &Value::Null,
            _ => b,
        }))
    })
}
