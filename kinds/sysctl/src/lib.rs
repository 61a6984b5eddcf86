//! The Kind `Sysctl`.

use delonix_sdk::prelude::*;
use delonix_sdk::sysctl;
use delonix_shared_machine::{Note, check_line, order};

/// A kernel parameter, now and after a reboot. Its removal puts back the value that it had.
#[derive(Serialize, Deserialize, JsonSchema, Spec)]
#[schemars(extend("x-delonix-reads-outputs" = [], "examples" = [
    { "name": "net.ipv4.tcp_syncookies", "value": "2" },
    { "name": "net.ipv4.tcp_ecn", "value": "0" },
]))]
struct Sysctl {
    /// As `sysctl` prints it; by default the document's name.
    #[serde(default)]
    name: String,
    /// As the kernel prints it.
    #[spec(hot)]
    #[schemars(length(min = 1))]
    value: String,
}

fn spaced(value: &str) -> String {
    Vec::from_iter(value.split_whitespace()).join(" ")
}

impl Sysctl {
    fn live(&self) -> Result<String> {
        let missing =
            || Error::invalid(format!("the kernel has no parameter {}", self.name)).field("name");
        Ok(spaced(&sysctl::get(&self.name)?.ok_or_else(missing)?))
    }
}

impl Kind for Sysctl {
    const FACTS: Facts = Facts::primary("Sysctl", "sysctls", "system.delonix.io/v1alpha1")
        .also_accepts(&["delonix.io/v1"])
        .domain("system");

    fn desired(mut document: Document<Self>) -> Result<Wanted<Self>> {
        if document.spec.name.is_empty() {
            document.spec.name.clone_from(&document.key.name);
        }
        if document.is_known("value") {
            check_line("value", document.spec.value.trim())?;
            document.spec.value = spaced(&document.spec.value);
        }
        if document.is_known("name") {
            sysctl::check(&document.spec.name).map_err(|error| error.field("name"))?;
        }
        Ok(order::after_all(Wanted::new(&document.spec), &["Package", "KernelModule"]))
    }

    fn actual(target: &Target<Self>) -> Result<Option<Observed<Self>>> {
        let name = target.spec.name.clone();
        let Some(stored) = sysctl::stored(&name)? else {
            return if target.applied.is_some() {
                Ok(None)
            } else {
                target.spec.live().map(|_| None)
            };
        };
        let Some(value) = sysctl::get(&name)?.as_deref().map(spaced) else { return Ok(None) };
        let is_lasting = stored == target.spec.value || value != target.spec.value;
        let found = Note::of(&name).vouch(target, Observed::new(Self { name, value }))?;
        Ok(Some(if is_lasting {
            found
        } else {
            found.drift(format!("after a reboot it would be {stored}"))
        }))
    }

    fn converge(change: &Change<Self>) -> Result<Observed<Self>> {
        let Self { name, value } = change.spec();
        let old = change.spec().live()?;
        Note::of(name).begin(change, &old)?;
        // Some can be set only once.
        if old != *value {
            sysctl::set(name, value)?;
        }
        sysctl::store(name, Some(value))?;
        Ok(Observed::new(Self { name: name.clone(), value: change.spec().live()? }))
    }

    fn remove(target: &Target<Self>) -> Result<()> {
        let (name, note) = (&target.spec.name, Note::of(&target.spec.name));
        sysctl::store(name, None)?;
        if let (Some(old), Some(now)) = (note.read::<String>()?, sysctl::get(name)?)
            && spaced(&now) != old
        {
            match sysctl::set(name, &old) {
                Err(error) if error.class() == delonix_sdk::ErrorClass::Invalid => {
                    context::warn(format!("{name} goes back only at the next boot: {error}"));
                }
                set => set?,
            }
        }
        note.erase()
    }
}

export_kind!(Sysctl);
