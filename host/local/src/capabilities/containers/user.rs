//! From a user's name to its numbers, by the image's own /etc/passwd and /etc/group.

use std::fs::File;
use std::io::{self, Read};
use std::os::fd::AsRawFd;
use std::path::Path;

use delonix_linux::node::invalid;
use delonix_linux::notes::unless_absent;
use delonix_model::{Fault, clip};
use rustix::fs::{Mode, OFlags, ResolveFlags, openat2};
use serde::{Deserialize, Serialize};

const LARGEST_TABLE: u64 = 4 << 20;

/// As an OCI configuration has it.
#[derive(Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct User {
    pub uid: u32,
    pub gid: u32,
    pub additional_gids: Vec<u32>,
}

/// `text` is `USER` or `USER:GROUP`; empty is root.
pub fn resolve(root: &Path, text: &str) -> Result<User, Fault> {
    let (users, groups) = (table(root, "/etc/passwd")?, table(root, "/etc/group")?);
    let (user, group) = text.split_once(':').unwrap_or((text, ""));
    let user = if user.is_empty() { "0" } else { user };
    let missing = |what, name| {
        invalid(format!("the image has no {what} `{}`", clip(name))).with_help("give its number")
    };

    let account = rows(&users).find(|row| id(user).map_or(row.name == user, |uid| row.id == uid));
    let uid =
        id(user).or(account.as_ref().map(|row| row.id)).ok_or_else(|| missing("user", user))?;
    if !group.is_empty() {
        let named = || rows(&groups).find(|row| row.name == group).map(|row| row.id);
        let gid = id(group).or_else(named).ok_or_else(|| missing("group", group))?;
        return Ok(User { uid, gid, additional_gids: vec![gid] });
    }
    let gid = account.as_ref().and_then(|row| id(row.fourth)).unwrap_or(0);
    let has_user = |group: &PasswdRow| {
        account.as_ref().is_some_and(|user| group.fourth.split(',').any(|it| it == user.name))
    };
    // With its own group among them, it cannot shed that group by a setgid program.
    let others = rows(&groups).filter(has_user).map(|row| row.id).filter(|other| *other != gid);
    Ok(User { uid, gid, additional_gids: [gid].into_iter().chain(others).collect() })
}

/// runc takes no larger one.
fn id(text: &str) -> Option<u32> {
    text.parse::<i32>().ok()?.try_into().ok()
}

struct PasswdRow<'a> {
    name: &'a str,
    id: u32,
    /// A user's group, or a group's members.
    fourth: &'a str,
}

fn rows(table: &str) -> impl Iterator<Item = PasswdRow<'_>> {
    table.lines().filter_map(|line| {
        let mut fields = line.split(':');
        Some(PasswdRow { name: fields.next()?, id: id(fields.nth(1)?)?, fourth: fields.next()? })
    })
}

/// Links are followed as if the image were `/`, and only a plain file is opened.
fn table(root: &Path, path: &str) -> Result<String, Fault> {
    let read = || {
        let (root, flags) = (File::open(root)?, OFlags::PATH | OFlags::CLOEXEC);
        let found = File::from(loop {
            match openat2(&root, path, flags, Mode::empty(), ResolveFlags::IN_ROOT) {
                // A rename or a mount elsewhere on the machine made the kernel unsure of a `..`.
                Err(rustix::io::Errno::AGAIN) => {}
                other => break other?,
            }
        });
        if !found.metadata().is_ok_and(|it| it.is_file() && it.len() <= LARGEST_TABLE) {
            return Err(io::Error::other("it is not a plain file of at most 4 MiB"));
        }
        let mut bytes = Vec::new();
        File::open(format!("/proc/self/fd/{}", found.as_raw_fd()))?.read_to_end(&mut bytes)?;
        Ok(String::from_utf8_lossy(&bytes).into_owned())
    };
    Ok(unless_absent("read the image's", path.as_ref(), read())?.unwrap_or_default())
}

#[cfg(test)]
mod tests {
    use std::fs;
    use std::os::unix::fs::symlink;

    use super::*;

    #[test]
    fn names_are_looked_up_in_the_image_and_no_link_leads_out_of_it() {
        let outside = tempfile::tempdir().unwrap();
        let root = outside.path().join("image");
        fs::create_dir_all(root.join("etc")).unwrap();
        fs::write(outside.path().join("users"), "stranger:x:7:7::/:\n").unwrap();
        fs::write(root.join("users"), "broken\nweb:x:33:34::/:\n").unwrap();
        fs::write(root.join("etc/group"), "web:x:34:\nlogs:x:4:other,web\n").unwrap();
        symlink("../../users", root.join("etc/passwd")).unwrap();

        let user = |uid, gid, all: &[u32]| User { uid, gid, additional_gids: all.into() };
        assert_eq!(resolve(&root, "web").unwrap(), user(33, 34, &[34, 4]));
        assert_eq!(resolve(&root, "33").unwrap(), user(33, 34, &[34, 4]));
        assert_eq!(resolve(&root, "1000:logs").unwrap(), user(1000, 4, &[4]));
        assert_eq!(resolve(&root, "").unwrap(), user(0, 0, &[0]));
        for text in ["stranger", "web:nobody", "-1", "4294967295"] {
            assert!(resolve(&root, text).is_err(), "{text}");
        }
    }
}
