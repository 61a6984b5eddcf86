//! Reading the text files that a person wrote, within limits.

use std::collections::BTreeSet;
use std::fs;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use delonix_linux::{read_capped, unreadable};
use delonix_model::{Code, Diagnostic, locked, raise_limit};
use delonix_yaml::{Source, YamlDocument};

use super::Project;

impl Project {
    /// Those that were read so far, or looked for.
    pub fn files_read(&self) -> BTreeSet<PathBuf> {
        locked(&self.files_read).clone()
    }

    /// Reads a text file of at most `limit` bytes.
    pub fn read(&self, path: &Path, limit: usize) -> Result<Arc<Source>, Diagnostic> {
        locked(&self.files_read).insert(path.into());
        let name = self.name_of(path);
        let file = fs::File::open(path).map_err(|error| unreadable(name.as_ref(), &error))?;
        let size = file.metadata().map_or(0, |metadata| metadata.len());
        read_source(&name, file, size, limit)
    }

    /// Reads a YAML file that holds one document, or none.
    pub fn read_single(&self, path: &Path) -> Result<Option<YamlDocument>, Diagnostic> {
        let limits = delonix_yaml::YamlLimits::default();
        let source = self.read(path, limits.document_bytes)?;
        let mut documents = delonix_yaml::parse(&source, &limits);
        match (documents.next().transpose()?, documents.next().transpose()?) {
            (first, None) => Ok(first),
            (_, Some(second)) => {
                let message = format!("{} must hold one document, and has more", source.name());
                Err(Diagnostic::new(Code::BadConfig, message).at(second.map.value("")))
            }
        }
    }
}

/// `size` is what is known beforehand; a pipe has none.
pub fn read_source(
    name: &str,
    input: impl Read,
    size: u64,
    limit: usize,
) -> Result<Arc<Source>, Diagnostic> {
    Ok(Source::decode(name, read_capped(name, input, size, limit)?)?)
}

/// Names the limit to raise, if that is what went wrong.
pub fn under_limit(limit: &'static str) -> impl Fn(Diagnostic) -> Diagnostic {
    move |error| match error.code {
        Code::InputTooLarge if error.help.is_none() => error.help(raise_limit(limit)),
        _ => error,
    }
}
