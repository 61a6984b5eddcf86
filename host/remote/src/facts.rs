//! What a machine says of itself.

use std::fs;
use std::net::IpAddr;

use futures::TryStreamExt;
use rtnetlink::packet_route::address::{AddressAttribute, AddressMessage, AddressScope};
use serde::{Deserialize, Serialize};

/// Which machine it is, and what it is like.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct MachineIdentity {
    /// As records name it.
    pub id: String,
    pub facts: MachineFacts,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct MachineFacts {
    pub hostname: String,
    pub os: OperatingSystem,
    pub kernel: String,
    pub architecture: String,
    /// Those that others can reach, IPv4 first.
    pub addresses: Vec<IpAddr>,
    pub processors: usize,
    /// In bytes.
    pub memory: u64,
}

/// From os-release(5).
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct OperatingSystem {
    pub id: String,
    pub name: String,
    pub version: String,
    pub codename: String,
}

impl MachineFacts {
    pub async fn gather() -> Self {
        let release = fs::read_to_string("/etc/os-release")
            .or_else(|_| fs::read_to_string("/usr/lib/os-release"));
        let release = release.unwrap_or_default();
        let field = |name: &str| {
            let value = release.lines().find_map(|line| line.strip_prefix(name)?.strip_prefix('='));
            value.and_then(shlex::split).unwrap_or_default().join(" ")
        };
        let (names, system) = (rustix::system::uname(), rustix::system::sysinfo());
        Self {
            hostname: names.nodename().to_string_lossy().into(),
            os: OperatingSystem {
                id: field("ID"),
                name: field("NAME"),
                version: field("VERSION_ID"),
                codename: field("VERSION_CODENAME"),
            },
            kernel: names.release().to_string_lossy().into(),
            architecture: names.machine().to_string_lossy().into(),
            addresses: addresses().await.unwrap_or_default(),
            processors: std::thread::available_parallelism().map_or(1, usize::from),
            memory: system.totalram * u64::from(system.mem_unit),
        }
    }
}

async fn addresses() -> Option<Vec<IpAddr>> {
    let (connection, netlink, _) = rtnetlink::new_connection().ok()?;
    tokio::spawn(connection);
    let all: Vec<AddressMessage> = netlink.address().get().execute().try_collect().await.ok()?;
    // On a point-to-point link, `Address` is the peer's.
    let own = |message: &AddressMessage| {
        let found = message.attributes.iter().filter_map(|attribute| match attribute {
            AddressAttribute::Local(address) => Some((0, *address)),
            AddressAttribute::Address(address) => Some((1, *address)),
            _ => None,
        });
        found.min().map(|it| it.1)
    };
    let mut addresses = Vec::from_iter(
        all.iter().filter(|it| it.header.scope == AddressScope::Universe).filter_map(own),
    );
    addresses.sort_by_key(IpAddr::is_ipv6);
    Some(addresses)
}
