//! From the bytes of files to a definition, or to every mistake with its line.

use delonix_yaml::{Error, Source, SourceMap, YamlDocument, YamlLimits};
use serde_json::Value;

use crate::definition::Definition;
use crate::field::{Field, FieldShape};
use crate::module::ModuleDefinition;
use crate::node::Mistake;

pub const LARGEST_FILE: usize = 1 << 20;

pub struct Loaded {
    pub definition: Definition,
    /// What [`Definition::read`] needs: the Kind's own document, then those that it borrows from.
    pub documents: Vec<Value>,
}

/// A file is its name and its bytes. `shared` are the files of compound primitives.
pub fn load(own: (&str, &[u8]), shared: &[(String, Vec<u8>)]) -> Result<Loaded, Vec<Error>> {
    let files = shared.iter().map(|(name, bytes)| (name.as_str(), &bytes[..]));
    let (mut values, mut maps, mut errors) = (Vec::new(), Vec::new(), Vec::new());
    for (name, bytes) in [own].into_iter().chain(files) {
        match document(name, bytes) {
            Ok(YamlDocument { mut value, map }) => {
                read_booleans(&mut value, "", &map);
                values.push(value);
                maps.push(map);
            }
            Err(error) => errors.push(*error),
        }
    }
    let ([own, shared @ ..], []) = (&values[..], &errors[..]) else { return Err(errors) };
    let (definition, mut problems) = Definition::salvage(own, shared);
    check_values(&definition.spec, &mut problems);
    if problems.is_empty() {
        let files = [&0].into_iter().chain(&definition.borrows);
        let documents = files.filter_map(|&file| values.get(file).cloned()).collect();
        return Ok(Loaded { definition, documents });
    }
    Err(located(problems, &maps))
}

/// Whether a file is meant as a module, and not as a Kind with steps.
pub fn is_module(bytes: &[u8]) -> bool {
    document("", bytes).is_ok_and(|it| {
        it.value.get("resources").is_some() && it.value.get("provisioner").is_none()
    })
}

pub fn load_module(
    name: &str,
    bytes: &[u8],
) -> Result<(ModuleDefinition, YamlDocument), Vec<Error>> {
    let mut file = document(name, bytes).map_err(|error| vec![*error])?;
    file.value.get_mut("spec").into_iter().for_each(|spec| read_booleans(spec, "/spec", &file.map));
    let (module, mut problems) = ModuleDefinition::salvage(&file.value);
    check_values(&module.spec, &mut problems);
    if problems.is_empty() { Ok((module, file)) } else { Err(located(problems, &[file.map])) }
}

fn located(problems: Vec<Mistake>, maps: &[SourceMap]) -> Vec<Error> {
    let locate = |Mistake { file, pointer, on_key, message, help }| {
        let map = maps.get(file)?;
        // A message quotes the part that it is about.
        let part = || message.split('`').skip(1).step_by(2).find_map(|it| map.part(&pointer, it));
        let is_block = map.span(&pointer).is_some_and(|it| map.source().text()[it].contains('\n'));
        let place = match on_key {
            true => map.key(&pointer),
            false => is_block.then(part).flatten().unwrap_or_else(|| map.value(&pointer)),
        };
        Some((file, Error { message, help, place, limit: None }))
    };
    let mut errors: Vec<_> = problems.into_iter().filter_map(locate).collect();
    errors.sort_by_key(|(file, error)| (*file, error.place.line, error.place.column));
    errors.into_iter().map(|(_, error)| error).collect()
}

/// Makes a boolean of a plain `True` or `FALSE`, but for where text is wanted.
fn read_booleans(value: &mut Value, pointer: &str, map: &SourceMap) {
    const TEXTS: [&str; 9] = [
        "default",
        "example",
        "examples",
        "values",
        "description",
        "pattern",
        "message",
        "headers",
        "query",
    ];
    match value {
        Value::Array(items) => {
            for (index, item) in items.iter_mut().enumerate() {
                read_booleans(item, &format!("{pointer}/{index}"), map);
            }
        }
        Value::Object(entries) => {
            let is_data = pointer.split('/').any(|key| key == "body");
            for (key, item) in
                entries.iter_mut().filter(|it| is_data || !TEXTS.contains(&it.0.as_str()))
            {
                read_booleans(item, &delonix_expr::child_pointer(pointer, key), map);
            }
        }
        _ => {
            let is_plain = |_: &bool| {
                let place = map.value(pointer);
                place.text.chars().nth(place.offset).is_some_and(char::is_alphabetic)
            };
            if let Some(boolean) =
                delonix_expr::boolean(value).filter(|_| value.is_string()).filter(is_plain)
            {
                *value = boolean.into();
            }
        }
    }
}

fn document(name: &str, bytes: &[u8]) -> Result<YamlDocument, Box<Error>> {
    let source = Source::decode(name, bytes.into())?;
    let limits = YamlLimits { document_bytes: LARGEST_FILE, ..YamlLimits::default() };
    // These limits are not those of `delonix.yaml`, which an error would point to.
    let mut all = delonix_yaml::parse(&source, &limits)
        .map(|document| document.map_err(|error| Box::new(Error { limit: None, ..error })));
    let refuse = |message: &str, place| {
        Err(Box::new(Error { message: message.into(), help: None, place, limit: None }))
    };
    match (all.next().transpose()?, all.next().transpose()?) {
        (None, _) => refuse("the file is empty", source.place(0, 0)),
        (_, Some(second)) => refuse("a file defines one Kind or primitive", second.map.value("")),
        (Some(only), None) if only.value.get("apiVersion").is_some() => {
            let message = "this is a manifest: kinds/ is for the definitions of Kinds";
            refuse(message, only.map.key("/apiVersion"))
        }
        (Some(only), None) => Ok(only),
    }
}

/// Checks patterns, defaults and examples, with the validator that will check manifests.
fn check_values(field: &Field, problems: &mut Vec<Mistake>) {
    let earlier = problems.len();
    match &field.shape {
        FieldShape::List(inner) | FieldShape::Map(inner) => check_values(inner, problems),
        FieldShape::Object(fields) => {
            fields.values().for_each(|inner| check_values(inner, problems))
        }
        FieldShape::Any | FieldShape::Scalar(_) => {}
    }
    let examples = field.examples.iter().map(|example| ("example", example));
    // What it needs beside it gives such a value.
    let examples = examples.filter(|(_, example)| !example.to_string().contains("${ref."));
    let values: Vec<_> = field.default.iter().map(|it| ("default", it)).chain(examples).collect();
    let has_pattern = field.keywords.contains_key("pattern");
    if problems.len() > earlier || values.is_empty() && !has_pattern {
        return;
    }
    let mut report = |key: &str, message| {
        let pointer = format!("{}/{key}", field.pointer);
        problems.push(Mistake { file: 0, pointer, on_key: false, message, help: None });
    };
    match jsonschema::validator_for(&field.schema()) {
        Err(why) if has_pattern => report("pattern", format!("this is not a pattern: {why}")),
        Err(why) => report("type", format!("this field cannot be used: {why}")),
        Ok(validator) => {
            let misfit = |(key, value)| Some((key, validator.validate(value).err()?));
            if let Some((key, why)) = values.into_iter().find_map(misfit) {
                report(key, format!("the {key} does not fit its field: {why}"));
            }
        }
    }
}
