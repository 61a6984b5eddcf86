//! JSON, which may have comments.

use delonix_sdk::prelude::*;
use jsonc_parser::cst::{CstInputValue, CstObject, CstRootNode};

use crate::format::{Format, Setting, look_up, not_a_map};

pub struct Json;

fn parse(text: &str) -> Result<CstRootNode> {
    CstRootNode::parse(text, &Default::default())
        .map_err(|error| Error::failed(format!("it is not JSON: {error}")))
}

fn input(value: &Value) -> CstInputValue {
    match value {
        Value::Null => CstInputValue::Null,
        Value::Bool(value) => CstInputValue::Bool(*value),
        Value::Number(number) => CstInputValue::Number(number.to_string()),
        Value::String(text) => CstInputValue::String(text.clone()),
        Value::Array(items) => CstInputValue::Array(items.iter().map(input).collect()),
        Value::Object(map) => {
            CstInputValue::Object(map.iter().map(|(name, it)| (name.clone(), input(it))).collect())
        }
    }
}

/// The object that holds the key, and the key's own name.
fn parent<'a>(root: &CstRootNode, key: &[&'a str]) -> Result<(CstObject, &'a str)> {
    let (name, parents) = key.split_last().ok_or_else(|| not_a_map(""))?;
    let top = root.object_value_or_create();
    let parent = parents.iter().fold(top, |object, name| object?.object_value_or_create(name));
    Ok((parent.ok_or_else(|| not_a_map(name))?, name))
}

/// Readers differ in which of two they take.
fn refuse_duplicates(root: &CstRootNode, key: &[&str]) -> Result<()> {
    let mut object = root.object_value();
    for name in key {
        let names = object
            .iter()
            .flat_map(CstObject::properties)
            .filter_map(|it| it.name()?.decoded_value().ok());
        if names.filter(|it| it == name).count() > 1 {
            return Err(Error::failed(format!("it sets `{name}` twice")));
        }
        object = object.and_then(|it| it.object_value(name));
    }
    Ok(())
}

impl Format for Json {
    fn get(&self, text: &str, key: &[&str]) -> Result<Option<Setting>> {
        let root = parse(text)?;
        refuse_duplicates(&root, key)?;
        let root = root.to_serde_value().unwrap_or_default();
        Ok(look_up(&root, key)?.map(|value| Setting { value: value.clone(), written: None }))
    }

    fn set(&self, text: &str, key: &[&str], setting: &Setting) -> Result<String> {
        let root = parse(text)?;
        let (object, name) = parent(&root, key)?;
        match object.get(name) {
            Some(property) => property.set_value(input(&setting.value)),
            None => _ = object.append(name, input(&setting.value)),
        }
        Ok(root.to_string())
    }

    fn remove(&self, text: &str, key: &[&str]) -> Result<String> {
        let root = parse(text)?;
        let (object, name) = parent(&root, key)?;
        object.get(name).into_iter().for_each(|property| property.remove());
        Ok(root.to_string())
    }
}
