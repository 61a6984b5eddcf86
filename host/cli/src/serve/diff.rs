//! What differs in a resource, as HTML.

use std::time::Duration;

use delonix_engine::{Shown, ShownDiff};
use serde_json::Value;
use similar::{ChangeTag, TextDiff};

use super::html::{Html, html, left_out};

const MOST_FIELDS: usize = 8;
const MOST_LINES: usize = 20;
/// Past this a diff is still right, only not the shortest.
const PATIENCE: Duration = Duration::from_millis(20);

pub fn fields(diffs: &[ShownDiff]) -> Html {
    let shown = diffs.iter().take(MOST_FIELDS).map(field);
    shown.chain([left_out(diffs.len(), MOST_FIELDS, "Fields")]).collect()
}

/// As `drift` has it: from what is declared to what was found.
fn field(diff: &ShownDiff) -> Html {
    let lines = match (&diff.to, &diff.from) {
        (Shown::Value(Value::String(declared)), Shown::Value(Value::String(found)))
            if declared.contains('\n') || found.contains('\n') =>
        {
            line_diff(declared, found)
        }
        (declared, found) => {
            vec![(ChangeTag::Delete, value(declared)), (ChangeTag::Insert, value(found))]
        }
    };
    let line = |(tag, text): &(ChangeTag, String)| match tag {
        ChangeTag::Delete => html!("<del>− {}</del>", text),
        ChangeTag::Insert => html!("<ins>+ {}</ins>", text),
        ChangeTag::Equal => html!("<span>  {}</span>", text),
    };
    html!(
        r#"<div class="diff"><b>{}</b>{}</div>{}"#,
        diff.field,
        Html::from_iter(lines.iter().take(MOST_LINES).map(line)),
        left_out(lines.len(), MOST_LINES, "Lines"),
    )
}

fn value(shown: &Shown) -> String {
    match shown {
        Shown::Unset => "(unset)".into(),
        Shown::Sensitive => "(sensitive)".into(),
        Shown::Unknown => "(known after apply)".into(),
        Shown::Value(value) => value.to_string(),
    }
}

fn line_diff(declared: &str, found: &str) -> Vec<(ChangeTag, String)> {
    let diff = TextDiff::configure().timeout(PATIENCE).diff_lines(declared, found);
    let mut lines = Vec::new();
    for (index, hunk) in diff.grouped_ops(1).iter().enumerate() {
        lines.extend((index > 0).then(|| (ChangeTag::Equal, "⋮".into())));
        for change in hunk.iter().flat_map(|operation| diff.iter_changes(operation)) {
            let is_unended = change.missing_newline() && change.tag() != ChangeTag::Equal;
            let note = if is_unended { "  (no newline at the end)" } else { "" };
            lines.push((change.tag(), format!("{}{note}", change.value().trim_end_matches('\n'))));
        }
    }
    lines
}
