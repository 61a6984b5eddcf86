//! Turns the validator's errors into short findings, one for each field. None quotes a value.

use std::collections::BTreeMap;

use delonix_expr::{child_pointer, suggest};
use jsonschema::error::{TypeKind, ValidationErrorKind as Kind};
use jsonschema::{JsonType, ValidationError};
use serde_json::Value;

use super::wording::{count, did_you_mean, either, name};
use super::{Conformance, SchemaFinding};
use crate::Code;

/// By pointer.
type Faults = BTreeMap<String, Violation>;

#[derive(Clone)]
enum Violation {
    /// The value is of none of these types, and is none of these values.
    Expected {
        types: Vec<JsonType>,
        values: Vec<Value>,
        found: Option<String>,
    },
    Missing,
    Unknown,
    BadKey,
    /// What is to be said after the field's name.
    Other(String),
}

pub(super) fn explain<'a>(
    errors: impl Iterator<Item = ValidationError<'a>>,
    report: &mut Conformance,
) {
    let mut faults = Faults::new();
    errors.for_each(|error| collect(&error, report, &mut faults));
    for (pointer, fault) in faults {
        let finding = finding(&pointer, fault, report);
        report.findings.push(finding);
    }
}

fn collect(error: &ValidationError, report: &Conformance, faults: &mut Faults) {
    let at = error.instance_path().as_str();
    // A value that is not known yet may decide which rules apply.
    let is_conditional = |step| matches!(step, "then" | "else");
    if report.unknown.covers(at)
        || report.unknown.any_below("")
            && error.evaluation_path().as_str().split('/').any(is_conditional)
    {
        return;
    }
    let mut add = |pointer: String, fault| {
        // A list of values says more than their type.
        let is_better = matches!(&fault, Violation::Expected { types, .. } if types.is_empty());
        if !report.explained.contains(&pointer) && (is_better || !faults.contains_key(&pointer)) {
            faults.insert(pointer, fault);
        }
    };
    let found = || error.instance().as_str().map(String::from);
    let expected = |types, values| Violation::Expected { types, values, found: found() };
    match error.kind() {
        Kind::Type { kind: TypeKind::Single(one) } => add(at.into(), expected(vec![*one], vec![])),
        Kind::Type { kind: TypeKind::Multiple(types) } => {
            add(at.into(), expected(types.iter().collect(), vec![]));
        }
        Kind::Required { property } => {
            add(child_pointer(at, property.as_str().unwrap_or_default()), Violation::Missing);
        }
        Kind::AdditionalProperties { unexpected } | Kind::UnevaluatedProperties { unexpected } => {
            unexpected.iter().for_each(|key| add(child_pointer(at, key), Violation::Unknown));
        }
        Kind::PropertyNames { error } => {
            add(
                child_pointer(at, error.instance().as_str().unwrap_or_default()),
                Violation::BadKey,
            );
        }
        Kind::AnyOf { context } | Kind::OneOfNotValid { context } => {
            let branches = context.iter().map(|errors| {
                let mut faults = Faults::new();
                errors.iter().for_each(|error| collect(error, report, &mut faults));
                faults
            });
            for (pointer, fault) in best_branch(at, branches.collect()) {
                add(pointer, fault);
            }
        }
        kind if weighs_contents(kind) && report.unknown.any_below(at) => {}
        Kind::Constant { expected_value } => {
            add(at.into(), expected(vec![], vec![Value::clone(expected_value)]));
        }
        Kind::Enum { options } => {
            add(at.into(), expected(vec![], options.as_array().cloned().unwrap_or_default()));
        }
        kind => add(at.into(), Violation::Other(complaint(kind))),
    }
}

fn weighs_contents(kind: &Kind) -> bool {
    matches!(
        kind,
        Kind::Constant { .. }
            | Kind::Enum { .. }
            | Kind::Contains
            | Kind::MinContains { .. }
            | Kind::MaxContains { .. }
            | Kind::Not { .. }
            | Kind::OneOfMultipleValid { .. }
            | Kind::UniqueItems
    )
}

/// The faults of the branch that fits best, or one fault that stands for them all.
fn best_branch(at: &str, mut branches: Vec<Faults>) -> Faults {
    let is_expected = |fault: &Violation| matches!(fault, Violation::Expected { .. });
    let rejects_value = |faults: &Faults| faults.get(at).is_some_and(is_expected);
    if !branches.iter().all(rejects_value) {
        branches.retain(|faults| !rejects_value(faults));
    }
    // Every branch wants something else in one place: the value itself, or its tag.
    let mut places = branches.first().into_iter().flat_map(Faults::keys);
    let is_shared = |at: &&String| branches.iter().all(|b| b.get(*at).is_some_and(is_expected));
    if let Some(place) = places.find(is_shared).filter(|_| branches.len() > 1) {
        let merged = branches.iter().filter_map(|faults| faults.get(place).cloned()).reduce(merge);
        return merged.map(|fault| (place.clone(), fault)).into_iter().collect();
    }
    let rank = |faults: &Faults| {
        let is_tag =
            |f: &&Violation| matches!(f, Violation::Expected { values, .. } if values.len() == 1);
        let is_misshapen =
            |fault: &&Violation| matches!(fault, Violation::Missing | Violation::Unknown);
        let faults = faults.values();
        (
            faults.clone().filter(is_tag).count(),
            faults.clone().filter(is_misshapen).count(),
            faults.len(),
        )
    };
    let best = branches.iter().map(rank).min();
    branches.retain(|faults| Some(rank(faults)) == best);
    let missing = |faults: &Faults| match faults.first_key_value() {
        Some((pointer, Violation::Missing)) if faults.len() == 1 => Some(name(pointer)),
        _ => None,
    };
    match branches.iter().map(missing).collect::<Option<Vec<_>>>() {
        Some(names) if names.iter().any(|name| Some(name) != names.first()) => {
            [(at.into(), Violation::Other(format!("needs {}", either(names))))].into()
        }
        _ => branches.into_iter().next().unwrap_or_default(),
    }
}

fn merge(mut fault: Violation, other: Violation) -> Violation {
    if let Violation::Expected { types, values, .. } = &mut fault
        && let Violation::Expected { types: more_types, values: more_values, .. } = other
    {
        types.extend(more_types);
        values.extend(more_values);
    }
    fault
}

fn finding(pointer: &str, fault: Violation, report: &Conformance) -> SchemaFinding {
    let name = name(pointer);
    let on_value = |message, help| SchemaFinding::bad_value(pointer, message, help);
    let on_key = |code, message| SchemaFinding { code, on_key: true, ..on_value(message, None) };
    match fault {
        Violation::Missing => on_key(Code::BadValue, format!("{name} is required")),
        Violation::Unknown => on_key(Code::UnknownField, format!("unknown field {name}")),
        Violation::BadKey => on_key(Code::BadValue, format!("the key of {name} is not allowed")),
        Violation::Other(complaint) => on_value(format!("{name} {complaint}"), None),
        Violation::Expected { types, values, found } => {
            let found = found.filter(|_| !report.is_sensitive(pointer));
            let help = found.and_then(|found| help(&found, &types, &values));
            let listed = values.iter().filter(|value| !value.is_null()).map(|value| match value {
                Value::String(text) => format!("`{text}`"),
                _ => format!("`{value}`"),
            });
            let wanted = either(listed.chain(types.into_iter().filter_map(noun)));
            on_value(format!("{name} must be {wanted}"), help)
        }
    }
}

fn help(found: &str, types: &[JsonType], values: &[Value]) -> Option<String> {
    let is_switch = ["yes", "no", "on", "off", "y", "n"].contains(&found.to_lowercase().as_str());
    let is_padded = matches!(found.as_bytes(), [b'0', b'0'..=b'9', ..]);
    if is_switch && types.contains(&JsonType::Boolean) {
        Some(format!("`{found}` is text in YAML 1.2: write true or false"))
    } else if is_padded && types.iter().any(|t| matches!(t, JsonType::Integer | JsonType::Number)) {
        Some("a leading zero may mean octal: write the number in decimal, with none".into())
    } else {
        suggest(found, values.iter().filter_map(Value::as_str)).map(did_you_mean)
    }
}

fn noun(kind: JsonType) -> Option<String> {
    let noun = match kind {
        JsonType::Null => return None,
        JsonType::Boolean => "true or false",
        JsonType::Integer => "a whole number",
        JsonType::Number => "a number",
        JsonType::String => "text",
        JsonType::Array => "a list",
        JsonType::Object => "a map",
    };
    Some(noun.into())
}

fn complaint(kind: &Kind) -> String {
    let least = |limit: &u64, noun| format!("must have at least {}", count(*limit, noun));
    let most = |limit: &u64, noun| format!("must have at most {}", count(*limit, noun));
    match kind {
        Kind::Minimum { limit } => format!("must be at least {limit}"),
        Kind::Maximum { limit } => format!("must be at most {limit}"),
        Kind::ExclusiveMinimum { limit } => format!("must be more than {limit}"),
        Kind::ExclusiveMaximum { limit } => format!("must be less than {limit}"),
        Kind::MultipleOf { multiple_of } => format!("must be a multiple of {multiple_of}"),
        Kind::MinLength { limit: 1 }
        | Kind::MinItems { limit: 1 }
        | Kind::MinProperties { limit: 1 } => "must not be empty".into(),
        Kind::MinLength { limit } => least(limit, "character"),
        Kind::MaxLength { limit } => most(limit, "character"),
        Kind::MinItems { limit } => least(limit, "item"),
        Kind::MaxItems { limit } => most(limit, "item"),
        Kind::AdditionalItems { limit } => most(&(*limit as u64), "item"),
        Kind::MinProperties { limit } => least(limit, "field"),
        Kind::MaxProperties { limit } => most(limit, "field"),
        Kind::Pattern { pattern } => format!("must match `{pattern}`"),
        Kind::Format { format } => format!("must be in the format `{format}`"),
        Kind::UniqueItems => "must not hold an item twice".into(),
        Kind::FalseSchema => "is not allowed".into(),
        Kind::OneOfMultipleValid { .. } => "fits more than one form, and must fit just one".into(),
        _ => format!("breaks the schema's `{}` rule", kind.keyword()),
    }
}
