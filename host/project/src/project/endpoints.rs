//! The `endpoints` of `delonix.yaml`.

mod auth;
mod http;
mod kubeconfig;
mod source;
mod sql;

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use delonix_expr::child_pointer;
use delonix_local::capabilities::http::{BaseUrl, Endpoint, Http, HttpPolicy};
use delonix_local::capabilities::sql::{Sql, SqlServer};
use delonix_local::endpoints::EndpointSet;
use delonix_model::{Code, Diagnostic, Errors, Key, Period};
use schemars::JsonSchema;
use serde::Deserialize;

use self::auth::AuthConfig;
use self::kubeconfig::Kubeconfig;
use self::source::{Flaw, pem_file};
use super::setting::Setting;
use super::{CONFIG_FILE, Project};

/// An HTTP API or a PostgreSQL server that a grant may open to a Kind.
#[derive(Clone, Default, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct EndpointConfig {
    /// Requests may go only below it. An environment may leave it out.
    url: Option<Setting>,
    /// A Kubernetes cluster, in place of `url`, `auth` and `ca`.
    kubeconfig: Option<Kubeconfig>,
    /// The credential that the host adds to each request.
    auth: Option<AuthConfig>,
    /// Set on every request. A credential goes under `auth`.
    #[serde(default)]
    headers: BTreeMap<String, Setting>,
    /// A Unix socket to connect to, whatever host the `url` has.
    socket: Option<PathBuf>,
    /// The resources that start its server, each as `Kind/name`.
    #[serde(default)]
    depends_on: Vec<String>,
    /// For PostgreSQL: let the login be a superuser, with whom a plan can write.
    #[serde(default)]
    superuser: bool,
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

impl EndpointConfig {
    /// The files that it takes values from, and those that it runs.
    pub(super) fn files(&self, project: &Project) -> Vec<PathBuf> {
        let texts = self.proxy.iter().chain(&self.url).chain(self.headers.values());
        let own = texts
            .filter_map(Setting::file)
            .chain(self.ca.iter().filter_map(pem_file))
            .map(PathBuf::from);
        let command = self.auth.as_ref().map_or(&[][..], AuthConfig::command);
        (own.chain(self.auth.iter().flat_map(AuthConfig::files)).map(|file| project.dir.join(file)))
            .chain(auth::files_of_command(&project.dir, &project.dir, command))
            .chain(self.kubeconfig.iter().flat_map(|it| it.files(project)))
            .chain(self.address(project, None).iter().flat_map(|it| it.files()))
            .collect()
    }

    fn url(&self, project: &Project) -> Result<String, Flaw> {
        let url = self.url.as_ref().ok_or(("url", "is missing".to_owned()))?;
        project.setting(url).map_err(|why| ("url", format!("has no value: {why}")))
    }

    fn timeout(&self, project: &Project) -> Result<Duration, Flaw> {
        let timeout =
            self.timeout.map_or(project.config.limits.endpoint().timeout, |period| period.0);
        if timeout.is_zero() {
            Err(("timeout", "must be more than zero".into()))
        } else {
            Ok(timeout)
        }
    }

    fn depends_on(&self) -> Result<Vec<Key>, Flaw> {
        let key = |text: &String| {
            text.parse()
                .map_err(|_| ("dependsOn", format!("holds {text:?}, which is not Kind/name")))
        };
        self.depends_on.iter().map(key).collect()
    }
}

pub fn is_database_url(url: &str) -> bool {
    url.starts_with("postgres://") || url.starts_with("postgresql://")
}

impl Project {
    /// Checks every endpoint, and gives those that a grant names, here or `by_default`.
    /// Reads no credential.
    pub fn endpoints(
        self: &Arc<Self>,
        by_default: &[String],
    ) -> Result<(EndpointSet<Endpoint>, EndpointSet<SqlServer>), Errors> {
        let (declared, mut errors) = (&self.config.endpoints, Errors::default());
        // Each as who names it, where, the endpoint, and whether it is to speak SQL.
        let mut uses = Vec::new();
        let of_machines = self.config.machines.values().flat_map(|it| &it.grants);
        for (kind, grant) in self.config.grants.iter().chain(of_machines) {
            for (interface, grant) in [("http", grant.of::<Http>()), ("sql", grant.of::<Sql>())] {
                let (user, pointer) = (
                    format!("the grant for `{kind}`"),
                    format!("{}/{interface}", child_pointer("/grants", kind)),
                );
                uses.extend(
                    grant
                        .endpoints()
                        .into_iter()
                        .map(|name| (user.clone(), pointer.clone(), name, interface == "sql")),
                );
            }
        }
        let webhook = self.config.webhook.iter();
        uses.extend(webhook.map(|it| {
            ("`webhook`".into(), "/webhook/endpoint".into(), it.endpoint.clone(), false)
        }));
        for (user, pointer, name, _) in uses.iter().filter(|it| !declared.contains_key(&it.2)) {
            let error = Diagnostic::new(
                Code::BadConfig,
                format!("{user} names `{name}`, which is no endpoint"),
            )
            .help(format!("add it under `endpoints` in {CONFIG_FILE}"));
            errors.push(
                error
                    .at(self.config_place(pointer))
                    .suggest(name, declared.keys().map(String::as_str)),
            );
        }
        let (mut http, mut sql) = (EndpointSet::default(), EndpointSet::default());
        for (name, config) in declared {
            let is_used = |speaks_sql| uses.iter().any(|it| it.2 == *name && it.3 == speaks_sql);
            let (for_http, for_sql) = (is_used(false) || by_default.contains(name), is_used(true));
            let written = if let Some(Setting::Text(url)) = &config.url {
                Some(is_database_url(url))
            } else {
                None
            };
            if for_sql || written == Some(true) {
                sql.declared.insert(name.clone());
                let server = self.sql_server(name, None).map_err(|error| errors.push(error));
                sql.granted
                    .extend(server.ok().filter(|_| for_sql).map(|it| (name.clone(), it.into())));
            } else {
                http.declared.insert(name.clone());
            }
            if for_http || written == Some(false) && !for_sql {
                let endpoint = self.endpoint(name, None).map_err(|error| errors.push(error));
                http.granted
                    .extend(endpoint.ok().filter(|_| for_http).map(|it| (name.clone(), it.into())));
            }
        }
        if errors.is_empty() { Ok((http, sql)) } else { Err(errors) }
    }

    /// The HTTP endpoint of this name, at `url` if that is given. It then need not be declared.
    pub fn endpoint(
        self: &Arc<Self>,
        name: &str,
        url: Option<BaseUrl>,
    ) -> Result<Endpoint, Diagnostic> {
        let built = match (self.config.endpoints.get(name), url) {
            (Some(config), url) => config.http(self, name, url),
            (None, Some(url)) => {
                Ok(Endpoint::new(HttpPolicy::open(name, url), self.config.limits.endpoint()))
            }
            (None, None) => Err(("url", "is missing".into())),
        };
        built.map_err(|flaw| self.flawed(name, flaw))
    }

    /// The same for PostgreSQL.
    pub fn sql_server(
        self: &Arc<Self>,
        name: &str,
        url: Option<&str>,
    ) -> Result<SqlServer, Diagnostic> {
        let config = self.config.endpoints.get(name).cloned().unwrap_or_default();
        config.sql(self, name, url).map_err(|flaw| self.flawed(name, flaw))
    }

    /// The URL of an endpoint, if it has one.
    pub fn endpoint_url(&self, name: &str) -> Option<String> {
        self.config.endpoints.get(name)?.url(self).ok()
    }

    fn flawed(&self, name: &str, (key, problem): Flaw) -> Diagnostic {
        let pointer = format!("{}/{}", child_pointer("/endpoints", name), key.replace('.', "/"));
        let place = self.config_place(&pointer).map(delonix_model::masked);
        Diagnostic::new(Code::BadConfig, format!("`{key}` of the endpoint `{name}` {problem}"))
            .at(place)
    }
}
