//! A link as it is wanted or found, and whose it is.

use std::fmt;
use std::net::Ipv4Addr;

use delonix_linux::node::invalid;
use delonix_model::{Fault, clip};
use ipnet::Ipv4Net;

use crate::capabilities::leases::hash;

const LONGEST_NAME: usize = 15;

#[derive(Clone, Debug, PartialEq)]
pub enum Device {
    Bridge,
    /// The name of the other end is empty if that is in another namespace.
    Veth(String),
    Vxlan {
        vni: u32,
        parent: Option<String>,
        peers: Vec<Ipv4Addr>,
    },
    Macvlan(String),
    Other(String),
}

impl Device {
    pub fn parent(&self) -> Option<&str> {
        match self {
            Self::Vxlan { parent, .. } => parent.as_deref(),
            Self::Macvlan(parent) => Some(parent),
            _ => None,
        }
    }

    pub fn vni(&self) -> Option<u32> {
        if let Self::Vxlan { vni, .. } = self { Some(*vni) } else { None }
    }

    pub fn peers(&self) -> &[Ipv4Addr] {
        if let Self::Vxlan { peers, .. } = self { peers } else { &[] }
    }

    /// Whether one can become the other without being made anew.
    pub fn is_like(&self, other: &Self) -> bool {
        self == other
            || self.vni().is_some() && (self.vni(), self.parent()) == (other.vni(), other.parent())
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Route {
    pub to: Ipv4Net,
    pub via: Option<Ipv4Addr>,
}

impl fmt::Display for Route {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "to {}", self.to)?;
        self.via.map_or(Ok(()), |via| write!(f, " via {via}"))
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Link {
    pub name: String,
    pub device: Device,
    pub master: Option<String>,
    pub up: bool,
    pub mtu: Option<u32>,
    pub addresses: Vec<Ipv4Net>,
    pub routes: Vec<Route>,
    pub forwarding: bool,
}

impl Link {
    pub fn new(name: &str, device: Device) -> Self {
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

    /// All that the machine sends out of it.
    pub fn subnets(&self) -> impl Iterator<Item = Ipv4Net> {
        self.addresses.iter().map(Ipv4Net::trunc).chain(self.routes.iter().map(|route| route.to))
    }

    /// The first way in which `found` is not this, as in "is down".
    pub fn difference(&self, found: &Self) -> Option<String> {
        let say = |differs: bool, how: &str| differs.then(|| how.to_owned());
        let master = || match (&self.master, &found.master) {
            (wanted, found) if wanted == found => None,
            (Some(wanted), _) => Some(format!("is not on the bridge {wanted}")),
            (None, found) => found.as_ref().map(|found| format!("is on the bridge {found}")),
        };
        let mtu = self.mtu.filter(|_| self.mtu != found.mtu);
        say(!self.device.is_like(&found.device), "is another device")
            .or_else(|| say(self.up != found.up, if found.up { "is up" } else { "is down" }))
            .or_else(master)
            .or_else(|| mtu.map(|mtu| format!("does not have the MTU {mtu}")))
            .or_else(|| odd_one("address", &self.addresses, &found.addresses))
            .or_else(|| odd_one("route", &self.routes, &found.routes))
            .or_else(|| odd_one("peer", self.device.peers(), found.device.peers()))
            .or_else(|| say(self.forwarding && !found.forwarding, "does not forward"))
    }
}

fn odd_one<T: PartialEq + fmt::Display>(what: &str, wanted: &[T], found: &[T]) -> Option<String> {
    let missing = without(wanted, found).next().map(|it| format!("lacks the {what} {it}"));
    missing.or_else(|| without(found, wanted).next().map(|it| format!("has the stray {what} {it}")))
}

pub fn without<'a, T: PartialEq>(all: &'a [T], but: &[T]) -> impl Iterator<Item = &'a T> {
    all.iter().filter(move |item| !but.contains(item))
}

pub fn overlap(one: Ipv4Net, other: Ipv4Net) -> bool {
    one.contains(&other) || other.contains(&one)
}

/// Locally administered, and the same each time, so that neighbours' ARP caches stay right.
pub fn mac_of(address: Ipv4Net) -> Vec<u8> {
    [0x02, 0x64].into_iter().chain(address.addr().octets()).collect()
}

/// Stricter than the kernel, since a name ends up in paths below /proc/sys.
pub fn check_name(name: &str) -> Result<(), Fault> {
    let is_plain = name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"._-".contains(&byte));
    if is_plain
        && name.len() <= LONGEST_NAME
        && !matches!(name, "" | "." | ".." | "all" | "default")
    {
        return Ok(());
    }
    Err(invalid(format!("{:?} cannot name a link", clip(name)))
        .with_help(format!("use at most {LONGEST_NAME} of a-z, A-Z, digits, `.`, `_` and `-`")))
}

/// Who made a link. It is kept in the link's alias.
#[derive(Clone, Debug, PartialEq)]
pub struct Stamp {
    pub stack: String,
    pub kind: String,
}

impl Stamp {
    pub fn alias(&self) -> String {
        format!("delonix.io/stack={},delonix.io/kind={}", self.stack, self.kind)
    }

    pub fn from_alias(alias: &str) -> Option<Self> {
        let (stack, kind) =
            alias.strip_prefix("delonix.io/stack=")?.split_once(",delonix.io/kind=")?;
        Some(Self { stack: stack.into(), kind: kind.into() })
    }

    /// The kernel takes no alias with a new link, but it takes a group. So this number stands for
    /// the stamp until the alias is set, and a link whose maker was killed is still known.
    pub fn group(&self) -> u32 {
        (hash(&self.alias()) as u32 >> 2) | 1 << 30
    }
}
