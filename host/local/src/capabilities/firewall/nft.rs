//! The program nft, spoken to in JSON.

use std::path::PathBuf;
use std::process::Command;

use delonix_linux::node::failed;
use delonix_linux::{LinuxHost, node};
use delonix_model::Fault;
use serde_json::{Value, json};

use super::frame::{Family, TABLE};
use super::ruleset::{NftListing, NftObject, Ruleset};

pub fn program() -> Result<PathBuf, Fault> {
    node::program("nft", "nftables")
}

fn run(node: &LinuxHost, arguments: &[&str], input: &[u8]) -> Result<Vec<u8>, Fault> {
    let program = program()?;
    let options = ["--json", "--numeric-protocol"];
    node.enter(|| node::run(Command::new(program).args(options).args(arguments), input))
}

/// Null if nft cannot tell.
pub fn list(node: &LinuxHost, arguments: &[&str]) -> Value {
    run(node, arguments, &[])
        .ok()
        .and_then(|it| serde_json::from_slice(&it).ok())
        .unwrap_or_default()
}

/// Our tables in these families.
pub fn read(node: &LinuxHost, families: &[Family]) -> Result<Ruleset, Fault> {
    let list = |arguments: &[&str]| -> Result<Vec<NftObject>, Fault> {
        let listing = serde_json::from_slice::<NftListing>(&run(node, arguments, &[])?);
        Ok(listing.map_err(|error| failed("read what nft lists", error))?.nftables)
    };
    let each = || {
        families.iter().try_fold(Vec::new(), |mut all, family| {
            all.extend(list(&["list", "table", family.name(), TABLE])?);
            Ok::<_, Fault>(all)
        })
    };
    // One run of nft cannot list two tables by name. And nft 1.0.6 breaks off its listing of the
    // ruleset at someone's table that has a flag.
    let listed = match families.len() {
        0 | 1 => each(),
        _ => list(&["--terse", "list", "ruleset"]).or_else(|_| each()),
    };
    Ok(Ruleset::read(families, listed?))
}

/// One transaction: all of it, or none.
pub fn write(node: &LinuxHost, commands: Vec<Value>) -> Result<(), Fault> {
    let input = json!({ "nftables": commands }).to_string();
    run(node, &["--file", "-"], input.as_bytes()).map(drop)
}
