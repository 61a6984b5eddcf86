//! What each format of file can do. Text has `\n` at the end of every line, and a key has at least one name.

use delonix_sdk::prelude::*;

#[derive(Serialize, Deserialize)]
pub struct Setting {
    pub value: Value,
    /// As the file spelt it, so that it can be put back to the letter.
    pub written: Option<String>,
}

pub trait Format {
    fn get(&self, text: &str, key: &[&str]) -> Result<Option<Setting>>;

    /// Makes missing parents.
    fn set(&self, text: &str, key: &[&str], setting: &Setting) -> Result<String>;

    fn remove(&self, text: &str, key: &[&str]) -> Result<String>;
}

pub fn not_a_map(name: &str) -> Error {
    Error::failed(format!("what should hold `{name}` is not a map"))
}

/// For a format that is read whole. A null counts as an empty map.
pub fn look_up<'a>(root: &'a Value, key: &[&str]) -> Result<Option<&'a Value>> {
    key.iter().try_fold(Some(root), |parent, name| match parent {
        None | Some(Value::Null) => Ok(None),
        Some(Value::Object(map)) => Ok(map.get(*name)),
        Some(_) => Err(not_a_map(name)),
    })
}
