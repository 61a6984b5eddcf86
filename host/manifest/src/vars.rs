//! The values of `${var.NAME}`.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use delonix_model::{Code, Diagnostic};
use serde_json::Value;

#[derive(Clone)]
pub struct Var {
    /// The error says why there is none, which matters only if the variable is used.
    pub value: Result<Value, String>,
    pub sensitive: bool,
    /// It comes from a file that others may not read.
    pub is_private: bool,
    pub file: Option<PathBuf>,
    /// What set it, if `vars` at the top of delonix.yaml does not declare it.
    pub stray_from: Option<String>,
    pub is_used: Arc<AtomicBool>,
}

#[derive(Clone, Default)]
pub struct Vars(pub BTreeMap<String, Var>);

impl Vars {
    /// A variable stays sensitive, wherever its value comes from.
    pub fn set(&mut self, name: String, value: Value, source: &str) {
        let stray = || Var { stray_from: Some(source.into()), ..Var::plain(Value::Null) };
        self.0.entry(name).or_insert_with(stray).value = Ok(value);
    }

    /// Another variable that `name` may be a slip for. Two that differ in their digits are both meant.
    pub(crate) fn nearest(&self, name: &str) -> Option<&str> {
        let stem = |name: &str| name.replace(|c: char| c.is_ascii_digit(), "");
        let others = self
            .0
            .iter()
            .filter(|(other, var)| var.stray_from.is_none() && stem(other) != stem(name));
        delonix_expr::suggest(name, others.map(|(other, _)| other.as_str()))
    }

    pub(crate) fn is_used(&self, name: &str) -> bool {
        self.0.get(name).is_some_and(|var| var.is_used.load(Ordering::Relaxed))
    }

    pub fn get(&self, name: &str) -> Result<&Var, String> {
        let found = self.0.get(name).inspect(|var| var.is_used.store(true, Ordering::Relaxed));
        found.ok_or_else(|| match delonix_expr::suggest(name, self.0.keys().map(String::as_str)) {
            Some(near) => format!("there is no variable `{name}`; did you mean `{near}`?"),
            None => format!(
                "there is no variable `{name}`; set it under `vars` in delonix.yaml, or with \
                     `--var {name}=VALUE`"
            ),
        })
    }

    pub fn sensitive_values(&self) -> impl Iterator<Item = &Value> {
        self.0.values().filter(|var| var.sensitive).filter_map(|var| var.value.as_ref().ok())
    }

    /// Each variable that is set but not declared, and whose name is close to another's, with the
    /// error that it is if no document uses it.
    pub(crate) fn strays(&self) -> impl Iterator<Item = (&str, Diagnostic)> {
        self.0.iter().filter_map(|(name, var)| {
            let (source, near) = (var.stray_from.as_ref()?, self.nearest(name)?);
            let message = format!("{source} sets `{name}`, which nothing declares or uses");
            let help =
                format!("did you mean `{near}`? If not, declare it under `vars` in delonix.yaml");
            Some((name.as_str(), Diagnostic::new(Code::MisspeltVariable, message).help(help)))
        })
    }
}

impl Var {
    pub fn plain(value: Value) -> Self {
        Self {
            value: Ok(value),
            sensitive: false,
            is_private: false,
            file: None,
            stray_from: None,
            is_used: Arc::default(),
        }
    }
}
