//! Requests to a registry: signing in when challenged, and trying again.

use std::sync::Mutex;
use std::time::{Duration, SystemTime};

use base64::prelude::{BASE64_STANDARD, Engine};
use delonix_model::{clip, locked};
use http_auth::ChallengeRef;
use reqwest::header::{AUTHORIZATION, HeaderValue, RETRY_AFTER, WWW_AUTHENTICATE};
use reqwest::{Client, Method, RequestBuilder, Response, StatusCode, Url};
use serde_json::Value;

use super::{Error, Login, PATIENCE, Reference, RegistryAccess, is_loopback};
use crate::tls::Tls;

/// The pauses between tries, unless the server asks for longer.
const PAUSES_MS: [u64; 4] = [250, 500, 1000, 2000];
const LONGEST_PAUSE: Duration = Duration::from_secs(60);
/// Of a manifest, a token or an error.
const LARGEST_BODY: usize = 4 << 20;

pub struct RegistrySession {
    client: Client,
    /// The repository's, with a slash at its end.
    base: Url,
    scope: String,
    access: RegistryAccess,
    authorization: Mutex<Option<HeaderValue>>,
}

impl RegistrySession {
    pub async fn open(reference: &Reference, access: RegistryAccess) -> Result<Self, Error> {
        let (host, name) = (reference.resolve_registry(), reference.repository());
        let url = |text: String| {
            Url::parse(&text).map_err(|error| Error::Protocol(format!("{host}: {error}")))
        };
        let ping = url(format!("http://{host}/v2/"))?;
        let builder = Tls::default().http_client();
        let builder = (builder.map_err(|error| Error::Protocol(error.to_string()))?)
            .connect_timeout(PATIENCE)
            // It also covers the wait for an upload to be taken.
            .read_timeout(if access.pushes { 10 * PATIENCE } else { PATIENCE });
        // The environment's proxy must not see a password that is meant for loopback.
        let client = if is_loopback(&ping) { builder.no_proxy() } else { builder }.build()?;
        // A server that speaks TLS answers plain HTTP with a 400, or hangs up.
        let is_plain = (access.plain_http || is_loopback(&ping))
            && match client.get(ping).send().await {
                Ok(answer) => answer.status() != StatusCode::BAD_REQUEST,
                Err(error) => error.is_connect() || error.is_timeout(),
            };
        let scheme = if is_plain { "http" } else { "https" };
        Ok(Self {
            base: url(format!("{scheme}://{host}/v2/{name}/"))?,
            scope: format!("repository:{name}:pull{}", if access.pushes { ",push" } else { "" }),
            authorization: Mutex::default(),
            client,
            access,
        })
    }

    pub fn url(&self, path: &str) -> Result<Url, Error> {
        self.base.join(path).map_err(|error| Error::Protocol(error.to_string()))
    }

    pub fn request(&self, method: Method, url: &Url) -> RequestBuilder {
        self.client.request(method, url.clone())
    }

    /// Gives only a success. Any request may be challenged, as when a token has run out.
    pub async fn send(&self, request: RequestBuilder) -> Result<Response, Error> {
        let request = request.build()?;
        let again = request.try_clone();
        let mut response = self.execute(request).await?;
        if response.status() == StatusCode::UNAUTHORIZED
            && self.is_own(response.url())
            && let Some(again) = again
            && let Some(authorization) = self.answer(&response).await?
        {
            *locked(&self.authorization) = Some(authorization);
            response = self.execute(again).await?;
        }
        match self.is_own(response.url()) {
            true => self.success("the registry", true, response).await,
            false => self.success("its blob store", false, response).await,
        }
    }

    async fn execute(&self, mut request: reqwest::Request) -> Result<Response, Error> {
        let authorization =
            locked(&self.authorization).clone().filter(|_| self.is_own(request.url()));
        request.headers_mut().extend(authorization.map(|value| (AUTHORIZATION, value)));
        Ok(self.client.execute(request).await?)
    }

    fn is_own(&self, url: &Url) -> bool {
        url.origin() == self.base.origin()
    }

    /// `None` if there is no challenge that can be met.
    async fn answer(&self, refusal: &Response) -> Result<Option<HeaderValue>, Error> {
        let texts = refusal.headers().get_all(WWW_AUTHENTICATE).iter().flat_map(|it| it.to_str());
        let challenges = Vec::from_iter(texts.flat_map(http_auth::parse_challenges).flatten());
        let of = |scheme| challenges.iter().find(|it| it.scheme.eq_ignore_ascii_case(scheme));
        let text = match (of("bearer"), of("basic").and(self.access.login.as_ref())) {
            (Some(challenge), _) => format!("Bearer {}", self.token(challenge).await?),
            (None, Some(Login { user, password })) => {
                format!("Basic {}", BASE64_STANDARD.encode(format!("{user}:{password}")))
            }
            (None, None) => return Ok(None),
        };
        let mut value = HeaderValue::try_from(text).map_err(|_| no_token())?;
        value.set_sensitive(true);
        Ok(Some(value))
    }

    async fn token(&self, challenge: &ChallengeRef<'_>) -> Result<String, Error> {
        let parameter = |name| {
            let found = challenge.params.iter().find(|(own, _)| own.eq_ignore_ascii_case(name));
            found.map(|(_, value)| value.to_unescaped())
        };
        let realm = parameter("realm").and_then(|realm| self.base.join(&realm).ok());
        let mut url = realm.ok_or(Error::Protocol("the registry names no token server".into()))?;
        let service = parameter("service").map(|service| ("service", service));
        url.query_pairs_mut().extend_pairs(service).append_pair("scope", &self.scope);
        let mut request = self.request(Method::GET, &url);
        if let Some(Login { user, password }) = &self.access.login {
            if url.scheme() != "https" && !self.access.plain_http && !is_loopback(&url) {
                let problem = "its token server has no TLS, so the login was not sent";
                return Err(Error::Protocol(problem.into()));
            }
            request = request.basic_auth(user, Some(password));
        }
        let answer = self.success("its token server", true, request.send().await?).await?;
        let answer: Value = serde_json::from_slice(&body(answer).await?).map_err(|_| no_token())?;
        let mut tokens = ["token", "access_token"].into_iter().flat_map(|key| answer[key].as_str());
        tokens.find(|token| !token.is_empty()).map(Into::into).ok_or_else(no_token)
    }

    /// `checks_login`: its 401 or 403 is about the login.
    async fn success(
        &self,
        who: &str,
        checks_login: bool,
        response: Response,
    ) -> Result<Response, Error> {
        let status = response.status();
        if status.is_success() {
            return Ok(response);
        }
        let who = match response.url().host_str().filter(|_| !self.is_own(response.url())) {
            Some(host) => format!("{who} {host}"),
            None => who.into(),
        };
        let retry_after = (response.headers().get(RETRY_AFTER).and_then(|it| it.to_str().ok()))
            .and_then(|text| crate::retry::retry_after(text, SystemTime::now()));
        let told: Value = serde_json::from_slice(&body(response).await?).unwrap_or_default();
        let said = told["errors"][0]["message"].as_str().map(|it| format!(": {}", clip(it)));
        let said = said.unwrap_or_default();
        Err(match status.as_u16() {
            401 | 403 if checks_login => {
                Error::Refused { had_login: self.access.login.is_some(), said }
            }
            _ => Error::Answer { who, status, said, retry_after },
        })
    }
}

fn no_token() -> Error {
    Error::Protocol("its token server gave no token".into())
}

pub async fn body(mut response: Response) -> Result<Vec<u8>, Error> {
    let mut bytes = Vec::new();
    while let Some(chunk) = response.chunk().await? {
        bytes.extend_from_slice(&chunk);
        if bytes.len() > LARGEST_BODY {
            let problem = format!("an answer is larger than {} MiB", LARGEST_BODY >> 20);
            return Err(Error::Protocol(problem));
        }
    }
    Ok(bytes)
}

/// Tries up to five times, while the failure may pass.
pub async fn with_retries<T>(
    mut attempt: impl AsyncFnMut() -> Result<T, Error>,
) -> Result<T, Error> {
    for pause in PAUSES_MS.map(Duration::from_millis) {
        let pause = match attempt().await {
            Err(ref error @ Error::Answer { retry_after: Some(asked), .. })
                if error.may_pass() && asked <= LONGEST_PAUSE =>
            {
                pause.max(asked)
            }
            ended @ Err(Error::Answer { retry_after: Some(_), .. }) => return ended,
            Err(error) if error.may_pass() => pause,
            ended => return ended,
        };
        tokio::time::sleep(pause).await;
    }
    attempt().await
}
