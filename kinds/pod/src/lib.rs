//! The Kind `Pod`: a workload in Kubernetes's spelling.

mod normalise;
mod shape;
mod spec;

use delonix_sdk::prelude::*;
use delonix_shared_workload as workload;

use self::spec::Pod;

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
        let reader = workload::Reader::of(&document);
        workload::desired(&document.key, normalise::pod(&document, &reader)?, &reader)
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
