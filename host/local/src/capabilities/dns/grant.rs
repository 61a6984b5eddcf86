//! The `dns` grant.

use delonix_linux::node::invalid;
use delonix_model::{Fault, clip};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::grantee::Grantee;

/// Where a Kind may start a name server, and give names.
#[derive(Clone, Debug, Default, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields, default)]
pub struct DnsGrant {
    /// The starts of the links' names. A `*` at the end changes nothing.
    pub links: Vec<String>,
}

impl DnsGrant {
    /// A name that passes is safe as a file's name, and in an option of dnsmasq.
    pub(super) fn check(&self, grantee: &Grantee, link: &str) -> Result<(), Fault> {
        let is_plain = |it: char| it.is_ascii_alphanumeric() || "-_.".contains(it);
        let starts_well = link.starts_with(|it: char| it.is_ascii_alphanumeric());
        if link.len() > 15 || !starts_well || !link.chars().all(is_plain) {
            return Err(invalid(format!("{:?} is not the name of a link", clip(link)))
                .with_help("it has up to 15 letters, digits, `-`, `_` and `.`"));
        }
        let covers = |start: &String| {
            !start.is_empty() && link.starts_with(start.strip_suffix('*').unwrap_or(start))
        };
        if self.links.iter().any(covers) {
            return Ok(());
        }
        let enough = Self { links: [&self.links[..], &[link.into()]].concat() };
        Err(grantee.denial(format_args!("serve names on the link {link}"), "dns", &enough))
    }
}

#[cfg(test)]
mod tests {
    use delonix_model::FaultClass;

    use super::*;

    #[test]
    fn a_link_is_granted_by_its_start_and_is_never_a_path_or_a_list() {
        let grant = DnsGrant { links: vec!["lab".into(), String::new()] };
        assert!(grant.check(&Grantee::named("Kind"), "lab0.7").is_ok());
        let denial = grant.check(&Grantee::named("Kind"), "eth0").unwrap_err();
        assert_eq!(denial.class, FaultClass::Denied);
        assert!(denial.help.unwrap().ends_with("eth0] }"));
        for link in ["", "..", "lab/../x", "lab0,eth0", "lab*", "lab\n", "lab4567890123456"] {
            let refusal = DnsGrant { links: vec!["*".into()] }
                .check(&Grantee::named("Kind"), link)
                .unwrap_err();
            assert_eq!(refusal.class, FaultClass::Invalid, "{link}");
        }
    }
}
