//! What all the Kinds of one run share.

use std::path::PathBuf;
use std::sync::Arc;

use delonix_linux::{HostFiles, LinuxHost};
use delonix_model::{Records, Scrubber, Secrets, TypeMap};
use delonix_runtime::Probe;

/// The machine, the stack and the services of one run.
#[derive(Clone)]
pub struct RunContext {
    /// Canonical.
    pub project: PathBuf,
    /// This is one of the project's `machines`, where `project` holds only copies of source files.
    pub is_away: bool,
    /// A Kind's private directory is `data_root/stack/Kind`.
    pub data_root: PathBuf,
    pub stack: String,
    pub host_files: Arc<HostFiles>,
    pub records: Arc<dyn Records>,
    /// What the project has set up for single capabilities, such as the endpoints of `http`.
    pub settings: Arc<TypeMap>,
    pub node: Arc<LinuxHost>,
    pub secrets: Arc<dyn Secrets>,
    pub scrubber: Arc<Scrubber>,
    /// For a throwaway world: it stands for `/` in any path outside its own parent directory.
    pub root: Option<PathBuf>,
    pub probe: Option<Arc<dyn Probe>>,
}
