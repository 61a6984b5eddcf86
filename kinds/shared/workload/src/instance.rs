//! One pod of a workload, and the steps that bring it up. Each step looks at the pod, so any may be repeated.

use delonix_sdk::Input;
use delonix_sdk::containers::{Container, Labels, Signal, Status as Life};
use delonix_sdk::prelude::*;

use crate::launch::Launch;
use crate::model::{Member, Pull, Workload, pod_name};
use crate::notes::{self, Notary};
use crate::observe::same_limits;
use crate::wiring::{self, Wiring};
use crate::{Reader, Shape, readiness};

pub struct Instance<'a> {
    pub key: Key,
    pub workload: Workload,
    pub inputs: &'a [Input],
}

/// A pod that has its namespaces and its place on its Networks.
pub struct Placed {
    pub wiring: Option<Wiring>,
    pub labels: Labels,
    /// Its namespaces are new.
    pub is_fresh: bool,
}

/// The containers to start even if they are as they should be.
#[derive(Clone, Copy, PartialEq)]
pub enum Resume {
    None,
    Stopped,
    Ended,
    All,
}

/// Pulls its images, except those that an Image among `pullers` pulls, perhaps with its own login.
pub fn fetch_images(workload: &Workload, pullers: &[Input]) -> Result<()> {
    let is_promised = |image: &str| {
        pullers.iter().any(|it| {
            it.key.kind == "Image" && it.outputs.get("pull").is_some_and(|it| it == image)
        })
    };
    for Member { spec, pull, .. } in
        workload.members.iter().filter(|it| !is_promised(&it.spec.image))
    {
        let image = &spec.image;
        match (pull, containers::find_image(image)?) {
            (Pull::IfNotPresent | Pull::Never, Some(_)) => {}
            (Pull::Never, None) => {
                return Err(Error::failed(format!(
                    "the machine lacks {image}, and `imagePullPolicy` is Never"
                )));
            }
            _ => {
                let mut logins = workload.logins.iter().map(String::as_str);
                let first = containers::pull(image, logins.next());
                logins.fold(first, |pulled, login| {
                    pulled.or_else(|_| containers::pull(image, Some(login)))
                })?;
            }
        }
    }
    Ok(())
}

impl<'a> Instance<'a> {
    pub fn of<S>(target: &'a Target<S>, shape: &impl Shape) -> Result<Self> {
        let workload = shape.workload(&target.key, &Reader::default())?;
        Ok(Self { key: target.key.clone(), workload, inputs: &target.inputs })
    }

    /// The name of its pod.
    pub fn name(&self) -> String {
        pod_name(&self.key)
    }

    pub(crate) fn launches(&self, wiring: Option<&Wiring>) -> Result<Vec<Launch>> {
        self.workload.members.iter().map(|member| Launch::of(member, self, wiring)).collect()
    }

    /// Fails if a Secret, a ConfigMap or a Volume is not there.
    pub fn require_inputs(&self) -> Result<()> {
        self.launches(None)?
            .into_iter()
            .find_map(|it| it.lacks)
            .map_or(Ok(()), |lack| Err(Error::failed(lack)))
    }

    /// What other resources give its containers.
    pub fn given(&self, wiring: Option<&Wiring>) -> Result<Value> {
        Ok(self.launches(wiring)?.into_iter().map(|it| it.inputs).collect())
    }

    pub fn place(&self) -> Result<Placed> {
        let (name, wiring) = (self.name(), Wiring::acquire(self)?);
        let mut spec = wiring::pod_spec(self, wiring.as_ref());
        if let Some(pod) = containers::get(&name)?.filter(|pod| pod.ours) {
            // What an init container has done goes with the namespaces.
            let stays = |it: &Container| {
                self.workload
                    .members
                    .iter()
                    .any(|own| own.spec.name == it.name && (pod.running || !own.is_init))
            };
            for stray in pod.containers.iter().filter(|it| !stays(it)) {
                containers::remove(&name, &stray.name, self.workload.grace())?;
            }
            // Those that the new namespaces stop have not ended by themselves.
            for container in pod.containers.iter().filter(|it| stays(it) && it.status == Life::Lost)
            {
                self.note(container, notes::LAUNCH, "")?;
            }
            spec.labels = pod.labels;
        }
        let is_fresh = containers::ensure_pod(&spec)?;
        wiring.iter().try_for_each(Wiring::connect)?;
        Ok(Placed { wiring, labels: spec.labels, is_fresh })
    }

    /// Brings each container to what is wanted, and gives the names of those that it started.
    pub fn start(&self, placed: &Placed, mut resume: Resume) -> Result<Vec<String>> {
        let name = self.name();
        let (found, notary) = (
            containers::get(&name)?.map(|pod| pod.containers).unwrap_or_default(),
            Notary::of(&name)?,
        );
        let mut started = Vec::new();
        for (member, launch) in
            self.workload.members.iter().zip(self.launches(placed.wiring.as_ref())?)
        {
            let own = found.iter().find(|it| it.name == member.spec.name);
            if !member.is_init {
                started.extend(
                    self.converge_container(&notary, launch, own, resume)?
                        .then(|| member.spec.name.clone()),
                );
                continue;
            }
            let digest = notary.digest(&launch.configuration());
            let current =
                own.filter(|it| resume != Resume::All && notes::has(it, notes::LAUNCH, &digest));
            if current.is_some_and(|it| it.status == Life::Exited(0)) {
                continue;
            }
            // One that a killed run has started is waited for.
            if !current.is_some_and(Container::is_running) {
                self.stop_where(|name| {
                    self.workload.main_members().any(|it| it.spec.name == name)
                })?;
                self.run(&notary, launch, own)?;
            }
            resume = Resume::All;
            readiness::wait_for_end(&name, &[&member.spec.name], Default::default())?;
        }
        Ok(started)
    }

    /// Once the pod is ready: updates each container's supervision, and lets traffic in.
    pub fn admit(&self, wiring: Option<&Wiring>) -> Result<()> {
        let name = self.name();
        for Launch { spec, .. } in self.launches(wiring)? {
            containers::supervise(&name, &spec.name, &spec.supervision)?;
        }
        containers::admit(&name)
    }

    pub fn stop_all(&self) -> Result<()> {
        self.stop_where(|_| true)
    }

    fn stop_where(&self, is_meant: impl Fn(&str) -> bool) -> Result<()> {
        let all = containers::get(&self.name())?.map(|pod| pod.containers).unwrap_or_default();
        all.iter().filter(|it| is_meant(&it.name)).try_for_each(|container| self.stop(container))
    }

    fn stop(&self, container: &Container) -> Result<()> {
        // To the next run, the exit must not pass for the container's own.
        if container.is_running() {
            self.note(container, notes::LAUNCH, "")?;
        }
        containers::stop(&self.name(), &container.name, self.workload.grace())
    }

    /// True if it started the container.
    fn converge_container(
        &self,
        notary: &Notary,
        launch: Launch,
        found: Option<&Container>,
        resume: Resume,
    ) -> Result<bool> {
        match (resume, found.filter(|it| !it.is_running()).map(notes::is_stopped)) {
            (Resume::None, Some(true)) => return Ok(false),
            (Resume::All, _) | (Resume::Ended, Some(_)) | (_, Some(true)) => {
                return self.run(notary, launch, found);
            }
            _ => {}
        }
        let digest = notary.digest(&launch.configuration());
        let is_current = |it: &&Container| {
            notes::has(it, notes::LAUNCH, &digest)
                && it.stale_mount.is_none()
                && !readiness::is_due(&self.workload, it)
        };
        let Some(container) = found.filter(is_current) else {
            return self.run(notary, launch, found);
        };
        if self.workload.reload_on.is_some()
            && !notes::has(container, notes::RELOADED, &self.reload_digest(notary))
        {
            let is_reloaded = match self.workload.signal {
                Some(signal) => self.reload(notary, &launch, container, signal)?,
                None => false,
            };
            if !is_reloaded {
                return self.run(notary, launch, found);
            }
        }
        if container.is_running() && !same_limits(container.limits, launch.spec.limits) {
            containers::set_limits(&self.name(), &container.name, launch.spec.limits)?;
        }
        Ok(false)
    }

    fn reload_digest(&self, notary: &Notary) -> String {
        notary.digest(self.workload.reload_on.as_ref().unwrap_or(&Value::Null))
    }

    fn run(&self, notary: &Notary, mut launch: Launch, old: Option<&Container>) -> Result<bool> {
        old.map_or(Ok(()), |old| self.stop(old))?;
        let labels = [
            (notes::LAUNCH, notary.digest(&launch.configuration())),
            (notes::INPUTS, notary.digest(&launch.inputs)),
            (notes::FILES, notary.digest(&launch.files()?)),
            (
                notes::SECRETS,
                notary.secrets(&Vec::from_iter(launch.secrets.iter().map(String::as_str)))?,
            ),
            (notes::RELOADED, self.reload_digest(notary)),
        ];
        launch.spec.labels = Labels::from(labels.map(|(label, value)| (label.into(), value)));
        containers::run(&self.name(), &launch.spec).map(|_| true)
    }

    /// False if it takes a restart.
    fn reload(
        &self,
        notary: &Notary,
        launch: &Launch,
        container: &Container,
        signal: Signal,
    ) -> Result<bool> {
        // A mount holds on to the file that was there at the start.
        if !notes::has(container, notes::FILES, &notary.digest(&launch.files()?)) {
            context::warn(format!(
                "`{}` is restarted, since a file that it mounts was replaced; to have it \
                 signalled, mount the file's directory",
                container.name
            ));
            return Ok(false);
        }
        // Between the two notes it may have seen either value.
        self.note(container, notes::RELOADED, "")?;
        let is_sent = containers::send_signal(&self.name(), &container.name, signal)?;
        if is_sent {
            self.note(container, notes::RELOADED, &self.reload_digest(notary))?;
        }
        Ok(is_sent)
    }

    fn note(&self, container: &Container, label: &str, value: &str) -> Result<()> {
        let mut labels = container.labels.clone();
        labels.insert(label.into(), value.into());
        containers::set_labels(&self.name(), Some(&container.name), &labels)
    }
}
