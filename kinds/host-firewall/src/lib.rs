//! The Kind `HostFirewall`.

use delonix_sdk::inbound::{self, Protocol, Rule};
use delonix_sdk::prelude::*;
use delonix_shared_machine::{is_false, recognise};

/// What the machine itself accepts, over IPv4 and IPv6, now and after a reboot. Loopback, replies, ICMP
/// and DHCP always pass, and all else is dropped. Ports that containers publish are not looked at.
#[derive(Serialize, Deserialize, JsonSchema, Spec)]
#[schemars(extend("x-delonix-reads-outputs" = [], "examples" = [
    { "allow": [{ "port": 22 }, { "port": 443 }] },
    { "allow": [{ "port": 22 }, { "port": "60000-61000", "protocol": "udp", "from": ["10.0.0.0/8", "fd00::/8"] }] },
]))]
#[serde(rename_all = "camelCase")]
struct HostFirewall {
    /// Traffic is accepted if it fits any of these.
    #[spec(hot)]
    allow: Vec<Opening>,
    /// Apply it although it would refuse the SSH connection that you are on. That one stays up.
    #[spec(hot)]
    #[serde(default, skip_serializing_if = "is_false")]
    lock_out: bool,
}

#[derive(Serialize, Deserialize, JsonSchema)]
struct Opening {
    /// A port, or a range such as `8000-8100`. Any if unset.
    port: Option<Ports>,
    /// `tcp` by default, if there is a `port`.
    protocol: Option<Transport>,
    /// Addresses or networks. Any if unset.
    #[schemars(length(min = 1))]
    from: Option<Vec<String>>,
    /// The link that it arrives on, which may end in `*`. Any if unset.
    interface: Option<String>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(untagged)]
enum Ports {
    One(u16),
    Range(String),
}

impl Ports {
    fn range(&self) -> Result<(u16, u16)> {
        let text = match self {
            Self::One(port) => return Ok((*port, *port)),
            Self::Range(text) => text,
        };
        let (first, last) = text.split_once('-').unwrap_or((text, text));
        first
            .parse()
            .ok()
            .zip(last.parse().ok())
            .ok_or_else(|| Error::invalid(format!("{text} is no port")).field("allow"))
    }
}

#[derive(Clone, Copy, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
enum Transport {
    Tcp,
    Udp,
}

impl Opening {
    fn rule(&self) -> Result<Rule> {
        if self.port.is_none() && self.from.is_none() && self.interface.is_none() {
            return Err(Error::invalid(
                "an entry with no `port`, `from` or `interface` would let all in",
            )
            .field("allow"));
        }
        let protocol = self.protocol.or(self.port.as_ref().map(|_| Transport::Tcp));
        Ok(Rule {
            protocol: protocol
                .map(|it| if matches!(it, Transport::Tcp) { Protocol::Tcp } else { Protocol::Udp }),
            ports: self.port.as_ref().map(Ports::range).transpose()?,
            sources: self.from.clone().unwrap_or_default(),
            link: self.interface.clone(),
            extras: String::new(),
        })
    }
}

impl HostFirewall {
    fn rules(&self) -> Result<Vec<Rule>> {
        self.allow.iter().map(Opening::rule).collect()
    }
}

impl Kind for HostFirewall {
    const FACTS: Facts =
        Facts::primary("HostFirewall", "hostfirewalls", "system.delonix.io/v1alpha1")
            .also_accepts(&["delonix.io/v1"])
            .domain("system");

    fn desired(document: Document<Self>) -> Result<Wanted<Self>> {
        let firewall = &document.spec;
        let rules = if document.is_known("allow") { firewall.rules()? } else { Vec::new() };
        inbound::check(&rules).map_err(|error| error.field("allow"))?;
        if let Some(connection) =
            inbound::locks_out(&rules)?.filter(|_| document.is_known("allow") && !firewall.lock_out)
        {
            return Err(Error::invalid(format!(
                "it would refuse your next SSH connection, {connection}"
            ))
            .field("allow")
            .help("allow that, or set `lockOut: true`"));
        }
        Ok(Wanted::new(firewall).id("hostfirewall:machine").after_every("Package"))
    }

    fn actual(target: &Target<Self>) -> Result<Option<Observed<Self>>> {
        let has = |it: &Self| inbound::has(&it.rules()?);
        match has(&target.spec)? {
            None => Ok(None),
            Some(true) => recognise(target, |_| Ok(true)).map(Some),
            Some(false) => recognise(target, |it| Ok(has(it)? == Some(true))).map(Some),
        }
    }

    fn converge(change: &Change<Self>) -> Result<Observed<Self>> {
        inbound::put(&change.spec().rules()?).map(|()| change.applied())
    }

    fn remove(_: &Target<Self>) -> Result<()> {
        inbound::remove()
    }
}

export_kind!(HostFirewall);
