//! Sets of names: a file each, from which a server's list of hosts is put together.

use std::collections::{BTreeMap, BTreeSet};
use std::net::Ipv4Addr;
use std::path::PathBuf;

use delonix_linux::LinuxHost;
use delonix_linux::node::invalid;
use delonix_linux::notes::{erase, list, read, write};
use delonix_model::{Fault, clip};
use delonix_runtime::wit::dns::{Entry, NameSet};
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use super::{DnsOwner, remove_if_empty};
use crate::capabilities::extras;

pub const FOLDER: &str = "dns/sets";
/// Links, names and addresses together, in one set.
const LARGEST: usize = 10_000;

#[derive(Serialize, Deserialize)]
pub struct Set {
    pub stamp: DnsOwner,
    pub names: DnsNames,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct DnsNames {
    pub links: BTreeSet<String>,
    pub addresses: BTreeMap<String, BTreeSet<Ipv4Addr>>,
    #[serde(default)]
    pub extras: NameExtras,
}

/// As in `wit/dns.wit`.
#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct NameExtras {
    pub only_ready: bool,
    pub check: Option<PortCheck>,
    pub sees: Vec<String>,
}

#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct PortCheck {
    pub addresses: Vec<Ipv4Addr>,
    pub port: u16,
    pub period_ms: u64,
    pub timeout_ms: u64,
    pub successes: u32,
    pub failures: u32,
}

impl Set {
    pub fn find(node: &LinuxHost, stamp: &DnsOwner, name: &str) -> Result<Option<Self>, Fault> {
        read(&path(node, stamp, name))
    }

    pub fn all(node: &LinuxHost) -> Result<Vec<Self>, Fault> {
        let mut paths = list(&node.dir.join(FOLDER))?;
        paths.retain(|path| path.extension().is_some_and(|it| it == "json"));
        paths.iter().filter_map(|path| read(path).transpose()).collect()
    }

    pub fn store(&self, node: &LinuxHost, name: &str) -> Result<(), Fault> {
        node.folder(FOLDER)?;
        write(&path(node, &self.stamp, name), self)
    }

    pub fn erase(node: &LinuxHost, stamp: &DnsOwner, name: &str) -> Result<(), Fault> {
        erase(&path(node, stamp, name))?;
        remove_if_empty(&node.dir.join(FOLDER));
        Ok(())
    }
}

fn path(node: &LinuxHost, stamp: &DnsOwner, name: &str) -> PathBuf {
    let digest = Sha256::digest(format!("{}\0{}\0{name}", stamp.stack, stamp.kind));
    node.dir.join(FOLDER).join(format!("{:.32}.json", hex::encode(digest)))
}

/// What a stack's server on a link answers, in the format of /etc/hosts.
pub fn hosts(sets: &[Set], stack: &str, link: &str, withheld: &[Ipv4Addr]) -> String {
    let ours = || sets.iter().filter(|it| it.stamp.stack == stack).map(|it| &it.names);
    let own = Vec::from_iter(ours().filter(|it| it.links.contains(link)));
    let taken = BTreeSet::from_iter(own.iter().flat_map(|it| it.addresses.keys()));
    let seen = BTreeSet::from_iter(own.iter().flat_map(|it| &it.extras.sees));
    let mut lines = BTreeSet::new();
    for set in ours() {
        let (is_own, is_seen) =
            (set.links.contains(link), set.links.iter().any(|it| seen.contains(it)));
        for (name, addresses) in &set.addresses {
            if is_own || is_seen && !taken.contains(name) {
                let given =
                    addresses.iter().filter(|it| !(set.extras.only_ready && withheld.contains(it)));
                lines.extend(given.map(|address| format!("{address} {name}\n")));
            }
        }
    }
    lines.into_iter().collect()
}

fn is_name(name: &str) -> bool {
    let is_letter = |it: u8| matches!(it, b'a'..=b'z' | b'0'..=b'9' | b'-' | b'_');
    let is_label = |label: &str| {
        (1..=63).contains(&label.len()) && !label.starts_with('-') && label.bytes().all(is_letter)
    };
    name.len() <= 253 && name.split('.').all(is_label)
}

impl TryFrom<NameSet> for DnsNames {
    type Error = Fault;

    fn try_from(set: NameSet) -> Result<Self, Fault> {
        let size: usize = set.entries.iter().map(|entry| 1 + entry.addresses.len()).sum();
        if size + set.links.len() > LARGEST {
            return Err(invalid(format!(
                "a set holds at most {LARGEST} links, names and addresses"
            )));
        }
        let (links, extras) = (set.links.into_iter().collect(), extras::read(&set.extras)?);
        let mut names = Self { links, addresses: BTreeMap::new(), extras };
        for Entry { name, addresses, .. } in set.entries {
            if !is_name(&name) {
                return Err(invalid(format!("{:?} cannot be a name in DNS", clip(&name))).with_help(
                    "each part between dots has 1 to 63 lower-case letters, digits, `-` and `_`",
                ));
            }
            let known = names.addresses.entry(name).or_default();
            for address in addresses {
                let refusal = |_| invalid(format!("{:?} is not an IPv4 address", clip(&address)));
                known.insert(address.parse().map_err(refusal)?);
            }
        }
        Ok(names)
    }
}

impl From<DnsNames> for NameSet {
    fn from(names: DnsNames) -> Self {
        let entry = |(name, addresses): (String, BTreeSet<Ipv4Addr>)| Entry {
            name,
            addresses: addresses.iter().map(Ipv4Addr::to_string).collect(),
            extras: String::new(),
        };
        Self {
            links: names.links.into_iter().collect(),
            entries: names.addresses.into_iter().map(entry).collect(),
            extras: serde_json::json!(names.extras).to_string(),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn names(link: &str, name: &str, address: &str) -> Result<DnsNames, Fault> {
        let entry = Entry { name: name.into(), addresses: vec![address.into()], extras: "".into() };
        NameSet { links: vec![link.into()], entries: vec![entry], extras: "".into() }.try_into()
    }

    #[test]
    fn no_text_reaches_the_list_of_hosts_as_syntax() {
        let long = "a".repeat(64);
        for name in ["", "a b", "a\n10.0.0.9 b", "a#", "*.a", "a..b", "a.", "-a", "A", "é", &long]
        {
            assert!(names("lab0", name, "10.0.0.1").is_err(), "{name}");
        }
        for address in ["", "::1", "10.0.0.1 b", "10.0.0.1/24"] {
            assert!(names("lab0", "a", address).is_err(), "{address}");
        }
    }

    #[test]
    fn a_server_gets_the_sets_of_its_own_stack_and_link_added_up() {
        let set = |stack: &str, link, address| Set {
            stamp: DnsOwner { stack: stack.into(), kind: "Kind".into() },
            names: names(link, "db", address).unwrap(),
        };
        let sets = [
            set("ours", "lab0", "10.0.0.2"),
            set("ours", "lab0", "10.0.0.1"),
            set("ours", "lab1", "10.0.0.3"),
            set("theirs", "lab0", "10.0.0.4"),
        ];
        assert_eq!(hosts(&sets, "ours", "lab0", &[]), "10.0.0.1 db\n10.0.0.2 db\n");
    }
}
