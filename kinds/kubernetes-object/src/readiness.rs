//! Whether an object is ready, by its own status.

use delonix_sdk::prelude::*;

use crate::spec::KubernetesObject;

/// The conditions that say so, where an object has them.
const GOOD: [&str; 4] = ["Ready", "Available", "Complete", "Established"];

pub fn of(spec: &KubernetesObject, live: &Value) -> Status {
    let conditions = live["status"]["conditions"].as_array().map_or(&[][..], Vec::as_slice);
    let named = |name: &str| conditions.iter().find(|it| it["type"] == name);
    let is_behind = |it: &Value| {
        let seen = it["observedGeneration"].as_i64();
        seen.is_some() && seen < live["metadata"]["generation"].as_i64()
    };
    let good = || GOOD.into_iter().filter_map(named);
    let failed = named("Failed").filter(|it| it["status"] == "True");
    let awaited = awaited(spec).filter(|name| named(name).is_none());

    if crate::is_terminating(live) {
        Status::Pending("it is being deleted".into())
    } else if is_behind(&live["status"]) || good().any(is_behind) {
        Status::Pending("its controller has not seen the latest change".into())
    } else if let Some(condition) = failed.or_else(|| good().find(|it| it["status"] != "True")) {
        let [name, status, reason, message] =
            ["type", "status", "reason", "message"].map(|key| condition[key].as_str());
        let state = format!("{} is {}", name.unwrap_or_default(), status.unwrap_or("Unknown"));
        let why = message.or(reason).map(|why| format!(": {why}")).unwrap_or_default();
        Status::Pending(state + &why)
    } else if let Some(lack) = lacking_pods(spec, live) {
        Status::Pending(lack)
    } else if let Some(name) = awaited {
        Status::Pending(format!("it is not {name} yet"))
    } else {
        Status::Ready(good().find_map(|it| it["type"].as_str()).unwrap_or("present").into())
    }
}

pub fn is_complete(live: &Value) -> bool {
    let mut conditions = live["status"]["conditions"].as_array().into_iter().flatten();
    conditions.any(|it| it["type"] == "Complete" && it["status"] == "True")
}

/// The condition that a built-in type is sure to get.
fn awaited(spec: &KubernetesObject) -> Option<&'static str> {
    match (spec.group(), spec.kind.as_str()) {
        ("", "Pod") => Some("Ready"),
        ("apps", "Deployment") | ("apiregistration.k8s.io", "APIService") => Some("Available"),
        ("batch", "Job") => Some("Complete"),
        _ => spec.is_definition().then_some("Established"),
    }
}

fn lacking_pods(spec: &KubernetesObject, live: &Value) -> Option<String> {
    let (status, replicas) = (&live["status"], &live["spec"]["replicas"]);
    let (wanted, ready, updated) = match (spec.group(), spec.kind.as_str()) {
        ("apps", "Deployment" | "StatefulSet") => (replicas, "readyReplicas", "updatedReplicas"),
        ("apps", "DaemonSet") => {
            (&status["desiredNumberScheduled"], "numberReady", "updatedNumberScheduled")
        }
        _ => return None,
    };
    let count = |it: &Value| it.as_u64().unwrap_or_default();
    let (wanted, ready, updated) = (count(wanted), count(&status[ready]), count(&status[updated]));
    let strategy = &live["spec"]["updateStrategy"];
    let held_back = match strategy["type"] == "OnDelete" {
        true => wanted,
        false => count(&strategy["rollingUpdate"]["partition"]),
    };
    // In a rollout, the old pods are counted among the ready.
    let old = count(&status["replicas"]).saturating_sub(updated);
    if status["observedGeneration"].is_null() {
        Some("its controller has not seen it yet".into())
    } else if updated < wanted.saturating_sub(held_back) {
        Some(format!("{updated} of {wanted} pods are up to date"))
    } else if spec.kind == "Deployment" && old > 0 {
        Some(format!("{old} of its pods are still of the old version"))
    } else {
        (ready < wanted).then(|| format!("{ready} of {wanted} pods are ready"))
    }
}
