//! The hosts and subnets of a CIDR, under Ansible's names and Terraform's.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};

use ipnet::IpNet;
use minijinja::{Environment, Error, Value};

use super::refusal;

pub fn add(jinja: &mut Environment) {
    let host = |cidr: &str, index: i128| {
        let network = parse(cidr)?;
        nth(network, network.max_prefix_len(), index).map(|it| it.addr().to_string())
    };
    let subnet = |cidr: &str, prefix: u8, index: i128| {
        nth(parse(cidr)?, prefix, index).map(|it| it.to_string())
    };
    for collection in ["", "ansible.utils."] {
        jinja.add_filter(format!("{collection}nthhost"), host);
        jinja.add_filter(format!("{collection}ipsubnet"), subnet);
        jinja.add_filter(format!("{collection}ipaddr"), part);
    }
    jinja.add_filter("cidrhost", host);
    jinja.add_filter("cidrsubnet", move |cidr: &str, bits: u8, index: i128| {
        subnet(cidr, parse(cidr)?.prefix_len().saturating_add(bits), index)
    });
}

fn parse(cidr: &str) -> Result<IpNet, Error> {
    let network = cidr.parse().or_else(|_| cidr.parse::<IpAddr>().map(IpNet::from));
    network.map_err(|_| refusal("it is not a network, such as 10.0.0.0/16"))
}

/// One of the subnets with this prefix. An index below 0 counts from the end.
fn nth(network: IpNet, prefix: u8, index: i128) -> Result<IpNet, Error> {
    let subnet = || {
        let bits = prefix.checked_sub(network.prefix_len())?;
        let last = u128::MAX.checked_shr(128u32.checked_sub(bits.into())?).unwrap_or(0);
        let index =
            u128::try_from(index).ok().or_else(|| last.checked_sub(index.unsigned_abs() - 1));
        let shift = network.max_prefix_len().checked_sub(prefix)?;
        let offset = index.filter(|&it| it <= last)?.checked_shl(shift.into()).unwrap_or(0);
        let address: IpAddr = match network.network() {
            IpAddr::V4(it) => Ipv4Addr::from(it.to_bits() | u32::try_from(offset).ok()?).into(),
            IpAddr::V6(it) => Ipv6Addr::from(it.to_bits() | offset).into(),
        };
        IpNet::new(address, prefix).ok()
    };
    subnet().ok_or_else(|| refusal("the network has no such host or subnet"))
}

fn part(cidr: &str, query: &Value) -> Result<Value, Error> {
    let network = parse(cidr)?;
    let index = query.to_string().parse::<i128>();
    Ok(match (query.as_str(), index) {
        (_, Ok(index)) => {
            let host = nth(network, network.max_prefix_len(), index)?.addr();
            format!("{host}/{}", network.prefix_len()).into()
        }
        (Some("address"), _) => network.addr().to_string().into(),
        (Some("network"), _) => network.network().to_string().into(),
        (Some("netmask"), _) => network.netmask().to_string().into(),
        (Some("broadcast"), _) => network.broadcast().to_string().into(),
        (Some("prefix"), _) => network.prefix_len().into(),
        _ => {
            return Err(refusal(
                "`ipaddr` takes a number, address, network, netmask, broadcast or prefix",
            ));
        }
    })
}
