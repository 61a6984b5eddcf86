//! Fills a request in, so that no value can change its shape.

use delonix_plugin::{Call, Expr, TextPiece, Url, as_text};
use delonix_sdk::prelude::*;

use crate::run::Run;

const CONTENT_TYPE: &str = "content-type";

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Request {
    pub url: String,
    headers: Vec<(String, String)>,
    body: String,
}

impl Request {
    pub fn new(call: &Call, run: &Run) -> Result<Self, String> {
        let mut url = match &call.url {
            Url::Below(pieces) => fill(pieces, run)?,
            Url::Given(given) => given.text("url", run)?.ok_or("the `url` is unset")?,
        };
        for (name, value) in pairs("query", &call.query, run)? {
            url = with_parameter(&url, &name, &value);
        }
        let mut headers = pairs("headers", &call.headers, run)?;
        for (name, value) in &mut headers {
            name.make_ascii_lowercase();
            if name.chars().chain(value.chars()).any(|c| c.is_control() && c != '\t') {
                return Err(format!(
                    "the header {name:?} cannot hold a line break or a control character"
                ));
            }
        }
        let find = |wanted: &str| headers.iter().find(|it| it.0 == wanted).map(|it| it.1.clone());
        let (content_type, accept) = (find(CONTENT_TYPE), find("accept"));
        let body = body(call, run)?;
        if content_type.is_none() && body.is_some() {
            headers.push((CONTENT_TYPE.into(), "application/json".into()));
        }
        if accept.is_none() && !call.answers_text {
            headers.push(("accept".into(), "application/json".into()));
        }
        let body = body.map(|body| encode(body, content_type)).transpose()?.unwrap_or_default();
        Ok(Self { url, headers, body })
    }

    pub fn narrowed(mut self, query: &Expr, run: &Run) -> Result<Self, String> {
        for (name, value) in pairs("filter", query, run)? {
            self.url = with_parameter(&self.url, &name, &value);
        }
        Ok(self)
    }

    pub fn to(&self, url: &str, call: &Call) -> http::Request {
        let request = http::request(&call.endpoint, &call.method, url).body(self.body.as_str());
        self.headers.iter().fold(request, |request, (name, value)| request.header(name, value))
    }
}

fn body(call: &Call, run: &Run) -> Result<Option<Value>, String> {
    let body = laid_over_base(call, run)?;
    let sent = Vec::from_iter(body.iter().flat_map(|it| masks("body", it)));
    let given = masks("", &run.target.spec.0);
    // With no base, only the keys of others in the spec's maps come from the server.
    let mixed = if call.base == Expr::Unset { masks("", &run.spec) } else { sent.clone() };
    let count = |all: &[(&str, &str)], mask: &str| all.iter().filter(|it| it.1 == mask).count();
    // A document may hold such text itself.
    let foreign = sent.iter().filter(|(_, mask)| count(&mixed, mask) > count(&given, mask));
    match foreign.min_by_key(|it| given.contains(it)) {
        Some((name, _)) => Err(format!(
            "the server shows a mask for `{name}`, which this would write over its value: give it in the document"
        )),
        None => Ok(body),
    }
}

/// Each mask, after the key that holds it.
fn masks<'a>(key: &'a str, value: &'a Value) -> Vec<(&'a str, &'a str)> {
    match value {
        Value::String(text) if delonix_plugin::is_mask(text) => vec![(key, text)],
        Value::Array(items) => items.iter().flat_map(|it| masks(key, it)).collect(),
        Value::Object(map) => map.iter().flat_map(|(key, it)| masks(key, it)).collect(),
        _ => Vec::new(),
    }
}

fn laid_over_base(call: &Call, run: &Run) -> Result<Option<Value>, String> {
    let body = call.body.owned(run)?.filter(|body| !body.is_null());
    match (call.base.owned(run)?, body) {
        (_, body) if call.base == Expr::Unset => Ok(body),
        (Some(Value::Object(mut base)), Some(Value::Object(body))) => {
            base.retain(|key, _| !call.without.contains(key));
            lay_over(&mut base, body, &call.body);
            Ok(Some(base.into()))
        }
        // Sent alone, the body would erase the rest.
        _ => Err("`base` and `body` must both be objects".into()),
    }
}

/// A map that is written out is laid over the base's. Any other value takes the base's place.
fn lay_over(base: &mut Fields, body: Fields, written: &Expr) {
    for (key, value) in body {
        let written = match written {
            Expr::Map(entries) => entries.iter().find(|it| it.0 == key).map(|it| &it.1),
            _ => None,
        };
        match (base.get_mut(&key), value, written) {
            (Some(Value::Object(below)), Value::Object(above), Some(written @ Expr::Map(_))) => {
                lay_over(below, above, written)
            }
            (_, value, _) => drop(base.insert(key, value)),
        }
    }
}

fn fill(pieces: &[TextPiece], run: &Run) -> Result<String, String> {
    let mut url = String::new();
    for piece in pieces {
        let text = piece.text(run)?;
        let TextPiece::Value(_, shown) = piece else {
            url.extend(text);
            continue;
        };
        let text = text.ok_or_else(|| format!("`{shown}` is unset, and a URL needs it"))?;
        // Each of these would name another resource, however it is encoded.
        if !url.contains('?') && matches!(text.as_str(), "" | "." | "..") {
            return Err(format!("`{shown}` is empty, `.` or `..`, which a URL's path cannot hold"));
        }
        url += &http::segment(&text);
    }
    Ok(url)
}

pub fn with_parameter(url: &str, name: &str, value: &str) -> String {
    let joint = if url.contains('?') { '&' } else { '?' };
    format!("{url}{joint}{}={}", http::segment(name), http::segment(value))
}

fn pairs(what: &str, map: &Expr, run: &Run) -> Result<Vec<(String, String)>, String> {
    match map.owned(run)?.unwrap_or_default() {
        Value::Null => Ok(Vec::new()),
        Value::Object(map) => flatten(&map),
        _ => Err(format!("`{what}` is not a map")),
    }
}

/// A list repeats its name.
fn flatten(map: &Fields) -> Result<Vec<(String, String)>, String> {
    let mut pairs = Vec::new();
    for (name, value) in map {
        for value in value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice) {
            pairs.extend(as_text(name, value)?.map(|text| (name.clone(), text)));
        }
    }
    Ok(pairs)
}

fn encode(body: Value, content_type: Option<String>) -> Result<String, String> {
    let content_type = content_type.map(|it| it.to_ascii_lowercase());
    let Some(content_type) = content_type.filter(|it| !it.contains("json")) else {
        return Ok(body.to_string());
    };
    match body {
        Value::String(text) => Ok(text),
        Value::Object(map) if content_type.starts_with("application/x-www-form-urlencoded") => {
            let pair = |(name, value): &(String, String)| {
                format!("{}={}", http::segment(name), http::segment(value))
            };
            Ok(flatten(&map)?.iter().map(pair).collect::<Vec<_>>().join("&"))
        }
        // JSON is YAML too, as some APIs' patches are.
        other => Ok(other.to_string()),
    }
}
