//! An endpoint that speaks HTTP.

use std::sync::Arc;

use delonix_local::capabilities::http::{
    BaseUrl, Endpoint, EndpointSettings, HeaderName, HttpPolicy, METHODS,
};
use delonix_local::endpoints::CredentialSource;
use delonix_model::digest_of;

use super::auth::{AuthConfig, header_name};
use super::kubeconfig::ClusterAccess;
use super::source::Flaw;
use super::{EndpointConfig, is_database_url};
use crate::project::Project;
use crate::project::setting::Setting;

/// They frame the message, or would bring an echoed credential back in a form that we miss.
const OWN_HEADERS: [&str; 6] =
    ["accept-encoding", "connection", "content-length", "range", "transfer-encoding", "upgrade"];
/// They cannot pick a tenant, so they do not tell one server from another.
const NEUTRAL_HEADERS: [&str; 4] = ["accept", "accept-language", "content-type", "user-agent"];

impl EndpointConfig {
    pub(super) fn http(
        &self,
        project: &Arc<Project>,
        name: &str,
        url: Option<BaseUrl>,
    ) -> Result<Endpoint, Flaw> {
        if self.superuser {
            return Err(("superuser", "is only for a postgres:// URL".into()));
        } else if self.socket.is_some() && self.proxy.is_some() {
            return Err(("proxy", "cannot go with `socket`: keep one".into()));
        }
        let cluster = self.cluster(project)?;
        let base = url.or(cluster.as_ref().map(|it| it.server.clone()));
        let base = base.map_or_else(|| self.base(project), Ok)?;
        let default = project.config.limits.endpoint();
        let mut settings = EndpointSettings {
            auth: self
                .auth
                .as_ref()
                .map(|it| project.auth(it, &base))
                .transpose()?
                .unwrap_or_default(),
            ca: self.ca.as_ref().map(|it| project.pem("ca", it)).transpose()?,
            proxy: self.proxy.as_ref().map(|it| project.source("proxy", it)).transpose()?,
            headers: self
                .headers
                .iter()
                .map(|(name, value)| header(project, name, value))
                .collect::<Result<_, _>>()?,
            socket: self.socket.as_ref().map(|path| project.dir.join(path)),
            distinction: self.distinction(project),
            depends_on: self.depends_on()?,
            concurrency: self.concurrency.unwrap_or(default.concurrency),
            timeout: self.timeout(project)?,
            ..default
        };
        if let Some(ClusterAccess { auth, ca, proxy, .. }) = cluster {
            settings = EndpointSettings { auth, ca, proxy: settings.proxy.or(proxy), ..settings };
        }
        Ok(Endpoint::new(self.policy(name, base)?, settings))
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

    fn base(&self, project: &Project) -> Result<BaseUrl, Flaw> {
        let is_bare_socket = self.url.is_none() && self.socket.is_some();
        let url = if is_bare_socket { "http://localhost".into() } else { self.url(project)? };
        if is_database_url(&url) {
            return Err((
                "url",
                "is PostgreSQL's, so it is granted under `sql`, and not `http`".into(),
            ));
        }
        BaseUrl::parse(&url).map_err(|problem| ("url", problem))
    }

    /// A socket or a header may lead to another server or tenant, where the same ids mean others.
    fn distinction(&self, project: &Project) -> Option<String> {
        let named = self.headers.iter().map(|(name, value)| (name.to_lowercase(), value));
        let telling = named.filter(|(name, _)| !NEUTRAL_HEADERS.contains(&name.as_str()));
        let mut lines =
            Vec::from_iter(telling.flat_map(|(name, value)| {
                project.setting(value).map(|it| format!("{name}: {it}"))
            }));
        lines.sort();
        let digest = digest_of(lines.join("\n").as_bytes());
        let headers =
            (!lines.is_empty()).then(|| format!("headers {}", &digest[digest.len() - 8..]));
        let socket = self.socket.as_ref().map(|path| project.name_of(&project.dir.join(path)));
        socket.into_iter().chain(headers).reduce(|socket, headers| format!("{socket}; {headers}"))
    }

    fn policy(&self, name: &str, base: BaseUrl) -> Result<HttpPolicy, Flaw> {
        let methods: Option<Vec<_>> =
            self.methods.as_ref().map(|all| all.iter().map(|it| it.to_uppercase()).collect());
        if let Some(odd) = methods.iter().flatten().find(|it| !METHODS.contains(&it.as_str())) {
            return Err((
                "methods",
                format!("holds {odd}, which is none of {}", METHODS.join(", ")),
            ));
        }
        let is_path =
            |it: &&String| !it.contains('?') && !it.contains("://") && base.resolve(it).is_ok();
        if let Some(odd) = self.read_posts.iter().find(|it| !is_path(it)) {
            return Err(("readPosts", format!("holds {odd:?}, which is no path such as /search")));
        }
        Ok(HttpPolicy {
            methods,
            read_posts: self.read_posts.clone(),
            credential_header: self.auth.as_ref().and_then(AuthConfig::credential_header),
            constant_headers: self.headers.keys().cloned().collect(),
            ..HttpPolicy::open(name, base)
        })
    }
}

fn header(
    project: &Arc<Project>,
    name: &str,
    value: &Setting,
) -> Result<(HeaderName, CredentialSource), Flaw> {
    let name = header_name("headers", name)?;
    if ["authorization", "cookie"].contains(&name.as_str()) {
        return Err((
            "headers",
            format!("has `{name}`, a credential: give it under `auth.header`"),
        ));
    } else if OWN_HEADERS.contains(&name.as_str()) {
        return Err(("headers", format!("has `{name}`, which only the host sets")));
    } else if let Setting::Env { .. } | Setting::File { .. } = value {
        project
            .setting(value)
            .map_err(|why| ("headers", format!("has no value for `{name}`: {why}")))?;
    }
    Ok((name, project.source("headers", value)?))
}
