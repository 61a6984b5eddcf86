//! What must hold of our parsers, whatever they are given. `./dev fuzz` looks for an input that
//! breaks it; `./dev test` only tries the seeds.

mod agent;
mod compose;
mod conditions;
mod firewall;
mod grants;
mod inventory;
mod keys;
mod kinds;
mod openapi;
mod references;
mod seeds;
mod templates;

// FileKey's formats look for this here.
use keys::format;

use std::borrow::Cow;

use delonix_yaml::{Source, YamlLimits};
use serde_json::Value;

pub struct Target {
    pub name: &'static str,
    /// Panics if a property does not hold.
    pub check: fn(&[u8]),
    pub seeds: fn() -> Vec<Vec<u8>>,
    /// Pieces of its syntax, between spaces.
    pub words: &'static str,
    /// The longest input, in bytes.
    pub longest: usize,
}

pub static TARGETS: [Target; 11] = [
    agent::TARGET,
    compose::TARGET,
    inventory::TARGET,
    keys::TARGET,
    openapi::TARGET,
    templates::TARGET,
    references::TARGET,
    conditions::TARGET,
    kinds::TARGET,
    grants::TARGET,
    firewall::TARGET,
];

/// Stands between the fields of an input. No UTF-8 has it.
const BETWEEN: u8 = 0xFF;

fn fields<const N: usize>(input: &[u8]) -> [Cow<'_, str>; N] {
    let mut parts = input.splitn(N, |&byte| byte == BETWEEN);
    [(); N].map(|()| String::from_utf8_lossy(parts.next().unwrap_or_default()))
}

fn input(fields: &[&str]) -> Vec<u8> {
    Vec::from_iter(fields.iter().map(|field| field.as_bytes())).join(&BETWEEN)
}

/// The documents that can be read.
fn documents(text: &[u8]) -> Vec<Value> {
    let Ok(source) = Source::decode("input", text.into()) else { return Vec::new() };
    let limits = YamlLimits { document_bytes: 1 << 16, ..YamlLimits::default() };
    delonix_yaml::parse(&source, &limits).flatten().map(|document| document.value).collect()
}

#[test]
fn every_target_has_seeds_and_holds_of_them() {
    for target in &TARGETS {
        let seeds = (target.seeds)();
        assert!(seeds.len() >= 4, "{} has {} seeds", target.name, seeds.len());
        seeds.iter().for_each(|seed| (target.check)(seed));
    }
}
