//! An endpoint's credential: fetched when it is needed, and kept out of every answer.

use base64::prelude::{BASE64_STANDARD, Engine};
use delonix_model::{Code, Fault, Scrubber, UNMISTAKABLE};
use reqwest::header::{AUTHORIZATION, HeaderMap, HeaderName, HeaderValue};

use super::sign_in::SignIn;
use super::sigv4::SigV4;
use crate::endpoints::{CredentialSource, Fetcher};

#[derive(Clone, Default)]
pub struct Auth {
    pub bearer: Option<CredentialSource>,
    /// The user and the password.
    pub basic: Option<(CredentialSource, CredentialSource)>,
    /// The header's name, the text before its value, and the value.
    pub header: Option<(HeaderName, String, CredentialSource)>,
    /// The certificate and its key, as PEM.
    pub client_cert: Option<(CredentialSource, CredentialSource)>,
    pub sign_in: Option<SignIn>,
    pub sigv4: Option<SigV4>,
}

impl Auth {
    pub fn sources(&self) -> impl Iterator<Item = &CredentialSource> {
        let pairs = self.basic.iter().chain(&self.client_cert).flat_map(|(one, two)| [one, two]);
        (self.bearer.iter().chain(self.header.iter().map(|(_, _, value)| value)).chain(pairs))
            .chain(self.sign_in.iter().flat_map(SignIn::sources))
            .chain(self.sigv4.iter().flat_map(SigV4::sources))
    }
}

#[derive(Default)]
pub struct Credential {
    pub headers: HeaderMap,
    /// Knows this credential alone: a Kind must still see the other secrets that it manages.
    pub echoes: Scrubber,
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
    /// `constant` are the endpoint's other headers.
    pub fn fetch(
        auth: &Auth,
        constant: &[(HeaderName, CredentialSource)],
        fetcher: &Fetcher,
    ) -> Result<Self, Fault> {
        let mut credential = Self::default();
        for (name, source) in constant {
            let text = fetcher.text("headers", source)?;
            if !matches!(source, CredentialSource::Host(_)) {
                fetcher.run.scrubber.add(&text);
                credential.echoes.add(&text);
            }
            let value = HeaderValue::try_from(text);
            let value =
                value.map_err(|_| fetcher.unusable("headers", "one holds a control character"))?;
            credential.headers.insert(name, value);
        }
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
            credential.may_be_a_word |= key.len() < UNMISTAKABLE;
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
