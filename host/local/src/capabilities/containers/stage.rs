//! What a supervisor mounts, in its own namespace, for runc to make a container of.

use std::ffi::CString;
use std::fs::{self, File};
use std::io;
use std::os::fd::{AsFd, AsRawFd, OwnedFd};
use std::os::unix::fs::{PermissionsExt, chown};
use std::path::{Path, PathBuf};

use delonix_linux::node::failed;
use delonix_model::Fault;
use rustix::fs::{CWD, FileType, StatVfsMountFlags, fstat, statvfs};
use rustix::io::Errno;
use rustix::mount::{
    MountFlags, MoveMountFlags, OpenTreeFlags, UnmountFlags, mount, move_mount, open_tree, unmount,
};
use rustix::thread::{LinkNameSpaceType, UnshareFlags, move_into_link_name_space};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::extras::MountExtras;
use super::helper::tmpfs;
use super::{helper, volume};
use crate::capabilities::files::open_exactly;

#[derive(Serialize, Deserialize)]
pub struct Mount {
    pub source: StagedSource,
    pub target: PathBuf,
    pub read_only: bool,
    #[serde(default)]
    pub extras: MountExtras,
    /// The group that may read a `Text` source.
    #[serde(default)]
    pub group: Option<u32>,
}

#[derive(Serialize, Deserialize)]
pub enum StagedSource {
    /// With the device and the inode that were checked.
    Path(PathBuf, (u64, u64)),
    /// A path in the holder's mount namespace.
    Held(PathBuf),
    Tmpfs(Option<u64>),
    Text(String),
}

impl Mount {
    /// A copy, if it is of one of the machine's directories. Other sources may be secrets.
    pub fn of_directory(&self) -> Option<Self> {
        let StagedSource::Path(path, checked) = &self.source else { return None };
        let source = StagedSource::Path(path.clone(), *checked);
        path.is_dir().then(|| Self {
            source,
            target: self.target.clone(),
            extras: self.extras.clone(),
            ..*self
        })
    }

    /// Whether its path no longer leads to what was mounted. The mount keeps that inode in use.
    pub fn is_stale(&self) -> bool {
        let StagedSource::Path(path, checked) = &self.source else { return false };
        match open_exactly(path) {
            Ok(now) => identity(&now).is_ok_and(|now| now != *checked),
            Err(error) => matches!(error, Errno::NOENT | Errno::NOTDIR | Errno::LOOP),
        }
    }
}

pub fn identity(handle: &OwnedFd) -> io::Result<(u64, u64)> {
    Ok(fstat(handle).map(|found| (found.st_dev, found.st_ino))?)
}

/// Takes a mount namespace, with memory at `bundle`, and in it the root and each mount's source.
/// Gives the mounts as an OCI configuration has them. The process must have one thread.
pub fn all(
    bundle: &Path,
    image: &Path,
    layer: &Path,
    holder: &File,
    mounts: &[Mount],
) -> Result<Vec<Value>, Fault> {
    let held =
        from_holder(holder, mounts).map_err(|it| failed("reach the pod's directories", it))?;
    let private = helper::unshare(UnshareFlags::empty()).and_then(|()| tmpfs(bundle, "700", None));
    private.map_err(|error| failed("make a mount namespace", error))?;
    overlay(image, layer, &bundle.join("rootfs"))
        .map_err(|error| failed(format_args!("mount an overlay in {}", layer.display()), error))?;
    let staged = mounts.iter().zip(held).enumerate().map(|(index, (mount, held))| {
        one(mount, held, &bundle.join(index.to_string()))
            .map_err(|error| failed(format_args!("mount {}", mount.target.display()), error))
    });
    staged.collect()
}

/// Empties all that a container has written, but for its volumes and its pod's directories.
pub fn reset(bundle: &Path, image: &Path, layer: &Path, mounts: &[Mount]) -> io::Result<()> {
    let root = bundle.join("rootfs");
    // An earlier try may have got this far.
    _ = unmount(&root, UnmountFlags::DETACH);
    for part in
        [&root, &layer.join("upper"), &layer.join("work")].into_iter().filter(|it| it.exists())
    {
        fs::remove_dir_all(part)?;
    }
    for (index, mount) in mounts.iter().enumerate() {
        if let StagedSource::Tmpfs(bytes) = mount.source {
            let place = bundle.join(index.to_string());
            _ = unmount(&place, UnmountFlags::DETACH);
            tmpfs(&place, "1777", bytes)?;
        }
    }
    overlay(image, layer, &root)
}

/// A mount can be copied only from inside its namespace.
fn from_holder(holder: &File, mounts: &[Mount]) -> io::Result<Vec<Option<OwnedFd>>> {
    let enter = |it: &File| move_into_link_name_space(it.as_fd(), Some(LinkNameSpaceType::Mount));
    let home = File::open("/proc/self/ns/mnt")?;
    enter(holder)?;
    let copies = mounts.iter().map(|mount| match &mount.source {
        StagedSource::Held(path) => copy(&File::open(path)?).map(Some),
        _ => Ok(None),
    });
    let copies = copies.collect();
    enter(&home)?;
    copies
}

/// A bind mount that is attached nowhere yet, without the mounts below its source.
fn copy(source: &impl AsFd) -> io::Result<OwnedFd> {
    let flags = OpenTreeFlags::OPEN_TREE_CLONE | OpenTreeFlags::OPEN_TREE_CLOEXEC;
    Ok(open_tree(source, "", flags | OpenTreeFlags::AT_EMPTY_PATH)?)
}

fn overlay(image: &Path, layer: &Path, root: &Path) -> io::Result<()> {
    let (upper, work) = (layer.join("upper"), layer.join("work"));
    [&upper, &work, root].into_iter().try_for_each(fs::create_dir)?;
    // By descriptor, since a comma or a colon in a path would be read as syntax.
    let handles = [File::open(image)?, File::open(upper)?, File::open(work)?];
    let [lower, upper, work] =
        handles.each_ref().map(|it| format!("/proc/self/fd/{}", it.as_raw_fd()));
    let options = format!("lowerdir={lower},upperdir={upper},workdir={work}");
    let with = |more| {
        let options = CString::new(format!("{options}{more}")).map_err(|_| Errno::INVAL)?;
        mount("overlay", root, "overlay", MountFlags::NODEV, options.as_c_str())
    };
    // The layer is never used again, so its end need not sync the disk. Linux 5.10 added that.
    Ok(with(",volatile").or_else(|_| with(""))?)
}

fn attach(tree: &OwnedFd, place: &Path) -> io::Result<()> {
    if FileType::from_raw_mode(fstat(tree)?.st_mode).is_dir() {
        fs::create_dir(place)
    } else {
        fs::write(place, "")
    }?;
    Ok(move_mount(tree, "", CWD, place, MoveMountFlags::MOVE_MOUNT_F_EMPTY_PATH)?)
}

fn one(mount: &Mount, mut tree: Option<OwnedFd>, place: &Path) -> io::Result<Value> {
    match &mount.source {
        StagedSource::Path(path, checked) => {
            let source = open_exactly(path)?;
            if identity(&source)? != *checked {
                return Err(io::Error::other("its source was replaced meanwhile"));
            }
            tree = Some(copy(&source)?);
        }
        StagedSource::Held(_) => {}
        StagedSource::Tmpfs(bytes) => tmpfs(place, "1777", *bytes)?,
        StagedSource::Text(text) => {
            fs::write(place, text)?;
            let mode = mount.extras.mode.unwrap_or(0o644) | mount.group.map_or(0, |_| 0o440);
            fs::set_permissions(place, fs::Permissions::from_mode(mode))?;
            mount.group.map_or(Ok(()), |group| chown(place, None, Some(group)))?;
        }
    }
    if let (Some(part), Some(whole)) = (&mount.extras.sub_path, &mut tree) {
        let aside = place.with_extension("whole");
        attach(whole, &aside)?;
        *whole = copy(&volume::part(&aside, part.as_ref(), !mount.read_only)?)?;
    }
    tree.map_or(Ok(()), |tree| attach(&tree, place))?;
    // runc sets the flags afresh, and would lift those that the source has.
    let has = statvfs(place)?.f_flag;
    let mut options = vec!["bind", "rprivate", "nosuid", "nodev"];
    options.extend((mount.read_only || has.contains(StatVfsMountFlags::RDONLY)).then_some("ro"));
    options.extend(has.contains(StatVfsMountFlags::NOEXEC).then_some("noexec"));
    let (source, target) = (place.to_string_lossy(), mount.target.to_string_lossy());
    Ok(json!({"type": "bind", "source": source, "destination": target, "options": options}))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_source_that_is_not_the_one_checked_is_refused_or_stale() {
        let folder = tempfile::tempdir().unwrap();
        let [source, old, place] =
            ["source", "old", "place"].map(|it| folder.path().canonicalize().unwrap().join(it));
        fs::create_dir(&source).unwrap();
        let checked = identity(&open_exactly(&source).unwrap()).unwrap();
        let mount = Mount {
            source: StagedSource::Path(source.clone(), checked),
            target: "/m".into(),
            read_only: true,
            extras: MountExtras::default(),
            group: None,
        };

        assert!(mount.of_directory().is_some_and(|copy| !copy.is_stale()));
        fs::rename(&source, &old).unwrap();
        assert!(mount.is_stale());
        std::os::unix::fs::symlink(&old, &source).unwrap();
        assert_eq!(
            Errno::from_io_error(&one(&mount, None, &place).unwrap_err()),
            Some(Errno::LOOP)
        );
        fs::remove_file(&source).unwrap();
        fs::create_dir(&source).unwrap();
        assert!(one(&mount, None, &place).unwrap_err().to_string().contains("replaced"));
        assert!(mount.is_stale());
    }
}
