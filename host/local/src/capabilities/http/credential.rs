//! An endpoint's credential: fetched when it is needed, and kept out of every answer.

use std::sync::Arc;

use base64::prelude::{BASE64_STANDARD, Engine};
use delonix_model::{Code, Fault, FaultClass, Scrubber, UNMISTAKABLE};
use reqwest::header::{AUTHORIZATION, HeaderMap, HeaderName, HeaderValue};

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
}

impl CredentialSource {
    pub(super) fn read(&self, run: &RunContext) -> Result<String, String> {
        match self {
            Self::Host(read) => read(),
            Self::Secret { name, key } => (run.secrets.value(name, key))
                .map_err(|fault| format!("the secret {name}.{key}: {}", fault.message)),
        }
    }
}

#[derive(Clone, Default)]
pub struct Auth {
    pub bearer: Option<CredentialSource>,
    /// The user and the password.
    pub basic: Option<(CredentialSource, CredentialSource)>,
    /// The header's name, the text before its value, and the value.
    pub header: Option<(HeaderName, String, CredentialSource)>,
    /// The certificate and its key, as PEM.
    pub client_cert: Option<(CredentialSource, CredentialSource)>,
}

impl Auth {
    pub fn sources(&self) -> impl Iterator<Item = &CredentialSource> {
        let pairs = self.basic.iter().chain(&self.client_cert).flat_map(|(one, two)| [one, two]);
        self.bearer.iter().chain(self.header.iter().map(|(_, _, value)| value)).chain(pairs)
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

#[derive(Default)]
pub struct Credential {
    pub headers: HeaderMap,
    /// Knows this credential alone: a Kind must still see the other secrets that it manages.
    echoes: Scrubber,
    /// An answer may hold it by chance, in a key or a name, and mean something else once it is hidden.
    pub may_be_a_word: bool,
}

pub fn echoed(consequence: &str) -> Fault {
    let message = format!(
        "an answer holds the endpoint's credential, which a Kind may not see, and {consequence}"
    );
    Fault::failed(Code::BadResponse, message)
        .with_help("give the endpoint a long, random credential that is used for nothing else")
}

impl Credential {
    pub fn fetch(auth: &Auth, fetcher: &Fetcher) -> Result<Self, Fault> {
        let mut credential = Self::default();
        let mut set = |setting, name, prefix: &str, secret: &str| {
            let mut value = HeaderValue::try_from(format!("{prefix}{secret}"))
                .map_err(|_| fetcher.unusable(setting, "it holds a control character"))?;
            value.set_sensitive(true);
            credential.echoes.add(secret);
            credential.may_be_a_word |= secret.len() < UNMISTAKABLE;
            credential.headers.insert(name, value);
            Ok::<_, Fault>(())
        };
        if let Some(token) = &auth.bearer {
            set("auth.bearer", AUTHORIZATION, "Bearer ", &fetcher.secret("auth.bearer", token)?)?;
        }
        if let Some((name, prefix, value)) = &auth.header {
            set("auth.header", name.clone(), prefix, &fetcher.secret("auth.header.value", value)?)?;
        }
        if let Some((user, password)) = &auth.basic {
            let user = fetcher.text("auth.basic.username", user)?;
            let password = fetcher.secret("auth.basic.password", password)?;
            let login = BASE64_STANDARD.encode(format!("{user}:{password}"));
            fetcher.run.scrubber.add(&login);
            set("auth.basic", AUTHORIZATION, "Basic ", &login)?;
            // With no password, the user's name is the key.
            let key = if password.is_empty() { &user } else { &password };
            credential.echoes.add(key);
            credential.may_be_a_word = key.len() < UNMISTAKABLE;
        }
        Ok(credential)
    }

    pub fn hide(&self, bytes: &[u8]) -> Vec<u8> {
        let mut hidden = Vec::with_capacity(bytes.len());
        for chunk in bytes.utf8_chunks() {
            hidden.extend_from_slice(self.echoes.scrub(chunk.valid()).as_bytes());
            hidden.extend_from_slice(chunk.invalid());
        }
        hidden
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_echo_is_hidden_among_bytes_that_are_no_text() {
        let credential = Credential::default();
        credential.echoes.add("t0ken/1");
        assert_eq!(credential.hide(b"\xfft0ken/1\xfet0ken%2F1"), b"\xff(sensitive)\xfe(sensitive)");
    }
}
