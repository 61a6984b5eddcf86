//! Forwarding for our links alone.
//!
//! Answers arrive on other links, so `ip_forward` must be on for the whole machine. Where it was
//! off, a table of nftables keeps the machine from routing anything else, and both go with our last
//! link. A machine that routed already is left as it is.

use std::collections::BTreeSet;
use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::PathBuf;
use std::process::Command;

use delonix_linux::netfilter::{Netfilter, TableState};
use delonix_linux::node::failed;
use delonix_linux::process::BOOT;
use delonix_linux::{LinuxHost, node, notes};
use delonix_model::Fault;

use super::link::Device;
use super::machine::{LinkTable, Seen};

const SWITCH: &str = "/proc/sys/net/ipv4/ip_forward";
const TABLE: &str = "ip delonix-routing";
/// The links of runtimes that switch forwarding on for themselves, and have rules of their own.
const RUNTIMES: [&str; 9] =
    ["docker", "br-", "podman", "cni", "flannel", "cali", "virbr", "lxcbr", "lxdbr"];

/// Whether forwarding is on only for our sake, and the table that confines it is gone.
pub fn is_unconfined(node: &LinuxHost) -> Result<bool, Fault> {
    Ok(is_noted(node)? && !has_table(node)?)
}

/// Brings the switch and the table into line with the links. `arriving` is about to forward.
pub fn update(node: &LinuxHost, machine: &LinkTable, arriving: Option<&str>) -> Result<(), Fault> {
    let is_on =
        node.enter(|| fs::read_to_string(SWITCH).map_err(|it| failed("read ip_forward", it)))?;
    let is_on = is_on.trim() != "0";
    let is_ours = is_noted(node)? || has_table(node)?;
    if !is_ours && (is_on || arriving.is_none()) {
        return Ok(());
    }
    let is_gateway = |it: &&Seen| it.stamp.is_some() && it.link.master.is_none() && it.link.up;
    let ours = machine.all().filter(is_gateway).map(|it| it.link.name.as_str());
    let ours = BTreeSet::from_iter(ours.chain(arriving));
    let is_runtimes = |it: &Seen| RUNTIMES.iter().any(|start| it.link.name.starts_with(start));
    let switch =
        |value| node.enter(|| fs::write(SWITCH, value).map_err(|it| failed("set ip_forward", it)));
    if ours.is_empty() && !machine.all().any(is_runtimes) {
        switch("0")?;
        nft(node, &format!("add table {TABLE}; delete table {TABLE}"))?;
        return notes::erase(&note(node));
    }
    let is_strangers = |it: &&Seen| it.link.device == Device::Bridge && it.stamp.is_none();
    let bridges = BTreeSet::from_iter(machine.all().filter(is_strangers).map(|it| it.index));
    nft(node, &table(&ours, &bridges))?;
    if !is_on && arriving.is_some() {
        node.folder("")?;
        notes::write(&note(node), &lifetime(node)?)?;
        switch("1")?;
    }
    Ok(())
}

/// Our own links' names are plain words. A stranger's `bridges` go by index, whatever their names.
fn table(ours: &BTreeSet<&str>, bridges: &BTreeSet<u32>) -> String {
    let mut rules =
        vec!["ct state established,related accept".into(), "ct status dnat accept".into()];
    let runtimes = RUNTIMES.map(|start| format!("iifname \"{start}*\" accept"));
    rules.extend(
        ours.iter().map(|name| format!("iifname \"{name}\" accept; oifname \"{name}\" accept")),
    );
    rules.extend(runtimes);
    rules.extend(bridges.iter().map(|index| format!("iif {index} oif != {index} drop")));
    // With br_netfilter, what a bridge merely carries comes this way too.
    rules.push("meta iifkind \"bridge\" meta oifkind \"bridge\" accept".into());
    let hook = "type filter hook forward priority -4;";
    let with = |rules| format!("table {TABLE} {{ chain forwarding {{ {hook} {rules} }}; }}");
    let (empty, full) = (with(String::new()), with(rules.join("; ") + "; drop;"));
    format!("{empty}; flush table {TABLE}; {full}")
}

fn nft(node: &LinuxHost, script: &str) -> Result<(), Fault> {
    let program = node::program("nft", "nftables")?;
    let script = format!("{script}\n");
    node.enter(|| node::run(Command::new(program).args(["--file", "-"]), script.as_bytes()))
        .map(drop)
}

/// Outlasts a flush of the ruleset.
fn note(node: &LinuxHost) -> PathBuf {
    node.dir.join("forwarding.json")
}

fn is_noted(node: &LinuxHost) -> Result<bool, Fault> {
    notes::read::<String>(&note(node))?.map_or(Ok(false), |noted| Ok(noted == lifetime(node)?))
}

/// The switch is set anew with each boot, and for each network namespace.
fn lifetime(node: &LinuxHost) -> Result<String, Fault> {
    let namespace = || fs::metadata("/proc/thread-self/ns/net");
    let namespace =
        node.enter(|| namespace().map_err(|it| failed("find the network namespace", it)))?;
    Ok(format!("{} {}", *BOOT, namespace.ino()))
}

/// Whether [`TABLE`] is in force. A kernel with no nftables has none.
fn has_table(node: &LinuxHost) -> Result<bool, Fault> {
    let table = || Netfilter::open()?.table(2, "delonix-routing");
    node.enter(|| Ok(table().is_ok_and(|table| table == TableState::Active)))
}
