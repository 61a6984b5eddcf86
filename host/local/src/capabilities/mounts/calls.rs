//! The host calls, each on its way through the gate.

use delonix_runtime::HostCall;
use delonix_runtime::wit::mounts::{Host, Mount, Mounted};
use delonix_runtime::wit::{Reply, mounts as wit};

use super::Mounts;
use super::nfs::Nfs;
use super::spec::{MountSpec, MountedSource};
use crate::capability::Calls;

impl Host for Calls<'_, Mounts> {
    fn check(&mut self, path: String, mount: Mount) -> Reply<()> {
        self.call(HostCall::observe("mounts.check", &path), |mounts| mounts.check(&path, mount))
    }

    fn get(&mut self, path: String) -> Reply<Option<Mounted>> {
        self.call(HostCall::observe("mounts.get", &path), |mounts| mounts.get(&path))
    }

    fn put(&mut self, path: String, mount: Mount) -> Reply<()> {
        self.call(HostCall::write("mounts.put", &path), |mounts| mounts.put(&path, mount))
    }

    fn remove(&mut self, path: String) -> Reply<()> {
        self.call(HostCall::write("mounts.remove", &path), |mounts| mounts.remove(&path))
    }
}

impl From<Mount> for MountSpec {
    fn from(Mount { source, read_only, no_exec, no_atime, .. }: Mount) -> Self {
        let source = match source {
            wit::Source::Tmpfs(tmpfs) => MountedSource::Tmpfs(tmpfs.size),
            wit::Source::Bind(path) => MountedSource::Bind(path),
            wit::Source::Nfs(nfs) => MountedSource::Nfs(Nfs(nfs)),
        };
        Self { source, read_only, no_exec, no_atime }
    }
}

impl From<MountSpec> for Mount {
    fn from(MountSpec { source, read_only, no_exec, no_atime }: MountSpec) -> Self {
        let extras = String::new();
        let source = match source {
            MountedSource::Tmpfs(size) => wit::Source::Tmpfs(wit::Tmpfs { size, extras }),
            MountedSource::Bind(path) => wit::Source::Bind(path),
            MountedSource::Nfs(nfs) => wit::Source::Nfs(wit::Nfs { extras, ..nfs.0 }),
        };
        Self { source, read_only, no_exec, no_atime, extras: String::new() }
    }
}
