//! Leaves one spelling of each field, with nothing empty, and with what is hot outside `containers`.

use std::collections::{BTreeMap, BTreeSet};

use delonix_sdk::prelude::*;
use delonix_shared_workload::values::{Cpus, Port, Size};
use delonix_shared_workload::{Allowance, NO_NETWORK, Pull, Reader, is_empty, refuse_unbuilt};

use crate::security::{Inherited, PodSecurity, SecurityContext};
use crate::spec::{Container, ContainerPort, PodSpec, Resources};
use crate::volumes::Claim;

impl PodSpec {
    pub fn normalise(&mut self, reader: &Reader) -> Result<()> {
        reader.refuse_stray_secrets(|steps| {
            matches!(steps, ["containers" | "initContainers", _, rest @ ..] if matches!(rest, ["command" | "args", ..] | ["env", _, "value"]))
        })?;
        let shares = self.share_process_namespace.take().is_some_and(|it| !is_empty(&it));
        let mut unbuilt = Vec::from_iter(shares.then(|| "shareProcessNamespace".to_owned()));
        self.normalise_network()?;
        self.common.normalise(reader)?;
        self.normalise_volumes(&mut unbuilt)?;
        let defaults = self
            .security_context
            .as_mut()
            .map(|it| std::mem::take(&mut it.defaults))
            .unwrap_or_default();
        self.security_context.take_if(|it| *it == PodSecurity::default());

        let mut limits = self.limits.take().unwrap_or_default();
        for (name, allowance) in &mut limits {
            let memory = allowance.memory.clone().filter(|it| it != "max");
            reader.optional(&format!("limits.{name}.memory"), &memory, quantity)?;
            allowance.normalise(&format!("limits.{name}."), reader)?;
        }
        let (mut secret_env, mut known) = (self.secret_env.take().unwrap_or_default(), Vec::new());
        let init = self
            .init_containers
            .iter_mut()
            .flatten()
            .enumerate()
            .map(|it| ("initContainers", 'i', it));
        for (list, letter, (at, container)) in
            init.chain(self.containers.iter_mut().enumerate().map(|it| ("containers", 'c', it)))
        {
            let field = format!("{list}[{at}].");
            let name = container.name.get_or_insert(format!("{letter}{at}")).clone();
            container.number_ports();
            for (at, port) in container.ports.take().iter().flatten().enumerate() {
                if let Some(mut port) = published(port) {
                    reader.respell::<Port>(&format!("{field}ports[{at}]"), &mut port)?;
                    self.common.ports.get_or_insert_default().push(port);
                }
            }
            let allowance = take_limits(container, &field, reader)?;
            if allowance != Allowance::default() && limits.insert(name.clone(), allowance).is_some()
            {
                let what = format!("`limits.{name}` and that container's `resources`");
                return Err(both_set(&what, &format!("{field}resources")));
            }
            let is_sensitive = |n| reader.is_sensitive(&format!("{list}/{at}/env/{n}/value"));
            let secrets = take_secrets(container, &field, is_sensitive)?;
            secret_env.entry(name.clone()).or_default().extend(secrets);
            if !normalise_container(container, &defaults, reader) {
                unbuilt.push(format!("{field}securityContext.allowPrivilegeEscalation"));
            }
            known.push(name);
        }
        refuse_unbuilt(&unbuilt)?;
        limits.retain(|_, allowance| *allowance != Allowance::default());
        secret_env.retain(|_, variables| !variables.is_empty());
        let mut names = limits
            .keys()
            .map(|name| ("limits", name))
            .chain(secret_env.keys().map(|name| ("secretEnv", name)));
        if let Some((field, name)) = names.find(|(_, name)| !known.contains(name)) {
            return Err(Error::invalid(format!("there is no container `{name}`")).field(field));
        }
        self.limits = (!limits.is_empty()).then_some(limits);
        self.secret_env = (!secret_env.is_empty()).then_some(secret_env);
        drop_empty(&mut self.host_aliases);
        drop_empty(&mut self.init_containers);
        drop_empty(&mut self.image_pull_secrets);
        Ok(())
    }

    fn normalise_network(&mut self) -> Result<()> {
        if self.host_network.take() == Some(true)
            && self.network.get_or_insert("host".into()) != "host"
        {
            return Err(both_set("`network` and `hostNetwork`", "hostNetwork"));
        }
        let first = || {
            self.networks
                .as_mut()
                .filter(|it| !it.is_empty())
                .map_or(NO_NETWORK.into(), |it| it.remove(0))
        };
        self.network.get_or_insert_with(first);
        drop_empty(&mut self.networks);
        drop_empty(&mut self.network_alias);
        Ok(())
    }

    fn normalise_volumes(&mut self, unbuilt: &mut Vec<String>) -> Result<()> {
        for (at, volume) in self.volumes.iter_mut().flatten().enumerate() {
            let claim =
                volume.source.take().map(|claim_name| Claim { claim_name, read_only: None });
            if claim.is_some_and(|it| volume.persistent_volume_claim.replace(it).is_some()) {
                return Err(both_set(
                    "`source` and `persistentVolumeClaim`",
                    &format!("volumes[{at}].source"),
                ));
            }
            if volume
                .empty_dir
                .as_ref()
                .is_some_and(|it| !matches!(it.medium.as_deref(), None | Some("" | "Memory")))
            {
                unbuilt.push(format!("volumes[{at}].emptyDir.medium"));
            }
        }
        drop_empty(&mut self.volumes);
        Ok(())
    }
}

fn both_set(what: &str, field: &str) -> Error {
    Error::invalid(format!("{what} are both set")).field(field).help("keep one")
}

fn published(port: &ContainerPort) -> Option<String> {
    let (outer, inner) = (port.host_port.filter(|port| *port > 0)?, port.container_port);
    let address = port.host_ip.as_ref().map(|address| format!("{address}:")).unwrap_or_default();
    Some(format!("{address}{outer}:{inner}/{}", port.protocol.as_deref().unwrap_or("TCP")))
}

fn take_limits(container: &mut Container, field: &str, reader: &Reader) -> Result<Allowance> {
    let Some(mut resources) = container.resources.take() else { return Ok(Allowance::default()) };
    if let Some(mut requests) =
        resources.requests.take().filter(|it| it.cpu.is_some() || it.memory.is_some())
    {
        let field = format!("{field}resources.requests");
        let cpus = reader.optional(&field, &requests.cpu, requested_cpus)?;
        requests.cpu = cpus.map(|it| format!("{it}m")).or(requests.cpu);
        requests.memory = reader
            .optional(&field, &requests.memory, quantity)?
            .map(|it| it.to_string())
            .or(requests.memory);
        container.resources = Some(Resources { limits: None, requests: Some(requests) });
    }
    let Some(mut limits) = resources.limits else { return Ok(Allowance::default()) };
    if let Some(cpu) = &mut limits.cpu {
        reader.respell::<Cpus>(&format!("{field}resources.limits.cpu"), cpu)?;
    }
    let size =
        reader.optional(&format!("{field}resources.limits.memory"), &limits.memory, quantity);
    Ok(Allowance { memory: size?.map(|size| size.to_string()).or(limits.memory), cpus: limits.cpu })
}

/// In thousandths. A request may be smaller than any limit.
pub fn requested_cpus(text: &str) -> Result<u32> {
    match text.strip_suffix('m').unwrap_or(text).parse() {
        Ok(few @ 0..10) if few == 0 || text.ends_with('m') => Ok(few),
        _ => text.parse().map(|Cpus(millis)| millis),
    }
}

pub fn quantity(text: &str) -> Result<Size> {
    let size = Size::read(text, 1000.0)?;
    match text.strip_suffix('m') {
        Some(number) => Err(Error::invalid(format!("{text:?} means thousandths of a byte"))
            .help(format!("did you mean {number}Mi?"))),
        None => Ok(size),
    }
}

/// Each leaves its name behind, so that the other variables keep their places.
fn take_secrets(
    container: &mut Container,
    field: &str,
    is_sensitive: impl Fn(usize) -> bool,
) -> Result<BTreeMap<String, String>> {
    let (mut names, mut secrets) = (BTreeSet::new(), BTreeMap::new());
    for (at, variable) in container.env.iter_mut().flatten().enumerate() {
        if !names.insert(variable.name.clone()) {
            let message = format!("`{}` is set twice", variable.name);
            return Err(Error::invalid(message).field(format!("{field}env[{at}].name")));
        }
        if variable.value.is_some() && variable.value_from.is_some() {
            return Err(both_set(
                "`value` and `valueFrom`",
                &format!("{field}env[{at}].valueFrom"),
            ));
        }
        let value = variable.value.take_if(|_| is_sensitive(at));
        secrets.extend(value.map(|value| (variable.name.clone(), value)));
    }
    Ok(secrets)
}

/// False if it asks for privileges that it would not get.
fn normalise_container(container: &mut Container, defaults: &Inherited, reader: &Reader) -> bool {
    container.image_pull_policy.take_if(|policy| *policy == Pull::IfNotPresent);
    for mount in container.volume_mounts.iter_mut().flatten() {
        mount.sub_path.take_if(|it| it.is_empty());
        drop_false(&mut mount.read_only);
    }
    container.env.iter_mut().flatten().for_each(|variable| variable.fill_in(reader));
    let is_built = container.security_context.get_or_insert_default().normalise(defaults, reader);
    container.security_context.take_if(|it| *it == SecurityContext::default());
    drop_empty(&mut container.command);
    drop_empty(&mut container.args);
    drop_empty(&mut container.env);
    drop_empty(&mut container.env_from);
    drop_empty(&mut container.volume_mounts);
    is_built
}

pub fn drop_empty<T>(list: &mut Option<Vec<T>>) {
    list.take_if(|list| list.is_empty());
}

pub fn drop_false(switch: &mut Option<bool>) {
    switch.take_if(|switch| !*switch);
}
