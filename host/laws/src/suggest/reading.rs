//! What it means that a value was written, and another read back. Pure.

use delonix_expr::{NormalForm, normalise};
use delonix_model::{Marks, Packed, is_empty};
use delonix_plan::Rules;
use serde_json::{Value, json};

/// Whether a plan would show no difference.
pub fn agrees(written: &Value, read: &Value, marks: &Marks) -> bool {
    if written.is_null() {
        return is_empty(read);
    }
    let marks = Marks {
        fields: [("it".into(), Marks { write_only: false, ..marks.clone() })].into(),
        ..Marks::default()
    };
    let pack =
        |value: &Value| Packed::from(serde_json::Map::from_iter([("it".into(), value.clone())]));
    let rules = Rules { is_served: true, ..Rules::plain(&marks) };
    rules.diff(&pack(written), &pack(read), Some(&pack(written))).is_empty()
}

pub fn is_reordered(written: &Value, read: &Value, marks: &Marks) -> bool {
    written.is_array() && agrees(written, read, &Marks { set: true, ..marks.clone() })
}

/// The fewest further forms under which the two are the same.
pub fn forms(written: &Value, read: &Value, known: &[NormalForm]) -> Option<Vec<NormalForm>> {
    use NormalForm::{Case, Duration, Number, Prefix, Suffix, Trimmed};
    let ends = |value: &Value| {
        let text = value.as_str().or(value[0].as_str()).unwrap_or_default();
        let sign =
            |letter: Option<char>| letter.filter(char::is_ascii_punctuation).map(String::from);
        [sign(text.chars().next()).map(Prefix), sign(text.chars().last()).map(Suffix)]
    };
    let single = Vec::from_iter(
        [Trimmed, Case, Number, Duration]
            .into_iter()
            .chain([written, read].into_iter().flat_map(ends).flatten()),
    );
    let pairs =
        single.iter().flat_map(|one| single.iter().map(|other| vec![one.clone(), other.clone()]));
    let with_known = |more: Vec<NormalForm>| {
        let mut all = [known, &more].concat();
        all.sort();
        all.dedup();
        all
    };
    let mut candidates = single.iter().map(|one| vec![one.clone()]).chain(pairs).map(with_known);
    candidates.find(|forms| normalise(written, forms) == normalise(read, forms))
}

/// Where an answer has the value, as a `readAs`. Those under the field's own name come first.
pub fn place(field: &str, written: &Value, answers: &[Value]) -> Option<String> {
    let mut found = Vec::new();
    for answer in answers {
        search(written, answer, &mut Vec::new(), &mut found);
    }
    // Many fields are true, or 1.
    let is_telling = written.as_str().or(written[0].as_str()).is_some_and(|text| text.len() > 3);
    let is_own = |path: &String| path.split(['.', '[']).next() == Some(field);
    found.retain(|path| path != field && (is_telling || is_own(path)));
    found.into_iter().min_by_key(|path| (!is_own(path), path.len()))
}

fn search<'a>(wanted: &Value, value: &'a Value, path: &mut Vec<&'a str>, found: &mut Vec<String>) {
    const ENVELOPES: [&str; 4] = ["data", "results", "items", "result"];
    let spelt = |path: &[&str]| match path {
        [first, rest @ ..] if ENVELOPES.contains(first) => rest.join("."),
        _ => path.join("."),
    };
    match value {
        _ if value == wanted && !is_empty(wanted) => found.push(spelt(path)),
        Value::Object(map) => {
            for (key, inner) in map {
                path.push(key);
                search(wanted, inner, path, found);
                path.pop();
            }
        }
        Value::Array(items) if spelt(path).is_empty() => {
            items.iter().for_each(|item| search(wanted, item, path, found))
        }
        Value::Array(items) => {
            let keys =
                items.first().and_then(Value::as_object).into_iter().flat_map(|it| it.keys());
            let holds =
                |key: &&String| json!(Vec::from_iter(items.iter().map(|it| &it[key]))) == *wanted;
            found.extend(keys.filter(holds).map(|key| format!("{}[].{key}", spelt(path))));
        }
        _ => {}
    }
}
