//! Pod, Deployment and Job. A Pod's spec is passed on, so our own schema refuses what it does not know.

use delonix_sdk::prelude::*;

use crate::object::Object;

/// For a scheduler, or for a cluster's API.
const MEANINGLESS: [&str; 14] = [
    "nodeSelector",
    "nodeName",
    "affinity",
    "tolerations",
    "topologySpreadConstraints",
    "priority",
    "priorityClassName",
    "preemptionPolicy",
    "schedulerName",
    "serviceAccount",
    "serviceAccountName",
    "automountServiceAccountToken",
    "enableServiceLinks",
    "securityContext.fsGroupChangePolicy",
];
const MEANINGLESS_IN_A_CONTAINER: [&str; 5] = [
    "terminationMessagePath",
    "terminationMessagePolicy",
    "resizePolicy",
    "resources.requests.ephemeral-storage",
    "resources.limits.ephemeral-storage",
];

pub fn convert(object: &mut Object) {
    if object.kind == "Pod" {
        object.spec = pod(object, "spec");
        return;
    }
    // A Service selects by the labels of the Pods.
    let [labels, annotations] =
        ["labels", "annotations"].map(|it| object.take(&format!("spec.template.metadata.{it}")));
    if let Value::Object(labels) = labels {
        object.metadata.insert("labels".into(), labels.into());
    }
    object.take("spec.selector");
    object.take("spec.template.metadata.name");
    object.spec["template"] = pod(object, "spec.template.spec");
    if let Value::Object(annotations) = annotations {
        // There too, a change to one makes new Pods.
        object.spec["template"]["reloadOn"] = json!(annotations);
        if let Value::Object(own) = object.metadata.entry("annotations").or_insert(json!({})) {
            own.extend(annotations);
        }
    }
    if object.kind == "Job" { job(object) } else { deployment(object) }
}

fn deployment(object: &mut Object) {
    for name in ["replicas", "minReadySeconds", "progressDeadlineSeconds"] {
        object.carry(&format!("spec.{name}"), name);
    }
    object.carry("spec.strategy.type", "strategy");
    // One more and none fewer is within any other pair of bounds.
    let surge = object.take("spec.strategy.rollingUpdate.maxSurge");
    object.take("spec.strategy.rollingUpdate.maxUnavailable");
    if surge == 0 || surge == "0%" {
        object.spec["strategy"] = "InPlace".into();
    }
    object.ignore("spec", &["revisionHistoryLimit"]);
    object.accept("spec.paused", &[false.into()]);
}

fn job(object: &mut Object) {
    object.carry("spec.activeDeadlineSeconds", "activeDeadlineSeconds");
    object.spec["backoffLimit"] =
        Some(object.take("spec.backoffLimit")).filter(|it| !it.is_null()).unwrap_or(6.into());
    object.ignore("spec", &["ttlSecondsAfterFinished", "podReplacementPolicy", "manualSelector"]);
    for (name, usual) in [
        ("completions", json!(1)),
        ("parallelism", json!(1)),
        ("completionMode", json!("NonIndexed")),
        ("suspend", json!(false)),
    ] {
        object.accept(&format!("spec.{name}"), &[usual]);
    }
}

fn pod(object: &mut Object, path: &str) -> Value {
    object.ignore(path, &MEANINGLESS);
    object.accept(&format!("{path}.dnsPolicy"), &["ClusterFirst".into()]);
    object.accept(&format!("{path}.os.name"), &["linux".into()]);
    object.take(&format!("{path}.os"));
    object.accept(&format!("{path}.securityContext.seLinuxOptions"), &[json!({})]);
    object.accept(&format!("{path}.securityContext.sysctls"), &[json!([])]);
    for name in ["hostPID", "hostIPC"] {
        object.accept(&format!("{path}.{name}"), &[false.into()]);
    }
    for list in ["containers", "initContainers"] {
        let each = format!("{path}.{list}.*");
        object.ignore(&each, &MEANINGLESS_IN_A_CONTAINER);
        object.accept(&format!("{each}.securityContext.seLinuxOptions"), &[json!({})]);
        object.accept(&format!("{each}.restartPolicy"), &[]);
        for name in ["stdin", "stdinOnce", "tty"] {
            object.accept(&format!("{each}.{name}"), &[false.into()]);
        }
    }
    let Value::Object(mut spec) = object.take(path) else {
        object.refused.push(path.into());
        return json!({});
    };
    if spec.get("hostNetwork") != Some(&true.into()) {
        spec.insert("network".into(), object.chosen("network"));
    }
    spec.insert("expansion".into(), "Kubernetes".into());
    spec.entry("terminationGracePeriodSeconds").or_insert(30.into());
    let containers = spec
        .iter_mut()
        .filter(|(name, _)| matches!(name.as_str(), "containers" | "initContainers"));
    for container in containers.filter_map(|it| it.1.as_array_mut()).flatten() {
        container
            .get_mut("env")
            .and_then(Value::as_array_mut)
            .into_iter()
            .flatten()
            .for_each(|it| resolve_field_ref(it, object));
    }
    // There, a volume with no source is an empty directory.
    for volume in spec
        .get_mut("volumes")
        .and_then(Value::as_array_mut)
        .into_iter()
        .flatten()
        .filter_map(Value::as_object_mut)
    {
        if volume.iter().all(|(name, it)| name == "name" || it.is_null()) {
            volume.insert("emptyDir".into(), json!({}));
        }
    }
    spec.into()
}

/// Gives a variable that names the node or the account a value.
fn resolve_field_ref(variable: &mut Value, object: &mut Object) {
    let (name, value) = match variable["valueFrom"]["fieldRef"]["fieldPath"].as_str() {
        Some("spec.nodeName") => ("nodeName", "localhost"),
        Some("spec.serviceAccountName") => ("serviceAccountName", "default"),
        _ => return,
    };
    object.ignored.push(name.into());
    *variable = json!({ "name": variable["name"], "value": value });
}

/// The Pod's spec of a workload that has been converted.
pub fn pod_of(object: &Object) -> Option<&Value> {
    match &*object.kind {
        "Pod" => Some(&object.spec),
        "Deployment" | "Job" => object.spec.get("template"),
        _ => None,
    }
}
