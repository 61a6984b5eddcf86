//! Runs the binary, and compares what it did with the forecast. Numbers are those of the promises.

mod partial;

use std::collections::BTreeMap;
use std::fs;

use super::forecast::{Forecast, Order, Verb};
use super::site::{self, Sight};
use super::world::World;
use crate::crashes::tracer::Trace;
use crate::support::{Project, Run};

pub struct History {
    project: Project,
    world: World,
    /// What has happened, for a failure to print.
    log: Vec<String>,
    /// Each action that was carried out, and each fault that had an effect.
    pub seen: Vec<&'static str>,
    /// The model no longer knows how the project stands.
    pub has_ended: bool,
}

impl History {
    pub fn new(title: String) -> Self {
        // Root could read a file of any mode.
        let project = Project::new().without_root();
        fs::create_dir(project.path("shared")).unwrap();
        Self {
            project,
            world: World::default(),
            log: vec![title],
            seen: Vec::new(),
            has_ended: false,
        }
    }

    pub fn world(&self) -> &World {
        &self.world
    }

    /// Edits the manifest, or the disk as someone else would.
    pub fn change(&mut self, event: impl FnOnce(&mut World)) {
        let old = self.world.clone();
        event(&mut self.world);
        self.log.extend(site::mirror(&self.project, &old, &self.world));
    }

    pub fn run(&mut self, order: &Order) {
        let (forecast, before) = self.prepare(order, "");
        let run = self.project.json(&order.arguments());
        self.check(order, forecast, &before, run);
    }

    /// Kills the run about so many hundredths of its way through, if it has changes to make.
    pub fn run_and_kill(&mut self, order: &Order, percent: usize) {
        self.world.kept = site::kept(&self.project);
        let forecast = Forecast::of(&self.world, order);
        if order.verb == Verb::Plan || forecast.is_refused || forecast.fails_late {
            return self.run(order);
        }
        let calls = 8 + 6 * (forecast.written.len() + forecast.emptied.len());
        let instant = 1 + calls * percent / 100;
        let (forecast, before) = self.prepare(order, &format!(", killed at call {instant}"));
        let trace = Trace::of(&self.project, &order.arguments(), instant);
        self.check_secrets(&trace.reports.concat());
        if trace.was_killed {
            self.seen.push("kill");
            self.check_partial(&forecast, &before);
        } else {
            self.check_finished(order, forecast, &before);
        }
    }

    pub fn run_unable_to_read(&mut self, order: &Order, path: &str) {
        let (forecast, before) = self.prepare(order, &format!(", unable to read {path}"));
        site::set_mode(&self.project, path, 0);
        let run = self.project.json(&order.arguments());
        let is_untouched = self.project.has(path) && self.project.mode(path) == 0;
        assert!(is_untouched, "6: {path} was changed unread\n{}", run.output());
        site::set_mode(&self.project, path, self.world.disk[path].mode);
        let Some(reader) = forecast.readers.get(path) else {
            return self.check(order, forecast, &before, run);
        };
        self.seen.push("unknown");
        self.note(&run);
        if order.verb == Verb::Apply && self.moves_late(&forecast, path) {
            self.has_ended = true;
            return self.check_late_move(path, &forecast, &before, &run);
        }
        assert_eq!(run.change(reader)["action"], "unknown", "6");
        let is_refused = order.verb != Verb::Plan && forecast.is_refused && run.code == Some(3);
        let run = run.exits(if is_refused { 3 } else { 1 });
        if is_refused || order.verb == Verb::Plan {
            return assert_eq!(Sight::of(&self.project), before, "1, 4");
        }
        let earlier = self.check_partial(&forecast, &before);
        assert_eq!(self.world.holder(path), earlier.holder(path), "6: the state has lost it");
        self.check_left_alone(&earlier, &forecast, reader, &run);
    }

    fn prepare(&mut self, order: &Order, fault: &str) -> (Forecast, Sight) {
        self.log.push(format!("$ {}{fault}", order.arguments()));
        self.world.kept = site::kept(&self.project);
        (Forecast::of(&self.world, order), Sight::of(&self.project))
    }

    fn note(&mut self, run: &Run) {
        let rows = run.value()["changes"].as_array().unwrap().clone();
        let rows = rows.iter().filter(|row| row["action"] != "noop").map(|row| {
            Vec::from_iter(["action", "name", "result"].iter().filter_map(|key| row[key].as_str()))
                .join(" ")
        });
        self.log.push(format!("  exit {:?}: {}", run.code, Vec::from_iter(rows).join(", ")));
        self.check_secrets(&run.output());
    }

    /// For a run that nothing disturbed.
    fn check(&mut self, order: &Order, forecast: Forecast, before: &Sight, run: Run) {
        self.note(&run);
        if order.verb == Verb::Plan {
            self.check_plan(&forecast, run);
            assert_eq!(Sight::of(&self.project), *before, "1: a plan changed something");
        } else if forecast.is_refused {
            self.seen.push("refusal");
            run.exits(3);
            assert_eq!(Sight::of(&self.project), *before, "4: a refused run changed something");
        } else if forecast.fails_late {
            run.exits(1).says("DX-6203");
            self.check_partial(&forecast, before);
        } else {
            run.exits(0);
            self.check_finished(order, forecast, before);
        }
    }

    fn check_plan(&self, forecast: &Forecast, run: Run) {
        let (report, mut actions, mut differs) = (run.value(), BTreeMap::new(), false);
        for row in report["changes"].as_array().unwrap() {
            let (name, action) = (row["name"].as_str().unwrap(), row["action"].as_str().unwrap());
            differs |= !["noop", "orphan"].contains(&action);
            if row["kind"] == "File" {
                let is_excused = action == "update" && forecast.vague.contains(name);
                actions.insert(name.to_owned(), if is_excused { "noop" } else { action });
            } else if let Some(stored) = self.world.stored_password {
                assert_eq!(action, if stored == self.world.password { "noop" } else { "update" });
            }
        }
        assert_eq!(actions, forecast.actions, "{}", run.output());
        let warns = report["warnings"].to_string().contains("DX-42");
        assert_eq!(warns, forecast.is_refused, "4: {}", run.output());
        run.exits(if differs { 2 } else { 0 });
    }

    fn check_finished(&mut self, order: &Order, forecast: Forecast, before: &Sight) {
        let now = Sight::of(&self.project);
        assert_eq!(now.files, forecast.after.disk, "4, 5: the disk");
        check_untouched(&forecast, before, &now);
        let held = now.held().map(|(name, path, it)| (name, path, !it["intent"].is_null()));
        let expected = forecast.after.records.iter();
        let expected = expected.map(|(name, it)| (name.as_str(), it.path.as_str(), it.interrupted));
        assert_eq!(Vec::from_iter(held), Vec::from_iter(expected), "5: the state");
        assert_eq!(now.records.contains_key("Secret/vault"), order.verb == Verb::Apply);
        let kept = site::kept(&self.project);
        for (name, _) in forecast.actions.iter().filter(|(_, action)| **action == "adopt") {
            let path = &forecast.after.records[name].path;
            let (was, is) = (&before.files[path].text, &now.files[path].text);
            assert!(was == is || kept[path].text.as_ref() == Some(was), "4: {path} was not kept");
        }
        self.seen.extend(forecast.actions.into_values());
        self.world = forecast.after;
        self.check_litter(&now);
        if order.verb == Verb::Apply {
            self.log.push("  and the next plan is empty".into());
            let plan = Order { verb: Verb::Plan, ..order.clone() };
            let run = self.project.run(&plan.arguments()).exits(0);
            self.check_secrets(&run.output());
        }
    }

    fn check_litter(&self, now: &Sight) {
        let World { records, disk, may_have_litter, .. } = &self.world;
        if *may_have_litter || records.values().any(|it| it.interrupted) {
            return;
        }
        assert!(now.temporaries.is_empty(), "5: {:?}", now.temporaries);
        let paths = || disk.keys().chain(records.values().map(|it| &it.path));
        let is_needed = |dir: &&String| paths().any(|path| path.starts_with(&format!("{dir}/")));
        let idle = Vec::from_iter(now.directories.iter().filter(|dir| !is_needed(dir)));
        assert!(idle.iter().all(|dir| *dir == "shared"), "5: left behind: {idle:?}");
        assert!(self.project.has("shared"), "4: a stranger's directory is gone");
        if now.records.is_empty() {
            let is_log = |it: &&String| it.starts_with("/host ") || it.starts_with("/runs ");
            assert_eq!(now.entries.iter().find(|it| !is_log(it)), None, "5: left in the state");
        }
    }

    fn check_secrets(&self, output: &str) {
        let state = site::raw_state(&self.project);
        for secret in self.world.secrets() {
            assert!(!output.contains(&secret), "8: {secret} is in\n{output}");
            assert!(!state.contains(&secret), "8: {secret} is in the state");
        }
    }
}

/// A file that was not to change is the very same file.
fn check_untouched(forecast: &Forecast, before: &Sight, now: &Sight) {
    let stays =
        |path: &&String| !forecast.written.contains(*path) && !forecast.emptied.contains(*path);
    for path in before.files.keys().chain(now.files.keys()).filter(stays) {
        assert_eq!(now.files.get(path), before.files.get(path), "4: {path} was touched");
        assert_eq!(now.stamps.get(path), before.stamps.get(path), "5: {path} was made again");
    }
}

impl Drop for History {
    fn drop(&mut self) {
        if std::thread::panicking() {
            eprintln!("The history:\n{}", self.log.join("\n"));
        }
    }
}
