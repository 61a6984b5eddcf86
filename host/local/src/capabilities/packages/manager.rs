//! What apt and dnf both do.

use std::collections::BTreeMap;
use std::path::PathBuf;

use delonix_model::Fault;
use delonix_runtime::wit::packages::{Installed, Repository, Request};
use wildmatch::WildMatch;

/// By name.
pub type Inventory = BTreeMap<String, Installed>;

/// One resource's part of a transaction.
pub enum Order {
    Install(Request),
    Remove { name: String, purge: bool, unneeded: Vec<String> },
}

impl Order {
    pub fn name(&self) -> &str {
        match self {
            Self::Install(Request { name, .. }) | Self::Remove { name, .. } => name,
        }
    }

    /// Whether there is nothing to install or remove for it.
    pub fn is_met(&self, inventory: &Inventory) -> bool {
        match (self, inventory.get(self.name())) {
            (Self::Install(request), Some(found)) => {
                found.complete
                    && request
                        .version
                        .as_ref()
                        .is_none_or(|it| WildMatch::new(it).matches(&found.version))
            }
            (Self::Remove { purge, unneeded, .. }, None) => !purge && unneeded.is_empty(),
            _ => false,
        }
    }
}

pub trait PackageManager {
    fn inventory(&self) -> Result<Inventory, Fault>;

    /// Waits for other package managers, and finishes what a killed one left.
    fn take_turn(&self) -> Result<(), Fault>;

    /// Says whether the orders can be met, with no removal that they do not name. It installs nothing.
    fn dry_run(&self, orders: &[&Order], inventory: &Inventory) -> Result<(), Fault>;

    fn commit(&self, orders: &[&Order], inventory: &Inventory) -> Result<(), Fault>;

    fn set_held(&self, names: &[&str], held: bool) -> Result<(), Fault>;

    /// Fetches the index of one of our repositories, or of all the machine's.
    fn refresh(&self, only: Option<&str>) -> Result<(), Fault>;

    /// A repository's key file, and the file that declares it.
    fn repository_files(&self, name: &str) -> [PathBuf; 2];

    fn repository_text(&self, repository: &Repository) -> Result<String, Fault>;
}
