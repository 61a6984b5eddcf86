//! Which paths a grant covers. Nothing here looks at the disk.

use std::path::{Path, PathBuf};

use delonix_linux::path::is_within;
use delonix_runtime::wit::files::Access;

/// Every path here, and every path asked about, is canonical.
pub struct PathPolicy {
    pub read: Vec<PathBuf>,
    pub write: Vec<PathBuf>,
    pub data_root: PathBuf,
}

impl PathPolicy {
    pub fn allows(&self, path: &Path, access: Access) -> bool {
        let read_only = if access == Access::Read { &self.read[..] } else { &[] };
        // A grant of the home directory must not open every Kind's private one.
        let is_data = is_within(path, &self.data_root);
        let reaches = |root: &Path| !is_data || is_within(root, &self.data_root);
        self.write.iter().chain(read_only).any(|root| is_within(path, root) && reaches(root))
    }

    /// Whether changing this directory would touch the private directories of all Kinds.
    pub fn is_above_data(&self, path: &Path) -> bool {
        is_within(&self.data_root, path)
    }

    /// Whether this is one of the host's folders down to a private directory, `stack/Kind`.
    pub fn is_data_folder(&self, path: &Path) -> bool {
        self.is_above_data(path)
            || path.strip_prefix(&self.data_root).is_ok_and(|rest| rest.iter().count() <= 2)
    }
}
