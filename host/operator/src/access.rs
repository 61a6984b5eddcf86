//! The least that RBAC must allow a share.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use delonix_model::Form;
use serde_json::{Value, json};

use crate::Share;
use crate::definition::Served;

/// RBAC rules, by where they must hold.
pub struct RbacRules {
    pub cluster: Vec<Value>,
    /// In the namespace of its Lease.
    pub home: Vec<Value>,
    /// In each namespace that the share names.
    pub served: Vec<Value>,
}

pub fn rules(served: &[Arc<Served>], share: &Share) -> RbacRules {
    let ours = Vec::from_iter(served.iter().filter(|it| share.has_kind(&it.facts.kind)));
    let mut cluster = [
        // An object may refer to one of another share.
        over(served.iter(), "", &["list", "watch"]),
        over(ours.iter().copied(), "", &["get", "patch"]),
        over(ours.iter().copied(), "/status", &["patch"]),
        over(children(served, &ours).into_iter(), "", &["create", "patch", "delete"]),
    ]
    .concat();
    let mut stores = vec![
        rule("", ["secrets"], &["get", "create", "update", "patch", "delete"]),
        rule("", ["configmaps"], &["get", "list", "create", "update", "delete"]),
    ];
    if share.namespaces.is_empty() {
        cluster.append(&mut stores);
    } else {
        // To tell a namespace that is being deleted from a Role that is missing.
        let mut namespaces = rule("", ["namespaces"], &["get"]);
        namespaces["resourceNames"] = json!(share.namespaces);
        cluster.push(namespaces);
    }
    cluster.push(rule("", ["events"], &["create"]));
    let leases = |verbs| rule("coordination.k8s.io", ["leases"], verbs);
    // RBAC cannot limit `create` to a name.
    let (any_lease, mut own_lease) = (leases(&["create"]), leases(&["get", "update"]));
    own_lease["resourceNames"] = json!([share.name()]);
    RbacRules { cluster, home: vec![any_lease, own_lease], served: stores }
}

/// The Kinds that these may lower into, in any number of steps.
fn children<'a>(served: &'a [Arc<Served>], parents: &[&'a Arc<Served>]) -> Vec<&'a Arc<Served>> {
    let (mut found, mut unvisited, mut seen) = (Vec::new(), parents.to_vec(), BTreeSet::new());
    while let Some(parent) = unvisited.pop() {
        for child in served
            .iter()
            .filter(|it| may_lower(parent, &it.facts.kind) && seen.insert(&it.facts.kind))
        {
            found.push(child);
            unvisited.push(child);
        }
    }
    found
}

fn may_lower(parent: &Served, kind: &String) -> bool {
    let is_granted = parent.entry.grant.lowers_to.iter().any(|it| it == kind || it == "*");
    match &parent.facts.form {
        Form::Primary(_) | Form::Sunset { .. } => false,
        Form::Sugar(kinds) | Form::Compat(kinds) => is_granted && kinds.contains(kind),
        Form::Aggregate => is_granted,
    }
}

/// One rule for each group.
fn over<'a>(
    kinds: impl Iterator<Item = &'a Arc<Served>>,
    part: &str,
    verbs: &[&str],
) -> Vec<Value> {
    let mut groups = BTreeMap::<_, BTreeSet<_>>::new();
    for kind in kinds {
        groups.entry(kind.group()).or_default().insert(format!("{}{part}", kind.plural));
    }
    groups.into_iter().map(|(group, resources)| rule(group, resources, verbs)).collect()
}

fn rule(
    group: &str,
    resources: impl IntoIterator<Item = impl Into<Value>>,
    verbs: &[&str],
) -> Value {
    json!({"apiGroups": [group], "resources": Value::from_iter(resources), "verbs": verbs})
}
