//! The words that findings share.

use jsonptr::Pointer;

const LONGEST_LIST: usize = 12;

pub(super) fn keys(pointer: &str) -> impl Iterator<Item = String> {
    Pointer::parse(pointer).into_iter().flat_map(Pointer::tokens).map(|key| key.decoded().into())
}

/// A field as a person would name it: `rules[0].port`.
pub(super) fn name(pointer: &str) -> String {
    if pointer.is_empty() {
        return "the value".into();
    }
    let step = |key: String| match key.parse::<usize>() {
        Ok(_) => format!("[{key}]"),
        Err(_) => format!(".{key}"),
    };
    let path: String = keys(pointer).map(step).collect();
    format!("`{}`", path.strip_prefix('.').unwrap_or(&path))
}

pub(super) fn did_you_mean(word: &str) -> String {
    format!("did you mean `{word}`?")
}

/// "a, b or c", each once, and cut short if there are many.
pub(super) fn either(all: impl IntoIterator<Item = String>) -> String {
    let mut words = Vec::new();
    for word in all {
        if words.contains(&word) {
            continue;
        }
        if words.len() == LONGEST_LIST {
            words.push("another that the schema lists".into());
            break;
        }
        words.push(word);
    }
    match words.split_last() {
        None => "left out".into(),
        Some((only, [])) => only.clone(),
        Some((last, rest)) => format!("{} or {last}", rest.join(", ")),
    }
}

pub(super) fn count(number: u64, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}
