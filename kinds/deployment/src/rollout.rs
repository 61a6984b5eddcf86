//! Bringing a Deployment's pods to its template. Each step looks at the pods, so a run that dies loses nothing.

use std::time::Duration;

use delonix_sdk::containers::Labels;
use delonix_sdk::prelude::*;
use delonix_shared_workload::{Resume, fetch_images, networks, notes, readiness};

use crate::Strategy;
use crate::replicas::{REVISION, Replica, Replicas, SPARE};

/// How long a pod with no probe must live, before it counts as ready.
const TRIAL: Duration = Duration::from_secs(1);

impl Replicas<'_> {
    pub fn converge(&self, resume: Resume) -> Result<()> {
        let (key, workload) = (&self.whole.key, &self.whole.workload);
        if resume == Resume::None && self.is_stopped()? {
            return Ok(());
        }
        self.whole.require_inputs()?;
        fetch_images(workload, &[])?;
        let networks = workload.network_keys();
        // Only one that never came up gets here with other Networks.
        if networks::noted(key)? != networks {
            self.remove()?;
            networks::note(key, &networks)?;
        }
        // Services have forgotten those that an earlier change has parked, unless it was cut short.
        for replica in
            self.surplus()?.iter().rev().take_while(|it| it.is_parked() && !self.target.interrupted)
        {
            self.remove_one(&replica.instance.key, &networks)?;
        }
        let spare = self.replica(SPARE)?;
        if !spare.is_serving() {
            self.park(&spare)?;
        }

        let all = self.replicas()?;
        let (current, stale): (Vec<_>, Vec<_>) =
            all.iter().partition(|it| it.is_current && resume != Resume::All);
        current.into_iter().try_for_each(|replica| self.repair(replica, resume))?;
        self.replace(stale, spare, resume)?;
        self.front(&self.replicas()?)?.map_or(Ok(()), |front| front.put())?;
        for replica in self.surplus()?.iter().chain([&self.replica(SPARE)?]) {
            self.park(replica)?;
            // Their logs would outlive the secrets in them.
            let mut containers = replica.pod.iter().flat_map(|pod| &pod.containers);
            containers.try_for_each(|it| {
                containers::remove(&replica.instance.name(), &it.name, Duration::ZERO)
            })?;
        }
        Ok(())
    }

    fn replace(&self, stale: Vec<&Replica>, spare: Replica, resume: Resume) -> Result<()> {
        let usual = if self.whole.workload.is_on_host() {
            Strategy::Recreate
        } else {
            Strategy::RollingUpdate
        };
        let strategy = self.target.spec.strategy.unwrap_or(usual);
        if strategy == Strategy::Recreate {
            let old = self.surplus()?;
            let others =
                old.iter().chain([&spare]).filter(|_| stale.iter().any(|it| it.pod.is_some()));
            stale
                .iter()
                .copied()
                .filter(|it| it.pod.is_some())
                .chain(others)
                .try_for_each(|it| self.park(it))?;
            return self.launch(&stale);
        }
        let (serving, down): (Vec<_>, Vec<_>) = stale.into_iter().partition(|it| it.is_serving());
        let surges = strategy == Strategy::RollingUpdate && !serving.is_empty();
        // The spare tries the template first, unless it stands in for a replica that is down.
        let stands_in = spare.is_serving();
        if surges && !stands_in {
            self.launch(&[&spare])?;
        }
        self.launch(&down)?;
        if surges && stands_in && (!spare.is_current || resume == Resume::All) {
            self.launch(&[&spare])?;
        }
        serving.iter().try_for_each(|replica| self.launch(&[replica]))
    }

    /// Starts new pods in these places, side by side. If one fails, those that are not yet ready are parked.
    fn launch(&self, replicas: &[&Replica]) -> Result<()> {
        let workload = &self.whole.workload;
        let is_probed =
            workload.readiness.is_some() || workload.members.iter().any(|it| it.is_probed());
        let least = if is_probed { Duration::ZERO } else { TRIAL };
        let trial = self
            .target
            .spec
            .min_ready_seconds
            .map_or(least, |seconds| Duration::from_secs(seconds.into()));
        let mut begun = Vec::new();
        let mut launch = || {
            for replica @ Replica { instance, pod, .. } in replicas {
                if pod.is_some() {
                    self.stop(replica)?;
                    containers::set_labels(&instance.name(), None, &Labels::new())?;
                }
                let placed = instance.place()?;
                let started = containers::drain(&instance.name(), Duration::ZERO)
                    .and_then(|()| instance.start(&placed, Resume::All));
                begun.push((instance, placed));
                started?;
            }
            let names = Vec::from_iter(workload.members.iter().map(|it| it.spec.name.clone()));
            if !trial.is_zero() && !begun.is_empty() {
                begun.iter().try_for_each(|(it, _)| {
                    readiness::wait(&it.name(), workload, &names).map(drop)
                })?;
                context::sleep(trial);
            }
            while let Some((instance, placed)) = begun.first() {
                let (name, wiring) = (instance.name(), placed.wiring.as_ref());
                readiness::wait(&name, workload, &names)?;
                containers::set_labels(
                    &name,
                    None,
                    &Labels::from([(REVISION.into(), self.revision(instance, wiring)?)]),
                )?;
                containers::admit(&name)?;
                begun.remove(0);
            }
            Ok(())
        };
        launch().inspect_err(|_| {
            for (instance, _) in &begun {
                if containers::stop_pod(&instance.name(), workload.grace()).is_err() {
                    context::warn(format!(
                        "{} never came up, and could not be stopped",
                        instance.name()
                    ));
                }
            }
        })
    }

    /// For one that is current: what is lost is put back, and a reload is signalled.
    fn repair(&self, replica: &Replica, resume: Resume) -> Result<()> {
        let Replica { instance, pod, .. } = replica;
        let is_stopped = pod
            .iter()
            .flat_map(|pod| &pod.containers)
            .any(|it| notes::is_stopped(it) || !it.is_running() && resume == Resume::Ended);
        if replica.drift()?.is_none()
            && instance.workload.signal.is_none()
            && !(is_stopped && resume != Resume::None)
        {
            return Ok(());
        }
        let placed = instance.place()?;
        let started = instance.start(&placed, resume)?;
        readiness::wait(&instance.name(), &instance.workload, &started)?;
        instance.admit(placed.wiring.as_ref())
    }

    fn stop(&self, replica: &Replica) -> Result<()> {
        let (name, grace) = (replica.instance.name(), self.whole.workload.grace());
        containers::drain(&name, if replica.is_serving() { grace } else { Duration::ZERO })?;
        containers::stop_pod(&name, grace)
    }

    /// Also gives it its address and its rules, if it lacks them.
    fn park(&self, replica: &Replica) -> Result<()> {
        let is_placed = match &replica.wiring {
            Some(wiring) => wiring.front_drift()?.is_none(),
            None => self.whole.workload.network_key().is_none(),
        };
        if replica.pod.is_none() || !is_placed {
            replica.instance.place()?;
        } else if replica.is_parked() {
            return Ok(());
        }
        self.stop(replica)
    }
}
