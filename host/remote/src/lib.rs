//! Kinds on other machines.
//!
//! The controller starts an agent there, which binds and runs them as the controller does its own.
//! The agent trusts the controller. The controller does not trust the agent.

mod agent;
mod callback;
mod config;
mod connection;
mod facts;
mod kind;
mod launch;
mod machine;
mod payload;
mod sources;
mod vet;
mod wire;

/// The pure parts that `fuzz/` reaches. They are no part of this crate's API.
#[doc(hidden)]
pub mod fuzzing {
    pub use crate::vet::{observed, wanted};
    pub use crate::wire::{FromAgent, frame, read};
}

pub use self::agent::serve;
pub use self::config::MachineConfig;
pub use self::facts::{MachineFacts, MachineIdentity};
pub use self::kind::{Placement, place};
pub use self::launch::Dialer;
pub use self::machine::{NoAddress, RemoteMachine};
pub use self::wire::RunSettings;
