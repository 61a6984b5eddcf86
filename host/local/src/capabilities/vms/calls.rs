//! The host calls, each on its way through the gate.

use delonix_linux::node::{failed, invalid};
use delonix_runtime::HostCall;
use delonix_runtime::wit::Reply;
use delonix_runtime::wit::vms::{Host, Vm, VmSpec};

use super::{Vms, life};
use crate::capabilities::containers::logs;
use crate::capability::Calls;

impl Host for Calls<'_, Vms> {
    fn check(&mut self, name: String, spec: VmSpec) -> Reply<()> {
        let inputs = self.context.inputs.clone();
        self.call(HostCall::observe("vms.check", &name), |vms| {
            let folder = vms.folder(&name)?;
            vms.allow(&spec, &inputs)?;
            vms.check_disk(&folder, &spec.disk)
        })
    }

    fn get(&mut self, name: String) -> Reply<Option<Vm>> {
        self.call(HostCall::observe("vms.get", &name), |vms| vms.get(&vms.folder(&name)?))
    }

    fn differs(&mut self, name: String, spec: VmSpec) -> Reply<Option<String>> {
        self.call(HostCall::observe("vms.differs", &name), |vms| {
            Ok(vms.differs(&vms.folder(&name)?, &spec)?.map(Into::into))
        })
    }

    fn console(
        &mut self,
        name: String,
        cursor: Option<String>,
        tail: Option<u32>,
    ) -> Reply<(String, String)> {
        self.call(HostCall::observe("vms.console", &name), |vms| {
            let folder = vms.folder(&name)?;
            vms.own(&folder)?
                .ok_or_else(|| invalid(format!("there is no virtual machine {name}")))?;
            logs::after(&folder.path, cursor.as_deref(), tail)
        })
    }

    fn run(&mut self, name: String, spec: VmSpec) -> Reply<Vm> {
        let inputs = self.context.inputs.clone();
        self.call(HostCall::write("vms.run", &name), |vms| {
            let folder = vms.folder(&name)?;
            vms.allow(&spec, &inputs)?;
            vms.start(&folder, &spec)?;
            vms.get(&folder)?.ok_or_else(|| failed("start qemu", "its record is gone"))
        })
    }

    fn stop(&mut self, name: String) -> Reply<()> {
        self.call(HostCall::write("vms.stop", &name), |vms| vms.stop(&vms.folder(&name)?))
    }

    fn remove(&mut self, name: String) -> Reply<()> {
        self.call(HostCall::write("vms.remove", &name), |vms| {
            let folder = vms.folder(&name)?;
            vms.own(&folder).and_then(|_| life::remove(&vms.run.node, &folder))
        })
    }
}
