//! What is kept on disk of each pod and container. Runs take turns by a lock on the pod's folder.
//!
//! ```text
//! pods/POD/{pod.json, etc/, memory/}
//! pods/POD/containers/NAME/{container.json, progress.json, health.json, stopping, log, log.old, layer/}
//! ```

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::net::Ipv4Addr;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use delonix_linux::LinuxHost;
use delonix_linux::node::failed;
use delonix_linux::notes::{erase, list, read, remove_tree, unless_absent, write};
use delonix_linux::process::Process;
use delonix_model::Fault;
use serde::{Deserialize, Serialize};

use super::cgroup::{Cgroup, CgroupLimits};
use super::check;
use super::extras::Supervision;
use super::stage::Mount;

pub type Labels = Vec<(String, String)>;

#[derive(Serialize, Deserialize)]
pub struct Pod {
    pub stack: String,
    pub kind: String,
    /// The HMAC key of its fingerprints.
    pub key: String,
    pub holder: Process,
    pub shape: PodShape,
    pub hostname: String,
    pub address: Option<Ipv4Addr>,
    /// Its addresses on further links.
    #[serde(default)]
    pub addresses: Vec<Ipv4Addr>,
    #[serde(default)]
    pub admission: PodAdmission,
    pub labels: Labels,
}

/// What cannot change without new namespaces.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct PodShape {
    pub host_network: bool,
    pub scratch: BTreeMap<String, Option<u64>>,
}

/// Written before the supervisor is told what to do, so that all it makes can be found.
#[derive(Serialize, Deserialize)]
pub struct Container {
    pub image: String,
    pub image_digest: String,
    pub supervisor: Process,
    pub cgroup: Cgroup,
    pub stop_signal: i32,
    pub started_ms: u64,
    /// The machine's directories that it has mounted.
    pub directories: Vec<Mount>,
    pub limits: CgroupLimits,
    pub labels: Labels,
    /// A digest of all that it was given that may be a secret.
    #[serde(default)]
    pub given_digest: String,
    #[serde(default)]
    pub supervision: Supervision,
}

/// Written by the supervisor alone, once runc has started the container.
#[derive(Serialize, Deserialize)]
pub enum ContainerProgress {
    Started(Process),
    Exited(u8),
}

/// Written by the supervisor alone, once it runs.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct ContainerHealth {
    /// It runs, and its own probes pass.
    pub ready: bool,
    /// A check that a set of names asks for fails.
    pub fails_a_check: bool,
    /// It has ended well, and for good.
    pub completed: bool,
    /// Its supervisor has ended it, for a probe or a hook.
    pub was_ended: bool,
    pub problem: Option<String>,
    pub restarts: u32,
}

/// When a pod is sent traffic.
#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub enum PodAdmission {
    /// Its Kind has never asked.
    #[default]
    Always,
    WhileReady,
    Drained,
}

pub struct PodFolder {
    pub name: String,
    path: PathBuf,
}

impl PodFolder {
    pub fn new(node: &LinuxHost, name: &str) -> Result<Self, Fault> {
        check::pod_name(name)?;
        Ok(Self { name: name.into(), path: node.dir.join("pods").join(name.replace('/', "+")) })
    }

    pub fn all(node: &LinuxHost) -> Result<Vec<Self>, Fault> {
        let mut names = names_in(&node.dir.join("pods"))?;
        names.iter_mut().for_each(|name| *name = name.replace('+', "/"));
        names.sort();
        Ok(names.iter().filter_map(|name| Self::new(node, name).ok()).collect())
    }

    /// Keeps out other threads and runs until the file is dropped. `None` if there is no folder.
    pub fn lock(&self) -> Result<Option<File>, Fault> {
        let lock = || loop {
            let folder = File::open(&self.path)?;
            folder.lock()?;
            // Whoever held the lock may have removed the folder.
            if folder.metadata()?.ino() == self.path.metadata()?.ino() {
                return Ok(folder);
            }
        };
        unless_absent("lock", &self.path, lock())
    }

    pub fn make_and_lock(&self, node: &LinuxHost) -> Result<File, Fault> {
        loop {
            node.folder(self.path.strip_prefix(&node.dir).unwrap_or(&self.path))?;
            if let Some(lock) = self.lock()? {
                return Ok(lock);
            }
        }
    }

    pub fn read(&self) -> Result<Option<Pod>, Fault> {
        read(&self.path.join("pod.json"))
    }

    pub fn write(&self, pod: &Pod) -> Result<(), Fault> {
        write(&self.path.join("pod.json"), pod)
    }

    /// The files that its containers have in /etc.
    pub fn etc(&self) -> PathBuf {
        self.path.join("etc")
    }

    /// Empty, but in the holder's mount namespace.
    pub fn memory(&self) -> PathBuf {
        self.path.join("memory")
    }

    pub fn container(&self, name: &str) -> Result<ContainerFolder, Fault> {
        check::container_name(name)?;
        Ok(ContainerFolder { name: name.into(), path: self.path.join("containers").join(name) })
    }

    pub fn containers(&self) -> Result<Vec<ContainerFolder>, Fault> {
        let mut names = names_in(&self.path.join("containers"))?;
        names.sort();
        Ok(names.iter().filter_map(|name| self.container(name).ok()).collect())
    }

    /// The record goes last but for the folder, so that a removal that is cut short is seen.
    pub fn remove(&self) -> Result<(), Fault> {
        let parts = [self.path.join("containers"), self.etc(), self.memory()];
        parts.iter().try_for_each(|part| remove_tree(part))?;
        remove_tree(&self.path)
    }
}

#[derive(Clone, Serialize, Deserialize)]
pub struct ContainerFolder {
    pub name: String,
    pub path: PathBuf,
}

impl ContainerFolder {
    pub fn read(&self) -> Result<Option<Container>, Fault> {
        read(&self.path.join("container.json"))
    }

    pub fn write(&self, container: &Container) -> Result<(), Fault> {
        write(&self.path.join("container.json"), container)
    }

    pub fn progress(&self) -> Result<Option<ContainerProgress>, Fault> {
        read(&self.path.join("progress.json"))
    }

    pub fn note(&self, progress: &ContainerProgress) -> Result<(), Fault> {
        write(&self.path.join("progress.json"), progress)
    }

    pub fn forget_progress(&self) -> Result<(), Fault> {
        erase(&self.path.join("progress.json"))
    }

    /// `None` of a container that is older than probes.
    pub fn health(&self) -> Result<Option<ContainerHealth>, Fault> {
        read(&self.path.join("health.json"))
    }

    pub fn note_health(&self, health: &ContainerHealth) -> Result<(), Fault> {
        write(&self.path.join("health.json"), health)
    }

    /// Tells the supervisor not to start it again.
    pub fn begin_stopping(&self) -> Result<(), Fault> {
        let path = self.path.join("stopping");
        File::create(&path)
            .map(drop)
            .map_err(|it| failed(format_args!("make {}", path.display()), it))
    }

    pub fn is_stopping(&self) -> bool {
        self.path.join("stopping").exists()
    }

    /// In memory that only the supervisor's mount namespace has.
    pub fn bundle(&self) -> PathBuf {
        self.layer().join("bundle")
    }

    /// What the container has written over its image.
    pub fn layer(&self) -> PathBuf {
        self.path.join("layer")
    }

    /// Makes the folder, with nothing of an earlier run but its record and its logs.
    pub fn renew(&self) -> Result<(), Fault> {
        self.forget_progress()?;
        erase(&self.path.join("stopping"))?;
        let layer = self.layer();
        remove_tree(&layer)?;
        fs::create_dir_all(&layer)
            .map_err(|it| failed(format_args!("make {}", layer.display()), it))?;
        self.note_health(&ContainerHealth::default())
    }

    pub fn remove(&self) -> Result<(), Fault> {
        remove_tree(&self.layer())?;
        remove_tree(&self.path)
    }
}

fn names_in(folder: &Path) -> Result<Vec<String>, Fault> {
    let name = |path: &PathBuf| Some(path.file_name()?.to_string_lossy().into_owned());
    Ok(list(folder)?.iter().filter_map(name).collect())
}
