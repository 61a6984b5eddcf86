//! The ways in which a server rewrites a value, and still means the same.

use serde::{Deserialize, Serialize};
use serde_json::Value;

/// They apply in this order, however they are listed.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum NormalForm {
    Trimmed,
    /// The text may or may not start with this.
    Prefix(String),
    Suffix(String),
    Case,
    /// Such as `1h`, `60m` and 3600.
    Duration,
    /// Such as `1.50` and 1.5.
    Number,
}

impl NormalForm {
    /// From one form, or a list of them.
    pub fn all_of(written: &Value) -> Option<Vec<Self>> {
        let listed = written.as_array().map_or(std::slice::from_ref(written), Vec::as_slice);
        let mut forms =
            listed.iter().map(|it| Self::deserialize(it).ok()).collect::<Option<Vec<_>>>()?;
        forms.sort();
        Some(forms)
    }

    fn apply(&self, text: String) -> String {
        let number = || text.parse::<f64>().ok();
        let seconds = || humantime::parse_duration(&text).ok().map(|it| it.as_secs_f64());
        match self {
            Self::Trimmed => text.trim().into(),
            Self::Prefix(prefix) => text.strip_prefix(prefix).unwrap_or(&text).into(),
            Self::Suffix(suffix) => text.strip_suffix(suffix).unwrap_or(&text).into(),
            Self::Case => text.to_lowercase(),
            Self::Duration => number().or_else(seconds).map(|it| it.to_string()).unwrap_or(text),
            // A float would round a long id.
            Self::Number if let Ok(whole) = text.parse::<i128>() => whole.to_string(),
            Self::Number => number().map(|it| it.to_string()).unwrap_or(text),
        }
    }
}

/// One spelling for all the values that mean the same. A list's items each get theirs.
pub fn normalise(value: &Value, forms: &[NormalForm]) -> Value {
    let text = match value {
        _ if forms.is_empty() => return value.clone(),
        Value::Array(items) => return items.iter().map(|item| normalise(item, forms)).collect(),
        Value::String(text) => text.clone(),
        Value::Number(number) => number.to_string(),
        _ => return value.clone(),
    };
    forms.iter().fold(text, |text, form| form.apply(text)).into()
}

/// Whether it is what a server shows in place of a secret.
pub fn is_mask(text: &str) -> bool {
    let word = text.trim_matches(['*', '<', '>', '[', ']', '(', ')', '_']);
    text.len() >= 4 && text.chars().all(|c| "*•".contains(c))
        || word != text
            && ["redacted", "hidden", "masked"].iter().any(|it| word.eq_ignore_ascii_case(it))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn values_are_the_same_only_by_their_forms() {
        for (forms, one, same, other) in [
            (json!("trimmed"), json!(" a b\n"), json!("a b"), json!("A b")),
            (
                json!(["case", { "prefix": "#" }]),
                json!("#00AAFF"),
                json!("00aaff"),
                json!("00aafe"),
            ),
            (json!({ "suffix": "." }), json!(["a.org."]), json!(["a.org"]), json!(["a.or"])),
            (json!("duration"), json!("1h30m"), json!(5400), json!("90")),
            (json!("duration"), json!("1h0m0s"), json!("3600"), json!("never")),
            (json!("number"), json!("1.50"), json!(1.5), json!(15)),
            (
                json!("number"),
                json!("9007199254740993"),
                json!(9007199254740993_u64),
                json!(9007199254740992_u64),
            ),
        ] {
            let normal = |value| normalise(value, &NormalForm::all_of(&forms).unwrap());
            assert_eq!(normal(&one), normal(&same));
            assert_ne!(normal(&one), normal(&other));
        }
    }
}
