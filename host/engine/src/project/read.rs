//! Reading the text files that a person wrote, within limits.

use std::collections::BTreeSet;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::{fs, io};

use delonix_plan::{Code, Diagnostic, raise_limit};
use delonix_yaml::{Document, Source};

use super::Project;
use crate::locked;

impl Project {
    pub(crate) fn note_read(&self, path: &Path) {
        locked(&self.files_read).insert(path.into());
    }

    /// Those that were read so far, or looked for.
    pub(crate) fn files_read(&self) -> BTreeSet<PathBuf> {
        locked(&self.files_read).clone()
    }

    /// Reads a text file of at most `limit` bytes.
    pub fn read(&self, path: &Path, limit: usize) -> Result<Arc<Source>, Diagnostic> {
        self.note_read(path);
        let name = self.name_of(path);
        let file = fs::File::open(path).map_err(|error| unreadable(name.as_ref(), &error))?;
        let size = file.metadata().map_or(0, |metadata| metadata.len());
        read_source(&name, file, size, limit)
    }

    /// Reads a YAML file that holds one document, or none.
    pub fn read_single(&self, path: &Path) -> Result<Option<Document>, Diagnostic> {
        let limits = delonix_yaml::Limits::default();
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

/// Reads a file of at most `limit` bytes. A larger one is refused unread.
pub fn read_bytes(path: &Path, limit: usize) -> Result<Vec<u8>, Diagnostic> {
    let file = fs::File::open(path).map_err(|error| unreadable(path, &error))?;
    let size = file.metadata().map_or(0, |metadata| metadata.len());
    read_capped(&path.to_string_lossy(), file, size, limit)
}

fn read_capped(
    name: &str,
    input: impl Read,
    size: u64,
    limit: usize,
) -> Result<Vec<u8>, Diagnostic> {
    let mut bytes = Vec::new();
    if size <= limit as u64 {
        bytes.reserve_exact(size as usize);
        let mut capped = input.take((limit as u64).saturating_add(1));
        capped.read_to_end(&mut bytes).map_err(|error| unreadable(name.as_ref(), &error))?;
    }
    if size.max(bytes.len() as u64) > limit as u64 {
        let room = bytesize::ByteSize(limit as u64);
        let message = format!("{name} is too large: the limit leaves room for {room}");
        return Err(Diagnostic::new(Code::InputTooLarge, message));
    }
    Ok(bytes)
}

pub fn unreadable(path: &Path, error: &io::Error) -> Diagnostic {
    Diagnostic::new(Code::Unreadable, format!("cannot read {}: {error}", path.display()))
}

/// Names the limit to raise, if that is what went wrong.
pub fn under_limit(limit: &'static str) -> impl Fn(Diagnostic) -> Diagnostic {
    move |error| match error.code {
        Code::InputTooLarge if error.help.is_none() => error.help(raise_limit(limit)),
        _ => error,
    }
}
