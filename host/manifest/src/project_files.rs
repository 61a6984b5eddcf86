//! The project's files, as templates may read them.

use std::collections::BTreeSet;
use std::io::ErrorKind;
use std::path::{Component, PathBuf};
use std::sync::{Arc, Mutex};

use delonix_expr::Failure;
use delonix_linux::HostFiles;
use delonix_linux::path::is_private;
use delonix_model::locked;

#[derive(Clone)]
pub(crate) struct ProjectFiles {
    pub dir: PathBuf,
    pub host_files: Arc<HostFiles>,
    pub files_read: Arc<Mutex<BTreeSet<PathBuf>>>,
    pub most_bytes: usize,
}

impl ProjectFiles {
    pub fn exists(&self, name: &str) -> bool {
        self.inside(name).is_some_and(|path| path.exists())
    }

    /// It goes by the name alone, so that no answer tells what exists outside the project.
    /// `watch` then follows the path, whether or not it exists.
    fn inside(&self, name: &str) -> Option<PathBuf> {
        let path = self.dir.join(name);
        let mut steps = path.strip_prefix(&self.dir).ok()?.components();
        // No step may leave, even to come back.
        steps.try_fold(0_usize, |depth, step| match step {
            Component::ParentDir => depth.checked_sub(1),
            Component::Normal(_) => Some(depth + 1),
            _ => Some(depth),
        })?;
        locked(&self.files_read).insert(path.clone());
        Some(path)
    }

    /// Its bytes, and whether others may not read it. One that is missing is unset.
    pub fn read(&self, name: &str) -> Result<(Vec<u8>, bool), Failure> {
        let outside = || format!("the template {name} is not inside the project").into();
        let path = self.inside(name).ok_or_else(outside)?;
        let cannot_read = |error: std::io::Error| Failure {
            is_unset: error.kind() == ErrorKind::NotFound,
            ..format!("cannot read the template {name}: {error}").into()
        };
        let path = path.canonicalize().map_err(cannot_read)?;
        let metadata = path.metadata().map_err(cannot_read)?;
        if !path.starts_with(&self.dir) {
            return Err(outside());
        } else if self.host_files.holds(&path) {
            return Err(
                format!("{name} is one of the host's own files, and cannot be a template").into()
            );
        } else if !path.is_file() || metadata.len() > self.most_bytes as u64 {
            return Err(
                format!("the template {name} is not a file within `limits.document`").into()
            );
        }
        Ok((std::fs::read(&path).map_err(cannot_read)?, is_private(&path, &self.dir)))
    }
}
