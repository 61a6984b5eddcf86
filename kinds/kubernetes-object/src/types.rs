//! Giving each scalar of an object the type of its field, by the server's OpenAPI document.

use delonix_sdk::prelude::*;

use crate::spec::KubernetesObject;
use crate::{api, scalar};

struct Typing<'a> {
    schemas: &'a Value,
    unquoted: &'a [String],
}

/// `body` is the object as the server gets it.
pub fn apply(object: &KubernetesObject, body: &mut Value) -> Result<()> {
    let path = format!("/openapi/v3{}", api::root(&object.api_version));
    let unpublished =
        || Error::transient("the cluster has not published the schema of its type yet");
    let response = api::get(&path).send()?;
    if response.status == 404 {
        return Err(unpublished());
    }
    let document = api::answer(response)?;
    let schemas = &document["components"]["schemas"];
    let version = object.api_version.rsplit('/').next().unwrap_or_default();
    let own = json!({ "group": object.group(), "kind": object.kind, "version": version });
    let describes = |schema: &&Value| {
        schema["x-kubernetes-group-version-kind"].as_array().is_some_and(|all| all.contains(&own))
    };
    let schema = schemas.as_object().and_then(|all| all.values().find(describes));
    let schema = schema.ok_or_else(unpublished)?;
    Typing { schemas, unquoted: object.unquoted() }.walk(body, schema, "");
    Ok(())
}

impl Typing<'_> {
    fn walk(&self, value: &mut Value, schema: &Value, pointer: &str) {
        let reference = schema["$ref"].as_str().or(schema["allOf"][0]["$ref"].as_str());
        let name = reference.and_then(|it| it.strip_prefix("#/components/schemas/"));
        let schema = name.map_or(schema, |name| &self.schemas[name]);
        let retyped = match (&mut *value, schema["type"].as_str()) {
            (Value::Object(map), _) => {
                for (key, item) in map {
                    let own = schema["properties"].get(key);
                    let pointer =
                        format!("{pointer}/{}", key.replace('~', "~0").replace('/', "~1"));
                    self.walk(item, own.unwrap_or(&schema["additionalProperties"]), &pointer);
                }
                None
            }
            (Value::Array(items), _) => {
                for (index, item) in items.iter_mut().enumerate() {
                    self.walk(item, &schema["items"], &format!("{pointer}/{index}"));
                }
                None
            }
            (other, Some("string")) => scalar::text(other).map(Value::from),
            (Value::String(text), Some("boolean" | "integer" | "number")) => scalar::unquoted(text),
            // Only the quotes can tell what is meant where any type will do.
            (Value::String(text), _) if self.unquoted.iter().any(|it| it == pointer) => {
                scalar::unquoted(text)
            }
            _ => None,
        };
        if let Some(retyped) = retyped {
            *value = retyped;
        }
    }
}
