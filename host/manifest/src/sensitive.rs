//! Finding the sensitive values of a spec.

use delonix_expr::{Reference, Segment, child_pointer};
use delonix_model::{Fields, Marks, Scrubber};
use serde_json::Value;

/// Each way to read `${secret.NAME.KEY}`, where both may hold dots, from the shortest name on.
pub fn names_and_keys(reference: &Reference) -> impl Iterator<Item = (String, String)> + Clone {
    let word = |segment: &Segment| match segment {
        Segment::Field(field) => field.clone(),
        Segment::Index(index) => index.to_string(),
    };
    let words: Vec<_> = reference.path.iter().take(128).map(word).collect();
    (1..words.len()).map(move |at| (words[..at].join("."), words[at..].join(".")))
}

/// Teaches the scrubber the values that a schema marks as sensitive, other than references.
pub fn learn_marked(fields: &Fields, marks: &Marks, scrubber: &Scrubber) {
    if marks.holds_sensitive() {
        for (field, value) in fields {
            marked(value, marks.child(field), "", &mut |_, value| {
                if !value.to_string().contains("${") {
                    scrubber.add_all(value);
                }
            });
        }
    }
}

/// Where a spec holds values that its schema marks as sensitive.
pub fn marked_pointers(spec: &Value, marks: &Marks) -> Vec<String> {
    let mut pointers = Vec::new();
    marked(spec, marks, "", &mut |at, _| pointers.push(at.into()));
    pointers
}

/// Visits each of those values, with its pointer below `at`.
pub fn marked(value: &Value, marks: &Marks, at: &str, found: &mut impl FnMut(&str, &Value)) {
    match value {
        _ if marks.sensitive => found(at, value),
        _ if !marks.holds_sensitive() => {}
        Value::Object(map) => {
            map.iter()
                .for_each(|(key, it)| marked(it, marks.child(key), &child_pointer(at, key), found));
        }
        Value::Array(items) => {
            let item = marks.child("0");
            items
                .iter()
                .enumerate()
                .for_each(|(n, it)| marked(it, item, &format!("{at}/{n}"), found));
        }
        _ => {}
    }
}
