//! The `vms` capability. A supervisor for each VM, which is this binary, outlives the run and keeps qemu.

mod calls;
mod check;
mod disk;
mod ledger;
mod life;
mod qemu;
mod shape;
pub(super) mod supervisor;

use std::sync::Arc;

use delonix_linux::LinuxHost;
use delonix_model::{Effects, Fault};
use delonix_runtime::{CallState, Component};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use wasmtime::component::Linker;

use self::ledger::VmFolder;
use super::containers::Containers;
use super::files::Files;
use super::links::Links;
use crate::capability::{Binding, Calls, Capability};
use crate::grantee::Grantee;
use crate::run_context::RunContext;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", default, deny_unknown_fields)]
pub struct VmsGrant {
    /// Whether it may run any.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    run: bool,
    /// The Kinds whose `path` output it may share with a guest.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    volumes_of: Vec<String>,
}

/// The VMs as one Kind may see them.
pub struct Vms {
    grantee: Grantee,
    grant: VmsGrant,
    files: Arc<Files>,
    links: Arc<Links>,
    run: Arc<RunContext>,
}

impl Capability for Vms {
    const INTERFACE: &'static str = "vms";
    const EFFECTS: Effects = Containers::EFFECTS;
    const GRANT_ABOUT: Option<&'static str> = Some("The virtual machines that it may run.");
    type Grant = VmsGrant;

    fn bind(grant: VmsGrant, binding: &Binding) -> Result<Self, Fault> {
        let (grantee, run) = (binding.grantee.clone(), binding.run.clone());
        Ok(Self { grantee, grant, files: binding.earlier()?, links: binding.earlier()?, run })
    }

    fn link(linker: &mut Linker<CallState>) -> wasmtime::Result<()> {
        delonix_runtime::wit::vms::add_to_linker::<_, Calls<Self>>(linker, |state| {
            Calls::new(state)
        })
    }

    fn example_grant(_: &Component) -> VmsGrant {
        VmsGrant { run: true, ..VmsGrant::default() }
    }

    fn test_grant(_: VmsGrant) -> VmsGrant {
        VmsGrant { run: true, volumes_of: vec!["Volume".into()] }
    }

    fn inventory(node: &LinuxHost) -> Result<Vec<String>, Fault> {
        Ok(VmFolder::all(node)?
            .iter()
            .map(|it| format!("the virtual machine {}", it.name))
            .collect())
    }

    fn clear(node: &LinuxHost) -> Result<(), Fault> {
        VmFolder::all(node)?.iter().try_for_each(|folder| life::remove(node, folder))
    }
}
