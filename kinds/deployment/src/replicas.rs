//! A Deployment's pods as they are: `NAME/0`, `NAME/1` and so on, and a spare.
//!
//! Each keeps its address for its life, so Services and routes know them all before a rollout begins.
//! A pod that is not needed is *parked*: drained and stopped, with its address still held.

use std::fmt::Display;

use delonix_sdk::containers::Pod;
use delonix_sdk::firewall::Protocol;
use delonix_sdk::prelude::*;
use delonix_shared_workload::notes::{self, Notary};
use delonix_shared_workload::readiness::main_containers;
use delonix_shared_workload::wiring::{self, Front, Wiring};
use delonix_shared_workload::{self as workload, Instance, Readiness, Workload, networks, operate};

use crate::Deployment;

/// It is made first and removed last, so it shows that the Deployment is there.
pub const SPARE: &str = "next";
/// A pod's one label, set once it has come up.
pub const REVISION: &str = "revision";

pub struct Replicas<'a> {
    pub target: &'a Target<Deployment>,
    /// With the name, the ports and the aliases that they share.
    pub whole: Instance<'a>,
}

pub struct Replica<'a> {
    pub instance: Instance<'a>,
    pub pod: Option<Pod>,
    pub wiring: Option<Wiring>,
    /// It has come up as the template now is.
    pub is_current: bool,
}

impl Replica<'_> {
    pub fn is_serving(&self) -> bool {
        let is_ready = |pod: &Pod| {
            pod.containers.iter().any(|it| it.ready)
                && pod.containers.iter().all(|it| it.ready || !it.is_running())
        };
        self.pod.as_ref().is_some_and(|pod| pod.running && !pod.drained && is_ready(pod))
    }

    pub fn is_parked(&self) -> bool {
        self.pod.as_ref().is_some_and(|pod| pod.drained && !pod.running)
    }

    pub fn drift(&self) -> Result<Option<String>> {
        match &self.pod {
            Some(pod) if self.is_current => self.instance.drift(pod, self.wiring.as_ref()),
            Some(pod) if pod.running => Ok(Some("it is out of date".into())),
            _ => Ok(Some("it does not run".into())),
        }
    }
}

impl<'a> Replicas<'a> {
    pub fn of(target: &'a Target<Deployment>) -> Result<Self> {
        let mut whole = Instance::of(target, &target.spec.template)?;
        let workload = &mut whole.workload;
        workload.deadline_seconds = target.spec.progress_deadline_seconds;
        // With no word on readiness, a Pod must at least listen where it is sent traffic.
        if workload.readiness.is_none() && !workload.members.iter().any(|it| it.is_probed()) {
            let published =
                workload.ports.iter().find(|it| it.protocol == Protocol::Tcp).map(|it| it.inner);
            workload.readiness =
                workload.expose.or(published).map(|tcp| Readiness { tcp, timeout_seconds: None });
        }
        Ok(Self { target, whole })
    }

    pub fn instance(&self, which: impl Display) -> Instance<'a> {
        let Instance { key, workload, inputs } = &self.whole;
        let key = Key::new(&key.kind, format!("{}/{which}", key.name))
            .in_namespace(key.namespace.as_deref());
        Instance {
            key,
            workload: Workload { ports: Vec::new(), aliases: Vec::new(), ..workload.clone() },
            inputs,
        }
    }

    pub fn replica(&self, which: impl Display) -> Result<Replica<'a>> {
        let instance = self.instance(which);
        let (pod, wiring) = (operate::find(&instance.key)?, Wiring::find(&instance)?);
        let is_current = match pod
            .as_ref()
            .filter(|pod| pod.running && pod.containers.iter().all(|it| it.stale_mount.is_none()))
        {
            Some(pod) => {
                pod.labels.get(REVISION) == Some(&self.revision(&instance, wiring.as_ref())?)
            }
            None => false,
        };
        Ok(Replica { instance, pod, wiring, is_current })
    }

    /// Of all that takes a new pod to change.
    pub fn revision(&self, instance: &Instance, wiring: Option<&Wiring>) -> Result<String> {
        let (workload, mut fields) =
            (&self.whole.workload, notes::fields(&self.target.spec.template)?);
        let live = ["ports", "networkAlias", "expose", "reloadSignal", "imagePullSecrets"]
            .into_iter()
            .chain(workload.signal.map(|_| "reloadOn"));
        live.for_each(|name| drop(fields.remove(name)));
        let all =
            json!([fields, workload.readiness.as_ref().map(|it| it.tcp), instance.given(wiring)?]);
        Ok(Notary::of(&instance.name())?.digest(&all))
    }

    /// The key of a record, and a digest of the whole spec.
    fn reached(&self) -> Result<(String, String)> {
        let spare = self.instance(SPARE).name();
        let digest = Notary::of(&spare)?.digest(&notes::fields(&self.target.spec)?.into());
        Ok((spare, digest))
    }

    /// Whether the last change that ended well was to this spec.
    pub fn has_reached(&self) -> Result<bool> {
        self.reached().and_then(|(key, digest)| Ok(records::get(&key)? == Some(digest)))
    }

    pub fn note_reached(&self) -> Result<()> {
        self.reached().and_then(|(key, digest)| records::put(&key, &digest))
    }

    pub fn replicas(&self) -> Result<Vec<Replica<'a>>> {
        (0..self.target.spec.replicas).map(|number| self.replica(number)).collect()
    }

    /// Those that are left from a larger `replicas`. They are made from the lowest up, and removed from the highest down.
    pub fn surplus(&self) -> Result<Vec<Replica<'a>>> {
        let all = (self.target.spec.replicas..).map(|number| self.replica(number));
        all.take_while(|it| !it.as_ref().is_ok_and(|it| it.pod.is_none())).collect()
    }

    /// All that it has, whatever `replicas` says. The spare is last.
    fn keys(&self) -> Result<Vec<Key>> {
        let mut keys = Vec::new();
        while let key = self.instance(keys.len()).key
            && operate::find(&key)?.is_some()
        {
            keys.push(key);
        }
        keys.push(self.instance(SPARE).key);
        Ok(keys)
    }

    pub fn pods(&self) -> Result<Vec<Pod>> {
        self.keys()?.iter().filter_map(|key| operate::find(key).transpose()).collect()
    }

    /// `None` off a Network, and on a macvlan.
    pub fn front(&self, all: &[Replica]) -> Result<Option<Front>> {
        let spare =
            Wiring::find(&self.instance(SPARE))?.filter(|_| wiring::macvlan(&self.whole).is_none());
        Ok(spare.map(|spare| {
            let pods =
                Vec::from_iter(all.iter().filter_map(|it| it.wiring.as_ref()).chain([&spare]));
            Front::shared(&self.whole.key, &self.whole.workload, &pods)
        }))
    }

    /// By an operator. It then stays as it is, until `start` or a change of its spec.
    pub fn is_stopped(&self) -> Result<bool> {
        Ok(self.pods()?.iter().flat_map(|pod| &pod.containers).any(notes::is_stopped))
    }

    pub fn drift(&self) -> Result<Option<String>> {
        let (all, spare) = (self.replicas()?, self.replica(SPARE)?);
        for (number, replica) in all.iter().enumerate() {
            if let Some(drift) = replica.drift()? {
                return Ok(Some(format!("replica {number}: {drift}")));
            }
        }
        if !spare.is_parked() || !self.surplus()?.iter().all(Replica::is_parked) {
            return Ok(Some("it has more Pods than `replicas`".into()));
        }
        let drift = spare
            .wiring
            .as_ref()
            .map_or_else(|| Ok(wiring::lack(&self.whole.workload)), Wiring::front_drift)?;
        drift.map_or_else(|| self.front(&all)?.map_or(Ok(None), |it| it.drift()), |it| Ok(Some(it)))
    }

    pub fn with_outputs(&self, observed: Observed<Deployment>) -> Result<Observed<Deployment>> {
        let (count, spare) = (self.target.spec.replicas, Wiring::find(&self.instance(SPARE))?);
        let (mut wirings, mut running) = (Vec::new(), 0);
        for number in 0..count {
            wirings.extend(Wiring::find(&self.instance(number))?);
            let pod = operate::find(&self.instance(number).key)?;
            running +=
                u32::from(pod.is_some_and(|pod| pod.containers.iter().any(|it| it.is_running())));
        }
        let addresses = Vec::from_iter(wirings.iter().map(|it| it.address().to_string()));
        let is_routed = wiring::macvlan(&self.whole).is_none();
        let routed = wirings.iter().chain(&spare).filter(|_| is_routed);
        let routed =
            Fields::from_iter(routed.map(|it| (it.address().to_string(), it.link().into())));
        Ok((self
            .whole
            .workload
            .outputs()
            .into_iter()
            .fold(observed, |all, (name, it)| all.output(name, it)))
        .owner(&self.target.stack)
        .output("replicas", count)
        .output("running", running)
        .output("addresses", addresses)
        .output("routed", routed)
        .output("spare", spare.as_ref().map(|it| it.address().to_string()))
        .output("link", spare.as_ref().map(Wiring::link)))
    }

    pub fn status(&self) -> Result<Status> {
        if operate::find(&self.instance(SPARE).key)?.is_none() {
            return Ok(Status::Absent);
        }
        if self.is_stopped()? {
            return Ok(Status::Ready("stopped by an operator".into()));
        }
        let all = self.replicas()?;
        let pods = || all.iter().flat_map(|it| &it.pod);
        let containers =
            || pods().flat_map(|pod| main_containers(&self.whole.workload, pod)).map(|it| it.1);
        let ready = all.iter().filter(|it| it.is_serving()).count();
        let count = format!("{ready}/{} ready{}", all.len(), workload::restarts(pods()));
        let reason =
            self.drift()?.or_else(|| containers().find(|it| !it.ready).map(workload::describe));
        Ok(reason.map_or(Status::Ready(count.clone()), |reason| {
            Status::Pending(format!("{count}: {reason}"))
        }))
    }

    pub fn remove(&self) -> Result<()> {
        let (key, mut all) = (&self.whole.key, self.keys()?);
        let networks = networks::noted(key)?;
        if !networks.is_empty() {
            Front::remove(&self.whole.name(), networks.len())?;
        }
        // A run that was killed may have leased for one more.
        let spare = all.pop();
        all.push(self.instance(all.len()).key);
        all.iter().rev().chain(&spare).try_for_each(|pod| self.remove_one(pod, &networks))?;
        records::remove(&self.instance(SPARE).name())?;
        networks::note(key, &[])
    }

    /// Its record goes last, since that is how it is found.
    pub fn remove_one(&self, key: &Key, networks: &[Key]) -> Result<()> {
        let (name, grace) = (workload::pod_name(key), self.whole.workload.grace());
        containers::stop_pod(&name, grace)?;
        wiring::disconnect(key, networks)?;
        containers::remove_pod(&name, grace)
    }
}
