//! The first owner of a volume.

use std::fs::{self, File};
use std::io;
use std::os::fd::{AsRawFd, OwnedFd};
use std::os::unix::fs::chown;
use std::path::Path;

use rustix::fs::{Mode, OFlags, ResolveFlags, fstat, openat2};

use super::user::User;

/// Gives an empty directory of root's to the container's user. Where that is root, it goes to the
/// owner of the image's directory at `target`, since such an image gives up root by itself.
pub fn hand_over(volume: &OwnedFd, image: &Path, target: &str, user: &User) -> io::Result<()> {
    let (path, found) = (format!("/proc/self/fd/{}", volume.as_raw_fd()), fstat(volume)?);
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
