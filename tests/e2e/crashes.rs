//! Promise 5: killed at any instant, the next run finishes the job. Also what else befalls a run: a
//! full disk, damaged files and other runs.
//!
//! `DELONIX_CRASH_SEED` picks other instants, and `DELONIX_CRASH_ROUNDS` multiplies the kills.

mod campaign;
mod damage;
mod disks;
mod files;
mod modules;
mod networks;
mod power;
mod servers;
mod together;
pub mod tracer;

/// How often each campaign kills a run in each of its steps, for each of the three ways to go on.
const FILES: usize = 5;
const POWERDNS: usize = 2;
const TICKETS: usize = 2;
const NETWORKS: usize = 2;

/// The two Kinds of ticket have five steps each, and the others six.
const _: () = assert!(3 * (6 * (FILES + POWERDNS + NETWORKS) + 2 * 5 * TICKETS) >= 200);

const STATE: &str = ".delonix/state.db";

/// A number from the environment.
pub fn setting(name: &str, usual: usize) -> usize {
    std::env::var(name).map_or(usual, |text| text.parse().expect(name))
}
