//! The Kind `Container`: a workload of one container, in Delonix's spelling.

mod normalise;
mod shape;
mod spec;

use delonix_sdk::prelude::*;
use delonix_shared_workload as workload;

use self::spec::Container;

const OUTPUTS: [(&str, &str); 7] = {
    let [address, network, networks, link, expose, running] = workload::OUTPUTS;
    [address, network, networks, link, expose, running, ("labels", "Its `labels`, as a map.")]
};

impl Kind for Container {
    const FACTS: Facts = Facts::primary("Container", "containers", "compute.delonix.io/v1alpha1")
        .also_accepts(&["delonix.io/v1"])
        .sunset("Pod")
        .domain("compute")
        .namespaced(Namespaced::Always)
        .resync_interval("10s")
        .outputs(&OUTPUTS)
        .columns(&workload::COLUMNS);

    fn desired(document: Document<Self>) -> Result<Wanted<Self>> {
        let (container, reader) = normalise::container(&document)?;
        let labels = serde_json::to_value(&container.labels)?;
        Ok(workload::desired(&document.key, container, &reader)?.output("labels", labels))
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

workload::operations!(Container);

export_kind!(Container, logs, follow, exec, control);
