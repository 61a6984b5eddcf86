//! The local accounts, as passwd(5), group(5) and shadow(5) have them.

use std::collections::BTreeMap;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use delonix_linux::node::failed;
use delonix_model::Fault;
use delonix_runtime::wit::accounts::{Group, User};

/// Where the numbers of people start, on Debian and on Red Hat. `nobody` is above them all.
const PEOPLE: std::ops::Range<u32> = 1000..60001;

/// By name, the other fields of each line.
type Table = BTreeMap<String, Vec<String>>;

pub struct AccountFiles {
    passwd: Table,
    group: Table,
    shadow: Table,
}

fn table(root: &Path, name: &str) -> Result<Table, Fault> {
    let path = root.join("etc").join(name);
    let bytes = std::fs::read(&path)
        .map_err(|error| failed(format_args!("read {}", path.display()), error))?;
    let row = |line: &str| {
        let (name, rest) = line.split_once(':')?;
        Some((name.to_owned(), rest.split(':').map(Into::into).collect()))
    };
    // Of two lines with one name, the system takes the first.
    Ok(String::from_utf8_lossy(&bytes).lines().rev().filter_map(row).collect())
}

fn number(row: &[String], at: usize) -> Option<u32> {
    row.get(at)?.parse().ok()
}

impl AccountFiles {
    pub fn read(root: &Path) -> Result<Self, Fault> {
        let shadow = table(root, "shadow").unwrap_or_default();
        Ok(Self { passwd: table(root, "passwd")?, group: table(root, "group")?, shadow })
    }

    pub fn users(&self) -> impl Iterator<Item = &String> {
        self.passwd.keys()
    }

    pub fn groups(&self) -> impl Iterator<Item = &String> {
        self.group.keys()
    }

    fn uids(&self) -> impl Iterator<Item = u32> {
        self.passwd.values().filter_map(|row| number(row, 1)).filter(|uid| PEOPLE.contains(uid))
    }

    /// Among those of people.
    pub fn highest_uid(&self) -> Option<u32> {
        self.uids().max()
    }

    /// What is in /home under a number that no user has.
    pub fn ownerless_homes(&self, root: &Path) -> BTreeMap<PathBuf, u32> {
        let homes = root.join("home").read_dir().into_iter().flatten().flatten();
        homes
            .filter_map(|it| {
                Some((Path::new("/home").join(it.file_name()), it.metadata().ok()?.uid()))
            })
            .filter(|(_, owner)| PEOPLE.contains(owner) && self.uids().all(|uid| uid != *owner))
            .collect()
    }

    /// The number of a user's primary group.
    pub fn gid_of(&self, user: &str) -> Option<u32> {
        number(self.passwd.get(user)?, 2)
    }

    pub fn user(&self, name: &str) -> Option<User> {
        let row = self.passwd.get(name)?;
        let (uid, gid) = (number(row, 1), number(row, 2));
        let has_it =
            |row: &[String]| row.get(2).is_some_and(|all| all.split(',').any(|it| it == name));
        Some(User {
            name: name.into(),
            uid,
            group: self.group.iter().find(|(_, row)| number(row, 1) == gid).map(|it| it.0.clone()),
            groups: self
                .group
                .iter()
                .filter(|(_, row)| has_it(row))
                .map(|it| it.0.clone())
                .collect(),
            comment: row.get(3).cloned(),
            home: row.get(4).cloned(),
            shell: row.get(5).cloned(),
            password_hash: self.shadow.get(name).and_then(|row| row.first().cloned()),
            system: !uid.is_some_and(|uid| PEOPLE.contains(&uid)),
            extras: String::new(),
        })
    }

    pub fn group(&self, name: &str) -> Option<Group> {
        let gid = number(self.group.get(name)?, 1);
        let system = !gid.is_some_and(|gid| PEOPLE.contains(&gid));
        Some(Group { name: name.into(), gid, system, extras: String::new() })
    }
}
