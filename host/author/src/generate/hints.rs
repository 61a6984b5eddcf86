//! What a person says of an API, where its description is silent or wrong.

use std::collections::BTreeMap;

use delonix_model::{Code, Diagnostic, Errors, Fields, Schema, overlay, read_typed};
use delonix_yaml::Source;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;

#[derive(Default, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", default, deny_unknown_fields)]
struct HintsFile {
    version: Option<String>,
    description: Option<String>,
    base: String,
    only: bool,
    prose: Option<bool>,
    all: ResourceHints,
    resources: BTreeMap<String, ResourceHints>,
}

#[derive(Clone, Default, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", default, deny_unknown_fields)]
pub struct ResourceHints {
    pub path: Option<String>,
    pub omit: bool,
    pub description: Option<String>,
    /// Each operation is `METHOD /path`, or `none`.
    pub create: Option<String>,
    pub read: Option<String>,
    pub update: Option<String>,
    pub delete: Option<String>,
    pub list: Option<String>,
    pub id: Option<String>,
    pub key: Option<Vec<String>>,
    pub parameters: BTreeMap<String, String>,
    pub envelope: Option<String>,
    pub absent: Vec<u16>,
    pub write: Option<WriteMode>,
    pub constants: Fields,
    pub paginate: Option<Fields>,
    pub query: Option<Fields>,
    /// An item of its listing has all that a read gives.
    pub whole: Option<bool>,
    pub within: Vec<Value>,
    pub listed_when: Option<String>,
    pub setting: bool,
    pub loses: Option<String>,
    pub outputs: Option<Vec<String>>,
    pub issued: Vec<String>,
    pub after: Vec<Value>,
    pub needs: Vec<Value>,
    pub pick: Option<Vec<String>>,
    pub fields: BTreeMap<String, Fields>,
}

/// What an update does with the fields that it leaves out.
#[derive(Clone, Copy, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub enum WriteMode {
    Merge,
    /// It keeps them, and a field that is sent unchanged may still do harm.
    Changes,
    /// It erases them.
    Replace,
    /// It erases them, and those that the Kind does not know too.
    ReadFirst,
}

/// Those of several files, each laid over the ones before.
#[derive(Default)]
pub struct Hints {
    pub version: Option<String>,
    pub description: Option<String>,
    pub(super) base: String,
    /// Only the resources that are named are generated.
    pub(super) only: bool,
    /// Descriptions and examples are copied.
    pub(super) prose: bool,
    written: Fields,
}

impl Hints {
    /// Each file is its name and its bytes.
    pub fn read(files: Vec<(String, Vec<u8>)>) -> Result<Self, Errors> {
        let schema = Schema::new(schemars::schema_for!(HintsFile).to_value()).map_err(bad)?;
        let mut written = Fields::new();
        for (name, bytes) in files {
            let source = Source::decode(&name, bytes).map_err(Diagnostic::from)?;
            for document in delonix_yaml::parse(&source, &Default::default()) {
                let mut document = document.map_err(Diagnostic::from)?;
                let findings = schema.conform(&mut document.value, &[], &[]);
                delonix_model::refuse_any(
                    findings.into_iter().map(|it| it.locate(&document.map)).collect(),
                )?;
                overlay(&mut written, document.value.as_object().cloned().unwrap_or_default());
            }
        }
        let HintsFile { version, description, base, only, prose, .. } =
            read_typed(&schema, written.clone().into())
                .map_err(|it| Errors::from_iter(it.into_iter().map(|it| bad(it.message))))?;
        Ok(Self { version, description, base, only, prose: prose.unwrap_or(true), written })
    }

    pub(super) fn resources(&self) -> impl Iterator<Item = (&String, &Value)> {
        self.written.get("resources").and_then(Value::as_object).into_iter().flatten()
    }

    pub(super) fn names(&self, resource: &str) -> bool {
        self.resources().any(|(name, _)| name == resource)
    }

    /// A resource's own, laid over those for all. The hints for fields are given apart: first those for all.
    pub(super) fn of(
        &self,
        resource: &str,
    ) -> Result<(ResourceHints, BTreeMap<String, Fields>), Diagnostic> {
        let mut merged =
            self.written.get("all").and_then(Value::as_object).cloned().unwrap_or_default();
        let general = merged.remove("fields").map(serde_json::from_value).transpose();
        let own =
            self.resources().find(|(name, _)| *name == resource).and_then(|(_, it)| it.as_object());
        merged.extend(own.cloned().unwrap_or_default());
        merged.retain(|_, value| !value.is_null());
        let unusable = |error| bad(format!("the hints for `{resource}` cannot be used: {error}"));
        Ok((
            serde_json::from_value(merged.into()).map_err(unusable)?,
            general.map_err(unusable)?.unwrap_or_default(),
        ))
    }
}

pub fn bad(message: impl Into<String>) -> Diagnostic {
    Diagnostic::new(Code::BadSpec, message)
}

/// A `*` stands for any text, and a `?` for one character.
pub fn matches(pattern: &str, name: &str) -> bool {
    wildmatch::WildMatch::new(pattern).matches(name)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_star_stands_for_any_text_at_one_end_or_both() {
        for pattern in ["*", "**", "has*", "*url", "*_web_*", "*has_web_url*", "has_web_url"] {
            assert!(matches(pattern, "has_web_url"), "{pattern}");
        }
        for pattern in ["web*", "*web", "*api*", "web"] {
            assert!(!matches(pattern, "has_web_url"), "{pattern}");
        }
    }
}
