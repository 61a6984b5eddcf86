//! The capabilities, one in each folder.

pub mod containers;
pub mod dns;
pub mod files;
pub mod firewall;
pub mod http;
pub mod leases;
pub mod links;
pub mod mounts;
pub mod records;
pub mod secrets;
pub mod sql;

use crate::capability::{DeclaredCapability, declare};

/// Every capability. One may use those that stand before it.
pub static ALL: &[DeclaredCapability] = &[
    declare::<records::RecordsCapability>(),
    declare::<secrets::SecretsCapability>(),
    declare::<files::Files>(),
    declare::<http::Http>(),
    declare::<sql::Sql>(),
    declare::<leases::Leases>(),
    declare::<mounts::Mounts>(),
    declare::<containers::Containers>(),
    declare::<links::Links>(),
    declare::<firewall::Firewall>(),
    declare::<dns::Dns>(),
];

pub fn named(interface: &str) -> Option<&'static DeclaredCapability> {
    ALL.iter().find(|capability| capability.interface == interface)
}
