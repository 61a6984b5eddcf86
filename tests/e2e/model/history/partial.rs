//! Runs that did part of their work. The model cannot know which part, so it checks that the
//! project stands somewhere between before and after, and goes on from there.

use std::collections::BTreeMap;

use super::{History, check_untouched};
use crate::model::forecast::Forecast;
use crate::model::site::Sight;
use crate::model::world::{Content, Record, World};
use crate::support::Run;

impl History {
    /// Gives the world from which the changes began.
    pub(super) fn check_partial(&mut self, forecast: &Forecast, before: &Sight) -> World {
        let (now, new) = (Sight::of(&self.project), &forecast.after);
        let has = |name: &str, path: &str| now.held().any(|it| (it.0, it.1) == (name, path));
        let stays = |(name, it): (&String, &Record)| {
            forecast.moved.holder(&it.path) == Some(name) || has(name, &it.path)
        };
        // The moves are stored together, or not at all.
        let old = if self.world.records.iter().all(stays) { &self.world } else { &forecast.moved };
        check_untouched(forecast, before, &now);
        for path in old.disk.keys().chain(now.files.keys()) {
            let file = now.files.get(path);
            let is_between = match file {
                Some(_) => file == old.disk.get(path) || file == new.disk.get(path),
                None => forecast.emptied.contains(path),
            };
            assert!(is_between, "5: {path} is neither as it was nor as it will be: {file:?}");
        }

        let mut records = BTreeMap::new();
        for (name, path, stored) in now.held() {
            let is_in = |world: &World| world.records.get(name).is_some_and(|it| it.path == path);
            assert!(is_in(old) || is_in(new), "4: {name} holds {path}");
            assert_eq!(now.held().filter(|it| it.1 == path).count(), 1, "5: two hold {path}");
            let interrupted = !stored["intent"].is_null();
            if !interrupted && !is_in(old) {
                assert_eq!(now.files.get(path), new.disk.get(path), "5: {name} is not yet done");
            }
            let is_fresh = before.held().all(|it| it.2 != stored);
            let creating = match &stored["intent"]["create"] {
                intent if intent.is_null() => None,
                // A move stores it anew. What it has made already would be changed, not created.
                _ if is_in(old) && old.owns(path) => old.records[name].creating.clone(),
                _ if is_fresh && is_in(new) => new.disk.get(path).cloned(),
                _ => old.records[name].creating.clone(),
            };
            let written = match (
                interrupted,
                is_fresh && now.files.get(path) == new.disk.get(path) && is_in(new),
            ) {
                (true, _) => None,
                (false, true) => new.records[name].written.clone(),
                (false, false) => old.records[name].written.clone(),
            };
            records.insert(
                name.to_owned(),
                Record { path: path.into(), interrupted, written, creating },
            );
        }
        let stored_password = old.stored_password.filter(|it| new.stored_password == Some(*it));
        let next = World { disk: now.files, records, stored_password, ..old.clone() };
        for (path, file) in &next.disk {
            let is_ours = old.owns(path) || old.disk.get(path) != Some(file);
            let is_put_back = old.kept.contains_key(path) && new.holder(path).is_none();
            assert!(!is_ours || is_put_back || next.owns(path), "5: the state has lost {path}");
        }
        self.log.extend(next.records.iter().map(|(name, it)| format!("  {name}: {it:?}")));
        let old = old.clone();
        self.world = next;
        old
    }

    /// Whether the record of `path` is to move to a document that waits for a value. Its holder is
    /// then read first, and if that fails it keeps the record, while other moves are made.
    pub(super) fn moves_late(&self, forecast: &Forecast, path: &str) -> bool {
        let heir = forecast.moved.holder(path).filter(|it| self.world.holder(path) != Some(it));
        let document = heir.and_then(|name| self.world.document(name));
        document.is_some_and(|it| !matches!(it.content, Content::Text(_)))
    }

    /// After such a failure. The model cannot go on from half of the moves.
    pub(super) fn check_late_move(
        &self,
        path: &str,
        forecast: &Forecast,
        before: &Sight,
        run: &Run,
    ) {
        assert!(matches!(run.code, Some(1 | 3)), "6: {}", run.output());
        let now = Sight::of(&self.project);
        check_untouched(forecast, before, &now);
        assert_eq!(now.held().filter(|it| it.1 == path).count(), 1, "6: the state has lost {path}");
    }

    /// After an apply in which `reader` was unknown: it holds up what needs it, and nothing else.
    pub(super) fn check_left_alone(
        &self,
        old: &World,
        forecast: &Forecast,
        reader: &str,
        run: &Run,
    ) {
        let is_plain =
            |name: &str| old.document(name).is_none_or(|it| matches!(it.content, Content::Text(_)));
        // One that refers to others is read again when they change, so its failure comes late.
        let report = run.value();
        let mut unknown =
            report["changes"].as_array().unwrap().iter().filter(|it| it["action"] == "unknown");
        let was_foreseen =
            !forecast.fails_late && unknown.all(|it| is_plain(it["name"].as_str().unwrap()));
        let (now, new) = (&self.world, &forecast.after);
        for document in old.documents.iter().filter(|it| new.records.contains_key(&it.name)) {
            let (name, path) = (&document.name, &document.path);
            let had = old.records.get(name).map(|it| &it.path);
            if was_foreseen && had.is_some_and(|path| old.owns(path)) {
                let has = now.records.get(name).is_some_and(|it| now.owns(&it.path));
                assert!(has, "6: {name} was removed, and could not be made again");
            }
            if old.lineage(document).any(|it| it.name == reader) {
                if was_foreseen {
                    let file = |world: &World| had.and_then(|it| world.disk.get(it).cloned());
                    assert_eq!(file(now), file(old), "6: {name} was not left alone");
                    assert_eq!(now.records.get(name), old.records.get(name), "6: {name}");
                }
            } else if is_plain(name) && had == Some(path) && !forecast.is_refused {
                assert_eq!(now.disk.get(path), new.disk.get(path), "{name} was held up");
            }
        }
    }
}
