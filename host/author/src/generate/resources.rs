//! Which paths are resources, what they are called, and which operations they have.

use std::collections::{BTreeMap, BTreeSet};

use delonix_model::Diagnostic;
use heck::{ToKebabCase, ToSnakeCase, ToUpperCamelCase};

use super::hints::{Hints, ResourceHints, bad};
use super::model::ApiResource;
use super::path::{ApiPath, parameter, singular};
use super::spec::{ApiOperation, ApiSpec, METHODS};
use super::{Omission, fields, listing};

pub fn find(
    spec: &ApiSpec,
    package: &str,
    hints: &Hints,
) -> Result<(Vec<ApiResource>, Vec<Omission>), Diagnostic> {
    let (mut resources, mut left_out) = (Vec::new(), Vec::new());
    for (name, item) in named_paths(spec, hints)? {
        let (own, general) = hints.of(&name)?;
        let path = item.to_string();
        if own.omit || hints.only && !hints.names(&name) {
            left_out.push(Omission { path, reason: "the hints leave it out".into() });
            continue;
        }
        let built = operations(spec, package, &name, item, own).and_then(|mut resource| {
            fields::work_out(&mut resource, &general, hints.prose)?;
            listing::work_out(&mut resource)?;
            Ok(resource)
        });
        match built {
            Ok(resource) => resources.push(resource),
            Err(why) if hints.names(&name) => return Err(bad(format!("{name}, at {path}: {why}"))),
            Err(reason) => left_out.push(Omission { path, reason }),
        }
    }
    let operations = resources.iter().flat_map(|it| {
        [&it.read, &it.update, &it.delete].into_iter().flatten().chain([&it.create])
    });
    let mut seen = BTreeSet::from_iter(operations.map(|it| it.path.outline()));
    for path in left_out.iter().map(|it| ApiPath(it.path.clone())) {
        seen.extend([path.outline(), path.collection().outline()]);
    }
    for path in spec.paths().filter(|it| !seen.contains(&it.outline())) {
        let reason = match ["get", "post", "put", "patch"].map(|method| spec.has(method, path)) {
            [_, false, false, false] => continue,
            _ if hints.only => "the hints leave it out",
            [true, _, true, _] | [true, _, _, true] => {
                "nothing makes or removes it; if it is a setting, a hint can say so"
            }
            _ => "it is an action, or its items have no path with a DELETE",
        };
        left_out.push(Omission { path: path.to_string(), reason: reason.into() });
    }
    Ok((resources, left_out))
}

/// Each resource's name, with the path of one item.
fn named_paths(spec: &ApiSpec, hints: &Hints) -> Result<BTreeMap<String, ApiPath>, Diagnostic> {
    let hinted = hints
        .resources()
        .filter_map(|(name, it)| Some((name.clone(), ApiPath(it["path"].as_str()?.into()))));
    let mut named = BTreeMap::from_iter(hinted);
    let taken = BTreeSet::from_iter(named.values().map(ApiPath::outline));
    let is_item = |path: &&ApiPath| {
        path.own_parameter().is_some()
            && spec.has("delete", path)
            && !taken.contains(&path.outline())
    };
    let mut items = Vec::from_iter(spec.paths().filter(is_item));
    // A name says as much of the path as it takes. The shortest path has the shortest name.
    items.sort_by_key(|path| path.segments().len());
    for path in items {
        let words = path.segments().into_iter().filter(|it| parameter(it).is_none());
        let words =
            Vec::from_iter(words.map(|it| singular(&it.to_snake_case()).to_upper_camel_case()));
        let endings = (0..words.len()).rev().map(|from| words[from..].concat());
        let numbered =
            (2..).map(|number| format!("{}{number}", words.last().map_or("Item", String::as_str)));
        let is_free = |name: &String| {
            !name.is_empty() && named.keys().all(|other| !other.eq_ignore_ascii_case(name))
        };
        let name = endings.chain(numbered).find(is_free).unwrap_or_default();
        named.insert(name, path.clone());
    }
    match hints.resources().find(|(name, _)| !named.contains_key(*name)) {
        Some((name, _)) => {
            let error = bad(format!("the hints name `{name}`, and there is no such resource"));
            Err(error.help("give it a `path`").suggest(name, named.keys().map(String::as_str)))
        }
        None => Ok(named),
    }
}

fn operations(
    spec: &ApiSpec,
    package: &str,
    name: &str,
    item: ApiPath,
    hints: ResourceHints,
) -> Result<ApiResource, String> {
    let collection = if hints.setting { ApiPath("/{}/none".into()) } else { item.collection() };
    let choose = |hint: &Option<String>, usual: &[(&str, &ApiPath)]| match hint
        .as_deref()
        .map(|it| it.split_once(' ').unwrap_or((it, &item.0)))
    {
        Some(("none", _)) => Ok(None),
        Some((method, path))
            if METHODS.contains(&&*method.to_lowercase()) && path.starts_with('/') =>
        {
            Ok(Some(spec.operation(method, &ApiPath(path.into()))))
        }
        Some(_) => Err(format!(
            "{:?} is not `METHOD /path` or `none`",
            hint.as_deref().unwrap_or_default()
        )),
        None => Ok(usual
            .iter()
            .find(|(method, path)| spec.has(method, path))
            .map(|(method, path)| spec.operation(method, path))),
    };
    let create = choose(&hints.create, &[("post", &collection), ("put", &item), ("post", &item)])?;
    let mut update = choose(&hints.update, &[("patch", &item), ("put", &item), ("post", &item)])?;
    let create = create
        .or(update.clone().filter(|_| hints.setting))
        .ok_or("nothing makes one: there is no POST to its collection, and no PUT")?;
    // With a create of its own, a POST to an item may be any action.
    update.take_if(|it| {
        hints.update.is_none()
            && it.method == "POST"
            && create.path.outline() != it.path.outline()
            && it.body.is_none()
    });
    let (read, list) =
        (choose(&hints.read, &[("get", &item)])?, choose(&hints.list, &[("get", &collection)])?);
    // A setting's path may be that of its owner, which a DELETE would remove.
    let delete = choose(&hints.delete, &[("delete", &item)][..usize::from(!hints.setting)])?;
    if read.is_none() && list.is_none() {
        return Err("nothing reads it".into());
    } else if delete.is_none() && !hints.setting {
        return Err("nothing removes it".into());
    } else if [&Some(create.clone()), &update].into_iter().flatten().any(has_no_object) {
        return Err("its body is not an object".into());
    }
    let kebab = format!("{package}-{}", name.to_kebab_case());
    let kind = kebab.split('-').map(|word| word.to_upper_camel_case()).collect();
    Ok(ApiResource {
        name: name.into(),
        kind,
        kebab,
        hints,
        item,
        create,
        read,
        update,
        delete,
        list,
        ..ApiResource::default()
    })
}

fn has_no_object(operation: &ApiOperation) -> bool {
    operation.body.as_ref().is_some_and(|body| body.is_scalar() || body.type_name == "array")
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_hint_may_add_a_field_that_is_named_like_a_key() {
        let schema = json!({ "properties": { "name": { "type": "string" } } });
        let post = json!({ "parameters": [{ "in": "body", "schema": schema }] });
        let paths = json!({
            "/widgets": { "get": {}, "post": post },
            "/widgets/{id}": { "get": {}, "delete": {} },
        });
        let spec = json!({ "swagger": "2.0", "paths": paths }).to_string();
        let spec = ApiSpec::parse("api.json", spec.into_bytes()).unwrap().below("");
        let hints = "resources: { Widget: { fields: { label: { type: string } } } }";
        let hints = Hints::read(vec![("hints.yaml".into(), hints.into())]).unwrap();
        let (resources, _) = find(&spec, "shop", &hints).unwrap();
        assert_eq!(resources[0].key, ["name"]);
        assert!(resources[0].fields.contains_key("label"));
    }
}
