//! What rules need of the machine, apart from nftables.

use std::fs::{self, File};
use std::io::{self, ErrorKind};
use std::net::{Ipv4Addr, SocketAddrV4};
use std::os::unix::fs::{MetadataExt, OpenOptionsExt};
use std::path::PathBuf;

use delonix_linux::LinuxHost;
use delonix_linux::node::{clash, failed, invalid, lacks};
use delonix_model::Fault;
use rustix::io::Errno;
use rustix::net::{self, AddressFamily, SocketFlags, SocketType};

use super::rule::{Backend, Port, Protocol};
use crate::capabilities::links;

const BRIDGE_FILTER: &str = "/proc/sys/net/bridge/bridge-nf-call-iptables";

/// Keeps out every other writer in the network namespace, whatever its data folder.
pub struct FirewallLock(PathBuf, #[expect(dead_code, reason = "it holds the lock")] File);

impl FirewallLock {
    pub fn take(node: &LinuxHost) -> Result<Self, Fault> {
        let take = || -> io::Result<Self> {
            let network = fs::metadata("/proc/thread-self/ns/net")?.ino();
            let path = PathBuf::from(format!("/run/delonix-firewall-{network}.lock"));
            loop {
                let file = File::options().append(true).create(true).mode(0o600).open(&path)?;
                file.lock()?;
                // Its last holder may have deleted it.
                if file.metadata()?.nlink() > 0 {
                    return Ok(Self(path, file));
                }
            }
        };
        node.enter(|| take().map_err(|error| failed("lock the firewall in /run", error)))
    }
}

impl Drop for FirewallLock {
    fn drop(&mut self) {
        _ = fs::remove_file(&self.0);
    }
}

/// `None` if the kernel has no such setting.
fn setting(node: &LinuxHost, path: &str) -> Result<Option<bool>, Fault> {
    node.enter(|| match fs::read_to_string(path) {
        Ok(text) => Ok(Some(text.trim() != "0")),
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
        Err(error) => Err(failed(format_args!("read {path}"), error)),
    })
}

/// Refuses a link whose neighbours reach each other unseen by the rules. One that is not there
/// yet is looked at when the rules are set.
pub fn require_filtering(node: &LinuxHost, link: &str) -> Result<(), Fault> {
    let is_bridge = if link.is_empty() { None } else { links::is_bridge(node, link)? };
    if is_bridge == Some(false) {
        let message = format!("cannot filter between neighbours on {link}, which is not a bridge");
        return Err(lacks(message, "use a bridge"));
    }
    match setting(node, BRIDGE_FILTER)? {
        None => Err(lacks(
            "needs br_netfilter in the kernel, for rules to hold between neighbours on a bridge",
            "load it with `modprobe br_netfilter`",
        )),
        // A bridge that `links` made has a switch of its own on.
        Some(false) if is_bridge.is_some() && links::stamp_of(node, link)?.is_none() => Err(lacks(
            format!("cannot filter between neighbours on {link}"),
            "run `sysctl net.bridge.bridge-nf-call-iptables=1`",
        )),
        Some(_) => Ok(()),
    }
}

/// A redirection must lead onto its link, and not to the node itself.
pub fn require_on_link(
    node: &LinuxHost,
    Backend { link, address, .. }: &Backend,
) -> Result<(), Fault> {
    let subnets = links::addresses_of(node, link)?;
    if subnets.iter().any(|own| own.addr() == *address) {
        return Err(invalid(format!("cannot send connections to {address}, which is the node's")));
    }
    match subnets.iter().any(|subnet| subnet.contains(address)) {
        true => Ok(()),
        false => Err(invalid(format!("{address} is not in a subnet of the link {link}"))),
    }
}

/// Asks the kernel by binding, without listening, so that its own rules of overlap decide.
pub fn require_unused(node: &LinuxHost, port: Port) -> Result<(), Fault> {
    let bind = || {
        let is_tcp = port.protocol == Protocol::Tcp;
        let sort = if is_tcp { SocketType::STREAM } else { SocketType::DGRAM };
        let socket = net::socket_with(AddressFamily::INET, sort, SocketFlags::CLOEXEC, None)?;
        // Connections that are closing do not count.
        net::sockopt::set_socket_reuseaddr(&socket, is_tcp)?;
        let address = port.address.unwrap_or(Ipv4Addr::UNSPECIFIED);
        net::bind(&socket, &SocketAddrV4::new(address, port.number))
    };
    node.enter(|| match bind() {
        Ok(()) | Err(Errno::ADDRNOTAVAIL) => Ok(()),
        Err(Errno::ADDRINUSE) => Err(clash(format!("{port} is in use by a program on the node"))
            .with_help("publish another port, or stop that program; `ss -tulpn` names it")),
        Err(error) => Err(failed(format_args!("tell whether {port} is free"), error)),
    })
}

fn route_localnet(link: &str) -> String {
    format!("/proc/sys/net/ipv4/conf/{link}/route_localnet")
}

/// `None` if the link is not there.
pub fn routes_loopback(node: &LinuxHost, link: &str) -> Result<Option<bool>, Fault> {
    setting(node, &route_localnet(link))
}

pub fn route_loopback(node: &LinuxHost, link: &str, on: bool) -> Result<(), Fault> {
    if routes_loopback(node, link)? != Some(!on) {
        return Ok(());
    }
    let (path, value) = (route_localnet(link), if on { "1" } else { "0" });
    node.enter(|| {
        fs::write(&path, value).map_err(|error| failed(format_args!("write {path}"), error))
    })
}
