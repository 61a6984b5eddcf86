//! What says which resource is meant: the parameters of its paths, and its key.

use heck::ToSnakeCase;

use super::definition::{definition, is_field_name};
use super::hints::matches;
use super::model::{ApiField, ApiResource};
use super::path::{ApiPath, parameter, singular};
use super::shape::ApiShape;

/// The fields that most often tell one object from another, the likeliest first.
const KEYS: [&str; 10] =
    ["name", "slug", "key", "username", "login", "title", "label", "code", "email", "url"];

/// Says which field each parameter of a path is, or that it is the id which the server assigns.
pub fn identify(resource: &mut ApiResource, create: &ApiShape) -> Result<(), String> {
    let own = resource.item.own_parameter().map(String::from).filter(|_| !resource.hints.setting);
    let shown =
        |name: &str| resource.shown.as_ref().is_none_or(|it| it.properties.contains_key(name));
    if let Some(own) = own.as_ref().filter(|own| !resource.hints.parameters.contains_key(*own)) {
        let snake = own.to_snake_case();
        let last = snake.rsplit('_').next().unwrap_or_default();
        let is_id = ["id", "uuid", "pk", "guid"].contains(&last);
        let is_made_there = resource.create.path.parameters().contains(&own.as_str());
        let spellings = [own.as_str(), &snake, last];
        let written = spellings.into_iter().find(|name| {
            resource.fields.get(*name).is_some_and(|it| it.in_create)
                && (!is_id || create.required.contains(*name))
        });
        let assigned = spellings
            .into_iter()
            .chain(["id", "uuid"])
            .filter(|it| is_id || resource.shown.is_some() && *it != last)
            .find(|it| shown(it));
        let assigned = if resource.shown.is_none() && is_id { Some("id") } else { assigned };
        match (resource.hints.id.clone(), written) {
            (Some(id), _) => resource.id = Some(id),
            (_, Some(field)) => _ = resource.parameters.insert(own.clone(), field.into()),
            _ if is_made_there => {
                let field = spellings
                    .into_iter()
                    .find(|it| resource.shown.is_some() && shown(it))
                    .unwrap_or(own);
                resource.parameters.insert(own.clone(), field.into());
            }
            _ => {
                resource.id = Some(
                    assigned
                        .ok_or(format!("nothing in an answer is the `{own}` of its path"))?
                        .into(),
                )
            }
        }
    }
    let paths = [&resource.read, &resource.update, &resource.delete, &resource.list]
        .into_iter()
        .flatten()
        .chain([&resource.create]);
    for path in
        Vec::from_iter([&resource.item].into_iter().chain(paths.map(|it| &it.path)).cloned())
    {
        for name in path
            .parameters()
            .into_iter()
            .filter(|name| resource.id.is_none() || Some(*name) != own.as_deref())
        {
            let hinted = resource
                .hints
                .parameters
                .iter()
                .find(|(pattern, _)| matches(pattern, name))
                .map(|(_, it)| it.clone());
            let field = hinted
                .or(resource.parameters.get(name).cloned())
                .unwrap_or_else(|| parent_field(&path, name));
            resource.parameters.insert(name.into(), field.clone());
            let is_own = Some(name) == own.as_deref();
            let is_shown = is_own
                && resource.shown.as_ref().is_some_and(|it| it.properties.contains_key(&field));
            let entry = resource.fields.entry(field.clone()).or_insert_with(|| {
                let definition = definition(
                    &field,
                    &ApiShape { type_name: "string".into(), ..ApiShape::default() },
                    0,
                    false,
                );
                ApiField {
                    definition,
                    read_as: is_shown.then(|| field.clone()),
                    ..ApiField::default()
                }
            });
            entry.definition.remove("sensitive");
            entry.mark("required", true);
            entry.mark("immutable", true);
            entry.read_as.take_if(|_| !is_shown);
        }
    }
    Ok(())
}

/// `/shelves/{id}/items` has the field `shelf_id`.
fn parent_field(path: &ApiPath, name: &str) -> String {
    let segments = path.segments();
    let before = segments
        .windows(2)
        .find(|pair| parameter(pair[1]) == Some(name) && parameter(pair[0]).is_none());
    match before.filter(|_| ["id", "uuid", "name", "slug", "key", "pk"].contains(&name)) {
        Some(pair) => format!("{}_{name}", singular(&pair[0].to_snake_case())),
        None if is_field_name(name) => name.into(),
        None => name.to_snake_case(),
    }
}

/// Without a key, nothing could be adopted, and a create that was cut short would be made twice.
pub fn choose_key(resource: &mut ApiResource) -> Result<(), String> {
    let own = resource.item.own_parameter().and_then(|it| resource.parameters.get(it));
    resource.key = match (resource.hints.key.clone(), own) {
        (Some(key), _) => key,
        (_, own) if resource.id.is_none() => {
            Vec::from_iter(own.filter(|_| !resource.hints.setting).cloned())
        }
        _ => {
            let is_fit = |name: &&str| {
                resource.fields.get(*name).is_some_and(|it| {
                    it.in_create
                        && it.read_as.is_some()
                        && it.definition.get("type").is_some_and(|it| it == "string")
                        && !it.is("sensitive")
                })
            };
            let like = |key: &'static str| {
                resource
                    .fields
                    .keys()
                    .map(String::as_str)
                    .filter(move |it| it.to_snake_case().ends_with(&format!("_{key}")))
            };
            let candidates = Vec::from_iter(KEYS.into_iter().chain(like("name")).filter(is_fit));
            let mut required = candidates.iter().filter(|it| resource.fields[**it].is("required"));
            // One that no update takes, such as a slug, is surer than a name for display.
            let key = (required.clone().find(|it| !resource.fields[**it].in_update))
                .or(required.next())
                .or(candidates.first())
                .ok_or("no field tells one from another; a hint can name its `key`")?
                .to_string();
            resource.fields.entry(key.clone()).or_default().mark("required", true);
            resource.guess(format!("`{key}` tells one from another"));
            vec![key]
        }
    };
    match resource.key.iter().find(|name| !resource.fields.contains_key(*name)) {
        Some(name) => Err(format!("its `key` names `{name}`, which is no field")),
        None => Ok(()),
    }
}
