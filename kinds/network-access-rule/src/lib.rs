//! The Kind `NetworkAccessRule`.

use delonix_sdk::prelude::*;
use delonix_shared_policy::{self as policy, Clause, Direction, Guard, Workload};

/// One rule on a workload, beside its NetworkPolicy and any other such rules. A `deny` outweighs
/// every `allow`. An `allow` opens what a policy denies by default.
#[derive(Clone, Serialize, Deserialize, JsonSchema, Spec)]
#[schemars(extend("examples" = [
    { "target": "db", "direction": "ingress", "proto": "tcp", "port": "5432", "from": "10.20.0.0/16" },
    { "target": "db", "direction": "ingress", "action": "deny", "proto": "tcp", "port": "22" },
]))]
#[schemars(extend("x-delonix-guards" = ["Pod", "Container", "Deployment", "Job", "VirtualMachine"]))]
#[schemars(extend("x-delonix-needs" = [
    { "apiVersion": "delonix.io/v1", "kind": "Network", "metadata": { "name": "back" } },
    {
        "apiVersion": "delonix.io/v1", "kind": "Container", "metadata": { "name": "db" },
        "spec": { "image": "localhost/busybox:1", "network": "back" },
    },
]))]
struct NetworkAccessRule {
    /// The Pod or Container: `NAME` in this document's namespace, or `NAMESPACE/NAME`.
    target: String,
    /// In an egress rule, `from` is taken for `to`.
    direction: Direction,
    #[serde(flatten)]
    clause: Clause,
}

impl Guard for NetworkAccessRule {
    fn target(&self) -> &str {
        &self.target
    }

    fn direction(&self) -> Direction {
        self.direction
    }

    fn clauses(&self) -> &[Clause] {
        std::slice::from_ref(&self.clause)
    }

    fn is_closed(&self) -> bool {
        false
    }

    fn id(&self, key: &Key, target: &Workload) -> String {
        let namespace = key.namespace.as_deref().unwrap_or("default");
        format!("access-rule:{target}/{}/{namespace}/{}", self.direction.name(), key.name)
    }
}

impl Kind for NetworkAccessRule {
    const FACTS: Facts =
        Facts::primary("NetworkAccessRule", "networkaccessrules", "networking.delonix.io/v1alpha1")
            .also_accepts(&["delonix.io/v1"])
            .short(&["nar"])
            .domain("net-policy")
            .namespaced(Namespaced::PerDocument);

    fn desired(mut document: Document<Self>) -> Result<Wanted<Self>> {
        let (key, mut clause) = (&document.key, std::mem::take(&mut document.spec.clause));
        let says_from = document.spec.direction == Direction::Egress && clause.to.is_none();
        if says_from {
            clause.to = clause.from.take();
        }
        let is_known = |field: &str| {
            document.is_known(if says_from && field == "to" { "from" } else { field })
        };
        clause.normalise(document.spec.direction, key, "", is_known)?;
        document.spec.clause = clause;
        if document.is_known("target") {
            let target = Workload::parse(&document.spec.target, key);
            document.spec.target = target.map_err(|error| error.field("target"))?.written_for(key);
        }
        policy::desired(&document)
    }

    fn actual(target: &Target<Self>) -> Result<Option<Observed<Self>>> {
        policy::actual(target)
    }

    fn converge(change: &Change<Self>) -> Result<Observed<Self>> {
        policy::converge(change)
    }

    fn remove(target: &Target<Self>) -> Result<()> {
        policy::remove(target)
    }
}

export_kind!(NetworkAccessRule);
