//! What the state offers to the Kinds of one stack.

use std::collections::BTreeMap;

use crate::{Fault, FaultClass};

/// Where the records of one stack are kept. A space is a Kind's name, or starts with `/` if it is
/// the host's own. The calls may block.
pub trait Records: Send + Sync {
    fn get(&self, space: &str, key: &str) -> Result<Option<String>, Fault>;
    /// Sorted by key.
    fn list(&self, space: &str, prefix: &str) -> Result<Vec<(String, String)>, Fault>;
    /// Stores `value`, durably, if the record is now `expected`, and says whether it was.
    fn swap(
        &self,
        space: &str,
        key: &str,
        expected: Option<&str>,
        value: Option<&str>,
    ) -> Result<bool, Fault>;
}

pub type SecretValues = BTreeMap<String, String>;

/// Where a stack's secrets are kept. Its calls block.
pub trait Secrets: Send + Sync {
    fn get(&self, name: &str) -> Result<Option<SecretValues>, Fault>;

    /// Deletes the secret for `None`.
    fn set(&self, name: &str, values: Option<SecretValues>) -> Result<(), Fault>;

    fn value(&self, name: &str, key: &str) -> Result<String, Fault> {
        let missing = |message| Fault::new(FaultClass::Invalid, message);
        let mut values =
            self.get(name)?.ok_or_else(|| missing(format!("there is no secret `{name}`")))?;
        values.remove(key).ok_or_else(|| {
            missing(no_key(
                name,
                key,
                values.keys().map(String::as_str).filter(|it| !it.ends_with(crate::PREVIOUS)),
            ))
        })
    }
}

pub fn no_key<'a>(name: &str, key: &str, known: impl Iterator<Item = &'a str>) -> String {
    let known = match Vec::from_iter(known).join("`, `") {
        names if names.is_empty() => "it is empty".into(),
        names => format!("it has `{names}`"),
    };
    format!("the secret `{name}` has no key `{key}`; {known}")
}
