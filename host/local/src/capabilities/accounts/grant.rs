//! What an `accounts` grant allows.

use std::path::{Component, Path};

use delonix_linux::node::invalid;
use delonix_model::Fault;
use delonix_runtime::wit::accounts::{Group, User};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::grantee::Grantee;
use crate::system::{allows, check_line, check_word};

/// In each list of names, `*` stands for any text.
#[derive(Clone, Debug, Default, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(deny_unknown_fields, default)]
pub struct AccountsGrant {
    /// The users and groups that it may make, change and remove.
    pub names: Vec<String>,
    /// The groups that those users may join, beside the one of their own name.
    pub groups: Vec<String>,
    /// The directories in which their homes may be, beside /home/NAME.
    pub homes: Vec<String>,
    /// The directory that stands for `/`, such as an image's.
    pub root: Option<String>,
}

fn check_name(name: &str) -> Result<(), Fault> {
    check_word("an account's name", name, "_-.$")?;
    match name.bytes().all(|it| it.is_ascii_digit()) {
        true => Err(invalid(format!("{name} is a number, and a name is needed"))),
        false => Ok(()),
    }
}

pub fn refuse_root(name: &str, number: Option<u32>) -> Result<(), Fault> {
    match number == Some(0) || name == "root" {
        true => Err(invalid(format!("{name} would be or is number 0, which no grant reaches"))),
        false => Ok(()),
    }
}

impl AccountsGrant {
    pub fn allow_name(&self, grantee: &Grantee, name: &str) -> Result<(), Fault> {
        check_name(name)?;
        let mut enough = self.clone();
        enough.names.extend((!allows(&self.names, name)).then(|| name.into()));
        self.unless_wider(grantee, format!("manage the account {name}"), &enough)
    }

    pub fn allow_group(&self, grantee: &Grantee, group: &Group) -> Result<(), Fault> {
        refuse_root(&group.name, group.gid)?;
        self.allow_name(grantee, &group.name)
    }

    pub fn allow_user(&self, grantee: &Grantee, user: &User) -> Result<(), Fault> {
        let (name, mut enough, mut attempts) = (&user.name, self.clone(), Vec::new());
        check_name(name)?;
        refuse_root(name, user.uid)?;
        let texts = [
            ("shell", &user.shell),
            ("home", &user.home),
            ("comment", &user.comment),
            ("password's hash", &user.password_hash),
        ];
        for (what, text) in texts.iter().filter_map(|(what, text)| Some((what, text.as_ref()?))) {
            check_line(&format!("a user's {what}"), text)?;
            if text.contains(':') {
                return Err(invalid(format!("a user's {what} cannot hold a `:`")));
            }
        }
        if !allows(&self.names, name) {
            enough.names.push(name.clone());
            attempts.push(format!("manage the account {name}"));
        }
        for group in user.group.iter().chain(&user.groups) {
            check_name(group)?;
            if !allows(&enough.groups, group) && group != name {
                enough.groups.push(group.clone());
                attempts.push(format!("put {name} in the group {group}"));
            }
        }
        if let Some(home) = &user.home
            && !self.allows_home(name, home)?
        {
            enough.homes.push(home.clone());
            attempts.push(format!("give {name} the home {home}"));
        }
        self.unless_wider(grantee, attempts.join(", nor "), &enough)
    }

    /// A home that is made belongs to its user, and so must not be a place that root trusts.
    pub fn allows_home(&self, name: &str, home: &str) -> Result<bool, Fault> {
        let path = Path::new(home);
        if !path.is_absolute() || path.components().any(|it| it == Component::ParentDir) {
            return Err(invalid(format!("the home {home:?} is not an absolute path free of `..`")));
        }
        let is_usual = path == Path::new("/home").join(name) || home == "/nonexistent";
        Ok(is_usual || self.homes.iter().any(|granted| path.starts_with(granted)))
    }

    fn unless_wider(&self, grantee: &Grantee, attempt: String, enough: &Self) -> Result<(), Fault> {
        if enough == self { Ok(()) } else { Err(grantee.denial(attempt, "accounts", enough)) }
    }
}
