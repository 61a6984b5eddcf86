//! JSON as it crosses the contract, where a null field is an unset one.

use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value};

use crate::{Error, Result};

/// A JSON object: a spec, metadata or outputs.
pub type Fields = Map<String, Value>;

/// The empty string stands for null.
pub fn parse(text: &str) -> Result<Value> {
    Ok(if text.is_empty() { Value::Null } else { serde_json::from_str(text)? })
}

pub fn parse_object(text: &str) -> Result<Fields> {
    if text == "{}" { Ok(Fields::new()) } else { object(parse(text)?) }
}

pub fn parse_list(text: &str) -> Result<Vec<Value>> {
    match parse(text)? {
        Value::Null => Ok(Vec::new()),
        Value::Array(items) => Ok(items),
        _ => Err(Error::failed("expected a JSON list")),
    }
}

pub fn parse_spec<S: DeserializeOwned>(text: &str) -> Result<S> {
    S::deserialize(Value::Object(parse_object(text)?))
        .map_err(|error| Error::invalid(format!("the spec does not fit this Kind: {error}")))
}

pub fn to_fields(spec: &impl Serialize) -> Result<Fields> {
    object(serde_json::to_value(spec)?)
}

pub fn text(fields: Fields) -> String {
    let mut value = Value::Object(fields);
    drop_nulls(&mut value);
    value.to_string()
}

/// The unescaped steps of a JSON Pointer.
pub fn steps(pointer: &str) -> impl Iterator<Item = String> {
    pointer.split('/').skip(1).map(|step| step.replace("~1", "/").replace("~0", "~"))
}

fn object(mut value: Value) -> Result<Fields> {
    drop_nulls(&mut value);
    match value {
        Value::Null => Ok(Fields::new()),
        Value::Object(fields) => Ok(fields),
        _ => Err(Error::failed("expected a JSON object")),
    }
}

fn drop_nulls(value: &mut Value) {
    match value {
        Value::Object(fields) => fields.retain(|_, field| {
            drop_nulls(field);
            !field.is_null()
        }),
        Value::Array(items) => items.iter_mut().for_each(drop_nulls),
        _ => {}
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn null_fields_are_dropped_at_every_depth_and_null_items_are_kept() {
        let fields = parse_object(r#"{"a":null,"b":[null,{"c":null}]}"#).unwrap();
        assert_eq!(text(fields), r#"{"b":[null,{}]}"#);
    }

    #[test]
    fn a_spec_of_the_wrong_shape_is_invalid() {
        let error = parse_spec::<std::collections::BTreeMap<String, u8>>(r#"{"a":"x"}"#);
        assert_eq!(error.unwrap_err().class(), crate::ErrorClass::Invalid);
    }
}
