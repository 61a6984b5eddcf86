//! The optional exports by which an operator looks after a resource.

pub use crate::bindings::control::Action as ControlAction;
use crate::bindings::{control, exec, follow, logs, rotate, types};
use crate::export::{Answer, Reconciles, answer};
use crate::{Kind, Result, Target};

/// A Kind that answers `delonix-host logs`. Export it with `export_kind!(Name, logs)`.
pub trait Logs: Kind {
    /// The last `tail` lines that the resource has printed, or all that are kept.
    fn logs(target: &Target<Self>, tail: Option<u32>) -> Result<String>;
}

/// A Kind that answers `delonix-host logs --follow`. Export it with `export_kind!(Name, follow)`.
pub trait Follow: Kind {
    /// The whole lines that have come since `cursor`, and the next cursor, which may be any text.
    /// With no cursor, the last `tail` lines.
    fn follow(
        target: &Target<Self>,
        cursor: Option<&str>,
        tail: Option<u32>,
    ) -> Result<(String, String)>;
}

/// A Kind that answers `start`, `stop` and `restart`. Export it with `export_kind!(Name, control)`.
pub trait Control: Kind {
    /// What was stopped stays so, and is no drift, until it is started or its document changes.
    fn control(target: &Target<Self>, action: ControlAction) -> Result<()>;
}

/// A Kind that answers `delonix-host exec`. Export it with `export_kind!(Name, exec)`.
pub trait Exec: Kind {
    /// Says where the operator's command is to run, by calling [`containers::enter`](crate::containers::enter)
    /// or [`units::enter`](crate::units::enter). `part` is what `--container` names.
    fn exec(target: &Target<Self>, part: Option<&str>) -> Result<()>;
}

/// A Kind that answers `delonix-host secret rotate`. Export it with `export_kind!(Name, rotate)`.
pub trait Rotate: Kind {
    /// Gives a key a new value, and keeps the old one under [`secrets::previous`](crate::secrets::previous).
    fn rotate(target: &Target<Self>, key: &str) -> Result<()>;
}

impl<K: Logs> logs::Guest for Reconciles<K> {
    fn logs(target: types::Target, tail: Option<u32>, _: String) -> Answer<String> {
        answer(|| K::logs(&Target::from_wire(target)?, tail))
    }
}

impl<K: Follow> follow::Guest for Reconciles<K> {
    fn follow(
        target: types::Target,
        cursor: Option<String>,
        tail: Option<u32>,
        _: String,
    ) -> Answer<(String, String)> {
        answer(|| K::follow(&Target::from_wire(target)?, cursor.as_deref(), tail))
    }
}

impl<K: Control> control::Guest for Reconciles<K> {
    fn control(target: types::Target, action: ControlAction, _: String) -> Answer<()> {
        answer(|| K::control(&Target::from_wire(target)?, action))
    }
}

impl<K: Exec> exec::Guest for Reconciles<K> {
    fn exec(target: types::Target, part: Option<String>, _: String) -> Answer<()> {
        answer(|| K::exec(&Target::from_wire(target)?, part.as_deref()))
    }
}

impl<K: Rotate> rotate::Guest for Reconciles<K> {
    fn rotate(target: types::Target, key: String, _: String) -> Answer<()> {
        answer(|| K::rotate(&Target::from_wire(target)?, &key))
    }
}
