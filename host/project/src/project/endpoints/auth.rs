//! An endpoint's `auth`.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use delonix_local::capabilities::http::{
    Auth, BaseUrl, ClientCredentials, HeaderName, LoginAnswer, LoginRequest, Method, SigV4, SignIn,
    TokenCommand, Url,
};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;
use serde_json_path::JsonPath;

use super::source::{Flaw, pem_file};
use crate::project::Project;
use crate::project::setting::Setting;

#[derive(Clone, Default, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub(super) struct AuthConfig {
    /// A token for `Authorization: Bearer`.
    bearer: Option<Setting>,
    pub basic: Option<Basic>,
    header: Option<Header>,
    client_cert: Option<ClientCert>,
    oauth2: Option<OAuth2Config>,
    sigv4: Option<SigV4Config>,
    login: Option<LoginConfig>,
    /// A program that prints a token for `Authorization: Bearer`, and its arguments.
    #[schemars(length(min = 1))]
    command: Option<Vec<String>>,
}

#[derive(Clone, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct Basic {
    pub username: Setting,
    pub password: Setting,
}

#[derive(Clone, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Header {
    /// Such as `X-API-Key`.
    name: String,
    /// Text before the value, such as `token `.
    #[serde(default)]
    prefix: String,
    value: Setting,
}

/// Each is PEM, or a file's path.
#[derive(Clone, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct ClientCert {
    cert: Setting,
    key: Setting,
}

/// OAuth2's client credentials.
#[derive(Clone, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
struct OAuth2Config {
    /// A URL, or a path below the endpoint's.
    token_url: Setting,
    client_id: Setting,
    client_secret: Setting,
    #[serde(default)]
    scopes: Vec<String>,
    /// Others that the server wants, such as `audience`.
    #[serde(default)]
    parameters: BTreeMap<String, String>,
}

/// AWS Signature Version 4.
#[derive(Clone, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
struct SigV4Config {
    region: Setting,
    /// Such as `s3`.
    service: String,
    access_key: Setting,
    secret_key: Setting,
    session_token: Option<Setting>,
}

/// One request whose answer gives a token or a cookie.
#[derive(Clone, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
struct LoginConfig {
    /// A URL, or a path below the endpoint's.
    url: Setting,
    /// POST by default.
    method: Option<String>,
    /// The body. Any value in it may be `{env}`, `{file}`, `{secret}` or `{output}`.
    json: Option<Value>,
    /// The same, sent as a form.
    form: Option<BTreeMap<String, Value>>,
    /// A JSONPath to the token in the answer.
    token: Option<String>,
    /// A JSONPath to the seconds for which it holds.
    expires_in: Option<String>,
    /// The header that the token goes in; `Authorization` by default.
    header: Option<String>,
    /// Text before the token; `Bearer ` by default, and none with `header`.
    prefix: Option<String>,
    /// The name of the cookie to keep, in place of `token`.
    cookie: Option<String>,
}

impl LoginConfig {
    fn body(&self) -> Value {
        self.json.clone().or(self.form.clone().map(Value::from_iter)).unwrap_or_default()
    }

    /// The values of its body that are kept elsewhere, each with its JSON Pointer.
    fn settings(&self) -> Vec<(String, Setting)> {
        let (mut found, mut unseen) = (Vec::new(), vec![(String::new(), self.body())]);
        while let Some((at, value)) = unseen.pop() {
            let child =
                |(key, value): (String, Value)| (delonix_expr::child_pointer(&at, &key), value);
            match (serde_json::from_value(value.clone()), value) {
                (Ok(setting), Value::Object(_)) if !at.is_empty() => found.push((at, setting)),
                (_, Value::Object(map)) => unseen.extend(map.into_iter().map(child)),
                (_, Value::Array(items)) => {
                    unseen.extend((0..).map(|it: usize| it.to_string()).zip(items).map(child))
                }
                _ => {}
            }
        }
        found
    }

    fn answer(&self) -> Result<LoginAnswer, Flaw> {
        let path = |key, text: &String| {
            JsonPath::parse(text)
                .map_err(|_| (key, "is not a JSONPath, such as $.token".to_owned()))
        };
        match (&self.token, &self.cookie) {
            (Some(token), None) => Ok(LoginAnswer::Token {
                at: path("auth.login.token", token)?,
                expires_in: self
                    .expires_in
                    .as_ref()
                    .map(|it| path("auth.login.expiresIn", it))
                    .transpose()?,
                header: header_name(
                    "auth.login.header",
                    self.header.as_deref().unwrap_or("authorization"),
                )?,
                prefix: self
                    .prefix
                    .clone()
                    .unwrap_or(if self.header.is_some() { "" } else { "Bearer " }.into()),
            }),
            (None, Some(cookie)) => Ok(LoginAnswer::Cookie(cookie.clone())),
            _ => Err(("auth.login", "needs one of `token` and `cookie`".into())),
        }
    }
}

pub(super) fn header_name(key: &'static str, name: &str) -> Result<HeaderName, Flaw> {
    HeaderName::try_from(name)
        .map_err(|_| (key, format!("has {name:?}, which is not the name of a header")))
}

/// A program with a `/` in its name is looked for from `dir`, and any other on PATH.
pub(super) fn program_in(dir: &Path, program: &str) -> PathBuf {
    if program.contains('/') { dir.join(program) } else { program.into() }
}

impl AuthConfig {
    /// The files that it takes values from.
    pub fn files(&self) -> Vec<PathBuf> {
        let Self { bearer, basic, header, client_cert, oauth2, sigv4, login, .. } = self;
        let in_login = login
            .iter()
            .flat_map(|it| it.settings().into_iter().map(|it| it.1).chain([it.url.clone()]));
        let in_login = Vec::from_iter(in_login);
        let texts = (bearer.iter().chain(&in_login))
            .chain(basic.iter().flat_map(|it| [&it.username, &it.password]))
            .chain(header.iter().map(|it| &it.value))
            .chain(oauth2.iter().flat_map(|it| [&it.token_url, &it.client_id, &it.client_secret]))
            .chain(sigv4.iter().flat_map(|it| [&it.region, &it.access_key, &it.secret_key]))
            .chain(sigv4.iter().flat_map(|it| &it.session_token));
        let pems = client_cert.iter().flat_map(|it| [&it.cert, &it.key]);
        texts
            .filter_map(Setting::file)
            .chain(pems.filter_map(pem_file))
            .map(PathBuf::from)
            .collect()
    }

    /// The words of its command.
    pub fn command(&self) -> &[String] {
        self.command.as_deref().unwrap_or_default()
    }

    pub fn credential_header(&self) -> Option<String> {
        self.header
            .as_ref()
            .map(|it| it.name.clone())
            .or_else(|| self.login.as_ref()?.header.clone())
    }

    /// The keys that are set.
    pub fn ways(&self) -> Vec<&'static str> {
        let Self { bearer, basic, header, client_cert, oauth2, sigv4, login, command } = self;
        let all = [
            ("bearer", bearer.is_some()),
            ("basic", basic.is_some()),
            ("header", header.is_some()),
            ("clientCert", client_cert.is_some()),
            ("oauth2", oauth2.is_some()),
            ("sigv4", sigv4.is_some()),
            ("login", login.is_some()),
            ("command", command.is_some()),
        ];
        all.into_iter().filter_map(|(name, is_set)| is_set.then_some(name)).collect()
    }
}

impl Project {
    pub(super) fn auth(
        self: &Arc<Self>,
        config: &AuthConfig,
        base: &BaseUrl,
    ) -> Result<Auth, Flaw> {
        let by_header =
            config.header.iter().any(|it| it.name.eq_ignore_ascii_case("authorization"));
        let is_rival = |way: &&str| *way != "clientCert" && (*way != "header" || by_header);
        if config.ways().into_iter().filter(is_rival).count() > 1 {
            return Err(("auth", "sets `Authorization` in two ways: keep one".into()));
        }
        let mut auth = Auth { sign_in: self.sign_in(config, base)?, ..Auth::default() };
        if let Some(token) = &config.bearer {
            auth.bearer = Some(self.source("auth.bearer", token)?);
        }
        if let Some(Basic { username, password }) = &config.basic {
            let source = |setting| self.source("auth.basic", setting);
            auth.basic = Some((source(username)?, source(password)?));
        }
        if let Some(Header { name, prefix, value }) = &config.header {
            let name = HeaderName::try_from(name)
                .map_err(|_| ("auth.header.name", "is not the name of a header".to_owned()))?;
            auth.header = Some((name, prefix.clone(), self.source("auth.header", value)?));
        }
        if let Some(ClientCert { cert, key }) = &config.client_cert {
            let source = |setting| self.pem("auth.clientCert", setting);
            auth.client_cert = Some((source(cert)?, source(key)?));
        }
        if let Some(it) = &config.sigv4 {
            let source = |setting| self.source("auth.sigv4", setting);
            auth.sigv4 = Some(SigV4 {
                region: source(&it.region)?,
                service: it.service.clone(),
                access_key: source(&it.access_key)?,
                secret_key: source(&it.secret_key)?,
                session_token: it.session_token.as_ref().map(source).transpose()?,
            });
        }
        Ok(auth)
    }

    fn sign_in(
        self: &Arc<Self>,
        config: &AuthConfig,
        base: &BaseUrl,
    ) -> Result<Option<SignIn>, Flaw> {
        let url = |key, setting| {
            let text =
                self.setting(setting).map_err(|why| (key, format!("has no value: {why}")))?;
            let url = if text.starts_with('/') {
                base.resolve(&text).ok()
            } else {
                Url::parse(&text).ok()
            };
            url.filter(|url| matches!(url.scheme(), "http" | "https"))
                .ok_or((key, "is neither a URL nor a path that starts with `/`".to_owned()))
        };
        if let Some(it) = &config.oauth2 {
            let scope = (!it.scopes.is_empty()).then(|| ("scope".into(), it.scopes.join(" ")));
            return Ok(Some(SignIn::OAuth2(ClientCredentials {
                url: url("auth.oauth2.tokenUrl", &it.token_url)?,
                id: self.source("auth.oauth2.clientId", &it.client_id)?,
                secret: self.source("auth.oauth2.clientSecret", &it.client_secret)?,
                parameters: it.parameters.clone().into_iter().chain(scope).collect(),
            })));
        }
        if let Some(it) = &config.login {
            if it.json.is_some() && it.form.is_some() {
                return Err(("auth.login", "has both `json` and `form`: keep one".into()));
            }
            let method = it.method.as_deref().unwrap_or("POST").to_uppercase().parse::<Method>();
            let value = |(at, setting)| Ok((at, self.source("auth.login", &setting)?));
            return Ok(Some(SignIn::Login(Box::new(LoginRequest {
                method: method.map_err(|_| ("auth.login.method", "is not a method".to_owned()))?,
                url: url("auth.login.url", &it.url)?,
                body: it.body(),
                is_form: it.form.is_some(),
                values: it.settings().into_iter().map(value).collect::<Result<_, Flaw>>()?,
                answer: it.answer()?,
            }))));
        }
        Ok(config.command().split_first().map(|(program, arguments)| {
            SignIn::Command(TokenCommand {
                program: program_in(&self.dir, program),
                arguments: arguments.into(),
                variables: Vec::new(),
                dir: self.dir.clone(),
                is_exec_plugin: false,
            })
        }))
    }
}

/// The files that a command may run, which no Kind may write: any of its words may name a script.
pub(super) fn files_of_command(programs: &Path, dir: &Path, words: &[String]) -> Vec<PathBuf> {
    let Some((program, arguments)) = words.split_first() else { return Vec::new() };
    let path = std::env::var_os("PATH").filter(|_| !program.contains('/'));
    let mut files = match &path {
        Some(path) => {
            Vec::from_iter(std::env::split_paths(path).map(|it| dir.join(it).join(program)))
        }
        None => vec![programs.join(program)],
    };
    files.extend(arguments.iter().map(|word| dir.join(word)).filter(|file| file.is_file()));
    files
}
