//! What a document says of itself, beside its spec.

use std::borrow::Cow;
use std::sync::LazyLock;
use std::time::Duration;

use schemars::{JsonSchema, SchemaGenerator, json_schema};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::{Empty, Fields, Labels};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", default)]
pub struct Metadata {
    /// Names and values that selectors match.
    #[serde(skip_serializing_if = "is_default")]
    pub labels: Labels,
    /// Notes for people and other programs.
    #[serde(skip_serializing_if = "is_default")]
    pub annotations: Labels,
    /// Resources to converge first and remove last, each as `Kind/name` or `Kind/namespace/name`.
    #[serde(skip_serializing_if = "is_default")]
    pub depends_on: Vec<String>,
    /// Its earlier name, as `Kind/name` or `Kind/namespace/name`. It keeps what it had under that.
    #[serde(skip_serializing_if = "is_default")]
    pub moved_from: Option<String>,
    /// Which of the endpoints that its Kind is granted the resource is on.
    #[serde(skip_serializing_if = "is_default")]
    pub endpoint: Option<String>,
    /// What may be done to the resource.
    #[serde(skip_serializing_if = "is_default")]
    pub lifecycle: Lifecycle,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", default, deny_unknown_fields)]
pub struct Lifecycle {
    /// Refuse to replace or delete the resource, even after its document is gone.
    #[serde(skip_serializing_if = "is_default")]
    pub protect: bool,
    /// Let a delete only forget the resource.
    #[serde(skip_serializing_if = "is_default")]
    pub keep: bool,
    /// `allow` stands for `--replace`, where that destroys no data.
    #[serde(skip_serializing_if = "is_default")]
    pub replace: ReplacePolicy,
    /// A replace makes the new resource, updates its users, and only then removes the old one.
    #[serde(skip_serializing_if = "is_default")]
    pub create_first: bool,
    /// Only read the resource, for its outputs and fields. With `optional` it may be missing.
    #[serde(skip_serializing_if = "is_default")]
    pub observe: Observation,
    /// Fields that are set at creation and never compared, such as `content` or `limits.cpu`.
    #[serde(skip_serializing_if = "is_default")]
    pub ignore: Vec<String>,
    /// `report` stops `watch` from reverting a change made by hand.
    #[serde(skip_serializing_if = "is_default")]
    pub drift: DriftPolicy,
    /// How long one change may take, such as `30s` or `5m`.
    #[serde(skip_serializing_if = "is_default")]
    pub timeout: Option<Period>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub enum ReplacePolicy {
    #[default]
    Refuse,
    Allow,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub enum DriftPolicy {
    #[default]
    Revert,
    Report,
}

/// Written `false`, `true` or `optional`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "Value", into = "Value")]
pub enum Observation {
    #[default]
    Managed,
    Required,
    Optional,
}

impl TryFrom<Value> for Observation {
    type Error = &'static str;

    fn try_from(written: Value) -> Result<Self, Self::Error> {
        match delonix_expr::boolean(&written) {
            Some(observes) => Ok(if observes { Self::Required } else { Self::Managed }),
            None if written == "optional" => Ok(Self::Optional),
            None => Err("`observe` is true, false or optional"),
        }
    }
}

impl From<Observation> for Value {
    fn from(observation: Observation) -> Self {
        match observation {
            Observation::Optional => "optional".into(),
            other => (other == Observation::Required).into(),
        }
    }
}

impl JsonSchema for Observation {
    fn schema_name() -> Cow<'static, str> {
        "Observation".into()
    }

    fn json_schema(_: &mut SchemaGenerator) -> schemars::Schema {
        json_schema!({ "type": ["boolean", "string"], "examples": [true, "optional"] })
    }
}

impl Empty for Metadata {
    fn empty() -> &'static Self {
        static EMPTY: LazyLock<Metadata> = LazyLock::new(Metadata::default);
        &EMPTY
    }
}

impl Metadata {
    pub fn is_lookup(&self) -> bool {
        self.lifecycle.observe != Observation::Managed
    }

    pub fn to_fields(&self) -> Fields {
        match serde_json::to_value(self) {
            Ok(Value::Object(fields)) => fields,
            _ => Fields::new(),
        }
    }
}

pub(crate) fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}

/// A length of time, written with its unit.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct Period(pub Duration);

impl Period {
    /// Keeps every deadline that is worked out from a period in range.
    const LONGEST: Duration = Duration::from_secs(365 * 24 * 3600);
}

impl std::str::FromStr for Period {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        match humantime::parse_duration(text) {
            Ok(duration) if duration <= Self::LONGEST => Ok(Self(duration)),
            Ok(_) => Err(format!("{text:?} is more than a year")),
            Err(_) => Err(format!("{text:?} is not a length of time, such as 30s or 5m")),
        }
    }
}

impl TryFrom<String> for Period {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        text.parse()
    }
}

impl From<Period> for String {
    fn from(period: Period) -> Self {
        humantime::format_duration(period.0).to_string()
    }
}

impl JsonSchema for Period {
    fn schema_name() -> Cow<'static, str> {
        "Period".into()
    }

    fn json_schema(_: &mut SchemaGenerator) -> schemars::Schema {
        json_schema!({ "type": "string", "examples": ["30s", "5m"] })
    }
}
