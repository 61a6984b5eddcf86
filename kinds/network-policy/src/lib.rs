//! The Kind `NetworkPolicy`.

mod network;

use delonix_sdk::prelude::*;
use delonix_shared_policy::{self as policy, Clause, Decision, Direction, Guard, Workload};

/// Which new connections may reach a workload, or leave it. It holds between neighbours on one
/// Network too. With `scope: network`, where a whole Network may connect to. Replies always pass.
#[derive(Clone, Serialize, Deserialize, JsonSchema, Spec)]
#[serde(rename_all = "camelCase")]
#[schemars(extend("examples" = [
    {
        "target": "db", "direction": "ingress",
        "rules": [{ "proto": "tcp", "port": "5432", "from": "10.20.0.0/16" }],
    },
    {
        "target": "db", "direction": "egress", "defaultPolicy": "allow",
        "rules": [{ "action": "deny", "port": "25" }],
    },
]))]
#[schemars(extend("x-delonix-guards" = ["Pod", "Container", "Deployment", "Job", "VirtualMachine"]))]
#[schemars(extend("x-delonix-needs" = [
    { "apiVersion": "delonix.io/v1", "kind": "Network", "metadata": { "name": "back" } },
    {
        "apiVersion": "delonix.io/v1", "kind": "Container", "metadata": { "name": "db" },
        "spec": { "image": "localhost/busybox:1", "network": "back" },
    },
]))]
struct NetworkPolicy {
    /// What `target` is. If unset, `container`: a Pod or a Container.
    scope: Option<Scope>,
    /// The Pod or Container: `NAME` in this document's namespace, or `NAMESPACE/NAME`. Or the Network.
    target: String,
    /// A target has at most one policy for each direction.
    direction: Direction,
    /// What becomes of a connection that no rule matches. If unset, `deny`; for a Network, `allow`.
    #[spec(hot)]
    default_policy: Option<Decision>,
    /// The first that matches decides.
    #[serde(default)]
    #[schemars(length(max = 1000))]
    #[spec(hot)]
    rules: Vec<Clause>,
    /// For a Network with `defaultPolicy: deny`: the subnets and addresses outside that it may reach.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(length(max = 1000))]
    #[spec(hot, set)]
    allow_cidrs: Vec<String>,
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
enum Scope {
    Container,
    Network,
}

impl NetworkPolicy {
    fn is_for_network(&self) -> bool {
        self.scope == Some(Scope::Network)
    }
}

impl Guard for NetworkPolicy {
    fn target(&self) -> &str {
        &self.target
    }

    fn direction(&self) -> Direction {
        self.direction
    }

    fn clauses(&self) -> &[Clause] {
        &self.rules
    }

    fn is_closed(&self) -> bool {
        self.default_policy != Some(Decision::Allow)
    }

    fn id(&self, _: &Key, target: &Workload) -> String {
        format!("network-policy:{target}/{}", self.direction.name())
    }
}

impl Kind for NetworkPolicy {
    const FACTS: Facts =
        Facts::primary("NetworkPolicy", "networkpolicies", "networking.delonix.io/v1alpha1")
            .also_accepts(&["delonix.io/v1"])
            .aliases(&["FirewallPolicy"])
            .short(&["np"])
            .domain("net-policy")
            .namespaced(Namespaced::PerDocument)
            .stack_group(&["networkPolicies", "firewallPolicies"]);

    fn desired(mut document: Document<Self>) -> Result<Wanted<Self>> {
        if document.spec.is_for_network() {
            return network::desired(document);
        }
        if !document.spec.allow_cidrs.is_empty() {
            return Err(Error::invalid("`allowCidrs` is for a whole Network")
                .field("allowCidrs")
                .help("add `scope: network`, or write `rules` with `to`"));
        }
        document.spec.scope = None;
        document.spec.default_policy.get_or_insert(Decision::Deny);
        let (key, mut rules) = (&document.key, std::mem::take(&mut document.spec.rules));
        for (index, rule) in rules.iter_mut().enumerate() {
            let is_known = |field: &str| document.is_known(&format!("rules/{index}/{field}"));
            rule.normalise(document.spec.direction, key, &format!("rules[{index}]."), is_known)?;
        }
        document.spec.rules = rules;
        if document.is_known("target") {
            let target = Workload::parse(&document.spec.target, key);
            document.spec.target = target.map_err(|error| error.field("target"))?.written_for(key);
        }
        policy::desired(&document)
    }

    fn actual(target: &Target<Self>) -> Result<Option<Observed<Self>>> {
        if target.spec.is_for_network() { network::actual(target) } else { policy::actual(target) }
    }

    fn converge(change: &Change<Self>) -> Result<Observed<Self>> {
        match change.spec().is_for_network() {
            true => network::converge(change),
            false => policy::converge(change),
        }
    }

    fn remove(target: &Target<Self>) -> Result<()> {
        if target.spec.is_for_network() { network::remove(target) } else { policy::remove(target) }
    }
}

export_kind!(NetworkPolicy);
