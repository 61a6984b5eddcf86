//! Where an endpoint's credential is kept, and fetching it from there.

use std::sync::Arc;

use delonix_model::{Code, Fault, FaultClass, Key};
use serde_json::Value;

use super::AwaitedResources;
use crate::run_context::RunContext;

/// Where a value of an endpoint's is kept.
#[derive(Clone)]
pub enum CredentialSource {
    /// In `delonix.yaml`, the environment or a file, which may rotate. The error names the place.
    Host(Arc<dyn Fn() -> Result<String, String> + Send + Sync>),
    Secret {
        name: String,
        key: String,
    },
    /// An output of a resource.
    Output {
        key: Key,
        name: String,
    },
}

impl CredentialSource {
    pub(crate) fn read(&self, run: &RunContext) -> Result<String, String> {
        match self {
            Self::Host(read) => read(),
            Self::Secret { name, key } => (run.secrets.value(name, key))
                .map_err(|fault| format!("the secret {name}.{key}: {}", fault.message)),
            Self::Output { key, name } => {
                match run.settings.get_or_default::<AwaitedResources>().output(key, name) {
                    Some(Value::String(text)) => Ok(text),
                    Some(Value::Number(number)) => Ok(number.to_string()),
                    Some(_) => Err(format!("the output `{name}` of {key} is not text")),
                    None => Err(format!("{key} has no output `{name}`, or has none yet")),
                }
            }
        }
    }
}

/// Fetches the values of one endpoint.
pub struct Fetcher<'a> {
    pub endpoint: &'a str,
    pub run: &'a RunContext,
}

impl Fetcher<'_> {
    pub fn text(&self, setting: &str, source: &CredentialSource) -> Result<String, Fault> {
        match source
            .read(self.run)
            .map_err(|why| self.unusable(setting, &why))?
            .trim_end_matches(['\r', '\n'])
        {
            "" if setting != "auth.basic.password" => Err(self.unusable(setting, "it is empty")),
            text => Ok(text.into()),
        }
    }

    pub fn secret(&self, setting: &str, source: &CredentialSource) -> Result<String, Fault> {
        self.text(setting, source).inspect(|secret| self.run.scrubber.add(secret))
    }

    pub fn unusable(&self, setting: &str, why: &str) -> Fault {
        let message = format!("cannot use `{setting}` of the endpoint `{}`: {why}", self.endpoint);
        Fault { class: FaultClass::Invalid, ..Fault::failed(Code::BadEndpoint, message) }
            .with_help(format!("see `endpoints.{}` in delonix.yaml", self.endpoint))
    }
}
