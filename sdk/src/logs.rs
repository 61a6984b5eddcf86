use crate::bindings::{logs, types};
use crate::export::{Reconciles, answer};
use crate::{Kind, Result, Target};

/// A Kind that answers `delonix-host logs`. Export it with `export_kind!(Name, logs)`.
pub trait Logs: Kind {
    /// The last `tail` lines that the resource has printed, or all that are kept.
    fn logs(target: &Target<Self>, tail: Option<u32>) -> Result<String>;
}

impl<K: Logs> logs::Guest for Reconciles<K> {
    fn logs(target: types::Target, tail: Option<u32>, _: String) -> Result<String, types::Error> {
        answer(|| K::logs(&Target::from_wire(target)?, tail))
    }
}
