//! The ways to get a token: OAuth2, a login request, or a program.

use std::path::PathBuf;
use std::process::Stdio;
use std::time::{Duration, SystemTime};

use base64::prelude::{BASE64_STANDARD, BASE64_URL_SAFE_NO_PAD, Engine};
use delonix_model::{Fault, is_secret_name};
use reqwest::header::{
    ACCEPT, AUTHORIZATION, CONTENT_TYPE, COOKIE, HeaderMap, HeaderName, SET_COOKIE,
};
use reqwest::{Client, Method, RequestBuilder, Url};
use serde_json::Value;
use serde_json_path::JsonPath;

use super::body::{self, BodyBudget};
use super::cause::causes;
use crate::endpoints::{CredentialSource, Fetcher};

const LARGEST_ANSWER: u64 = 1 << 20;
const FORM: &str = "application/x-www-form-urlencoded";

#[derive(Clone)]
pub enum SignIn {
    OAuth2(ClientCredentials),
    Login(Box<LoginRequest>),
    Command(TokenCommand),
}

/// The grant of RFC 6749, section 4.4.
#[derive(Clone)]
pub struct ClientCredentials {
    pub url: Url,
    pub id: CredentialSource,
    pub secret: CredentialSource,
    /// Beside `grant_type`.
    pub parameters: Vec<(String, String)>,
}

#[derive(Clone)]
pub struct LoginRequest {
    pub method: Method,
    pub url: Url,
    pub body: Value,
    pub is_form: bool,
    /// What is to be filled into the body, each at a JSON Pointer.
    pub values: Vec<(String, CredentialSource)>,
    pub answer: LoginAnswer,
}

#[derive(Clone)]
pub enum LoginAnswer {
    Token { at: JsonPath, expires_in: Option<JsonPath>, header: HeaderName, prefix: String },
    Cookie(String),
}

#[derive(Clone)]
pub struct TokenCommand {
    pub program: PathBuf,
    pub arguments: Vec<String>,
    pub variables: Vec<(String, String)>,
    pub dir: PathBuf,
    /// It prints Kubernetes' ExecCredential, and not the bare token.
    pub is_exec_plugin: bool,
}

pub(super) struct AccessToken {
    pub header: HeaderName,
    pub prefix: String,
    pub secret: String,
    pub lifetime: Option<Duration>,
}

pub(super) struct SignInFailure {
    pub why: String,
    /// Trying again may work, and locks no account.
    pub is_transient: bool,
}

impl From<String> for SignInFailure {
    fn from(why: String) -> Self {
        Self { why, is_transient: false }
    }
}

/// A way to sign in, with its credentials filled in.
pub(super) enum ReadySignIn {
    /// The requests to try in turn.
    Requests(Vec<RequestBuilder>, LoginAnswer),
    Command(TokenCommand),
}

impl SignIn {
    pub(super) fn sources(&self) -> Vec<&CredentialSource> {
        match self {
            Self::OAuth2(it) => vec![&it.id, &it.secret],
            Self::Login(it) => it.values.iter().map(|(_, source)| source).collect(),
            Self::Command(_) => Vec::new(),
        }
    }

    pub(super) fn url(&self) -> Option<&Url> {
        match self {
            Self::OAuth2(it) => Some(&it.url),
            Self::Login(it) => Some(&it.url),
            Self::Command(_) => None,
        }
    }

    pub(super) fn ready(
        &self,
        fetcher: &Fetcher,
        client: Client,
        headers: HeaderMap,
    ) -> Result<ReadySignIn, Fault> {
        let request = |method, url: &Url, media_type, body| {
            let request = client.request(method, url.clone()).header(ACCEPT, "application/json");
            request.headers(headers.clone()).header(CONTENT_TYPE, media_type).body(body)
        };
        Ok(match self {
            Self::OAuth2(ClientCredentials { url, id, secret, parameters }) => {
                let id = fetcher.text("auth.oauth2.clientId", id)?;
                let secret = fetcher.secret("auth.oauth2.clientSecret", secret)?;
                let post = |more: &[(&str, &str)]| {
                    let mut form = form_urlencoded::Serializer::new(String::new());
                    form.append_pair("grant_type", "client_credentials").extend_pairs(parameters);
                    request(Method::POST, url, FORM, form.extend_pairs(more).finish())
                };
                let [user, password] = [&id, &secret]
                    .map(|it| String::from_iter(form_urlencoded::byte_serialize(it.as_bytes())));
                fetcher.run.scrubber.add(&BASE64_STANDARD.encode(format!("{user}:{password}")));
                // Every server must take the header, and some take only the form.
                let requests = vec![
                    post(&[]).basic_auth(user, Some(password)),
                    post(&[("client_id", &id), ("client_secret", &secret)]),
                ];
                let path = |text| JsonPath::parse(text).unwrap_or_default();
                let (at, expires_in) = (path("$.access_token"), Some(path("$.expires_in")));
                let answer = LoginAnswer::Token {
                    at,
                    expires_in,
                    header: AUTHORIZATION,
                    prefix: "Bearer ".into(),
                };
                ReadySignIn::Requests(requests, answer)
            }
            Self::Login(login) => {
                let mut body = login.body.clone();
                for (pointer, source) in &login.values {
                    let value = fetcher.secret("auth.login", source)?;
                    body.pointer_mut(pointer).into_iter().for_each(|it| *it = value.clone().into());
                }
                let written =
                    body.as_object().into_iter().flatten().filter(|it| is_secret_name(it.0));
                written.for_each(|(_, value)| fetcher.run.scrubber.add_all(value));
                let (media_type, body) = match body {
                    Value::Object(fields) if login.is_form => {
                        let pairs = fields.iter().map(|(name, value)| (name, text(value)));
                        (
                            FORM,
                            form_urlencoded::Serializer::new(String::new())
                                .extend_pairs(pairs)
                                .finish(),
                        )
                    }
                    Value::Null => ("application/json", String::new()),
                    json => ("application/json", json.to_string()),
                };
                let request = request(login.method.clone(), &login.url, media_type, body);
                ReadySignIn::Requests(vec![request], login.answer.clone())
            }
            Self::Command(command) => ReadySignIn::Command(command.clone()),
        })
    }
}

impl ReadySignIn {
    pub async fn token(&self) -> Result<AccessToken, SignInFailure> {
        let (requests, answer) = match self {
            Self::Command(command) => return Ok(command.run().await?),
            Self::Requests(requests, answer) => (requests, answer),
        };
        let mut refusal = None;
        for request in requests.iter().filter_map(RequestBuilder::try_clone) {
            let response = request.send().await.map_err(|error| SignInFailure {
                is_transient: !delonix_net::tls::is_failure(&error),
                why: causes(&error.without_url()),
            })?;
            let (status, headers) = (response.status(), response.headers().clone());
            let body = body::read(response, LARGEST_ANSWER, &BodyBudget::default()).await;
            let body = body.map_err(|_| "its answer could not be read".to_owned())?;
            // A form's login often ends in a redirect.
            if status.is_success()
                || status.is_redirection() && matches!(answer, LoginAnswer::Cookie(_))
            {
                return Ok(answer.read(&headers, &body)?);
            }
            let why =
                format!("the server answered {status}: {}", String::from_utf8_lossy(&body).trim());
            refusal.get_or_insert(SignInFailure {
                why,
                is_transient: matches!(status.as_u16(), 502..=504),
            });
            if !matches!(status.as_u16(), 400..=403 | 422) {
                break;
            }
        }
        Err(refusal.unwrap_or_else(|| "its request is not valid".to_owned().into()))
    }
}

impl LoginAnswer {
    /// An error quotes nothing of the answer, which may hold a token elsewhere.
    fn read(&self, headers: &HeaderMap, body: &[u8]) -> Result<AccessToken, String> {
        match self {
            Self::Token { at, expires_in, header, prefix } => {
                let body: Value =
                    serde_json::from_slice(body).map_err(|_| "its answer is not JSON")?;
                let secret =
                    at.query(&body).first().and_then(Value::as_str).filter(|it| !it.is_empty());
                let secret = secret.ok_or_else(|| format!("its answer has no token at `{at}`"))?;
                let told =
                    expires_in.as_ref().and_then(|at| seconds(&text(at.query(&body).first()?)));
                let lifetime = told.or_else(|| lifetime_of_jwt(secret));
                Ok(AccessToken {
                    header: header.clone(),
                    prefix: prefix.clone(),
                    secret: secret.into(),
                    lifetime,
                })
            }
            Self::Cookie(name) => {
                let prefix = format!("{name}=");
                let mut cookies = headers.get_all(SET_COOKIE).iter().flat_map(|it| it.to_str());
                let cookie = cookies.rfind(|it| it.starts_with(&prefix));
                let mut parts =
                    cookie.unwrap_or_default().split(';').flat_map(|it| it.trim().split_once('='));
                let secret =
                    parts.next().map(|(_, value)| value.to_owned()).filter(|it| !it.is_empty());
                let secret = secret.ok_or_else(|| format!("its answer sets no cookie `{name}`"))?;
                let age = parts.find(|(key, _)| key.eq_ignore_ascii_case("max-age"));
                Ok(AccessToken {
                    header: COOKIE,
                    prefix,
                    secret,
                    lifetime: age.and_then(|it| seconds(it.1)),
                })
            }
        }
    }
}

impl TokenCommand {
    async fn run(&self) -> Result<AccessToken, String> {
        let program = self.program.display();
        let mut command = tokio::process::Command::new(&self.program);
        command.args(&self.arguments).envs(self.variables.clone()).current_dir(&self.dir);
        let output = command.stdin(Stdio::null()).kill_on_drop(true).output().await;
        let output = output.map_err(|error| format!("cannot run {program}: {error}"))?;
        if !output.status.success() {
            let said = String::from_utf8_lossy(&output.stderr);
            return Err(format!("{program} ended with {}: {}", output.status, said.trim()));
        }
        let (secret, ends) = match self.is_exec_plugin {
            true => {
                let printed: Value = serde_json::from_slice(&output.stdout).unwrap_or_default();
                let text = |key: &str| printed["status"][key].as_str().unwrap_or_default();
                (
                    text("token").to_owned(),
                    humantime::parse_rfc3339(text("expirationTimestamp")).ok(),
                )
            }
            false => (String::from_utf8_lossy(&output.stdout).trim().to_owned(), None),
        };
        if secret.is_empty() || secret.contains('\n') {
            return Err(match self.is_exec_plugin {
                true => format!("{program} printed no ExecCredential with a `token`"),
                false => format!("{program} must print one line, the token"),
            });
        }
        let lifetime = ends.and_then(time_until).or_else(|| lifetime_of_jwt(&secret));
        Ok(AccessToken { header: AUTHORIZATION, prefix: "Bearer ".into(), secret, lifetime })
    }
}

fn text(value: &Value) -> String {
    value.as_str().map_or_else(|| value.to_string(), Into::into)
}

/// Zero stands for no end.
fn seconds(text: &str) -> Option<Duration> {
    Duration::try_from_secs_f64(text.parse().ok()?).ok().filter(|it| !it.is_zero())
}

fn time_until(end: SystemTime) -> Option<Duration> {
    end.duration_since(SystemTime::now()).ok()
}

fn lifetime_of_jwt(token: &str) -> Option<Duration> {
    let claims = BASE64_URL_SAFE_NO_PAD.decode(token.split('.').nth(1)?).ok()?;
    let end = serde_json::from_slice::<Value>(&claims).ok()?["exp"].as_u64()?;
    time_until(SystemTime::UNIX_EPOCH.checked_add(Duration::from_secs(end))?)
}
