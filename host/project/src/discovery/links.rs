//! Which values are another resource's output, by the mark `x-delonix-refers-to`.

use std::collections::{HashMap, HashSet};

use delonix_expr::{child_pointer, normalise};
use serde_json::Value;

use super::Existing;

/// A value that is to be written as a reference.
#[derive(Clone)]
pub struct OutputLink {
    pub field: String,
    pub pointer: String,
    pub to: usize,
    pub output: String,
}

/// The links of each. They form no cycle: where one would close, the value stays as it is.
pub(super) fn link(all: &[Existing]) -> Vec<Vec<OutputLink>> {
    let wanted = HashSet::<_>::from_iter(all.iter().flat_map(referring).map(|(_, target)| target));
    let mut by_output = HashMap::<_, Vec<usize>>::new();
    for (at, it) in all.iter().enumerate() {
        for &(kind, output) in wanted.iter().filter(|(kind, _)| *kind == it.kind.facts.kind) {
            let value = it
                .outputs
                .get(output)
                .filter(|_| !it.kind.facts.extras.sensitive_outputs.iter().any(|it| it == output));
            let key = value.map(|value| (kind, output, it.kind.scope(None), text(value)));
            key.into_iter().for_each(|key| by_output.entry(key).or_default().push(at));
        }
    }
    let mut links = vec![Vec::new(); all.len()];
    // A cycle is better broken at a field that can change.
    for is_hot in [false, true] {
        for (at, it) in all.iter().enumerate().filter(|(_, it)| it.owned_as.is_none()) {
            for (field, (kind, output)) in
                referring(it).filter(|(field, _)| it.kind.schema.marks().child(field).hot == is_hot)
            {
                let (own, value) = (child_pointer("", field), &it.spec[field]);
                let values = match value {
                    Value::Array(items) => Vec::from_iter(
                        items.iter().zip(0..).map(|(it, at)| (format!("{own}/{at}"), it)),
                    ),
                    _ => vec![(own, value)],
                };
                for (pointer, value) in values {
                    let candidates = by_output
                        .get(&(kind, output, it.kind.scope(None), text(value)))
                        .into_iter()
                        .flatten();
                    let fitting = Vec::from_iter(
                        candidates.filter(|&&to| has_same_parents(it, &all[to], field)).take(2),
                    );
                    if let [&to] = fitting[..]
                        && !is_reachable(&links, to, at)
                    {
                        links[at].push(OutputLink {
                            field: field.into(),
                            pointer,
                            to,
                            output: output.into(),
                        });
                    }
                }
            }
        }
    }
    links
}

/// Each field that is set and refers to something, with the Kind and the output.
fn referring(it: &Existing) -> impl Iterator<Item = (&str, (&str, &str))> {
    let properties = &it.kind.schema.json()["properties"];
    it.spec.keys().filter_map(|field| {
        Some((field.as_str(), properties[field]["x-delonix-refers-to"].as_str()?.split_once('.')?))
    })
}

/// A repository's name means something only with its owner.
fn has_same_parents(child: &Existing, parent: &Existing, except: &str) -> bool {
    let is_fixed = |it: &Existing, field: &str| !it.kind.schema.marks().child(field).hot;
    referring(child).filter(|(field, _)| *field != except && is_fixed(child, field)).all(
        |(own, target)| {
            let normal =
                |value| text(&normalise(value, &child.kind.schema.marks().child(own).normal));
            let mut theirs = referring(parent)
                .filter(|(field, theirs)| *theirs == target && is_fixed(parent, field));
            theirs.all(|(field, _)| normal(&parent.spec[field]) == normal(&child.spec[own]))
        },
    )
}

fn is_reachable(links: &[Vec<OutputLink>], from: usize, to: usize) -> bool {
    let (mut seen, mut unseen) = (HashSet::new(), vec![from]);
    while let Some(at) = unseen.pop() {
        if at == to {
            return true;
        } else if seen.insert(at) {
            unseen.extend(links[at].iter().map(|link| link.to));
        }
    }
    false
}

pub fn text(value: &Value) -> String {
    value.as_str().map_or_else(|| value.to_string(), Into::into)
}
