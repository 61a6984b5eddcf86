//! The Kinds' private directories are kept by stack name, which two projects may happen to share.
//! A note in the stack's folder says whose they are.

use std::ffi::OsString;
use std::fs;
use std::os::unix::ffi::OsStringExt;
use std::path::PathBuf;

use delonix_plan::{Code, Diagnostic};

use crate::project::Project;
use crate::survey::Item;

const NOTE: &str = ".state";

pub struct DataFolder {
    dir: PathBuf,
    state: PathBuf,
    /// The state that the note names, if that is another and still exists.
    rival: Option<PathBuf>,
}

impl DataFolder {
    pub fn of(project: &Project, stack: &str) -> Result<Self, Diagnostic> {
        let real = |path: PathBuf| path.canonicalize().unwrap_or(path);
        let (dir, state) = (real(project.data_dir.join(stack)), real(project.state_path()?));
        let noted = fs::read(dir.join(NOTE)).map(|path| PathBuf::from(OsString::from_vec(path)));
        let rival = noted.ok().filter(|noted| noted.is_file() && real(noted.clone()) != state);
        Ok(Self { dir, state, rival })
    }

    /// The refusal to adopt what lies in another project's folder.
    pub fn refusal(&self, item: &Item) -> Option<Diagnostic> {
        let rival = self.rival.as_ref().filter(|_| item.verdict.adopts)?;
        let found = item.successor.as_deref().or(item.observed.as_ref())?;
        let (_, path) = found.id.as_ref()?.split_once(':')?;
        let problem = format!("is not ours: it belongs to the stack in {}", rival.display());
        let refusal = item.error(Code::Conflict, problem);
        PathBuf::from(path)
            .starts_with(&self.dir)
            .then(|| refusal.help("give this project a `stack` name of its own"))
    }

    /// Where no Kind has made the folder, there is nothing to claim.
    pub fn claim(&self) {
        if self.rival.is_none() {
            _ = fs::write(self.dir.join(NOTE), self.state.as_os_str().as_encoded_bytes());
        }
    }
}
