//! Names for documents. Each depends only on the resource and its parents, unless two would be the same.

use std::collections::HashMap;

use delonix_model::digest_of;

use super::Existing;
use super::links::{OutputLink, text};

/// With a suffix it is still a valid label in Kubernetes.
const LONGEST: usize = 54;
/// Of parents above a resource that its name tells of.
const DEEPEST: usize = 4;

/// Those on a chosen endpoint start with its name, since the usual server may have the same things.
/// A name that the state or the resource itself gives stays as it is.
pub(super) fn name(
    all: &[Existing],
    links: &[Vec<OutputLink>],
    endpoint: Option<&str>,
) -> Vec<String> {
    let start = endpoint.map(|name| slug(name) + "-").unwrap_or_default();
    let plain = Vec::from_iter((0..all.len()).map(|at| match plain(all, links, at, 0) {
        name if is_fixed(&all[at]) || name.starts_with(&start) => name,
        name => start.clone() + &name,
    }));
    let mut counts = HashMap::<_, usize>::new();
    for (it, name) in all.iter().zip(&plain) {
        *counts.entry((&it.kind.facts.kind, name)).or_default() += 1;
    }
    let unique = |(it, name): (&Existing, &String)| {
        if is_fixed(it) || counts[&(&it.kind.facts.kind, name)] == 1 && name.len() <= LONGEST {
            return name.clone();
        }
        let digest = digest_of(it.id.as_bytes());
        format!(
            "{}-{}",
            name[..name.len().min(LONGEST)].trim_end_matches('-'),
            &digest[digest.len() - 8..]
        )
    };
    all.iter().zip(&plain).map(unique).collect()
}

fn plain(all: &[Existing], links: &[Vec<OutputLink>], at: usize, depth: usize) -> String {
    let it = &all[at];
    if let Some(name) = &it.owned_as {
        return name.clone();
    } else if let Some(name) = given(it) {
        return name.into();
    }
    let part = |field: &String| match links[at]
        .iter()
        .find(|link| link.field == *field)
        .filter(|_| depth < DEEPEST)
    {
        Some(link) => Some(slug(&plain(all, links, link.to, depth + 1))),
        None => it.spec.get(field).map(|value| slug(&text(value))),
    };
    let mut parts = Vec::<String>::new();
    for (field, part) in it.named_by.iter().filter_map(|field| Some((field, part(field)?))) {
        // A parent's name holds its own parents'.
        if links[at].iter().any(|link| link.field == *field) {
            parts.retain(|earlier| !part.starts_with(&format!("{earlier}-")));
        }
        parts.push(part);
    }
    Some(slug(&parts.join("-")))
        .filter(|name| !name.is_empty())
        .unwrap_or_else(|| it.kind.facts.kind.to_lowercase())
}

fn is_fixed(it: &Existing) -> bool {
    it.owned_as.is_some() || given(it).is_some()
}

/// The name that a resource must have, since it is found by that.
fn given(it: &Existing) -> Option<&str> {
    it.id.rsplit_once('/').map(|(_, name)| name).filter(|_| it.named_by.is_empty())
}

/// Its ASCII letters and digits in lower case, with a `-` between words.
pub fn slug(text: &str) -> String {
    let words = text.split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| !word.is_empty());
    Vec::from_iter(words).join("-").to_ascii_lowercase()
}
