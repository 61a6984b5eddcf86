//! The Kind `Suite`.

mod artifact;
mod check;
mod credentials;
mod descriptor;
mod parts;
mod processes;
mod profile;
mod registry;
mod services;

use std::collections::{BTreeMap, BTreeSet};

use delonix_sdk::prelude::*;

use self::artifact::Artifact;
use self::credentials::Credentials;
use self::descriptor::Descriptor;
use self::parts::{Part, Parts};
use self::profile::{Group, Profile};
use self::registry::Source;
use self::services::Switch;

/// An application's deployment on Kubernetes, derived from the registry of its parts.
#[derive(Deserialize, JsonSchema, Spec)]
#[serde(rename_all = "camelCase")]
#[schemars(extend("examples" = [
    { "image": "shop:1", "namespace": "default", "registry": { "realms": { "mailer": {} } } },
    {
        "image": "shop:2",
        "namespace": "default",
        "profile": "monolith",
        "registry": { "realms": { "sales": { "namespaces": ["orders"], "adapters": ["mail"] } } },
        "externalServices": { "mail": "mail.example.org" },
    },
]))]
struct Suite {
    /// The application's parts, or the path of a JSON file that holds them.
    registry: Source,
    /// How the parts are split into processes.
    #[serde(default)]
    #[schemars(extend("default" = "realm"))]
    profile: Profile,
    /// The processes of the profile `group`, by name.
    #[serde(default)]
    groups: BTreeMap<String, Group>,
    /// The image that every process runs.
    image: String,
    /// Takes the place of the image's entry point.
    #[serde(default)]
    command: Vec<String>,
    /// Its arguments. Kubernetes fills in `$(NAME)` from the environment.
    #[serde(default)]
    args: Vec<String>,
    /// Environment variables for every process.
    #[serde(default)]
    env: BTreeMap<String, String>,
    /// The port that the processes listen on; 8080 by default. With 0 there are no Services.
    port: Option<u16>,
    /// The pods of each process. By default Kubernetes starts one, and the number is left alone.
    #[schemars(range(max = 10000))]
    replicas: Option<u32>,
    /// A container's `resources`, as Kubernetes has them.
    resources: Option<Fields>,
    /// A container's `securityContext`, as Kubernetes has it.
    security_context: Option<Fields>,
    /// Gives each process a ServiceAccount of its own name. Otherwise no token is mounted.
    #[serde(default)]
    service_accounts: bool,
    /// The Kubernetes namespace of the processes; by default the Suite's name.
    namespace: Option<String>,
    /// That of the generated services; by default `namespace` with `-services`.
    services_namespace: Option<String>,
    /// With `false`, the Kubernetes namespaces are someone else's to make.
    create_namespaces: Option<bool>,
    /// The cluster's DNS domain; `cluster.local` by default.
    cluster_domain: Option<String>,
    /// Which services to generate: `true`, `false`, or values to lay over the descriptor's.
    #[serde(default)]
    services: BTreeMap<String, Switch>,
    /// Your own services, beside `postgres`, `mysql` and `redis`.
    #[serde(default)]
    descriptors: BTreeMap<String, Descriptor>,
    /// The host that each name stands for.
    #[serde(default)]
    external_services: BTreeMap<String, String>,
    /// Where the services' passwords come from.
    #[serde(default)]
    credentials: Credentials,
    /// An archive that is unpacked once, and mounted read-only in every process.
    artifact: Option<Artifact>,
}

impl Lower for Suite {
    const FACTS: Facts = Facts::aggregate("Suite", "suites", "kubernetes.delonix.io/v1alpha1")
        .also_accepts(&["delonix.io/v1"])
        .domain("composition");

    fn lower(documents: Vec<Document<Self>>, lowering: &mut Lowering) {
        let mut namespaces = BTreeSet::new();
        for document in &documents {
            match derive(document) {
                Ok(parts) => {
                    // Suites may share a namespace.
                    let is_new =
                        |it: &Part| !it.is_namespace() || namespaces.insert(it.name.clone());
                    let parts = parts.into_iter().filter(is_new);
                    parts.for_each(|part| lowering.emit(part.lowered_from(document)));
                }
                Err(error) => lowering.reject(&document.key, error),
            }
        }
    }
}

fn derive(document: &Document<Suite>) -> Result<Vec<Part>> {
    let (name, suite) = (&document.key.name, &document.spec);
    check::name(name)?;
    check::image(&suite.image, "image")?;
    check::variables(suite.env.keys(), "env")?;
    let namespace = suite.namespace.clone().unwrap_or_else(|| name.clone());
    check::namespace(&namespace).map_err(check::at("namespace"))?;

    let registry = suite.registry.read()?;
    let processes = suite.profile.split(name, &registry, &suite.groups)?;
    let services = services::switched_on(suite, &registry)?;

    let mut parts = Parts::new(name, namespace, suite.create_namespaces.unwrap_or(true));
    services::add(suite, &services, &mut parts)?;
    let mount = suite.artifact.as_ref().map(|artifact| artifact.add(&mut parts)).transpose()?;
    for process in &processes {
        process.add(suite, &services, mount.as_ref(), &mut parts);
    }
    Ok(parts.finish())
}

export_kind!(lower Suite);
