//! That each name still leads to its machine, and that the stack's name there is this state's.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use delonix_engine::blocking;
use delonix_model::{Code, Diagnostic, Errors, Fault, Key, Records, refuse_any};
use delonix_remote::{MachineIdentity, RemoteMachine};
use futures::future::join_all;
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::Fleet;

/// The space of records that holds each [`KnownMachine`], by its name.
const SPACE: &str = "/machines";
/// The record there that tells this state from others. No machine has such a name.
const OWNER: &str = "/owner";

/// Who a machine was at the last apply.
#[derive(Serialize, Deserialize)]
struct KnownMachine {
    #[serde(flatten)]
    identity: MachineIdentity,
    /// Those of the records of its makers.
    #[serde(default)]
    tokens: Vec<String>,
}

impl KnownMachine {
    fn among(stored: &HashMap<String, String>, machine: &RemoteMachine) -> Option<Self> {
        serde_json::from_str(stored.get(&machine.name)?).ok()
    }
}

fn unusable(fault: Fault) -> Diagnostic {
    Diagnostic::new(Code::StateUnusable, fault.message)
}

async fn stored(records: &Arc<dyn Records>) -> Result<HashMap<String, String>, Diagnostic> {
    let records = records.clone();
    Ok(blocking(move || records.list(SPACE, "").map_err(unusable)).await?.into_iter().collect())
}

impl Fleet {
    /// Connects to all that it is not connected to. One that does not answer is no error here.
    pub async fn reach(&self, records: &Arc<dyn Records>, rehome: bool) -> Result<(), Diagnostic> {
        let (stored, tokens) =
            (stored(records).await?, HashSet::<_>::from_iter(self.tokens.values()));
        let remembered = |machine: &RemoteMachine| {
            let known = KnownMachine::among(&stored, machine)?;
            // The stack has made it again, so it is meant to be another.
            let is_remade =
                !machine.makers.is_empty() && known.tokens.iter().any(|it| !tokens.contains(it));
            (!is_remade).then_some(known.identity)
        };
        join_all(self.machines.iter().map(|it| it.reach(remembered(it)))).await;
        let mut names = HashMap::new();
        for machine in self.machines.iter().filter(|it| it.problem().is_none()) {
            let name = &machine.name;
            if let Some(other) = names.insert(machine.id(), name) {
                let message = format!(
                    "{other} and {name} are one machine: they have the same /etc/machine-id"
                );
                return Err(Diagnostic::new(Code::BadConfig, message).help(
                    "take one out; if they are clones of one image, empty that file on one, and run `systemd-machine-id-setup`",
                ));
            } else if !rehome && remembered(machine).is_some_and(|was| was.id != machine.id()) {
                let message = format!("{name} now leads to another machine than at the last apply");
                return Err(Diagnostic::new(Code::ScopeChanged, message)
                    .help("mend its address; if it has been rebuilt, apply with `--rehome`"));
            }
        }
        Ok(())
    }

    /// Refuses if another state has a stack of this name on a machine of these resources.
    pub async fn check_owner<'a>(
        &self,
        records: &Arc<dyn Records>,
        stack: &str,
        keys: impl Iterator<Item = &'a Key>,
    ) -> Result<(), Errors> {
        let (machines, own) = (self.having(keys), stored(records).await?.remove(OWNER));
        let is_taken =
            |it: &&Arc<RemoteMachine>| it.owner_of(stack).is_some_and(|it| Some(it) != own);
        let taken = Vec::from_iter(machines.into_iter().filter(is_taken).map(|it| &*it.name));
        let refusal = (!taken.is_empty()).then(|| {
            let message = format!("another state has a stack `{stack}` on {}", taken.join(", "));
            Diagnostic::new(Code::Conflict, message).help(
                "give this project a `stack` name of its own; if that state is gone, or this one is to take its place, apply with `--rehome`",
            )
        });
        refuse_any(refusal.into_iter().collect())
    }

    /// Before an apply: stores who each machine is, and claims the stack's name on those of these resources.
    pub async fn remember<'a>(
        &self,
        records: &Arc<dyn Records>,
        stack: &str,
        keys: impl Iterator<Item = &'a Key>,
    ) -> Result<(), Errors> {
        let (mut machines, mut old) = (self.having(keys), stored(records).await?);
        let owner = match old.get(OWNER) {
            Some(owner) => owner.clone(),
            None => format!(
                "{:016x}",
                getrandom::u64().map_err(|it| {
                    Diagnostic::new(Code::Unreadable, format!("no randomness: {it}"))
                })?
            ),
        };
        // One that does not answer is not known to be of its makers.
        let known =
            self.machines.iter().filter(|it| it.problem().is_none()).filter_map(|machine| {
                let tokens = machine.makers.iter().filter_map(|it| self.tokens.get(it).cloned());
                let mut known = KnownMachine {
                    identity: machine.identity()?.clone(),
                    tokens: tokens.collect(),
                };
                // Without the manifests, the makers behind a module's output are not known.
                if let Some(was) =
                    KnownMachine::among(&old, machine).filter(|_| known.tokens.is_empty())
                {
                    known
                        .tokens
                        .extend(was.tokens.into_iter().filter(|_| was.identity.id == machine.id()));
                }
                Some((machine.name.clone(), json!(known).to_string()))
            });
        let (new, records) =
            (Vec::from_iter(known.chain([(OWNER.into(), owner)])), records.clone());
        let store = move || {
            for (name, new) in new {
                let old = old.remove(&name);
                if old.as_ref() != Some(&new) {
                    records.swap(SPACE, &name, old.as_deref(), Some(&new))?;
                }
            }
            // Another pass of `watch` may have come first.
            records.get(SPACE, OWNER)
        };
        let owner = blocking(move || store().map_err(unusable)).await?;
        machines.retain(|it| it.problem().is_none() && it.owner_of(stack) != owner);
        let claimed = join_all(machines.iter().map(|it| it.claim(stack, owner.as_deref()))).await;
        // One whose connection is lost shows that at its first change.
        let failed = claimed.into_iter().zip(machines).filter(|(_, it)| it.problem().is_none());
        let error = |fault: Fault| Diagnostic::new(Code::Unreachable, fault.message);
        refuse_any(failed.filter_map(|(done, _)| done.err().map(error)).collect())
    }

    /// Frees the stack's name on each machine that has none of these resources. A failure only leaves it taken.
    pub async fn vacate<'a>(
        &self,
        records: &Arc<dyn Records>,
        stack: &str,
        keys: impl Iterator<Item = &'a Key>,
    ) {
        let in_use = HashSet::<_>::from_iter(keys.filter_map(Key::machine));
        let Some(own) = stored(records).await.ok().and_then(|mut it| it.remove(OWNER)) else {
            return;
        };
        let is_idle = |it: &&Arc<RemoteMachine>| {
            !in_use.contains(&*it.name) && it.owner_of(stack).as_ref() == Some(&own)
        };
        join_all(self.machines.iter().filter(is_idle).map(|it| it.claim(stack, None))).await;
    }
}
