//! The Kind `HTTPRoute`.

mod admin;
mod balancer;
mod config;
mod site;
mod spec;

use std::collections::BTreeMap;

use delonix_sdk::Input;
use delonix_sdk::prelude::*;

use self::balancer::Balancer;
use self::site::{Owner, Site};
use self::spec::HttpRoute;

impl Kind for HttpRoute {
    const FACTS: Facts = Facts::primary("HTTPRoute", "httproutes", "gateway.delonix.io/v1alpha1")
        .also_accepts(&["delonix.io/v1"])
        .short(&["hr"])
        .domain("net-exposure")
        .namespaced(Namespaced::PerDocument)
        .identity(Identity::Key);

    fn desired(Document { key, mut spec, .. }: Document<Self>) -> Result<Wanted<Self>> {
        spec.normalise()?;
        let secret = spec.tls.iter().flat_map(|tls| &tls.secret_ref);
        let mut wanted = Wanted::new(&spec)
            .after(secret.map(|name| Dependency::OneOf(vec![Key::new("Secret", name)])))
            .after(spec.paths().map(|(_, path)| Dependency::FirstOf(path.backend.keys(&key))));
        for (host, path) in spec.paths() {
            for port in spec.entrypoints.iter().map(|it| it.port) {
                let (url, exact) = (path.url(host), u64::from(path.exact));
                let label = format!("{url} on the port {port}");
                wanted = wanted.claim(&format!("http-route:{port}:{url}"), exact..=exact, label);
            }
        }
        let backends = spec.paths().map(|(_, path)| &path.backend);
        for (number, backend) in
            BTreeMap::from_iter(backends.map(|it| (u64::from(Balancer::number(&key, it)), it)))
        {
            let label = format!("the loopback address that leads to `{}`", backend.service);
            wanted = wanted.claim("http-route:balancer", number..=number, label);
        }
        Ok(wanted)
    }

    fn actual(target: &Target<Self>) -> Result<Option<Observed<Self>>> {
        observe(target, &admin::read()?.config)
    }

    fn actual_batch(targets: &[Target<Self>]) -> Vec<Result<Option<Observed<Self>>>> {
        let read = admin::read();
        targets.iter().map(|it| observe(it, &read.as_ref().map_err(Error::clone)?.config)).collect()
    }

    fn converge(change: &Change<Self>) -> Result<Observed<Self>> {
        let (owner, site) = (Owner::of(&change.target), Site::of(&change.target)?);
        if let Some(lack) = &site.lacks {
            return Err(Error::failed(lack));
        }
        balancer::switch(&change.target.key, &site.rules, || {
            admin::update(|current| config::rewrite(current, &owner, Some(&site)))
        })?;
        Ok(change.applied())
    }

    fn remove(target: &Target<Self>) -> Result<()> {
        balancer::switch(&target.key, &[], || {
            admin::update(|current| config::rewrite(current, &Owner::of(target), None))
        })
    }
}

/// A route has drifted if applying it again would change Caddy's config or the firewall.
fn observe(target: &Target<HttpRoute>, current: &Value) -> Result<Option<Observed<HttpRoute>>> {
    let (owner, name) = (Owner::of(target), balancer::rule_set(&target.key));
    let drift = |site: Site| {
        if !site.rules.is_empty() {
            firewall::check(&name, &site.rules)?;
        }
        match config::rewrite(current, &owner, Some(&site))? == *current {
            true => firewall::drift(&name, &site.rules),
            false => Ok(Some("Caddy's routes, backends or certificates are out of date".into())),
        }
    };
    let drift = match Site::of(target).and_then(drift) {
        Ok(drift) => drift,
        Err(error) if target.is_declared() => return Err(error),
        Err(error) => Some(error.to_string()),
    };
    let is_followed = |it: &&Input| match it.key.kind.as_str() {
        "Secret" | "Service" => it.will_change,
        "Deployment" if it.will_change => it.will_be_made || is_resized(it),
        "Pod" | "Container" => it.will_be_made,
        _ => false,
    };
    let followed = target.inputs.iter().find(is_followed).map(|it| &it.key);
    let drift = drift.or(followed.map(|it| format!("it follows {}/{}", it.kind, it.name)));
    let observed = Observed::new(target.spec.clone()).owner(&target.stack);
    let observed = drift.into_iter().fold(observed, Observed::drift);
    Ok((config::holds(current, &owner) || firewall::get(&name)?.is_some()).then_some(observed))
}

fn is_resized(Input { outputs, .. }: &Input) -> bool {
    let addresses = outputs.get("addresses").and_then(Value::as_array);
    addresses.map(|it| it.len() as u64) != outputs.get("replicas").and_then(Value::as_u64)
}

export_kind!(HttpRoute);
