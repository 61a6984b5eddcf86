//! The Kinds' private directories, and the stamps on a node, go by stack name, which two projects
//! may happen to share. A note in the stack's folder says whose they are.

use std::ffi::OsString;
use std::fs;
use std::os::unix::ffi::OsStringExt;
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};

use delonix_plan::{Code, Diagnostic};

use crate::project::Project;
use crate::state::Location;
use crate::survey::Item;

const NOTE: &str = ".state";

pub struct DataFolder {
    dir: PathBuf,
    /// Its path, or its URL.
    state: PathBuf,
    /// The state that the note names, if that is another and may still exist.
    rival: Option<PathBuf>,
}

impl DataFolder {
    pub fn of(project: &Project, stack: &str) -> Result<Self, Diagnostic> {
        let (dir, state) = (real(project.data_dir.join(stack)), name_of(&project.state()?));
        let may_exist = |noted: &PathBuf| noted.is_relative() || noted.is_file();
        let rival = noted(&dir).filter(|noted| may_exist(noted) && *noted != state);
        Ok(Self { dir, state, rival })
    }

    /// Has the folder follow a stack that was copied to another state.
    pub fn hand_over(project: &Project, stack: &str, from: &Location, to: &Location) {
        let dir = project.data_dir.join(stack);
        if noted(&dir) == Some(name_of(from)) {
            Self { dir, state: name_of(to), rival: None }.claim(&[]);
        }
    }

    /// The refusal to adopt what is another project's.
    pub fn refusal(&self, item: &Item) -> Option<Diagnostic> {
        let rival = self.rival.as_ref().filter(|_| item.verdict.adopts)?;
        let found = item.successor.as_deref().or(item.observed.as_ref())?;
        let (_, path) = found.id.as_ref()?.split_once(':')?;
        let problem = format!("is not ours: it belongs to the stack in {}", rival.display());
        let refusal = item.error(Code::Conflict, problem);
        let mut help = "give this project a `stack` name of its own".to_owned();
        if rival.is_relative() {
            let note = self.dir.join(NOTE);
            help +=
                &format!("; if that database is gone or is this one, delete {}", note.display());
        }
        (item.is_on_node() || PathBuf::from(path).starts_with(&self.dir))
            .then(|| refusal.help(help))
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

fn noted(dir: &Path) -> Option<PathBuf> {
    let note = fs::read(dir.join(NOTE)).ok().filter(|note| !note.is_empty())?;
    let state = PathBuf::from(OsString::from_vec(note));
    Some(if state.is_absolute() { real(state) } else { state })
}

/// Only a file's is absolute.
fn name_of(state: &Location) -> PathBuf {
    match state {
        Location::File(path) => real(path.clone()),
        Location::Postgres(address) => address.name().into(),
    }
}

fn real(path: PathBuf) -> PathBuf {
    path.canonicalize().unwrap_or(path)
}
