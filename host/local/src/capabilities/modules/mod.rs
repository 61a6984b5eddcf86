//! The `modules` capability: modprobe for now, and a file each for modprobe and the next boot.

use std::path::{Path, PathBuf};

use delonix_linux::node::{clash, require_root};
use delonix_model::{Effects, Fault};
use delonix_runtime::wit::modules::Setting;
use delonix_runtime::wit::{self, Reply};
use delonix_runtime::{CallState, Component, HostCall};
use wasmtime::component::Linker;

use crate::capability::{Binding, Calls, Capability};
use crate::system::config_file::{self, HEADER, PUBLIC};
use crate::system::{GrantedNames, NamesGrant, SYSTEM, check_word, tool};

pub struct KernelModules(GrantedNames);

impl Capability for KernelModules {
    const INTERFACE: &'static str = "modules";
    const EFFECTS: Effects = SYSTEM;
    const GRANT_ABOUT: Option<&'static str> =
        Some("The kernel modules that it may load, unload and block.");
    type Grant = NamesGrant;

    fn bind(grant: NamesGrant, binding: &Binding) -> Result<Self, Fault> {
        Ok(Self(binding.names::<Self>(grant)))
    }

    fn link(linker: &mut Linker<CallState>) -> wasmtime::Result<()> {
        wit::modules::add_to_linker::<_, Calls<Self>>(linker, |state| Calls::new(state))
    }

    fn example_grant(_: &Component) -> NamesGrant {
        NamesGrant::example()
    }
}

impl KernelModules {
    /// Its file for modprobe, and the one that has it loaded at boot. They sort last, and so win.
    fn files(&self, name: &str) -> Result<[PathBuf; 2], Fault> {
        check_word("a module's name", name, "_")?;
        self.0.check("manage the kernel module", name)?;
        Ok(["modprobe.d", "modules-load.d"]
            .map(|dir| format!("/etc/{dir}/zz-delonix-{name}.conf").into()))
    }

    /// The text of each of [`Self::files`].
    fn texts(name: &str, setting: &Setting) -> Result<[Option<String>; 2], Fault> {
        let mut options = String::new();
        for (option, value) in &setting.options {
            check_word("an option's name", option, "_")?;
            check_word("an option's value", value.trim_start_matches('-'), "_-.,:/+")?;
            options += &format!(" {option}={value}");
        }
        Ok(match setting.blocked {
            true => [Some(format!("{HEADER}blacklist {name}\ninstall {name} /bin/false\n")), None],
            false => [
                (!options.is_empty()).then(|| format!("{HEADER}options {name}{options}\n")),
                Some(format!("{HEADER}{name}\n")),
            ],
        })
    }

    fn is_loaded(&self, name: &str) -> Result<bool, Fault> {
        self.files(name)?;
        let release = rustix::system::uname().release().to_string_lossy().into_owned();
        let built_in =
            config_file::read(&Path::new("/lib/modules").join(release).join("modules.builtin"))?;
        let is_it = |line: &str| line.replace('-', "_").ends_with(&format!("/{name}.ko"));
        Ok(Path::new("/sys/module").join(name).is_dir()
            || built_in.unwrap_or_default().lines().any(is_it))
    }

    fn set_loaded(&self, name: &str, loaded: bool) -> Result<(), Fault> {
        self.files(name)?;
        require_root("load kernel modules")?;
        let mut modprobe = tool::command("modprobe")?;
        modprobe.args((!loaded).then_some("--remove")).args(["--", name]);
        match loaded {
            true => tool::finish(&mut modprobe, &format!("load {name}")).map(drop),
            // It is in use, or built in.
            false => tool::finish(&mut modprobe, &format!("unload {name}"))
                .map(drop)
                .map_err(|it| Fault { help: it.help, ..clash(it.message) }),
        }
    }

    fn stored(&self, name: &str) -> Result<Option<Setting>, Fault> {
        let [for_modprobe, for_boot] = self.files(name)?.map(|file| config_file::read(&file));
        let (text, for_boot) = (for_modprobe?.unwrap_or_default(), for_boot?.unwrap_or_default());
        let blocked = config_file::settings(&text).any(|line| line.starts_with("install "));
        let words = config_file::settings(&text).flat_map(str::split_whitespace);
        let options =
            words.filter_map(|it| it.split_once('=')).map(|(a, b)| (a.into(), b.into())).collect();
        let is_set = blocked || config_file::settings(&for_boot).any(|line| line == name);
        Ok(is_set.then_some(Setting { blocked, options, extras: String::new() }))
    }

    fn store(&self, name: &str, setting: Option<&Setting>) -> Result<(), Fault> {
        let texts = setting.map(|it| Self::texts(name, it)).transpose()?.unwrap_or_default();
        let mut files = self.files(name)?.into_iter().zip(texts);
        files.try_for_each(|(file, text)| config_file::put(&file, text.as_deref(), PUBLIC))
    }
}

impl wit::modules::Host for Calls<'_, KernelModules> {
    fn check(&mut self, name: String, setting: Setting) -> Reply<()> {
        self.call(HostCall::check("modules.check", &name), |it| {
            it.files(&name).and(KernelModules::texts(&name, &setting)).map(drop)
        })
    }

    fn is_loaded(&mut self, name: String) -> Reply<bool> {
        self.call(HostCall::observe("modules.is-loaded", &name), |it| it.is_loaded(&name))
    }

    fn set_loaded(&mut self, name: String, loaded: bool) -> Reply<()> {
        self.call(HostCall::write("modules.set-loaded", &name), |it| it.set_loaded(&name, loaded))
    }

    fn stored(&mut self, name: String) -> Reply<Option<Setting>> {
        self.call(HostCall::observe("modules.stored", &name), |it| it.stored(&name))
    }

    fn store(&mut self, name: String, setting: Option<Setting>) -> Reply<()> {
        self.call(HostCall::write("modules.store", &name), |it| it.store(&name, setting.as_ref()))
    }
}
