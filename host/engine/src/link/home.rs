//! Records that were made on another machine, for another endpoint or with another data directory.

use std::path::{Path, PathBuf};

use delonix_model::{Code, Diagnostic, Key, Record, Remedy};

use super::resource::Resource;
use crate::stack::Stack;

/// The refusal for a record whose id may mean something else here.
pub fn astray(stack: &Stack, resource: &Resource, record: &Record) -> Option<Diagnostic> {
    let key = &resource.key;
    if let Some(dir) = other_data_dir(stack, key, record) {
        let here = stack.data_dir.display();
        let problem = format!("has its data in {dir}, and this run's data directory is {here}");
        let help =
            format!("set DELONIX_DATA={dir}; or move the data here, and apply with `--rehome`");
        return Some(
            Diagnostic::about(key, Code::ScopeChanged, problem).advise(Remedy::CommandLine, help),
        );
    }
    let kind = resource.kind.as_ref().filter(|kind| !kind.is_home_of(record))?;
    let place = |record: &Record| match record.endpoints.is_empty() {
        true => record.scope.to_string(),
        false => Vec::from_iter(record.endpoints.values().cloned()).join(", "),
    };
    let place = |record: &Record| match &record.metadata.endpoint {
        Some(name) => format!("{} (`{name}`)", place(record)),
        None => place(record),
    };
    let (there, here) = (place(record), place(&kind.at_home(record)));
    let problem = format!("was made on {there}, and this run is on {here}");
    Some(Diagnostic::about(key, Code::ScopeChanged, problem).advise(
        Remedy::CommandLine,
        "if these are one and the same, apply with `--rehome`; if not, use another stack or \
         state, or `forget` the resource",
    ))
}

/// The record, if its id is taken to mean the same here as where it was stored. `None` if it stays.
pub fn rehomed(stack: &Stack, resource: &Resource, record: &Record) -> Option<Record> {
    let kind = resource.kind.as_ref().filter(|kind| !kind.is_home_of(record));
    // With no document, nobody has said that the usual server is the one that it was made on.
    let is_stranded = resource.declared.is_none() && record.metadata.endpoint.is_some();
    let kind = kind.filter(|kind| !is_stranded || kind.chosen_endpoint.is_some());
    let at_home = kind.map(|kind| kind.at_home(record));
    let record = at_home.as_ref().unwrap_or(record);
    let dir = other_data_dir(stack, &resource.key, record);
    dir.and_then(|dir| in_this_data_dir(stack, record, &dir)).or(at_home)
}

/// The data directory that a resource lies in, if that is not this run's, as under another `$HOME`.
fn other_data_dir(stack: &Stack, key: &Key, record: &Record) -> Option<String> {
    let (_, path) = record.id.as_ref()?.split_once(':')?;
    if key.machine().is_some() || !path.starts_with('/') || path.starts_with("//") {
        return None;
    }
    let (dir, _) = path.split_once(&format!("/{}/{}/", stack.name, key.kind))?;
    let is_chosen = record.written().text().contains(&format!("{}/{}/", stack.name, key.kind));
    (!is_chosen && Path::new(dir) != real(stack.data_dir.clone())).then(|| dir.into())
}

/// The record of a resource whose data has been moved from `dir` to this run's data directory.
fn in_this_data_dir(stack: &Stack, record: &Record, dir: &str) -> Option<Record> {
    let here = real(stack.data_dir.clone());
    let moved = |text: &str| text.replacen(dir, &here.to_string_lossy(), 1);
    let mut record =
        Record { id: record.id.as_deref().map(|id| moved(id).into()), ..record.clone() };
    record.outputs.edit(|outputs| {
        for value in outputs.values_mut().filter(|value| value.is_string()) {
            *value = value.as_str().map(moved).into();
        }
    });
    Path::new(record.id.as_ref()?.split_once(':')?.1).exists().then_some(record)
}

/// With its links followed, if it exists.
pub fn real(path: PathBuf) -> PathBuf {
    path.canonicalize().unwrap_or(path)
}
