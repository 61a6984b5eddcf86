//! `explain`, of an error code.

use delonix_model::{Code, Diagnostic, Errors};
use serde_json::{Value, json};

use crate::codes::{Meaning, meaning};
use crate::commands::{Context, Exit};
use crate::language::Language;
use crate::render;
use crate::render::style::{STRONG, paint};
use crate::render::tr;

/// Answers `explain DX-1203` and `explain DX`. `None` if the topic does not look like a code.
pub fn explain(context: &Context, topic: &str) -> Option<Result<Exit, Errors>> {
    let topic = topic.to_ascii_uppercase();
    let digits = topic.strip_prefix("DX-").or(topic.strip_prefix("DX")).unwrap_or(&topic);
    if topic.is_empty() || !digits.bytes().all(|byte| byte.is_ascii_digit()) {
        return None;
    }
    if digits.is_empty() {
        list(context);
    } else if let Some(code) = digits.parse().ok().and_then(Code::from_number) {
        show(context, code);
    } else {
        return Some(Err(unknown(digits).into()));
    }
    Some(Ok(Exit::Done))
}

fn list(context: &Context) {
    let mut codes = Code::ALL.to_vec();
    codes.sort();
    if !context.print_items(codes.iter().copied().map(item)) {
        let row =
            |code: Code| vec![code.to_string(), meaning(code, Language::current()).title.into()];
        render::print_rows(&[tr("CODE"), tr("TITLE")], codes.into_iter().map(row).collect());
    }
}

fn show(context: &Context, code: Code) {
    if context.wants_json() {
        return render::print_json(&item(code));
    }
    let Meaning { title, cause, remedy } = meaning(code, Language::current());
    let title = paint(STRONG, format!("{code}: {title}"));
    render::print(&format!("{title}\n\n{}: {cause}\n{}: {remedy}\n", tr("Cause"), tr("Remedy")));
}

/// JSON is the same in every language, so it holds them all.
fn item(code: Code) -> Value {
    let Meaning { title, cause, remedy } = meaning(code, Language::En);
    json!({
        "code": code.to_string(), "title": title, "cause": cause, "remedy": remedy,
        "pt": meaning(code, Language::Pt),
    })
}

fn unknown(digits: &str) -> Diagnostic {
    let error = Diagnostic::new(Code::Usage, format!("there is no code DX-{digits}"));
    let number: u32 = digits.parse().unwrap_or(u32::MAX);
    let distance = |code: &Code| (*code as u32).abs_diff(number);
    match Code::ALL.iter().copied().min_by_key(distance).filter(|code| distance(code) < 100) {
        Some(near) => error.help(format!("did you mean `{near}`? `explain DX` lists them all")),
        None => error.help("`explain DX` lists them all"),
    }
}
