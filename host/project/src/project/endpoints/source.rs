//! From a value in `delonix.yaml` to where the host fetches it.

use std::path::Path;
use std::sync::{Arc, Mutex};

use delonix_local::endpoints::CredentialSource;
use delonix_model::locked;

use crate::project::Project;
use crate::project::setting::Setting;

/// A key below the endpoint, and what is wrong with it.
pub(super) type Flaw = (&'static str, String);

pub(super) fn pem_file(setting: &Setting) -> Option<&Path> {
    match setting {
        Setting::Text(text) if !text.contains("-----BEGIN") => Some(text.as_ref()),
        _ => setting.file(),
    }
}

impl Project {
    pub(super) fn pem(
        self: &Arc<Self>,
        key: &'static str,
        setting: &Setting,
    ) -> Result<CredentialSource, Flaw> {
        let in_file = pem_file(setting).map(|file| Setting::File { file: file.into() });
        self.source(key, in_file.as_ref().unwrap_or(setting))
    }

    /// A file is read each time. Its last value stands in while it is being replaced, and for a
    /// pipe, which can be read only once.
    pub(super) fn host_source(self: &Arc<Self>, setting: Setting) -> CredentialSource {
        let (project, last) = (self.clone(), Mutex::new(None::<String>));
        CredentialSource::Host(Arc::new(move || {
            let mut last = locked(&last);
            let may_change = setting.file().is_some_and(|file| project.dir.join(file).is_file());
            if let Some(value) = last.as_ref().filter(|_| !may_change) {
                return Ok(value.clone());
            }
            match project.setting(&setting) {
                Ok(value) if !value.is_empty() => Ok(last.insert(value).clone()),
                unusable => last.clone().map_or(unusable, Ok),
            }
        }))
    }

    pub(super) fn source(
        self: &Arc<Self>,
        key: &'static str,
        setting: &Setting,
    ) -> Result<CredentialSource, Flaw> {
        let is_whole = |(first, second): &(&str, &str)| !first.is_empty() && !second.is_empty();
        match setting {
            Setting::Secret { secret } => {
                let parts = secret.split_once('.').filter(is_whole);
                let (name, key) =
                    parts.ok_or((key, "must name its secret as NAME.KEY".to_owned()))?;
                Ok(CredentialSource::Secret { name: name.into(), key: key.into() })
            }
            Setting::Output { output } => {
                let parts = output.rsplit_once('.').filter(is_whole);
                let parts = parts.and_then(|(key, name)| Some((key.parse().ok()?, name.into())));
                let (key, name) =
                    parts.ok_or((key, "must name its output as Kind/name.OUTPUT".to_owned()))?;
                Ok(CredentialSource::Output { key, name })
            }
            _ => Ok(self.host_source(setting.clone())),
        }
    }
}
