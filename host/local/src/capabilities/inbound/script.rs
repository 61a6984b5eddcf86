//! The filter, as a script for nft. Only numbers, addresses and checked names go into it.

use std::net::IpAddr;

use delonix_linux::node::invalid;
use delonix_model::{Fault, clip};
use delonix_runtime::wit::inbound::{Protocol, Rule};
use ipnet::IpNet;

use super::session::SshConnection;
use crate::system::check_word;
use crate::system::config_file::HEADER;

pub const TABLE: &str = "inet delonix-host";

/// Answers to neighbour discovery are untracked, and DHCP's do not match their requests. Our own
/// networks have their name servers on the `dlx` links.
const ALWAYS: &str = "
    iif lo accept
    iifname \"dlx*\" meta l4proto { 6, 17 } th dport 53 accept
    ct state established,related accept
    jump session
    meta l4proto { 1, 58 } accept
    meta nfproto ipv4 udp sport 67 udp dport 68 accept
    ip6 saddr fe80::/10 udp sport 547 udp dport 546 accept
    ct state invalid drop
";

fn sources(rule: &Rule) -> Result<Vec<IpNet>, Fault> {
    let parse = |text: &String| {
        let network = text.parse().or_else(|_| text.parse::<IpAddr>().map(IpNet::from));
        network.map_err(|_| invalid(format!("{:?} is no address or network", clip(text))))
    };
    Ok(IpNet::aggregate(&rule.sources.iter().map(parse).collect::<Result<_, _>>()?))
}

fn family(address: IpAddr) -> &'static str {
    if address.is_ipv4() { "ip" } else { "ip6" }
}

fn lines(rule: &Rule) -> Result<String, Fault> {
    let mut tests = String::new();
    if let Some(link) = &rule.link {
        check_word("a link's name", link.strip_suffix('*').unwrap_or(link), "-_.")?;
        tests += &format!("iifname \"{link}\" ");
    }
    let name = |protocol| if protocol == Protocol::Tcp { "tcp" } else { "udp" };
    tests += &match (rule.protocol.map(name), rule.ports) {
        (Some(protocol), Some((first, last))) if first == last => {
            format!("{protocol} dport {first} ")
        }
        (Some(protocol), Some((first, last))) if first < last => {
            format!("{protocol} dport {first}-{last} ")
        }
        (_, Some(_)) => return Err(invalid("ports need a protocol, and a range goes upwards")),
        (Some(protocol), None) => {
            format!("meta l4proto {} ", if protocol == "tcp" { 6 } else { 17 })
        }
        (None, None) => String::new(),
    };
    Ok(match sources(rule)? {
        all if all.is_empty() => format!("    {tests}accept\n"),
        all => all
            .iter()
            .map(|it| format!("    {} saddr {it} {tests}accept\n", family(it.addr())))
            .collect(),
    })
}

/// It succeeds whether or not the table is there.
pub fn removal() -> String {
    format!("table {TABLE}\ndelete table {TABLE}\n")
}

pub fn filter(rules: &[Rule]) -> Result<String, Fault> {
    let rules = rules.iter().map(lines).collect::<Result<String, _>>()?;
    let input = format!(
        "  chain input {{\n    type filter hook input priority 0; policy drop;{ALWAYS}{rules}  }}\n"
    );
    Ok(format!("{HEADER}{}table {TABLE} {{\n  chain session {{\n  }}\n{input}}}\n", removal()))
}

/// The kernel may not have been tracking the connection, and would then take it for a new one.
pub fn session_rule(SshConnection { client, server }: SshConnection) -> String {
    let (address, port) = (client.ip(), client.port());
    format!(
        "add rule {TABLE} session {} saddr {address} tcp sport {port} tcp dport {} accept\n",
        family(address),
        server.port()
    )
}

/// Whether a new connection like this one may pass. Which link it comes by is not known.
pub fn admits(rules: &[Rule], SshConnection { client, server }: SshConnection) -> bool {
    let matches = |rule: &Rule| {
        rule.protocol != Some(Protocol::Udp)
            && rule.ports.is_none_or(|(first, last)| (first..=last).contains(&server.port()))
            && sources(rule)
                .is_ok_and(|all| all.is_empty() || all.iter().any(|it| it.contains(&client.ip())))
    };
    client.ip().is_loopback() || rules.iter().any(matches)
}
