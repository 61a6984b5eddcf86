//! `builds/` in the node's folder: the layers that buildah keeps, and the files of the one build under way.

use std::fs::{File, TryLockError};
use std::path::{Path, PathBuf};

use delonix_linux::LinuxHost;
use delonix_linux::node::failed;
use delonix_linux::notes::remove_tree;
use delonix_model::Fault;

const BUILDS: &str = "builds";
const STORE: &str = "store";
const WORK: &str = "work";
/// Its name inside `work`.
pub const LAYOUT: &str = "image";

/// No other build begins until this is dropped.
pub struct BuildDir {
    pub store: PathBuf,
    /// It starts empty, and goes with this.
    pub work: PathBuf,
    _turn: File,
}

impl BuildDir {
    pub fn lock(node: &LinuxHost, pause: &dyn Fn() -> Result<(), Fault>) -> Result<Self, Fault> {
        let dir = node.folder(BUILDS)?;
        let turn = loop {
            match try_turn(&dir)? {
                Some(turn) => break turn,
                None => pause()?,
            }
        };
        remove_tree(&dir.join(WORK))?;
        let work = node.folder(Path::new(BUILDS).join(WORK))?;
        Ok(Self { store: dir.join(STORE), work, _turn: turn })
    }

    pub fn context(&self) -> PathBuf {
        self.work.join("context")
    }

    pub fn containerfile(&self) -> PathBuf {
        self.work.join("Containerfile")
    }

    /// Where the image is left, in OCI's layout.
    pub fn layout(&self) -> PathBuf {
        self.work.join(LAYOUT)
    }
}

impl Drop for BuildDir {
    fn drop(&mut self) {
        // What this cannot remove, the next build will.
        _ = remove_tree(&self.work);
    }
}

/// Removes all that builds have kept, unless one is under way.
pub fn clear(node: &LinuxHost) -> Result<(), Fault> {
    let dir = node.dir.join(BUILDS);
    if !dir.exists() {
        return Ok(());
    }
    let Some(_turn) = try_turn(&dir)? else { return Ok(()) };
    [WORK, STORE].iter().try_for_each(|part| remove_tree(&dir.join(part)))
}

fn try_turn(dir: &Path) -> Result<Option<File>, Fault> {
    let unlocked = |error| failed(format_args!("lock {}", dir.display()), error);
    let turn = File::open(dir).map_err(unlocked)?;
    match turn.try_lock() {
        Ok(()) => Ok(Some(turn)),
        Err(TryLockError::WouldBlock) => Ok(None),
        Err(TryLockError::Error(error)) => Err(unlocked(error)),
    }
}
