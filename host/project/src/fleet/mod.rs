//! The project's machines: reaching them, and giving each its Kinds.

mod address;
mod deployment;
mod identities;

use std::collections::{HashMap, HashSet};
use std::net::Ipv4Addr;
use std::sync::Arc;

use delonix_manifest::{Description, Machines};
use delonix_model::{Code, Diagnostic, Key, Scrubber, check_name};
use delonix_remote::{Dialer, MachineFacts, RemoteMachine};
use serde_json::json;

pub use self::deployment::Deployment;
use crate::project::Project;

/// Clones share the connections.
#[derive(Clone, Default)]
pub struct Fleet {
    pub machines: Arc<[Arc<RemoteMachine>]>,
    /// Of each record, when the machines were last looked for. A resource that is made again has another.
    tokens: Arc<HashMap<Key, String>>,
}

impl Fleet {
    /// It connects to none yet.
    pub fn of(project: &Project, scrubber: &Arc<Scrubber>) -> Result<Self, Diagnostic> {
        let dialer = Arc::new(Dialer {
            project: project.dir.clone(),
            cache: project.cache_dir.clone(),
            scrubber: scrubber.clone(),
        });
        // Strangers' documents must not reach the project's machines.
        let all = project.config.machines.iter().filter(|_| !project.serves_strangers);
        let machines = all.map(|(name, config)| {
            check_name(name).and_then(|()| address::check(config)).map_err(|problem| {
                let place = project.config_place(&delonix_expr::child_pointer("/machines", name));
                Diagnostic::new(Code::BadConfig, format!("the machine `{name}`: {problem}"))
                    .at(place)
            })?;
            Ok(RemoteMachine::new(name.clone(), config.clone(), dialer.clone()).into())
        });
        Ok(Self { machines: machines.collect::<Result<_, Diagnostic>>()?, ..Self::default() })
    }

    pub fn is_empty(&self) -> bool {
        self.machines.is_empty()
    }

    /// Those that have one of these resources.
    fn having<'a>(&self, keys: impl Iterator<Item = &'a Key>) -> Vec<&Arc<RemoteMachine>> {
        let names = HashSet::<_>::from_iter(keys.filter_map(Key::machine));
        self.machines.iter().filter(|it| names.contains(&*it.name)).collect()
    }

    /// An error for each that has never answered, which may be why a document has failed.
    pub fn unseen(&self) -> Vec<Diagnostic> {
        let unseen = self.machines.iter().filter(|it| it.identity().is_none() && !it.is_unmade());
        let error = |name, why| {
            Diagnostic::new(
                Code::Unreachable,
                format!("{name} has no facts, since it has never answered: {why}"),
            )
        };
        unseen.filter_map(|it| Some(error(&it.name, it.problem()?))).collect()
    }

    /// A warning for each that is down, and has none of these resources to show it.
    pub fn silent_beside<'a>(&self, keys: impl Iterator<Item = &'a Key>) -> Vec<Diagnostic> {
        let mut down = Vec::from_iter(self.machines.iter().filter(|it| it.is_down()));
        if !down.is_empty() {
            let told = HashSet::<_>::from_iter(keys.filter_map(Key::machine));
            down.retain(|it| !told.contains(&*it.name));
        }
        let warning = |it: &Arc<RemoteMachine>| {
            let why = it.problem().unwrap_or_default();
            Diagnostic::new(
                Code::Unreachable,
                format!("the machine {} does not answer: {why}", it.name),
            )
        };
        down.into_iter().map(warning).collect()
    }

    /// As documents see them. If they were not asked, all have the facts of this machine.
    pub async fn describe(&self, project: &Project) -> Machines {
        let mut own = MachineFacts::gather().await;
        if own.addresses.is_empty() {
            // Documents count on a machine to have one. This is of RFC 5737, for examples.
            own.addresses.push(Ipv4Addr::new(192, 0, 2, 1).into());
        }
        let own = json!(own);
        let describe = |machine: &Arc<RemoteMachine>| Description {
            name: machine.name.clone(),
            labels: machine.config.labels.clone(),
            vars: machine.config.vars.clone().into(),
            facts: match machine.was_tried() {
                true => machine.identity().map(|it| json!(it.facts)),
                false => Some(own.clone()),
            },
            is_unmade: machine.is_unmade(),
        };
        Machines::new(
            self.machines.iter().map(describe).collect(),
            project.config.groups.clone(),
            &own,
        )
    }
}
