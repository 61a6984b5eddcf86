//! The fields of a Kind, as `explain`, `kind inspect` and `plan --fields` list them.

use delonix_model::{FieldMark, FieldOutline};
use serde_json::{Value, json};

use super::style::{FAINT, STRONG, paint};
use super::{clean, tr};

pub fn marks(field: &FieldOutline) -> String {
    let word = |mark: &FieldMark| match mark {
        FieldMark::Required => tr("required"),
        FieldMark::Hot => tr("hot"),
        FieldMark::Set => tr("set"),
        FieldMark::Sensitive => tr("sensitive"),
        FieldMark::WriteOnly => tr("write-only"),
    };
    let renamed = field.renamed_from.map(|old| format!("{} {old}", tr("renamed from")));
    field.marks.iter().map(word).map(String::from).chain(renamed).collect::<Vec<_>>().join(", ")
}

/// Its default, and what it may be.
pub fn rules(field: &FieldOutline) -> Vec<(&'static str, String)> {
    let values: Vec<_> = field.values.iter().map(ToString::to_string).collect();
    let values = (!values.is_empty()).then(|| (tr("one of"), values.join(", ")));
    let default = field.default.map(|value| (tr("default"), value.to_string()));
    let plain = |value: &Value| value.as_str().map_or_else(|| value.to_string(), Into::into);
    let bounds = field.bounds.iter().map(|(&keyword, value)| (keyword, plain(value)));
    default.into_iter().chain(values).chain(bounds).collect()
}

pub fn table(outline: &FieldOutline) -> String {
    let row = |(path, field): (String, &FieldOutline)| {
        vec![path, field.type_name.clone(), marks(field), first_paragraph(field.description)]
    };
    let heading = [tr("FIELD"), tr("TYPE"), tr("MARKS"), tr("DESCRIPTION")];
    super::table(&heading, outline.flatten().into_iter().map(row).collect())
}

/// The rows of that table.
pub fn json(outline: &FieldOutline) -> Value {
    let row = |(path, field): (String, &FieldOutline)| {
        let renamed = field.renamed_from.map(|old| json!(format!("renamed from {old}")));
        let marks: Value = field.marks.iter().map(|mark| json!(mark)).chain(renamed).collect();
        json!({"name": path, "type": field.type_name, "marks": marks, "description": field.description})
    };
    outline.flatten().into_iter().map(row).collect()
}

/// `name <type> (marks)`.
pub fn title(field: &FieldOutline) -> String {
    let marks = Some(marks(field)).filter(|it| !it.is_empty());
    let marks = marks.map(|it| paint(FAINT, format!(" ({})", clean(&it)))).unwrap_or_default();
    format!("{} <{}>{marks}", paint(STRONG, clean(field.name)), clean(&field.type_name))
}

/// Its description and its rules, each line after `indent`.
pub fn details(field: &FieldOutline, indent: &str) -> String {
    let described = field.description.unwrap_or_default().lines().map(String::from);
    let rules = rules(field).into_iter().map(|(word, value)| format!("{word}: {value}"));
    let line = |line: String| format!("{indent}{}", clean(&line)).trim_end().to_owned() + "\n";
    described.chain(rules).map(line).collect()
}

/// The titles of all the fields below one, indented.
pub fn tree(outline: &FieldOutline, indent: &str) -> String {
    let deeper = format!("{indent}  ");
    outline
        .fields
        .iter()
        .map(|it| format!("{indent}{}\n{}", title(it), tree(it, &deeper)))
        .collect()
}

pub fn first_paragraph(text: Option<&str>) -> String {
    let lines = text.unwrap_or_default().lines();
    lines.take_while(|line| !line.is_empty()).collect::<Vec<_>>().join(" ")
}
