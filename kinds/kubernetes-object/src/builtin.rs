//! What must be known of Kubernetes' own types before a server is asked, or without a write.

use delonix_sdk::prelude::*;

use crate::spec::KubernetesObject;

const CLUSTER_SCOPED: [&str; 19] = [
    "APIService",
    "CSIDriver",
    "ClusterRole",
    "ClusterRoleBinding",
    "CustomResourceDefinition",
    "DeviceClass",
    "FlowSchema",
    "IngressClass",
    "MutatingWebhookConfiguration",
    "Namespace",
    "Node",
    "PersistentVolume",
    "PriorityClass",
    "PriorityLevelConfiguration",
    "RuntimeClass",
    "StorageClass",
    "ValidatingAdmissionPolicy",
    "ValidatingAdmissionPolicyBinding",
    "ValidatingWebhookConfiguration",
];

/// No CustomResourceDefinition may take such a group without the project's approval.
pub fn is_own_group(group: &str) -> bool {
    !group.contains('.') || group.ends_with(".k8s.io")
}

pub fn is_cluster_scoped(object: &KubernetesObject) -> bool {
    is_own_group(object.group()) && CLUSTER_SCOPED.contains(&object.kind.as_str())
}

/// Leaves to the cluster what it fills in itself, and has one spelling where the server has.
pub fn normalise(kind: &str, fields: &mut Fields) {
    const UIDS: [&str; 2] = ["controller-uid", "batch.kubernetes.io/controller-uid"];
    if let ("Job", Some(Value::Object(spec))) = (kind, fields.get_mut("spec"))
        && spec.get("manualSelector") != Some(&json!(true))
    {
        let is_generated = |it: &Value| UIDS.iter().any(|key| it["matchLabels"][key].is_string());
        spec.retain(|key, value| key != "selector" || !is_generated(value));
        let labels = spec.get_mut("template").and_then(|it| it.pointer_mut("/metadata/labels"));
        if let Some(Value::Object(labels)) = labels {
            labels.retain(|key, _| !UIDS.contains(&key.as_str()));
        }
    }
    if kind == "ClusterRole" && fields.contains_key("aggregationRule") {
        fields.remove("rules");
    }
    if let Some(Value::Object(role)) = fields.get_mut("roleRef")
        && role.get("apiGroup").is_none_or(|group| group == "")
    {
        role.insert("apiGroup".into(), "rbac.authorization.k8s.io".into());
    }
    if !["ConfigMap", "Secret", "CustomResourceDefinition"].contains(&kind) {
        fields.values_mut().for_each(tidy);
    }
}

/// An empty `caBundle` holds the place for a controller's. Of two variables of one name the later
/// counts, and a server-side apply takes only one.
fn tidy(value: &mut Value) {
    match value {
        Value::Object(map) => {
            map.retain(|key, value| key != "caBundle" || value != "");
            if let Some(Value::Array(env)) = map.get_mut("env") {
                let all = std::mem::take(env);
                let is_overridden = |at: usize| {
                    let mut later = all[at + 1..].iter();
                    let usage = format!("$({})", all[at]["name"].as_str().unwrap_or_default());
                    later.clone().any(|it| it["name"] == all[at]["name"] && it["name"].is_string())
                        && !later
                            .any(|it| it["value"].as_str().is_some_and(|it| it.contains(&usage)))
                };
                env.extend(
                    (0..all.len()).filter(|&at| !is_overridden(at)).map(|at| all[at].clone()),
                );
            }
            map.values_mut().for_each(tidy);
        }
        Value::Array(items) => items.iter_mut().for_each(tidy),
        _ => {}
    }
}

/// The fields that are sure not to change in place. The server tells of others in the apply.
pub fn immutable_fields(object: &KubernetesObject, live: &Value) -> &'static [&'static str] {
    match (object.group(), object.kind.as_str()) {
        ("batch", "Job") if live["spec"]["suspend"] != true => &["spec.selector", "spec.template"],
        ("apps", "Deployment" | "DaemonSet" | "ReplicaSet" | "StatefulSet") => &["spec.selector"],
        ("rbac.authorization.k8s.io", "RoleBinding" | "ClusterRoleBinding") => {
            &["roleRef.kind", "roleRef.name"]
        }
        ("storage.k8s.io", "StorageClass") => &["parameters", "provisioner"],
        ("scheduling.k8s.io", "PriorityClass") => &["value"],
        ("", "ConfigMap") if live["immutable"] == true => &["data", "binaryData"],
        ("", "Secret") if live["immutable"] == true => &["secretData"],
        _ => &[],
    }
}

/// A patch that takes away the `rollingUpdate` which the server filled in, if the wanted strategy has
/// no such thing. Nobody owns a default, so an apply would leave it, and be refused.
pub fn strategy_patch(object: &KubernetesObject, live: &Value) -> Option<Value> {
    let field = if object.kind == "Deployment" { "strategy" } else { "updateStrategy" };
    let wanted = &object.spec()[field];
    let sort = wanted["type"].as_str().filter(|sort| *sort != "RollingUpdate")?;
    let is_left =
        wanted["rollingUpdate"].is_null() && live["spec"][field]["rollingUpdate"].is_object();
    is_left.then(|| json!({ "spec": { field: { "type": sort, "rollingUpdate": null } } }))
}

/// Whether the cluster deletes it once it has finished.
pub fn is_cleared_away(object: &KubernetesObject) -> bool {
    object.is("batch", "Job") && !object.spec()["ttlSecondsAfterFinished"].is_null()
}
