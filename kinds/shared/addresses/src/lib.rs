//! IPv4 addresses as manifests write them.

use std::net::Ipv4Addr;
use std::ops::RangeInclusive;

use delonix_sdk::links::Ipv4Net;
use delonix_sdk::{Error, Result};

pub type Span = RangeInclusive<Ipv4Addr>;

pub fn address(text: &str) -> Result<Ipv4Addr> {
    text.parse().map_err(|_| refusal(text, "an address", "write one such as 10.0.0.1"))
}

pub fn subnet(text: &str) -> Result<Ipv4Net> {
    let subnet: Ipv4Net =
        text.parse().map_err(|_| refusal(text, "a subnet", "write one such as 10.0.0.0/24"))?;
    if subnet != subnet.trunc() {
        return Err(Error::invalid(format!(
            "{subnet} is an address, and not the start of its subnet"
        ))
        .help(format!("write {}", subnet.trunc())));
    }
    Ok(subnet)
}

/// One address, `FIRST-LAST`, or all of a subnet.
pub fn span(text: &str) -> Result<Span> {
    if text.contains('/') {
        return subnet(text).map(|subnet| subnet.network()..=subnet.broadcast());
    }
    let (first, last) = text.split_once('-').unwrap_or((text, text));
    let (first, last) = (address(first.trim())?, address(last.trim())?);
    if first > last {
        return Err(Error::invalid(format!("{first}-{last} ends before it starts"))
            .help(format!("write {last}-{first}")));
    }
    Ok(first..=last)
}

/// The shortest text that [`span`] reads as this.
pub fn spell(span: &Span) -> String {
    let (first, last) = (*span.start(), *span.end());
    let prefix = (first.to_bits() ^ last.to_bits()).leading_zeros() as u8;
    match Ipv4Net::new(first, prefix) {
        _ if first == last => first.to_string(),
        Ok(net) if (net.network(), net.broadcast()) == (first, last) => net.to_string(),
        _ => format!("{first}-{last}"),
    }
}

/// For [`Wanted::claim`](delonix_sdk::Wanted::claim).
pub fn numbers(span: &Span) -> RangeInclusive<u64> {
    span.start().to_bits().into()..=span.end().to_bits().into()
}

fn refusal(text: &str, what: &str, help: &str) -> Error {
    match text.matches(':').count() {
        0 | 1 => Error::invalid(format!("{text:?} is not {what}")),
        _ => Error::invalid(format!("{text:?} is IPv6, which is not built yet")),
    }
    .help(help)
}
