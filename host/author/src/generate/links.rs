//! How resources hang together: whose child each is, and which fields hold another's id.

use std::collections::BTreeMap;

use heck::ToSnakeCase;
use serde_json::{Value, json};

use super::model::{ApiField, ApiResource};

pub fn link(all: &mut [ApiResource]) {
    for at in 0..all.len() {
        all[at].parent = parent(all, at);
    }
    let mut order = Vec::from_iter(0..all.len());
    order.sort_by_key(|&at| ancestors(all, at).len());
    for at in order {
        inherit(all, at);
        for name in Vec::from_iter(all[at].fields.keys().cloned()) {
            refer(all, at, &name);
        }
    }
}

/// The resource whose item's path is the longest start of ours.
fn parent(all: &[ApiResource], at: usize) -> Option<(usize, Vec<String>)> {
    let (child, home) = (&all[at], all[at].home());
    let is_above = |(other, it): &(usize, &ApiResource)| {
        *other != at
            && !it.hints.setting
            && home.outline().starts_with(&format!("{}/", it.item.outline()))
    };
    let (parent, it) =
        all.iter().enumerate().filter(is_above).max_by_key(|(_, it)| it.item.segments().len())?;
    let fields =
        Vec::from_iter(child.fields_in(&home).into_iter().take(it.item.parameters().len()));
    (fields.len() == it.item.parameters().len() && !ancestors(all, parent).contains(&at))
        .then_some((parent, fields))
}

fn ancestors(all: &[ApiResource], at: usize) -> Vec<usize> {
    std::iter::successors(Some(at), |&at| Some(all[at].parent.as_ref()?.0))
        .take(all.len() + 1)
        .collect()
}

/// A field that names the parent takes after the parent's own.
fn inherit(all: &mut [ApiResource], at: usize) {
    let Some((parent, fields)) = all[at].parent.clone() else { return };
    for (position, name) in fields.iter().enumerate() {
        let parent = &all[parent];
        let theirs = parent
            .item
            .parameters()
            .get(position)
            .and_then(|it| parent.fields.get(parent.parameters.get(*it)?));
        let mut marks = theirs.map(|it| it.definition.clone()).unwrap_or_default();
        marks.retain(|key, _| ["normal", "refersTo"].contains(&key.as_str()));
        if let Some(output) = parent.handle().filter(|_| position + 1 == fields.len()) {
            marks.insert("refersTo".into(), format!("{}.{output}", parent.kind).into());
        }
        let Some(field) = all[at].fields.get_mut(name) else { continue };
        marks.into_iter().for_each(|(key, value)| _ = field.definition.entry(key).or_insert(value));
    }
}

/// Guesses what a field refers to, and gives it an example that does.
fn refer(all: &mut [ApiResource], at: usize, name: &str) {
    let (field, hints) = (&all[at].fields[name], &all[at].hints);
    let hinted = |key: &str| hints.fields.get(name).is_some_and(|it| it.contains_key(key));
    let (has_examples, is_said) =
        (hinted("examples"), hinted("refersTo") || field.refers_to().is_some());
    if let Some(target) = target(all, name, field).filter(|_| !is_said) {
        let kind = all[target].kind.clone();
        all[at].guess(format!("`{name}` is the id of a {kind}"));
        all[at].fields.entry(name.into()).or_default().mark("refersTo", format!("{kind}.id"));
    }
    let target = all[at].fields[name]
        .refers_to()
        .map(|(kind, output)| format!("${{ref.{kind}/needed.{output}}}"));
    let Some(field) = all[at].fields.get_mut(name) else { return };
    let is_list = field.definition.get("type").is_some_and(|it| it == "list");
    match target {
        Some(reference) if !has_examples => {
            field.mark("examples", if is_list { json!([[reference]]) } else { json!([reference]) })
        }
        // A made-up id would name nothing, or a stranger's.
        None if !has_examples && field.read_as.as_ref().is_some_and(|it| it.ends_with(".id")) => {
            _ = field.definition.remove("examples")
        }
        _ => {}
    }
    if is_list && field.refers_to().is_some() {
        field.mark("set", true);
    }
}

/// By the schema that the field is read back as, such as `BriefSite`; else by its name, such as `site_id`.
fn target(all: &[ApiResource], name: &str, field: &ApiField) -> Option<usize> {
    let mut with_ids =
        all.iter().enumerate().filter(|(_, it)| it.id.is_some() && it.parent.is_none());
    if let Some(shown) = field
        .shown_as
        .as_ref()
        .filter(|_| field.read_as.as_ref().is_some_and(|it| it.ends_with(".id")))
    {
        let bare = ["Brief", "Nested", "Simple", ""].map(|prefix| shown.strip_prefix(prefix));
        let is_meant = |it: &ApiResource| {
            it.shown
                .as_ref()
                .is_some_and(|it| it.name.is_some() && bare.contains(&it.name.as_deref()))
        };
        return with_ids.find(|(_, it)| is_meant(it)).map(|(at, _)| at);
    }
    let name = name.to_snake_case();
    let stem = name.strip_suffix("_id").or(name.strip_suffix("_ids"))?;
    with_ids.find(|(_, it)| it.name.to_snake_case() == stem).map(|(at, _)| at)
}

/// The documents that a resource's examples refer to, and those that they need in turn.
pub fn needs(resource: &ApiResource, all: &[ApiResource]) -> Vec<Value> {
    let mut documents = BTreeMap::new();
    let examples = Value::from_iter(
        resource.fields.values().filter_map(|it| it.definition.get("examples").cloned()),
    );
    let mut unseen = vec![(examples, resource)];
    while let Some((values, user)) = unseen.pop() {
        for document in &user.hints.needs {
            if documents
                .insert(
                    (document["kind"].to_string(), document["metadata"]["name"].to_string()),
                    document.clone(),
                )
                .is_none()
            {
                unseen.push((document.clone(), user));
            }
        }
        let text = values.to_string();
        for needed in all.iter().filter(|it| text.contains(&format!("${{ref.{}/needed.", it.kind)))
        {
            let is_given = |(name, it): &(&String, &ApiField)| {
                it.is("required")
                    || needed.key.contains(name) && it.refers_to().is_none()
                    || it.is("needed")
            };
            let third = |(name, it): (&String, &ApiField)| {
                Some((name.clone(), it.definition.get("examples")?.as_array()?.last()?.clone()))
            };
            let spec = Value::from_iter(needed.fields.iter().filter(is_given).filter_map(third));
            let key = (json!(needed.kind).to_string(), json!("needed").to_string());
            if let std::collections::btree_map::Entry::Vacant(free) = documents.entry(key) {
                free.insert(
                    json!({ "kind": needed.kind, "metadata": { "name": "needed" }, "spec": spec }),
                );
                unseen.push((spec, needed));
            }
        }
    }
    documents.into_values().collect()
}
