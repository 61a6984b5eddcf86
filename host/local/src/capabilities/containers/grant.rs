//! What the operator allows a Kind to pull and to run.

use std::fmt::Display;

use delonix_model::Fault;
use delonix_runtime::wit::containers::Security;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Containers, capabilities, images};
use crate::capability::Capability;

/// The images that a Kind may use, and how it may run them.
#[derive(Clone, Debug, Default, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields, default)]
pub struct ContainersGrant {
    /// The registries whose images it may pull and run: `HOST`, `HOST:PORT`, `HOST:*` or `*`.
    pub registries: Vec<String>,
    /// Whether it may build images. A Containerfile's steps run as root, on the machine's own network.
    pub build: bool,
    /// Whether it may make pods and run containers.
    pub run: bool,
    /// The Kinds whose `path` output it may mount, from a resource that it depends on.
    pub volumes_of: Vec<String>,
    /// Whether its pods may be on the machine's own network.
    pub host_network: bool,
    /// The capabilities that it may add beyond the default set, such as `NET_ADMIN`.
    pub capabilities: Vec<String>,
    /// Whether its containers may be privileged, unconfined, or have any capability. This is as
    /// good as root on the machine.
    pub privileged: bool,
}

impl ContainersGrant {
    fn has_registry(&self, registry: &str) -> bool {
        let host = registry.split_once(':').map_or(registry, |(host, _)| host);
        let covers =
            |it: &String| it == "*" || it == registry || it.strip_suffix(":*") == Some(host);
        self.registries.iter().any(covers)
    }
}

impl Containers {
    pub(super) fn denied(
        &self,
        attempt: impl Display,
        widen: impl FnOnce(&mut ContainersGrant),
    ) -> Fault {
        let mut enough = self.grant.clone();
        widen(&mut enough);
        self.grantee.denial(attempt, Self::INTERFACE, &enough)
    }

    pub(super) fn allow_image(&self, reference: &str) -> Result<(), Fault> {
        let registry = images::registry_of(reference)?;
        if self.grant.has_registry(&registry) {
            return Ok(());
        }
        let attempt = format!("use images from {registry}");
        Err(self.denied(attempt, |grant| grant.registries.push(registry)))
    }

    pub(super) fn allow_pod(&self, host_network: bool) -> Result<(), Fault> {
        if !self.grant.run {
            Err(self.denied("run containers", |grant| grant.run = true))
        } else if host_network && !self.grant.host_network {
            Err(self.denied("use the machine's own network", |grant| grant.host_network = true))
        } else {
            Ok(())
        }
    }

    /// Gives the capabilities that the container is to have.
    pub(super) fn allow_security(&self, security: &Security) -> Result<Vec<&'static str>, Fault> {
        let wanted = capabilities::of(security)?;
        let is_granted = |name: &str| {
            capabilities::DEFAULT.contains(&name)
                || self.grant.capabilities.iter().any(|it| capabilities::plain(it) == name)
        };
        let beyond: Vec<_> = wanted.iter().copied().filter(|name| !is_granted(name)).collect();
        let privileged = |attempt| Err(self.denied(attempt, |grant| grant.privileged = true));
        if self.grant.privileged {
            Ok(wanted)
        } else if security.privileged {
            privileged("run a privileged container")
        } else if security.unconfined {
            privileged("run a container with no seccomp filter")
        } else if !beyond.is_empty() {
            Err(self.denied(format_args!("give a container {}", beyond.join(", ")), |grant| {
                grant.capabilities.extend(beyond.iter().map(ToString::to_string));
            }))
        } else {
            Ok(wanted)
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_registry_is_granted_whole_or_on_any_port() {
        let registries = vec!["a.example:*".into(), "b.example".into()];
        let grant = ContainersGrant { registries, ..Default::default() };
        for registry in ["a.example", "a.example:5000", "b.example"] {
            assert!(grant.has_registry(registry), "{registry}");
        }
        for registry in ["a.example.org", "xa.example:1", "b.example:5000", "b.example.org"] {
            assert!(!grant.has_registry(registry), "{registry}");
        }
    }
}
