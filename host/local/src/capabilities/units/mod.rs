//! The `units` capability: unit files in /etc/systemd/system, and jobs for systemd.

mod calls;
mod operate;
mod systemd;

use std::collections::{BTreeSet, HashMap};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use delonix_linux::node::{clash, failed, invalid};
use delonix_model::{Effects, Fault, locked};
use delonix_runtime::wit::units::{Job, Unit};
use delonix_runtime::{CallState, Cancel, Component, Export, wit};
use wasmtime::component::Linker;

use self::systemd::Manager;
use crate::capability::{Binding, Calls, Capability};
use crate::run_context::RunContext;
use crate::system::config_file::{self, PRIVATE, PUBLIC};
use crate::system::{
    Batcher, GrantedNames, NamesGrant, SYSTEM, SystemCache, allows, check_word, tool,
};

const FOLDER: &str = "/etc/systemd/system";
const TYPES: [&str; 9] =
    ["service", "socket", "timer", "path", "mount", "automount", "swap", "target", "slice"];

/// What all the Kinds of a run know of systemd.
#[derive(Default)]
struct KnownUnits {
    /// Those that `check` has seen, and that are so likely to be asked about.
    expected: Mutex<BTreeSet<String>>,
    found: SystemCache<HashMap<String, Unit>>,
}

pub struct Units {
    names: GrantedNames,
    run: Arc<RunContext>,
    /// Each request is a unit, and whether it forces the reload.
    reloads: Batcher<(String, bool), ()>,
}

impl Capability for Units {
    const INTERFACE: &'static str = "units";
    const EFFECTS: Effects = SYSTEM.union(Effects::BATCHED).union(Effects::FOLLOWS_INPUTS);
    const GRANT_ABOUT: Option<&'static str> =
        Some("The systemd units that it may write, start and stop.");
    type Grant = NamesGrant;

    fn bind(grant: NamesGrant, binding: &Binding) -> Result<Self, Fault> {
        let reloads = Batcher::new(binding.bound.get_or_default());
        Ok(Self { names: binding.names::<Self>(grant), run: binding.run.clone(), reloads })
    }

    fn link(linker: &mut Linker<CallState>) -> wasmtime::Result<()> {
        wit::units::add_to_linker::<_, Calls<Self>>(linker, |state| Calls::new(state))
    }

    fn example_grant(_: &Component) -> NamesGrant {
        NamesGrant::example()
    }
}

fn with_manager<T>(
    cancel: Cancel,
    work: impl AsyncFnOnce(&Manager) -> Result<T, Fault>,
) -> Result<T, Fault> {
    cancel.block_on(async { work(&Manager::connect().await?).await })?
}

fn is_template(name: &str) -> bool {
    name.contains("@.")
}

impl Units {
    fn allow(&self, name: &str) -> Result<(), Fault> {
        check_word("a unit's name", name, "-_.:@\\")?;
        if !name.rsplit_once('.').is_some_and(|(_, suffix)| TYPES.contains(&suffix))
            || name.starts_with('@')
        {
            return Err(invalid(format!(
                "{name} does not end in a unit's type, such as `.service`"
            )));
        }
        self.names.check("manage the unit", name)
    }

    fn check(&self, name: &str) -> Result<(), Fault> {
        self.allow(name)?;
        let known = self.run.node.caches.get_or_default::<KnownUnits>();
        locked(&known.expected).extend((!is_template(name)).then(|| name.to_owned()));
        Ok(())
    }

    fn get(&self, name: &str, export: Export, cancel: Cancel) -> Result<Unit, Fault> {
        self.allow(name)?;
        if is_template(name) {
            return template(name, cancel);
        }
        let known = self.run.node.caches.get_or_default::<KnownUnits>();
        known.found.with(&self.run.node, export, |found| {
            if !found.contains_key(name) {
                let mut names = BTreeSet::from([name.to_owned()]);
                if export == Export::Actual {
                    names.extend(
                        locked(&known.expected)
                            .iter()
                            .filter(|it| !found.contains_key(*it))
                            .cloned(),
                    );
                }
                let names = Vec::from_iter(names);
                let units = with_manager(cancel, async |manager| manager.units(&names).await)?;
                found.extend(names.into_iter().zip(units));
            }
            found.get(name).cloned().ok_or_else(|| failed("talk to systemd", "it left a unit out"))
        })
    }

    fn enabled(&self, cancel: Cancel) -> Result<Vec<String>, Fault> {
        let patterns = &self.names.grant.names;
        if patterns.is_empty() {
            return Ok(Vec::new());
        }
        let files = with_manager(cancel, async |manager| manager.files(&["enabled"], &[]).await)?;
        let names = files.into_keys().filter(|name| allows(patterns, name) && !is_template(name));
        Ok(BTreeSet::from_iter(names).into_iter().filter(|name| self.check(name).is_ok()).collect())
    }

    fn file(&self, name: &str, drop_in: Option<&str>) -> Result<PathBuf, Fault> {
        self.allow(name)?;
        let Some(drop_in) = drop_in else { return Ok(Path::new(FOLDER).join(name)) };
        check_word("a drop-in's name", drop_in, "-_.")?;
        Ok(Path::new(FOLDER).join(format!("{name}.d/{drop_in}.conf")))
    }

    /// A link could not be put back from its text.
    fn read(&self, name: &str, drop_in: Option<&str>) -> Result<Option<String>, Fault> {
        let file = self.file(name, drop_in)?;
        match file.read_link() {
            Ok(target) => {
                Err(clash(format!("{} is a link to {}", file.display(), target.display()))
                    .with_help(format!(
                        "remove it; if the unit is masked, run `systemctl unmask {name}`"
                    )))
            }
            Err(_) => config_file::read(&file),
        }
    }

    fn write(&self, name: &str, drop_in: Option<&str>, text: Option<&str>) -> Result<(), Fault> {
        let file = self.file(name, drop_in)?;
        let holds_secret = text.is_some_and(|it| self.run.scrubber.finds(it));
        config_file::put(&file, text, if holds_secret { PRIVATE } else { PUBLIC })?;
        if let Some(folder) = file.parent().filter(|_| drop_in.is_some() && text.is_none()) {
            // It stays if it holds other drop-ins.
            _ = std::fs::remove_dir(folder);
        }
        Ok(())
    }

    fn daemon_reload(&self, name: &str, force: bool, cancel: Cancel) -> Result<(), Fault> {
        self.allow(name)?;
        self.reloads.join((name.into(), force), |requests| {
            let reloaded = with_manager(cancel, async |manager| {
                let mut is_due = requests.iter().any(|(_, force)| *force);
                for (name, _) in requests.iter().filter(|(name, _)| !is_template(name)) {
                    is_due = is_due || manager.needs_reload(name).await?;
                }
                if is_due { manager.reload().await } else { Ok(()) }
            });
            vec![reloaded; requests.len()]
        })
    }

    fn run_job(&self, name: &str, job: Job, cancel: Cancel) -> Result<(), Fault> {
        self.allow(name)?;
        let (method, verb) = match job {
            Job::Start => ("StartUnit", "start"),
            Job::Stop => ("StopUnit", "stop"),
            Job::Restart => ("RestartUnit", "restart"),
            Job::Reload => ("ReloadOrRestartUnit", "reload"),
        };
        let is_watched = job != Job::Stop && name.ends_with(".service");
        let failure = with_manager(cancel, async |manager| {
            Ok(match &*manager.run(method, name).await? {
                "done" if is_watched && !manager.stays_up(name).await? => {
                    Some("it died at once".into())
                }
                "done" => None,
                result => Some(format!("systemd says `{result}`")),
            })
        })?;
        let Some(failure): Option<String> = failure else { return Ok(()) };
        let lines = tool::last_lines(&self.logs(name, Some(12)).unwrap_or_default());
        Err(failed(format_args!("{verb} {name}"), failure)
            .with_help(format!("its last lines:\n{lines}")))
    }
}

/// systemd loads only a template's instances.
fn template(name: &str, cancel: Cancel) -> Result<Unit, Fault> {
    let mut files = with_manager(cancel, async |manager| manager.files(&[], &[name.into()]).await)?;
    let file_state = files.remove(name).unwrap_or_default();
    let load_state = if file_state.is_empty() { "not-found" } else { "loaded" }.into();
    let (active_state, sub_state) = ("inactive".into(), "dead".into());
    Ok(Unit {
        name: name.into(),
        load_state,
        active_state,
        sub_state,
        file_state,
        extras: String::new(),
    })
}
