//! Servers and their routes. A port has one server: the one that is there, or else one of ours.

use std::cmp::Reverse;

use delonix_sdk::prelude::*;

use super::{Config, SERVERS, id, is_ours, items};
use crate::site::{Owner, Site, matched};
use crate::spec::{Entrypoint, is_wildcard};

/// Starts the `@id` of the last route in a server of ours.
const NOT_FOUND: &str = "delonix-not-found-";

fn servers(config: &Value) -> impl Iterator<Item = (&String, &Value)> {
    config["apps"]["http"]["servers"].as_object().into_iter().flatten()
}

pub fn all(config: &Value) -> impl Iterator<Item = &Value> {
    servers(config).flat_map(|(_, server)| items(&server["routes"]))
}

impl Config {
    pub(super) fn withdraw_routes(&mut self, owner: &Owner) {
        let names: Vec<_> = servers(&self.root).map(|(name, _)| name.clone()).collect();
        for name in &names {
            let routes = [&SERVERS[..], &[name, "routes"]].concat();
            let goes = |id: &str| id.starts_with(&owner.route) || id.starts_with(NOT_FOUND);
            self.retain(&routes, |route| !goes(id(route)));
        }
        if let Some(Value::Object(servers)) = self.find(&SERVERS) {
            servers.retain(|_, it| !is_ours(it) || items(&it["routes"]).next().is_some());
        }
    }

    pub(super) fn add_routes(&mut self, owner: &Owner, site: &Site) -> Result<()> {
        for entrypoint in &site.entrypoints {
            let (server, port) = (self.server(entrypoint)?, entrypoint.port);
            let routes = self.list(&[&SERVERS[..], &[&server, "routes"]].concat())?;
            let others = routes.len();
            let own = if entrypoint.tls { &site.secure_routes } else { &site.plain_routes };
            for (index, mut route) in own.iter().cloned().enumerate() {
                routes.iter().take(others).try_for_each(|it| may_join(&route, it, owner, port))?;
                route["@id"] = format!("{}{port}:{index}", owner.route).into();
                routes.push(route);
            }
            arrange(routes);
        }
        Ok(())
    }

    /// Caddy answers an empty 200 where no route matches. Someone else's server is left to do so.
    pub(super) fn add_not_found(&mut self) {
        let Some(Value::Object(servers)) = self.find(&SERVERS) else { return };
        for (name, server) in servers.iter_mut().filter(|(_, server)| is_ours(server)) {
            if let Some(Value::Array(routes)) = server.get_mut("routes")
                && routes.iter().any(is_ours)
            {
                let answer = json!({ "handler": "static_response", "status_code": 404 });
                routes.push(json!({ "@id": format!("{NOT_FOUND}{name}"), "handle": [answer] }));
            }
        }
    }

    /// The name of the port's server.
    fn server(&mut self, &Entrypoint { port, tls }: &Entrypoint) -> Result<String> {
        let listens = |server: &Value| ports(server).any(|it| it.contains(&port));
        let Some((name, server)) = servers(&self.root).find(|(_, server)| listens(server)) else {
            let name = format!("delonix-{port}");
            let mut server = json!({
                "@id": name,
                "listen": [format!(":{port}")],
                "protocols": ["h1", "h2"],
                "automatic_https": { "disable": true },
                "routes": [],
            });
            if tls {
                server["tls_connection_policies"] = json!([{}]);
            }
            return match self.object(&SERVERS)?.insert(name.clone(), server) {
                None => Ok(name),
                Some(_) => {
                    Err(Error::conflict(format!("Caddy's server `{name}` is on another port"))
                        .field("entrypoints"))
                }
            };
        };
        let problem = if ports(server).any(|it| it != (port..=port)) {
            "also listens on others"
        } else if speaks_tls(server, port, &self.root["apps"]["http"]) == tls {
            return Ok(name.clone());
        } else if tls {
            "speaks plain HTTP"
        } else {
            "speaks HTTPS"
        };
        Err(Error::conflict(format!("Caddy's server `{name}` has the port {port}, and {problem}"))
            .field("entrypoints")
            .help("use another port, or first remove the routes that are on this one"))
    }
}

/// Of addresses such as `:80` and `tcp/[::1]:8080-8089`.
fn ports(server: &Value) -> impl Iterator<Item = std::ops::RangeInclusive<u16>> {
    items(&server["listen"]).filter_map(|address| {
        let ports = address.as_str()?.rsplit_once(':')?.1;
        let (first, last) = ports.split_once('-').unwrap_or((ports, ports));
        Some(first.parse().ok()?..=last.parse().ok()?)
    })
}

/// Automatic HTTPS gives TLS to a server that is on the HTTPS port, or whose routes name a host.
fn speaks_tls(server: &Value, port: u16, app: &Value) -> bool {
    let is = |name: &str, usual| app[name].as_u64().unwrap_or(usual) == u64::from(port);
    let automatic = &server["automatic_https"];
    let counts = |host: &Value| !items(&automatic["skip"]).any(|skipped| skipped == host);
    let mut matchers = items(&server["routes"]).flat_map(|route| items(&route["match"]));
    let has_host = matchers.any(|matcher| items(&matcher["host"]).any(counts));
    let has_policy = items(&server["tls_connection_policies"]).next().is_some();
    let is_automatic = automatic["disable"] != true && (has_host || is("https_port", 443));
    !is("http_port", 80) && (has_policy || is_automatic)
}

/// Within a stack the host has compared the claims, and a path may move from one route to another.
fn may_join(route: &Value, other: &Value, owner: &Owner, port: u16) -> Result<()> {
    let (host, _) = matched(route);
    let takes_host = |matcher: &Value| {
        matcher.as_object().is_some_and(|it| it.len() == 1)
            && items(&matcher["host"]).any(|it| host.is_some_and(|host| it == host))
    };
    let holder = match id(other).split(':').nth(1).filter(|_| is_ours(other)) {
        Some(stack) if !id(other).starts_with(&owner.stack) && matched(other) == matched(route) => {
            format!("the stack `{stack}` routes the same path of")
        }
        None if items(&other["match"]).any(takes_host) => "a route that is not ours has".into(),
        None if may_take(other, host) && restricts(other) => {
            "it would step round a login, or a limit on addresses, that guards".into()
        }
        _ => return Ok(()),
    };
    let host = host.unwrap_or("every host");
    Err(Error::conflict(format!("in Caddy, {holder} {host} on the port {port}")).field("rules"))
}

/// Whether a route may match requests for a host. With no host, ours come after those that name one.
fn may_take(route: &Value, host: Option<&str>) -> bool {
    let is_match = |pattern: &Value| {
        let (Some(pattern), Some(host)) = (pattern.as_str(), host) else { return false };
        let is_same =
            |(ours, theirs): (&str, &str)| theirs == "*" || theirs.eq_ignore_ascii_case(ours);
        pattern.contains('{')
            || pattern.split('.').count() == host.split('.').count()
                && host.split('.').zip(pattern.split('.')).all(is_same)
    };
    let may_match =
        |matcher: &Value| matcher["host"].is_null() || items(&matcher["host"]).any(is_match);
    items(&route["match"]).next().is_none() || items(&route["match"]).any(may_match)
}

/// Whether anything in a route decides who may pass. `forward_auth` is a proxy with `handle_response`.
fn restricts(part: &Value) -> bool {
    match part {
        Value::Array(parts) => parts.iter().any(restricts),
        Value::Object(parts) => {
            part["handler"].as_str().is_some_and(|handler| handler.contains("auth"))
                || ["handle_response", "remote_ip", "client_ip"]
                    .iter()
                    .any(|it| parts.contains_key(*it))
                || matches!(part["status_code"].to_string().trim_matches('"'), "401" | "403")
                || parts.values().any(restricts)
        }
        _ => false,
    }
}

/// Ours with a whole host come first. Ours with a wildcard, and then those with no host, follow every
/// other route that has a condition, and so come before those that take all. The others keep their order.
fn arrange(routes: &mut Vec<Value>) {
    let (mut ours, mut others): (Vec<_>, Vec<_>) = routes.drain(..).partition(is_ours);
    // Of two prefixes that match one request, the longer has the longer pattern.
    ours.sort_by_cached_key(|route| {
        let (host, pattern) = matched(route);
        (host.is_none(), !pattern.ends_with('$'), Reverse(pattern.len()), id(route).to_owned())
    });
    let (named, unnamed): (Vec<_>, Vec<_>) =
        ours.into_iter().partition(|it| matched(it).0.is_some_and(|host| !is_wildcard(host)));
    let last = others.iter().rposition(|route| items(&route["match"]).next().is_some());
    let rest = others.split_off(last.map_or(0, |at| at + 1));
    routes.extend([named, others, unnamed, rest].into_iter().flatten());
}
