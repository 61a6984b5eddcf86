//! What a Kind's rules may name.

use std::net::Ipv4Addr;

use delonix_model::Fault;
use ipnet::Ipv4Net;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::rule::{Rule, RuleStage};
use crate::grantee::Grantee;

/// The firewall rules that a Kind may set.
#[derive(Clone, Debug, Default, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields, default)]
pub struct FirewallGrant {
    /// The stages that its rules may stand in.
    pub stages: Vec<RuleStage>,
    /// What the names of the links in its rules may start with.
    pub links: Vec<String>,
    /// The node's ports that it may publish, such as `8080` or `8000-8099`.
    #[schemars(with = "Vec<Written>")]
    pub ports: Vec<Ports>,
    /// The subnets in which its virtual addresses may lie.
    #[schemars(with = "Vec<String>")]
    pub addresses: Vec<Ipv4Net>,
}

#[derive(Clone, Copy, Debug, PartialEq, Deserialize, Serialize)]
#[serde(try_from = "Written", into = "Written")]
pub struct Ports(u16, u16);

#[derive(Deserialize, Serialize, JsonSchema)]
#[serde(untagged)]
#[schemars(inline)]
enum Written {
    One(u16),
    Range(String),
}

impl TryFrom<Written> for Ports {
    type Error = String;

    fn try_from(written: Written) -> Result<Self, String> {
        let text = match written {
            Written::One(port) => return Ok(Self(port, port)),
            Written::Range(text) => text,
        };
        let (first, last) = text.split_once('-').unwrap_or((&text, &text));
        match (first.parse(), last.parse()) {
            (Ok(first), Ok(last)) if first <= last => Ok(Self(first, last)),
            _ => Err(format!("`{text}` is not a port, or a range such as 8000-8099")),
        }
    }
}

impl From<Ports> for Written {
    fn from(Ports(first, last): Ports) -> Self {
        if first == last { Self::One(first) } else { Self::Range(format!("{first}-{last}")) }
    }
}

impl FirewallGrant {
    pub fn example() -> Self {
        Self { stages: vec![RuleStage::Path], links: vec!["lab".into()], ..Self::default() }
    }

    pub fn for_tests() -> Self {
        use RuleStage::*;
        Self {
            stages: vec![Egress, Ingress, Path, Publish, Balance, Masquerade, Pin],
            links: vec![String::new()],
            ports: vec![Ports(1, u16::MAX)],
            addresses: vec![Ipv4Net::default()],
        }
    }

    /// A denial names the first thing that is missing, and shows a grant with all that is.
    pub fn check(&self, grantee: &Grantee, rules: &[Rule]) -> Result<(), Fault> {
        let mut enough = self.clone();
        let attempts: Vec<String> = rules.iter().flat_map(|rule| enough.widen(rule)).collect();
        attempts.first().map_or(Ok(()), |attempt| Err(grantee.denial(attempt, "firewall", &enough)))
    }

    /// Adds what the rule needs, and says what each addition allows.
    fn widen(&mut self, rule: &Rule) -> Vec<String> {
        let mut attempts = Vec::new();
        if !self.stages.contains(&rule.stage()) {
            self.stages.push(rule.stage());
            attempts.push(format!("set firewall rules in the stage `{}`", rule.stage().name()));
        }
        for link in rule.links() {
            if !link.is_empty() && !self.has_link(link) {
                self.links.push(link.into());
                attempts.push(format!("set firewall rules on the link {link}"));
            }
        }
        match rule {
            Rule::Publish(port, _) if !self.has_port(port.number) => {
                self.ports.push(Ports(port.number, port.number));
                attempts.push(format!("publish {port}"));
            }
            Rule::Balance(port, _) => {
                let address = port.address.unwrap_or(Ipv4Addr::UNSPECIFIED);
                if !self.addresses.iter().any(|subnet| subnet.contains(&address)) {
                    self.addresses.push(address.into());
                    attempts.push(format!("take the virtual address {address}"));
                }
            }
            _ => {}
        }
        attempts
    }

    fn has_link(&self, link: &str) -> bool {
        self.links.iter().any(|start| link.starts_with(start.trim_end_matches('*')))
    }

    fn has_port(&self, port: u16) -> bool {
        self.ports.iter().any(|Ports(first, last)| (*first..=*last).contains(&port))
    }
}
