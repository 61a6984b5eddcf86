//! The project's machines: reaching them, and giving each its Kinds.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use delonix_engine::blocking;
use delonix_local::{Authority, GrantedPaths, RunContext};
use delonix_manifest::{Description, Machines};
use delonix_model::{
    Code, Diagnostic, Effects, Fault, Kind, Records, Schema, Scrubber, check_name,
};
use delonix_remote::{MachineFacts, MachineIdentity, Placement, RemoteMachine, RunSettings, place};
use futures::future::join_all;
use serde_json::json;

use crate::catalogue::Entry;
use crate::project::Project;

/// The space of records that holds, by name, who each machine was at the last apply.
const IDENTITIES: &str = "/machines";

/// Clones share the connections.
#[derive(Clone, Default)]
pub struct Fleet(pub Arc<[Arc<RemoteMachine>]>);

/// The machines in one run.
#[derive(Default)]
pub struct Deployment(Vec<(Arc<RemoteMachine>, Arc<RunSettings>)>);

fn unusable(fault: Fault) -> Diagnostic {
    Diagnostic::new(Code::StateUnusable, fault.message)
}

impl Fleet {
    /// It connects to none yet.
    pub fn of(project: &Project, scrubber: &Arc<Scrubber>) -> Result<Self, Diagnostic> {
        // Strangers' documents must not reach the project's machines.
        let all = project.config.machines.iter().filter(|_| !project.serves_strangers);
        let machines = all.map(|(name, config)| {
            let checked = check_name(name).and_then(|()| Ok(config.check()?));
            checked.map_err(|problem| {
                let place = project.config_place(&delonix_expr::child_pointer("/machines", name));
                Diagnostic::new(Code::BadConfig, format!("the machine `{name}`: {problem}"))
                    .at(place)
            })?;
            Ok(RemoteMachine::new(
                name.clone(),
                config.clone(),
                project.dir.clone(),
                scrubber.clone(),
            )
            .into())
        });
        machines.collect::<Result<_, _>>().map(Self)
    }

    /// Connects to all that it is not connected to. One that does not answer is no error here.
    pub async fn reach(&self, records: Arc<dyn Records>, rehome: bool) -> Result<(), Diagnostic> {
        let stored = HashMap::<_, _>::from_iter(
            blocking(move || records.list(IDENTITIES, "").map_err(unusable)).await?,
        );
        let remembered = |name: &str| stored.get(name).and_then(|it| serde_json::from_str(it).ok());
        join_all(self.0.iter().map(|it| it.reach(remembered(&it.name)))).await;
        let mut names = HashMap::new();
        for machine in self.0.iter().filter(|it| it.problem().is_none()) {
            if let Some(other) = names.insert(machine.id(), &machine.name) {
                let message = format!(
                    "{other} and {} are one machine: they have the same /etc/machine-id",
                    machine.name
                );
                return Err(Diagnostic::new(Code::BadConfig, message).help(
                    "take one out; if they are clones of one image, empty that file on one, and run `systemd-machine-id-setup`",
                ));
            }
        }
        let is_another = |it: &&Arc<RemoteMachine>| {
            remembered(&it.name).is_some_and(|was: MachineIdentity| was.id != it.id())
        };
        match self.0.iter().find(is_another).filter(|_| !rehome) {
            Some(machine) => {
                let message =
                    format!("{} now leads to another machine than at the last apply", machine.name);
                Err(Diagnostic::new(Code::ScopeChanged, message)
                    .help("mend its address; if it has been rebuilt, apply with `--rehome`"))
            }
            None => Ok(()),
        }
    }

    /// For the runs in which a machine does not answer: other machines' documents may use its facts.
    pub async fn remember(&self, records: Arc<dyn Records>) -> Result<(), Diagnostic> {
        let fleet = self.clone();
        let remember = move || {
            for (name, identity) in
                fleet.0.iter().filter_map(|it| Some((&it.name, identity_of(it)?)))
            {
                let (old, new) =
                    (records.get(IDENTITIES, name)?, Some(json!(identity).to_string()));
                if old != new {
                    records.swap(IDENTITIES, name, old.as_deref(), new.as_deref())?;
                }
            }
            Ok(())
        };
        blocking(move || remember().map_err(unusable)).await
    }

    /// An error for each that has never answered, which may be why a document has failed.
    pub fn unseen(&self) -> Vec<Diagnostic> {
        let unseen = self.0.iter().filter(|it| identity_of(it).is_none());
        let error = |name, why| {
            Diagnostic::new(
                Code::Unreachable,
                format!("{name} has no facts, since it has never answered: {why}"),
            )
        };
        unseen.filter_map(|it| Some(error(&it.name, it.problem()?))).collect()
    }

    /// As documents see them. If they were not asked, all have the facts of this machine.
    pub async fn describe(&self) -> Machines {
        let own = json!(MachineFacts::gather().await);
        let describe = |machine: &Arc<RemoteMachine>| Description {
            name: machine.name.clone(),
            labels: machine.config.labels.clone(),
            vars: machine.config.vars.clone().into(),
            facts: machine
                .identity
                .get()
                .map_or(Some(own.clone()), |it| it.as_ref().map(|it| json!(it.facts))),
        };
        Machines::new(self.0.iter().map(describe).collect(), &own)
    }

    pub fn deploy(&self, project: &Project, run: &RunContext) -> Deployment {
        static RUNS: AtomicU64 = AtomicU64::new(0);
        let (number, config) = (RUNS.fetch_add(1, Relaxed), &project.config);
        // A machine may be the controller itself, where one file must not have two owners under two names.
        let (state, own_id) =
            (project.state().map(|it| it.files()).unwrap_or_default(), run.node.id());
        let own = Vec::from_iter(state.into_iter().chain([project.dir.clone()]));
        let settings = |machine: &Arc<RemoteMachine>| RunSettings {
            number,
            stack: run.stack.clone(),
            off_limits: own.iter().filter(|_| machine.id() == own_id).cloned().collect(),
            limits: config.limits.sandbox(),
            programs: config.programs.clone(),
            granted_paths: GrantedPaths::of(
                config.grants.values().chain(machine.config.grants.values()),
            ),
        };
        Deployment(self.0.iter().map(|it| (it.clone(), settings(it).into())).collect())
    }
}

pub fn identity_of(machine: &RemoteMachine) -> Option<&MachineIdentity> {
    machine.identity.get()?.as_ref()
}

impl Deployment {
    /// The Kind on each machine. None for one that belongs at the controller.
    pub fn place(
        &self,
        entry: &Entry,
        usual: &Authority,
        schema: &Arc<Schema>,
        run: &Arc<RunContext>,
    ) -> Result<BTreeMap<String, Arc<Kind>>, Fault> {
        let (component, mut placed) = (&entry.component, BTreeMap::new());
        let stays =
            delonix_local::effects_of(component).contains(Effects::REMOTE) || component.is_policy();
        if self.0.is_empty() || stays || entry.facts().form.behaviour().is_none() {
            return Ok(placed);
        }
        let bind = |authority: &Authority| {
            delonix_local::bind(component, schema.clone(), authority, run).map(Arc::new)
        };
        let plain = bind(usual)?;
        for (machine, settings) in &self.0 {
            let own = [&entry.facts().kind]
                .into_iter()
                .chain(&entry.package)
                .find_map(|it| machine.config.grants.get_key_value(it));
            let authority = own.map_or(Authority { ..*usual }, |(grantee, grant)| Authority {
                grant,
                grantee,
                is_default: false,
            });
            let here = if own.is_some() { bind(&authority)? } else { plain.clone() };
            let placement =
                Placement { machine, component, authority, here, run, settings: settings.clone() };
            placed.insert(machine.name.clone(), place(placement).into());
        }
        Ok(placed)
    }
}
