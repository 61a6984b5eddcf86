//! What a manifest may say of a Network.

use std::net::Ipv4Addr;

use delonix_sdk::links::Ipv4Net;
use delonix_sdk::prelude::*;
use delonix_shared_addresses::{Span, address, span, spell, subnet};

pub const BRIDGE: &str = "bridge";
pub const OVERLAY: &str = "overlay";
pub const MACVLAN: &str = "macvlan";

/// A subnet that Pods and Containers join. It reaches the outside under the machine's address, and
/// no other Network until a NetworkRoute opens the way.
#[derive(Clone, Serialize, Deserialize, JsonSchema, Spec)]
#[serde(rename_all = "camelCase")]
#[schemars(extend("examples" = [
    { "driver": "overlay", "subnet": "10.89.0.0/24", "vni": 89, "peers": ["192.168.89.2"] },
    { "driver": "overlay", "vni": 90, "peers": ["192.168.89.3"] },
]))]
pub struct Network {
    /// `bridge`, on this machine; `overlay`, a bridge that a VXLAN tunnel joins to its `peers`; or
    /// `macvlan`, straight on the network of `parent`, with no rules and no name server.
    #[serde(default = "bridge")]
    pub driver: String,
    /// Such as 10.89.0.0/24. If unset, a free /24 of 10.200.0.0/13.
    pub subnet: Option<String>,
    /// The machine's address on it, or for `macvlan` the router's. If unset, the subnet's first.
    pub gateway: Option<String>,
    /// The part of the subnet that this machine gives to workloads, as `FIRST-LAST` or a subnet.
    /// If unset, all of it.
    pub ip_range: Option<String>,
    /// The link that a `macvlan` is on, or that carries an `overlay`. It needs a grant.
    pub parent: Option<String>,
    /// The number of an `overlay`, the same on all its machines.
    #[schemars(range(min = 1, max = 16_777_215))]
    pub vni: Option<u32>,
    /// The addresses of an `overlay`'s other machines. The tunnel is not encrypted.
    #[spec(hot, set)]
    #[schemars(length(max = 1024))]
    pub peers: Option<Vec<String>>,
    /// This machine's address in a WireGuard tunnel. Not built yet.
    #[spec(renamed_from = "wg_ip")]
    pub wg_ip: Option<String>,
}

fn bridge() -> String {
    BRIDGE.into()
}

/// A subnet, and what follows from it.
pub struct Addresses {
    pub subnet: Ipv4Net,
    pub gateway: Ipv4Addr,
    range: Span,
}

impl Addresses {
    /// What is left for workloads.
    pub fn spans(&self) -> Vec<Span> {
        let [start, end, gateway] =
            [*self.range.start(), *self.range.end(), self.gateway].map(Ipv4Addr::to_bits);
        let first = start.max(self.subnet.network().to_bits() + 1);
        let last = end.min(self.subnet.broadcast().to_bits() - 1);
        let sides = [(first, last.min(gateway - 1)), (first.max(gateway + 1), last)];
        sides
            .into_iter()
            .filter(|(first, last)| first <= last)
            .map(|(first, last)| first.into()..=last.into())
            .collect()
    }
}

impl Network {
    /// None until it has a subnet.
    pub fn addresses(&self) -> Result<Option<Addresses>> {
        let Some(subnet) = read("subnet", &self.subnet, subnet)? else { return Ok(None) };
        if !(8..=30).contains(&subnet.prefix_len()) {
            return Err(Error::invalid(format!(
                "{subnet} is too large or too small for a Network"
            ))
            .field("subnet")
            .help("give it a prefix from /8 to /30"));
        }
        let (first, last) = (subnet.network(), subnet.broadcast());
        let gateway = read("gateway", &self.gateway, address)?
            .unwrap_or_else(|| (first.to_bits() + 1).into());
        if gateway <= first || gateway >= last {
            return Err(Error::invalid(format!("{gateway} is not a host's address in {subnet}"))
                .field("gateway"));
        }
        let range = read("ipRange", &self.ip_range, span)?.unwrap_or(first..=last);
        let is_inside = subnet.contains(range.start()) && subnet.contains(range.end());
        let addresses = Addresses { subnet, gateway, range };
        if !is_inside || addresses.spans().is_empty() {
            let message = format!(
                "{} is not a part of {subnet} with room for a workload",
                spell(&addresses.range)
            );
            return Err(Error::invalid(message).field("ipRange"));
        }
        Ok(Some(addresses))
    }

    pub fn peers(&self) -> Result<Vec<Ipv4Addr>> {
        let read = |(index, text): (usize, &String)| {
            peer(text).map_err(|error| error.field(format!("peers[{index}]")))
        };
        let mut peers: Vec<_> =
            self.peers.iter().flatten().enumerate().map(read).collect::<Result<_>>()?;
        peers.sort_unstable();
        peers.dedup();
        Ok(peers)
    }

    pub fn set_peers(&mut self, peers: &[Ipv4Addr]) {
        self.peers = Some(peers.iter().map(ToString::to_string).collect());
    }

    /// Sets the subnet and the gateway from an address such as 10.0.0.1/24.
    pub fn settle(&mut self, gateway: Ipv4Net) {
        self.subnet = Some(gateway.trunc().to_string());
        self.gateway = Some(gateway.addr().to_string());
    }

    /// Refuses the fields that its driver needs and lacks, or has no use for.
    fn check_driver(&self) -> Result<()> {
        let (needs, refuses): (&[_], &[_]) = match self.driver.as_str() {
            BRIDGE => (&[], &["parent", "vni", "peers"]),
            OVERLAY => (&["vni"], &[]),
            MACVLAN => (&["parent", "subnet"], &["vni", "peers"]),
            other => {
                let problem = if other == "ipvlan" { "is not built yet" } else { "is not known" };
                return Err(Error::invalid(format!("the driver {other:?} {problem}"))
                    .field("driver")
                    .help("use bridge, overlay or macvlan"));
            }
        };
        let (driver, fields) = (&self.driver, serde_json::to_value(self)?);
        if let Some(field) = needs.iter().find(|field| fields[**field].is_null()) {
            return Err(
                Error::invalid(format!("the driver {driver} needs `{field}`")).field("driver")
            );
        }
        match refuses.iter().find(|field| !fields[**field].is_null()) {
            Some(field) => {
                Err(Error::invalid(format!("the driver {driver} has no use for `{field}`"))
                    .field(*field)
                    .help("take it out, or set `driver`"))
            }
            None => Ok(()),
        }
    }
}

/// Refuses what is not built or does not fit together, and leaves one spelling of the rest.
pub fn normalise(document: &Document<Network>) -> Result<Network> {
    let mut network = document.spec.clone();
    let Network { driver, subnet, gateway, ip_range, parent, peers, wg_ip, .. } = &mut network;
    for text in [subnet, gateway, ip_range, parent, wg_ip] {
        text.take_if(|text| text.is_empty());
    }
    peers.take_if(|peers| peers.is_empty());
    if driver.is_empty() {
        *driver = bridge();
    }
    if network.wg_ip.is_some() {
        return Err(no_wireguard().field("wgIp"));
    }
    if document.is_known("driver") {
        network.check_driver()?;
    }
    if network.driver == OVERLAY && document.is_known("peers") {
        network.set_peers(&network.peers()?);
    }
    for (field, value) in [("gateway", &network.gateway), ("ipRange", &network.ip_range)] {
        if value.is_some() && network.subnet.is_none() {
            return Err(Error::invalid(format!("`{field}` needs `subnet`")).field(field));
        }
    }
    if ["subnet", "gateway", "ipRange"].iter().all(|field| document.is_known(field))
        && let Some(addresses) = network.addresses()?
    {
        network.subnet = Some(addresses.subnet.to_string());
        network.gateway = Some(addresses.gateway.to_string());
        network.ip_range = network.ip_range.map(|_| spell(&addresses.range));
    }
    Ok(network)
}

fn read<T>(field: &str, text: &Option<String>, parse: fn(&str) -> Result<T>) -> Result<Option<T>> {
    text.as_deref().map(parse).transpose().map_err(|error| error.field(field))
}

fn peer(text: &str) -> Result<Ipv4Addr> {
    if text.contains('=') { Err(no_wireguard()) } else { address(text) }
}

fn no_wireguard() -> Error {
    Error::invalid("WireGuard is not built yet")
        .help("set the tunnel up yourself, and give the peers' addresses inside it")
}
