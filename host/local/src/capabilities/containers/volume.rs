//! The owners of a volume, and its parts. A container may be changing it meanwhile, so no link is followed out of it.

use std::fs::{self, File};
use std::io;
use std::os::fd::{AsRawFd, OwnedFd};
use std::os::unix::fs::{PermissionsExt, chown};
use std::path::{Path, PathBuf};

use rustix::fs::{FileType, Mode, OFlags, ResolveFlags, fstat, mkdirat, openat2};

use super::user::User;

const DEEPEST: usize = 256;

fn path_of(handle: &OwnedFd) -> PathBuf {
    format!("/proc/self/fd/{}", handle.as_raw_fd()).into()
}

fn open_below(folder: &OwnedFd, path: &Path, flags: OFlags) -> rustix::io::Result<OwnedFd> {
    let (flags, within) = (
        flags | OFlags::PATH | OFlags::CLOEXEC,
        ResolveFlags::BENEATH | ResolveFlags::NO_MAGICLINKS,
    );
    openat2(folder, path, flags, Mode::empty(), within)
}

/// Directories that are missing are made like the one above them, if `makes`.
pub fn part(volume: &Path, part: &Path, makes: bool) -> io::Result<OwnedFd> {
    let (volume, mut path) = (OwnedFd::from(File::open(volume)?), PathBuf::new());
    let mut found = volume.try_clone()?;
    for step in part {
        path.push(step);
        let above = fstat(&found)?;
        if makes && mkdirat(&found, step, Mode::RWXU).is_ok() {
            let made = open_below(&found, step.as_ref(), OFlags::NOFOLLOW | OFlags::DIRECTORY)?;
            chown(path_of(&made), Some(above.st_uid), Some(above.st_gid))?;
            fs::set_permissions(path_of(&made), fs::Permissions::from_mode(above.st_mode))?;
        }
        found = open_below(&volume, &path, OFlags::empty())?;
    }
    Ok(found)
}

/// Lets a group read and write all of a volume. Its top comes last, and shows that this has been done.
pub fn share(volume: &OwnedFd, group: u32) -> io::Result<()> {
    if fstat(volume)?.st_gid == group { Ok(()) } else { share_below(volume, group, DEEPEST) }
}

fn share_below(entry: &OwnedFd, group: u32, depth: usize) -> io::Result<()> {
    let (path, mode) = (path_of(entry), fstat(entry)?.st_mode);
    let added = match FileType::from_raw_mode(mode) {
        FileType::RegularFile => 0o060,
        FileType::Directory if depth > 0 => {
            for name in fs::read_dir(&path)? {
                if let Ok(inner) = open_below(entry, name?.file_name().as_ref(), OFlags::NOFOLLOW) {
                    share_below(&inner, group, depth - 1)?;
                }
            }
            0o2070
        }
        _ => return Ok(()),
    };
    fs::set_permissions(&path, fs::Permissions::from_mode(mode | added))?;
    chown(&path, None, Some(group))
}

/// Gives an empty directory of root's to the container's user. Where that is root, it goes to the
/// owner of the image's directory at `target`, since such an image gives up root by itself.
pub fn hand_over(volume: &OwnedFd, image: &Path, target: &str, user: &User) -> io::Result<()> {
    let (path, found) = (path_of(volume), fstat(volume)?);
    let is_open_to_all = found.st_mode & 0o002 != 0;
    let is_unused =
        |entry: io::Result<fs::DirEntry>| entry.is_ok_and(|it| it.file_name() == "lost+found");
    if found.st_uid != 0 || is_open_to_all || !fs::read_dir(&path)?.all(is_unused) {
        return Ok(());
    }
    let (uid, gid) = match user.uid {
        0 => {
            let flags = OFlags::PATH | OFlags::DIRECTORY | OFlags::CLOEXEC;
            let root = File::open(image)?;
            let theirs =
                fstat(openat2(root, target, flags, Mode::empty(), ResolveFlags::IN_ROOT)?)?;
            (theirs.st_uid, theirs.st_gid)
        }
        uid => (uid, user.gid),
    };
    // A group that is not root's was chosen by someone.
    chown(path, Some(uid), (found.st_gid == 0).then_some(gid))
}
