//! Which files count, by their names.

use std::path::Path;

/// The files of `kinds/` that are Kinds.
pub const KIND_EXTENSIONS: [&str; 3] = ["wasm", "yaml", "yml"];
pub const YAML: &[&str] = &["yaml", "yml"];

/// Editors and file managers leave hidden files beside the real ones.
pub fn is_hidden(path: &Path) -> bool {
    path.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"."))
}

pub fn is_yaml(path: &Path) -> bool {
    has_extension(path, YAML)
}

pub(crate) fn has_extension(path: &Path, extensions: &[&str]) -> bool {
    let found = path.extension().unwrap_or_default();
    !is_hidden(path) && extensions.iter().any(|wanted| found.eq_ignore_ascii_case(wanted))
}
