//! From a path as it was written to the one that it stands for.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::path::{Component, Path, PathBuf};

/// As many as Linux follows.
const MOST_LINKS: usize = 40;

/// Makes a path absolute and resolves `.` and `..` as text. `base` is absolute and normal.
pub fn normalise(base: &Path, path: &Path) -> PathBuf {
    let mut normal = PathBuf::with_capacity(base.as_os_str().len() + path.as_os_str().len() + 1);
    normal.push(base);
    for part in path.components() {
        step(&mut normal, part);
    }
    normal
}

/// Whether some users may not read the file, for its mode or a directory's. The directories that
/// lead to `project` do not count, or all that lies in a home would be private.
pub fn is_private(file: &Path, project: &Path) -> bool {
    let Ok(file) = file.canonicalize() else { return false };
    let lacks = |path: &Path, bits| path.metadata().is_ok_and(|it| it.mode() & bits != bits);
    let mut folders = file.ancestors().skip(1).take_while(|it| !project.starts_with(it));
    lacks(&file, 0o044) || folders.any(|folder| lacks(folder, 0o011))
}

fn step(path: &mut PathBuf, part: Component) {
    match part {
        Component::CurDir => {}
        Component::ParentDir => drop(path.pop()),
        part => path.push(part),
    }
}

/// Follows every link in an absolute path, whose tail need not exist. Gives where it ends, which
/// is `None` for a loop, and the links on the way.
pub fn follow(path: &Path) -> (Option<PathBuf>, Vec<PathBuf>) {
    let (mut real, mut rest, mut links) = (PathBuf::new(), path.to_owned(), Vec::new());
    while links.len() <= MOST_LINKS {
        let mut parts = rest.components();
        let Some(part) = parts.next() else { return (Some(real), links) };
        step(&mut real, part);
        rest = match real.read_link() {
            Ok(target) => {
                links.push(real.clone());
                real.pop();
                target.join(parts)
            }
            Err(_) => parts.as_path().to_owned(),
        };
    }
    (None, links)
}

/// Where a path ends. A loop, through which nothing can be opened, stays as it is.
pub fn real(path: &Path) -> PathBuf {
    follow(path).0.unwrap_or_else(|| path.to_owned())
}

/// `path.starts_with(root)` for normal paths, without parsing them.
pub fn is_within(path: &Path, root: &Path) -> bool {
    below(path, root).is_some()
}

/// The same for `path.strip_prefix(root)`.
pub fn below<'a>(path: &'a Path, root: &Path) -> Option<&'a [u8]> {
    let (path, root) = (path.as_os_str().as_encoded_bytes(), root.as_os_str().as_encoded_bytes());
    match path.strip_prefix(root)? {
        [b'/', rest @ ..] => Some(rest),
        rest => (rest.is_empty() || root == b"/").then_some(rest),
    }
}

/// The parts of a normal path, after an empty one if it is absolute.
pub fn parts(path: &[u8]) -> impl Iterator<Item = &OsStr> {
    path.split(|&byte| byte == b'/').map(OsStr::from_bytes)
}
