//! The JSON of `plan`, `apply` and `destroy`. Keys may be added; none may change.

use delonix_engine::{Outcome, Report, Row, Shown, ShownDiff};
use delonix_model::{Diagnostic, Key};
use delonix_plan::Action;
use serde::Serialize;
use serde_json::Value;

#[derive(Serialize)]
struct Whole<'a> {
    version: u32,
    stack: Option<&'a str>,
    changes: Vec<JsonChange<'a>>,
    errors: Vec<JsonProblem>,
    warnings: Vec<JsonProblem>,
}

#[derive(Serialize)]
struct JsonChange<'a> {
    #[serde(flatten)]
    key: Key,
    #[serde(skip_serializing_if = "Option::is_none")]
    machine: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    instance: Option<String>,
    action: Action,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    forgets: bool,
    diffs: Vec<Difference<'a>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    id: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    loss: Option<&'a str>,
    #[serde(rename = "sentAlong", skip_serializing_if = "<[_]>::is_empty")]
    sent_along: &'a [String],
    reason: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    result: Option<Outcome>,
}

#[derive(Serialize)]
struct Difference<'a> {
    field: &'a str,
    from: Value,
    to: Value,
    hot: bool,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    sensitive: bool,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    unknown: bool,
}

#[derive(Serialize)]
struct JsonProblem {
    code: String,
    message: String,
    resource: Option<String>,
    file: Option<String>,
    line: Option<usize>,
    column: Option<usize>,
    help: Option<String>,
}

pub fn report(report: &Report) -> impl Serialize {
    Whole {
        version: 1,
        stack: report.stack.as_deref(),
        changes: report.rows.iter().map(change).collect(),
        errors: report.errors.iter().map(problem).collect(),
        warnings: report
            .warnings
            .iter()
            .chain(&crate::warnings::take_warnings())
            .map(problem)
            .collect(),
    }
}

fn change(row: &Row) -> JsonChange<'_> {
    JsonChange {
        key: row.key.on(None),
        machine: row.key.machine(),
        instance: row.instance.as_ref().map(Key::to_string),
        action: row.action,
        forgets: row.forgets,
        diffs: row.diffs.iter().map(difference).collect(),
        id: row.id.as_deref(),
        loss: row.loss.as_deref(),
        sent_along: &row.sent_along,
        reason: row.reason(),
        result: row.outcome,
    }
}

fn difference(diff: &ShownDiff) -> Difference<'_> {
    let value = |shown: &Shown| match shown {
        Shown::Unset => Value::Null,
        Shown::Value(value) => value.clone(),
        Shown::Sensitive => "(sensitive)".into(),
        Shown::Unknown => "(known after apply)".into(),
    };
    Difference {
        field: &diff.field,
        from: value(&diff.from),
        to: value(&diff.to),
        hot: diff.hot,
        sensitive: diff.from == Shown::Sensitive || diff.to == Shown::Sensitive,
        unknown: diff.to == Shown::Unknown,
    }
}

fn problem(diagnostic: &Diagnostic) -> JsonProblem {
    let place = diagnostic.place.as_deref();
    JsonProblem {
        code: diagnostic.code.to_string(),
        message: diagnostic.message.clone(),
        resource: diagnostic.resource.as_deref().map(Key::to_string),
        file: place.map(|place| place.file.clone()),
        line: place.map(|place| place.line),
        column: place.map(|place| place.column),
        help: diagnostic.help.clone(),
    }
}
