//! Links as they cross the contract, where an address is text.

use std::str::FromStr;

use super::{Attachment, Device, Link, Route};
use crate::bindings::links as host;
use crate::{Error, Result};

pub fn parse<T: FromStr>(text: &str) -> Result<T> {
    text.parse().map_err(|_| Error::failed(format!("the host gave {text:?} for an IPv4 address")))
}

fn parse_all<T: FromStr>(texts: &[String]) -> Result<Vec<T>> {
    texts.iter().map(|text| parse(text)).collect()
}

pub fn texts(values: &[impl ToString]) -> Vec<String> {
    values.iter().map(ToString::to_string).collect()
}

impl Link {
    pub(super) fn to_wire(&self) -> host::Link {
        let route = |route: &Route| host::Route {
            to: route.to.to_string(),
            via: route.via.map(|via| via.to_string()),
        };
        host::Link {
            name: self.name.clone(),
            device: match self.device.clone() {
                Device::Bridge => host::Device::Bridge,
                Device::Veth(peer) => host::Device::Veth(peer),
                Device::Vxlan { vni, parent, peers } => {
                    let (peers, extras) = (texts(&peers), String::new());
                    host::Device::Vxlan(host::Vxlan { vni, parent, peers, extras })
                }
                Device::Macvlan(parent) => host::Device::Macvlan(parent),
                Device::Other(name) => host::Device::Other(name),
            },
            master: self.master.clone(),
            up: self.up,
            mtu: self.mtu,
            addresses: texts(&self.addresses),
            routes: self.routes.iter().map(route).collect(),
            forwarding: self.forwarding,
            extras: String::new(),
        }
    }

    pub(super) fn from_wire(link: host::Link) -> Result<Self> {
        let route = |route: &host::Route| {
            Ok(Route { to: parse(&route.to)?, via: route.via.as_deref().map(parse).transpose()? })
        };
        Ok(Self {
            name: link.name,
            device: match link.device {
                host::Device::Bridge => Device::Bridge,
                host::Device::Veth(peer) => Device::Veth(peer),
                host::Device::Vxlan(host::Vxlan { vni, parent, peers, .. }) => {
                    Device::Vxlan { vni, parent, peers: parse_all(&peers)? }
                }
                host::Device::Macvlan(parent) => Device::Macvlan(parent),
                host::Device::Other(name) => Device::Other(name),
            },
            master: link.master,
            up: link.up,
            mtu: link.mtu,
            addresses: parse_all(&link.addresses)?,
            routes: link.routes.iter().map(route).collect::<Result<_>>()?,
            forwarding: link.forwarding,
        })
    }
}

impl Attachment {
    pub(super) fn to_wire(&self) -> host::Attachment {
        host::Attachment {
            pod: self.pod.clone(),
            link: self.link.clone(),
            port: self.port.clone(),
            address: self.address.to_string(),
            gateway: self.gateway.map(|gateway| gateway.to_string()),
            extras: format!(r#"{{"interface":{}}}"#, self.interface),
        }
    }
}
