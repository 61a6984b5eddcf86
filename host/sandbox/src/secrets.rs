//! The `secrets` capability: named sets of values, which the host keeps sealed.

use std::collections::BTreeMap;
use std::sync::Arc;

use delonix_plan::{Code, Fault, FaultClass, check_name};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::json;

use crate::gate::{Call, Phase};
use crate::limits::too_large;
use crate::store::State;
use crate::wit::Reply;
use crate::wit::secrets::Host;

const LARGEST: u64 = 1 << 20;

pub type SecretValues = BTreeMap<String, String>;

/// Where a stack's secrets are kept. Its calls block.
pub trait Secrets: Send + Sync {
    fn get(&self, name: &str) -> Result<Option<SecretValues>, Fault>;

    /// Deletes the secret for `None`.
    fn set(&self, name: &str, values: Option<SecretValues>) -> Result<(), Fault>;

    fn value(&self, name: &str, key: &str) -> Result<String, Fault> {
        let missing = |message| Fault::new(FaultClass::Invalid, message);
        let mut values =
            self.get(name)?.ok_or_else(|| missing(format!("there is no secret `{name}`")))?;
        values
            .remove(key)
            .ok_or_else(|| missing(no_key(name, key, values.keys().map(String::as_str))))
    }
}

pub fn no_key<'a>(name: &str, key: &str, known: impl Iterator<Item = &'a str>) -> String {
    let known = match Vec::from_iter(known).join("`, `") {
        names if names.is_empty() => "it is empty".into(),
        names => format!("it has `{names}`"),
    };
    format!("the secret `{name}` has no key `{key}`; {known}")
}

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

    pub fn check(&self, kind: &str, name: &str, writes: bool) -> Result<(), Fault> {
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
        let help =
            format!("to allow it, add to delonix.yaml\ngrants:\n  {kind}:\n    secrets: {wider}");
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
pub struct Safe {
    pub kind: String,
    pub grant: SecretsGrant,
    pub secrets: Arc<dyn Secrets>,
}

impl Safe {
    fn open(&self, name: &str, writes: bool) -> Result<&dyn Secrets, Fault> {
        self.grant.check(&self.kind, name, writes).map(|()| &*self.secrets)
    }
}

impl Host for State {
    fn get(&mut self, name: String) -> Reply<Option<Vec<(String, String)>>> {
        self.call(Call::read("secrets.get", &name, Phase::Observe), |powers| {
            Ok(powers.safe.open(&name, false)?.get(&name)?.map(Vec::from_iter))
        })
    }

    fn put(&mut self, name: String, values: Vec<(String, String)>) -> Reply<()> {
        self.call(Call::write("secrets.put", &name), |powers| {
            if values.iter().map(|(key, value)| key.len() + value.len() + 8).sum::<usize>() as u64
                > LARGEST
            {
                return Err(too_large("stored a secret", LARGEST));
            }
            powers.safe.open(&name, true)?.set(&name, Some(values.into_iter().collect()))
        })
    }

    fn remove(&mut self, name: String) -> Reply<()> {
        self.call(Call::write("secrets.remove", &name), |powers| {
            powers.safe.open(&name, true)?.set(&name, None)
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_is_granted_whole_or_by_a_starred_start_and_writing_implies_reading() {
        let grant = SecretsGrant::Both { read: vec!["db".into()], write: vec!["app-*".into()] };
        let allows = |name, writes| grant.check("Kind", name, writes).is_ok();
        assert!(allows("db", false) && allows("app-key", true) && allows("app-key", false));
        assert!(!allows("db", true) && !allows("db2", false) && !allows("app", false));
    }
}
