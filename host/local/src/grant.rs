//! What the operator allows a Kind.

use std::borrow::Cow;

use delonix_model::{Effects, Fields, Form};
use delonix_runtime::Component;
use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::de::Error;
use serde::{Deserialize, Deserializer, Serialize};
use serde_json::{Value, json};

use crate::capabilities;
use crate::capabilities::files::{Files, GrantedPaths};
use crate::capability::{Capability, typed};
use crate::grantee::without_blanks;

/// What one Kind may do. Whatever is not written here is denied.
#[derive(Clone, Debug, Default, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase", default)]
#[schemars(deny_unknown_fields)]
pub struct Grant {
    #[serde(flatten)]
    capabilities: CapabilityGrants,
    /// For a policy: the Kinds whose documents it sees, and may refuse. `*` is every Kind.
    pub admits: Vec<String>,
    /// The Kinds that it may rewrite its documents into.
    pub lowers_to: Vec<String>,
    /// Under the operator: the namespaces whose objects may use the Kind; by default, all.
    pub namespaces: Vec<String>,
    /// Whether it may take the place of the stock Kind of the same name.
    #[serde(rename = "override")]
    pub overrides: bool,
}

impl Grant {
    pub fn of<C: Capability>(&self) -> C::Grant {
        typed::<C>(self.for_interface(C::INTERFACE)).unwrap_or_default()
    }

    /// Null if it has none.
    pub(crate) fn for_interface(&self, interface: &str) -> &Value {
        self.capabilities.0.get(interface).unwrap_or(&Value::Null)
    }

    /// As it would be written, less the parts that allow nothing.
    pub fn to_fields(&self) -> Fields {
        match without_blanks(json!(self)) {
            Some(Value::Object(fields)) => fields,
            _ => Fields::new(),
        }
    }

    /// The least that a component's imports and form call for, with examples for what only the
    /// operator knows.
    pub fn example(component: &Component) -> Self {
        let imported = capabilities::imported_by(component);
        let examples = imported.map(|it| (it.interface.into(), (it.example_grant)(component)));
        Self {
            capabilities: CapabilityGrants(examples.collect()),
            admits: Vec::from_iter(component.is_policy().then(|| "KIND".into())),
            lowers_to: match &component.facts().form {
                Form::Sugar(kinds) | Form::Compat(kinds) => kinds.clone(),
                Form::Aggregate => vec!["*".into()],
                Form::Primary(_) | Form::Sunset { .. } => Vec::new(),
            },
            ..Self::default()
        }
    }

    /// What takes its place under `kind test`. It has no capability with one of the `barred` effects.
    pub fn for_tests(&self, barred: Effects) -> Self {
        let usable = capabilities::ALL.iter().filter(|it| !it.effects.intersects(barred));
        let grants = usable
            .map(|it| (it.interface.into(), (it.test_grant)(self.for_interface(it.interface))));
        let capabilities = CapabilityGrants(grants.collect());
        Self { capabilities, lowers_to: vec!["*".into()], ..Self::default() }
    }
}

impl GrantedPaths {
    pub fn of<'a>(grants: impl Iterator<Item = &'a Grant>) -> Self {
        let files = grants.map(Grant::of::<Files>);
        Self(files.flat_map(|it| it.read.into_iter().chain(it.write)).collect())
    }
}

/// The grants of single capabilities, by interface. Each is valid for its capability.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
struct CapabilityGrants(Fields);

impl<'de> Deserialize<'de> for CapabilityGrants {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let mut grants = Fields::deserialize(deserializer)?;
        for (name, grant) in &mut grants {
            let capability = capabilities::named(name).filter(|it| it.grant_about.is_some());
            let capability =
                capability.ok_or_else(|| D::Error::custom(format!("unknown field `{name}`")))?;
            *grant = (capability.read_grant)(grant).map_err(D::Error::custom)?;
        }
        Ok(Self(grants))
    }
}

impl JsonSchema for CapabilityGrants {
    fn schema_name() -> Cow<'static, str> {
        "CapabilityGrants".into()
    }

    fn json_schema(generator: &mut SchemaGenerator) -> Schema {
        let mut properties = Fields::new();
        for capability in capabilities::ALL {
            let Some(about) = capability.grant_about else { continue };
            let mut schema = (capability.grant_schema)(generator);
            schema.insert("description".into(), about.into());
            schema.insert(
                "default".into(),
                (capability.read_grant)(&Value::Null).unwrap_or_default(),
            );
            properties.insert(capability.interface.into(), schema.into());
        }
        json_schema!({ "type": "object", "properties": properties })
    }
}
