//! The machine's network links, with their addresses and routes, as far as the `links` grant goes.
//! They cannot be reached from `desired` or `lower`.
//!
//! A link is stamped with the stack and the Kind that made it, and only they can change it.
//!
//! ```
//! # use delonix_sdk::prelude::*;
//! use delonix_sdk::links::{self, Device, Link};
//!
//! # #[derive(Serialize, Deserialize, JsonSchema, Spec)]
//! # struct Switch { name: String }
//! # impl Kind for Switch {
//! # const FACTS: Facts = Facts::primary("Switch", "switches", "example.org/v1");
//! fn actual(target: &Target<Self>) -> Result<Option<Observed<Self>>> {
//!     let name = target.spec.name.clone();
//!     let link = Link::new(&name, Device::Bridge);
//!     let Some(stamp) = links::get(&name)?.and_then(|found| found.stamp) else {
//!         return links::check(&link).map(|()| None);
//!     };
//!     let observed = Observed::new(Self { name }).owner(stamp.stack);
//!     Ok(Some(links::differs(&link)?.into_iter().fold(observed, Observed::drift)))
//! }
//!
//! fn converge(change: &Change<Self>) -> Result<Observed<Self>> {
//!     links::put(&Link::new(&change.spec().name, Device::Bridge))?;
//!     Ok(change.applied())
//! }
//!
//! fn remove(target: &Target<Self>) -> Result<()> {
//!     links::remove(&target.spec.name)
//! }
//! # }
//! ```

mod wire;

use std::net::Ipv4Addr;

pub use ipnet::Ipv4Net;
pub(crate) use wire::parse;

use crate::bindings::links as host;
pub use crate::bindings::links::Stamp;
use crate::{Error, Result};

/// The most bytes that Linux allows in a link's name.
const LONGEST_NAME: usize = 15;

/// What sort of link it is.
#[derive(Clone, Debug, PartialEq)]
pub enum Device {
    /// IPv4 between its ports passes the firewall, where the kernel can do that.
    Bridge,
    /// One end of a pair, with the name of the other. [`put`] that name to set the other up.
    Veth(String),
    /// A tunnel on UDP port 4789.
    Vxlan {
        /// The number that its ends share.
        vni: u32,
        /// The link that carries it; else the machine's routes decide.
        parent: Option<String>,
        /// The machines that get each frame whose destination is not known yet.
        peers: Vec<Ipv4Addr>,
    },
    /// In bridge mode, on this parent.
    Macvlan(String),
    /// Any other type, by the kernel's name for it. It cannot be made.
    Other(String),
}

/// A route out of a link.
#[derive(Clone, Debug, PartialEq)]
pub struct Route {
    /// Where it leads.
    pub to: Ipv4Net,
    /// The next hop, unless `to` is on the link itself.
    pub via: Option<Ipv4Addr>,
}

/// A link, as it is or as it should be.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Link {
    /// At most 15 bytes: see [`name`].
    pub name: String,
    /// What sort of link it is.
    pub device: Device,
    /// A bridge of this stack.
    pub master: Option<String>,
    /// Whether it is switched on.
    pub up: bool,
    /// `None` leaves it as it is.
    pub mtu: Option<u32>,
    /// A bridge's MAC follows from the first.
    pub addresses: Vec<Ipv4Net>,
    /// Other than those that the addresses bring.
    pub routes: Vec<Route>,
    /// Whether the machine routes what arrives on it. Asking for it switches IPv4 forwarding on for
    /// the whole machine. Nothing switches it off again.
    pub forwarding: bool,
}

impl Link {
    /// A link that is up, and has nothing else.
    pub fn new(name: impl Into<String>, device: Device) -> Self {
        Self {
            name: name.into(),
            device,
            master: None,
            up: true,
            mtu: None,
            addresses: Vec::new(),
            routes: Vec::new(),
            forwarding: false,
        }
    }
}

/// A link of the machine.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Found {
    /// How it is.
    pub link: Link,
    /// `None` if no stack made it.
    pub stamp: Option<Stamp>,
}

/// The `eth0` of a pod that this Kind made. Its MAC follows from its address, and IPv6 is off.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Attachment {
    /// The pod, by its name in [`containers`](crate::containers).
    pub pod: String,
    /// A bridge of this stack, joined by a veth; or a macvlan of this stack or a granted parent,
    /// joined by a macvlan.
    pub link: String,
    /// The name of the veth's end on the bridge. A macvlan has no such end.
    pub port: String,
    /// With the length of its subnet's prefix.
    pub address: Ipv4Net,
    /// Where the default route leads.
    pub gateway: Option<Ipv4Addr>,
    /// 0 for `eth0`, and so on.
    pub interface: u8,
}

impl Attachment {
    /// An attachment with no default route.
    pub fn new(
        pod: impl Into<String>,
        link: impl Into<String>,
        port: impl Into<String>,
        address: Ipv4Net,
    ) -> Self {
        Self {
            pod: pod.into(),
            link: link.into(),
            port: port.into(),
            address,
            gateway: None,
            interface: 0,
        }
    }
}

/// A link's name for anything that is called `of`: `prefix`, then `of` itself if it is short and
/// plain, else `_` and a hash of it. Keep `prefix` to five bytes, so that hashes stay apart.
///
/// ```
/// # use delonix_sdk::links::name;
/// assert_eq!(name("sw-", "lab"), "sw-lab");
/// assert_eq!(name("sw-", "default/lab").len(), 15);
/// ```
pub fn name(prefix: &str, of: &str) -> String {
    let is_plain = of.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'-');
    if is_plain && prefix.len() + of.len() <= LONGEST_NAME {
        return format!("{prefix}{of}");
    }
    // FNV-1a: the name must be the same in every release.
    let hash = of.bytes().fold(0xcbf2_9ce4_8422_2325_u64, |hash, byte| {
        (hash ^ u64::from(byte)).wrapping_mul(0x100_0000_01b3)
    });
    let digits =
        (0..13).filter_map(|place| char::from_digit((hash >> (5 * place)) as u32 % 32, 32));
    prefix.chars().chain(['_']).chain(digits).take(LONGEST_NAME).collect()
}

/// Looks a link up.
pub fn get(name: &str) -> Result<Option<Found>> {
    let found = host::get(name).map_err(Error)?;
    found.map(|it| Ok(Found { link: Link::from_wire(it.link)?, stamp: it.stamp })).transpose()
}

/// Fails as [`put`] would for want of a grant, a privilege or a parent, or because of something
/// that is not this stack's: a link of that name, or an address or route that overlaps.
pub fn check(link: &Link) -> Result<()> {
    host::check(&link.to_wire()).map_err(Error)
}

/// The first way in which the machine differs from `link`, for
/// [`Observed::drift`](crate::Observed::drift).
pub fn differs(link: &Link) -> Result<Option<String>> {
    host::differs(&link.to_wire()).map_err(Error)
}

/// Makes the link, or makes it match; one of another device is made anew. A conflict if one of its
/// subnets overlaps an address or route of any other link.
pub fn put(link: &Link) -> Result<()> {
    host::put(&link.to_wire()).map_err(Error)
}

/// Removes a link, or an [`Attachment`]'s port. Succeeds when no such link is this Kind's.
pub fn remove(name: &str) -> Result<()> {
    host::remove(name).map_err(Error)
}

/// A subnet of `range` that overlaps no address or route of the machine, and nothing in `avoid`.
/// The search starts at a hash of `seed`. It reserves nothing: ask again if [`put`] conflicts.
pub fn free_subnet(
    range: Ipv4Net,
    prefix: u8,
    seed: &str,
    avoid: &[Ipv4Net],
) -> Result<Option<Ipv4Net>> {
    let found = host::free_subnet(&range.to_string(), prefix, seed, &wire::texts(avoid));
    found.map_err(Error)?.as_deref().map(parse).transpose()
}

/// Gives a pod its `eth0`, or mends it. The pod's processes keep running.
pub fn attach(attachment: &Attachment) -> Result<()> {
    host::attach(&attachment.to_wire()).map_err(Error)
}

/// Why an attachment does not stand, for [`Observed::drift`](crate::Observed::drift).
pub fn detached(attachment: &Attachment) -> Result<Option<String>> {
    host::detached(&attachment.to_wire()).map_err(Error)
}
