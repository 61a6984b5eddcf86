//! The `mounts` capability. Every mount is made on a descriptor that `files` has checked.

mod attach;
mod calls;
mod nfs;
mod note;
mod spec;
mod table;

use std::os::fd::OwnedFd;
use std::path::PathBuf;
use std::sync::Arc;

use delonix_linux::node::{clash, failed, invalid, require_root};
use delonix_model::{Effects, Fault};
use delonix_runtime::wit::files::Access;
use delonix_runtime::wit::mounts::{Mount, Mounted};
use delonix_runtime::{CallState, Component};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use wasmtime::component::Linker;

use self::note::Note;
use self::spec::{MountSpec, MountedSource};
use self::table::MountEntry;
use super::files::Files;
use crate::capability::{Binding, Calls, Capability};
use crate::grantee::Grantee;
use crate::run_context::RunContext;

/// What a Kind may mount, on the directories that it may write.
#[derive(Clone, Debug, Default, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields, default)]
pub struct MountsGrant {
    /// Whether it may mount file systems in memory.
    pub tmpfs: bool,
    /// Whether it may mount one of those directories on another.
    pub bind: bool,
    /// The NFS servers whose exports it may mount, as the manifests name them.
    pub nfs: Vec<String>,
}

/// The mounts as one Kind may make them.
pub struct Mounts {
    grantee: Grantee,
    files: Arc<Files>,
    grant: MountsGrant,
    run: Arc<RunContext>,
}

/// A directory, and what is known of the mount on it.
struct MountPoint {
    path: PathBuf,
    /// On the topmost mount.
    handle: OwnedFd,
    line: Option<MountEntry>,
    /// Only if it describes that mount.
    note: Option<Note>,
}

impl Capability for Mounts {
    const INTERFACE: &'static str = "mounts";
    const EFFECTS: Effects = Effects::OUTSIDE_STATE
        .union(Effects::KEEPS_DATA)
        .union(Effects::FATAL_CONFLICTS)
        .union(Effects::CARRIES_WORKLOADS)
        .union(Effects::NEEDS_ISOLATION);
    const GRANT_ABOUT: Option<&'static str> =
        Some("What it may mount in its writable directories.");
    type Grant = MountsGrant;

    fn bind(grant: MountsGrant, binding: &Binding) -> Result<Self, Fault> {
        let (grantee, run) = (binding.grantee.clone(), binding.run.clone());
        Ok(Self { grantee, grant, files: binding.earlier()?, run })
    }

    fn link(linker: &mut Linker<CallState>) -> wasmtime::Result<()> {
        delonix_runtime::wit::mounts::add_to_linker::<_, Calls<Self>>(linker, |state| {
            Calls::new(state)
        })
    }

    fn example_grant(_: &Component) -> MountsGrant {
        MountsGrant { tmpfs: true, ..MountsGrant::default() }
    }

    fn test_grant(_: MountsGrant) -> MountsGrant {
        MountsGrant { tmpfs: true, bind: true, nfs: Vec::new() }
    }
}

impl Mounts {
    fn check(&self, path: &str, mount: Mount) -> Result<(), Fault> {
        self.allow(&MountSpec::from(mount))?;
        self.look(path)?.map_or(Ok(()), |site| self.refuse_foreign(&site))
    }

    fn get(&self, path: &str) -> Result<Option<Mounted>, Fault> {
        let Some(MountPoint { handle, line: Some(line), note, .. }) = self.look(path)? else {
            return Ok(None);
        };
        let ours = note.as_ref().filter(|note| self.owns(note));
        Ok(Some(Mounted {
            ours: ours
                .map(|note| line.read_back(&note.plan, &handle))
                .transpose()?
                .map(Mount::from),
            confined: line.has("nosuid") && line.has("nodev"),
            owner: note.map(|note| note.stack),
            file_system: line.file_system,
            extras: String::new(),
        }))
    }

    fn put(&self, path: &str, mount: Mount) -> Result<(), Fault> {
        let plan = MountSpec::from(mount);
        let bound = self.allow(&plan)?;
        let _turn = self.run.node.lock("mounts")?;
        let missing = |path: &str| invalid(format!("cannot mount: there is no directory {path}"));
        let site = self.look(path)?.ok_or_else(|| missing(path))?;
        self.refuse_foreign(&site)?;
        if let (MountedSource::Bind(source), None) = (&plan.source, &bound) {
            return Err(missing(source));
        }
        if site.note.as_ref().is_some_and(|note| !note.plan.can_become(&plan)) {
            return Err(clash(format!(
                "its mount on {} cannot change so while it is mounted",
                site.path.display()
            )));
        }
        let inode =
            note::inode_of(bound.as_ref().filter(|_| site.line.is_none()).unwrap_or(&site.handle))?;
        let note =
            Note { stack: self.run.stack.clone(), kind: self.grantee.kind.clone(), plan, inode };
        // Noted first: a note without its mount is harmless, the reverse is a leak.
        note.save(&self.run.node, &site.path)?;
        if site.line.is_none() {
            self.run.node.enter(|| attach::mount(&site, &note.plan, bound.as_ref()))?;
        }
        let mounted = self.look(path)?.filter(|site| site.note.is_some());
        let lost = || failed(format_args!("mount on {path}"), "it was changed meanwhile");
        attach::adjust(&mounted.ok_or_else(lost)?, &note.plan)
    }

    fn remove(&self, path: &str) -> Result<(), Fault> {
        let (node, real) =
            (&self.run.node, PathBuf::from(self.files.resolve(path, Access::Write)?.absolute));
        if !Note::load(node, &real)?.is_some_and(|note| self.owns(&note)) {
            return Ok(());
        }
        require_root("unmount file systems")?;
        let _turn = node.lock("mounts")?;
        match self.look(path)? {
            Some(site) if site.note.as_ref().is_some_and(|note| self.owns(note)) => {
                attach::unmount(site)?
            }
            Some(MountPoint { line: Some(MountEntry { covers_another: true, .. }), .. }) => {
                return Err(clash(format!("another mount covers its own on {path}"))
                    .with_help("unmount that one first"));
            }
            _ => {}
        }
        Note::forget(node, &real)
    }

    /// Checks the grant, then the machine. Gives the source of a bind, if it is there.
    fn allow(&self, plan: &MountSpec) -> Result<Option<OwnedFd>, Fault> {
        let mut enough = self.grant.clone();
        let attempt = match &plan.source {
            MountedSource::Tmpfs(Some(0)) => {
                return Err(invalid("a tmpfs needs a size above zero"));
            }
            MountedSource::Tmpfs(_) => {
                enough.tmpfs = true;
                "mount a tmpfs".into()
            }
            MountedSource::Bind(_) => {
                enough.bind = true;
                "mount one directory on another".into()
            }
            MountedSource::Nfs(nfs) => {
                nfs.validate()?;
                if !enough.nfs.contains(&nfs.0.server) {
                    enough.nfs.push(nfs.0.server.clone());
                }
                format!("mount from the NFS server {}", nfs.0.server)
            }
        };
        if enough != self.grant {
            return Err(self.grantee.denial(attempt, Self::INTERFACE, &enough));
        }
        require_root("mount file systems")?;
        match &plan.source {
            MountedSource::Tmpfs(_) => Ok(None),
            MountedSource::Nfs(_) => nfs::require_support().map(|()| None),
            MountedSource::Bind(source) => {
                let Some((_, handle)) = directory(&self.files, source)? else { return Ok(None) };
                attach::check_bind(source, &handle, plan).map(|()| Some(handle))
            }
        }
    }

    fn look(&self, path: &str) -> Result<Option<MountPoint>, Fault> {
        let Some((path, handle)) = directory(&self.files, path)? else { return Ok(None) };
        let (line, mut note) = (MountEntry::of(&handle)?, None);
        if let Some(line) = &line {
            let inode = note::inode_of(&handle)?;
            note = Note::load(&self.run.node, &path)?.filter(|note| note.describes(line, inode));
        }
        Ok(Some(MountPoint { path, handle, line, note }))
    }

    fn owns(&self, note: &Note) -> bool {
        note.stack == self.run.stack && note.kind == self.grantee.kind
    }

    fn refuse_foreign(
        &self,
        MountPoint { path, line, note, .. }: &MountPoint,
    ) -> Result<(), Fault> {
        let whose = match (line, note) {
            (_, Some(note)) if self.owns(note) => return Ok(()),
            (_, Some(note)) => format!("a {} of the stack {}", note.kind, note.stack),
            (Some(line), None) => format!("someone else's {}", line.file_system),
            (None, None) => return Ok(()),
        };
        Err(clash(format!("{whose} is mounted on {}", path.display()))
            .with_help("unmount it, or pick another path"))
    }
}

fn directory(files: &Files, path: &str) -> Result<Option<(PathBuf, OwnedFd)>, Fault> {
    let Some((real, handle)) = files.to_mount(path, Access::Write)? else { return Ok(None) };
    let found = rustix::fs::fstat(&handle)
        .map_err(|error| failed(format_args!("look at {path}"), error))?;
    // A link at the end is not followed, so that a mount has one name.
    let is_plain = real.as_os_str() == files.resolve(path, Access::Write)?.absolute.as_str();
    match is_plain && rustix::fs::FileType::from_raw_mode(found.st_mode).is_dir() {
        true => Ok(Some((real, handle))),
        false => Err(clash(format!("{path} is not a directory"))),
    }
}
