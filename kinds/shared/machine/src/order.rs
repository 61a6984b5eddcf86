//! The order in which a machine is set up, where no document says otherwise.

use delonix_sdk::files::Location;
use delonix_sdk::prelude::*;

/// The Kinds that bring files and directories with them.
const PREREQUISITES: [&str; 3] = ["Package", "Mount", "User"];
const FILES: [&str; 8] =
    ["Directory", "File", "Symlink", "Tree", "Download", "FileLine", "FileBlock", "FileKey"];
const SETTINGS: [&str; 3] = ["Group", "KernelModule", "Sysctl"];

pub fn after_all<S: Serialize>(wanted: Wanted<S>, kinds: &[&str]) -> Wanted<S> {
    kinds.iter().fold(wanted, |wanted, kind| wanted.after_every(kind))
}

/// For what is at a path. In the project, no package or user brings anything.
pub fn at<S: Serialize>(
    wanted: Wanted<S>,
    location: &Location,
    accounts: Vec<Dependency>,
) -> Wanted<S> {
    let first = if location.name.starts_with('/') || !accounts.is_empty() {
        &PREREQUISITES[..]
    } else {
        &[]
    };
    after_all(wanted.after(location.parents()).after(accounts), first)
}

/// For what runs, once all that it may need is in place.
pub fn last<S: Serialize>(wanted: Wanted<S>) -> Wanted<S> {
    after_all(wanted, &[&PREREQUISITES[..], &FILES, &SETTINGS].concat())
}
