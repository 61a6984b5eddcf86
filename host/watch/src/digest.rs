//! Whether the files have changed, without reading them.

use std::collections::BTreeSet;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use delonix_project::{Inputs, Project};

/// How some files stand.
#[derive(Clone)]
pub struct FilesDigest {
    watched: Arc<WatchedFiles>,
    pub digest: u64,
}

pub struct WatchedFiles {
    pub files: BTreeSet<PathBuf>,
    pub manifests: Option<(Arc<Project>, Inputs)>,
}

impl PartialEq for FilesDigest {
    fn eq(&self, other: &Self) -> bool {
        self.digest == other.digest
    }
}

impl FilesDigest {
    pub fn of(watched: Arc<WatchedFiles>) -> Self {
        let mut hasher = DefaultHasher::new();
        let listed = watched.manifests.iter().flat_map(|(project, it)| it.paths(project).0);
        listed
            .collect::<BTreeSet<_>>()
            .union(&watched.files)
            .for_each(|it| note(it, 3, &mut hasher));
        Self { digest: hasher.finish(), watched }
    }

    pub fn again(&self) -> Self {
        Self::of(self.watched.clone())
    }
}

/// A directory stands for what is in it, to this depth.
fn note(path: &Path, depth: usize, hasher: &mut DefaultHasher) {
    let Ok(it) = path.metadata() else { return };
    if !it.is_dir() {
        (path, it.ino(), it.size(), it.ctime(), it.ctime_nsec()).hash(hasher);
    } else if let (Some(depth), Ok(entries)) = (depth.checked_sub(1), path.read_dir()) {
        let entries =
            entries.flatten().filter(|it| !it.file_name().as_encoded_bytes().starts_with(b"."));
        BTreeSet::from_iter(entries.map(|it| it.path()))
            .iter()
            .for_each(|it| note(it, depth, hasher));
    }
}
