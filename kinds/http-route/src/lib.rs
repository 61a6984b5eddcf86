//! The Kind `HTTPRoute`.

mod admin;
mod config;
mod site;
mod spec;

use delonix_sdk::Input;
use delonix_sdk::prelude::*;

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
        admin::update(|current| config::rewrite(current, &owner, Some(&site)))?;
        Ok(change.applied())
    }

    fn remove(target: &Target<Self>) -> Result<()> {
        admin::update(|current| config::rewrite(current, &Owner::of(target), None))
    }
}

/// It stands if applying it again would change nothing.
fn observe(target: &Target<HttpRoute>, current: &Value) -> Result<Option<Observed<HttpRoute>>> {
    let owner = Owner::of(target);
    let drift = match Site::of(target).and_then(|it| config::rewrite(current, &owner, Some(&it))) {
        Ok(wanted) => (wanted != *current)
            .then(|| "Caddy's routes, backends or certificates are out of date".into()),
        Err(error) if target.is_declared() => return Err(error),
        Err(error) => Some(error.to_string()),
    };
    let is_followed = |it: &&Input| match it.key.kind.as_str() {
        "Secret" | "Service" => it.will_change,
        "Pod" | "Container" | "Deployment" => it.will_be_made,
        _ => false,
    };
    let followed = target.inputs.iter().find(is_followed).map(|it| &it.key);
    let drift = drift.or(followed.map(|it| format!("it follows {}/{}", it.kind, it.name)));
    let observed = Observed::new(target.spec.clone()).owner(&target.stack);
    let observed = drift.into_iter().fold(observed, Observed::drift);
    Ok(config::holds(current, &owner).then_some(observed))
}

export_kind!(HttpRoute);
