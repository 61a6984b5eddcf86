//! The `endpoints` of `delonix.yaml`.

mod kubeconfig;

use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use delonix_expr::child_pointer;
use delonix_local::capabilities::http::{
    Auth, BaseUrl, CredentialSource, Endpoint, EndpointSettings, Endpoints, HeaderName, Http,
    HttpPolicy, METHODS,
};
use delonix_model::{Code, Diagnostic, Errors, Period, locked};
use schemars::JsonSchema;
use serde::Deserialize;

use self::kubeconfig::{ClusterAccess, Kubeconfig};
use super::setting::Setting;
use super::{CONFIG_FILE, Project};

/// An HTTP API that a grant may open to a Kind.
#[derive(Clone, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct EndpointConfig {
    /// Requests may go only below it. An environment may leave it out.
    url: Option<Setting>,
    /// A Kubernetes cluster, in place of `url`, `auth` and `ca`.
    kubeconfig: Option<Kubeconfig>,
    /// The credential that the host adds to each request.
    auth: Option<AuthConfig>,
    /// The methods that Kinds may use; all by default.
    methods: Option<Vec<String>>,
    /// The paths to which a POST only reads. `*` stands for one segment.
    #[serde(default)]
    read_posts: Vec<String>,
    /// The certificates to trust in place of the system's: PEM, or a file's path.
    ca: Option<Setting>,
    /// The URL of an HTTP proxy. The environment's is never used.
    proxy: Option<Setting>,
    /// One request; `limits.request` by default.
    timeout: Option<Period>,
    /// The most requests at once; 8 by default.
    #[schemars(range(min = 1, max = 1024))]
    concurrency: Option<u16>,
}

#[derive(Clone, Default, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
struct AuthConfig {
    /// A token for `Authorization: Bearer`.
    bearer: Option<Setting>,
    basic: Option<Basic>,
    header: Option<Header>,
    client_cert: Option<ClientCert>,
}

#[derive(Clone, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Basic {
    username: Setting,
    password: Setting,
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

impl EndpointConfig {
    /// The files that it takes values from.
    pub(super) fn files(&self) -> Vec<PathBuf> {
        let AuthConfig { bearer, basic, header, client_cert } =
            &self.auth.clone().unwrap_or_default();
        let texts = (bearer.iter().chain(&self.proxy).chain(&self.url))
            .chain(basic.iter().flat_map(|it| [&it.username, &it.password]))
            .chain(header.iter().map(|it| &it.value));
        let pems = self.ca.iter().chain(client_cert.iter().flat_map(|it| [&it.cert, &it.key]));
        texts.filter_map(file).chain(pems.filter_map(pem_file)).map(PathBuf::from).collect()
    }

    fn cluster(&self, project: &Arc<Project>) -> Result<Option<ClusterAccess>, Flaw> {
        let Some(kubeconfig) = &self.kubeconfig else { return Ok(None) };
        let rivals =
            [("url", self.url.is_some()), ("auth", self.auth.is_some()), ("ca", self.ca.is_some())];
        match rivals.into_iter().find(|(_, is_set)| *is_set) {
            Some((key, _)) => Err((key, "cannot go with `kubeconfig`: keep one".into())),
            None => kubeconfig.access(project).map(Some).map_err(|why| ("kubeconfig", why)),
        }
    }
}

fn file(setting: &Setting) -> Option<&Path> {
    if let Setting::File { file } = setting { Some(file) } else { None }
}

fn pem_file(setting: &Setting) -> Option<&Path> {
    match setting {
        Setting::Text(text) if !text.contains("-----BEGIN") => Some(text.as_ref()),
        _ => file(setting),
    }
}

/// A key below the endpoint, and what is wrong with it.
type Flaw = (&'static str, String);

impl Project {
    /// Checks every endpoint, and gives those that a grant names, here or `by_default`.
    /// Reads no credential.
    pub fn endpoints(self: &Arc<Self>, by_default: &[String]) -> Result<Endpoints, Errors> {
        let declared = &self.config.endpoints;
        let (mut endpoints, mut errors) = (Endpoints::default(), Errors::default());
        let mut used = by_default.to_vec();
        let granted = self.config.grants.iter().flat_map(|(kind, grant)| {
            let user = move |name| {
                (format!("the grant for `{kind}`"), child_pointer("/grants", kind) + "/http", name)
            };
            grant.of::<Http>().endpoints().into_iter().map(user)
        });
        let webhook = self.config.webhook.as_ref();
        let webhook =
            webhook.map(|it| ("`webhook`".into(), "/webhook/endpoint".into(), it.endpoint.clone()));
        for (user, pointer, name) in granted.chain(webhook) {
            used.push(name.clone());
            if !declared.contains_key(&name) {
                let error = Diagnostic::new(
                    Code::BadConfig,
                    format!("{user} names `{name}`, which is no endpoint"),
                )
                .help(format!("add it under `endpoints` in {CONFIG_FILE}"));
                errors.push(
                    error
                        .at(self.config_place(&pointer))
                        .suggest(&name, declared.keys().map(String::as_str)),
                );
            }
        }
        for (name, config) in declared {
            endpoints.declared.insert(name.clone());
            let is_used = used.contains(name);
            if is_used || matches!(config.url, Some(Setting::Text(_))) {
                match self.endpoint(name, None) {
                    Ok(it) => endpoints.granted.extend(is_used.then(|| (name.clone(), it.into()))),
                    Err(error) => errors.push(error),
                }
            }
        }
        if errors.is_empty() { Ok(endpoints) } else { Err(errors) }
    }

    /// The kubeconfigs of every environment, and the files that they name.
    pub(super) fn kubeconfig_files(&self) -> impl Iterator<Item = PathBuf> {
        let configs = self.config.environments.values().chain([&self.config]);
        let endpoints = configs.flat_map(|config| config.endpoints.values());
        endpoints.flat_map(|it| &it.kubeconfig).flat_map(|it| it.files(self))
    }

    /// The endpoint of this name, at `url` if that is given. It then need not be declared.
    pub fn endpoint(
        self: &Arc<Self>,
        name: &str,
        url: Option<BaseUrl>,
    ) -> Result<Endpoint, Diagnostic> {
        let build = || match (self.config.endpoints.get(name), url) {
            (Some(config), url) => {
                let (mut url, mut route) = (url, self.route(config)?);
                if let Some(ClusterAccess { server, auth, ca, proxy }) = config.cluster(self)? {
                    url.get_or_insert(server);
                    route = EndpointSettings { auth, ca, proxy: route.proxy.or(proxy), ..route };
                }
                Ok(Endpoint::new(self.policy(name, config, url)?, route))
            }
            (None, Some(url)) => {
                Ok(Endpoint::new(HttpPolicy::open(name, url), self.config.limits.route()))
            }
            (None, None) => Err(("url", "is missing".into())),
        };
        build().map_err(|(key, problem): Flaw| {
            let pointer =
                format!("{}/{}", child_pointer("/endpoints", name), key.replace('.', "/"));
            let place = self.config_place(&pointer).map(delonix_model::masked);
            let message = format!("`{key}` of the endpoint `{name}` {problem}");
            Diagnostic::new(Code::BadConfig, message).at(place)
        })
    }

    fn policy(
        &self,
        name: &str,
        config: &EndpointConfig,
        url: Option<BaseUrl>,
    ) -> Result<HttpPolicy, Flaw> {
        let written = || {
            let url = config.url.as_ref().ok_or("is missing")?;
            let text = self.setting(url).map_err(|why| format!("has no value: {why}"))?;
            BaseUrl::parse(&text)
        };
        let base = url.map_or_else(written, Ok).map_err(|problem| ("url", problem))?;
        let methods: Option<Vec<_>> =
            config.methods.as_ref().map(|all| all.iter().map(|it| it.to_uppercase()).collect());
        if let Some(odd) = methods.iter().flatten().find(|it| !METHODS.contains(&it.as_str())) {
            return Err((
                "methods",
                format!("holds {odd}, which is none of {}", METHODS.join(", ")),
            ));
        }
        let is_path =
            |it: &&String| !it.contains('?') && !it.contains("://") && base.resolve(it).is_ok();
        if let Some(odd) = config.read_posts.iter().find(|it| !is_path(it)) {
            return Err(("readPosts", format!("holds {odd:?}, which is no path such as /search")));
        }
        Ok(HttpPolicy {
            methods,
            read_posts: config.read_posts.clone(),
            credential_header: config
                .auth
                .as_ref()
                .and_then(|it| Some(it.header.as_ref()?.name.clone())),
            ..HttpPolicy::open(name, base)
        })
    }

    fn route(self: &Arc<Self>, config: &EndpointConfig) -> Result<EndpointSettings, Flaw> {
        let default = self.config.limits.route();
        let timeout = config.timeout.map_or(default.timeout, |period| period.0);
        if timeout.is_zero() {
            return Err(("timeout", "must be more than zero".into()));
        }
        Ok(EndpointSettings {
            auth: config.auth.as_ref().map(|it| self.auth(it)).transpose()?.unwrap_or_default(),
            ca: config.ca.as_ref().map(|it| self.pem("ca", it)).transpose()?,
            proxy: config.proxy.as_ref().map(|it| self.source("proxy", it)).transpose()?,
            concurrency: config.concurrency.unwrap_or(default.concurrency),
            timeout,
            ..default
        })
    }

    fn auth(self: &Arc<Self>, config: &AuthConfig) -> Result<Auth, Flaw> {
        let AuthConfig { bearer, basic, header, client_cert } = config;
        let by_header = header.iter().any(|it| it.name.eq_ignore_ascii_case("authorization"));
        if [bearer.is_some(), basic.is_some(), by_header].into_iter().filter(|it| *it).count() > 1 {
            return Err(("auth", "sets `Authorization` in two ways: keep one".into()));
        }
        let mut auth = Auth::default();
        if let Some(token) = bearer {
            auth.bearer = Some(self.source("auth.bearer", token)?);
        }
        if let Some(Basic { username, password }) = basic {
            let source = |setting| self.source("auth.basic", setting);
            auth.basic = Some((source(username)?, source(password)?));
        }
        if let Some(Header { name, prefix, value }) = header {
            let name = HeaderName::try_from(name)
                .map_err(|_| ("auth.header.name", "is not the name of a header".to_owned()))?;
            auth.header = Some((name, prefix.clone(), self.source("auth.header", value)?));
        }
        if let Some(ClientCert { cert, key }) = client_cert {
            let source = |setting| self.pem("auth.clientCert", setting);
            auth.client_cert = Some((source(cert)?, source(key)?));
        }
        Ok(auth)
    }

    fn pem(
        self: &Arc<Self>,
        key: &'static str,
        setting: &Setting,
    ) -> Result<CredentialSource, Flaw> {
        let in_file = pem_file(setting).map(|file| Setting::File { file: file.into() });
        self.source(key, in_file.as_ref().unwrap_or(setting))
    }

    /// A file is read each time. Its last value stands in while it is being replaced, and for a
    /// pipe, which can be read only once.
    fn host_source(self: &Arc<Self>, setting: Setting) -> CredentialSource {
        let (project, last) = (self.clone(), Mutex::new(None::<String>));
        CredentialSource::Host(Arc::new(move || {
            let mut last = locked(&last);
            let may_change = file(&setting).is_some_and(|file| project.dir.join(file).is_file());
            if let Some(value) = last.as_ref().filter(|_| !may_change) {
                return Ok(value.clone());
            }
            match project.setting(&setting) {
                Ok(value) if !value.is_empty() => Ok(last.insert(value).clone()),
                unusable => last.clone().map_or(unusable, Ok),
            }
        }))
    }

    fn source(
        self: &Arc<Self>,
        key: &'static str,
        setting: &Setting,
    ) -> Result<CredentialSource, Flaw> {
        let Setting::Secret { secret } = setting else {
            return Ok(self.host_source(setting.clone()));
        };
        let parts =
            secret.split_once('.').filter(|(name, key)| !name.is_empty() && !key.is_empty());
        let (name, key) = parts.ok_or((key, "must name its secret as NAME.KEY".to_owned()))?;
        Ok(CredentialSource::Secret { name: name.into(), key: key.into() })
    }
}
