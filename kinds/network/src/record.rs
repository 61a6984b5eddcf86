//! What each Network was made as. A subnet that was picked must outlast its bridge.

use std::net::Ipv4Addr;

use delonix_sdk::links::Ipv4Net;
use delonix_sdk::prelude::*;

use crate::spec::Network;

/// Clear of where Docker, Podman and Kubernetes put their networks by default.
const RANGE: Ipv4Net = Ipv4Net::new_assert(Ipv4Addr::new(10, 200, 0, 0), 13);

#[derive(Serialize, Deserialize)]
pub struct Record {
    /// With its subnet and gateway.
    pub network: Network,
    /// Its document names no subnet, so the engine knows of no claim to it.
    pub picked: bool,
}

impl Record {
    pub fn load(key: &Key) -> Result<Option<Self>> {
        Ok(records::get(&key.name)?.map(|text| serde_json::from_str(&text)).transpose()?)
    }

    pub fn store(&self, key: &Key) -> Result<()> {
        records::put(&key.name, &serde_json::to_string(self)?)
    }
}

/// The first address of a /24 that nothing on the machine, and no other Network of the stack, has.
pub fn pick(key: &Key) -> Result<Ipv4Net> {
    let others = all()?.into_iter().filter(|(name, ..)| *name != key.name);
    let taken = Vec::from_iter(others.map(|(_, subnet, _)| subnet));
    let subnet = links::free_subnet(RANGE, 24, &key.name, &taken)?;
    subnet.and_then(|subnet| Ipv4Net::new(subnet.hosts().next()?, 24).ok()).ok_or_else(|| {
        Error::conflict(format!("the machine's addresses and routes leave no /24 of {RANGE} free"))
            .help("set `subnet`")
    })
}

/// Refuses the overlaps that neither the engine's claims nor `links::check` can see.
pub fn check_overlap(key: &Key, subnet: Ipv4Net, has_link: bool) -> Result<()> {
    let mut rivals = all()?;
    rivals.retain(|(_, other, _)| other.contains(&subnet) || subnet.contains(other));
    if let Some((name, other, _)) =
        rivals.iter().find(|(name, _, picked)| *picked && *name != key.name)
    {
        return Err(Error::conflict(format!(
            "{subnet} overlaps {other}, which Network/{name} has"
        ))
        .field("subnet")
        .help(format!("pick a subnet outside {RANGE}")));
    }
    // Two projects may both call their stack `default`.
    if rivals.is_empty()
        && !has_link
        && links::free_subnet(subnet, subnet.prefix_len(), "", &[])?.is_none()
    {
        return Err(Error::conflict(format!(
            "{subnet} overlaps a link with this stack's stamp, of which the state knows nothing"
        ))
        .field("subnet")
        .help("pick another subnet; `ip address` shows the link, which may be another project's"));
    }
    Ok(())
}

/// The name and subnet of each Network, and whether that was picked.
fn all() -> Result<Vec<(String, Ipv4Net, bool)>> {
    let mut all = Vec::new();
    for (name, text) in records::list("")? {
        let Record { network, picked } = serde_json::from_str(&text)?;
        all.extend(network.addresses()?.map(|addresses| (name, addresses.subnet, picked)));
    }
    Ok(all)
}
