//! dnf and rpm. Both wait for each other's locks, and a hold is a line for the versionlock plugin.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::process::Command;

use delonix_linux::node::{self, clash, invalid, lacks};
use delonix_model::Fault;
use delonix_runtime::wit::packages::{Installed, Repository};

use super::manager::{Inventory, Order, PackageManager};
use crate::system::config_file::{self, HEADER, PUBLIC};
use crate::system::tool;

const LOCK_LIST: &str = "etc/dnf/plugins/versionlock.list";

/// A line is `NAME-EPOCH:VERSION-RELEASE.*`.
fn locked_name(line: &str) -> Option<&str> {
    line.rsplitn(3, '-').nth(2)
}

pub struct Dnf<'a> {
    pub root: &'a Path,
}

impl Dnf<'_> {
    fn rpm(&self) -> Result<Command, Fault> {
        let mut rpm = tool::command("rpm")?;
        rpm.arg("--root").arg(self.root);
        Ok(rpm)
    }

    /// Without `obsoletes`, an install never removes another package.
    fn dnf(&self, arguments: &[&str], packages: &[String], doing: &str) -> Result<(), Fault> {
        let mut dnf = tool::command("dnf")?;
        dnf.args([
            "--assumeyes",
            "--quiet",
            "--setopt=obsoletes=False",
            "--setopt=clean_requirements_on_remove=False",
        ]);
        if self.root != Path::new("/") {
            // The plugins would be this machine's, with its settings.
            dnf.args(["--noplugins", "--installroot"]).arg(self.root);
        }
        tool::finish(dnf.args(arguments).args(packages), doing).map(drop)
    }

    /// What to install, and what to remove.
    fn split(orders: &[&Order], inventory: &Inventory) -> (Vec<String>, Vec<String>) {
        let (mut installs, mut removals) = (Vec::new(), Vec::new());
        for order in orders {
            match order {
                Order::Install(request) => installs.push(match &request.version {
                    Some(version) => format!("{}-{version}", request.name),
                    None => request.name.clone(),
                }),
                Order::Remove { name, .. } => {
                    removals.extend(inventory.contains_key(name).then(|| name.clone()))
                }
            }
        }
        (installs, removals)
    }
}

impl PackageManager for Dnf<'_> {
    fn inventory(&self) -> Result<Inventory, Fault> {
        let listing = node::run(
            self.rpm()?.args(["--query", "--all", "--queryformat=%{NAME} %{EVR}\\n"]),
            &[],
        )?;
        let locks = config_file::read(&self.root.join(LOCK_LIST))?.unwrap_or_default();
        let held = BTreeSet::from_iter(config_file::settings(&locks).filter_map(locked_name));
        let row = |line: &str| {
            let (name, version) = line.split_once(' ').filter(|(name, _)| *name != "gpg-pubkey")?;
            let (held, extras) = (held.contains(name), String::new());
            Some((
                name.into(),
                Installed {
                    name: name.into(),
                    version: version.into(),
                    held,
                    complete: true,
                    automatic: false,
                    extras,
                },
            ))
        };
        Ok(String::from_utf8_lossy(&listing).lines().filter_map(row).collect())
    }

    fn take_turn(&self) -> Result<(), Fault> {
        Ok(())
    }

    fn dry_run(&self, orders: &[&Order], inventory: &Inventory) -> Result<(), Fault> {
        let (installs, removals) = Self::split(orders, inventory);
        if !removals.is_empty() {
            tool::finish(
                self.rpm()?.args(["--erase", "--test", "--"]).args(&removals),
                "remove only what the plan shows",
            )
            .map_err(|fault| {
                let said = fault.help.map(|it| it + "\n").unwrap_or_default();
                clash(fault.message).with_help(
                    said + "if they may go, declare each as a Package with `absent: true`",
                )
            })?;
        }
        if installs.is_empty() {
            return Ok(());
        }
        let arguments = ["install", "--downloadonly", "--disableplugin=versionlock"];
        self.dnf(&arguments, &installs, &format!("install {}", installs.join(", ")))
    }

    fn commit(&self, orders: &[&Order], inventory: &Inventory) -> Result<(), Fault> {
        let held = orders
            .iter()
            .map(|it| it.name())
            .filter(|name| inventory.get(*name).is_some_and(|it| it.held));
        for name in held {
            self.set_held(&[name], false)?;
        }
        let (installs, removals) = Self::split(orders, inventory);
        for (verb, packages) in
            [("remove", removals), ("install", installs)].iter().filter(|it| !it.1.is_empty())
        {
            self.dnf(&[verb], packages, &format!("{verb} {}", packages.join(", ")))?;
        }
        Ok(())
    }

    fn set_held(&self, names: &[&str], held: bool) -> Result<(), Fault> {
        let (list, inventory) = (self.root.join(LOCK_LIST), self.inventory()?);
        let old = config_file::read(&list)?.ok_or_else(|| {
            lacks("needs dnf's plugin versionlock to hold a package", "install it")
        })?;
        let others =
            old.lines().filter(|line| locked_name(line).is_none_or(|it| !names.contains(&it)));
        let mut text: String = others.flat_map(|line| [line, "\n"]).collect();
        for Installed { name, version, .. } in
            names.iter().filter(|_| held).filter_map(|it| inventory.get(*it))
        {
            text +=
                &format!("{name}-{}{version}.*\n", if version.contains(':') { "" } else { "0:" });
        }
        config_file::put(&list, Some(&text), PUBLIC)
    }

    fn refresh(&self, only: Option<&str>) -> Result<(), Fault> {
        let only = only.map(|name| format!("--repo=delonix-{name}"));
        self.dnf(&["makecache", "--refresh"], &Vec::from_iter(only), "refresh the index")
    }

    fn repository_files(&self, name: &str) -> [PathBuf; 2] {
        [
            format!("etc/pki/rpm-gpg/delonix-{name}.asc"),
            format!("etc/yum.repos.d/delonix-{name}.repo"),
        ]
        .map(|path| self.root.join(path))
    }

    fn repository_text(&self, repository: &Repository) -> Result<String, Fault> {
        let Repository { name, url, suites, components, key, .. } = repository;
        if !suites.is_empty() || !components.is_empty() {
            return Err(invalid("dnf has no `suites` or `components`"));
        }
        let text = format!(
            "{HEADER}[delonix-{name}]\nname={name}\nbaseurl={url}\nskip_if_unavailable=False\n"
        );
        let [key_file, _] = self.repository_files(name);
        Ok(match key {
            Some(_) => text + &format!("gpgcheck=1\ngpgkey=file://{}\n", key_file.display()),
            None => text + "gpgcheck=0\n",
        })
    }
}
