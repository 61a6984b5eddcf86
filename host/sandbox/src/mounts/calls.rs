//! The host calls, each on its way through the gate.

use super::note::{Plan, Source};
use crate::gate::{Call, Phase};
use crate::store::State;
use crate::wit::Reply;
use crate::wit::mounts::{self as wit, Host, Mount, Mounted};

impl Host for State {
    fn check(&mut self, path: String, mount: Mount) -> Reply<()> {
        let call = Call::read("mounts.check", &path, Phase::Observe);
        self.call(call, |kind| kind.mounts.check(&kind.files, &path, mount))
    }

    fn get(&mut self, path: String) -> Reply<Option<Mounted>> {
        let call = Call::read("mounts.get", &path, Phase::Observe);
        self.call(call, |kind| kind.mounts.get(&kind.files, &path))
    }

    fn put(&mut self, path: String, mount: Mount) -> Reply<()> {
        self.call(Call::write("mounts.put", &path), |kind| {
            kind.mounts.put(&kind.files, &path, mount)
        })
    }

    fn remove(&mut self, path: String) -> Reply<()> {
        self.call(Call::write("mounts.remove", &path), |kind| {
            kind.mounts.remove(&kind.files, &path)
        })
    }
}

impl From<Mount> for Plan {
    fn from(Mount { source, read_only, no_exec, no_atime, .. }: Mount) -> Self {
        let source = match source {
            wit::Source::Tmpfs(tmpfs) => Source::Tmpfs(tmpfs.size),
            wit::Source::Bind(path) => Source::Bind(path),
            wit::Source::Nfs(nfs) => Source::Nfs(nfs),
        };
        Self { source, read_only, no_exec, no_atime }
    }
}

impl From<Plan> for Mount {
    fn from(Plan { source, read_only, no_exec, no_atime }: Plan) -> Self {
        let extras = String::new();
        let source = match source {
            Source::Tmpfs(size) => wit::Source::Tmpfs(wit::Tmpfs { size, extras }),
            Source::Bind(path) => wit::Source::Bind(path),
            Source::Nfs(nfs) => wit::Source::Nfs(nfs),
        };
        Self { source, read_only, no_exec, no_atime, extras: String::new() }
    }
}
