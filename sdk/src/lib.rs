//! Write a Kind for `delonix-host`: a struct for its spec, the [`Kind`] trait, and
//! [`export_kind!`].
//!
//! ```
//! use delonix_sdk::prelude::*;
//!
//! /// A line of text shown at login.
//! #[derive(Serialize, Deserialize, JsonSchema, Spec)]
//! struct Banner {
//!     /// Where the text is kept.
//!     path: String,
//!     #[spec(hot)]
//!     text: String,
//! }
//!
//! impl Kind for Banner {
//!     const FACTS: Facts = Facts::primary("Banner", "banners", "example.org/v1");
//!
//!     fn actual(target: &Target<Self>) -> Result<Option<Observed<Self>>> {
//!         let path = target.spec.path.clone();
//!         Ok(files::read_text(&path)?.map(|text| Observed::new(Self { path, text })))
//!     }
//!
//!     fn converge(change: &Change<Self>) -> Result<Observed<Self>> {
//!         files::write(&change.spec().path, &change.spec().text)?;
//!         Ok(change.applied())
//!     }
//!
//!     fn remove(target: &Target<Self>) -> Result<()> {
//!         files::remove(&target.spec.path)
//!     }
//! }
//!
//! export_kind!(Banner);
//! ```
//!
//! The crate is a `cdylib` that depends on `delonix-sdk` and `serde`. `delonix-host kind new`
//! starts one, and `kind build` makes its component, which imports only the capabilities that it
//! calls.
//!
//! | To | See |
//! |---|---|
//! | mark a field as hot, sensitive or renamed, and give examples | [`Spec`](trait@Spec) |
//! | name the Kind and state its limits | [`Facts`] |
//! | validate a document, normalise it and give it an id | [`Kind::desired`] |
//! | come after other resources | [`Dependency`] |
//! | give values to other documents | [`Wanted::output`] |
//! | remember something of your own | [`records`] |
//! | call an HTTP API | [`http`] |
//! | manage a PostgreSQL server | [`sql`] |
//! | list what exists | [`Discover`] |
//! | put several Kinds in one component | [`export_kinds!`] |
//! | take an id that a server assigns | [`context::checkpoint`] |
//! | look many resources up with one call | [`Kind::actual_batch`] |
//! | make links, rules, names, mounts and containers | [`links`], [`firewall`], [`dns`], [`leases`], [`mounts`], [`containers`] |
//! | set a machine up | [`packages`], [`accounts`], [`units`], [`sysctl`], [`modules`], [`inbound`], [`programs`] |
//! | read the host's variables | [`environment`] |
//! | judge other Kinds' documents | [`Admit`] |
//! | serve `logs`, `exec`, `restart` and the like | [`Logs`], [`Follow`], [`Exec`], [`Control`], [`Rotate`] |
//! | rewrite a document into other Kinds | [`Lower`] |
//! | change what is stored, in a later version | [`Kind::upgrade`] |
//! | run the laws from `cargo test` | [`testing`] |

#![warn(missing_docs)]

// Lets the derive's paths resolve inside this crate too.
extern crate self as delonix_sdk;

pub mod accounts;
mod admit;
mod bindings;
mod bundle;
mod change;
pub mod containers;
pub mod context;
mod discover;
pub mod dns;
mod document;
pub mod environment;
mod error;
mod export;
mod facts;
pub mod files;
pub mod firewall;
pub mod http;
mod identity;
pub mod inbound;
mod json;
mod kind;
pub mod leases;
pub mod links;
mod lower;
pub mod modules;
pub mod mounts;
mod observed;
mod operate;
pub mod packages;
pub mod programs;
pub mod records;
pub mod secrets;
mod spec;
pub mod sql;
mod stored;
pub mod sysctl;
#[cfg(not(target_family = "wasm"))]
pub mod testing;
pub mod units;
pub mod vms;
mod wanted;

pub use admit::{Admit, Verdict};
pub use change::{Action, Change, Diff, Input, Target};
pub use delonix_sdk_macros::Spec;
pub use discover::Discover;
pub use document::{Document, Key};
pub use error::{Error, ErrorClass, Result};
pub use facts::{Facts, Namespaced, PresenceSource};
pub use identity::Identity;
pub use ipnet;
pub use json::Fields;
pub use kind::Kind;
pub use lower::{Lower, Lowered, Lowering};
pub use observed::{Observed, Status};
pub use operate::{Control, ControlAction, Exec, Follow, Logs, Rotate};
pub use serde_json::{self, Value, json};
pub use spec::{Spec, schema};
pub use stored::Stored;
pub use wanted::{Dependency, Wanted};

/// All that a Kind usually needs.
pub mod prelude {
    pub use schemars::{self, JsonSchema};
    pub use serde::{Deserialize, Serialize};

    pub use crate::{
        Action, Admit, Change, Dependency, Discover, Document, Error, Facts, Fields, Identity, Key,
        Kind, Logs, Lower, Lowered, Lowering, Namespaced, Observed, PresenceSource, Result, Spec,
        Status, Stored, Target, Value, Verdict, Wanted, containers, context, dns, export_kind,
        export_kinds, files, firewall, http, json, leases, links, mounts, records, secrets,
        serde_json, sql,
    };
}

/// What the macros expand to, and what the interpreter of YAML Kinds shares with them.
#[doc(hidden)]
pub mod __private {
    pub use crate::bindings::{
        admitting, controlling, describing, discovering, executing, following, logging, lowering,
        reconciling, rotating, upgrading,
    };
    pub use crate::bundle::{among, chosen};
    pub use crate::discover::found;
    pub use crate::export::{Lowers, Reconciles, describe, into_wire};
    pub use crate::facts::camel_case;
    pub use crate::identity::Origin;
    pub use crate::spec::{Marked, Probe, Unmarked, property, set};
}
