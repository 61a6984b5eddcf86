//! The built-in server: JSON objects by URL, in the plainest style of REST.

use std::collections::{BTreeMap, BTreeSet};

use delonix_local::capabilities::http::{HttpRequest, Response};
use delonix_model::Fields;
use percent_encoding::percent_decode_str;
use serde_json::{Value, json};

use crate::samples::NAME;

#[derive(Default)]
pub struct Memory {
    items: BTreeMap<String, Fields>,
    /// The URL of what was made under each `Idempotency-Key`.
    keys: BTreeMap<Vec<u8>, String>,
    last_id: u64,
    /// The texts of the specs. They tell an absent item from an empty collection.
    names: BTreeSet<String>,
    /// The first request that it had no meaning for.
    pub misfit: Option<String>,
}

impl Memory {
    pub fn urls(&self) -> impl Iterator<Item = String> {
        self.items.keys().cloned()
    }

    pub fn learn(&mut self, spec: &Value) {
        match spec {
            Value::String(text) if !text.is_empty() => _ = self.names.insert(text.clone()),
            Value::Array(items) => items.iter().for_each(|item| self.learn(item)),
            Value::Object(map) => map.values().for_each(|item| self.learn(item)),
            _ => {}
        }
    }

    pub fn answer(&mut self, request: &HttpRequest) -> Response {
        self.carry_out(request, Fields::new()).unwrap_or_else(|| {
            self.misfit.get_or_insert_with(|| format!("it has no meaning for {}", request.label()));
            respond(501, &json!({"message": "the built-in server has no meaning for this"}))
        })
    }

    /// Takes in a write that a script has answered, so that the reads after it agree.
    pub fn mirror(&mut self, request: &HttpRequest, response: &Response) {
        self.carry_out(request, serde_json::from_slice(&response.body).unwrap_or_default());
    }

    /// `assigned` is laid over what is stored.
    fn carry_out(&mut self, request: &HttpRequest, assigned: Fields) -> Option<Response> {
        let url = request.url.as_str().split('?').next()?.trim_end_matches('/');
        let sent = || {
            let mut sent = match request.body.is_empty() {
                true => Fields::new(),
                false => serde_json::from_slice(&request.body).ok()?,
            };
            sent.extend(assigned);
            Some(sent)
        };
        let absent = || respond(404, &json!({"message": "not found"}));
        Some(match (request.method.as_str(), self.find(url)) {
            ("GET" | "HEAD", Some(found)) => respond(200, &json!(self.items.get(&found))),
            ("GET" | "HEAD", None) if self.is_item(url) => absent(),
            ("GET" | "HEAD", None) => respond(200, &json!(self.list(url, request))),
            ("POST", None) if !request.is_read => self.post(url, sent()?, request),
            ("PUT", None) => {
                let item = self.with_id(sent()?);
                self.store(url.into(), item, 201)
            }
            ("PUT", Some(found)) => {
                let mut item = sent()?;
                item.entry("id").or_insert(self.items.get(&found)?.get("id")?.clone());
                self.store(found, item, 200)
            }
            ("PATCH", Some(found)) => {
                let item = merged(self.items.get(&found)?.clone(), sent()?);
                self.store(found, item, 200)
            }
            ("DELETE", Some(found)) => {
                let within = [format!("{found}/"), format!("{url}/")];
                self.items
                    .retain(|it, _| *it != found && !within.iter().any(|dir| it.starts_with(dir)));
                Response { status: 204, headers: Vec::new(), body: Vec::new() }
            }
            ("PATCH" | "DELETE", None) => absent(),
            _ => return None,
        })
    }

    fn post(&mut self, url: &str, item: Fields, request: &HttpRequest) -> Response {
        let key = request.headers.get("idempotency-key").map(|key| key.as_bytes().to_vec());
        if let Some(made) = key.as_ref().and_then(|key| self.items.get(self.keys.get(key)?)) {
            return respond(201, &json!(made));
        }
        let item = self.with_id(item);
        let url = format!("{url}/{}", item.get("id").map(text).unwrap_or_default());
        self.keys.extend(key.map(|key| (key, url.clone())));
        let mut response = self.store(url.clone(), item, 201);
        response.headers.push(("location".into(), url));
        response
    }

    fn with_id(&mut self, mut item: Fields) -> Fields {
        self.last_id += 1;
        item.entry("id").or_insert(self.last_id.into());
        item
    }

    fn store(&mut self, url: String, item: Fields, status: u16) -> Response {
        let response = respond(status, &json!(item));
        self.items.insert(url, item);
        response
    }

    fn children(&self, url: &str) -> impl Iterator<Item = (&String, &Fields)> {
        let is_child = move |it: &str| it.rsplit_once('/').is_some_and(|(parent, _)| parent == url);
        self.items.iter().filter(move |(it, _)| is_child(it))
    }

    /// By its URL, or by its `name` or `id` in its collection.
    fn find(&self, url: &str) -> Option<String> {
        let (parent, last) = split(url)?;
        let is_called = |item: &Fields| {
            ["name", "id"].iter().any(|key| item.get(*key).is_some_and(|it| text(it) == last))
        };
        let named = || self.children(parent).find(|(_, item)| is_called(item));
        self.items.get_key_value(url).or_else(named).map(|(url, _)| url.clone())
    }

    fn is_item(&self, url: &str) -> bool {
        let Some((_, last)) = split(url) else { return false };
        let is_named = last == NAME || self.names.contains(&last);
        self.children(url).next().is_none()
            && (is_named || last.contains(|c: char| c.is_ascii_digit()) || !last.ends_with('s'))
    }

    /// One page holds all. A parameter that is a field of the items filters them.
    fn list(&self, url: &str, request: &HttpRequest) -> Vec<&Fields> {
        let fits = |item: &&Fields| {
            request.url.query_pairs().all(|(name, value)| match &*name {
                "page" => matches!(&*value, "0" | "1"),
                name => item.get(name).is_none_or(|field| text(field) == value),
            })
        };
        self.children(url).map(|(_, item)| item).filter(fits).collect()
    }
}

fn split(url: &str) -> Option<(&str, String)> {
    let (parent, last) = url.rsplit_once('/')?;
    Some((parent, percent_decode_str(last).decode_utf8_lossy().into()))
}

fn text(value: &Value) -> String {
    value.as_str().map_or_else(|| value.to_string(), Into::into)
}

/// A JSON merge patch, RFC 7396.
fn merged(mut item: Fields, patch: Fields) -> Fields {
    for (key, value) in patch {
        let value = match (item.remove(&key), value) {
            (_, Value::Null) => continue,
            (Some(Value::Object(old)), Value::Object(patch)) => merged(old, patch).into(),
            (_, Value::Object(patch)) => merged(Fields::new(), patch).into(),
            (_, value) => value,
        };
        item.insert(key, value);
    }
    item
}

pub fn respond(status: u16, body: &Value) -> Response {
    let headers = vec![("content-type".into(), "application/json".into())];
    Response { status, headers, body: body.to_string().into() }
}
