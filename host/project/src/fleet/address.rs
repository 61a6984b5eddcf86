//! Machines whose `ssh`, `hostKey` or `connect` holds an output.

use std::collections::BTreeSet;
use std::sync::Arc;

use delonix_engine::Whereabouts;
use delonix_expr::{Failure, Reference, Resolved, references, settle};
use delonix_model::{Key, Record, clip};
use delonix_remote::{MachineConfig, NoAddress, RemoteMachine};
use delonix_state::Snapshot;
use serde_json::Value;

use super::Fleet;
use crate::project::Project;

const LONGEST: usize = 16 << 10;

/// Looks an output up.
pub type Locate<'a> = &'a dyn Fn(&Reference) -> Result<Whereabouts, Failure>;

/// Any other `${…}` is left for a shell.
fn has_output(text: &str) -> bool {
    text.contains("${ref.") || text.contains("${ref[")
}

fn outputs_in(config: &MachineConfig) -> BTreeSet<Reference> {
    let mut all = BTreeSet::new();
    for text in config.ssh.iter().chain(&config.host_key).chain(&config.connect) {
        if has_output(text) {
            references(&text.as_str().into(), &["ref"], &mut |it, _| _ = all.insert(it.clone()));
        }
    }
    all
}

/// What can be said of an entry before its outputs are known.
pub(super) fn check(config: &MachineConfig) -> Result<(), String> {
    if config.connect.first().is_some_and(|it| has_output(it)) {
        return Err("no output may choose the program that `connect` runs".into());
    }
    let mut reference = None;
    references(&config.vars.clone().into(), &["ref", "secret", "var"], &mut |it, _| {
        reference = Some(it.to_string())
    });
    if let Some(reference) = reference {
        return Err(format!(
            "its `vars` hold {reference}, and are not filled in; use that in the document itself"
        ));
    }
    let mut known = config.clone();
    let is_open = |text: &String| {
        let later =
            settle(text.as_str().into(), &["ref"], LONGEST, &mut |_, _| Ok(Resolved::Later));
        later.map(drop).map_err(|why| why.to_string())
    };
    let texts = config.ssh.iter().chain(&config.host_key).chain(&config.connect);
    texts.filter(|it| has_output(it)).try_for_each(is_open)?;
    known.ssh = known.ssh.map(|it| if has_output(&it) { "later".into() } else { it });
    known.host_key.take_if(|it| has_output(it) && config.ssh.is_some());
    Ok(known.check()?)
}

/// A Kind gives the value, and a server may have given it to the Kind. It must not become an
/// option, or a command of the shell that a `ProxyCommand` or `connect` starts.
fn is_plain(text: &str) -> bool {
    !text.starts_with('-')
        && !text.is_empty()
        && text.chars().all(|c| c.is_ascii_alphanumeric() || "._:@/[]-".contains(c))
}

/// Also gives the resources that the outputs come of.
fn fill(config: &MachineConfig, locate: Locate) -> (Result<MachineConfig, NoAddress>, Vec<Key>) {
    let (mut config, mut makers, mut lack) = (config.clone(), BTreeSet::new(), None);
    let words = config.ssh.iter_mut().chain(&mut config.connect).map(|it| (it, true));
    let texts = words.chain(config.host_key.iter_mut().map(|it| (it, false)));
    for (text, is_word) in texts.filter(|(text, _)| has_output(text)) {
        let mut resolve = |reference: &Reference, _: &str| {
            let unusable = |why| format!("{reference} cannot be used: {why}");
            let Whereabouts { value, makers: own } = locate(reference).map_err(unusable)?;
            makers.extend(own);
            let Some(value) = value else { return Ok(Resolved::Later) };
            let shown = value.as_str().map_or_else(|| value.to_string(), Into::into);
            match is_word && (value.is_null() || value.is_array() || !is_plain(&shown)) {
                true => {
                    Err(format!("{reference} is {:?}, which is no address", clip(&shown)).into())
                }
                false => Ok(Resolved::Value(value)),
            }
        };
        match settle(text.as_str().into(), &["ref"], LONGEST, &mut resolve) {
            Ok(Resolved::Value(Value::String(filled))) => *text = filled,
            Ok(Resolved::Value(other)) => *text = other.to_string(),
            Ok(_) => _ = lack.get_or_insert(NoAddress::Unmade),
            Err(why) => lack = Some(NoAddress::Unusable(why.to_string())),
        }
    }
    let lack = lack.or_else(|| Some(NoAddress::Unusable(config.check().err()?.into())));
    (lack.map_or(Ok(config), Err), makers.into_iter().collect())
}

impl Fleet {
    /// The same, where each machine that needs an output is yet to be made.
    pub fn awaiting_outputs(&self) -> Self {
        self.with(|it| {
            (!outputs_in(&it.config).is_empty()).then(|| it.at(Err(NoAddress::Unmade), Vec::new()))
        })
    }

    /// Whether a record is of a machine that the stack has since made again. Its resource went with the old one.
    pub fn has_outlived(&self, key: &Key, record: &Record) -> bool {
        let is_another = |it: &Arc<RemoteMachine>| {
            key.machine() == Some(&it.name)
                && !it.makers.is_empty()
                && it.problem().is_none()
                && record.scope != it.id()
        };
        !record.unowned && key.machine().is_some() && self.machines.iter().any(is_another)
    }

    pub fn has_unmade(&self) -> bool {
        self.machines.iter().any(|it| it.is_unmade())
    }

    /// The same, with those of its unmade machines that can now be found.
    pub fn located(&self, snapshot: &Snapshot, locate: Locate) -> Self {
        let records = snapshot.records.iter().filter(|(_, record)| !record.token.is_empty());
        let tokens = records.map(|(key, record)| (key.clone(), record.token.to_string())).collect();
        let find = |machine: &RemoteMachine| {
            let (address, makers) = machine.is_unmade().then(|| fill(&machine.config, locate))?;
            Some(machine.at(address, makers))
        };
        Self { tokens: Arc::new(tokens), ..self.with(find) }
    }

    /// The same, where those that the stack has just made and that do not answer yet are untried.
    pub fn trying_again(&self, new: &[String]) -> Option<Self> {
        let is_late = |it: &RemoteMachine| it.is_down() && new.contains(&it.name);
        let again = |it: &RemoteMachine| {
            is_late(it).then(|| it.at(Ok(it.config.clone()), it.makers.clone()))
        };
        self.machines.iter().any(|it| is_late(it)).then(|| self.with(again))
    }

    fn with(&self, replacement: impl Fn(&RemoteMachine) -> Option<RemoteMachine>) -> Self {
        let machines = self.machines.iter().map(|it| replacement(it).map_or(it.clone(), Arc::new));
        Self { machines: machines.collect(), tokens: self.tokens.clone() }
    }
}

impl Project {
    /// The outputs that say where its machines are.
    pub(crate) fn machine_outputs(&self) -> BTreeSet<Reference> {
        self.config.machines.values().flat_map(outputs_in).collect()
    }
}
