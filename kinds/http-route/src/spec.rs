//! What an HTTPRoute may say, and its normal form.

use std::collections::BTreeSet;

use delonix_sdk::prelude::*;

/// Paths times entrypoints: each is a route in Caddy.
const MOST_ROUTES: usize = 1000;

/// Sends HTTP requests to Services and workloads by host and path, through a Caddy whose admin
/// API is the endpoint `caddy`.
#[derive(Clone, Serialize, Deserialize, JsonSchema, Spec)]
#[serde(rename_all = "camelCase")]
#[schemars(extend(
    "examples" = [
        { "rules": [{ "paths": [{ "backend": { "service": "web" } }] }] },
        {
            "entrypoints": [{ "port": 8443, "tls": true }],
            "tls": { "mode": "selfSigned" },
            "rules": [{
                "host": "shop.example.org",
                "paths": [{ "path": "/api", "backend": { "service": "web", "port": 8080 } }],
            }],
        },
    ],
    "x-delonix-needs" = [{
        "apiVersion": "networking.delonix.io/v1alpha1",
        "kind": "Service",
        "metadata": { "name": "web" },
        "spec": { "selector": { "matchLabels": { "app": "web" } }, "port": 80 },
    }],
))]
pub struct HttpRoute {
    /// The ports that Caddy answers on. If unset, 80; and 443 too if `tls` is set.
    #[serde(default)]
    #[spec(hot, set, write_only)]
    pub entrypoints: Vec<Entrypoint>,
    /// Where the certificate comes from. If unset, an entrypoint with TLS has a self-signed one.
    #[spec(hot, write_only)]
    pub tls: Option<Tls>,
    /// Whether the plain entrypoints send each request on to HTTPS, and serve none themselves.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    #[spec(hot, write_only)]
    pub redirect_to_https: bool,
    /// A whole host comes before a wildcard, and that before none. Then the longest path wins.
    #[spec(hot, write_only)]
    #[schemars(length(min = 1))]
    pub rules: Vec<Rule>,
}

#[derive(Clone, Serialize, Deserialize, JsonSchema)]
pub struct Entrypoint {
    /// A TCP port, on every address of Caddy's machine.
    #[schemars(range(min = 1))]
    pub port: u16,
    /// Whether it speaks HTTPS.
    #[serde(default)]
    pub tls: bool,
}

#[derive(Clone, Default, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Tls {
    /// `selfSigned` is by Caddy's own authority, and is the default unless `secretRef` is set.
    pub mode: Option<Mode>,
    /// A Secret with the keys `tls.crt` and `tls.key`, or `tls_crt` and `tls_key`, in PEM.
    pub secret_ref: Option<String>,
    /// The names to get certificates for. If unset, those of the rules; with none, `localhost`.
    pub hosts: Option<Vec<String>>,
    /// For `acme`: the address of the account.
    pub email: Option<String>,
    /// For `acme`: the URL of the authority's directory. If unset, Let's Encrypt.
    pub ca: Option<String>,
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub enum Mode {
    SelfSigned,
    SecretRef,
    Acme,
}

#[derive(Clone, Serialize, Deserialize, JsonSchema)]
pub struct Rule {
    /// The name in the request's `Host`, where a leading `*.` stands for one label. If unset, any.
    pub host: Option<String>,
    /// Its paths, in any order.
    #[schemars(length(min = 1))]
    pub paths: Vec<Path>,
}

#[derive(Clone, Serialize, Deserialize, JsonSchema)]
pub struct Path {
    /// A prefix in whole segments: `/api` takes `/api/users`, and not `/apis`.
    #[serde(default = "root")]
    pub path: String,
    /// Whether it takes this one path, and nothing below it.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub exact: bool,
    /// Where the requests go, with their paths unchanged.
    pub backend: Backend,
}

#[derive(Clone, Serialize, Deserialize, JsonSchema)]
pub struct Backend {
    /// A Service, or else a Pod or a Container: `NAME`, or `NAMESPACE/NAME`.
    pub service: String,
    /// If unset, the Service's `port` or the workload's `expose`.
    #[schemars(range(min = 1))]
    pub port: Option<u16>,
}

fn root() -> String {
    "/".into()
}

fn refuse(field: &str, message: impl Into<String>, help: &str) -> Result<()> {
    Err(Error::invalid(message).field(field).help(help))
}

impl HttpRoute {
    pub fn normalise(&mut self) -> Result<()> {
        self.normalise_entrypoints()?;
        if self.paths().count() * self.entrypoints.len() > MOST_ROUTES {
            let message = format!("its paths times its entrypoints are more than {MOST_ROUTES}");
            return refuse("rules", message, "split it into several HTTPRoutes");
        }
        let mut seen = BTreeSet::new();
        for (at, Rule { host, paths }) in self.rules.iter_mut().enumerate() {
            host.take_if(|host| host.is_empty());
            host.iter_mut().try_for_each(|it| normalise_host(it, &format!("rules[{at}].host")))?;
            for (index, path) in paths.iter_mut().enumerate() {
                let field = format!("rules[{at}].paths[{index}].path");
                path.normalise(&field)?;
                if !seen.insert((host.clone(), path.path.clone(), path.exact)) {
                    let message = format!("{} is routed twice", path.url(host.as_deref()));
                    return refuse(&field, message, "take one of the two out");
                }
            }
        }
        self.tls.iter_mut().try_for_each(|tls| tls.normalise(&self.rules))
    }

    fn normalise_entrypoints(&mut self) -> Result<()> {
        if self.entrypoints.is_empty() {
            self.entrypoints.push(Entrypoint { port: 80, tls: false });
            self.entrypoints.extend(self.tls.as_ref().map(|_| Entrypoint { port: 443, tls: true }));
        }
        let mut seen = BTreeSet::new();
        for (at, Entrypoint { port, tls }) in self.entrypoints.iter().enumerate() {
            let field = format!("entrypoints[{at}]");
            if !seen.insert(port) {
                return refuse(&field, format!("the port {port} is listed twice"), "list it once");
            } else if *tls && *port == 80 {
                return refuse(&field, "Caddy never speaks TLS on the port 80", "use 443");
            }
        }
        if self.entrypoints.iter().any(|it| it.tls) {
            self.tls.get_or_insert_default();
        } else if self.tls.is_some() {
            return refuse("tls", "no entrypoint has TLS", "add `{ port: 443, tls: true }`");
        }
        let has_both = self.tls.is_some() && self.entrypoints.iter().any(|it| !it.tls);
        if self.redirect_to_https && !has_both {
            let message = "a redirect needs a plain entrypoint, and one with TLS";
            let help = "set `tls`, and list both sorts in `entrypoints` or leave that out";
            return refuse("redirectToHttps", message, help);
        }
        Ok(())
    }

    /// Where the plain entrypoints redirect to, if they do: 443, or else the lowest port with TLS.
    pub fn redirect_port(&self) -> Option<u16> {
        let ports = self.entrypoints.iter().filter(|it| it.tls).map(|it| it.port);
        ports.min_by_key(|&port| (port != 443, port)).filter(|_| self.redirect_to_https)
    }

    /// Each path, with its rule's host.
    pub fn paths(&self) -> impl Iterator<Item = (Option<&str>, &Path)> {
        self.rules.iter().flat_map(|rule| rule.paths.iter().map(|it| (rule.host.as_deref(), it)))
    }
}

impl Tls {
    /// The names to get certificates for.
    pub fn names(&self, rules: &[Rule]) -> Vec<String> {
        let of_rules = || rules.iter().filter_map(|rule| rule.host.clone()).collect();
        self.hosts.clone().unwrap_or_else(of_rules)
    }

    fn normalise(&mut self, rules: &[Rule]) -> Result<()> {
        let implied = if self.secret_ref.is_some() { Mode::SecretRef } else { Mode::SelfSigned };
        let mode = *self.mode.get_or_insert(implied);
        self.hosts.take_if(|hosts| hosts.is_empty());
        for (field, is_set, belongs) in [
            ("secretRef", self.secret_ref.is_some(), mode == Mode::SecretRef),
            ("hosts", self.hosts.is_some(), mode != Mode::SecretRef),
            ("email", self.email.is_some(), mode == Mode::Acme),
            ("ca", self.ca.is_some(), mode == Mode::Acme),
        ] {
            if is_set && !belongs {
                let message = format!("the mode {} has no `{field}`", json!(mode));
                return refuse(&format!("tls.{field}"), message, "take it out, or change `mode`");
            }
        }
        for (field, text) in [("tls.email", &self.email), ("tls.ca", &self.ca)] {
            if text.as_ref().is_some_and(|text| text.contains(['{', '}'])) {
                return refuse(
                    field,
                    "Caddy would take its braces for a placeholder",
                    "leave them out",
                );
            }
        }
        for (at, host) in self.hosts.iter_mut().flatten().enumerate() {
            normalise_host(host, &format!("tls.hosts[{at}]"))?;
        }
        let names = self.names(rules);
        match mode {
            Mode::SecretRef if self.secret_ref.is_none() => {
                refuse("tls.mode", "it names no Secret", "add `secretRef: NAME`")
            }
            Mode::Acme if names.is_empty() => {
                refuse("tls.mode", "acme needs a name to certify", "give a rule a `host`")
            }
            Mode::Acme if names.iter().any(|it| is_wildcard(it)) => refuse(
                "tls.mode",
                "acme certifies a wildcard only by a DNS challenge, which is not built",
                "list whole names in `tls.hosts`, or give the certificate by `secretRef`",
            ),
            _ => Ok(()),
        }
    }
}

pub fn is_wildcard(host: &str) -> bool {
    host.starts_with("*.")
}

fn normalise_host(host: &mut String, field: &str) -> Result<()> {
    if !dns::is_name(&host.strip_prefix("*.").unwrap_or(host).to_ascii_lowercase()) {
        let help = "write NAME or *.NAME in ASCII, with no port or placeholder";
        return refuse(field, format!("{host:?} is not the name of a host"), help);
    }
    host.make_ascii_lowercase();
    Ok(())
}

impl Path {
    fn normalise(&mut self, field: &str) -> Result<()> {
        let path = &self.path;
        let is_odd = |it: char| it.is_control() || "?#%".contains(it);
        let help = if !path.starts_with('/') {
            "start it with `/`"
        } else if path.contains('*') {
            "leave `*` out: a path takes all that lies below it"
        } else if path.contains(is_odd) {
            "write it decoded, with no `%`, query or fragment"
        } else if path.contains("//") || path.split('/').any(|it| matches!(it, "." | "..")) {
            "leave out `//`, `.` and `..`"
        } else {
            if !self.exact && path.len() > 1 && path.ends_with('/') {
                self.path.pop();
            }
            return Ok(());
        };
        refuse(field, format!("{path:?} is not a path to route"), help)
    }

    /// For messages.
    pub fn url(&self, host: Option<&str>) -> String {
        format!("{}{}", host.unwrap_or_default(), self.path)
    }
}

impl Backend {
    /// What it may name, in order of preference.
    pub fn keys(&self, user: &Key) -> Vec<Key> {
        let own = user.namespace.as_deref().unwrap_or("default");
        let (namespace, name) = self.service.split_once('/').unwrap_or((own, &self.service));
        let key = |kind| Key::new(kind, name).in_namespace(Some(namespace));
        ["Service", "Pod", "Container", "Deployment"].map(key).into()
    }
}
