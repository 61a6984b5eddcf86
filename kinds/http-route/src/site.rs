//! One HTTPRoute in Caddy's terms, with its backends and its Secret looked up.

use std::collections::BTreeSet;

use delonix_sdk::Input;
use delonix_sdk::firewall::Rule;
use delonix_sdk::prelude::*;

use crate::balancer::Balancer;
use crate::spec::{Backend, Entrypoint, HttpRoute, Mode, Path, Tls};

const KEY_PAIRS: [[&str; 2]; 2] = [["tls.crt", "tls.key"], ["tls_crt", "tls_key"]];

/// The starts of the `@id`s of one stack's objects, and of one HTTPRoute's.
pub struct Owner {
    pub stack: String,
    pub route: String,
}

impl Owner {
    pub fn of(target: &Target<HttpRoute>) -> Self {
        let namespace = target.key.namespace.as_deref().unwrap_or_default();
        let stack = format!("delonix:{}:", http::segment(&target.stack));
        let name = [namespace, &target.key.name].map(http::segment).join(":");
        Self { route: format!("{stack}{name}:"), stack }
    }
}

#[derive(Default)]
pub struct Site {
    pub entrypoints: Vec<Entrypoint>,
    /// Those of an entrypoint with TLS, and of a plain one. As yet they have no `@id`.
    pub secure_routes: Vec<Value>,
    pub plain_routes: Vec<Value>,
    /// Those of its balancers.
    pub rules: Vec<Rule>,
    /// Who is to certify which hosts.
    pub issuer: Value,
    pub certified: BTreeSet<String>,
    /// A certificate and its key, to be loaded as they are.
    pub pair: Option<Value>,
    /// What an earlier step of the apply has yet to make.
    pub lacks: Option<String>,
}

impl Site {
    /// A backend or a Secret that can never do is a conflict, which stops an apply before it starts.
    pub fn of(target: &Target<HttpRoute>) -> Result<Self> {
        let mut site = Self { entrypoints: target.spec.entrypoints.clone(), ..Self::default() };
        for (host, path) in target.spec.paths() {
            let proxy = proxy(&site.upstreams(&path.backend, target)?);
            let plain = target.spec.redirect_port().map_or_else(|| proxy.clone(), redirect);
            site.secure_routes.push(route(host, path, &proxy));
            site.plain_routes.push(route(host, path, &plain));
        }
        match &target.spec.tls {
            Some(Tls { secret_ref: Some(name), .. }) => site.load(name, &target.inputs)?,
            Some(tls) => site.certify(tls, &target.spec),
            None => {}
        }
        Ok(site)
    }

    fn upstreams(&mut self, backend: &Backend, target: &Target<HttpRoute>) -> Result<Vec<String>> {
        let (name, keys) = (&backend.service, backend.keys(&target.key));
        let found = keys.iter().find_map(|key| target.inputs.iter().find(|it| it.key == *key));
        let Some(Input { key, outputs, .. }) = found.filter(|it| !it.outputs.is_empty()) else {
            self.lacks = Some(format!("the backend `{name}` has no address"));
            return Ok(Vec::new());
        };
        let output = |name| outputs.get(name).unwrap_or(&Value::Null);
        let refuse = |problem, help| {
            Error::conflict(format!("the backend {}/{name} {problem}", key.kind))
                .field("rules")
                .help(help)
        };
        let listed = |name| output(name).as_array().into_iter().flatten();
        let (addresses, served) = match &*key.kind {
            "Service" => (listed("members").collect(), "port"),
            _ if output("network").is_null() => {
                return Err(refuse(
                    "is on no Network",
                    "give it a `network`, so that it has an address",
                ));
            }
            "Deployment" => (listed("addresses").collect(), "expose"),
            _ if *output("running") == true => (vec![output("address")], "expose"),
            _ => (Vec::new(), "expose"),
        };
        let port = backend.port.map(u64::from).or(output(served).as_u64());
        let port = port.ok_or_else(|| refuse("has no port", "give the backend a `port`"))?;
        let port = output("ports")[port.to_string()].as_u64().unwrap_or(port);
        let routed = output("routed").as_object().into_iter().flatten();
        let members = Vec::from_iter(routed.filter_map(|(address, link)| {
            let (link, port) = (link.as_str()?.into(), port.try_into().ok()?);
            Some(firewall::Backend { link, address: address.parse().ok()?, port })
        }));
        if members.len() > 1 {
            let balancer = Balancer::of(target, backend);
            let rules = Vec::from_iter(members.into_iter().map(|to| balancer.rule(to)));
            if !rules.first().is_some_and(|first| self.rules.contains(first)) {
                self.rules.extend(rules);
            }
            return Ok(vec![balancer.dial()]);
        }
        let addresses = addresses.into_iter().filter_map(Value::as_str);
        Ok(addresses.map(|address| format!("{address}:{port}")).collect())
    }

    fn certify(&mut self, tls: &Tls, spec: &HttpRoute) {
        self.certified.extend(tls.names(&spec.rules));
        if self.certified.is_empty() {
            self.certified.insert("localhost".into());
        }
        let module = if tls.mode == Some(Mode::Acme) { "acme" } else { "internal" };
        self.issuer = json!({ "module": module });
        for (name, value) in [("email", &tls.email), ("ca", &tls.ca)] {
            value.iter().for_each(|value| self.issuer[name] = json!(value));
        }
    }

    fn load(&mut self, name: &str, inputs: &[Input]) -> Result<()> {
        let secret = inputs.iter().find(|it| it.key == Key::new("Secret", name));
        let keys = secret.and_then(|it| it.outputs.get("keys")?.as_array());
        let will_have = |key: &&str| keys.is_none_or(|keys| keys.iter().any(|it| it == key));
        if !KEY_PAIRS.iter().any(|pair| pair.iter().all(will_have)) {
            return Err(Error::conflict(format!("the Secret `{name}` holds no certificate"))
                .field("tls.secretRef")
                .help("it needs the keys `tls.crt` and `tls.key`, or `tls_crt` and `tls_key`"));
        }
        let values = secrets::get(name)?.unwrap_or_default();
        self.pair = KEY_PAIRS.iter().find_map(|&[certificate, key]| {
            Some(json!({ "certificate": values.get(certificate)?, "key": values.get(key)? }))
        });
        if self.pair.is_none() {
            self.lacks = Some(format!("the Secret `{name}` holds no certificate"));
        }
        Ok(())
    }
}

/// The host is matched inside a subroute. At the top, Caddy would ask a public authority for its
/// certificate, on any server that leaves automatic HTTPS on.
fn route(host: Option<&str>, path: &Path, handler: &Value) -> Value {
    let mut matcher = json!({ "path_regexp": { "pattern": pattern(path) } });
    host.iter().for_each(|host| matcher["host"] = json!([host]));
    let inner = json!({ "match": [matcher], "handle": [handler] });
    json!({ "handle": [{ "handler": "subroute", "routes": [inner] }] })
}

/// The kernel judges only new connections, so none is kept. A request with no body waits a moment for a ready pod.
fn proxy(upstreams: &[String]) -> Value {
    json!({
        "handler": "reverse_proxy",
        "upstreams": Vec::from_iter(upstreams.iter().map(|dial| json!({ "dial": dial }))),
        "load_balancing": { "selection_policy": { "policy": "round_robin" }, "try_duration": "2s", "try_interval": "25ms" },
        "transport": { "protocol": "http", "keep_alive": { "enabled": false } },
    })
}

/// After a 308, a client repeats the method and the body.
fn redirect(port: u16) -> Value {
    let port = if port == 443 { String::new() } else { format!(":{port}") };
    let location = format!("https://{{http.request.host}}{port}{{http.request.uri}}");
    json!({ "handler": "static_response", "status_code": 308, "headers": { "Location": [location] } })
}

/// What one of our routes matches: a host, if any, and a pattern.
pub fn matched(route: &Value) -> (Option<&str>, &str) {
    let matcher = &route["handle"][0]["routes"][0]["match"][0];
    (matcher["host"][0].as_str(), matcher["path_regexp"]["pattern"].as_str().unwrap_or_default())
}

/// Caddy's plain matcher ignores case, and reads globs and placeholders. A pattern does neither.
fn pattern(Path { path, exact, .. }: &Path) -> String {
    let mut pattern = String::from("^");
    for letter in (if *exact { path } else { path.trim_end_matches('/') }).chars() {
        pattern.extend(r"\.+*?()|[]{}^$".contains(letter).then_some('\\'));
        pattern.push(letter);
    }
    pattern + if *exact { "$" } else { "(/|$)" }
}
