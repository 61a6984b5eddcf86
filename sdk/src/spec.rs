//! A spec's JSON Schema, with its field marks.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::marker::PhantomData;

use schemars::JsonSchema;
use schemars::generate::SchemaSettings;
use serde_json::Value;

/// A spec, or a struct inside one. Derive it, and mark fields with `#[spec(…)]`:
///
/// | Mark | Meaning |
/// |---|---|
/// | `hot` | It changes live. Any other change is a replace. |
/// | `set` | The order of the list means nothing. |
/// | `sensitive` | It is never shown, and is sealed in the state. |
/// | `write_only` | It cannot be read back, so it is compared with the last applied value. |
/// | `renamed_from = "old"` | The old name still loads. |
///
/// A mark covers everything below its field. A nested struct needs `Spec` only if it has marks of
/// its own; they are found through `Option`, `Box`, lists and maps.
///
/// `kind test` runs the laws on the schema's `examples`. Two that differ let it change each field.
///
/// ```
/// # use delonix_sdk::prelude::*;
/// /// An account on the mail server.
/// #[derive(Serialize, Deserialize, JsonSchema, Spec)]
/// #[schemars(extend("examples" = [
///     { "user": "info", "aliases": ["hello"], "password": "first-secret" },
///     { "user": "sales", "aliases": [], "password": "second-secret" },
/// ]))]
/// struct Mailbox {
///     #[spec(renamed_from = "login")]
///     user: String,
///     #[spec(hot, set)]
///     aliases: Vec<String>,
///     #[spec(hot, sensitive, write_only)]
///     password: Option<String>,
/// }
///
/// let fields = &delonix_sdk::schema::<Mailbox>()["properties"];
/// assert_eq!(fields["user"]["x-delonix-renamed-from"], "login");
/// assert_eq!(fields["password"]["writeOnly"], true);
/// ```
pub trait Spec {
    /// Writes the marks into this type's schema.
    fn mark(_schema: &mut Value) {}
}

/// The schema that the host is given: inlined, marked, and closed on every struct.
pub fn schema<S: Spec + JsonSchema>() -> Value {
    let settings =
        SchemaSettings::draft2020_12().with(|settings| settings.inline_subschemas = true);
    let mut schema = settings.into_generator().into_root_schema_for::<S>().to_value();
    S::mark(&mut schema);
    close(&mut schema, false);
    schema
}

const BRANCHES: [&str; 3] = ["allOf", "anyOf", "oneOf"];

/// `partial` is a branch of a flattened enum, which lists only some of its object's fields.
fn close(schema: &mut Value, partial: bool) {
    let Some(schema) = schema.as_object_mut() else { return };
    let is_object = match schema.get("type") {
        Some(Value::Array(types)) => types.iter().any(|name| name == "object"),
        name => name.is_some_and(|name| name == "object"),
    };
    let has = |keywords: &[&str]| keywords.iter().any(|keyword| schema.contains_key(*keyword));
    let is_map = has(&["additionalProperties", "patternProperties", "unevaluatedProperties"]);
    if is_object && !is_map && !partial {
        let keyword = if has(&BRANCHES) { "unevaluatedProperties" } else { "additionalProperties" };
        schema.insert(keyword.into(), false.into());
    }
    for (keyword, value) in schema {
        match (keyword.as_str(), value) {
            ("properties" | "patternProperties" | "$defs", Value::Object(schemas)) => {
                schemas.values_mut().for_each(|schema| close(schema, false));
            }
            ("items" | "additionalProperties", schema) => close(schema, false),
            ("prefixItems", Value::Array(schemas)) => {
                schemas.iter_mut().for_each(|schema| close(schema, false));
            }
            (keyword, Value::Array(schemas)) if BRANCHES.contains(&keyword) => {
                schemas.iter_mut().for_each(|schema| close(schema, partial || is_object));
            }
            _ => {}
        }
    }
}

impl<S: Spec> Spec for Option<S> {
    fn mark(schema: &mut Value) {
        S::mark(schema);
        let branches = schema.get_mut("anyOf").and_then(Value::as_array_mut);
        branches.into_iter().flatten().for_each(S::mark);
    }
}

impl<S: Spec> Spec for Box<S> {
    fn mark(schema: &mut Value) {
        S::mark(schema);
    }
}

macro_rules! mark_inside {
    ($keyword:literal: $(<$($parameter:ident),*> $container:ty),*) => {$(
        impl<S: Spec, $($parameter),*> Spec for $container {
            fn mark(schema: &mut Value) {
                schema.get_mut($keyword).into_iter().for_each(S::mark);
            }
        }
    )*};
}

mark_inside!("items": <> Vec<S>, <> BTreeSet<S>);
mark_inside!("additionalProperties": <K> BTreeMap<K, S>, <K, H> HashMap<K, S, H>);

/// The schema of one field.
pub fn property<'a>(schema: &'a mut Value, name: &str) -> Option<&'a mut Value> {
    schema.get_mut("properties")?.get_mut(name)
}

/// Writes one mark.
pub fn set(schema: &mut Value, keyword: &str, value: Value) {
    if *schema == true {
        *schema = Value::Object(Default::default());
    }
    if let Some(schema) = schema.as_object_mut() {
        schema.insert(keyword.into(), value);
    }
}

/// Lets the derive call `Spec::mark` on just those field types that have it: method lookup tries
/// `Probe<T>` before `&Probe<T>`.
pub struct Probe<T>(PhantomData<T>);

impl<T> Probe<T> {
    /// The probe of `T`.
    pub const NEW: Self = Self(PhantomData);
}

/// A probe of a type that has `Spec`.
pub trait Marked {
    /// Writes its marks.
    fn mark(&self, schema: &mut Value);
}

impl<S: Spec> Marked for Probe<S> {
    fn mark(&self, schema: &mut Value) {
        S::mark(schema);
    }
}

/// A probe of any other type.
pub trait Unmarked {
    /// Does nothing.
    fn mark(&self, _schema: &mut Value) {}
}

impl<T> Unmarked for &Probe<T> {}

#[cfg(test)]
mod tests {
    use std::collections::BTreeMap;

    use crate::prelude::*;

    #[derive(Serialize, Deserialize, JsonSchema, Spec)]
    #[serde(rename_all = "camelCase")]
    struct Site {
        #[spec(hot, set, renamed_from = "hosts")]
        host_names: Vec<String>,
        logins: Option<Vec<Login>>,
        by_name: BTreeMap<String, Login>,
        #[spec(hot)]
        anything: Value,
        #[serde(flatten)]
        owner: Login,
    }

    #[derive(Serialize, Deserialize, JsonSchema, Spec)]
    struct Login {
        #[serde(rename = "pass")]
        #[spec(sensitive, write_only)]
        password: String,
    }

    #[test]
    fn marks_follow_renames_containers_and_flattening() {
        let fields = &crate::schema::<Site>()["properties"];
        assert_eq!(fields["hostNames"]["x-delonix-hot"], true);
        assert_eq!(fields["hostNames"]["x-delonix-set"], true);
        assert_eq!(fields["hostNames"]["x-delonix-renamed-from"], "hosts");
        assert_eq!(fields["anything"]["x-delonix-hot"], true);
        assert_eq!(fields["logins"].get("x-delonix-hot"), None);
        for password in [
            &fields["pass"],
            &fields["logins"]["items"]["properties"]["pass"],
            &fields["byName"]["additionalProperties"]["properties"]["pass"],
        ] {
            assert_eq!(password["x-delonix-sensitive"], true);
            assert_eq!(password["writeOnly"], true);
        }
    }

    #[test]
    fn structs_are_closed_and_maps_are_not() {
        let schema = crate::schema::<Site>();
        assert_eq!(schema["additionalProperties"], false);
        assert_eq!(schema["properties"]["logins"]["items"]["additionalProperties"], false);
        let entry = &schema["properties"]["byName"]["additionalProperties"];
        assert_eq!(entry["additionalProperties"], false);
    }

    #[test]
    fn a_flattened_enum_keeps_room_for_the_fields_beside_it() {
        #[derive(Serialize, Deserialize, JsonSchema, Spec)]
        struct Check {
            every: u32,
            #[serde(flatten)]
            probe: Probe,
        }
        #[derive(Serialize, Deserialize, JsonSchema)]
        enum Probe {
            Tcp(u16),
            Http(String),
        }
        let schema = crate::schema::<Check>();
        assert_eq!(schema["unevaluatedProperties"], false);
        assert_eq!(schema.get("additionalProperties"), None);
        assert_eq!(schema["oneOf"][0].get("additionalProperties"), None);
    }
}
