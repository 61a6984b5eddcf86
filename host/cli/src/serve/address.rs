//! Where to listen.

use std::fmt;
use std::io::{self, ErrorKind};
use std::net::{IpAddr, Ipv4Addr, SocketAddr};
use std::str::FromStr;

use delonix_model::{Code, Diagnostic};
use tokio::net::TcpListener;

/// Written `PORT` or `:PORT`, which mean loopback, `HOST:PORT`, or `[IPV6]:PORT`.
#[derive(Clone, Debug, PartialEq)]
pub struct ListenAddress(String);

impl FromStr for ListenAddress {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        if let Ok(address) = text.parse::<SocketAddr>() {
            return Ok(Self(address.to_string()));
        }
        let (host, port) = text.rsplit_once(':').unwrap_or(("", text));
        // The resolver would take `0` for 0.0.0.0, which is every interface.
        let is_name = host.chars().all(|c| c.is_ascii_alphanumeric() || "._-".contains(c))
            && host.trim_end_matches('.').rsplit('.').next().is_some_and(|last| {
                !last.to_ascii_lowercase().starts_with("0x")
                    && last.contains(|c: char| c.is_ascii_alphabetic())
            });
        match port.parse::<u16>() {
            Ok(port) if host.is_empty() => Ok(Self(format!("{}:{port}", Ipv4Addr::LOCALHOST))),
            Ok(port) if is_name => Ok(Self(format!("{host}:{port}"))),
            _ => Err("write PORT, HOST:PORT or [IPV6]:PORT, with a port from 0 to 65535".into()),
        }
    }
}

impl fmt::Display for ListenAddress {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

impl ListenAddress {
    /// Also gives the address in use.
    pub(super) async fn bind(&self) -> Result<(TcpListener, SocketAddr), Diagnostic> {
        let refusal = |error: io::Error| {
            let help = match error.kind() {
                ErrorKind::AddrInUse => "give --listen another port, or 0 for any that is free",
                ErrorKind::PermissionDenied => "give --listen a port from 1024 up",
                _ => "give --listen an address of this machine, or a port alone for loopback",
            };
            Diagnostic::new(Code::Usage, format!("cannot listen on {self}: {error}")).help(help)
        };
        let listener = TcpListener::bind(&self.0).await.map_err(refusal)?;
        let local = listener.local_addr().map_err(refusal)?;
        Ok((listener, local))
    }
}

/// Whether a Host header means this machine, whatever a name server says.
pub fn names_loopback(host: &str) -> bool {
    let with_port = host.rsplit_once(':').filter(|(_, port)| port.parse::<u16>().is_ok());
    let name = with_port.map_or(host, |(name, _)| name);
    let ip = name.strip_prefix('[').and_then(|it| it.strip_suffix(']')).unwrap_or(name);
    name.eq_ignore_ascii_case("localhost")
        || ip.parse::<IpAddr>().is_ok_and(|ip| ip.to_canonical().is_loopback())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_address_is_shown_as_it_can_be_read_again() {
        for (written, shown) in [
            ("9090", "127.0.0.1:9090"),
            (":0", "127.0.0.1:0"),
            ("0.0.0.0:80", "0.0.0.0:80"),
            ("localhost:80", "localhost:80"),
            ("[0::1]:80", "[::1]:80"),
        ] {
            let address: ListenAddress = written.parse().unwrap();
            assert_eq!((address.to_string(), shown.parse()), (shown.into(), Ok(address)));
        }
        for bad in [
            "",
            "host",
            "65536",
            "::1",
            "::1:80",
            "[::1]",
            "0:80",
            "0x0:80",
            "0X0:80",
            "http://a:1",
        ] {
            assert!(bad.parse::<ListenAddress>().is_err(), "{bad}");
        }
    }

    #[test]
    fn only_loopback_names_are_loopback() {
        for host in ["localhost", "LocalHost:1", "127.0.0.1", "127.1.2.3:80", "[::1]", "[::1]:80"] {
            assert!(names_loopback(host), "{host}");
        }
        for host in ["", "a.test", "localhost.a.test", "127.0.0.1.a.test:80", "localhost:1@a.test"]
        {
            assert!(!names_loopback(host), "{host}");
        }
    }
}
