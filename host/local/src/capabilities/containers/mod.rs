//! The `containers` capability.
//!
//! Two sorts of process outlive a run, both of them this binary: a holder for each pod, which
//! keeps its namespaces, and a supervisor for each container, which starts it with runc, probes
//! it and restarts it. Every mount is in their own mount namespaces and ends with them. `ledger`
//! is what finds them again.

mod action;
mod calls;
mod capabilities;
mod cgroup;
pub(super) mod check;
mod etc;
mod extras;
mod grant;
mod health;
pub(super) mod helper;
pub(super) mod holder;
pub mod images;
mod ledger;
pub(super) mod logs;
mod oci;
mod pods;
mod prober;
mod running;
mod seccomp;
mod stage;
mod start;
mod stop_signal;
pub(super) mod supervisor;
mod token;
mod traffic;
mod user;
mod volume;

use std::sync::Arc;

use delonix_linux::LinuxHost;
use delonix_model::{Effects, Fault};
use delonix_runtime::{CallState, Component};
use wasmtime::component::Linker;

pub use self::grant::ContainersGrant;
pub use self::images::prune::{list_images, prune_images};
use super::files::Files;
use super::links::PodNetworks;
use super::secrets::SecretsCapability;
use crate::capability::{Binding, Calls, Capability};
use crate::grantee::Grantee;
use crate::run_context::RunContext;

/// The pods as one Kind may see them.
pub struct Containers {
    grantee: Grantee,
    files: Arc<Files>,
    secrets: Arc<SecretsCapability>,
    grant: ContainersGrant,
    run: Arc<RunContext>,
}

impl Capability for Containers {
    const INTERFACE: &'static str = "containers";
    const EFFECTS: Effects = Effects::KERNEL
        .union(Effects::OUTSIDE_STATE)
        .union(Effects::FOLLOWS_INPUTS)
        .union(Effects::FATAL_CONFLICTS)
        .union(Effects::NEEDS_ISOLATION)
        .union(Effects::READS_INPUTS)
        .union(Effects::WORKLOAD);
    const GRANT_ABOUT: Option<&'static str> = Some("The containers that it may run.");
    type Grant = ContainersGrant;

    fn bind(grant: ContainersGrant, binding: &Binding) -> Result<Self, Fault> {
        let (grantee, run) = (binding.grantee.clone(), binding.run.clone());
        let (context, kind) = (run.clone(), grantee.kind.clone());
        binding
            .bound
            .insert(PodNetworks(Box::new(move |pod| pods::network_of(&context, &kind, pod))));
        Ok(Self { grantee, grant, files: binding.earlier()?, secrets: binding.earlier()?, run })
    }

    fn link(linker: &mut Linker<CallState>) -> wasmtime::Result<()> {
        delonix_runtime::wit::containers::add_to_linker::<_, Calls<Self>>(linker, |state| {
            Calls::new(state)
        })
    }

    fn example_grant(_: &Component) -> ContainersGrant {
        ContainersGrant {
            registries: vec!["registry.example.org".into()],
            run: true,
            ..ContainersGrant::default()
        }
    }

    fn test_grant(_: ContainersGrant) -> ContainersGrant {
        ContainersGrant {
            // Every image is stood in for, so no registry is asked.
            registries: vec!["*".into()],
            run: true,
            volumes_of: vec!["Volume".into()],
            host_network: true,
            ..ContainersGrant::default()
        }
    }

    fn inventory(node: &LinuxHost) -> Result<Vec<String>, Fault> {
        pods::inventory(node)
    }

    fn clear(node: &LinuxHost) -> Result<(), Fault> {
        pods::clear(node)
    }
}
