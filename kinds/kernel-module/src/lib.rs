//! The Kind `KernelModule`.

use std::collections::BTreeMap;

use delonix_sdk::ErrorClass;
use delonix_sdk::modules::{self, Setting};
use delonix_sdk::prelude::*;
use delonix_shared_machine::{Note, is_false};

/// A module of the kernel that is loaded, or is kept from loading, now and after a reboot.
#[derive(Serialize, Deserialize, JsonSchema, Spec)]
#[schemars(extend("x-delonix-reads-outputs" = [], "examples" = [
    { "name": "dummy", "options": { "numdummies": "2" } },
    { "name": "dummy", "options": { "numdummies": "1" } },
    { "name": "udf", "blocked": true },
]))]
struct KernelModule {
    /// Its name; by default the document's.
    #[serde(default)]
    name: String,
    /// Its parameters. A change of them loads it anew.
    #[spec(hot)]
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    options: BTreeMap<String, String>,
    /// It is unloaded, and cannot be loaded.
    #[spec(hot)]
    #[serde(default, skip_serializing_if = "is_false")]
    blocked: bool,
}

impl KernelModule {
    fn setting(&self) -> Setting {
        Setting {
            blocked: self.blocked,
            options: self.options.clone().into_iter().collect(),
            extras: String::new(),
        }
    }
}

impl Kind for KernelModule {
    const FACTS: Facts =
        Facts::primary("KernelModule", "kernelmodules", "system.delonix.io/v1alpha1")
            .also_accepts(&["delonix.io/v1"])
            .domain("system");

    fn desired(mut document: Document<Self>) -> Result<Wanted<Self>> {
        let module = &mut document.spec;
        if module.blocked && !module.options.is_empty() {
            return Err(Error::invalid("a blocked module has no `options`").field("options"));
        } else if document.unknown.is_empty() {
            // The kernel takes both spellings for one.
            module.name = if module.name.is_empty() { &document.key.name } else { &module.name }
                .replace('-', "_");
            modules::check(&module.name, &module.setting())?;
        }
        Ok(Wanted::new(module).after_every("Package"))
    }

    fn actual(target: &Target<Self>) -> Result<Option<Observed<Self>>> {
        let name = &target.spec.name;
        let Some(Setting { blocked, options, .. }) = modules::stored(name)? else {
            return Ok(None);
        };
        let found = Observed::new(Self {
            name: name.clone(),
            options: options.into_iter().collect(),
            blocked,
        });
        let found = Note::of(name).vouch(target, found)?;
        Ok(Some(match (blocked, modules::is_loaded(name)?) {
            (true, true) => found.drift("it is loaded"),
            (false, false) => found.drift("it is not loaded"),
            _ => found,
        }))
    }

    fn converge(change: &Change<Self>) -> Result<Observed<Self>> {
        let (module, name) = (change.spec(), &change.spec().name);
        let (is_loaded, stored) = (modules::is_loaded(name)?, modules::stored(name)?);
        Note::of(name).begin(change, &is_loaded)?;
        let has_new_options =
            stored.as_ref().map_or(&[][..], |it| &it.options) != module.setting().options;
        if is_loaded && (module.blocked || has_new_options) {
            modules::set_loaded(name, false)?;
        }
        modules::store(name, Some(&module.setting()))?;
        if !module.blocked {
            // One that does not load would fail every boot too.
            modules::set_loaded(name, true)
                .or_else(|error| modules::store(name, stored.as_ref()).and(Err(error)))?;
        }
        Ok(change.applied())
    }

    fn remove(target: &Target<Self>) -> Result<()> {
        let (name, note) = (&target.spec.name, Note::of(&target.spec.name));
        modules::store(name, None)?;
        if let Some(was_loaded) = note.read::<bool>()?
            && modules::is_loaded(name)? != was_loaded
        {
            match modules::set_loaded(name, was_loaded) {
                Err(error) if error.class() == ErrorClass::Conflict => {
                    context::warn(format!("{error}; it goes at the next boot"))
                }
                set => set?,
            }
        }
        note.erase()
    }
}

export_kind!(KernelModule);
