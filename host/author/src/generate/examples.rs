//! Values for `kind test` to try: two that differ, and a third for a resource that others need.

use delonix_model::Fields;
use heck::ToSnakeCase;
use serde_json::{Value, json};

const WORDS: [&str; 3] = ["first", "second", "needed"];

/// Gives the field none if none fits. `given` is the description's own.
pub fn add(name: &str, field: &mut Fields, format: &str, given: Option<&Value>) {
    let of_inner = |field: &mut Fields, key: &str| {
        let mut inner = match field.get_mut(key)? {
            Value::Object(inner) => inner
                .remove("examples")
                .map_or_else(|| inner.clone(), |it| Fields::from_iter([("examples".into(), it)])),
            word => Fields::from_iter([("type".into(), word.clone())]),
        };
        if !inner.contains_key("examples") {
            add(name, &mut inner, format, None);
        }
        inner.remove("examples")?.as_array().cloned()
    };
    let number = |key: &str| field.get(key).and_then(Value::as_f64);
    let values = match field.get("type").and_then(Value::as_str) {
        Some("enum") => field
            .get("values")
            .and_then(Value::as_array)
            .map(|all| all.iter().take(2).cloned().collect()),
        Some("boolean") => Some(vec![true.into(), false.into()]),
        Some("integer" | "number") => {
            let (least, most) =
                (number("min").unwrap_or(1.0).max(1.0).ceil(), number("max").unwrap_or(f64::MAX));
            Some(
                (0..3)
                    .map(|step| least + f64::from(step))
                    .filter(|it| *it <= most)
                    .map(|it| (it as i64).into())
                    .collect(),
            )
        }
        Some("string") => texts(name, format, field)
            .or(given.filter(|it| it.is_string() && fits(it, field)).map(|it| vec![it.clone()])),
        Some("list") if number("minItems").unwrap_or(0.0) <= 1.0 => {
            of_inner(field, "item-type").map(|all| all.into_iter().map(|it| json!([it])).collect())
        }
        Some("map") => of_inner(field, "value-type")
            .map(|all| all.into_iter().map(|it| json!({ "key": it })).collect()),
        Some("object") => field.get("fields").and_then(Value::as_object).map(objects),
        _ => None,
    };
    // Those of its parts have gone into its own.
    for inner in field
        .get_mut("fields")
        .and_then(Value::as_object_mut)
        .into_iter()
        .flat_map(|it| it.values_mut())
    {
        inner.as_object_mut().map(|it| it.remove("examples"));
    }
    field.extend(values.filter(|all| !all.is_empty()).map(|all| ("examples".into(), all.into())));
}

fn objects(fields: &Fields) -> Vec<Value> {
    let object = |at: usize| {
        let value = |field: &Value| {
            field["examples"].as_array().and_then(|all| all.get(at).or(all.last())).cloned()
        };
        let is_whole = fields.values().all(|it| it["required"] != true || value(it).is_some());
        is_whole.then(|| {
            Value::from_iter(
                fields.iter().filter_map(|(name, it)| Some((name.clone(), value(it)?))),
            )
        })
    };
    (0..WORDS.len()).filter_map(object).collect()
}

fn texts(name: &str, format: &str, field: &Fields) -> Option<Vec<Value>> {
    let name = name.to_snake_case();
    let is = |words: &[&str]| {
        words.iter().any(|word| format == *word || name.rsplit('_').next() == Some(word))
    };
    let patterns: &[&str] = match () {
        () if field.contains_key("sensitive") => &["WORD-Secret-N-of-tests"],
        () if is(&["email"]) => &["WORD@example.org"],
        () if is(&["uri", "url", "website"]) => &["https://example.org/WORD"],
        () if is(&["uuid"]) => &["00000000-0000-4000-8000-00000000000N"],
        () if is(&["date-time"]) => &["204N-01-01T00:00:00Z"],
        () if format == "date" => &["204N-01-01"],
        () if is(&["ipv4", "ip"]) => &["192.0.2.N"],
        () if is(&["ipv6"]) => &["2001:db8::N"],
        () if is(&["cidr", "cidrs"]) => &["10.N.0.0/16"],
        () if is(&["hostname", "domain"]) => &["WORD.example.org"],
        () if is(&["color", "colour"]) => &["00aaNf", "#00aaNf"],
        () => &["WORD", "WORD-value-of-N", "AAN", "N", "wN"],
    };
    let spelt = |pattern: &&str| {
        (1..)
            .zip(WORDS)
            .map(|(n, word)| pattern.replace('N', &n.to_string()).replace("WORD", word).into())
            .collect()
    };
    patterns.iter().map(spelt).find(|all: &Vec<Value>| all.iter().all(|it| fits(it, field)))
}

fn fits(value: &Value, field: &Fields) -> bool {
    let (text, limit) =
        (value.as_str().unwrap_or_default(), |key: &str| field.get(key).and_then(Value::as_u64));
    let pattern =
        field.get("pattern").and_then(Value::as_str).and_then(|it| regex::Regex::new(it).ok());
    (limit("minLength").unwrap_or(0)..=limit("maxLength").unwrap_or(u64::MAX))
        .contains(&(text.chars().count() as u64))
        && pattern.is_none_or(|pattern| pattern.is_match(text))
}
