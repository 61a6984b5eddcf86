//! A Pod in its normal form, as a workload.

use std::collections::BTreeMap;

use delonix_sdk::containers::ContainerSpec;
use delonix_sdk::prelude::*;
use delonix_shared_workload::{
    Allowance, Expansion, Member, NO_NETWORK, Reader, Shape, Workload, values,
};

use crate::spec::{Container, Dialect, PodSpec};
use crate::{env, volumes};

impl Shape for PodSpec {
    fn networks(&self) -> Vec<&str> {
        [self.network()]
            .into_iter()
            .chain(self.networks.iter().flatten().map(String::as_str))
            .collect()
    }

    fn sets(&mut self) -> Vec<&mut Option<Vec<String>>> {
        vec![&mut self.common.ports, &mut self.network_alias]
    }

    fn workload(&self, _: &Key, reader: &Reader) -> Result<Workload> {
        let mut workload = self.common.workload(self.network(), reader)?;
        for (at, alias) in self.host_aliases.iter().flatten().enumerate() {
            let field = format!("hostAliases[{at}]");
            let names =
                reader.list(&format!("{field}.hostnames"), &alias.hostnames, values::name)?;
            let address = reader.read(&format!("{field}.ip"), &alias.ip, values::address)?;
            workload.hosts.extend(address.map(|address| (address, names)));
        }
        workload.further_networks =
            reader.list("networks", self.networks.as_deref().unwrap_or_default(), values::name)?;
        workload.aliases = reader.list(
            "networkAlias",
            self.network_alias.as_deref().unwrap_or_default(),
            values::dns_name,
        )?;
        let logins =
            Vec::from_iter(self.image_pull_secrets.iter().flatten().map(|it| it.name.clone()));
        workload.logins = reader.list("imagePullSecrets", &logins, values::name)?;
        workload.grace_seconds = self.termination_grace_period_seconds;
        let volumes =
            volumes::read(self.volumes.as_deref().unwrap_or_default(), reader, &mut workload)?;
        for (list, containers) in [
            ("initContainers", self.init_containers.as_deref().unwrap_or_default()),
            ("containers", &self.containers),
        ] {
            for (at, container) in containers.iter().enumerate() {
                let field = format!("{list}[{at}]");
                let order = || container.env.iter().flatten().map(|it| it.name.clone()).collect();
                let mut member = Member {
                    spec: self.spec(container, &field, reader)?,
                    mounts: volumes::mounts(container, &field, reader, &volumes)?,
                    expansion: match self.expansion {
                        None => Expansion::Plain,
                        Some(Dialect::Kubernetes) => Expansion::Kubernetes(order()),
                        Some(Dialect::None) => Expansion::None,
                    },
                    is_init: list == "initContainers",
                    pull: container.image_pull_policy.unwrap_or_default(),
                    ..Member::default()
                };
                if member.is_init && member.spec.supervision != Default::default() {
                    return Err(
                        Error::invalid("an init container has no probes and no hooks").field(field)
                    );
                }
                env::add(&mut member, container, &field, reader)?;
                workload.members.push(member);
            }
        }
        Ok(workload)
    }
}

impl PodSpec {
    fn network(&self) -> &str {
        self.network.as_deref().unwrap_or(NO_NETWORK)
    }

    fn spec(&self, container: &Container, field: &str, reader: &Reader) -> Result<ContainerSpec> {
        let name = reader.optional(&format!("{field}.name"), &container.name, values::name)?;
        let name = name.or(container.name.clone()).unwrap_or_default();
        let allowance = self.limits.as_ref().and_then(|limits| limits.get(&name));
        let secrets = self.secret_env.as_ref().and_then(|secrets| secrets.get(&name));
        for name in secrets.into_iter().flat_map(BTreeMap::keys) {
            reader.read("secretEnv", name, values::variable_name)?;
        }
        let mut spec = ContainerSpec::new(name, &container.image);
        spec.entrypoint = container.command.clone();
        spec.command = container.args.clone().unwrap_or_default();
        spec.env = secrets.cloned().unwrap_or_default();
        spec.workdir = container.working_dir.clone();
        spec.limits = allowance.map(|it| it.limits(reader)).transpose()?.unwrap_or_default();
        if let Some(requests) = container.resources.as_ref().and_then(|it| it.requests.clone()) {
            spec.requests = Allowance { memory: requests.memory, cpus: None }.limits(reader)?;
            spec.requests.milli_cpus =
                reader.optional(field, &requests.cpu, crate::normalise::requested_cpus)?;
        }
        spec.supervision = container.supervision(field, reader)?;
        let (own, pods) = (container.security_context.clone(), self.security_context.clone());
        own.unwrap_or_default()
            .apply(pods.unwrap_or_default(), &mut spec)
            .map_err(|it| it.below(field))?;
        Ok(spec)
    }
}
