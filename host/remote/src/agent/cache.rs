//! The agent's folders. Nothing else is written during a plan.

use std::fs::{self, DirBuilder};
use std::io::{self, Write};
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};

use delonix_model::digest_of;
use tempfile::{NamedTempFile, TempDir};

pub struct AgentCache {
    /// The runtime keeps its compiled code here too.
    pub dir: PathBuf,
    /// For copies of source files. It goes with the agent.
    pub sources: TempDir,
    /// Held while the agent lives, so that another can tell what a killed one has left.
    _claim: fs::File,
}

impl AgentCache {
    pub fn open(dir: &Path) -> io::Result<Self> {
        for name in ["components", "sources"] {
            DirBuilder::new().recursive(true).mode(0o700).create(dir.join(name))?;
        }
        let dir = dir.canonicalize()?;
        let turn = fs::File::open(dir.join("sources"))?;
        turn.lock()?;
        for left in dir.join("sources").read_dir()?.flatten().map(|it| it.path()) {
            if fs::File::open(&left).is_ok_and(|it| it.try_lock().is_ok()) {
                _ = fs::remove_dir_all(left);
            }
        }
        let sources = TempDir::new_in(dir.join("sources"))?;
        let claim = fs::File::open(sources.path())?;
        claim.lock()?;
        Ok(Self { dir, sources, _claim: claim })
    }

    /// All of it but `sources`, which Kinds are to read.
    pub fn own_files(&self) -> impl Iterator<Item = PathBuf> {
        let all = self.dir.read_dir().into_iter().flatten().flatten().map(|it| it.path());
        all.filter(|it| !it.ends_with("sources"))
    }

    /// The digests of those that are whole.
    pub fn components(&self) -> Vec<String> {
        let all = self.dir.join("components").read_dir().into_iter().flatten().flatten();
        let names = all.filter_map(|it| it.file_name().into_string().ok());
        names.filter(|digest| self.component(digest).is_ok()).collect()
    }

    pub fn component(&self, digest: &str) -> io::Result<Vec<u8>> {
        let bytes = fs::read(self.dir.join("components").join(digest))?;
        if digest_of(&bytes) == digest {
            Ok(bytes)
        } else {
            Err(io::Error::other("it does not have its digest"))
        }
    }

    pub fn put_component(&self, digest: &str, bytes: &[u8]) -> io::Result<()> {
        let mut file = NamedTempFile::new_in(self.dir.join("components"))?;
        file.write_all(bytes)?;
        Ok(file.persist(self.dir.join("components").join(digest)).map(drop)?)
    }
}
