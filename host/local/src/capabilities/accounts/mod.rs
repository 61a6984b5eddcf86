//! The `accounts` capability. It reads the account files, and changes them by shadow's programs.

mod calls;
mod database;
mod grant;
mod keys;

use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::Arc;

use delonix_linux::node::{self, failed, invalid, require_root};
use delonix_model::{Effects, Fault};
use delonix_runtime::wit::accounts::{Group, User};
use delonix_runtime::{CallState, Component, Export, wit};
use wasmtime::component::Linker;

use self::database::AccountFiles;
use self::grant::{AccountsGrant, refuse_root};
use self::keys::KeyFile;
use crate::capability::{Binding, Calls, Capability};
use crate::grantee::Grantee;
use crate::run_context::RunContext;
use crate::system::{SYSTEM, SystemCache, allows, root_of, tool};

pub struct Accounts {
    grantee: Grantee,
    grant: AccountsGrant,
    root: PathBuf,
    run: Arc<RunContext>,
    files: SystemCache<Option<Arc<AccountFiles>>>,
}

impl Capability for Accounts {
    const INTERFACE: &'static str = "accounts";
    const EFFECTS: Effects = SYSTEM.union(Effects::BRINGS);
    const GRANT_ABOUT: Option<&'static str> = Some("The users and groups that it may manage.");
    type Grant = AccountsGrant;

    fn bind(grant: AccountsGrant, binding: &Binding) -> Result<Self, Fault> {
        let (grantee, run) = (binding.grantee.clone(), binding.run.clone());
        Ok(Self {
            grantee,
            root: root_of(&run, grant.root.as_deref()),
            grant,
            run,
            files: SystemCache::default(),
        })
    }

    fn link(linker: &mut Linker<CallState>) -> wasmtime::Result<()> {
        wit::accounts::add_to_linker::<_, Calls<Self>>(linker, |state| Calls::new(state))
    }

    fn example_grant(_: &Component) -> AccountsGrant {
        AccountsGrant { names: vec!["NAME".into()], ..AccountsGrant::default() }
    }
}

impl Accounts {
    fn files(&self, export: Export) -> Result<Arc<AccountFiles>, Fault> {
        self.files.with(&self.run.node, export, |files| match files {
            Some(files) => Ok(files.clone()),
            None => Ok(files.insert(Arc::new(AccountFiles::read(&self.root)?)).clone()),
        })
    }

    fn get_user(&self, name: &str, export: Export) -> Result<Option<User>, Fault> {
        self.grant.allow_name(&self.grantee, name)?;
        let user = self.files(export)?.user(name);
        Ok(user
            .map(|it| User { password_hash: it.password_hash.filter(|_| it.uid != Some(0)), ..it }))
    }

    /// The names of users or of groups. It reads nothing for a Kind with no grant.
    fn list(&self, of_users: bool) -> Result<Vec<String>, Fault> {
        if self.grant.names.is_empty() {
            return Ok(Vec::new());
        }
        let files = AccountFiles::read(&self.root)?;
        let all =
            if of_users { Vec::from_iter(files.users()) } else { Vec::from_iter(files.groups()) };
        Ok(all.into_iter().filter(|name| allows(&self.grant.names, name)).cloned().collect())
    }

    /// Runs `change` on the accounts as they are, with no other change of ours under way.
    fn change<T>(
        &self,
        change: impl FnOnce(&AccountFiles) -> Result<T, Fault>,
    ) -> Result<T, Fault> {
        require_root("change accounts")?;
        let _turn = self.run.node.lock("accounts")?;
        change(&AccountFiles::read(&self.root)?)
    }

    fn command(&self, program: &str) -> Result<Command, Fault> {
        let mut command = tool::command(program)?;
        if self.root != Path::new("/") {
            command.arg("--root").arg(&self.root);
        }
        Ok(command)
    }

    fn run(&self, program: &str, options: &[String], name: &str) -> Result<(), Fault> {
        tool::finish(
            self.command(program)?.args(options).args(["--", name]),
            &format!("change {name}"),
        )
        .map(drop)
    }

    fn put_user(&self, user: &User, leave: &[String]) -> Result<(), Fault> {
        self.grant.allow_user(&self.grantee, user)?;
        self.change(|files| {
            let (name, old) = (&user.name, files.user(&user.name));
            refuse_root(name, old.as_ref().and_then(|it| it.uid))?;
            if let Some(group) = user
                .group
                .iter()
                .chain(&user.groups)
                .find(|it| files.group(it).is_none() && (*it != name || old.is_some()))
            {
                return Err(invalid(format!("there is no group {group}"))
                    .with_help("declare it, as a Group"));
            }
            let mut options = changed_options(user, old.as_ref(), leave);
            if old.is_none() {
                options.extend(self.options_for_new(user, files)?);
                self.run("useradd", &options, name)?;
            } else if !options.is_empty() {
                self.run("usermod", &options, name)?;
            }
            // Unlike a command line, a pipe is not seen by other users.
            match user
                .password_hash
                .as_ref()
                .filter(|&it| old.and_then(|it| it.password_hash).as_ref() != Some(it))
            {
                Some(hash) => node::run(
                    self.command("chpasswd")?.arg("--encrypted"),
                    format!("{name}:{hash}\n").as_bytes(),
                )
                .map(drop),
                None => Ok(()),
            }
        })
    }

    fn options_for_new(&self, user: &User, files: &AccountFiles) -> Result<Vec<String>, Fault> {
        let has_home = user.home.as_ref().map_or(!user.system, |home| home != "/nonexistent");
        let mut options =
            vec![if has_home { "--create-home" } else { "--no-create-home" }.to_owned()];
        if user.system {
            options.push("--system".into());
            options.extend(user.shell.is_none().then(|| "--shell=/usr/sbin/nologin".into()));
            options.extend(user.home.is_none().then(|| "--home-dir=/nonexistent".into()));
        }
        if user.uid.is_none() && !user.system {
            // useradd would hand out the number of a removed user, and with it the home that was kept.
            let kept = files.ownerless_homes(&self.root);
            let own = user.home.clone().unwrap_or(format!("/home/{}", user.name));
            let next = kept.values().max().filter(|&&uid| Some(uid) > files.highest_uid());
            options.extend(match kept.get(Path::new(&own)) {
                Some(uid) => Some(format!("--uid={uid}")),
                None => next.map(|uid| format!("--key=UID_MIN={}", uid + 1)),
            });
        }
        if user.group.as_ref().is_none_or(|group| *group == user.name) {
            let own = files.group(&user.name);
            refuse_root(&user.name, own.as_ref().and_then(|it| it.gid))?;
            options.push(own.map_or("--user-group".into(), |it| format!("--gid={}", it.name)));
        }
        Ok(options)
    }

    fn put_group(&self, group: &Group) -> Result<(), Fault> {
        self.grant.allow_group(&self.grantee, group)?;
        self.change(|files| {
            let mut options = Vec::from_iter(group.gid.map(|gid| format!("--gid={gid}")));
            match files.group(&group.name) {
                None => {
                    options.extend(group.system.then(|| "--system".into()));
                    self.run("groupadd", &options, &group.name)
                }
                Some(old) if group.gid.is_none() || group.gid == old.gid => Ok(()),
                Some(old) => refuse_root(&old.name, old.gid)
                    .and_then(|()| self.run("groupmod", &options, &group.name)),
            }
        })
    }

    fn remove_user(&self, name: &str, with_home: bool) -> Result<(), Fault> {
        self.grant.allow_name(&self.grantee, name)?;
        self.change(|files| {
            let Some(user) = files.user(name) else { return Ok(()) };
            refuse_root(name, user.uid)?;
            let home = user.home.clone().filter(|_| with_home);
            self.grant.allow_user(
                &self.grantee,
                &User { home, group: None, groups: Vec::new(), ..user },
            )?;
            self.run("userdel", &Vec::from_iter(with_home.then(|| "--remove".into())), name)
        })
    }

    fn remove_group(&self, name: &str) -> Result<(), Fault> {
        self.grant.allow_name(&self.grantee, name)?;
        self.change(|files| match files.group(name) {
            Some(group) => {
                refuse_root(name, group.gid).and_then(|()| self.run("groupdel", &[], name))
            }
            None => Ok(()),
        })
    }

    fn with_keys<T>(
        &self,
        files: &AccountFiles,
        name: &str,
        work: impl FnOnce(KeyFile) -> std::io::Result<T>,
    ) -> Result<T, Fault> {
        self.grant.allow_name(&self.grantee, name)?;
        let (Some(User { uid: Some(uid), home: Some(home), .. }), Some(gid)) =
            (files.user(name), files.gid_of(name))
        else {
            return Err(
                invalid(format!("there is no user {name}")).with_help("declare it, as a User")
            );
        };
        refuse_root(name, Some(uid))?;
        work(KeyFile { root: &self.root, home: &home, uid, gid })
            .map_err(|error| failed(format_args!("use {home}/.ssh/authorized_keys"), error))
    }
}

/// The options of `useradd` or `usermod` for what differs.
fn changed_options(user: &User, old: Option<&User>, leave: &[String]) -> Vec<String> {
    let differing = |option: &str, get: fn(&User) -> Option<String>| {
        get(user)
            .filter(|it| old.and_then(get).as_ref() != Some(it))
            .map(|it| [option.to_owned(), it])
    };
    let is_own_new_group = old.is_none() && user.group.as_ref() == Some(&user.name);
    let options = [
        differing("-u", |it| it.uid.map(|uid| uid.to_string())),
        differing("-g", |it| it.group.clone()).filter(|_| !is_own_new_group),
        differing("-s", |it| it.shell.clone()),
        differing("-d", |it| it.home.clone()),
        differing("-c", |it| it.comment.clone()),
    ];
    let had = old.map_or(&[][..], |it| &it.groups);
    let mut groups = Vec::from_iter(had.iter().filter(|it| !leave.contains(it)).cloned());
    groups.extend(user.groups.iter().filter(|it| !had.contains(it)).cloned());
    let groups = (groups != had).then(|| ["-G".to_owned(), groups.join(",")]);
    options.into_iter().chain([groups]).flatten().flatten().collect()
}
