//! What differs in a resource, as HTML.

use std::time::Duration;

use delonix_engine::{Shown, ShownDiff};
use serde_json::Value;
use similar::{ChangeTag, DiffOp, TextDiff};

use super::html::{Html, html, left_out, shorten_beside};

/// Past this a diff is still right, only not the shortest.
const PATIENCE: Duration = Duration::from_millis(20);

/// How much is shown.
#[derive(Clone, Copy)]
pub struct DiffBudget {
    fields: usize,
    lines: usize,
    characters: usize,
}

impl DiffBudget {
    pub const EXCERPT: Self = Self { fields: 8, lines: 20, characters: 160 };
    pub const PAGE: Self = Self { fields: 100, lines: 500, characters: 600 };
}

type Line = (ChangeTag, String);

pub fn fields(diffs: &[ShownDiff], room: DiffBudget) -> Html {
    let shown = diffs.iter().take(room.fields).map(|diff| field(diff, room));
    shown.chain([left_out(diffs.len(), room.fields, "Fields")]).collect()
}

/// As `drift` has it: from what is declared to what was found.
fn field(diff: &ShownDiff, room: DiffBudget) -> Html {
    let lines = match (&diff.to, &diff.from) {
        (Shown::Value(Value::String(declared)), Shown::Value(Value::String(found)))
            if declared.contains('\n') || found.contains('\n') =>
        {
            line_diff(declared, found, room)
        }
        (declared, found) => replacement(&[value(declared)], &[value(found)], room),
    };
    let line = |(tag, text): &Line| match tag {
        ChangeTag::Delete => html!("<del>− {}</del>", text),
        ChangeTag::Insert => html!("<ins>+ {}</ins>", text),
        ChangeTag::Equal => html!("<span>  {}</span>", text),
    };
    html!(
        r#"<div class="diff"><b>{}</b>{}</div>{}"#,
        diff.field,
        Html::from_iter(lines.iter().take(room.lines).map(line)),
        left_out(lines.len(), room.lines, "Lines"),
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

fn line_diff(declared: &str, found: &str, room: DiffBudget) -> Vec<Line> {
    let diff = TextDiff::configure().timeout(PATIENCE).diff_lines(declared, found);
    let shown = |line: &&str| match line.strip_suffix('\n') {
        // Spaces at the end would not show.
        Some(text) => text.trim_end().to_owned() + &"·".repeat(text.len() - text.trim_end().len()),
        None => format!("{line}  (no newline at the end)"),
    };
    let mut lines = Vec::new();
    for (index, hunk) in diff.grouped_ops(1).iter().enumerate() {
        lines.extend((index > 0).then(|| (ChangeTag::Equal, "⋮".into())));
        for operation in hunk {
            let old = &diff.old_slices()[operation.old_range()];
            let new = &diff.new_slices()[operation.new_range()];
            if let DiffOp::Equal { .. } = operation {
                let context = |line: &&str| shorten_beside(line.trim_end(), "", room.characters);
                lines.extend(old.iter().map(|line| (ChangeTag::Equal, context(line))));
            } else {
                let [old, new] = [old, new].map(|side| Vec::from_iter(side.iter().map(shown)));
                lines.extend(replacement(&old, &new, room));
            }
        }
    }
    lines
}

/// Each side gets its share of the room, and each long line is cut to where it differs.
fn replacement(old: &[String], new: &[String], room: DiffBudget) -> Vec<Line> {
    let share = room.lines * 2 / 5;
    let side = |tag, own: &[String], other: &[String]| {
        let others = other.iter().map(String::as_str).chain(std::iter::repeat(""));
        let cut = |(line, other): (&String, _)| (tag, shorten_beside(line, other, room.characters));
        let more = own.len().checked_sub(share).filter(|more| *more > 0);
        let more = more.map(|more| (tag, format!("⋮ and {more} more lines")));
        Vec::from_iter(own.iter().zip(others).take(share).map(cut).chain(more))
    };
    [side(ChangeTag::Delete, old, new), side(ChangeTag::Insert, new, old)].concat()
}
