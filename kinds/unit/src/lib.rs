//! The Kind `Unit`.

mod history;
mod operate;

use std::collections::BTreeMap;

use delonix_sdk::prelude::*;
use delonix_sdk::units::{self, Job};
use delonix_shared_machine::triggers::{self, Revisions};
use delonix_shared_machine::{Note, PUT_BACK, order, starts_afresh};

use history::{History, OWN_FILE, Owed, drop_in};

const TYPES: [&str; 9] =
    ["service", "socket", "timer", "path", "mount", "automount", "swap", "target", "slice"];
const FOLDERS: [&str; 3] =
    ["/etc/systemd/system", "/lib/systemd/system", "/usr/lib/systemd/system"];

/// A unit of systemd, such as a service, a timer or a socket: one of our own, or one that a package brings.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema, Spec)]
#[schemars(extend("x-delonix-reads-outputs" = ["path"], "x-delonix-follows-changes" = true, "examples" = [
    { "name": "idle.service", "enabled": true, "state": "running",
      "content": "[Service]\nExecStart=/bin/sleep infinity\n[Install]\nWantedBy=multi-user.target\n" },
    { "name": "idle.service", "enabled": false, "state": "stopped", "dropIns": { "nice": "[Service]\nNice=5\n" },
      "content": "[Service]\nExecStart=/bin/sleep 1d\n[Install]\nWantedBy=multi-user.target\n" },
]))]
#[serde(rename_all = "camelCase")]
struct Unit {
    /// Its name; by default the document's. With no type at its end, it is a service.
    #[serde(default)]
    name: String,
    /// Its file in /etc/systemd/system. A change restarts it, if it is running.
    #[spec(hot)]
    content: Option<String>,
    /// By name, files that add to its settings. A change restarts it too.
    #[spec(hot)]
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    drop_ins: BTreeMap<String, String>,
    /// Whether it starts at boot. Left alone if unset.
    #[spec(hot)]
    enabled: Option<bool>,
    /// Left alone if unset.
    #[spec(hot)]
    state: Option<State>,
    /// Resources, as `Kind/name`. After changes of them it is restarted, once, if it is running.
    #[spec(hot, set)]
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    restart_on: Vec<String>,
    /// The same, for a reload.
    #[spec(hot, set)]
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    reload_on: Vec<String>,
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
enum State {
    Running,
    Stopped,
}

fn is_running(unit: &units::Unit) -> bool {
    matches!(&*unit.active_state, "active" | "reloading" | "activating")
        && !unit.sub_state.starts_with("auto-restart")
}

fn is_enabled(unit: &units::Unit) -> bool {
    unit.file_state == "enabled"
}

fn state_of(unit: &units::Unit) -> State {
    if is_running(unit) { State::Running } else { State::Stopped }
}

impl Unit {
    /// By drop-in, or [`OWN_FILE`].
    fn files(&self) -> BTreeMap<String, String> {
        self.drop_ins
            .clone()
            .into_iter()
            .chain(self.content.clone().map(|it| (OWN_FILE.into(), it)))
            .collect()
    }

    fn last_applied(target: &Target<Self>) -> Option<Self> {
        Self::deserialize(Value::from(target.applied.clone()?)).ok()
    }

    fn note(&self) -> Note {
        Note::of(&self.name)
    }

    /// Of what restarts it, and of what reloads it. A File that is one of its own counts unasked.
    fn revisions(target: &Target<Self>) -> [Revisions; 2] {
        let Self { name, restart_on, reload_on, .. } = &target.spec;
        let is_own = |path: &str| FOLDERS.iter().any(|folder| path == format!("{folder}/{name}"));
        let own = target
            .inputs
            .iter()
            .filter(|it| it.outputs.get("path").and_then(Value::as_str).is_some_and(is_own));
        let mut restarts = triggers::revisions(&target.inputs, restart_on);
        restarts.extend(own.filter_map(|it| it.revision.clone()));
        [restarts, triggers::revisions(&target.inputs, reload_on)]
    }

    fn set_enabled(&self, now: &units::Unit, enabled: Option<bool>) -> Result<()> {
        enabled
            .filter(|&it| it != is_enabled(now))
            .map_or(Ok(()), |it| units::set_enabled(&self.name, it))
    }

    /// One that is waiting to be restarted by systemd is stopped too.
    fn stop(&self, now: &units::Unit) -> Result<()> {
        if matches!(&*now.active_state, "inactive" | "failed") {
            Ok(())
        } else {
            units::run(&self.name, Job::Stop)
        }
    }

    fn missing(&self) -> Error {
        Error::invalid(format!("the machine has no unit {}", self.name))
            .field("name")
            .help("give it `content`, or declare its Package")
    }
}

impl Kind for Unit {
    const FACTS: Facts = Facts::primary("Unit", "units", "system.delonix.io/v1alpha1")
        .also_accepts(&["delonix.io/v1"])
        .domain("system")
        .outputs(&[("name", "Its full name.")]);

    fn desired(document: Document<Self>) -> Result<Wanted<Self>> {
        let mut unit = document.spec.clone();
        let mut after = triggers::dependencies(&document, "restartOn", &unit.restart_on)?;
        after.extend(triggers::dependencies(&document, "reloadOn", &unit.reload_on)?);
        if !document.is_known("name") {
            return Ok(order::last(Wanted::new(&unit).after(after)));
        } else if unit.name.is_empty() {
            unit.name.clone_from(&document.key.name);
        }
        if !unit.name.rsplit_once('.').is_some_and(|(_, suffix)| TYPES.contains(&suffix)) {
            unit.name += ".service";
        }
        let written = unit.drop_ins.len();
        unit.drop_ins = unit
            .drop_ins
            .into_iter()
            .map(|(name, it)| (name.trim_end_matches(".conf").into(), it))
            .collect();
        if unit.drop_ins.contains_key(OWN_FILE) {
            return Err(Error::invalid("a drop-in needs a name").field("dropIns"));
        } else if unit.drop_ins.len() < written {
            return Err(Error::invalid("a drop-in is named twice, with and without `.conf`")
                .field("dropIns")
                .help("keep one"));
        }
        units::check(&unit.name).map_err(|error| error.field("name"))?;

        // A timer or a socket comes after its service, and an instance after its template.
        let (stem, suffix) = unit.name.rsplit_once('.').unwrap_or_default();
        let template = stem.split_once('@').map(|(start, _)| format!("{start}@.{suffix}"));
        let service =
            ["timer", "socket", "path"].contains(&suffix).then(|| format!("{stem}.service"));
        after.extend(
            template
                .into_iter()
                .chain(service)
                .map(|name| Dependency::Claimant(format!("unit:{name}"))),
        );
        after.extend(
            FOLDERS.map(|folder| Dependency::Claimant(format!("file:{folder}/{}", unit.name))),
        );
        Ok(order::last(Wanted::new(&unit).after(after))
            .id(format!("unit:{}", unit.name))
            .output("name", unit.name))
    }

    fn actual(target: &Target<Self>) -> Result<Option<Observed<Self>>> {
        let (unit, now) = (&target.spec, units::get(&target.spec.name)?);
        if now.name != unit.name {
            return Err(Error::failed(format!("{} is another name of {}", unit.name, now.name))
                .field("name")
                .help("write that one"));
        } else if now.load_state == "not-found" && units::read(&unit.name, None)?.is_none() {
            return if unit.content.is_some() || target.applied.is_some() || target.is_lookup() {
                Ok(None)
            } else {
                Err(unit.missing())
            };
        }
        let history =
            unit.note().read::<History>()?.filter(|_| target.applied.is_some()).unwrap_or_default();
        let wanted = unit.files();
        let mut files = history.files_to_show(&unit.name, &wanted)?;
        let is_others = |(file, text): (&String, &String)| {
            !history.originals.contains_key(file) && wanted.get(file) != Some(text)
        };
        // What others have written there may be a secret.
        let private: &[&str] =
            if files.iter().any(is_others) { &["content", "dropIns"] } else { &[] };
        let applied = Self::last_applied(target);
        let is_new =
            |file: &String| applied.as_ref().is_some_and(|it| !it.files().contains_key(file));
        let taken = Vec::from_iter(
            files.iter().filter(|&it| is_others(it) && is_new(it.0)).map(|it| it.0.clone()),
        );
        let state = if history.held && now.active_state == "inactive" {
            State::Running
        } else {
            state_of(&now)
        };
        let mut found = Observed::new(Self {
            content: files.remove(OWN_FILE),
            drop_ins: files,
            enabled: (unit.enabled.is_some() || !target.was_applied("enabled"))
                .then(|| is_enabled(&now)),
            state: (unit.state.is_some() || !target.was_applied("state")).then_some(state),
            ..unit.clone()
        });
        for file in taken {
            let (field, what) = drop_in(&file).map_or(("content", "a file".into()), |it| {
                ("dropIns", format!("the drop-in {it}"))
            });
            found = found.loss_in(
                field,
                format!(
                    "it has {what} that no manifest gave it, which is set aside until its removal"
                ),
            );
        }
        let is_up = is_running(&now) && unit.state != Some(State::Stopped);
        match history.owed.max(history.owed_for(&Self::revisions(target)).filter(|_| is_up)) {
            _ if !target.is_declared() => {}
            Some(Owed::Restart) => {
                found = found.drift("it is restarted, since what it runs with has changed")
            }
            Some(Owed::Reload) => {
                found = found.drift("it is reloaded, since one of `reloadOn` has changed")
            }
            None => {}
        }
        if (history.existed || target.adopted) && history.was_running.unwrap_or(is_running(&now)) {
            found = found.stays(PUT_BACK);
        }
        unit.note().vouch(target, found.private(private)).map(Some)
    }

    fn converge(change: &Change<Self>) -> Result<Observed<Self>> {
        let (unit, name, note) = (change.spec(), &change.spec().name, change.spec().note());
        let (now, revisions) = (units::get(name)?, Self::revisions(&change.target));
        let fresh = || History { existed: change.target.adopted, ..History::default() };
        let mut history = note.read()?.filter(|_| !starts_afresh(change)).unwrap_or_else(fresh);
        history.was_enabled = history.was_enabled.or(unit.enabled.map(|_| is_enabled(&now)));
        history.was_running = history.was_running.or(unit.state.map(|_| is_running(&now)));
        let writes = history.prepare_writes(name, &unit.files())?;
        if is_running(&now) {
            let for_files = (!writes.is_empty()).then_some(Owed::Restart);
            history.owed = history.owed.max(for_files).max(history.owed_for(&revisions));
        }
        let is_edited = || Self::last_applied(&change.target).as_ref() != Some(unit);
        history.held = history.held && !is_running(&now) && !is_edited();
        let runs = unit.state == Some(State::Running) && !history.held;
        note.write(&history)?;

        for (file, text) in &writes {
            units::write(name, drop_in(file), text.as_deref())?;
        }
        units::daemon_reload(name, !writes.is_empty() || change.target.interrupted)?;
        let now = units::get(name)?;
        if now.load_state == "not-found" {
            return Err(unit.missing());
        }
        match (unit.state, history.owed) {
            (Some(State::Stopped), _) => unit.stop(&now)?,
            _ if runs && !is_running(&now) => units::run(name, Job::Start)?,
            (_, Some(owed)) => units::run(name, owed.job())?,
            _ => {}
        }
        note.write(&History { owed: None, revisions, ..history })?;
        // After the start, so that one which dies is not tried at every boot.
        if unit.enabled == Some(true)
            && is_enabled(&now)
            && (!writes.is_empty() || change.target.interrupted)
        {
            // Its `WantedBy` may be another.
            units::set_enabled(name, false).and_then(|()| units::set_enabled(name, true))?;
        }
        unit.set_enabled(&now, unit.enabled)?;
        if runs && !is_running(&units::get(name)?) {
            return Err(Error::failed(format!("{name} has run to its end, and so is not running"))
                .field("state")
                .help("take `state` out, or give it `RemainAfterExit=yes`"));
        }
        Ok(change.applied())
    }

    fn presence(target: &Target<Self>) -> Result<Status> {
        let now = units::get(&target.spec.name)?;
        let words = format!("{} ({})", now.active_state, now.sub_state);
        let is_as_declared = target.spec.state.is_none_or(|state| state == state_of(&now));
        let owes_a_job = target.spec.note().read::<History>()?.is_some_and(|it| it.owed.is_some());
        Ok(match &*now.active_state {
            _ if now.load_state == "not-found" => Status::Absent,
            "activating" => Status::Pending(words),
            _ if owes_a_job => Status::Pending("it is yet to be restarted or reloaded".into()),
            _ if is_as_declared => Status::Ready(words),
            _ => Status::Pending(words),
        })
    }

    fn remove(target: &Target<Self>) -> Result<()> {
        let (unit, name) = (&target.spec, &target.spec.name);
        let lost = || History::of_lost_note(target.adopted, &unit.files());
        let (history, now) = (unit.note().read()?.unwrap_or_else(lost), units::get(name)?);
        let goes = !history.existed;
        if goes || history.was_running == Some(false) {
            unit.stop(&now)?;
        }
        unit.set_enabled(&now, history.was_enabled.or(goes.then_some(false)).filter(|it| !it))?;
        for (file, text) in &history.originals {
            units::write(name, drop_in(file), text.as_deref())?;
        }
        units::daemon_reload(name, !history.originals.is_empty())?;

        let now = units::get(name)?;
        if !goes && now.load_state == "loaded" {
            unit.set_enabled(&now, history.was_enabled)?;
            let for_files = (!history.originals.is_empty()).then_some(Owed::Restart);
            let owed = for_files.max(history.owed_for(&Self::revisions(target))).map(Owed::job);
            let job = if is_running(&now) {
                owed
            } else {
                history.was_running.filter(|&it| it).map(|_| Job::Start)
            };
            job.map(|job| units::run(name, job)).transpose()?;
        }
        unit.note().erase()
    }
}

impl Discover for Unit {
    const NAMED_BY: &[&str] = &["name"];

    /// Those that are enabled. Their files are left out, since they may hold secrets.
    fn list() -> Result<Vec<Observed<Self>>> {
        let describe = |name: String| {
            let state = Some(state_of(&units::get(&name)?)).filter(|&it| it == State::Running);
            Ok(Observed::new(Self { name, enabled: Some(true), state, ..Self::default() }))
        };
        units::enabled()?.into_iter().map(describe).collect()
    }
}

export_kind!(Unit, logs, follow, exec, control, discover);
