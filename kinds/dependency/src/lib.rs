//! The Kind `Dependency`.

use std::collections::BTreeMap;

use delonix_sdk::prelude::*;
use delonix_shared_policy::{Clause, Peer, Port, Proto, Workload};

/// Lets one workload reach another, which then only its declared dependents reach. All those for
/// one `to` become its ingress NetworkPolicy, named `TO-dependents`.
#[derive(Deserialize, JsonSchema, Spec)]
#[schemars(rename = "Dependency", extend("examples" = [
    { "from": "app", "to": "db", "ports": ["5432"], "proto": "tcp" },
]))]
#[schemars(extend("x-delonix-needs" = [
    { "apiVersion": "delonix.io/v1", "kind": "Network", "metadata": { "name": "back" } },
    {
        "apiVersion": "delonix.io/v1", "kind": "Container", "metadata": { "name": "app" },
        "spec": { "image": "localhost/busybox:1", "network": "back" },
    },
    {
        "apiVersion": "delonix.io/v1", "kind": "Container", "metadata": { "name": "db" },
        "spec": { "image": "localhost/busybox:1", "network": "back" },
    },
]))]
struct Reach {
    /// The Pod or Container that connects; or a subnet or an address.
    from: String,
    /// The Pod or Container that it reaches, or a list of them.
    to: Targets,
    /// Ports, or ranges such as "8000-8099". Every port if there is none.
    #[serde(default)]
    #[schemars(length(max = 1000))]
    ports: Vec<Port>,
    /// With ports, `any` is TCP and UDP.
    #[serde(default)]
    proto: Proto,
}

#[derive(Deserialize, JsonSchema)]
#[serde(untagged)]
enum Targets {
    One(String),
    Many(#[schemars(length(min = 1, max = 100))] Vec<String>),
}

impl Lower for Reach {
    const FACTS: Facts = Facts::sugar(
        "Dependency",
        "dependencies",
        "networking.delonix.io/v1alpha1",
        &["NetworkPolicy"],
    )
    .also_accepts(&["delonix.io/v1"])
    .aliases(&["KnowDepends"])
    .short(&["dep"])
    .domain("net-policy")
    .namespaced(Namespaced::PerDocument);

    fn lower(mut documents: Vec<Document<Self>>, lowering: &mut Lowering) {
        // A policy is then the same in whatever order they were written.
        documents.sort_by_key(|it| (it.key.namespace.clone(), it.key.name.clone()));
        let mut dependents = BTreeMap::<Workload, Vec<_>>::new();
        for document in &documents {
            match targets(document) {
                Ok(targets) => {
                    targets
                        .into_iter()
                        .for_each(|to| dependents.entry(to).or_default().push(document));
                }
                Err(error) => lowering.reject(&document.key, error),
            }
        }
        for (to, documents) in dependents {
            policy(&to, &documents).into_iter().for_each(|policy| lowering.emit(policy));
        }
    }
}

/// Checks a document, and gives the workloads that it guards.
fn targets(document: &Document<Reach>) -> Result<Vec<Workload>> {
    let Document { key, spec, .. } = document;
    if document.is_known("from")
        && let Peer::Anyone = Peer::parse(&spec.from, key).map_err(|error| error.field("from"))?
    {
        return Err(Error::invalid("it names no dependent")
            .field("from")
            .help("to let anyone in, write 0.0.0.0/0"));
    }
    for (index, port) in spec.ports.iter().enumerate() {
        if document.is_known(&format!("ports/{index}")) {
            port.range(spec.proto).map_err(|error| error.field(format!("ports[{index}]")))?;
        }
    }
    let names = match &spec.to {
        Targets::One(name) => std::slice::from_ref(name),
        Targets::Many(names) => names,
    };
    let parse = |name: &String| Workload::parse(name, key).map_err(|error| error.field("to"));
    let mut targets = names.iter().map(parse).collect::<Result<Vec<_>>>()?;
    targets.sort();
    targets.dedup();
    Ok(targets)
}

fn policy(to: &Workload, documents: &[&Document<Reach>]) -> Option<Lowered> {
    let namespace = Some(&*to.namespace).filter(|&namespace| namespace != "default");
    let key = Key::new("NetworkPolicy", format!("{}-dependents", to.name)).in_namespace(namespace);
    let (mut rules, mut metadata) = (Vec::new(), Fields::new());
    for document in documents {
        let Reach { from, ports, proto, .. } = &document.spec;
        let peer = Peer::parse(from, &document.key).ok();
        let from = peer.map_or_else(|| Some(from.clone()), |peer| peer.written_for(&key));
        let every = ports.is_empty().then_some(None);
        for port in ports.iter().cloned().map(Some).chain(every) {
            let note = Some(format!("Dependency/{}", document.key.name));
            rules.push(Clause {
                proto: *proto,
                port,
                from: from.clone(),
                note,
                ..Clause::default()
            });
        }
        merge(&mut metadata, &document.metadata);
    }
    let spec = json!({ "target": to.name, "direction": "ingress", "defaultPolicy": "deny", "rules": rules });
    let (first, rest) = documents.split_first()?;
    let policy = Lowered::new(&first.key, key, spec).metadata(metadata);
    Some(rest.iter().fold(policy, |policy, document| policy.also_from(&document.key)))
}

/// Joins maps and lists. Of two other values the first stays.
fn merge(all: &mut Fields, more: &Fields) {
    for (name, value) in more {
        match (all.get_mut(name), value) {
            (None, _) => drop(all.insert(name.clone(), value.clone())),
            (Some(Value::Object(all)), Value::Object(more)) => merge(all, more),
            (Some(Value::Array(all)), Value::Array(more)) => {
                let new = Vec::from_iter(more.iter().filter(|it| !all.contains(it)).cloned());
                all.extend(new);
            }
            _ => {}
        }
    }
}

export_kind!(lower Reach);
