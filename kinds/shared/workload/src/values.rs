//! The values that a spec writes as text. `Display` gives each its normal spelling.

use std::fmt;
use std::net::Ipv4Addr;
use std::str::FromStr;

use delonix_sdk::containers::RestartPolicy;
use delonix_sdk::firewall::Protocol;
use delonix_sdk::prelude::*;
pub use delonix_shared_size::Size;

fn misread(text: &str, what: &str, help: &str) -> Error {
    Error::invalid(format!("{text:?} is not {what}")).help(help)
}

/// Thousandths of a processor.
#[derive(Clone, Copy)]
pub struct Cpus(pub u32);

impl FromStr for Cpus {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let (number, scale) = text.strip_suffix('m').map_or((text, 1000.0), |it| (it, 1.0));
        let millis = number.parse::<f64>().ok().map(|number| (number * scale).round());
        let millis = millis.filter(|millis| (10.0..=1e7).contains(millis));
        millis.map(|millis| Self(millis as u32)).ok_or_else(|| {
            misread(text, "a number of processors", "write 0.01 or more, as in 2, 0.5 or 500m")
        })
    }
}

impl fmt::Display for Cpus {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}", f64::from(self.0) / 1000.0)
    }
}

/// A file's permissions. As in Kubernetes, they are in decimal unless they start with 0.
#[derive(Clone, Copy, Serialize, Deserialize, JsonSchema)]
#[serde(try_from = "String", into = "String")]
#[schemars(with = "String")]
pub struct Mode(pub u32);

impl TryFrom<String> for Mode {
    type Error = String;

    fn try_from(text: String) -> std::result::Result<Self, String> {
        let bits = text.strip_prefix("0o").unwrap_or(&text);
        let bits = u32::from_str_radix(bits, if text.starts_with('0') { 8 } else { 10 });
        bits.ok()
            .filter(|it| *it <= 0o777)
            .map(Self)
            .ok_or(format!("{text:?} is not a mode; write one such as 0440"))
    }
}

impl From<Mode> for String {
    fn from(mode: Mode) -> Self {
        format!("0{:o}", mode.0)
    }
}

pub fn address(text: &str) -> Result<Ipv4Addr> {
    text.parse().map_err(|_| match text.contains(':') {
        true => Error::invalid(format!("{text:?} is IPv6, which is not built yet")),
        false => misread(text, "an IPv4 address", "write one such as 10.0.0.9"),
    })
}

/// A port of the machine that leads to one of the workload's.
#[derive(Clone, Copy)]
pub struct Port {
    /// `None` is every address of the machine.
    pub address: Option<Ipv4Addr>,
    pub outer: u16,
    pub inner: u16,
    pub protocol: Protocol,
}

impl Port {
    /// Also reads `9000-9002:80-82`.
    pub fn range(text: &str) -> Result<Vec<Self>> {
        const MOST: u16 = 256;
        let (ports, protocol) = text.split_once('/').unwrap_or((text, "tcp"));
        let mut parts =
            ports.rsplitn(3, ':').map(|part| part.split_once('-').unwrap_or((part, part)));
        let (Some(inner), Some(outer), true) = (parts.next(), parts.next(), ports.contains('-'))
        else {
            return Ok(vec![text.parse()?]);
        };
        let address = ports.rsplitn(3, ':').nth(2).map(|it| format!("{it}:")).unwrap_or_default();
        let first: Self = format!("{address}{}:{}/{protocol}", outer.0, inner.0).parse()?;
        let last: Self = format!("{address}{}:{}/{protocol}", outer.1, inner.1).parse()?;
        match last.outer.checked_sub(first.outer) {
            Some(more) if more < MOST && Some(more) == last.inner.checked_sub(first.inner) => {
                Ok((0..=more)
                    .map(|n| Self { outer: first.outer + n, inner: first.inner + n, ..first })
                    .collect())
            }
            _ => Err(misread(
                text,
                "a range of ports to publish",
                "write two rising ranges of one length, at most 256",
            )),
        }
    }

    pub fn claim<S: Serialize>(&self, wanted: Wanted<S>) -> Wanted<S> {
        let (protocol, number) = (self.protocol_name(), u64::from(self.outer));
        wanted.claim(
            &format!("{protocol}-port"),
            number..=number,
            format!("the {protocol} port {number}"),
        )
    }

    pub fn protocol_name(&self) -> &'static str {
        if self.protocol == Protocol::Udp { "udp" } else { "tcp" }
    }
}

impl FromStr for Port {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let help = "write [ADDRESS:]PORT:CONTAINER_PORT[/udp], with ports from 1 to 65535";
        let bad = || misread(text, "a port to publish", help);
        let number = |text: &str| text.parse().ok().filter(|port| *port > 0).ok_or_else(bad);
        let (ports, protocol) = text.split_once('/').unwrap_or((text, "tcp"));
        let protocol = match protocol.to_ascii_lowercase().as_str() {
            "tcp" => Protocol::Tcp,
            "udp" => Protocol::Udp,
            _ => return Err(bad()),
        };
        let (outer, inner) = ports.rsplit_once(':').ok_or_else(bad)?;
        let (address, outer) = match outer.rsplit_once(':') {
            Some((at, outer)) => (Some(address(at)?).filter(|it| !it.is_unspecified()), outer),
            None => (None, outer),
        };
        Ok(Self { address, outer: number(outer)?, inner: number(inner)?, protocol })
    }
}

impl fmt::Display for Port {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let address = self.address.map(|address| format!("{address}:")).unwrap_or_default();
        let protocol = if self.protocol == Protocol::Udp { "/udp" } else { "" };
        write!(f, "{address}{}:{}{protocol}", self.outer, self.inner)
    }
}

/// Whether a container that has exited is to be started again.
#[derive(Clone, Copy, Default)]
pub enum Restart {
    #[default]
    Always,
    /// With the most restarts.
    OnFailure(Option<u32>),
    Never,
}

impl Restart {
    pub fn policy(self) -> RestartPolicy {
        match self {
            Self::Always => RestartPolicy { on_success: true, on_failure: true, most: None },
            Self::OnFailure(most) => RestartPolicy { on_success: false, on_failure: true, most },
            Self::Never => RestartPolicy::default(),
        }
    }
}

impl FromStr for Restart {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let most = text.strip_prefix("on-failure:").and_then(|most| most.parse().ok());
        Ok(match text {
            "always" | "Always" | "unless-stopped" => Self::Always,
            "no" | "never" | "Never" => Self::Never,
            _ if most.is_some() || matches!(text, "on-failure" | "OnFailure") => {
                Self::OnFailure(most)
            }
            _ => {
                let help = "write always, on-failure, on-failure:MAX or no";
                return Err(misread(text, "a restart policy", help));
            }
        })
    }
}

impl fmt::Display for Restart {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Always => f.write_str("always"),
            Self::OnFailure(None) => f.write_str("on-failure"),
            Self::OnFailure(Some(most)) => write!(f, "on-failure:{most}"),
            Self::Never => f.write_str("no"),
        }
    }
}

/// The name of a container, a host or a resource.
pub fn name(text: &str) -> Result<String> {
    let is_plain = text.chars().all(|it| it.is_ascii_alphanumeric() || "-_.".contains(it));
    match is_plain && text.starts_with(|first: char| first.is_ascii_alphanumeric()) {
        true => Ok(text.into()),
        false => Err(misread(
            text,
            "a name",
            "start with a letter or digit, and go on with those, `-`, `_` and `.`",
        )),
    }
}

pub fn dns_name(text: &str) -> Result<String> {
    match dns::is_name(&text.to_ascii_lowercase()) {
        true => Ok(text.into()),
        false => Err(Error::invalid(format!("{text:?} is not a DNS name"))),
    }
}

/// The error does not quote it, since a value may have been written in its place.
pub fn variable_name(text: &str) -> Result<String> {
    match !text.is_empty() && text.chars().all(|it| it.is_ascii_graphic() && !"=/~".contains(it)) {
        true => Ok(text.into()),
        false => Err(Error::invalid("this is not the name of a variable")
            .help("use letters, digits and `_`")),
    }
}

/// A path in a container.
pub fn mount_point(text: &str) -> Result<String> {
    let steps: Vec<_> = text.split('/').filter(|step| !matches!(*step, "" | ".")).collect();
    match text.starts_with('/') && !steps.is_empty() && !steps.contains(&"..") {
        true => Ok(format!("/{}", steps.join("/"))),
        false => Err(misread(text, "a place to mount on", "write a path below /, with no `..`")),
    }
}

/// Writes `cap_net_admin` as `NET_ADMIN`.
pub fn respell_capabilities(names: &mut [String], reader: &crate::Reader) {
    for name in names.iter_mut().filter(|name| !reader.is_gap(name)) {
        let upper = name.to_ascii_uppercase();
        *name = upper.strip_prefix("CAP_").unwrap_or(&upper).into();
    }
}
