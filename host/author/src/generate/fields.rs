//! A resource's fields. A field's role shows in which of the create, the update and the
//! read have it, since few descriptions say.

use std::collections::BTreeMap;

use delonix_model::Fields;
use serde_json::Value;

use super::definition::{cleared, definition, is_field_name};
use super::examples;
use super::hints::matches;
use super::identity::{choose_key, identify};
use super::model::{ApiField, ApiResource};
use super::shape::ApiShape;

/// `general` are the hints for the fields of every resource.
pub fn work_out(
    resource: &mut ApiResource,
    general: &BTreeMap<String, Fields>,
    prose: bool,
) -> Result<(), String> {
    let (create, update) = unwrap(resource);
    let names = create.properties.iter().chain(&update.properties);
    for (name, shape) in Vec::from_iter(names.filter(|(_, shape)| !shape.flag("readOnly"))) {
        if !resource.fields.contains_key(name) {
            let field = field(name, shape, [&create, &update], resource.shown.as_ref(), prose);
            resource.fields.insert(name.clone(), field);
        }
    }
    identify(resource, &create)?;
    // What no hint for the field says is a guess, and is reported.
    let (own, mut said) = (resource.hints.fields.clone(), BTreeMap::new());
    for (name, hints) in own.iter().filter(|(name, _)| !name.contains(['*', '.'])) {
        let is_new = !resource.fields.contains_key(name);
        if is_new && !hints.contains_key("type") && !hints.contains_key("omit") {
            return Err(format!("it has no field `{name}`; to add one, give its `type`"));
        } else if is_new {
            let field = ApiField {
                read_as: Some(name.clone()),
                in_create: true,
                in_update: true,
                ..ApiField::default()
            };
            resource.fields.insert(name.clone(), field);
        }
    }
    for name in resource.fields.keys() {
        let fitting = general.iter().chain(&own).filter(|(pattern, _)| matches(pattern, name));
        // An exact name has the last word.
        let (exact, loose): (Vec<_>, Vec<_>) = fitting.partition(|(pattern, _)| *pattern == name);
        said.insert(
            name.clone(),
            Fields::from_iter(loose.into_iter().chain(exact).flat_map(|(_, it)| it.clone())),
        );
    }
    select(resource, &said, [&create, &update])?;
    choose_key(resource)?;
    for (name, hints) in said {
        settle(resource, &name, hints, &update);
    }
    Ok(())
}

/// The objects of the create and the update. Notes the envelopes round them, and round the read's.
fn unwrap(resource: &mut ApiResource) -> (ApiShape, ApiShape) {
    let mut create = resource.create.body.clone().unwrap_or_default();
    let mut update = resource.update.as_ref().and_then(|it| it.body.clone()).unwrap_or_default();
    let only = create
        .properties
        .iter()
        .next()
        .filter(|(_, it)| create.properties.len() == 1 && !it.properties.is_empty());
    if let Some((key, inner)) = only.map(|(key, inner)| (key.clone(), inner.clone())) {
        (create, update) = (inner, update.at(&key).cloned().unwrap_or_default());
        resource.guess(format!("a request has the object under `{key}`"));
        resource.wrapper = Some(key);
    }
    let listed =
        || resource.list.as_ref()?.answer.as_ref().and_then(|it| Some(it.listed()?.1.clone()));
    let answer = resource.read.as_ref().map_or_else(listed, |read| read.answer.clone());
    let shares = |shape: &ApiShape| {
        shape
            .properties
            .keys()
            .filter(|it| *it == "id" || create.properties.contains_key(*it))
            .count()
    };
    let inner = answer.iter().flat_map(|it| &it.properties).max_by_key(|(_, it)| shares(it));
    match (resource.hints.envelope.clone(), inner) {
        (Some(hinted), _) => resource.envelope = hinted,
        (None, Some((key, inner)))
            if resource.read.is_some()
                && shares(inner) > 0
                && answer.as_ref().is_some_and(|it| shares(it) == 0) =>
        {
            resource.envelope.clone_from(key);
            resource.guess(format!("an answer has the object under `{key}`"));
        }
        _ => {}
    }
    // A description may leave the envelope out.
    resource.shown = answer
        .map(|it| it.at(&resource.envelope).cloned().unwrap_or(it))
        .filter(|it| !it.properties.is_empty());
    (create, update)
}

fn field(
    name: &str,
    shape: &ApiShape,
    [create, update]: [&ApiShape; 2],
    shown: Option<&ApiShape>,
    prose: bool,
) -> ApiField {
    let has = |body: &ApiShape| body.properties.get(name).is_some_and(|it| !it.flag("readOnly"));
    let mut field = ApiField {
        definition: definition(name, shape, 0, prose),
        in_create: has(create),
        in_update: has(update),
        ..ApiField::default()
    };
    if create.required.contains(name) {
        field.mark("required", true);
    }
    field.mark("clearWith", cleared(shape));
    let read = shown.map(|it| it.properties.get(name).filter(|it| !it.flag("writeOnly")));
    field.read_as = match read {
        _ if shape.flag("writeOnly") => None,
        None => Some(name.into()),
        // `site_id` may be read back in `site`.
        Some(None) => name
            .strip_suffix("_id")
            .map(|it| format!("{it}.id"))
            .filter(|it| shown.is_some_and(|shown| shown.at(it).is_some())),
        Some(Some(read)) => {
            let inner = &read.element().properties;
            let fits = |key: &&str| {
                shape.element().is_scalar()
                    && inner.get(*key).is_some_and(|it| {
                        *key == "value" || it.type_name == shape.element().type_name
                    })
            };
            let key = ["value", "id", "name"].into_iter().find(fits);
            field.shown_as = key.and(read.element().name.clone());
            let each = if shape.type_name == "array" { "[]" } else { "" };
            Some(key.map_or(name.into(), |key| format!("{name}{each}.{key}")))
        }
    };
    field
}

/// Drops the fields that are not to be managed.
fn select(
    resource: &mut ApiResource,
    said: &BTreeMap<String, Fields>,
    bodies: [&ApiShape; 2],
) -> Result<(), String> {
    let picked = resource.hints.pick.clone();
    if let Some(name) =
        picked.iter().flatten().find(|it| !resource.fields.keys().any(|name| matches(it, name)))
    {
        return Err(format!("it has no field `{name}` to pick"));
    }
    for (name, hints) in said {
        let is_needed = resource.parameters.values().any(|it| it == name)
            || resource.hints.key.iter().flatten().any(|it| it == name);
        let is_deprecated =
            bodies.iter().filter_map(|it| it.properties.get(name)).any(|it| it.flag("deprecated"));
        let is_picked = picked.as_ref().map(|all| {
            all.iter().any(|it| matches(it, name)) || resource.hints.fields.contains_key(name)
        });
        let reason = match hints.get("omit").and_then(Value::as_bool) {
            _ if is_needed => continue,
            Some(true) => None,
            _ if is_picked == Some(false)
                || resource.hints.constants.contains_key(name)
                || resource.id.as_ref() == Some(name) =>
            {
                None
            }
            _ if !is_field_name(name) => Some("a reference cannot spell its name"),
            None if is_deprecated
                && is_picked.is_none()
                && !resource.fields[name].is("required") =>
            {
                Some("it is deprecated")
            }
            _ => continue,
        };
        resource.fields.remove(name);
        if let Some(reason) = reason {
            resource.guess(format!("`{name}` is left out: {reason}"));
        }
    }
    Ok(())
}

/// Lays a field's hints over it, and draws what follows.
fn settle(resource: &mut ApiResource, name: &str, mut hints: Fields, update: &ApiShape) {
    let Some(mut field) = resource.fields.remove(name) else { return };
    let is_in_path = resource.parameters.values().any(|it| it == name);
    hints.remove("omit");
    let read_as = hints.remove("readAs").and_then(|it| it.as_str().map(String::from));
    field.sent_as = hints.remove("sentAs");
    let write_only = hints.remove("writeOnly").and_then(|it| it.as_bool());
    if let Some(operations) = hints.remove("sentIn") {
        [field.in_create, field.in_update] = ["create", "update"].map(|it| {
            operations == it || operations.as_array().is_some_and(|all| all.contains(&it.into()))
        });
    }
    match (read_as, write_only, &field.read_as) {
        (_, Some(true), _) => field.read_as = None,
        (Some(path), ..) => field.read_as = Some(path),
        (None, Some(false), None) => field.read_as = Some(name.into()),
        (None, None, None) if !is_in_path => resource.guess(format!("`{name}` is never read back")),
        (None, None, Some(path)) if path != name => {
            resource.guess(format!("`{name}` is read back as `{path}`"))
        }
        _ => {}
    }
    field.in_update &= resource.update.is_some();
    if !field.in_update && !is_in_path && !hints.contains_key("immutable") {
        field.mark("immutable", true);
        resource.guess(format!("a change of `{name}` is a replace, since no update takes it"));
    }
    if field.is("sensitive") && !hints.contains_key("sensitive") {
        resource.guess(format!("`{name}` is a secret"));
    }
    // What is never read back cannot be discovered, so the server is left to ask for it.
    if (field.read_as.is_none() && !is_in_path || field.is("sensitive"))
        && !resource.key.iter().any(|it| it == name)
    {
        let was_required = field.definition.remove("required");
        field.definition.extend(was_required.map(|it| ("needed".into(), it)));
    }
    if field.read_as.is_none() {
        field.definition.remove("clearWith");
    }
    if hints.contains_key("type") {
        field.definition.retain(|key, _| {
            ["required", "immutable", "description", "clearWith"].contains(&key.as_str())
        });
    }
    let is_retyped = hints.contains_key("type") && !hints.contains_key("examples");
    delonix_model::overlay(&mut field.definition, hints);
    if is_retyped {
        examples::add(name, &mut field.definition, "", None);
    }
    field
        .definition
        .retain(|key, value| *value != false || ["clearWith", "default"].contains(&key.as_str()));
    if field.is("required") || field.is("immutable") || field.definition.contains_key("default") {
        field.definition.remove("clearWith");
    }
    // It would rename the resource, or be refused.
    field.in_update &= !field.is("immutable")
        || update.required.contains(name)
        || resource.update.as_ref().is_some_and(|it| it.method != "PATCH");
    resource.fields.insert(name.into(), field);
}
