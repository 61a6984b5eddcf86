//! One rule, as a manifest writes it.

use std::ops::RangeInclusive;

use delonix_sdk::prelude::*;

use crate::{Peer, Workload};

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Direction {
    Ingress,
    Egress,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Decision {
    #[default]
    Allow,
    Deny,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Proto {
    #[default]
    Any,
    Tcp,
    Udp,
    Icmp,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(untagged)]
pub enum Port {
    Number(i64),
    Text(String),
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema, Spec)]
#[serde(rename_all = "camelCase")]
pub struct Clause {
    /// What becomes of a connection that matches.
    #[serde(default)]
    #[spec(hot)]
    pub action: Decision,
    /// With a port, `any` is TCP and UDP.
    #[serde(default)]
    #[spec(hot)]
    pub proto: Proto,
    /// The destination port, or a range such as "8000-8099". Every port if unset.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[spec(hot)]
    pub port: Option<Port>,
    /// For ingress: a subnet, an address, or a Pod or Container. Anyone if unset.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[spec(hot)]
    pub from: Option<String>,
    /// For egress: a subnet, an address, or a Pod or Container. Anywhere if unset.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[spec(hot)]
    pub to: Option<String>,
    /// As `from`, but always the name of a Pod or Container.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[spec(hot)]
    pub from_workload: Option<String>,
    /// As `to`, but always the name of a Pod or Container.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[spec(hot)]
    pub to_workload: Option<String>,
    /// For whoever reads the manifest.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[spec(hot)]
    pub note: Option<String>,
}

impl Direction {
    pub fn name(self) -> &'static str {
        if self == Self::Ingress { "ingress" } else { "egress" }
    }

    /// The field that names the far end, and the one that has no use.
    fn fields(self) -> (&'static str, &'static str) {
        if self == Self::Ingress { ("from", "to") } else { ("to", "from") }
    }
}

impl Port {
    /// `None` for every port.
    pub fn range(&self, proto: Proto) -> Result<Option<RangeInclusive<u16>>> {
        let text = match self {
            Self::Text(text) if matches!(&**text, "" | "*") => return Ok(None),
            Self::Text(text) => text.clone(),
            Self::Number(number) => number.to_string(),
        };
        let (first, last) = text.split_once('-').unwrap_or((&text, &text));
        match (first.parse(), last.parse()) {
            _ if proto == Proto::Icmp => {
                Err(Error::invalid("icmp has no ports").help("take it out"))
            }
            (Ok(first @ 1..), Ok(last)) if first <= last => Ok(Some(first..=last)),
            _ => Err(Error::invalid(format!("{text:?} is not a port"))
                .help("write a number from 1 to 65535, or a range such as \"8000-8099\"")),
        }
    }
}

impl Clause {
    pub fn ports(&self) -> Result<Option<RangeInclusive<u16>>> {
        self.port.as_ref().map_or(Ok(None), |port| port.range(self.proto))
    }

    pub fn peer(&self, direction: Direction, user: &Key) -> Result<Peer> {
        let far = if direction == Direction::Ingress { &self.from } else { &self.to };
        Peer::parse(far.as_deref().unwrap_or_default(), user)
    }

    /// Checks it and puts it in its normal form. `at` goes before a field's name in an error. A
    /// field that is not known yet stays as it is.
    pub fn normalise(
        &mut self,
        direction: Direction,
        user: &Key,
        at: &str,
        is_known: impl Fn(&str) -> bool,
    ) -> Result<()> {
        let (far, near) = direction.fields();
        if is_known("port") {
            let ports = self.ports().map_err(|error| error.field(format!("{at}port")))?;
            self.port = ports.map(|ports| match ports.into_inner() {
                (first, last) if first == last => Port::Text(first.to_string()),
                (first, last) => Port::Text(format!("{first}-{last}")),
            });
        }
        let is_unknown = self.fold_workload(direction, user, at, &is_known)?;
        let peer = (is_known(far) && !is_unknown).then(|| self.peer(direction, user)).transpose();
        let peer = peer.map_err(|error| error.field(format!("{at}{far}")))?;
        let (far_end, near_end) = match direction {
            Direction::Ingress => (&mut self.from, &mut self.to),
            Direction::Egress => (&mut self.to, &mut self.from),
        };
        if near_end.take().is_some_and(|end| !end.is_empty()) {
            let message =
                format!("an {} rule has no `{near}`: that is its target", direction.name());
            return Err(Error::invalid(message)
                .field(format!("{at}{near}"))
                .help(format!("name the other end with `{far}`")));
        }
        if let Some(peer) = peer {
            *far_end = peer.written_for(user);
        }
        Ok(())
    }

    /// Moves `fromWorkload` to `from`, or `toWorkload` to `to`. True if its value is not known yet.
    fn fold_workload(
        &mut self,
        direction: Direction,
        user: &Key,
        at: &str,
        is_known: impl Fn(&str) -> bool,
    ) -> Result<bool> {
        let (far, near) = direction.fields();
        let (from, to) = (self.from_workload.take(), self.to_workload.take());
        let (far_end, name, misplaced) = match direction {
            Direction::Ingress => (&mut self.from, from, to),
            Direction::Egress => (&mut self.to, to, from),
        };
        let field = format!("{far}Workload");
        if misplaced.is_some() {
            let message = format!("an {} rule has no `{near}Workload`", direction.name());
            return Err(Error::invalid(message)
                .field(format!("{at}{near}Workload"))
                .help(format!("name the other end with `{field}`")));
        }
        let Some(name) = name else { return Ok(false) };
        let place = |error: Error| error.field(format!("{at}{field}"));
        if far_end.as_ref().is_some_and(|end| !end.is_empty()) {
            let error = Error::invalid(format!("`{far}` and `{field}` are both set"));
            return Err(place(error.help("write a rule for each")));
        }
        let is_unknown = !is_known(&field);
        *far_end = Some(match is_unknown {
            true => name,
            false => Workload::parse(&name, user).map_err(place)?.written_for(user),
        });
        Ok(is_unknown)
    }
}
