//! Pools of addresses or subnets, and who holds each, kept in the stack's state. They need no grant,
//! and cannot be reached from `desired` or `lower`. A write is durable when it returns.
//!
//! A pool is named by the key of the resource that defines it. A Kind defines only its own pools,
//! and uses those and the pools of the resource's dependencies. A holder is any name that the Kind
//! picks, and has at most one lease in a pool.
//!
//! ```
//! # use delonix_sdk::prelude::*;
//! use delonix_sdk::leases;
//!
//! /// Its `desired` puts it after the IPPool that it names.
//! # #[derive(Serialize, Deserialize, JsonSchema, Spec)]
//! struct Printer { pool: String }
//!
//! # impl Kind for Printer {
//! # const FACTS: Facts = Facts::primary("Printer", "printers", "example.org/v1");
//! fn converge(change: &Change<Self>) -> Result<Observed<Self>> {
//!     let pool = Key::new("IPPool", &change.spec().pool);
//!     let lease = leases::acquire(&pool, &change.target.key.name, None)?;
//!     Ok(change.applied().output("address", lease.addr().to_string()))
//! }
//!
//! fn remove(target: &Target<Self>) -> Result<()> {
//!     leases::release(&Key::new("IPPool", &target.spec.pool), &target.key.name)
//! }
//! # fn actual(_: &Target<Self>) -> Result<Option<Observed<Self>>> { todo!() }
//! # }
//! ```

use std::net::Ipv4Addr;
use std::ops::RangeInclusive;

use ipnet::Ipv4Net;

use crate::bindings::{leases as host, types};
use crate::links::parse;
use crate::{Error, Key, Result};

/// What there is to lease.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Pool {
    /// The addresses that leases are cut from.
    pub spans: Vec<RangeInclusive<Ipv4Addr>>,
    /// The length of each lease's prefix: 32 for single addresses.
    pub prefix: u8,
}

/// A part of a pool, and who holds it.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Lease {
    /// A single address has the prefix 32.
    pub subnet: Ipv4Net,
    /// The Kind that acquired it.
    pub kind: String,
    /// That Kind's name for the holder.
    pub holder: String,
}

impl Pool {
    /// A pool of single addresses.
    pub fn of_addresses(spans: impl IntoIterator<Item = RangeInclusive<Ipv4Addr>>) -> Self {
        Self { spans: spans.into_iter().collect(), prefix: 32 }
    }

    fn to_wire(&self) -> host::Pool {
        let spans = self.spans.iter().map(|span| host::Span {
            first: span.start().to_string(),
            last: span.end().to_string(),
        });
        host::Pool { spans: spans.collect(), prefix: self.prefix, extras: String::new() }
    }

    fn from_wire(pool: host::Pool) -> Result<Self> {
        let spans = pool.spans.iter().map(|span| Ok(parse(&span.first)?..=parse(&span.last)?));
        Ok(Self { spans: spans.collect::<Result<_>>()?, prefix: pool.prefix })
    }
}

/// Looks a pool up. Its spans are sorted, and joined where they touch.
pub fn get(key: &Key) -> Result<Option<Pool>> {
    host::get(&wire(key)).map_err(Error)?.map(Pool::from_wire).transpose()
}

/// Fails as [`put`] would.
pub fn check(key: &Key, pool: &Pool) -> Result<()> {
    host::check(&wire(key), &pool.to_wire()).map_err(Error)
}

/// Makes or changes a pool. A conflict if a change would leave a lease outside it.
pub fn put(key: &Key, pool: &Pool) -> Result<()> {
    host::put(&wire(key), &pool.to_wire()).map_err(Error)
}

/// Removes a pool, and succeeds when it is already gone. Its leases lie dormant until their holders
/// release them: if it is defined again, those that fit hold again and the others end.
pub fn remove(key: &Key) -> Result<()> {
    host::remove(&wire(key)).map_err(Error)
}

/// The holder's lease, which is made if it has none. One that comes back is likely to get what it
/// had. `wanted` takes the place of the search, and of a lease that differs. A conflict if that is
/// taken, or the pool is full.
pub fn acquire(pool: &Key, holder: &str, wanted: Option<Ipv4Net>) -> Result<Ipv4Net> {
    let wanted = wanted.map(|wanted| wanted.to_string());
    parse(&host::acquire(&wire(pool), holder, wanted.as_deref()).map_err(Error)?)
}

/// The holder's lease; `None` also if there is no such pool.
pub fn find(pool: &Key, holder: &str) -> Result<Option<Ipv4Net>> {
    host::find(&wire(pool), holder).map_err(Error)?.as_deref().map(parse).transpose()
}

/// Ends a lease of this Kind, in any pool. Succeeds when there is none.
pub fn release(pool: &Key, holder: &str) -> Result<()> {
    host::release(&wire(pool), holder).map_err(Error)
}

/// The leases of all Kinds, lowest first.
pub fn list(pool: &Key) -> Result<Vec<Lease>> {
    let lease = |host::Lease { subnet, kind, holder, .. }| {
        Ok(Lease { subnet: parse(&subnet)?, kind, holder })
    };
    host::list(&wire(pool)).map_err(Error)?.into_iter().map(lease).collect()
}

fn wire(key: &Key) -> types::Key {
    key.clone().into_wire()
}
