//! Which services a Suite brings along, and the aliases by which it calls them.

use std::collections::BTreeMap;

use delonix_sdk::prelude::*;

use crate::credentials::Credentials;
use crate::descriptor::{BUILT_IN, Descriptor};
use crate::parts::{self, Parts};
use crate::registry::Registry;
use crate::{Suite, check};

#[derive(Deserialize, JsonSchema)]
#[serde(untagged)]
pub enum Switch {
    Plain(bool),
    Tuned(Box<Descriptor>),
}

impl Spec for Switch {
    fn mark(schema: &mut Value) {
        let branches = schema.get_mut("anyOf").and_then(Value::as_array_mut);
        branches.into_iter().flatten().for_each(Descriptor::mark);
    }
}

/// One that is switched on.
pub struct Service<'a> {
    pub name: &'a str,
    pub descriptor: Descriptor,
    pub credentials: Credentials,
    image: String,
    port: u16,
}

pub fn switched_on<'a>(suite: &'a Suite, registry: &Registry) -> Result<Vec<Service<'a>>> {
    let known = descriptors(suite)?;
    suite.credentials.check("credentials")?;
    let passwords = Vec::from_iter(known.values().flat_map(Descriptor::all_passwords));
    suite.credentials.check_keys(&passwords, "credentials")?;
    for (name, host) in &suite.external_services {
        let field = format!("externalServices.{name}");
        check_alias(name, registry).map_err(check::at(&field))?;
        check::host(host, &field)?;
    }
    let decide =
        |(name, switch): (&'a String, _)| decide(suite, registry, &known, name, switch).transpose();
    suite.services.iter().filter_map(decide).collect()
}

/// The built-in ones, below the Suite's own, below what `services` says.
fn descriptors(suite: &Suite) -> Result<BTreeMap<&str, Descriptor>> {
    let mut known = BTreeMap::from_iter(
        BUILT_IN.into_iter().filter_map(|it| Some((it, Descriptor::built_in(it)?))),
    );
    let own = suite.descriptors.iter().map(|(name, it)| ("descriptors", name, it));
    let tuned = suite.services.iter().filter_map(|(name, switch)| match switch {
        Switch::Tuned(it) => Some(("services", name, &**it)),
        Switch::Plain(_) => None,
    });
    for (field, name, descriptor) in own.chain(tuned) {
        descriptor.check(&format!("{field}.{name}"))?;
        let below = known.remove(name.as_str()).unwrap_or_default();
        known.insert(name.as_str(), descriptor.clone().over(below));
    }
    Ok(known)
}

fn check_alias(name: &str, registry: &Registry) -> Result<()> {
    if registry.serves(name) {
        return Err(Error::invalid(format!("`{name}` is also one of the registry's namespaces"))
            .help("both would be a Service of that name; rename one"));
    }
    check::name(name)
}

fn decide<'a>(
    suite: &Suite,
    registry: &Registry,
    known: &BTreeMap<&str, Descriptor>,
    name: &'a str,
    switch: &Switch,
) -> Result<Option<Service<'a>>> {
    let field = format!("services.{name}");
    let refuse = |problem: &str, help: &str| {
        Err(Error::invalid(format!("`{name}` {problem}")).field(&field).help(help))
    };
    let descriptor = known.get(name).cloned().unwrap_or_default();
    let mut realms = registry.realms.iter();
    let caller = realms
        .find(|(_, realm)| realm.adapters.iter().any(|it| descriptor.is_implied_by(name, it)));
    let is_external = suite.external_services.contains_key(name);
    let names = Vec::from_iter(known.keys().copied()).join(", ");
    let describe = format!("the descriptors are {names}; add your own under `descriptors`");

    match (switch, caller) {
        (Switch::Plain(false), _) if is_external => Ok(None),
        (Switch::Plain(false), Some((realm, _))) => refuse(
            &format!("is switched off, and the realm `{realm}` still calls it"),
            "say where it is, under `externalServices`",
        ),
        _ if !known.contains_key(name) => refuse("has no descriptor", &describe),
        (Switch::Plain(false), None) => Ok(None),
        _ if is_external => refuse(
            "is both generated and external",
            "write `false`, or take it out of `externalServices`",
        ),
        (_, None) => {
            refuse("is implied by no adapter", "list it in a realm's `adapters`, or take it out")
        }
        (_, Some(_)) => {
            let (Some(image), Some(port)) = (descriptor.image.clone(), descriptor.port) else {
                return refuse("needs an `image` and a `port`", &describe);
            };
            if descriptor.data_path.is_none()
                && (descriptor.storage.is_some() || descriptor.storage_class.is_some())
            {
                return refuse("has storage, and nowhere to mount it", "give it a `dataPath`");
            }
            check_alias(name, registry).map_err(check::at(&field))?;
            if let Some(own) = &descriptor.credentials {
                own.check_keys(
                    &Vec::from_iter(descriptor.all_passwords()),
                    &format!("{field}.credentials"),
                )?;
            }
            let credentials = descriptor.credentials.as_ref().unwrap_or(&suite.credentials).clone();
            Ok(Some(Service { name, descriptor, credentials, image, port }))
        }
    }
}

pub fn add(suite: &Suite, services: &[Service], parts: &mut Parts) -> Result<()> {
    let namespace =
        suite.services_namespace.clone().unwrap_or_else(|| format!("{}-services", parts.namespace));
    if suite.services_namespace.is_some() || !services.is_empty() {
        check::namespace(&namespace).map_err(check::at("servicesNamespace"))?;
    }
    let domain = suite.cluster_domain.as_deref().unwrap_or("cluster.local");
    check::host(domain, "clusterDomain")?;
    for service in services {
        let name = format!("{}-{}", parts.suite, service.name);
        check::name(&name).map_err(check::at(format!("services.{}", service.name)))?;
        service.add_workload(&name, &namespace, parts);
        service.add_credentials(&namespace, parts)?;
        add_alias(service.name, &format!("{name}.{namespace}.svc.{domain}"), parts);
    }
    suite.external_services.iter().for_each(|(name, host)| add_alias(name, host, parts));
    Ok(())
}

fn add_alias(name: &str, host: &str, parts: &mut Parts) {
    parts
        .object(
            "Service",
            name,
            json!({ "spec": { "type": "ExternalName", "externalName": host } }),
        )
        .local();
}

impl Service<'_> {
    pub fn is_implied_by(&self, adapter: &str) -> bool {
        self.descriptor.is_implied_by(self.name, adapter)
    }

    fn add_workload(&self, name: &str, namespace: &str, parts: &mut Parts) {
        let it = &self.descriptor;
        let container = json!({
            "command": it.command.as_deref().map(parts::texts),
            "args": it.args.as_deref().map(parts::texts),
            "env": parts::environment(&it.env),
            "envFrom": self.server_secret(&parts.suite).map(|it| [parts::secret_source(&it)]),
            "resources": it.resources,
            // A folder below the volume's root, which may hold a `lost+found`.
            "volumeMounts": it.data_path.as_ref().map(|path| json!([{ "name": "data", "mountPath": path, "subPath": "data" }])),
        });
        let volume = json!({ "name": "data", "persistentVolumeClaim": { "claimName": name } });
        let pod = json!({
            "containers": [parts::container(self.name, &self.image, Some(self.port), container)],
            "volumes": it.data_path.as_ref().map(|_| [volume]),
        });
        let selector = parts.selector("service", self.name);
        let mut spec = parts::workload(&selector, pod);
        // Two servers must never have the data open at once.
        spec["strategy"] = json!({ "type": "Recreate" });

        let mut add = |kind, body| _ = parts.object_in(namespace, kind, name, body).local().keep();
        add("Deployment", json!({ "spec": spec }));
        add("Service", parts::service(&selector, self.port));
        if it.data_path.is_some() {
            let size = it.storage.as_deref().unwrap_or("1Gi");
            add(
                "PersistentVolumeClaim",
                parts::claim("ReadWriteOnce", size, it.storage_class.as_deref()),
            );
        }
    }
}
