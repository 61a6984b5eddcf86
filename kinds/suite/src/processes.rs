//! The objects of one process.

use std::collections::BTreeSet;

use delonix_sdk::prelude::*;

use crate::Suite;
use crate::artifact::Mount;
use crate::parts::{self, Parts};
use crate::profile::Process;
use crate::services::Service;

const DEFAULT_PORT: u16 = 8080;
/// What the artifact and the credentials add to a pod.
const LOCAL: [&str; 4] =
    ["volumes", "initContainers", "containers/0/volumeMounts", "containers/0/envFrom"];

impl Process<'_> {
    pub fn add(
        &self,
        suite: &Suite,
        services: &[Service],
        mount: Option<&Mount>,
        parts: &mut Parts,
    ) {
        let port = Some(suite.port.unwrap_or(DEFAULT_PORT));
        let port = port.filter(|&port| port != 0 && !self.namespaces.is_empty());
        let container = json!({
            "command": parts::texts(&suite.command),
            "args": parts::texts(&suite.args),
            "env": self.environment(suite, &parts.suite),
            "envFrom": self.secrets(suite, services, &parts.suite),
            "resources": suite.resources,
            "securityContext": suite.security_context,
            "volumeMounts": mount.map(|it| [&it.mount]),
        });
        let pod = json!({
            "containers": [parts::container("main", &suite.image, port, container)],
            "initContainers": mount.and_then(|it| it.unpacker.as_ref()).map(|it| [it]),
            "volumes": mount.map(|it| [&it.volume]),
            "serviceAccountName": suite.service_accounts.then_some(&self.name),
        });
        let selector = parts.selector("process", &self.name);
        let mut spec = parts::workload(&selector, pod);
        spec["replicas"] = suite.replicas.into();
        let local = LOCAL.map(|at| format!("/spec/template/spec/{at}"));
        parts.object("Deployment", &self.name, json!({ "spec": spec })).local_at(local);

        if suite.service_accounts {
            parts.object("ServiceAccount", &self.name, json!({}));
        }
        if let Some(port) = port {
            for namespace in &self.namespaces {
                parts.object("Service", namespace, parts::service(&selector, port));
            }
        }
    }

    /// Ours come first, so that the user's can refer to them.
    fn environment(&self, suite: &Suite, name: &str) -> Vec<Value> {
        let list = |names: &BTreeSet<&str>| Vec::from_iter(names.iter().copied()).join(",");
        let ours = [
            ("SUITE_NAME", name.into()),
            ("SUITE_PROCESS", self.name.clone()),
            ("SUITE_REALMS", list(&self.realms)),
            ("SUITE_NAMESPACES", list(&self.namespaces)),
        ];
        let ours = ours.iter().filter(|(name, _)| !suite.env.contains_key(*name));
        ours.map(|(name, value)| parts::variable(name, value))
            .chain(parts::environment(&suite.env))
            .collect()
    }

    /// A process is given only the credentials of the services that it calls.
    fn secrets(&self, suite: &Suite, services: &[Service], name: &str) -> Vec<Value> {
        let called = services
            .iter()
            .filter(|it| self.adapters.iter().any(|adapter| it.is_implied_by(adapter)));
        let own = called.filter_map(|service| service.client_secret(name));
        let mut seen = BTreeSet::new();
        // Of two sources the later wins, so a service's own comes after the Suite's.
        let all = suite.credentials.secret.clone().into_iter().chain(own);
        all.filter(|it| seen.insert(it.clone())).map(|it| parts::secret_source(&it)).collect()
    }
}
