//! The Kind `KubernetesForm`: Kubernetes's own documents, as this machine's.

mod object;
mod order;
mod service;
mod stores;
mod workloads;

use std::collections::BTreeSet;

use delonix_sdk::prelude::*;

use self::object::Object;

/// The Network and the IPPool that they share, unless an annotation names another.
const SHARED: &str = "kubernetes";
/// Kubernetes's usual range for Services starts here.
const POOL: &str = "10.96.0.1-10.96.255.254";

/// A `v1` Pod, Service, ConfigMap, Secret, PersistentVolumeClaim or Namespace, an `apps/v1` Deployment or a
/// `batch/v1` Job. Write it as for Kubernetes: the host makes it the spec of one of these.
#[derive(Deserialize, JsonSchema, Spec)]
#[serde(rename_all = "camelCase")]
#[schemars(extend("examples" = [
    { "apiVersion": "v1", "kind": "ConfigMap", "data": { "LOG_LEVEL": "info" } },
    { "apiVersion": "v1", "kind": "ConfigMap", "data": { "LOG_LEVEL": "debug" } },
]))]
struct KubernetesForm {
    /// Kubernetes's name for it.
    kind: String,
    /// A ConfigMap's texts, or a Secret's in base64.
    data: Option<Fields>,
    /// A Secret's texts.
    #[spec(sensitive)]
    string_data: Option<Fields>,
    #[serde(flatten)]
    rest: Fields,
}

impl Lower for KubernetesForm {
    const FACTS: Facts = Facts::compat(
        "KubernetesForm",
        "kubernetesforms",
        "compute.delonix.io/v1alpha1",
        &[
            "Pod",
            "Deployment",
            "Job",
            "Service",
            "ConfigMap",
            "Secret",
            "Volume",
            "Network",
            "IPPool",
        ],
    )
    .aliases(&[
        "v1.Pod",
        "v1.Service",
        "v1.ConfigMap",
        "v1.Secret",
        "v1.PersistentVolumeClaim",
        "v1.Namespace",
        "v1.ServiceAccount",
        "policy.v1.PodDisruptionBudget",
        "apps.v1.StatefulSet",
        "apps.v1.DaemonSet",
        "batch.v1.CronJob",
        "apps.v1.Deployment",
        "batch.v1.Job",
    ])
    .domain("compute")
    .namespaced(Namespaced::Always)
    .ungrouped("it is written as for Kubernetes");

    fn lower(documents: Vec<Document<Self>>, lowering: &mut Lowering) {
        let mut all = Vec::from_iter(documents.iter().map(Object::new));
        // A Service reads the names of its members' ports, so they come first.
        let (mut services, mut others): (Vec<_>, Vec<_>) =
            all.iter_mut().partition(|it| it.kind == "Service");
        others.iter_mut().for_each(|object| match &*object.kind.clone() {
            "Pod" | "Deployment" | "Job" => workloads::convert(object),
            _ => stores::convert(object),
        });
        services.iter_mut().for_each(|object| service::convert(object, &others));
        others.iter_mut().for_each(|object| service::expose(object, &services));
        order::by_mentions(&mut all);

        for (kind, field, spec) in
            [("Network", "network", json!({})), ("IPPool", "pool", json!({ "addresses": [POOL] }))]
        {
            if let Some(user) = all.iter().find(|it| it.shares == Some(field)) {
                lowering.emit(Lowered::new(&user.origin, Key::new(kind, SHARED), spec));
            }
        }
        let ignored = BTreeSet::from_iter(all.iter().flat_map(|it| it.ignored.clone()));
        if !ignored.is_empty() {
            context::warn(format!(
                "these have no meaning on one machine: {}",
                Vec::from_iter(ignored).join(", ")
            ));
        }
        all.into_iter().for_each(|object| object.finish(lowering));
    }
}

export_kind!(lower KubernetesForm);
