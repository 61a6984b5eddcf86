//! The capabilities, one in each folder.

pub mod accounts;
pub mod containers;
pub mod dns;
pub mod environment;
mod extras;
pub mod files;
pub mod firewall;
pub mod http;
pub mod inbound;
pub mod leases;
pub mod links;
pub mod modules;
pub mod mounts;
pub mod packages;
pub mod programs;
pub mod records;
pub mod roles;
pub mod secrets;
pub mod sql;
pub mod sysctl;
pub mod units;
pub mod vms;

use delonix_runtime::Component;

use crate::capability::{DeclaredCapability, declare};

/// Every capability. One may use those that stand before it.
pub static ALL: &[DeclaredCapability] = &[
    declare::<records::RecordsCapability>(),
    declare::<secrets::SecretsCapability>(),
    declare::<environment::Environment>(),
    declare::<files::Files>(),
    declare::<http::Http>(),
    declare::<sql::Sql>(),
    declare::<leases::Leases>(),
    declare::<mounts::Mounts>(),
    declare::<containers::Containers>(),
    declare::<links::Links>(),
    declare::<firewall::Firewall>(),
    declare::<dns::Dns>(),
    declare::<vms::Vms>(),
    declare::<packages::Packages>(),
    declare::<accounts::Accounts>(),
    declare::<units::Units>(),
    declare::<sysctl::Sysctl>(),
    declare::<modules::KernelModules>(),
    declare::<inbound::Inbound>(),
    declare::<programs::Programs>(),
];

pub fn imported_by(component: &Component) -> impl Iterator<Item = &'static DeclaredCapability> {
    ALL.iter().filter(move |capability| component.imports(capability.interface))
}

pub fn named(interface: &str) -> Option<&'static DeclaredCapability> {
    ALL.iter().find(|capability| capability.interface == interface)
}
