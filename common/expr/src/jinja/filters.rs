//! The filters and tests of Ansible's that Jinja lacks.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use delonix_yaml::Source;
use minijinja::value::{Kwargs, Rest, Value, ValueOrKwargs};
use minijinja::{Environment, Error, State};
use serde::Serialize;
use serde_json::json;
use serde_json::ser::PrettyFormatter;
use sha2::Digest;

use super::operators::truth;
use super::{Json, from_json, refusal, spend, to_json};

pub(super) type Filtered<T = Value> = Result<T, Error>;

pub fn add(jinja: &mut Environment) {
    jinja.add_filter("b64encode", |state: &mut State, value: &Value| {
        text(state, value).map(|it| STANDARD.encode(it))
    });
    jinja.add_filter("b64decode", |state: &mut State, value: &Value| {
        let bytes = STANDARD.decode(text(state, value)?.replace(['\r', '\n'], "")).ok();
        bytes
            .and_then(|it| String::from_utf8(it).ok())
            .ok_or_else(|| refusal("it is not the Base64 of a text"))
    });
    jinja.add_filter("checksum", |state: &mut State, it: &Value| hash(state, it, None));
    jinja.add_filter("extract", |key: &Value, all: &Value, more: Option<&Value>| {
        more.into_iter().try_fold(all.get_item(key)?, |it, key| it.get_item(key))
    });
    jinja.add_filter("product", |state: &mut State, one: &Value, other: &Value| {
        let (one, other) = (list(state, one)?, list(state, other)?);
        pairs(state, one.iter().flat_map(|a| other.iter().map(move |b| (a, b))))
    });
    jinja.add_filter("subelements", |state: &mut State, all: &Value, field: &str| {
        let all = list(state, all)?;
        let lists = all
            .iter()
            .map(|it| Some((it, field.split('.').fold(it, |it, key| &it[key]).as_array()?)));
        let lists = lists
            .collect::<Option<Vec<_>>>()
            .ok_or_else(|| refusal("an item of `subelements` lacks its list"))?;
        pairs(state, lists.into_iter().flat_map(|(a, parts)| parts.iter().map(move |b| (a, b))))
    });
    jinja.add_test("contains", |state: &mut State, all: Value, one: Value| {
        state.perform_test("in", &[one, all])
    });
    for (name, holds) in [("truthy", true), ("falsy", false)] {
        jinja.add_test(name, move |it: Value| truth(it).map(|it| it.is_true() == holds));
    }
    for name in ["sequence", "iterable"] {
        jinja.add_test(name, |it: &Value| it.as_str().is_some() || it.as_object().is_some());
    }
    jinja.add_filter("bool", boolean);
    jinja.add_filter("combine", combine);
    jinja.add_filter("dict2items", dict2items);
    jinja.add_filter("flatten", flatten);
    jinja.add_filter("from_json", |state: &mut State, value: &Value| {
        let json = serde_json::from_str(&parsed_text(state, value)?);
        json.map(|it| from_json(&it)).map_err(|why| refusal(format!("it is not JSON: {why}")))
    });
    jinja.add_filter("from_yaml", from_yaml);
    jinja.add_filter("hash", hash);
    jinja.add_filter("items2dict", items2dict);
    jinja.add_filter("mandatory", |state: &mut State, value: Value| {
        to_json(state, &value).map(|_| value)
    });
    jinja.add_filter("quote", quote);
    jinja.add_filter("ternary", |state: &mut State, it: &Value, yes: Value, no: Value| {
        to_json(state, it)
            .and_then(|_| truth(it.clone()))
            .map(|it| if it.is_true() { yes } else { no })
    });
    jinja.add_filter("to_json", |state: &mut State, it: &Value, options: Kwargs| {
        json_text(state, it, None, &options)
    });
    jinja.add_filter("to_nice_json", |state: &mut State, it: &Value, options: Kwargs| {
        json_text(state, it, Some(4), &options)
    });
    for name in ["to_yaml", "to_nice_yaml"] {
        jinja.add_filter(name, |state: &mut State, it: &Value, _layout: Kwargs| {
            to_json(state, it).map(|json| delonix_yaml::to_string(&json))
        });
    }
    for (name, keeps_shared) in [("intersect", true), ("difference", false)] {
        jinja.add_filter(name, move |state: &mut State, all: &Value, others: &Value| {
            let others = std::collections::HashSet::<_>::from_iter(list(state, others)?);
            let kept =
                list(state, all)?.into_iter().filter(|it| others.contains(it) == keeps_shared);
            Ok::<_, Error>(distinct(kept))
        });
    }
    jinja.add_filter("union", |state: &mut State, one: &Value, other: &Value| {
        Ok::<_, Error>(distinct(list(state, one)?.into_iter().chain(list(state, other)?)))
    });
}

pub(super) fn text(state: &mut State, value: &Value) -> Filtered<String> {
    match to_json(state, value)? {
        Json::String(text) => Ok(text),
        Json::Bool(_) | Json::Number(_) => Ok(value.to_string()),
        other => Err(refusal(format!("text is needed, and this is {}", crate::describe(&other)))),
    }
}

/// Parsing costs more than copying.
pub(super) fn parsed_text(state: &mut State, value: &Value) -> Filtered<String> {
    let text = text(state, value)?;
    spend(state, text.len().saturating_mul(16)).map(|()| text)
}

pub(super) fn list(state: &mut State, value: &Value) -> Filtered<Vec<Json>> {
    match to_json(state, value)? {
        Json::Array(items) => Ok(items),
        other => Err(refusal(format!("a list is needed, and this is {}", crate::describe(&other)))),
    }
}

fn map(json: Json) -> Filtered<serde_json::Map<String, Json>> {
    match json {
        Json::Object(map) => Ok(map),
        other => Err(refusal(format!("a map is needed, and this is {}", crate::describe(&other)))),
    }
}

fn pairs<'a>(state: &State, all: impl Iterator<Item = (&'a Json, &'a Json)>) -> Filtered {
    let pair = |(one, other)| {
        let pair = json!([one, other]);
        spend(state, pair.to_string().len().saturating_mul(16)).map(|()| from_json(&pair))
    };
    all.map(pair).collect()
}

fn distinct(items: impl Iterator<Item = Json>) -> Value {
    let mut seen = std::collections::HashSet::new();
    items.filter(|it| seen.insert(it.clone())).map(|it| from_json(&it)).collect()
}

fn boolean(state: &mut State, value: &Value) -> Filtered<bool> {
    let word = if value.is_none() { String::new() } else { text(state, value)?.to_lowercase() };
    match word.as_str() {
        "true" | "yes" | "on" | "1" => Ok(true),
        "false" | "no" | "off" | "0" | "" => Ok(false),
        _ => Err(refusal("`bool` takes true, yes, on, 1, and their opposites")),
    }
}

fn combine(state: &mut State, first: &Value, others: Rest<ValueOrKwargs>) -> Filtered {
    fn merge(base: &mut Json, top: Json, depth: usize, lists: &str) {
        match (base, top) {
            (Json::Object(base), Json::Object(top)) if depth > 0 => {
                for (key, it) in top {
                    merge(base.entry(key).or_insert(Json::Null), it, depth - 1, lists);
                }
            }
            (Json::Array(base), Json::Array(top)) if lists != "replace" => match lists {
                "append" => base.extend(top),
                "prepend" => _ = base.splice(..0, top),
                _ => {}
            },
            (base, top) => *base = top,
        }
    }
    let others = others.into_values();
    let (others, options): (&[Value], Kwargs) = minijinja::value::from_args(&others)?;
    let is_recursive = options.get::<Option<bool>>("recursive")?.unwrap_or_default();
    let lists = options.get::<Option<&str>>("list_merge")?.unwrap_or("replace");
    options.assert_all_used()?;
    if !["replace", "keep", "append", "prepend"].contains(&lists) {
        return Err(refusal("`list_merge` is one of replace, keep, append and prepend"));
    }
    let mut whole = json!({});
    for value in [first].into_iter().chain(others) {
        let json = to_json(state, value)?;
        for top in if let Json::Array(all) = json { all } else { vec![json] } {
            merge(&mut whole, map(top)?.into(), if is_recursive { usize::MAX } else { 1 }, lists);
        }
    }
    Ok(from_json(&whole))
}

fn item_names(options: &Kwargs) -> Filtered<[&str; 2]> {
    let name = |option| options.get::<Option<&str>>(option);
    let names = [name("key_name")?.unwrap_or("key"), name("value_name")?.unwrap_or("value")];
    options.assert_all_used().map(|()| names)
}

fn dict2items(state: &mut State, value: &Value, options: Kwargs) -> Filtered {
    let [key_name, value_name] = item_names(&options)?;
    let entries = map(to_json(state, value)?)?.into_iter();
    Ok(entries.map(|(key, it)| from_json(&json!({ key_name: key, value_name: it }))).collect())
}

fn items2dict(state: &mut State, items: &Value, options: Kwargs) -> Filtered {
    let [key_name, value_name] = item_names(&options)?;
    let entry = |item: Json| match (item.get(key_name), item.get(value_name)) {
        (Some(key), Some(value)) => Ok((from_json(key).to_string(), from_json(value))),
        _ => Err(refusal("an item of `items2dict` lacks its key or its value")),
    };
    Ok(Value::from_pairs(list(state, items)?.into_iter().map(entry).collect::<Filtered<Vec<_>>>()?))
}

fn flatten(state: &mut State, items: &Value, levels: Option<usize>, options: Kwargs) -> Filtered {
    fn flat(items: Vec<Json>, levels: usize) -> Vec<Json> {
        let parts = |item| match item {
            Json::Array(inner) if levels > 0 => flat(inner, levels - 1),
            Json::Null => Vec::new(),
            other => vec![other],
        };
        items.into_iter().flat_map(parts).collect()
    }
    let levels = levels.or(options.get("levels")?).unwrap_or(usize::MAX);
    options.assert_all_used()?;
    Ok(from_json(&flat(list(state, items)?, levels).into()))
}

fn from_yaml(state: &mut State, value: &Value) -> Filtered {
    // The parser's own message may quote the text.
    let bad =
        |why: delonix_yaml::Error| refusal(format!("it is not YAML, at line {}", why.place.line));
    let source = Source::decode("", parsed_text(state, value)?.into()).map_err(bad)?;
    let mut documents = delonix_yaml::parse(&source, &Default::default());
    let first = documents.next().transpose().map_err(bad)?.map(|it| it.value).unwrap_or_default();
    if documents.next().is_some() {
        return Err(refusal("`from_yaml` takes one document"));
    }
    // Aliases may have made it larger than its text.
    spend(state, first.to_string().len().saturating_mul(16)).map(|()| from_json(&first))
}

fn hash(state: &mut State, value: &Value, algorithm: Option<&str>) -> Filtered<String> {
    let text = text(state, value)?;
    Ok(match algorithm.unwrap_or("sha1") {
        "md5" => hex::encode(md5::Md5::digest(text)),
        "sha1" => hex::encode(sha1::Sha1::digest(text)),
        "sha256" => hex::encode(sha2::Sha256::digest(text)),
        "sha512" => hex::encode(sha2::Sha512::digest(text)),
        _ => return Err(refusal("`hash` takes md5, sha1, sha256 or sha512")),
    })
}

/// As Python writes it, so that a file that Ansible made stays as it is.
fn json_text(
    state: &mut State,
    value: &Value,
    indent: Option<usize>,
    options: &Kwargs,
) -> Filtered<String> {
    let indent = options.get::<Option<usize>>("indent")?.or(indent);
    let is_ascii = options.get::<Option<bool>>("ensure_ascii")?.unwrap_or(true);
    options.get::<Option<bool>>("sort_keys")?;
    options.assert_all_used()?;
    let (mut bytes, spaces) = (Vec::new(), vec![b' '; indent.unwrap_or(0).min(16)]);
    let mut writer =
        serde_json::Serializer::with_formatter(&mut bytes, PrettyFormatter::with_indent(&spaces));
    to_json(state, value)?.serialize(&mut writer).map_err(|why| refusal(why.to_string()))?;
    let mut text = String::from_utf8_lossy(&bytes).into_owned();
    if indent.is_none() {
        text = text.replace(",\n", ", ").replace('\n', "");
    }
    let mut escaped = String::with_capacity(text.len());
    for letter in text.chars() {
        match letter.is_ascii() || !is_ascii {
            true => escaped.push(letter),
            false => escaped
                .extend(letter.encode_utf16(&mut [0; 2]).iter().map(|it| format!("\\u{it:04x}"))),
        }
    }
    Ok(escaped)
}

/// For a POSIX shell, as Python's `shlex.quote` does it.
fn quote(state: &mut State, value: &Value) -> Filtered<String> {
    let text = if value.is_none() { String::new() } else { text(state, value)? };
    let is_safe = |letter: char| letter.is_ascii_alphanumeric() || "@%+=:,./-_".contains(letter);
    Ok(match !text.is_empty() && text.chars().all(is_safe) {
        true => text,
        false => format!("'{}'", text.replace('\'', r#"'"'"'"#)),
    })
}
