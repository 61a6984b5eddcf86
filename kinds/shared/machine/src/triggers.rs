//! Lists such as `restartOn`, of resources whose changes another follows.

use std::collections::BTreeSet;

use delonix_sdk::Input;
use delonix_sdk::prelude::*;

/// It differs once any of the resources has changed, or is planned to.
pub type Revisions = BTreeSet<String>;

pub fn dependencies<S>(
    document: &Document<S>,
    field: &str,
    names: &[String],
) -> Result<Vec<Dependency>> {
    let dependency = |written: &String| match written.split_once('/') {
        Some((kind, name)) => Ok(Dependency::OneOf(vec![Key::new(kind, name)])),
        None => Err(Error::invalid(format!("{written:?} names no resource"))
            .field(field)
            .help("write Kind/name")),
    };
    names.iter().filter(|_| document.is_known(field)).map(dependency).collect()
}

pub fn revisions(inputs: &[Input], names: &[String]) -> Revisions {
    let mut revisions = Revisions::new();
    for (kind, name) in names.iter().filter_map(|written| written.split_once('/')) {
        let named = Vec::from_iter(inputs.iter().filter(|it| it.key.name == name));
        // The Kind may be written by its plural or a short name.
        let is_exact = named.iter().any(|it| it.key.kind == kind);
        let meant = named.into_iter().filter(|it| !is_exact || it.key.kind == kind);
        revisions.extend(meant.filter_map(|it| it.revision.clone()));
    }
    revisions
}
