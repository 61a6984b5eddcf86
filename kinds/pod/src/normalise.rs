//! Leaves one spelling of each field, with nothing empty, and with what is hot outside `containers`.

use std::collections::{BTreeMap, BTreeSet};

use delonix_sdk::prelude::*;
use delonix_shared_workload::values::{self, Cpus, Port, Size};
use delonix_shared_workload::{
    Allowance, NO_NETWORK, Reader, not_built, refuse_stray_secrets, refuse_unbuilt,
};

use crate::spec::{Container, ContainerPort, Pod, SecurityContext};

pub fn pod(document: &Document<Pod>, reader: &Reader) -> Result<Pod> {
    refuse_stray_secrets(document, |steps| {
        matches!(
            steps,
            ["containers", _, "command" | "args", ..] | ["containers", _, "env", _, "value"]
        )
    })?;
    let mut pod = document.spec.clone();
    refuse_unbuilt(
        "",
        [
            ("shareProcessNamespace", &mut pod.share_process_namespace),
            ("initContainers", &mut pod.init_containers),
            ("securityContext", &mut pod.security_context),
            ("imagePullSecrets", &mut pod.image_pull_secrets),
        ],
    )?;
    if pod.host_network.take() == Some(true) && pod.network.get_or_insert("host".into()) != "host" {
        return Err(both("`network` and `hostNetwork`", "hostNetwork"));
    }
    pod.network.get_or_insert(NO_NETWORK.into());
    pod.common.normalise(reader)?;

    let mut limits = pod.limits.take().unwrap_or_default();
    for (name, allowance) in &mut limits {
        let memory = allowance.memory.clone().filter(|it| it != "max");
        reader.optional(&format!("limits.{name}.memory"), &memory, quantity)?;
        allowance.normalise(&format!("limits.{name}."), reader)?;
    }
    let mut secret_env = pod.secret_env.take().unwrap_or_default();
    for (at, container) in pod.containers.iter_mut().enumerate() {
        let field = format!("containers[{at}].");
        let name = container.name.get_or_insert(format!("c{at}")).clone();
        for (at, port) in container.ports.take().iter().flatten().enumerate() {
            if let Some(mut port) = published(port) {
                reader.respell::<Port>(&format!("{field}ports[{at}]"), &mut port)?;
                pod.common.ports.get_or_insert_default().push(port);
            }
        }
        let allowance = take_limits(container, &field, reader)?;
        if allowance != Allowance::default() && limits.insert(name.clone(), allowance).is_some() {
            let what = format!("`limits.{name}` and that container's `resources`");
            return Err(both(&what, &format!("{field}resources")));
        }
        let is_sensitive = |n| document.is_sensitive(&format!("containers/{at}/env/{n}/value"));
        let secrets = take_secrets(container, &field, is_sensitive)?;
        secret_env.entry(name).or_default().extend(secrets);
        tidy(container, &field, reader)?;
    }
    limits.retain(|_, allowance| *allowance != Allowance::default());
    secret_env.retain(|_, variables| !variables.is_empty());
    let names = limits.keys().map(|name| ("limits", name));
    for (field, name) in names.chain(secret_env.keys().map(|name| ("secretEnv", name))) {
        if !pod.containers.iter().any(|container| container.name.as_ref() == Some(name)) {
            return Err(Error::invalid(format!("there is no container `{name}`")).field(field));
        }
    }
    pod.limits = (!limits.is_empty()).then_some(limits);
    pod.secret_env = (!secret_env.is_empty()).then_some(secret_env);
    drop_empty(&mut pod.volumes);
    drop_empty(&mut pod.host_aliases);
    Ok(pod)
}

fn both(what: &str, field: &str) -> Error {
    Error::invalid(format!("{what} are both set")).field(field).help("keep one")
}

fn published(port: &ContainerPort) -> Option<String> {
    let (outer, inner) = (port.host_port.filter(|port| *port > 0)?, port.container_port);
    let address = port.host_ip.as_ref().map(|address| format!("{address}:")).unwrap_or_default();
    Some(format!("{address}{outer}:{inner}/{}", port.protocol.as_deref().unwrap_or("TCP")))
}

fn take_limits(container: &mut Container, field: &str, reader: &Reader) -> Result<Allowance> {
    let Some(mut resources) = container.resources.take() else { return Ok(Allowance::default()) };
    refuse_unbuilt(field, [("resources.requests", &mut resources.requests)])?;
    let Some(mut limits) = resources.limits else { return Ok(Allowance::default()) };
    if let Some(cpu) = &mut limits.cpu {
        reader.respell::<Cpus>(&format!("{field}resources.limits.cpu"), cpu)?;
    }
    let size =
        reader.optional(&format!("{field}resources.limits.memory"), &limits.memory, quantity);
    Ok(Allowance { memory: size?.map(|size| size.to_string()).or(limits.memory), cpus: limits.cpu })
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
            return Err(both("`value` and `valueFrom`", &format!("{field}env[{at}].valueFrom")));
        }
        let value = variable.value.take_if(|_| is_sensitive(at));
        secrets.extend(value.map(|value| (variable.name.clone(), value)));
    }
    Ok(secrets)
}

fn tidy(container: &mut Container, field: &str, reader: &Reader) -> Result<()> {
    refuse_unbuilt(
        field,
        [
            ("readinessProbe", &mut container.readiness_probe),
            ("livenessProbe", &mut container.liveness_probe),
        ],
    )?;
    if container.image_pull_policy.take().is_some_and(|policy| policy != "IfNotPresent") {
        return Err(not_built(&format!("{field}imagePullPolicy"))
            .help("take it out: an image is pulled only if the machine does not have it"));
    }
    for (at, mount) in container.volume_mounts.iter_mut().flatten().enumerate() {
        refuse_unbuilt(&format!("{field}volumeMounts[{at}]."), [("subPath", &mut mount.sub_path)])?;
        drop_false(&mut mount.read_only);
    }
    if let Some(security) = &mut container.security_context {
        drop_false(&mut security.privileged);
        drop_false(&mut security.read_only_root_filesystem);
        if let Some(capabilities) = &mut security.capabilities {
            for names in [&mut capabilities.add, &mut capabilities.drop] {
                names.iter_mut().for_each(|names| values::respell_capabilities(names, reader));
                drop_empty(names);
            }
        }
        security.capabilities.take_if(|it| it.add.is_none() && it.drop.is_none());
    }
    container.security_context.take_if(|it| *it == SecurityContext::default());
    drop_empty(&mut container.command);
    drop_empty(&mut container.args);
    drop_empty(&mut container.env);
    drop_empty(&mut container.env_from);
    drop_empty(&mut container.volume_mounts);
    Ok(())
}

fn drop_empty<T>(list: &mut Option<Vec<T>>) {
    list.take_if(|list| list.is_empty());
}

fn drop_false(switch: &mut Option<bool>) {
    switch.take_if(|switch| !*switch);
}
