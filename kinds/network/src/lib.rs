//! The Kind `Network`.
//!
//! Its record is written first and deleted last, so that an interrupted change always leaves
//! something for `actual` to find.

mod parts;
mod record;
mod spec;

use delonix_sdk::ErrorClass;
use delonix_sdk::links::{Device, Found};
use delonix_sdk::prelude::*;
use delonix_shared_addresses::numbers;
use parts::{Parts, link_name, tunnel_name};
use record::Record;
use spec::{BRIDGE, MACVLAN, Network, OVERLAY};

/// Each try that fails means that another Network, made at the same moment, got its subnet.
const MOST_PICKS: usize = 32;

impl Kind for Network {
    const FACTS: Facts = Facts::primary("Network", "networks", "networking.delonix.io/v1alpha1")
        .also_accepts(&["delonix.io/v1"])
        .short(&["net"])
        .domain("net-conn")
        .outputs(&[
            ("link", "The link that workloads join: its bridge, or its macvlan."),
            ("driver", "Its driver."),
            ("subnet", "Its subnet."),
            ("gateway", "Its gateway's address."),
        ]);

    fn desired(document: Document<Self>) -> Result<Wanted<Self>> {
        let (key, network) = (&document.key, spec::normalise(&document)?);
        let mut wanted = Wanted::new(&network).id(format!("network:{}", key.name));
        if document.is_known("driver") {
            wanted = wanted
                .output("link", link_name(key, &network.driver))
                .output("driver", &*network.driver);
        }
        if let Some(vni) = network.vni.map(u64::from) {
            wanted = wanted.claim("vni", vni..=vni, format!("the VNI {vni}"));
        }
        // By now, an error can only come from a reference that is not known yet.
        let Ok(Some(addresses)) = network.addresses() else { return Ok(wanted) };
        let subnet = addresses.subnet;
        let wanted = wanted.claim(
            "ipv4",
            numbers(&(subnet.network()..=subnet.broadcast())),
            format!("the subnet {subnet}"),
        );
        Ok(wanted.output("subnet", network.subnet).output("gateway", network.gateway))
    }

    fn actual(target: &Target<Self>) -> Result<Option<Observed<Self>>> {
        let (key, stamped) = (&target.key, stamped_link(&target.key)?);
        let owner = stamped.as_ref().and_then(|found| Some(found.stamp.as_ref()?.stack.clone()));
        if let Some(owner) = owner.filter(|owner| *owner != target.stack) {
            return Ok(Some(Observed::new(target.spec.clone()).owner(owner)));
        }
        let recorded = Record::load(key)?.map(|record| record.network);
        if target.is_declared() {
            check(target, recorded.as_ref(), stamped.is_some())?;
        }
        let Some(mut network) = recorded.or_else(|| Some(read_back(&target.spec, stamped?))) else {
            return Ok(None);
        };
        if network.driver == OVERLAY
            && let Some(Device::Vxlan { vni, mut peers, .. }) =
                links::get(&tunnel_name(key))?.map(|it| it.link.device)
        {
            peers.sort_unstable();
            network.set_peers(&peers);
            network.vni.get_or_insert(vni);
        }
        let drift = Parts::of(key, &network)?.drift()?;
        Ok(Some(drift.into_iter().fold(observed(network, target), Observed::drift)))
    }

    fn converge(change: &Change<Self>) -> Result<Observed<Self>> {
        let (target, picked) = (&change.target, change.spec().subnet.is_none());
        let key = &target.key;
        let mut record =
            Record { network: serde_json::from_value(change.merged()?.into())?, picked };
        let mut picks_left = if picked && !is_made(key)? { MOST_PICKS } else { 0 };
        if record.network.subnet.is_none() {
            record.network.settle(record::pick(key)?);
        }
        loop {
            record.store(key)?;
            let parts = Parts::of(key, &record.network)?;
            match links::put(&parts.link) {
                Err(error) if error.class() == ErrorClass::Conflict && picks_left > 0 => {
                    picks_left -= 1
                }
                result => {
                    result.and_then(|()| parts.complete())?;
                    return Ok(observed(record.network, target));
                }
            }
            record.network.settle(record::pick(key)?);
        }
    }

    fn remove(target: &Target<Self>) -> Result<()> {
        let network = Record::load(&target.key)?.map(|record| record.network);
        parts::remove(&target.key, &network.as_ref().unwrap_or(&target.spec).driver)?;
        records::remove(&target.key.name)
    }
}

/// The link of a Network of this name, whatever its stack and driver.
fn stamped_link(key: &Key) -> Result<Option<Found>> {
    for driver in [BRIDGE, MACVLAN] {
        if let Some(found) = links::get(&link_name(key, driver))?.filter(|it| it.stamp.is_some()) {
            return Ok(Some(found));
        }
    }
    Ok(None)
}

/// Its pool comes last. Until then nobody has an address, and a picked subnet may yet give way.
fn is_made(key: &Key) -> Result<bool> {
    Ok(leases::get(key)?.is_some())
}

/// Finds what would stop `converge`.
fn check(target: &Target<Network>, recorded: Option<&Network>, has_link: bool) -> Result<()> {
    let mut network = target.spec.clone();
    if let Some(recorded) = recorded
        && network.subnet.is_none()
        && target.applied.is_some()
        && is_made(&target.key)?
    {
        network.subnet.clone_from(&recorded.subnet);
    }
    // What holds a reference that is not known yet cannot be read, and is checked when it is made.
    let Ok(parts) = Parts::of(&target.key, &network) else { return Ok(()) };
    parts.check()?;
    match target.spec.addresses()?.filter(|_| network.driver != MACVLAN) {
        Some(named) => record::check_overlap(&target.key, named.subnet, has_link),
        None => Ok(()),
    }
}

/// A Network of this stack that the state has lost, as far as its link tells.
fn read_back(wanted: &Network, found: Found) -> Network {
    let mut network = wanted.clone();
    match found.link.device {
        Device::Macvlan(parent) => {
            (network.driver, network.parent) = (MACVLAN.into(), Some(parent))
        }
        _ if wanted.driver == MACVLAN => network.driver = BRIDGE.into(),
        _ => {}
    }
    if let Some(gateway) = found.link.addresses.first() {
        network.settle(*gateway);
        if network.subnet != wanted.subnet {
            network.ip_range = None;
        }
    }
    network
}

fn observed(network: Network, target: &Target<Network>) -> Observed<Network> {
    let (subnet, gateway) = (network.subnet.clone(), network.gateway.clone());
    Observed::new(network).owner(&target.stack).output("subnet", subnet).output("gateway", gateway)
}

export_kind!(Network);
