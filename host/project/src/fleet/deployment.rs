//! The Kinds of one run, on each machine.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use delonix_local::{Authority, GrantedPaths, RunContext};
use delonix_model::{Fault, Kind};
use delonix_remote::{Placement, RemoteMachine, RunSettings, place};

use super::Fleet;
use crate::catalogue::Entry;
use crate::project::Project;

/// The machines in one run.
#[derive(Default)]
pub struct Deployment(Vec<(Arc<RemoteMachine>, Arc<RunSettings>)>);

impl Deployment {
    pub fn new(fleet: &Fleet, project: &Project, run: &RunContext) -> Self {
        static RUNS: AtomicU64 = AtomicU64::new(0);
        if fleet.is_empty() {
            return Self::default();
        }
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
        Self(fleet.machines.iter().map(|it| (it.clone(), settings(it).into())).collect())
    }

    /// The Kind on each machine; none for one that belongs at the controller. `bind` gives it here.
    pub fn place(
        &self,
        entry: &Entry,
        usual: Authority,
        run: &Arc<RunContext>,
        bind: impl Fn(&Authority) -> Result<Kind, Fault>,
    ) -> Result<BTreeMap<String, Arc<Kind>>, Fault> {
        let (component, mut placed) = (&entry.component, BTreeMap::new());
        if self.0.is_empty() || !delonix_local::can_be_away(component) {
            return Ok(placed);
        }
        let bound = |authority: Authority| Ok((Arc::new(bind(&authority)?), Arc::new(authority)));
        let usual = bound(usual)?;
        for (machine, settings) in &self.0 {
            let mut names = [&entry.facts().kind].into_iter().chain(&entry.package);
            let (here, authority) =
                match names.find_map(|it| machine.config.grants.get_key_value(it)) {
                    Some((grantee, grant)) => bound(Authority {
                        grant: grant.clone(),
                        grantee: grantee.clone(),
                        is_default: false,
                    })?,
                    None => usual.clone(),
                };
            let placement =
                Placement { machine, component, authority, here, run, settings: settings.clone() };
            placed.insert(machine.name.clone(), place(placement)?.into());
        }
        Ok(placed)
    }
}
