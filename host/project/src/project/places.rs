//! Where the host keeps its own things: the state, its key, and all else that no Kind may touch.

use std::env;
use std::sync::Arc;

use delonix_engine::DataFolder;
use delonix_linux::HostFiles;
use delonix_model::{Code, Diagnostic};
use delonix_state::{Copied, HIDDEN_DIR, KeySource, Location, Stores};

use super::setting::Setting;
use super::{CONFIG_FILE, LOCK_FILE, Project};
use crate::files::YAML;

impl Project {
    pub fn state(&self) -> Result<Location, Diagnostic> {
        let location = match (&self.options.state, &self.config.state) {
            (Some(argument), _) => argument.clone(),
            (None, Some(setting)) => self.setting(setting).map_err(|problem| {
                Diagnostic::new(Code::BadConfig, format!("`state` has no value: {problem}"))
                    .at(self.config_place("/state"))
            })?,
            (None, None) => format!("{HIDDEN_DIR}/state.db"),
        };
        let place = || self.config_place("/state").filter(|_| self.options.state.is_none());
        Location::parse(&location, &self.dir).map_err(|error| error.at(place()))
    }

    pub fn stores(&self) -> Result<Arc<dyn Stores>, Diagnostic> {
        let state = self.state()?;
        // Every project that named none would be the stack `default`, and prune the others' resources.
        if state.is_shared() && self.named_stack()?.is_none() {
            let message =
                format!("the state {} is shared, so the stack needs a name", state.name());
            let help = format!("set `stack` in {CONFIG_FILE}, or give --stack");
            return Err(Diagnostic::new(Code::BadConfig, message).help(help));
        }
        Ok(state.stores())
    }

    /// Copies a stack to another state, with its claim on its private data.
    pub fn copy_state(
        &self,
        stack: &str,
        from: &Location,
        to: &Location,
    ) -> Result<Copied, Diagnostic> {
        let copied = delonix_state::copy(stack, from, to)?;
        DataFolder::hand_over(&self.data_dir, stack, from, to);
        Ok(copied)
    }

    pub fn key_source(&self) -> KeySource {
        match &self.config.state_key {
            Some(setting) => KeySource::Given(self.setting(setting)),
            None if self.state().is_ok_and(|state| state.is_shared()) => KeySource::Given(Err(
                format!("all who share a state need the same, so set `stateKey` in {CONFIG_FILE}"),
            )),
            None => KeySource::Kept(self.dir.join(HIDDEN_DIR).join("state.key")),
        }
    }

    /// The host's own files, less the manifests.
    pub fn host_files(&self) -> Result<HostFiles, Diagnostic> {
        let mut files = HostFiles::new(&self.dir);
        files.protect_manifests(&self.modules_dir(), false, YAML);
        let own = [CONFIG_FILE, LOCK_FILE, HIDDEN_DIR, "kinds"].map(|name| self.dir.join(name));
        let settings = self.config.state.iter().chain(&self.config.state_key);
        let kept_in_files = settings.filter_map(Setting::file).map(|file| self.dir.join(file));
        let configs = self.config.environments.values().chain([&self.config]);
        let endpoints = configs.flat_map(|config| config.endpoints.values());
        (own.into_iter().chain(self.state()?.files()).chain(kept_in_files))
            .chain(endpoints.flat_map(|it| it.files(self)))
            .chain(self.config.programs.values().flat_map(|it| it.code_in(&self.dir)))
            .chain(self.config.machines.values().flat_map(|it| it.files_in(&self.dir)))
            .chain(self.inventory_files())
            .chain(self.config.trusted_keys.iter().map(|file| self.dir.join(file)))
            .chain(self.vars.0.values().filter_map(|var| var.file.clone()))
            .chain(self.options.var_files.iter().map(|file| self.argument_path(file)))
            .chain([self.kinds_dir.clone()])
            .chain(self.cache_dir.clone())
            .chain(env::current_exe().ok())
            .for_each(|path| files.protect(&path));
        Ok(files)
    }
}
