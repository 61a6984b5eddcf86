//! From a Kind's container to a supervisor's order, by way of every check.

use std::collections::BTreeMap;
use std::time::SystemTime;

use delonix_linux::node;
use delonix_linux::node::{failed, invalid};
use delonix_model::{Code, Fault};
use delonix_runtime::wit::containers as wit;
use delonix_runtime::wit::containers::{ContainerSpec, MountSource, PodSpec, Status};
use delonix_runtime::wit::files::Access;
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use super::cgroup::Cgroup;
use super::extras::{self, ContainerExtras, MountExtras};
use super::images::Image;
use super::ledger::{Container, PodFolder};
use super::oci::RuncConfig;
use super::pods::{GRACE, LockedPod, no_pod};
use super::stage::StagedSource;
use super::{
    Containers, check, etc, helper, holder, images, logs, running, stage, stop_signal, supervisor,
    user, volume,
};
use crate::capabilities::files::{Files, Mountable};
use crate::capabilities::firewall;
use crate::system::tool::PATH;

/// What decides which of the machine's paths may be mounted.
#[derive(Clone, Copy)]
pub struct Mountables<'a> {
    pub files: &'a Files,
    /// The dependencies of the resources in this call.
    pub inputs: &'a [Value],
}

impl<'a> Mountables<'a> {
    /// The dependencies whose output `path` is this.
    fn providers(self, path: &str) -> impl Iterator<Item = &'a Value> {
        self.inputs.iter().filter(move |input| input["outputs"]["path"] == path)
    }
}

impl Containers {
    pub(super) fn check(
        &self,
        pod: &PodSpec,
        containers: &[ContainerSpec],
        mountables: Mountables,
    ) -> Result<(), Fault> {
        self.check_pod(pod)?;
        check::members(containers)?;
        for spec in containers {
            check::container(spec, |name| pod.scratch.iter().any(|it| it.name == name))?;
            self.allow_image(&spec.image)?;
            self.allow_security(&spec.security)?;
            for mount in &spec.mounts {
                if let MountSource::Path(path) = &mount.source {
                    self.source(path, mount.read_only, mountables)?;
                }
            }
        }
        Ok(())
    }

    fn source(
        &self,
        path: &str,
        read_only: bool,
        mountables: Mountables,
    ) -> Result<Mountable, Fault> {
        let access = if read_only { Access::Read } else { Access::Write };
        if self.volume_at(path, mountables).is_some() {
            return mountables.files.vouched_to_mount(path, access);
        }
        let provider = mountables.providers(path).find_map(|input| input["kind"].as_str());
        mountables.files.to_mount(path, access).map_err(|fault| match (provider, &fault.help) {
            (Some(kind), Some(help)) if fault.code == Some(Code::PathDenied) => {
                let help =
                    format!("add {kind} to `volumesOf` in its `containers` grant; or, {help}");
                fault.with_help(help)
            }
            _ => fault,
        })
    }

    fn volume_at<'a>(&self, path: &str, mountables: Mountables<'a>) -> Option<&'a Value> {
        mountables
            .providers(path)
            .find(|input| self.grant.volumes_of.iter().any(|it| input["kind"] == **it))
    }

    /// Lets the container write to each volume that is new, and whose output `ownerless` allows it.
    /// Its `fsGroup` gets each volume that it may write to.
    fn hand_over_volumes(
        &self,
        spec: &ContainerSpec,
        order: &supervisor::StartOrder,
        group: Option<u32>,
        mountables: Mountables,
    ) {
        for mount in spec.mounts.iter().filter(|mount| !mount.read_only) {
            if let MountSource::Path(path) = &mount.source
                && let Some(provider) = self.volume_at(path, mountables)
                && let Ok(Some((_, volume))) =
                    mountables.files.vouched_to_mount(path, Access::Write)
            {
                // An NFS server may refuse, and then the container itself says what it lacks.
                if provider["outputs"]["ownerless"] == true {
                    _ = volume::hand_over(&volume, &order.image, &mount.target, &order.config.user);
                }
                _ = group.map(|group| volume::share(&volume, group));
            }
        }
    }

    pub(super) fn run(
        &self,
        pod: &str,
        spec: &ContainerSpec,
        mountables: Mountables,
    ) -> Result<wit::Container, Fault> {
        let held = self.hold(pod)?.ok_or_else(|| no_pod(pod))?;
        let _no_pruning = images::hold(&self.run.node)?;
        let (order, image) = self.order(&held, spec, mountables)?;
        let (node, folder) = (&self.run.node, &order.folder);
        let now = running::describe(&held.pod, folder)?;
        if let Some(running) = now.filter(|it| matches!(it.status, Status::Running(_))) {
            return Ok(running);
        }
        firewall::restore(node)?;
        running::stop((node, &held.folder, Some(&held.pod)), std::slice::from_ref(folder), GRACE)?;
        folder.renew()?;
        let ContainerExtras { fs_group, supervision, .. } = extras::read(&spec.extras)?;
        self.hand_over_volumes(spec, &order, fs_group, mountables);
        // What it printed may hold a secret that has been changed, and is no longer known as one.
        if folder.read()?.is_some_and(|old| old.given_digest != given_digest(spec, &old.cgroup)) {
            logs::clear(&folder.path)?;
        }

        let title = format!("{pod}:{}", spec.name);
        let (supervisor, mut channel) = helper::spawn(node, helper::SUPERVISE, &title, &[])?;
        let since = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default();
        folder.write(&Container {
            image: spec.image.clone(),
            image_digest: image.digest,
            supervisor,
            cgroup: order.config.cgroup.clone(),
            stop_signal: stop_signal::parse(&image.config.stop_signal).as_raw(),
            started_ms: since.as_millis().try_into().unwrap_or(u64::MAX),
            directories: order.mounts.iter().filter_map(stage::Mount::of_directory).collect(),
            limits: order.config.limits,
            labels: spec.labels.clone(),
            given_digest: given_digest(spec, &order.config.cgroup),
            supervision,
        })?;
        let doing = format!("start the container {}", spec.name);
        channel.order(&doing, &order)?;
        running::describe(&held.pod, folder)?.ok_or_else(|| failed(doing, "its record is gone"))
    }

    /// Changes nothing.
    fn order(
        &self,
        held: &LockedPod,
        spec: &ContainerSpec,
        mountables: Mountables,
    ) -> Result<(supervisor::StartOrder, Image), Fault> {
        let LockedPod { folder, pod, .. } = held;
        check::container(spec, |name| pod.shape.scratch.contains_key(name))?;
        self.allow_pod(pod.shape.host_network)?;
        self.allow_image(&spec.image)?;
        let capabilities = self.allow_security(&spec.security)?;
        let image = images::find(&self.run.node, &spec.image)?
            .ok_or_else(|| invalid(format!("the image {} has not been pulled", spec.image)))?;
        let workdir = spec.workdir.as_ref().unwrap_or(&image.config.working_dir);
        let ContainerExtras { requests, groups, fs_group, non_root, .. } =
            extras::read(&spec.extras)?;
        let mut user =
            user::resolve(&image.root, spec.user.as_ref().unwrap_or(&image.config.user))?;
        user.additional_gids.extend(groups.iter().chain(&fs_group));
        if non_root && user.uid == 0 {
            return Err(invalid(format!(
                "the container {} must not run as root, and would",
                spec.name
            ))
            .with_help("give it another user"));
        }
        let config = RuncConfig {
            hostname: pod.hostname.clone(),
            args: arguments(spec, &image)?,
            env: environment(spec, &image, &pod.hostname),
            cwd: format!("/{}", workdir.trim_start_matches('/')),
            user,
            capabilities: capabilities.into_iter().map(String::from).collect(),
            read_only_root: spec.security.read_only_root,
            unconfined: spec.security.unconfined,
            privileged: spec.security.privileged,
            cgroup: Cgroup::new()?,
            limits: (&spec.limits).into(),
            requests,
        };
        let order = supervisor::StartOrder {
            runc: node::program("runc", "runc")?,
            data_root: self.run.node.dir.parent().unwrap_or(&self.run.node.dir).into(),
            pod: folder.name.clone(),
            folder: folder.container(&spec.name)?,
            holder: pod.holder.clone(),
            image: image.root.clone(),
            mounts: self.mounts(folder, spec, fs_group, mountables)?,
            config,
        };
        Ok((order, image))
    }

    /// The pod's own and the Kind's, each after those above it.
    fn mounts(
        &self,
        folder: &PodFolder,
        spec: &ContainerSpec,
        group: Option<u32>,
        mountables: Mountables,
    ) -> Result<Vec<stage::Mount>, Fault> {
        let mut mounts = BTreeMap::new();
        let mut add = |target: &str, source, read_only, extras| {
            let read_only = read_only || matches!(source, StagedSource::Text(_));
            let target = std::path::PathBuf::from(target);
            mounts
                .insert(target.clone(), stage::Mount { source, target, read_only, extras, group });
        };
        add(
            "/dev/shm",
            StagedSource::Held(folder.memory().join(holder::SHM)),
            false,
            MountExtras::default(),
        );
        for name in etc::FILES {
            add(
                &format!("/etc/{name}"),
                StagedSource::Held(folder.etc().join(name)),
                true,
                MountExtras::default(),
            );
        }
        for mount in &spec.mounts {
            let source = match &mount.source {
                MountSource::Path(path) => {
                    let absent = || invalid(format!("cannot mount {path}, which does not exist"));
                    let (real, handle) =
                        self.source(path, mount.read_only, mountables)?.ok_or_else(absent)?;
                    let identity = stage::identity(&handle);
                    StagedSource::Path(
                        real,
                        identity.map_err(|it| failed(format_args!("reach {path}"), it))?,
                    )
                }
                MountSource::Scratch(name) => StagedSource::Held(folder.memory().join(name)),
                MountSource::Tmpfs(bytes) => StagedSource::Tmpfs(*bytes),
                MountSource::Text(text) => StagedSource::Text(text.clone()),
            };
            add(&mount.target, source, mount.read_only, extras::read(&mount.extras)?);
        }
        Ok(mounts.into_values().collect())
    }
}

/// The cgroup's random name is the salt.
fn given_digest(spec: &ContainerSpec, cgroup: &Cgroup) -> String {
    let texts = spec.mounts.iter().filter_map(|mount| match &mount.source {
        MountSource::Text(text) => Some(text),
        _ => None,
    });
    let given =
        json!([cgroup.name, spec.entrypoint, spec.command, spec.env, Vec::from_iter(texts)]);
    hex::encode(Sha256::digest(given.to_string()))
}

fn arguments(spec: &ContainerSpec, image: &Image) -> Result<Vec<String>, Fault> {
    let entrypoint = spec.entrypoint.as_ref().unwrap_or(&image.config.entrypoint);
    // To Docker, `[""]` is no entrypoint.
    let entrypoint = if *entrypoint == [""] { &[][..] } else { entrypoint };
    let is_images = spec.entrypoint.is_none() && spec.command.is_empty();
    let command = if is_images { &image.config.cmd } else { &spec.command };
    match [entrypoint, command].concat() {
        none if none.is_empty() => {
            Err(invalid(format!("the container {} has no command", spec.name))
                .with_help("give it one, since its image has none"))
        }
        arguments => Ok(arguments),
    }
}

fn environment(spec: &ContainerSpec, image: &Image, hostname: &str) -> Vec<String> {
    let mut variables = BTreeMap::from([("PATH", PATH), ("HOSTNAME", hostname)]);
    variables.extend(image.config.env.iter().filter_map(|entry| entry.split_once('=')));
    variables.extend(spec.env.iter().map(|(name, value)| (name.as_str(), value.as_str())));
    variables.iter().map(|(name, value)| format!("{name}={value}")).collect()
}
