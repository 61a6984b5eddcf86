//! A plan, for a pull request. Foreign text stands only in code, where nothing is markup.

use anstream::adapter::strip_str;
use delonix_engine::{Report, Row};
use delonix_model::Diagnostic;
use delonix_plan::Action;

use super::plan::{counts, drift_entry, drift_look, entry, look_of};
use super::{clean, tr};
use crate::language;

/// GitHub takes 65,536 characters in a comment. The rest is for the headings, and a bot's own words.
const MOST_BYTES: usize = 60_000;
/// So that one resource or error cannot crowd out the others.
const MOST_BYTES_EACH: usize = 6_000;

pub fn report(report: &Report) -> String {
    let title = if report.is_drift { tr("Drift") } else { tr("Plan") };
    let stack = report.stack.as_deref().map(|name| format!(": {}", code(name))).unwrap_or_default();
    let mut text = format!("### {title}{stack}\n\n{}", summary(report));
    let (refusals, warnings): (Vec<_>, Vec<_>) =
        report.warnings.iter().partition(|it| it.code.is_refusal());
    let sections = [
        (tr("Errors"), report.errors.iter().collect()),
        (tr("`apply` would refuse this"), refusals),
        (tr("Warnings"), warnings),
    ];
    for (title, all) in sections.iter().filter(|it| !it.1.is_empty()) {
        text += &format!("#### {title}\n\n{}", fit(all, diagnostic, MOST_BYTES / 6));
    }
    // What destroys or fails is the last to be left out.
    let mut rows: Vec<_> = report.rows.iter().filter(|row| row.action != Action::Noop).collect();
    rows.sort_by_key(|row| matches!(row.action, Action::Create | Action::Update));
    if !rows.is_empty() {
        let room = MOST_BYTES.saturating_sub(text.len());
        let blocks = fit(&rows, |row| resource(row, report.is_drift), room);
        text += &format!("#### {}\n\n{blocks}", tr("Resources"));
    }
    text.trim_end().to_owned() + "\n"
}

fn summary(report: &Report) -> String {
    let counts = counts(report);
    if counts.keys().all(|&(action, _)| action == Action::Noop) {
        return if report.errors.is_empty() {
            format!("{}\n\n", tr("No changes."))
        } else {
            String::new()
        };
    }
    let row = |(&(action, forgets), count): (&(Action, bool), &usize)| {
        let (sign, word, _) =
            if report.is_drift { drift_look(action) } else { look_of(action, forgets) };
        format!("| `{sign}` {word} | {count} |\n")
    };
    let rows: String = counts.iter().map(row).collect();
    format!("| {} | {} |\n|---|--:|\n{rows}\n", tr("Action"), tr("Resources"))
}

/// As many whole blocks as there is room for, and the number of the others.
fn fit<T>(all: &[&T], block: impl Fn(&T) -> String, room: usize) -> String {
    let mut text = String::new();
    for (index, block) in all.iter().map(|it| block(it)).enumerate() {
        if text.len() + block.len() > room {
            return format!("{text}{}: {}\n\n", tr("Left out for lack of room"), all.len() - index);
        }
        text += &block;
    }
    text
}

fn diagnostic(diagnostic: &Diagnostic) -> String {
    let place = diagnostic.place.iter().map(|it| format!("  --> {}:{}", it.file, it.line));
    let help = diagnostic.help.iter().flat_map(|help| help.lines()).map(|line| format!("  {line}"));
    fenced("text", [diagnostic.to_string()].into_iter().chain(place).chain(help))
}

fn resource(row: &Row, is_drift: bool) -> String {
    // A line's `+` or `-` is coloured only in the first column.
    let unindent = |line: &String| {
        let line = strip_str(line).to_string();
        line.strip_prefix("      ").or(line.strip_prefix("    ")).unwrap_or(&line).to_owned()
    };
    let ((_, word, _), entry) = match is_drift {
        true => (drift_look(row.action), drift_entry(row, false)),
        false => (look_of(row.action, row.forgets), entry(row, false)),
    };
    let reason = language::reasons(&row.reasons).into_iter().map(|reason| format!("# {reason}"));
    let lines: Vec<_> = reason.chain(entry.iter().skip(1).map(unindent)).collect();
    let title = format!("{word} {}", code(&row.key.to_string()));
    match lines.is_empty() {
        true => format!("<p>{title}</p>\n\n"),
        false => format!(
            "<details><summary>{title}</summary>\n\n{}</details>\n\n",
            fenced("diff", lines)
        ),
    }
}

/// For a heading, where Markdown is read between tags, and for a block of HTML.
fn code(text: &str) -> String {
    let escape = |c: char| match c.is_alphanumeric() || "/.-".contains(c) {
        true => c.to_string(),
        false => format!("&#{};", u32::from(c)),
    };
    format!("<code>{}</code>", clean(text).chars().take(600).map(escape).collect::<String>())
}

/// Only a longer run of backticks than any inside can end the block.
fn fenced(language: &str, lines: impl IntoIterator<Item = String>) -> String {
    let mut body: String = lines.into_iter().map(|line| format!("{}\n", clean(&line))).collect();
    if body.len() > MOST_BYTES_EACH {
        body.truncate(body.floor_char_boundary(MOST_BYTES_EACH));
        body += "…\n";
    }
    let longest = body.split(|c| c != '`').map(str::len).max().unwrap_or_default();
    let fence = "`".repeat(longest.max(2) + 1);
    format!("{fence}{language}\n{body}{fence}\n\n")
}

#[cfg(test)]
mod tests {
    use delonix_engine::{Shown, ShownDiff};
    use delonix_model::{Code, Key};
    use delonix_plan::Reason;

    use super::*;

    const HOSTILE: &str = "EVIL`|\n```\nEVIL\r````\n</details><img src=EVIL> @EVIL\u{1b}[31m\n~~~";

    fn row(action: Action, text: &str) -> Row {
        let (from, to) = (Shown::Value("old".into()), Shown::Value(text.into()));
        let diffs = vec![ShownDiff { field: text.into(), from, to, hot: true }];
        Row {
            key: Key::new("File", None, "a"),
            action,
            forgets: false,
            diffs: diffs.into(),
            id: Some(text.into()),
            loss: None,
            instance: None,
            sent_along: [text.into()].into(),
            reasons: [Reason::Other(text.into())].into(),
            outcome: None,
        }
    }

    /// The lines that CommonMark would not take for fenced code.
    fn outside_fences(text: &str) -> String {
        let (mut open, mut outside) = (None, String::new());
        for line in text.split(['\n', '\r']) {
            let run = line.trim_start().chars().take_while(|&c| c == '`').count();
            match open {
                Some(length) if run >= length => open = None,
                Some(_) => {}
                None if run >= 3 => open = Some(run),
                None => outside += line,
            }
        }
        assert_eq!(open, None);
        outside
    }

    #[test]
    fn foreign_text_stays_inside_code() {
        let error = Diagnostic::new(Code::Rejected, HOSTILE).help(HOSTILE);
        let rows = vec![row(Action::Update, HOSTILE)];
        let text = report(&Report { rows, errors: vec![error], ..Report::default() });
        assert!(text.contains("@EVIL") && !text.contains('\u{1b}'));
        assert!(!outside_fences(&text).contains("EVIL"), "{text}");
        assert_eq!(code("<a>|@b_`"), "<code>&#60;a&#62;&#124;&#64;b&#95;&#96;</code>");
    }

    #[test]
    fn a_huge_plan_fits_a_comment_and_keeps_its_deletes() {
        let mut rows = vec![row(Action::Create, &"é`".repeat(9000)); 300];
        rows.push(row(Action::Delete, "gone"));
        let errors = vec![Diagnostic::new(Code::Rejected, "`".repeat(100_000)); 50];
        let text = report(&Report { rows, warnings: errors.clone(), errors, ..Report::default() });
        assert!(text.len() < 65_536, "{}", text.len());
        let outside = outside_fences(&text);
        assert!(
            outside.contains("create | 300 |") && outside.contains("<summary>delete"),
            "{outside}"
        );
        assert!(outside.contains("Left out for lack of room"));
    }
}
