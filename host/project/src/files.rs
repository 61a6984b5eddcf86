//! Which files count, by their names, and reading them.

use std::fs;
use std::path::{Path, PathBuf};

use delonix_linux::unreadable;
use delonix_model::{Code, Diagnostic, raise_limit};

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

/// The files in `dir` that have one of the extensions, or all, sorted.
pub(crate) fn list(dir: &Path, extensions: Option<&[&str]>) -> Result<Vec<PathBuf>, Diagnostic> {
    let paths = match fs::read_dir(dir) {
        Err(error) if error.kind() == std::io::ErrorKind::NotFound => return Ok(Vec::new()),
        listing => listing.and_then(|all| all.map(|entry| Ok(entry?.path())).collect()),
    };
    let mut paths: Vec<PathBuf> = paths.map_err(|error| unreadable(dir, &error))?;
    paths.retain(|path| extensions.is_none_or(|it| has_extension(path, it)));
    paths.sort();
    Ok(paths)
}

pub fn read_component(path: &Path, name: &str, limit: u64) -> Result<Vec<u8>, Diagnostic> {
    let metadata = fs::metadata(path).map_err(|error| unreadable(name.as_ref(), &error))?;
    if !metadata.is_file() {
        Err(Diagnostic::new(Code::BadComponent, format!("cannot load {name}: it is not a file")))
    } else if metadata.len() > limit {
        Err(too_large(name, limit))
    } else {
        fs::read(path).map_err(|error| unreadable(name.as_ref(), &error))
    }
}

pub fn too_large(name: &str, limit: u64) -> Diagnostic {
    let message = format!("{name} is larger than the limit of {}", bytesize::ByteSize(limit));
    Diagnostic::new(Code::ComponentTooLarge, message).help(raise_limit("component"))
}
