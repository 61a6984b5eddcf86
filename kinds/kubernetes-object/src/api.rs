//! The API server: where a type's objects are, and what its answers mean.

use std::collections::BTreeMap;
use std::time::Duration;

use delonix_sdk::ErrorClass;
use delonix_sdk::http::{Request, Response};
use delonix_sdk::prelude::*;

use crate::spec::KubernetesObject;
use crate::{builtin, types};

pub const ENDPOINT: &str = "kubernetes";
/// The longest name that the server takes for a field manager.
const LONGEST_MANAGER: usize = 128;

/// What the server says of a value of the wrong type, and of a change that it never makes in place.
const MISTYPED: [&str; 3] = ["expected ", "cannot unmarshal", "must be of type"];
const IMMUTABLE: [&str; 7] = [
    "immutable",
    "may not change",
    "may not be changed",
    "cannot change roleRef",
    "updates to statefulset spec",
    "updates to parameters are forbidden",
    "updates to provisioner are forbidden",
];

/// Whether that is the only thing wrong with an object.
pub fn is_immutable(response: &Response) -> bool {
    let status = response.json::<Value>().unwrap_or_default();
    let says_so = |cause: &Value| {
        let words = unquoted(cause["message"].as_str().unwrap_or_default());
        IMMUTABLE.iter().any(|it| words.contains(it))
    };
    let causes = status["details"]["causes"].as_array().filter(|causes| !causes.is_empty());
    response.status == 422 && causes.is_some_and(|causes| causes.iter().all(says_so))
}

/// The server's own words, without the values that it quotes.
fn unquoted(message: &str) -> String {
    let (mut depth, mut is_quoted, mut is_escaped) = (0, false, false);
    let is_own = |letter: &char| {
        match letter {
            _ if std::mem::take(&mut is_escaped) => {}
            '\\' => is_escaped = true,
            '"' => is_quoted = !is_quoted,
            '{' if !is_quoted => depth += 1,
            '}' if !is_quoted => depth -= 1,
            _ => {}
        }
        depth == 0 && !is_quoted
    };
    message.chars().filter(is_own).collect()
}

pub fn manager(stack: &str) -> String {
    "delonix-host/".chars().chain(stack.chars()).take(LONGEST_MANAGER).collect()
}

/// The server's lists of types, each fetched once.
#[derive(Default)]
pub struct Discovery(BTreeMap<String, Result<Option<Value>>>);

impl Discovery {
    /// The object's path at any version. `None` only if the server says that it has no such type.
    pub fn find(&mut self, object: &KubernetesObject) -> Result<Option<String>> {
        if let Some(path) = self.path(object, &object.api_version)? {
            return Ok(Some(path));
        }
        for version in self.versions(object.group())? {
            if let Some(path) = self.path(object, &version)? {
                return Ok(Some(path));
            }
        }
        Ok(None)
    }

    /// The object's path at one version, if its type is served there.
    pub fn path(&mut self, object: &KubernetesObject, version: &str) -> Result<Option<String>> {
        let root = root(version);
        let types = self.list(&root, "resources")?.unwrap_or_default();
        let found = types.iter().filter(|it| it["kind"] == *object.kind).find_map(|it| {
            let plural = it["name"].as_str().filter(|name| !name.contains('/'))?;
            Some((http::segment(plural), it["namespaced"] == true))
        });
        let Some((plural, is_namespaced)) = found else { return Ok(None) };
        let (kind, name) = (&object.kind, http::segment(&object.metadata.name));
        match (&object.metadata.namespace, is_namespaced) {
            (Some(namespace), true) => {
                Ok(Some(format!("{root}/namespaces/{}/{plural}/{name}", http::segment(namespace))))
            }
            (None, false) => Ok(Some(format!("{root}/{plural}/{name}"))),
            (None, true) => Err(Error::invalid(format!("every {kind} is in a namespace"))
                .field("metadata")
                .help("add `namespace` to the object's `metadata`")),
            (Some(_), false) => Err(Error::invalid(format!("no {kind} is in a namespace"))
                .field("metadata.namespace")
                .help("take it out")),
        }
    }

    /// Fails if the endpoint is no API server, whose 404 would mean nothing.
    pub fn versions(&mut self, group: &str) -> Result<Vec<String>> {
        let groups = self.list("/apis", "groups")?.ok_or_else(|| no_api_server("/apis"))?;
        let own = groups.iter().filter(|it| it["name"] == group);
        let versions = own.filter_map(|it| it["versions"].as_array()).flatten();
        let versions = versions.filter_map(|it| it["groupVersion"].as_str());
        Ok(versions.chain(group.is_empty().then_some("v1")).map(Into::into).collect())
    }

    fn list(&mut self, path: &str, key: &str) -> Result<Option<&[Value]>> {
        let fetch = || match get(path).send()? {
            response if response.status == 404 => Ok(None),
            response => answer(response).map(Some),
        };
        let listing = self.0.entry(path.into()).or_insert_with(fetch);
        let Some(listing) = listing.as_ref().map_err(Error::clone)? else { return Ok(None) };
        let items = listing[key].as_array().ok_or_else(|| no_api_server(path))?;
        Ok(Some(items.as_slice()))
    }
}

pub fn root(api_version: &str) -> String {
    format!("/{}/{api_version}", if api_version.contains('/') { "apis" } else { "api" })
}

pub fn get(path: &str) -> Request {
    http::get(ENDPOINT, path)
}

/// The object, or `None` if the API server itself says that there is none.
pub fn found(response: Response) -> Result<Option<Value>> {
    let says_so = || response.json::<Value>().is_ok_and(|it| it["reason"] == "NotFound");
    if response.status == 404 && says_so() { Ok(None) } else { answer(response).map(Some) }
}

/// `force` takes fields from other managers.
pub fn apply(path: &str, object: &KubernetesObject, stack: &str, force: bool) -> Result<Value> {
    answer(send(path, object, stack, |request| request.query("force", force))?)
}

/// Makes way for a strategy that has no `rollingUpdate`, as kubectl does.
pub fn switch_strategy(path: &str, object: &KubernetesObject) -> Result<()> {
    if object.group() != "apps" {
        return Ok(());
    }
    let live = found(get(path).send()?)?.unwrap_or_default();
    let Some(patch) = builtin::strategy_patch(object, &live) else { return Ok(()) };
    let request =
        http::patch(ENDPOINT, path).header("content-type", "application/merge-patch+json");
    answer(request.json(&patch).send()?).map(drop)
}

/// Ends the claims of whoever wrote the object before it was adopted, as `kubectl apply` did. While
/// they own a field too, it would stay when we take it out. Their values are not touched.
pub fn dismiss_earlier_managers(path: &str, stack: &str) -> Result<()> {
    let live = found(get(path).send()?)?.unwrap_or_default();
    let entries = live["metadata"]["managedFields"].as_array().map_or(&[][..], Vec::as_slice);
    let is_earlier = |it: &Value| {
        it["subresource"].is_null() && (it["operation"] == "Update" || it["manager"] == "kubectl")
    };
    let mut steps = Vec::new();
    for (index, entry) in entries.iter().enumerate().rev().filter(|(_, it)| is_earlier(it)) {
        let path = format!("/metadata/managedFields/{index}");
        steps.push(
            json!({ "op": "test", "path": format!("{path}/manager"), "value": entry["manager"] }),
        );
        steps.push(json!({ "op": "remove", "path": path }));
    }
    // With no entry left, the server would give every field to a manager of its own.
    if steps.is_empty() || entries.iter().all(|it| it["manager"] != manager(stack)) {
        return Ok(());
    }
    let request = http::patch(ENDPOINT, path).header("content-type", "application/json-patch+json");
    answer(request.json(&steps).send()?).map(drop)
}

/// Asks whether the server would take the object, and stores nothing.
pub fn dry_run(path: &str, object: &KubernetesObject, stack: &str) -> Result<Response> {
    send(path, object, stack, |request| request.query("force", true).query("dryRun", "All"))
}

/// The schema is large, so it is fetched only for an object that is known to need it.
fn send(
    path: &str,
    object: &KubernetesObject,
    stack: &str,
    with_options: impl Fn(Request) -> Request,
) -> Result<Response> {
    let patch = |body: &Value| {
        let request = http::patch(ENDPOINT, path)
            .query("fieldManager", manager(stack))
            .query("fieldValidation", "Strict")
            .header("content-type", "application/apply-patch+yaml");
        with_options(request).body(for_yaml(&body.to_string())).send()
    };
    let mut body = object.body(stack)?.into();
    if object.unquoted().is_empty() {
        let response = patch(&body)?;
        let said = response.text();
        if response.is_success() || !MISTYPED.iter().any(|words| said.contains(words)) {
            return Ok(response);
        }
    }
    let mut pauses = crate::PAUSES.into_iter().map(Duration::from_millis);
    while let Err(error) = types::apply(object, &mut body) {
        context::sleep(
            pauses.next().filter(|_| error.class() == ErrorClass::Transient).ok_or(error)?,
        );
    }
    patch(&body)
}

/// The server reads the JSON as YAML, which refuses some characters and takes others for line ends.
fn for_yaml(json: &str) -> String {
    let mut text = String::with_capacity(json.len());
    for letter in json.chars() {
        match letter {
            '\u{7f}'..='\u{9f}'
            | '\u{2028}'
            | '\u{2029}'
            | '\u{feff}'
            | '\u{fffe}'
            | '\u{ffff}' => {
                text += &format!("\\u{:04x}", u32::from(letter));
            }
            _ => text.push(letter),
        }
    }
    text
}

/// Deletes that very object, and not one that has taken its name since it was read.
pub fn delete(path: &str, object: &Value) -> Result<()> {
    let uid = &object["metadata"]["uid"];
    let options = json!({ "preconditions": { "uid": uid }, "propagationPolicy": "Background" });
    found(http::delete(ENDPOINT, path).json(&options).send()?).map(drop)
}

pub fn unserved(object: &KubernetesObject) -> Error {
    let KubernetesObject { api_version, kind, .. } = object;
    Error::invalid(format!("the cluster has no type {kind} in {api_version}"))
        .field("kind")
        .help("see `kubectl api-resources`, or declare its CustomResourceDefinition")
}

fn no_api_server(path: &str) -> Error {
    Error::failed(format!("the answer to GET {path} is not that of a Kubernetes API server"))
        .help(format!("see `endpoints.{ENDPOINT}` in delonix.yaml"))
}

pub fn answer(response: Response) -> Result<Value> {
    if response.is_success() {
        let object = Some(response.json::<Value>()?).filter(Value::is_object);
        return object.ok_or_else(|| {
            Error::failed("the answer is not that of a Kubernetes API server: it is no object")
        });
    }
    let status = response.json::<Value>().unwrap_or_default();
    let Some(said) = status["message"].as_str() else { return Err(response.error()) };
    let message = format!("the cluster answered {}: {}", response.status, abridged(said));
    Err(match response.status {
        _ if is_immutable(&response) => Error::needs_replace(message),
        400 | 422 => Error::invalid(message),
        // An unknown field, or a value of the wrong type.
        500 if said.contains("typed patch object") => {
            Error::invalid(message).help("check its fields with `kubectl explain`")
        }
        409 => Error::conflict(message),
        429 | 502..=504 => Error::transient(message),
        _ => Error::failed(message),
    })
}

/// The server may quote a whole pod template between a field's name and what is wrong with it, or add a diff.
fn abridged(message: &str) -> String {
    let message = message.lines().next().unwrap_or_default();
    match (message.find('{'), message.rfind('}')) {
        (Some(open), Some(close)) if close > open + 200 => {
            format!("{}…{}", &message[..=open], &message[close..])
        }
        _ => message.into(),
    }
}
