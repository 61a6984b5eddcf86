//! The `sysctl` capability: /proc/sys for now, and a file in /etc/sysctl.d for the next boot.

use std::fs;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use delonix_linux::node::invalid;
use delonix_model::{Effects, Fault};
use delonix_runtime::wit::{self, Reply};
use delonix_runtime::{CallState, Component, HostCall};
use wasmtime::component::Linker;

use crate::capability::{Binding, Calls, Capability};
use crate::system::config_file::{self, HEADER, PUBLIC};
use crate::system::{GrantedNames, NamesGrant, SYSTEM, check_line, check_word};

pub struct Sysctl(GrantedNames);

impl Capability for Sysctl {
    const INTERFACE: &'static str = "sysctl";
    const EFFECTS: Effects = SYSTEM;
    const GRANT_ABOUT: Option<&'static str> = Some("The kernel parameters that it may set.");
    type Grant = NamesGrant;

    fn bind(grant: NamesGrant, binding: &Binding) -> Result<Self, Fault> {
        Ok(Self(binding.names::<Self>(grant)))
    }

    fn link(linker: &mut Linker<CallState>) -> wasmtime::Result<()> {
        wit::sysctl::add_to_linker::<_, Calls<Self>>(linker, |state| Calls::new(state))
    }

    fn example_grant(_: &Component) -> NamesGrant {
        NamesGrant::example()
    }
}

impl Sysctl {
    /// Dots and slashes change places, so that `net.ipv4.conf.eth0/7.forwarding` is of the link `eth0.7`.
    fn live_file(&self, name: &str) -> Result<PathBuf, Fault> {
        check_word("a parameter's name", name, "._-/")?;
        let parts = Vec::from_iter(name.split('.').map(|part| part.replace('/', ".")));
        let is_named = |part: &String| part.starts_with(|first| first != '.');
        if parts.len() < 2 || parts[0].contains('.') || !parts.iter().all(is_named) {
            return Err(invalid(format!("{name} is not a name such as net.ipv4.ip_forward")));
        }
        self.0.check("set the kernel parameter", name)?;
        Ok(Path::new("/proc/sys").join(parts.join("/")))
    }

    /// It sorts after the distribution's files, and so wins.
    fn boot_file(&self, name: &str) -> Result<PathBuf, Fault> {
        self.live_file(name)?;
        Ok(format!("/etc/sysctl.d/zz-delonix-{}.conf", name.replace('/', "+")).into())
    }

    fn set(&self, name: &str, value: &str) -> Result<(), Fault> {
        let file = self.live_file(name)?;
        check_line("a parameter's value", value)?;
        fs::write(&file, format!("{value}\n")).map_err(|error| match error.kind() {
            ErrorKind::InvalidInput | ErrorKind::PermissionDenied
                if rustix::process::geteuid().is_root() =>
            {
                invalid(format!("the kernel refuses {value:?} for {name}"))
            }
            _ => config_file::unwritable(&file, &error),
        })
    }

    fn stored(&self, name: &str) -> Result<Option<String>, Fault> {
        let value = |text: String| {
            let pairs = config_file::settings(&text).filter_map(|line| line.split_once('='));
            pairs.filter(|(key, _)| key.trim() == name).last().map(|(_, it)| it.trim().to_owned())
        };
        Ok(config_file::read(&self.boot_file(name)?)?.and_then(value))
    }

    fn store(&self, name: &str, value: Option<&str>) -> Result<(), Fault> {
        check_line("a parameter's value", value.unwrap_or_default())?;
        let text = value.map(|value| format!("{HEADER}{name} = {value}\n"));
        config_file::put(&self.boot_file(name)?, text.as_deref(), PUBLIC)
    }
}

impl wit::sysctl::Host for Calls<'_, Sysctl> {
    fn check(&mut self, name: String) -> Reply<()> {
        self.call(HostCall::check("sysctl.check", &name), |it| it.live_file(&name).map(drop))
    }

    fn get(&mut self, name: String) -> Reply<Option<String>> {
        self.call(HostCall::observe("sysctl.get", &name), |it| {
            Ok(config_file::read(&it.live_file(&name)?)?.map(|value| value.trim().into()))
        })
    }

    fn set(&mut self, name: String, value: String) -> Reply<()> {
        self.call(HostCall::write("sysctl.set", &name), |it| it.set(&name, &value))
    }

    fn stored(&mut self, name: String) -> Reply<Option<String>> {
        self.call(HostCall::observe("sysctl.stored", &name), |it| it.stored(&name))
    }

    fn store(&mut self, name: String, value: Option<String>) -> Reply<()> {
        self.call(HostCall::write("sysctl.store", &name), |it| it.store(&name, value.as_deref()))
    }
}
