//! The `secrets` capability: named sets of values, which the host keeps sealed.

use std::sync::Arc;

use delonix_model::{Code, Effects, Fault, FaultClass, PREVIOUS, Secrets, check_name};
use delonix_runtime::wit::Reply;
use delonix_runtime::wit::secrets::Host;
use delonix_runtime::{CallState, Component, HostCall, too_large};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::json;
use wasmtime::component::Linker;

use crate::capability::{Binding, Calls, Capability};
use crate::grantee::Grantee;

const LARGEST: u64 = 1 << 20;

/// The secrets that a Kind may use. A name that ends in `*` stands for all that start so.
#[derive(Clone, Debug, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(untagged, deny_unknown_fields)]
pub enum SecretsGrant {
    /// Those that it may read, and receive in its spec.
    Read(Vec<String>),
    Both {
        /// Those that it may read, and receive in its spec.
        #[serde(default)]
        read: Vec<String>,
        /// Those that it may also store and remove.
        #[serde(default)]
        write: Vec<String>,
    },
}

impl Default for SecretsGrant {
    fn default() -> Self {
        Self::Read(Vec::new())
    }
}

impl SecretsGrant {
    fn lists(&self) -> (&[String], &[String]) {
        match self {
            Self::Read(read) => (read, &[]),
            Self::Both { read, write } => (read, write),
        }
    }

    pub fn may_write(&self, name: &str) -> bool {
        covers(self.lists().1, name)
    }

    fn check(&self, grantee: &Grantee, name: &str, writes: bool) -> Result<(), Fault> {
        check_name(name).map_err(|problem| Fault::new(FaultClass::Invalid, problem))?;
        let (read, write) = self.lists();
        if self.may_write(name) || !writes && covers(read, name) {
            return Ok(());
        }
        let (mut read, mut write) = (read.to_vec(), write.to_vec());
        if writes { &mut write } else { &mut read }.push(name.into());
        let wider = match write.is_empty() {
            true => json!(read).to_string(),
            false => format!("{{ read: {}, write: {} }}", json!(read), json!(write)),
        };
        let message =
            format!("may not {} the secret `{name}`", if writes { "write" } else { "read" });
        let help = grantee.offer(SecretsCapability::INTERFACE, wider);
        Err(Fault { class: FaultClass::Denied, ..Fault::failed(Code::SecretDenied, message) }
            .with_help(help))
    }
}

fn covers(patterns: &[String], name: &str) -> bool {
    patterns
        .iter()
        .any(|it| it.strip_suffix('*').map_or(it == name, |start| name.starts_with(start)))
}

/// The secrets as one Kind may see them.
pub struct SecretsCapability {
    grantee: Grantee,
    pub grant: SecretsGrant,
    secrets: Arc<dyn Secrets>,
}

impl Capability for SecretsCapability {
    const INTERFACE: &'static str = "secrets";
    const EFFECTS: Effects = Effects::SECRETS.union(Effects::FOLLOWS_INPUTS);
    const GRANT_ABOUT: Option<&'static str> =
        Some("The secrets that it may read and receive; or `{read, write}`.");
    type Grant = SecretsGrant;

    fn bind(grant: SecretsGrant, binding: &Binding) -> Result<Self, Fault> {
        Ok(Self { grantee: binding.grantee.clone(), grant, secrets: binding.run.secrets.clone() })
    }

    fn link(linker: &mut Linker<CallState>) -> wasmtime::Result<()> {
        delonix_runtime::wit::secrets::add_to_linker::<_, Calls<Self>>(linker, |state| {
            Calls::new(state)
        })
    }

    fn example_grant(_: &Component) -> SecretsGrant {
        SecretsGrant::Read(vec!["SECRET".into()])
    }

    fn test_grant(_: SecretsGrant) -> SecretsGrant {
        SecretsGrant::Both { read: Vec::new(), write: vec!["*".into()] }
    }
}

impl SecretsCapability {
    /// The stack's secrets, if the Kind may use this one.
    pub fn open(&self, name: &str, writes: bool) -> Result<&dyn Secrets, Fault> {
        self.grant.check(&self.grantee, name, writes).map(|()| &*self.secrets)
    }
}

impl Host for Calls<'_, SecretsCapability> {
    fn get(&mut self, name: String) -> Reply<Option<Vec<(String, String)>>> {
        self.call(HostCall::observe("secrets.get", &name), |secrets| {
            let is_shown = |(key, _): &(String, String)| {
                !key.ends_with(PREVIOUS) || secrets.grant.may_write(&name)
            };
            Ok(secrets
                .open(&name, false)?
                .get(&name)?
                .map(|all| all.into_iter().filter(is_shown).collect()))
        })
    }

    fn put(&mut self, name: String, values: Vec<(String, String)>) -> Reply<()> {
        self.call(HostCall::write("secrets.put", &name), |secrets| {
            if values.iter().map(|(key, value)| key.len() + value.len() + 8).sum::<usize>() as u64
                > LARGEST
            {
                return Err(too_large("stored a secret", LARGEST));
            }
            secrets.open(&name, true)?.set(&name, Some(values.into_iter().collect()))
        })
    }

    fn remove(&mut self, name: String) -> Reply<()> {
        self.call(HostCall::write("secrets.remove", &name), |secrets| {
            secrets.open(&name, true)?.set(&name, None)
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_is_granted_whole_or_by_a_starred_start_and_writing_implies_reading() {
        let grant = SecretsGrant::Both { read: vec!["db".into()], write: vec!["app-*".into()] };
        let allows = |name, writes| grant.check(&Grantee::named("Kind"), name, writes).is_ok();
        assert!(allows("db", false) && allows("app-key", true) && allows("app-key", false));
        assert!(!allows("db", true) && !allows("db2", false) && !allows("app", false));
    }
}
