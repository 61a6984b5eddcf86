//! Addresses as Kinds write them.

use std::net::Ipv4Addr;
use std::str::FromStr;

use delonix_linux::node::invalid;
use delonix_model::{Fault, clip};
use ipnet::Ipv4Net;

pub fn address(text: &str) -> Result<Ipv4Addr, Fault> {
    parse(text, "address, such as 10.0.0.1")
}

pub fn subnet(text: &str) -> Result<Ipv4Net, Fault> {
    parse(text, "address with a prefix, such as 10.0.0.0/24")
}

fn parse<T: FromStr>(text: &str, what: &str) -> Result<T, Fault> {
    text.parse().map_err(|_| invalid(format!("{:?} is not an IPv4 {what}", clip(text))))
}
