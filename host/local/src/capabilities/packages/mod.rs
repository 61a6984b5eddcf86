//! The `packages` capability.

mod apt;
mod calls;
mod dnf;
mod manager;
mod transaction;

use std::path::PathBuf;
use std::sync::Arc;

use delonix_linux::node::{invalid, lacks, require_root};
use delonix_model::{Effects, Fault};
use delonix_runtime::wit::packages::Repository;
use delonix_runtime::{CallState, Cancel, Component, Export, wit};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use wasmtime::component::Linker;

use self::manager::{Inventory, Order, PackageManager};
use crate::capability::{Binding, Calls, Capability};
use crate::grantee::Grantee;
use crate::run_context::RunContext;
use crate::system::config_file::{self, PRIVATE, PUBLIC};
use crate::system::{Batcher, SYSTEM, SystemCache, allows, check_word, root_of};

/// In each list, `*` stands for any text.
#[derive(Clone, Debug, Default, Deserialize, Serialize, JsonSchema)]
#[serde(deny_unknown_fields, default)]
pub struct PackagesGrant {
    /// The packages that it may install and remove.
    names: Vec<String>,
    /// The repositories that it may add, by their names.
    repositories: Vec<String>,
    /// The directory that stands for `/`, such as an image's.
    root: Option<String>,
}

pub struct Packages {
    grantee: Grantee,
    grant: PackagesGrant,
    root: PathBuf,
    run: Arc<RunContext>,
    inventory: SystemCache<Option<Arc<Inventory>>>,
    orders: Batcher<Order, Vec<String>>,
}

impl Capability for Packages {
    const INTERFACE: &'static str = "packages";
    const EFFECTS: Effects = SYSTEM.union(Effects::BATCHED).union(Effects::BRINGS);
    const GRANT_ABOUT: Option<&'static str> =
        Some("The packages and repositories that it may manage.");
    type Grant = PackagesGrant;

    fn bind(grant: PackagesGrant, binding: &Binding) -> Result<Self, Fault> {
        let (grantee, run) = (binding.grantee.clone(), binding.run.clone());
        let (root, orders) =
            (root_of(&run, grant.root.as_deref()), Batcher::new(binding.bound.get_or_default()));
        Ok(Self { grantee, grant, root, run, inventory: SystemCache::default(), orders })
    }

    fn link(linker: &mut Linker<CallState>) -> wasmtime::Result<()> {
        wit::packages::add_to_linker::<_, Calls<Self>>(linker, |state| Calls::new(state))
    }

    fn example_grant(_: &Component) -> PackagesGrant {
        PackagesGrant { names: vec!["NAME".into()], ..PackagesGrant::default() }
    }
}

/// To apt, a `-` at the end of a name means a removal.
fn check_name(name: &str) -> Result<(), Fault> {
    check_word("a package's name", name, "-+._:")?;
    if name.ends_with('-') {
        Err(invalid(format!("{name} ends in `-`, as no package's name does")))
    } else {
        Ok(())
    }
}

impl Packages {
    fn manager(&self, cancel: Cancel) -> Result<Box<dyn PackageManager + '_>, Fault> {
        let root = &self.root;
        if root.join("var/lib/dpkg/status").exists() {
            Ok(Box::new(apt::Apt { root, cancel }))
        } else if root.join("etc/dnf").is_dir() {
            Ok(Box::new(dnf::Dnf { root }))
        } else {
            Err(lacks(
                format!("finds neither apt nor dnf in {}", root.display()),
                "apply it on a system that has one",
            ))
        }
    }

    fn allow(&self, name: &str) -> Result<(), Fault> {
        check_name(name)?;
        if allows(&self.grant.names, name) {
            return Ok(());
        }
        let mut enough = self.grant.clone();
        enough.names.push(name.into());
        Err(self.grantee.denial(
            format_args!("manage the package {name}"),
            Self::INTERFACE,
            &enough,
        ))
    }

    fn inventory(&self, export: Export, cancel: Cancel) -> Result<Arc<Inventory>, Fault> {
        self.inventory.with(&self.run.node, export, |inventory| match inventory {
            Some(inventory) => Ok(inventory.clone()),
            None => Ok(inventory.insert(Arc::new(self.manager(cancel)?.inventory()?)).clone()),
        })
    }

    fn order(&self, order: Order, cancel: Cancel) -> Result<Vec<String>, Fault> {
        self.allow(order.name())?;
        match &order {
            Order::Install(request) => {
                request.version.iter().try_for_each(|it| check_word("a version", it, ".+-~:_^*"))?
            }
            Order::Remove { unneeded, .. } => {
                unneeded.iter().try_for_each(|name| check_name(name))?
            }
        }
        require_root("change packages")?;
        self.orders.join(order, |orders| {
            let turn = self.run.node.lock("packages");
            let outcomes = turn.and_then(|_turn| transaction::run(&*self.manager(cancel)?, orders));
            outcomes.unwrap_or_else(|fault| vec![Err(fault); orders.len()])
        })
    }

    fn allow_repository_name(&self, name: &str) -> Result<(), Fault> {
        check_word("a repository's name", name, "-_.")?;
        if allows(&self.grant.repositories, name) {
            return Ok(());
        }
        let mut enough = self.grant.clone();
        enough.repositories.push(name.into());
        Err(self.grantee.denial(
            format_args!("manage the repository {name}"),
            Self::INTERFACE,
            &enough,
        ))
    }

    fn allow_repository(&self, repository: &Repository) -> Result<(), Fault> {
        let Repository { name, url, suites, components, key, .. } = repository;
        let is_word =
            |text: &String| !text.is_empty() && text.chars().all(|it| it.is_ascii_graphic());
        if !suites.iter().chain(components).chain([url]).all(is_word) || !url.contains(":/") {
            return Err(invalid(
                "a repository needs a URL, and neither that nor a suite or component can hold a space",
            ));
        } else if key
            .as_ref()
            .is_some_and(|key| !key.contains("-----BEGIN PGP PUBLIC KEY BLOCK-----"))
        {
            return Err(invalid("the key is not an armoured OpenPGP public key")
                .with_help("write what `gpg --armor --export` prints"));
        }
        self.allow_repository_name(name)
    }

    /// Each of its files, with the text that it should have and the text that it has.
    fn repository_files(
        &self,
        manager: &dyn PackageManager,
        repository: &Repository,
    ) -> Result<[RepositoryFile; 2], Fault> {
        self.allow_repository(repository)?;
        let [key, entry] = manager.repository_files(&repository.name);
        let file = |path: PathBuf, wanted| {
            Ok(RepositoryFile { found: config_file::read(&path)?, path, wanted })
        };
        Ok([
            file(key, repository.key.clone())?,
            file(entry, Some(manager.repository_text(repository)?))?,
        ])
    }

    fn put_repository(&self, repository: &Repository, cancel: Cancel) -> Result<(), Fault> {
        let (manager, _turn) = (self.manager(cancel)?, self.run.node.lock("packages")?);
        let [key, entry] = self.repository_files(&*manager, repository)?;
        require_root("add a repository")?;
        manager.take_turn()?;
        // A URL may hold a password.
        let mode = if repository.url.contains('@') { PRIVATE } else { PUBLIC };
        let write = |text: fn(&RepositoryFile) -> Option<&str>| {
            config_file::put(&key.path, text(&key), PUBLIC)?;
            config_file::put(&entry.path, text(&entry), mode)
        };
        write(|it| it.wanted.as_deref())?;
        // A source that does not work would fail every later refresh.
        manager
            .refresh(Some(&repository.name))
            .or_else(|fault| write(|it| it.found.as_deref()).and(Err(fault)))
    }

    fn remove_repository(&self, name: &str, cancel: Cancel) -> Result<(), Fault> {
        self.allow_repository_name(name)?;
        let files = self.manager(cancel)?.repository_files(name);
        files.iter().rev().try_for_each(|file| config_file::put(file, None, PUBLIC))
    }
}

struct RepositoryFile {
    path: PathBuf,
    wanted: Option<String>,
    found: Option<String>,
}
