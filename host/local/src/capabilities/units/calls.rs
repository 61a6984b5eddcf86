//! The host calls, each on its way through the gate.

use delonix_runtime::HostCall;
use delonix_runtime::wit::Reply;
use delonix_runtime::wit::units::{Host, Job, Unit};

use super::{Units, with_manager};
use crate::capability::Calls;

impl Host for Calls<'_, Units> {
    fn check(&mut self, name: String) -> Reply<()> {
        self.call(HostCall::check("units.check", &name), |units| units.check(&name))
    }

    fn get(&mut self, name: String) -> Reply<Unit> {
        let (export, cancel) = (self.gate.export(), self.gate.cancel());
        self.call(HostCall::observe("units.get", &name), |units| units.get(&name, export, cancel))
    }

    fn enabled(&mut self) -> Reply<Vec<String>> {
        let cancel = self.gate.cancel();
        self.call(HostCall::observe("units.enabled", ""), |units| units.enabled(cancel))
    }

    fn read(&mut self, name: String, drop_in: Option<String>) -> Reply<Option<String>> {
        let call = HostCall::observe("units.read", &name);
        self.call(call, |units| units.read(&name, drop_in.as_deref()))
    }

    fn write(&mut self, name: String, drop_in: Option<String>, text: Option<String>) -> Reply<()> {
        let call = HostCall::write("units.write", &name);
        self.call(call, |units| units.write(&name, drop_in.as_deref(), text.as_deref()))
    }

    fn daemon_reload(&mut self, name: String, force: bool) -> Reply<()> {
        let (call, cancel) = (HostCall::write("units.daemon-reload", &name), self.gate.cancel());
        self.call(call, |units| units.daemon_reload(&name, force, cancel))
    }

    fn set_enabled(&mut self, name: String, enabled: bool) -> Reply<()> {
        let cancel = self.gate.cancel();
        self.call(HostCall::write("units.set-enabled", &name), |units| {
            units.allow(&name)?;
            with_manager(cancel, async |manager| manager.set_enabled(&name, enabled).await)
        })
    }

    fn run(&mut self, name: String, job: Job) -> Reply<()> {
        let cancel = self.gate.cancel();
        self.call(HostCall::write("units.run", &name), |units| units.run_job(&name, job, cancel))
    }

    fn logs(&mut self, name: String, tail: Option<u32>) -> Reply<String> {
        self.call(HostCall::observe("units.logs", &name), |units| units.logs(&name, tail))
    }

    fn logs_after(
        &mut self,
        name: String,
        cursor: Option<String>,
        tail: Option<u32>,
    ) -> Reply<(String, String)> {
        self.call(HostCall::observe("units.logs-after", &name), |units| {
            units.logs_after(&name, cursor, tail)
        })
    }

    fn enter(&mut self, name: String) -> Reply<()> {
        let found =
            self.call(HostCall::observe("units.enter", &name), |units| units.entrance(&name))?;
        Ok(found.map(|entrance| self.scratch.insert(entrance)))
    }
}
