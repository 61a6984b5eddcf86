use delonix_sdk::prelude::*;
use toml_edit::{DocumentMut, Item, Table, TableLike, Value as TomlValue};

use crate::format::{Format, Setting, not_a_map};

pub struct Toml;

fn parse(text: &str) -> Result<DocumentMut> {
    // The error's own text would quote the line, which may hold a secret.
    text.parse().map_err(|error: toml_edit::TomlError| {
        Error::failed(format!("it is not TOML: {}", error.message()))
    })
}

fn to_json(value: &TomlValue) -> Value {
    match value {
        TomlValue::String(it) => json!(it.value()),
        TomlValue::Integer(it) => json!(it.value()),
        TomlValue::Float(it) => json!(it.value()),
        TomlValue::Boolean(it) => json!(it.value()),
        TomlValue::Datetime(it) => json!(it.value().to_string()),
        TomlValue::Array(items) => items.iter().map(to_json).collect(),
        TomlValue::InlineTable(table) => {
            table.iter().map(|(name, it)| (name, to_json(it))).collect()
        }
    }
}

fn to_toml(value: &Value) -> TomlValue {
    match value {
        Value::Null => "".into(),
        Value::Bool(it) => (*it).into(),
        Value::Number(it) => {
            it.as_i64().map_or_else(|| it.as_f64().unwrap_or_default().into(), Into::into)
        }
        Value::String(it) => it.into(),
        Value::Array(items) => items.iter().map(to_toml).collect(),
        Value::Object(map) => map.iter().map(|(name, it)| (name, to_toml(it))).collect(),
    }
}

/// The table that holds the key, and the key's own name.
fn parent<'a, 'k>(
    root: &'a mut DocumentMut,
    key: &[&'k str],
) -> Result<(&'a mut dyn TableLike, &'k str)> {
    let (name, parents) = key.split_last().ok_or_else(|| not_a_map(""))?;
    let mut item = root.as_item_mut();
    for parent in parents {
        let mut table = Table::new();
        table.set_implicit(true);
        let new = if item.is_inline_table() {
            Item::Value(table.into_inline_table().into())
        } else {
            Item::Table(table)
        };
        item =
            item.as_table_like_mut().ok_or_else(|| not_a_map(parent))?.entry(parent).or_insert(new);
    }
    Ok((item.as_table_like_mut().ok_or_else(|| not_a_map(name))?, name))
}

impl Format for Toml {
    fn get(&self, text: &str, key: &[&str]) -> Result<Option<Setting>> {
        let mut root = parse(text)?;
        let (table, name) = parent(&mut root, key)?;
        let value = table.get(name).cloned().and_then(|item| item.into_value().ok());
        Ok(value.map(|it| Setting {
            value: to_json(&it),
            written: Some(it.decorated("", "").to_string()),
        }))
    }

    fn set(&self, text: &str, key: &[&str], setting: &Setting) -> Result<String> {
        let mut root = parse(text)?;
        let (table, name) = parent(&mut root, key)?;
        let written = setting.written.as_ref().and_then(|it| it.parse().ok());
        let mut value = written.unwrap_or_else(|| to_toml(&setting.value));
        match table.get_mut(name) {
            Some(Item::Value(old)) => {
                *value.decor_mut() = old.decor().clone();
                *old = value;
            }
            Some(Item::Table(_) | Item::ArrayOfTables(_)) => {
                return Err(Error::failed(format!("`{name}` is a table: set its keys one by one")));
            }
            _ => _ = table.insert(name, Item::Value(value)),
        }
        Ok(root.to_string())
    }

    fn remove(&self, text: &str, key: &[&str]) -> Result<String> {
        let mut root = parse(text)?;
        let (table, name) = parent(&mut root, key)?;
        table.remove(name);
        Ok(root.to_string())
    }
}
