//! The Kind `Pod`: a workload in Kubernetes's spelling.

use delonix_sdk::prelude::*;
use delonix_shared_pod::PodSpec;
use delonix_shared_workload::{self as workload, Reader, Shape, Workload};

/// Containers that share one network namespace, written as in Kubernetes and run by runc.
#[derive(Clone, Serialize, Deserialize, JsonSchema, Spec)]
#[serde(rename_all = "camelCase")]
#[schemars(extend("examples" = [
    {
        "network": "lab",
        "ports": ["8080:80"],
        "containers": [{ "name": "web", "image": "localhost/busybox:1" }],
    },
    {
        "network": "lab",
        "ports": ["8081:80"],
        "containers": [{ "name": "web", "image": "localhost/busybox:2" }],
    },
]))]
#[schemars(extend("x-delonix-needs" = [
    { "apiVersion": "delonix.io/v1", "kind": "Network", "metadata": { "name": "lab" }, "spec": {} },
]))]
struct Pod {
    #[serde(flatten)]
    spec: PodSpec,
}

impl Shape for Pod {
    fn networks(&self) -> Vec<&str> {
        self.spec.networks()
    }

    fn workload(&self, key: &Key, reader: &Reader) -> Result<Workload> {
        self.spec.workload(key, reader)
    }

    fn sets(&mut self) -> Vec<&mut Option<Vec<String>>> {
        self.spec.sets()
    }
}

impl Kind for Pod {
    const FACTS: Facts = Facts::primary("Pod", "pods", "compute.delonix.io/v1alpha1")
        .also_accepts(&["delonix.io/v1"])
        .short(&["po"])
        .presence(PresenceSource::Derived)
        .domain("compute")
        .namespaced(Namespaced::Always)
        .resync_interval("10s")
        .outputs(&workload::OUTPUTS)
        .columns(&workload::COLUMNS);

    fn desired(document: Document<Self>) -> Result<Wanted<Self>> {
        let (reader, mut pod) = (Reader::of(&document), document.spec);
        pod.spec.normalise(&reader)?;
        workload::desired(&document.key, pod, &reader)
    }

    fn actual(target: &Target<Self>) -> Result<Option<Observed<Self>>> {
        workload::actual(target)
    }

    fn converge(change: &Change<Self>) -> Result<Observed<Self>> {
        workload::converge(change)
    }

    fn presence(target: &Target<Self>) -> Result<Status> {
        workload::presence(target)
    }

    fn remove(target: &Target<Self>) -> Result<()> {
        workload::remove(target)
    }
}

workload::operations!(Pod);

export_kind!(Pod, logs, follow, exec, control);
