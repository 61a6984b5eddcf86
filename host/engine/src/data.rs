//! The Kinds' private directories, and the stamps on a node, go by stack name, which two projects
//! may happen to share. A note in the stack's folder says whose they are.

use std::ffi::OsString;
use std::fs;
use std::os::unix::ffi::OsStringExt;
use std::os::unix::fs::DirBuilderExt;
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

    /// The refusal to adopt what is another project's.
    pub fn refusal(&self, item: &Item) -> Option<Diagnostic> {
        let rival = self.rival.as_ref().filter(|_| item.verdict.adopts)?;
        let found = item.successor.as_deref().or(item.observed.as_ref())?;
        let (_, path) = found.id.as_ref()?.split_once(':')?;
        let problem = format!("is not ours: it belongs to the stack in {}", rival.display());
        let refusal = item.error(Code::Conflict, problem);
        (item.is_on_node() || PathBuf::from(path).starts_with(&self.dir))
            .then(|| refusal.help("give this project a `stack` name of its own"))
    }

    /// With nothing on the node, and no folder that a Kind has made, there is nothing to claim.
    pub fn claim(&self, items: &[Item]) {
        if self.rival.is_none() {
            if items.iter().any(|item| item.is_on_node() && item.record.is_some()) {
                _ = fs::DirBuilder::new().recursive(true).mode(0o700).create(&self.dir);
            }
            _ = fs::write(self.dir.join(NOTE), self.state.as_os_str().as_encoded_bytes());
        }
    }
}
