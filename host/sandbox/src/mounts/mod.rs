//! The `mounts` capability. Every mount is made on a descriptor that `files` has checked.

mod attach;
mod calls;
mod nfs;
mod note;
mod table;

use std::os::fd::OwnedFd;
use std::path::PathBuf;
use std::sync::Arc;

use delonix_plan::Fault;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use self::note::{Note, Plan, Source};
use self::table::Line;
use crate::World;
use crate::files::Files;
use crate::node::{clash, denied, failed, invalid, require_root};
use crate::wit::files::Access;
use crate::wit::mounts::{Mount, Mounted};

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

impl MountsGrant {
    pub fn example() -> Self {
        Self { tmpfs: true, ..Self::default() }
    }

    pub fn for_tests() -> Self {
        Self { tmpfs: true, bind: true, nfs: Vec::new() }
    }
}

pub struct Mounts {
    kind: String,
    grant: MountsGrant,
    world: Arc<World>,
}

/// A directory, and what is known of the mount on it.
struct Site {
    path: PathBuf,
    /// On the topmost mount.
    handle: OwnedFd,
    line: Option<Line>,
    /// Only if it tells of that mount.
    note: Option<Note>,
}

impl Mounts {
    pub fn new(kind: &str, grant: &MountsGrant, world: Arc<World>) -> Self {
        Self { kind: kind.into(), grant: grant.clone(), world }
    }

    fn check(&self, files: &Files, path: &str, mount: Mount) -> Result<(), Fault> {
        self.allow(files, &Plan::from(mount))?;
        self.look(files, path)?.map_or(Ok(()), |site| self.refuse_foreign(&site))
    }

    fn get(&self, files: &Files, path: &str) -> Result<Option<Mounted>, Fault> {
        let Some(Site { handle, line: Some(line), note, .. }) = self.look(files, path)? else {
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

    fn put(&self, files: &Files, path: &str, mount: Mount) -> Result<(), Fault> {
        let plan = Plan::from(mount);
        let bound = self.allow(files, &plan)?;
        let _turn = self.world.node.lock("mounts")?;
        let missing = |path: &str| invalid(format!("cannot mount: there is no directory {path}"));
        let site = self.look(files, path)?.ok_or_else(|| missing(path))?;
        self.refuse_foreign(&site)?;
        if let (Source::Bind(source), None) = (&plan.source, &bound) {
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
        let note = Note { stack: self.world.stack.clone(), kind: self.kind.clone(), plan, inode };
        // Noted first: a note without its mount is harmless, the reverse is a leak.
        note.save(&self.world.node, &site.path)?;
        if site.line.is_none() {
            self.world.node.enter(|| attach::mount(&site, &note.plan, bound.as_ref()))?;
        }
        let mounted = self.look(files, path)?.filter(|site| site.note.is_some());
        let lost = || failed(format_args!("mount on {path}"), "it was changed meanwhile");
        attach::adjust(&mounted.ok_or_else(lost)?, &note.plan)
    }

    fn remove(&self, files: &Files, path: &str) -> Result<(), Fault> {
        let (node, real) =
            (&self.world.node, PathBuf::from(files.resolve(path, Access::Write)?.absolute));
        if !Note::load(node, &real)?.is_some_and(|note| self.owns(&note)) {
            return Ok(());
        }
        require_root("unmount file systems")?;
        let _turn = node.lock("mounts")?;
        match self.look(files, path)? {
            Some(site) if site.note.as_ref().is_some_and(|note| self.owns(note)) => {
                attach::unmount(site)?
            }
            Some(Site { line: Some(Line { covers_another: true, .. }), .. }) => {
                return Err(clash(format!("another mount covers its own on {path}"))
                    .with_help("unmount that one first"));
            }
            _ => {}
        }
        Note::forget(node, &real)
    }

    /// Checks the grant, then the machine. Gives the source of a bind, if it is there.
    fn allow(&self, files: &Files, plan: &Plan) -> Result<Option<OwnedFd>, Fault> {
        let mut enough = self.grant.clone();
        let attempt = match &plan.source {
            Source::Tmpfs(Some(0)) => return Err(invalid("a tmpfs needs a size above zero")),
            Source::Tmpfs(_) => {
                enough.tmpfs = true;
                "mount a tmpfs".into()
            }
            Source::Bind(_) => {
                enough.bind = true;
                "mount one directory on another".into()
            }
            Source::Nfs(nfs) => {
                nfs.validate()?;
                if !enough.nfs.contains(&nfs.server) {
                    enough.nfs.push(nfs.server.clone());
                }
                format!("mount from the NFS server {}", nfs.server)
            }
        };
        if enough != self.grant {
            return Err(denied(&self.kind, attempt, "mounts", &enough));
        }
        require_root("mount file systems")?;
        match &plan.source {
            Source::Tmpfs(_) => Ok(None),
            Source::Nfs(_) => nfs::require_support().map(|()| None),
            Source::Bind(source) => {
                let Some((_, handle)) = directory(files, source)? else { return Ok(None) };
                attach::check_bind(source, &handle, plan).map(|()| Some(handle))
            }
        }
    }

    fn look(&self, files: &Files, path: &str) -> Result<Option<Site>, Fault> {
        let Some((path, handle)) = directory(files, path)? else { return Ok(None) };
        let (line, mut note) = (Line::of(&handle)?, None);
        if let Some(line) = &line {
            let inode = note::inode_of(&handle)?;
            note = Note::load(&self.world.node, &path)?.filter(|note| note.tells_of(line, inode));
        }
        Ok(Some(Site { path, handle, line, note }))
    }

    fn owns(&self, note: &Note) -> bool {
        note.stack == self.world.stack && note.kind == self.kind
    }

    fn refuse_foreign(&self, Site { path, line, note, .. }: &Site) -> Result<(), Fault> {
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
