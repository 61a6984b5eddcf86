//! The host's own files, which no grant reaches.

use std::ffi::{OsStr, OsString};
use std::fs::{self, FileType};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use foldhash::HashSet;

use crate::path::{below, follow, is_within, normalise, parts, real};

/// Begins the name under which a file or a directory is made ready.
pub const TEMPORARY_PREFIX: &str = ".delonix-new-";
const RESERVED: [&str; 2] = [".git", ".delonix"];

/// The files that no Kind may reach, whether or not they exist: by name, by a symbolic link to or
/// from one, or by a hard link.
pub struct HostFiles {
    project: PathBuf,
    trees: Vec<PathBuf>,
    manifests: Vec<ManifestFolder>,
    /// Gathered at the first question.
    index: OnceLock<Index>,
    /// Gathered at the first question about a file with several names.
    inodes: OnceLock<HashSet<(u64, u64)>>,
}

#[derive(Clone)]
struct ManifestFolder {
    directory: PathBuf,
    recursive: bool,
    extensions: Vec<OsString>,
}

impl ManifestFolder {
    fn covers(&self, path: &Path) -> bool {
        let Some(rest) = below(path, &self.directory) else { return false };
        let depth = if self.recursive { usize::MAX } else { 1 };
        let mut extensions = parts(rest).take(depth).filter_map(|name| Path::new(name).extension());
        extensions
            .any(|found| self.extensions.iter().any(|known| known.eq_ignore_ascii_case(found)))
    }
}

impl HostFiles {
    /// Starts with everything named `.git` or `.delonix`. `project` is canonical.
    pub fn new(project: &Path) -> Self {
        Self {
            project: project.into(),
            trees: RESERVED.iter().map(|name| project.join(name)).collect(),
            manifests: Vec::new(),
            index: OnceLock::new(),
            inodes: OnceLock::new(),
        }
    }

    /// Adds a file or a whole tree. A relative path starts at the project.
    pub fn protect(&mut self, path: &Path) {
        self.trees.push(self.project.join(path));
        self.forget();
    }

    /// Adds every name in a directory that has one of the extensions, such as `yaml`.
    pub fn protect_manifests(&mut self, dir: &Path, recursive: bool, extensions: &[&str]) {
        let extensions =
            extensions.iter().map(|text| text.trim_start_matches('.').into()).collect();
        self.manifests.push(ManifestFolder {
            directory: self.project.join(dir),
            recursive,
            extensions,
        });
        self.forget();
    }

    /// Whether opening this path would reach one of them.
    pub fn holds(&self, path: &Path) -> bool {
        let real = real(&self.project.join(path));
        self.names(&normalise(&self.project, path))
            || self.names(&real)
            || fs::metadata(&real).is_ok_and(|file| {
                file.is_file() && file.nlink() > 1 && self.has_inode(file.dev(), file.ino())
            })
    }

    /// Whether a normal, absolute path is the name of one of them.
    pub fn names(&self, path: &Path) -> bool {
        let index = self.index();
        parts(path.as_os_str().as_bytes()).any(is_reserved)
            || is_process(path)
            || index.is_in_tree(path)
            || index.manifests.iter().any(|manifests| manifests.covers(path))
    }

    /// Whether a directory or a link is on the way to one of them.
    pub fn leads_to_one(&self, path: &Path) -> bool {
        self.index().ways.contains(path.as_os_str())
    }

    pub fn has_inode(&self, device: u64, inode: u64) -> bool {
        self.inodes.get_or_init(|| self.gather_inodes()).contains(&(device, inode))
    }

    fn forget(&mut self) {
        self.index.take();
        self.inodes.take();
    }

    fn index(&self) -> &Index {
        self.index.get_or_init(|| {
            let mut index = Index::default();
            self.trees.iter().for_each(|tree| index.add_tree(tree));
            self.manifests.iter().for_each(|manifests| index.add_manifests(manifests));
            index
        })
    }

    fn gather_inodes(&self) -> HashSet<(u64, u64)> {
        let mut inodes = HashSet::default();
        let mut note = |path: &Path| {
            inodes.extend(path.symlink_metadata().map(|file| (file.dev(), file.ino())));
            true
        };
        for tree in &self.index().trees {
            note(tree.as_ref());
            walk(tree.as_ref(), |path, _| note(path));
        }
        inodes
    }
}

/// The host's files with every link followed.
#[derive(Default)]
struct Index {
    trees: HashSet<OsString>,
    manifests: Vec<ManifestFolder>,
    ways: HashSet<OsString>,
}

impl Index {
    fn is_in_tree(&self, path: &Path) -> bool {
        let path = path.as_os_str().as_bytes();
        let ends =
            (1..=path.len()).filter(|&end| end == 1 || matches!(path.get(end), None | Some(b'/')));
        ends.map(|end| OsStr::from_bytes(&path[..end])).any(|above| self.trees.contains(above))
    }

    /// Notes the way to a path, and gives where it ends.
    fn add_way(&mut self, path: &Path) -> Option<PathBuf> {
        let (end, links) = follow(path);
        for above in links.iter().chain(&end).flat_map(|step| step.ancestors()) {
            self.ways.insert(above.into());
        }
        end
    }

    /// A link in the tree, as from `kinds/` to a build's output, brings its target in too.
    fn add_tree(&mut self, tree: &Path) {
        let mut pending = vec![tree.to_owned()];
        while let Some(tree) = pending.pop() {
            let Some(end) = self.add_way(&tree) else { continue };
            // The host reads nothing through `.git`, which is large.
            if self.trees.insert(end.clone().into()) && !tree.ends_with(".git") {
                walk(&end, |path, of_type| {
                    pending.extend(of_type.is_symlink().then(|| path.to_owned()));
                    true
                });
            }
        }
    }

    fn add_manifests(&mut self, manifests: &ManifestFolder) {
        let Some(directory) = self.add_way(&manifests.directory) else { return };
        let manifests = ManifestFolder { directory, ..manifests.clone() };
        walk(&manifests.directory, |path, of_type| {
            if manifests.covers(path) {
                self.add_tree(path);
                return false;
            }
            if manifests.recursive && of_type.is_symlink() && path.is_dir() {
                self.manifests.push(ManifestFolder { directory: real(path), ..manifests.clone() });
            }
            manifests.recursive && !path.file_name().is_some_and(is_reserved)
        });
        self.manifests.push(manifests);
    }
}

fn is_reserved(name: &OsStr) -> bool {
    RESERVED.iter().any(|reserved| name.eq_ignore_ascii_case(reserved))
        || name.as_encoded_bytes().starts_with(TEMPORARY_PREFIX.as_bytes())
}

/// `/proc/PID` shows a process's memory and environment, and so the host's credentials.
fn is_process(path: &Path) -> bool {
    is_within(path, Path::new("/proc"))
        && path
            .iter()
            .nth(2)
            .is_some_and(|pid| pid.as_encoded_bytes().iter().all(u8::is_ascii_digit))
}

/// Visits what is below a directory, following no link. `visit` says whether to descend.
fn walk(root: &Path, mut visit: impl FnMut(&Path, FileType) -> bool) {
    let mut pending = vec![root.to_owned()];
    while let Some(directory) = pending.pop() {
        for entry in fs::read_dir(directory).into_iter().flatten().flatten() {
            let (path, Ok(of_type)) = (entry.path(), entry.file_type()) else { continue };
            if visit(&path, of_type) && of_type.is_dir() {
                pending.push(path);
            }
        }
    }
}
