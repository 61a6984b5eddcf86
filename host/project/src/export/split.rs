//! Parting objects into what every cluster shares, and what one cluster adds.

use std::collections::HashMap;

use serde_json::{Value, json};

use super::ExportedObject;

#[derive(Default)]
pub(super) struct Split {
    pub base: Vec<Value>,
    /// As a kustomization lists them. They put back what was taken out of `base`.
    pub patches: Vec<Value>,
    pub local: Vec<Value>,
}

pub(super) fn split(mut objects: Vec<ExportedObject>) -> Split {
    objects.sort_by_cached_key(|it| {
        (identity(&it.body), it.body["metadata"]["namespace"].to_string())
    });
    let mut counts = HashMap::<_, usize>::new();
    objects
        .iter()
        .filter(|it| !it.is_local())
        .for_each(|it| *counts.entry(identity(&it.body)).or_default() += 1);

    let mut split = Split::default();
    for object in objects {
        // With no namespace, two of one name could not be told apart.
        if object.is_local() || counts.get(&identity(&object.body)) != Some(&1) {
            split.local.push(object.body);
            continue;
        }
        let ExportedObject { mut body, local } = object;
        let subjects = body["subjects"].as_array().map_or(0, Vec::len);
        let subjects = (0..subjects).map(|index| format!("/subjects/{index}/namespace"));
        let pointers = local.into_iter().chain(subjects).chain(["/metadata/namespace".into()]);
        let mut additions = Vec::from_iter(pointers.filter_map(|at| take(&mut body, &at)));
        // One may lie inside a later one.
        additions.reverse();
        if !additions.is_empty() {
            let patch = delonix_yaml::to_string(&additions.into());
            split.patches.push(json!({ "target": target(&body), "patch": patch }));
        }
        split.base.push(body);
    }
    split
}

impl ExportedObject {
    fn is_local(&self) -> bool {
        let names_it = |at: &String| {
            ["", "/apiVersion", "/kind", "/metadata", "/metadata/name"].contains(&&**at)
        };
        self.body["kind"] == "Secret"
            || self.body["kind"] == "Namespace"
            || self.local.iter().any(names_it)
    }
}

fn identity(body: &Value) -> (String, String) {
    let text = |value: &Value| value.as_str().unwrap_or_default().to_owned();
    (text(&body["kind"]), text(&body["metadata"]["name"]))
}

/// Takes a value out, and gives the JSON Patch operation that puts it back. For an item of a list
/// it takes the whole list, whose other items would move.
fn take(body: &mut Value, pointer: &str) -> Option<Value> {
    body.pointer(pointer)?;
    let (parent, key) = pointer.rsplit_once('/')?;
    let Value::Object(fields) = body.pointer_mut(parent)? else { return take(body, parent) };
    let value = fields.remove(&*jsonptr::Token::from_encoded(key).ok()?.decoded())?;
    Some(json!({ "op": "add", "path": pointer, "value": value }))
}

/// Kustomize reads each as a regular expression.
fn target(body: &Value) -> Value {
    let exactly = |text: String| -> String {
        let escape =
            |it: char| r"\.+*?()|[]{}^$".contains(it).then_some('\\').into_iter().chain([it]);
        text.chars().flat_map(escape).collect()
    };
    let (kind, name) = identity(body);
    json!({ "kind": exactly(kind), "name": exactly(name) })
}
