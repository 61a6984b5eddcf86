//! Leaves one spelling of each field: flat, with `env` as a map and nothing empty.

use std::collections::BTreeMap;

use delonix_sdk::prelude::*;
use delonix_shared_env_file as env_file;
use delonix_shared_workload::{NO_NETWORK, Reader, is_empty, not_built, refuse_unbuilt, values};

use crate::spec::{Container, Env, Network, Pairs, UNBUILT};

pub fn container(document: &Document<Container>) -> Result<(Container, Reader)> {
    let mut reader = Reader::of(document);
    reader.refuse_stray_secrets(|steps| {
        matches!(steps, ["env" | "command" | "entrypoint", ..])
            && !matches!(steps, ["env", "secrets", _])
    })?;
    let mut container = flatten(&document.spec, &mut reader)?;
    if container.containers.is_some() {
        return Err(Error::invalid("a Container has no `containers`")
            .field("containers")
            .help("write `kind: Pod` for that shape"));
    }
    if document.spec.detach == Some(false) {
        return Err(not_built("detach").help("take it out, and read its output with `logs`"));
    }
    container.detach = None;
    container.network.get_or_insert_with(|| Network::Name(NO_NETWORK.into()));
    container.common.normalise(&reader)?;
    container.flat_resources.allowance.normalise("", &reader)?;
    let security = &mut container.flat_security;
    // Every container but a privileged one has it anyway.
    if security.privileged != Some(true) {
        let is_usual = |it: &String| {
            matches!(it.strip_prefix("no-new-privileges"), Some("" | ":true" | "=true"))
        };
        security.security_opt.iter_mut().for_each(|options| options.retain(|it| !is_usual(it)));
        security.security_opt.take_if(|options| options.is_empty());
    }
    for names in [&mut security.cap_add, &mut security.cap_drop].into_iter().flatten() {
        values::respell_capabilities(names, &reader);
    }
    if let Some(labels) = container.labels.take() {
        let labels = pairs(labels, "labels", &reader)?.into_iter();
        container.labels = Some(Pairs::Map(labels.map(|it| (it.name, it.value)).collect()));
    }
    settle_env(&mut container, document, &reader)?;
    Ok((container, reader))
}

fn flatten(written: &Container, reader: &mut Reader) -> Result<Container> {
    let mut groups = vec!["resources", "security", "storage", "limits"];
    groups.extend(matches!(written.network, Some(Network::Group(_))).then_some("network"));
    groups.extend(matches!(written.env, Some(Env::Group(_))).then_some("env"));

    let mut fields: Fields = serde_json::from_value(serde_json::to_value(written)?)?;
    let groups: Vec<_> = groups.into_iter().map(|name| (name, fields.remove(name))).collect();
    fields.retain(|name, value| says_something(name, value));
    for (group, inside) in groups {
        let Some(Value::Object(inside)) = inside else { continue };
        for (name, value) in inside {
            let flat = match (group, name.as_str()) {
                ("network", "name") | ("env", "vars") => group,
                ("network", "alias") => "networkAlias",
                ("env", "files") => "envFile",
                (_, name) => name,
            };
            if !says_something(flat, &value) {
                continue;
            }
            let origin = format!("{group}.{name}");
            if fields.insert(flat.into(), value).is_some() {
                return Err(Error::invalid(format!("`{flat}` and `{origin}` are both set"))
                    .field(origin)
                    .help("keep one"));
            }
            reader.moved(flat, origin);
        }
    }
    for (old, name) in [("secret", "secrets"), ("restart", "restartPolicy")] {
        if let Some(value) = fields.remove(old) {
            if fields.insert(name.into(), value).is_some() {
                return Err(Error::invalid(format!("`{name}` and `{old}` are both set"))
                    .field(old)
                    .help("keep one"));
            }
            reader.moved(name, old.into());
        }
    }
    refuse_unbuilt(&Vec::from_iter(
        UNBUILT.iter().filter(|it| fields.contains_key(**it)).map(|it| reader.origin(it)),
    ))?;
    Ok(serde_json::from_value(fields.into())?)
}

fn says_something(name: &str, value: &Value) -> bool {
    match (name, value) {
        // An empty text means something in these.
        ("entrypoint" | "reloadOn", value) => !value.is_null(),
        ("env" | "secretEnv" | "labels", Value::Object(map)) => !map.is_empty(),
        _ => !is_empty(value),
    }
}

/// Moves what is sensitive to `secretEnv`.
fn settle_env(
    container: &mut Container,
    document: &Document<Container>,
    reader: &Reader,
) -> Result<()> {
    let (mut plain, mut secret) = (BTreeMap::new(), BTreeMap::new());
    let files = container.env_file.take().unwrap_or_default();
    secret.extend(reader.list("envFile", &files, env_file::read)?.into_iter().flatten());
    // Kept while it is not known, so that the plan shows it.
    container.env_file = files.iter().any(|path| reader.is_gap(path)).then_some(files);
    secret.extend(container.secret_env.take().unwrap_or_default());
    if let Some(Env::Pairs(written)) = container.env.take() {
        for Pair { name, value, pointer } in pairs(written, "env", reader)? {
            plain.remove(&name);
            secret.remove(&name);
            let home = if document.is_sensitive(&pointer) { &mut secret } else { &mut plain };
            home.insert(name, value);
        }
    }
    for name in secret.keys() {
        reader.read("secretEnv", name, values::variable_name)?;
    }
    container.env = (!plain.is_empty()).then_some(Env::Pairs(Pairs::Map(plain)));
    container.secret_env = (!secret.is_empty()).then_some(secret);
    Ok(())
}

struct Pair {
    name: String,
    value: String,
    /// Where it was written, as `Document` names a field.
    pointer: String,
}

fn pairs(written: Pairs, field: &str, reader: &Reader) -> Result<Vec<Pair>> {
    let parent = reader.origin(field).replace('.', "/");
    let pair = |step: String, name: &str, value: &str| {
        if field == "env" {
            reader.read(&format!("{field}.{step}"), name, values::variable_name)?;
        }
        Ok(Pair { name: name.into(), value: value.into(), pointer: format!("{parent}/{step}") })
    };
    let item =
        |(at, text): (usize, &String)| match text.split_once('=') {
            Some((name, value)) => pair(at.to_string(), name, value),
            None => Err(Error::invalid("this is not KEY=value")
                .field(reader.origin(&format!("{field}[{at}]")))),
        };
    match written {
        Pairs::List(items) => items.iter().enumerate().map(item).collect(),
        Pairs::Map(map) => {
            map.iter().map(|(name, value)| pair(name.clone(), name, value)).collect()
        }
    }
}
