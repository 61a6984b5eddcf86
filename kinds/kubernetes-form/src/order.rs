//! Kubernetes starts all at once, and retries until each finds what it needs. Here a failed start fails the
//! apply, so a workload comes after the Services that its command and its variables name.

use std::collections::BTreeSet;

use delonix_sdk::prelude::*;

use crate::object::{Object, items};
use crate::service::selects;
use crate::workloads::pod_of;

/// Leaves out a dependency that would make a cycle.
pub fn by_mentions(all: &mut [Object]) {
    let members = |service: &Object| {
        (0..all.len())
            .filter(|&at| service.kind == "Service" && selects(service, &all[at]))
            .collect()
    };
    let mut needs: Vec<Vec<usize>> = all.iter().map(members).collect();
    for (object, needs) in all.iter().zip(&mut needs) {
        let written = Vec::from_iter(
            object.metadata.get("dependsOn").into_iter().flat_map(items).filter_map(Value::as_str),
        );
        let is_written = |it: &Object| {
            written
                .iter()
                .any(|key| key.starts_with(&it.kind) && key.ends_with(&format!("/{}", it.name)))
        };
        needs.extend((0..all.len()).filter(|&at| is_written(&all[at])));
    }
    for user in 0..all.len() {
        let Some(pod) = pod_of(&all[user]) else { continue };
        let words = words(pod, all);
        let mut named = Vec::new();
        for (at, service) in all.iter().enumerate().filter(|(_, it)| it.kind == "Service") {
            let namespace = service.origin.namespace.as_deref().unwrap_or("default");
            let is_near = service.origin.namespace == all[user].origin.namespace;
            let is_named = |word: &String| {
                let mut parts = word.split('.');
                parts.next() == Some(&service.name)
                    && parts.next().map_or(is_near, |it| it == namespace)
            };
            if words.iter().any(is_named) && !reaches(&needs, at, user) {
                needs[user].push(at);
                named.push(json!(format!("Service/{namespace}/{}", service.name)));
            }
        }
        if let Some(own) = all[user].metadata.entry("dependsOn").or_insert(json!([])).as_array_mut()
        {
            own.extend(named);
        }
    }
}

fn reaches(needs: &[Vec<usize>], from: usize, to: usize) -> bool {
    let (mut seen, mut left) = (BTreeSet::from([from]), vec![from]);
    while let Some(next) = left.pop() {
        left.extend(needs[next].iter().filter(|it| seen.insert(**it)));
    }
    seen.contains(&to)
}

/// Those of its containers, and of the ConfigMaps and Secrets that it names.
fn words(pod: &Value, all: &[Object]) -> BTreeSet<String> {
    let containers = items(&pod["containers"]).chain(items(&pod["initContainers"]));
    let mut texts = BTreeSet::new();
    for container in containers {
        let values = items(&container["env"]).map(|it| &it["value"]);
        values
            .chain([&container["command"], &container["args"]])
            .for_each(|it| gather(it, &mut texts));
    }
    let mut names = BTreeSet::new();
    gather(pod, &mut names);
    let stores = all
        .iter()
        .filter(|it| matches!(&*it.kind, "ConfigMap" | "Secret") && names.contains(&*it.name));
    stores.for_each(|it| gather(&it.spec, &mut texts));
    let words = texts.iter().flat_map(|text| {
        text.split(|it: char| !it.is_ascii_alphanumeric() && !"-._/".contains(it))
    });
    // Of a URL only the host counts, and of a path nothing.
    words
        .filter_map(|word| word.strip_prefix("//").unwrap_or(word).split('/').next())
        .map(String::from)
        .collect()
}

fn gather<'a>(value: &'a Value, texts: &mut BTreeSet<&'a str>) {
    match value {
        Value::String(text) => _ = texts.insert(text),
        Value::Array(items) => items.iter().for_each(|it| gather(it, texts)),
        Value::Object(fields) => fields.values().for_each(|it| gather(it, texts)),
        _ => {}
    }
}
