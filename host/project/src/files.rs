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

/// Whether a file of `modules/` is a module, or a module's cases, and so no manifest. It goes by the
/// lines, so that one with a slip in its YAML is still what it was.
pub fn is_module(path: &Path) -> bool {
    let text = delonix_linux::read_bytes(path, delonix_plugin::LARGEST_FILE).ok();
    let Some(source) = text.and_then(|it| delonix_yaml::Source::decode("", it).ok()) else {
        return false;
    };
    let has = |keys: &[&str]| {
        source.text().lines().any(|line| keys.iter().any(|key| line.starts_with(key)))
    };
    has(&["plugin:", "tests:"]) && !has(&["kind:"])
}
