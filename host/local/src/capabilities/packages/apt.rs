//! apt and dpkg. Below another root they run in a chroot, as the packages' own scripts must.

use std::collections::BTreeSet;
use std::fs::File;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use delonix_linux::node::{self, clash, invalid};
use delonix_linux::notes;
use delonix_model::Fault;
use delonix_runtime::Cancel;
use delonix_runtime::wit::packages::{Installed, Repository};
use rustix::process::{Flock, FlockType, fcntl_getlk};

use super::manager::{Inventory, Order, PackageManager};
use crate::system::config_file::{self, HEADER};
use crate::system::tool;

const LOCKS: [&str; 4] = [
    "var/lib/dpkg/lock-frontend",
    "var/lib/dpkg/lock",
    "var/lib/apt/lists/lock",
    "var/cache/apt/archives/lock",
];
/// An edited configuration file is kept, and a name is never read as a regular expression.
const OPTIONS: [&str; 5] = [
    "Dpkg::Options::=--force-confdef",
    "Dpkg::Options::=--force-confold",
    "Dpkg::Use-Pty=0",
    "DPkg::Lock::Timeout=300",
    "APT::Cmd::Pattern-Only=true",
];

pub struct Apt<'a> {
    pub root: &'a Path,
    pub cancel: Cancel,
}

/// The packages that a simulation has on lines that start with one of `verbs`.
fn named_by(simulation: &str, verbs: &[&str]) -> BTreeSet<String> {
    let name = |line: &str| {
        let (verb, rest) = line.split_once(' ')?;
        verbs.contains(&verb).then(|| rest.split(' ').next().map(Into::into))?
    };
    simulation.lines().filter_map(name).collect()
}

const REMOVALS: &[&str] = &["Remv", "Purg"];

impl Apt<'_> {
    fn command(&self, program: &str) -> Result<Command, Fault> {
        let is_chroot = self.root != Path::new("/");
        let mut command = tool::command(if is_chroot { "chroot" } else { program })?;
        if is_chroot {
            command.arg(self.root).arg(program);
        }
        let proxies =
            ["http_proxy", "https_proxy", "no_proxy"].map(|it| Some((it, std::env::var_os(it)?)));
        command.envs(proxies.into_iter().flatten());
        // Restarts are for the manifests to ask for.
        command.env("DEBIAN_FRONTEND", "noninteractive").env("NEEDRESTART_SUSPEND", "1");
        Ok(command)
    }

    fn apt_get(
        &self,
        arguments: &[&str],
        packages: &[String],
        doing: &str,
    ) -> Result<String, Fault> {
        let mut command = self.command("apt-get")?;
        command.args(["--yes", "--quiet"]).args(OPTIONS.iter().flat_map(|it| ["-o", it]));
        tool::finish(command.args(arguments).arg("--").args(packages), doing)
    }

    fn is_locked(&self) -> bool {
        let holder = |lock: &&str| {
            fcntl_getlk(File::open(self.root.join(lock)).ok()?, &Flock::from(FlockType::WriteLock))
                .ok()?
        };
        LOCKS.iter().any(|lock| holder(lock).is_some())
    }

    /// Runs `apt-get install` for the orders, with `extra` options.
    fn install(
        &self,
        orders: &[&Order],
        inventory: &Inventory,
        extra: &[&str],
        unneeded: &[String],
    ) -> Result<String, Fault> {
        let mut options = [&["install", "--allow-downgrades", "--no-auto-remove"], extra].concat();
        let mut packages = Vec::from_iter(unneeded.iter().map(|name| format!("{name}-")));
        for order in orders {
            let found = inventory.get(order.name());
            options.extend(found.filter(|it| it.held).map(|_| "--allow-change-held-packages"));
            options.extend(found.filter(|it| !it.complete).map(|_| "--reinstall"));
            packages.extend(match order {
                Order::Install(request) => Some(match &request.version {
                    Some(version) => format!("{}={version}", request.name),
                    None => request.name.clone(),
                }),
                Order::Remove { name, .. } => found.map(|_| format!("{name}-")),
            });
        }
        if orders.iter().all(|it| matches!(it, Order::Install(_))) && !extra.contains(&"--simulate")
        {
            options.push("--no-remove");
        }
        let names = Vec::from_iter(orders.iter().map(|it| it.name())).join(", ");
        self.apt_get(&options, &packages, &format!("change {names}"))
    }

    /// Those that came with the packages to remove, and that nothing will need.
    fn unneeded(&self, orders: &[&Order], inventory: &Inventory) -> Result<Vec<String>, Fault> {
        let lists = orders.iter().filter_map(|order| match order {
            Order::Remove { unneeded, .. } => Some(unneeded),
            Order::Install(_) => None,
        });
        let mut offered = Vec::from_iter(BTreeSet::from_iter(lists.flatten().cloned()));
        if offered.is_empty() {
            return Ok(offered);
        }
        let simulate = |extra, also: &[String]| {
            self.install(orders, inventory, extra, also).map(|it| named_by(&it, REMOVALS))
        };
        let idle = simulate(&["--simulate", "--auto-remove"], &[])?;
        offered.retain(|name| idle.contains(name));
        // Another idle package, which is not ours to remove, may need one of them.
        let is_named =
            |name: &String| offered.contains(name) || orders.iter().any(|it| it.name() == name);
        Ok(if simulate(&["--simulate"], &offered)?.iter().all(is_named) {
            offered
        } else {
            Vec::new()
        })
    }
}

impl PackageManager for Apt<'_> {
    fn inventory(&self) -> Result<Inventory, Fault> {
        let mut query = tool::command("dpkg-query")?;
        query.arg(format!("--admindir={}", self.root.join("var/lib/dpkg").display()));
        query.args(["--show", "--showformat=${Package} ${Architecture} ${Status} ${Version}\\n"]);
        let listing = String::from_utf8_lossy(&node::run(&mut query, &[])?).into_owned();
        let rows = Vec::from_iter(listing.lines().map(|line| Vec::from_iter(line.split(' '))));
        let native =
            rows.iter().find(|row| row.first() == Some(&"dpkg")).and_then(|row| row.get(1));

        let marks =
            config_file::read(&self.root.join("var/lib/apt/extended_states"))?.unwrap_or_default();
        let marked = marks.split("\n\n").filter(|it| it.contains("Auto-Installed: 1"));
        let automatic = BTreeSet::from_iter(
            marked.flat_map(str::lines).filter_map(|it| it.strip_prefix("Package: ")),
        );

        let mut inventory = Inventory::new();
        for row in &rows {
            let &[package, architecture, selection, flag, status, version] = &row[..] else {
                continue;
            };
            let is_native = architecture == "all" || native.is_none_or(|it| *it == architecture);
            let name = if is_native { package.into() } else { format!("{package}:{architecture}") };
            let found = Installed {
                name: name.clone(),
                version: version.into(),
                held: selection == "hold",
                complete: flag == "ok"
                    && (status == "installed" || status.starts_with("triggers-")),
                automatic: automatic.contains(package),
                extras: String::new(),
            };
            inventory.extend(
                (!matches!(status, "not-installed" | "config-files")).then_some((name, found)),
            );
        }
        Ok(inventory)
    }

    fn take_turn(&self) -> Result<(), Fault> {
        if self.is_locked() {
            tracing::warn!("waiting for another apt or dpkg to finish");
        }
        while self.is_locked() {
            self.cancel
                .clone()
                .block_on(async { tokio::time::sleep(Duration::from_millis(200)).await })?;
        }
        let has_journal = !notes::list(&self.root.join("var/lib/dpkg/updates"))?.is_empty();
        if has_journal || self.inventory()?.values().any(|it| !it.complete) {
            let mut dpkg = self.command("dpkg")?;
            dpkg.args(["--force-confdef", "--force-confold", "--configure", "--pending"]);
            // What it cannot configure was not all unpacked, and is installed again.
            _ = tool::finish(&mut dpkg, "finish an earlier installation");
            let broken = Vec::from_iter(
                self.inventory()?.into_values().filter(|it| !it.complete).map(|it| it.name),
            );
            if !broken.is_empty() {
                _ = self.apt_get(
                    &["install", "--reinstall", "--fix-broken", "--no-remove"],
                    &broken,
                    "finish it",
                );
            }
        }
        Ok(())
    }

    fn dry_run(&self, orders: &[&Order], inventory: &Inventory) -> Result<(), Fault> {
        let simulation = self.install(orders, inventory, &["--simulate"], &[])?;
        let is_ordered = |name: &str| {
            orders.iter().any(|it| matches!(it, Order::Remove { .. }) && it.name() == name)
        };
        let others = Vec::from_iter(
            named_by(&simulation, REMOVALS).into_iter().filter(|it| !is_ordered(it)),
        );
        if !others.is_empty() {
            return Err(clash(format!(
                "apt would also remove {}, which the plan does not show",
                others.join(", ")
            ))
            .with_help("if they may go, declare each as a Package with `absent: true`"));
        }
        let installed = named_by(&simulation, &["Inst", "Conf"]);
        let mut held = installed.iter().filter(|&it| inventory.get(it).is_some_and(|it| it.held));
        if let Some(name) = held.find(|&name| orders.iter().all(|it| it.name() != name)) {
            return Err(clash(format!("apt would also change {name}, which is held")));
        }
        let is_passed_over =
            |it: &&&Order| matches!(it, Order::Install(_)) && !installed.contains(it.name());
        if let Some(order) = orders.iter().find(is_passed_over) {
            return Err(invalid(format!(
                "{} is no package itself: others provide it",
                order.name()
            ))
            .with_help("name one of those"));
        }
        // An index that is out of date names files that are gone.
        self.install(orders, inventory, &["--download-only"], &[]).map(drop)
    }

    fn commit(&self, orders: &[&Order], inventory: &Inventory) -> Result<(), Fault> {
        let unneeded = self.unneeded(orders, inventory)?;
        self.install(orders, inventory, &[], &unneeded)?;
        let mut purged = Vec::new();
        for order in orders {
            if let Order::Remove { name, purge: true, unneeded: offered } = order {
                purged.extend(
                    [name].into_iter().chain(offered.iter().filter(|it| unneeded.contains(it))),
                );
            }
        }
        if purged.is_empty() {
            return Ok(());
        }
        tool::finish(self.command("dpkg")?.args(["--purge", "--"]).args(purged), "purge").map(drop)
    }

    fn set_held(&self, names: &[&str], held: bool) -> Result<(), Fault> {
        let verb = if held { "hold" } else { "unhold" };
        tool::finish(self.command("apt-mark")?.arg(verb).args(names), verb).map(drop)
    }

    fn refresh(&self, only: Option<&str>) -> Result<(), Fault> {
        let Some(name) = only else {
            return self.apt_get(&["update"], &[], "refresh the index").map(drop);
        };
        let own = format!("Dir::Etc::SourceList=/etc/apt/sources.list.d/delonix-{name}.sources");
        let options = [
            "update",
            "--error-on=any",
            "--no-list-cleanup",
            "-o",
            "Dir::Etc::SourceParts=-",
            "-o",
            &own,
        ];
        self.apt_get(&options, &[], &format!("fetch the index of {name}"))?;
        // Another entry for the same URL may disagree about its key, and then apt reads none.
        self.apt_get(&["indextargets"], &[], &format!("add {name}")).map(drop)
    }

    fn repository_files(&self, name: &str) -> [PathBuf; 2] {
        [
            format!("etc/apt/keyrings/delonix-{name}.asc"),
            format!("etc/apt/sources.list.d/delonix-{name}.sources"),
        ]
        .map(|path| self.root.join(path))
    }

    fn repository_text(&self, repository: &Repository) -> Result<String, Fault> {
        let Repository { name, url, suites, components, key, .. } = repository;
        if suites.is_empty()
            || suites.iter().any(|suite| suite.ends_with('/') != components.is_empty())
        {
            return Err(invalid(
                "apt needs `suites` and `components`, or else a suite that ends in `/`",
            ));
        }
        let mut text = format!("{HEADER}Types: deb\nURIs: {url}\nSuites: {}\n", suites.join(" "));
        if !components.is_empty() {
            text += &format!("Components: {}\n", components.join(" "));
        }
        Ok(match key {
            Some(_) => text + &format!("Signed-By: /etc/apt/keyrings/delonix-{name}.asc\n"),
            None => text + "Trusted: yes\n",
        })
    }
}
