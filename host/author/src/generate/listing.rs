//! How a listing is paged and narrowed, by the usual names of its parameters.

use heck::ToSnakeCase;
use serde_json::Value;

use super::model::{ApiListing, ApiResource};
use super::shape::{ApiShape, json_path};
use super::spec::ApiOperation;

const PAGE_SIZE: u64 = 100;

pub fn work_out(resource: &mut ApiResource) -> Result<(), String> {
    let Some(list) = resource.list.clone() else {
        return match resource.id {
            Some(_) => Err("nothing lists it, so it cannot be found by its key".into()),
            None => Ok(()),
        };
    };
    let answer = list.answer.clone().unwrap_or_default();
    let listed = answer.listed();
    let item = listed.as_ref().map(|(_, item)| *item);
    let mut listing =
        ApiListing { has_names: item.is_some_and(ApiShape::is_scalar), ..ApiListing::default() };
    if let Some((mut path, _)) = listed.clone().filter(|(path, _)| path != "$") {
        // A description may leave the envelope out.
        if resource.hints.envelope.is_some() && answer.at(&resource.envelope).is_none() {
            path = format!("$.{}{}", resource.envelope, &path[1..]);
        }
        listing.paginate.insert("items".into(), path.into());
    }
    let size =
        named(&list, &["limit", "per_page", "page_size", "size", "max_results", "top", "first"]);
    let most = |name: &str| {
        list.query[name]["maximum"].as_u64().map_or(PAGE_SIZE, |most| most.min(PAGE_SIZE))
    };
    listing.query = resource
        .hints
        .query
        .clone()
        .unwrap_or_else(|| size.map(|it| (it.into(), most(it).into())).into_iter().collect());
    match resource.hints.paginate.clone() {
        Some(hinted) => listing.paginate.extend(hinted),
        None => {
            paging(&list, &answer, &mut listing);
            if listing.paginate["by"] != "link" {
                resource.guess(format!(
                    "its listing is paged by {}",
                    listing.paginate["by"].as_str().unwrap_or_default()
                ));
            } else if let Some(size) = size {
                // One page would pass for all, and the rest be made again.
                return Err(format!(
                    "its listing has `{size}`, and no way to the next page that is known; a hint can give `paginate`"
                ));
            }
        }
    }
    listing.has_names |= item.is_none()
        && listing
            .paginate
            .get("items")
            .and_then(Value::as_str)
            .is_some_and(|it| it.ends_with("keys"));
    if listing.has_names && resource.id.is_some() {
        return Err("its listing has only ids, so it cannot be found by its key".into());
    }
    let is_listed = |path: &str| {
        item.is_some_and(|it| {
            it.properties.contains_key(path.split(['.', '[']).next().unwrap_or(path))
        })
    };
    let is_same = item.is_some_and(|it| {
        it.name.is_some() && it.name == resource.shown.as_ref().and_then(|it| it.name.clone())
    });
    listing.is_whole = resource.hints.whole.unwrap_or(
        resource.read.is_none()
            || is_same
            || item.is_some()
                && !listing.has_names
                && resource.fields.values().flat_map(|it| &it.read_as).all(|it| is_listed(it)),
    );
    for name in &resource.key {
        // A reference is written as an id, and `site=` may want the site's name.
        let is_reference =
            resource.fields[name].read_as.as_ref().is_some_and(|it| it.ends_with(".id"));
        let parameter = if is_reference && !name.ends_with("_id") {
            format!("{name}_id")
        } else {
            name.clone()
        };
        if list.query.contains_key(&parameter)
            && !resource.fields[name].definition.contains_key("normal")
        {
            listing.filter.insert(parameter, name.clone());
        }
    }
    resource.listing = Some(listing);
    Ok(())
}

/// The parameter of its query that has one of these names, in any spelling.
fn named<'a>(list: &'a ApiOperation, names: &[&str]) -> Option<&'a str> {
    names
        .iter()
        .find_map(|name| list.query.keys().find(|it| it.to_snake_case() == *name))
        .map(String::as_str)
}

/// The path to a scalar of one of these names, in the answer or in an object of it.
fn member(answer: &ApiShape, names: &[&str]) -> Option<String> {
    let direct = |shape: &ApiShape| {
        names
            .iter()
            .find_map(|name| {
                shape
                    .properties
                    .iter()
                    .find(|(key, it)| key.to_snake_case() == *name && it.is_scalar())
            })
            .map(|(key, _)| json_path(key))
    };
    direct(answer).or_else(|| {
        answer
            .properties
            .iter()
            .find_map(|(key, inner)| Some(json_path(key) + &direct(inner)?[1..]))
    })
}

fn paging(list: &ApiOperation, answer: &ApiShape, listing: &mut ApiListing) {
    let cursor = named(
        list,
        &[
            "cursor",
            "page_token",
            "next_token",
            "continuation_token",
            "continue",
            "after",
            "marker",
        ],
    );
    let token = member(
        answer,
        &[
            "next_cursor",
            "next_page_token",
            "next_token",
            "continuation_token",
            "continue",
            "next_marker",
            "end_cursor",
            "cursor",
        ],
    );
    let next =
        member(answer, &["next", "next_url", "next_link", "next_page_url", "odata_next_link"]);
    let is_url = |path: &String| {
        path != "$.next"
            || answer.properties.get("next").is_some_and(|it| {
                it.type_name == "string"
                    && (cursor.is_none() || it.text("format").starts_with("ur"))
            })
    };
    let mut set = |pairs: &[(&str, Value)]| {
        listing.paginate.extend(pairs.iter().map(|(key, value)| (key.to_string(), value.clone())))
    };
    if let Some(next) = next.clone().filter(is_url) {
        set(&[("by", "url".into()), ("next", next.into())]);
    } else if let Some((param, next)) = cursor.zip(token.or(next)) {
        set(&[("by", "cursor".into()), ("param", param.into()), ("next", next.into())]);
    } else if let Some(param) = named(list, &["offset", "skip", "start_at"]) {
        set(&[("by", "offset".into()), ("param", param.into())]);
    } else if let Some(param) = named(list, &["page", "page_number"]) {
        let is_from_zero = ["default", "minimum"].iter().any(|key| list.query[param][key] == 0);
        set(&[
            ("by", "page".into()),
            ("param", param.into()),
            ("start", u8::from(!is_from_zero).into()),
        ]);
    } else {
        // With no `Link` header, that is one page.
        set(&[("by", "link".into())]);
    }
    // Beside `next`, `count` is of all. Elsewhere it may be of the page.
    let totals = ["total", "total_count", "total_items", "total_elements", "count"];
    let totals = &totals[..if listing.paginate["by"] == "url" { 5 } else { 4 }];
    listing.paginate.extend(member(answer, totals).map(|path| ("total".into(), path.into())));
}
