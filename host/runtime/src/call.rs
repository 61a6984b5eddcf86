//! A call from a guest to the host, and the phase that it is made in.

/// Each phase may do all that the ones before it may.
#[derive(Clone, Copy, Debug, PartialEq, PartialOrd)]
pub enum Phase {
    Describe,
    Load,
    Observe,
    Change,
}

/// The function that the host is calling.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Export {
    Describe,
    Desired,
    Lower,
    Upgrade,
    Admit,
    Actual,
    Presence,
    Logs,
    Follow,
    Exec,
    List,
    Converge,
    Remove,
    Control,
    Rotate,
}

impl Export {
    pub fn name(self) -> String {
        format!("{self:?}").to_lowercase()
    }

    pub(crate) fn phase(self) -> Phase {
        match self {
            Self::Describe => Phase::Describe,
            Self::Desired | Self::Lower | Self::Upgrade | Self::Admit => Phase::Load,
            Self::Actual | Self::Presence | Self::Logs | Self::Follow | Self::Exec | Self::List => {
                Phase::Observe
            }
            Self::Converge | Self::Remove | Self::Control | Self::Rotate => Phase::Change,
        }
    }
}

/// One call from a guest to the host.
#[derive(Clone, Copy)]
pub struct HostCall<'a> {
    /// Such as `files.write`.
    pub name: &'static str,
    /// Such as the path. May be empty.
    pub subject: &'a str,
    pub effect: Effect,
    /// How the operator can make it a read, if there is a way.
    pub remedy: Option<&'static str>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Effect {
    /// Changes nothing, and is allowed from this phase on.
    Read(Phase),
    Write,
}

impl<'a> HostCall<'a> {
    pub fn read(name: &'static str, subject: &'a str, from: Phase) -> Self {
        Self { name, subject, effect: Effect::Read(from), remedy: None }
    }

    /// A read that `desired` may make, to find a denial early.
    pub fn check(name: &'static str, subject: &'a str) -> Self {
        Self::read(name, subject, Phase::Load)
    }

    /// A read that is first allowed in `actual`, as most are.
    pub fn observe(name: &'static str, subject: &'a str) -> Self {
        Self::read(name, subject, Phase::Observe)
    }

    pub fn write(name: &'static str, subject: &'a str) -> Self {
        Self { name, subject, effect: Effect::Write, remedy: None }
    }
}
