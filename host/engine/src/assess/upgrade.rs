//! Bringing what an older version of a Kind stored up to date, before anything uses it.

use std::collections::BTreeSet;

use delonix_model::{Code, Diagnostic, Errors, Fault, Kind, Record, Remedy, Stored};
use semver::Version;

use super::{Assessment, Item};

impl Assessment {
    /// Changes the records in memory only. One that cannot be upgraded stays as it was stored,
    /// and its resource is `unknown`.
    pub(super) async fn upgrade(&mut self) {
        self.errors.extend(self.too_new());
        let mut questions = Vec::new();
        for index in self.indices(Item::is_outdated) {
            let Some(record) = &self.items[index].record else { continue };
            let parts = record.stored().into_iter();
            questions.extend(parts.map(|stored| (index, (record.stored_version, stored))));
        }
        let answers = self.ask(questions, async |kind, batch| kind.handle.upgrade(batch).await);
        let answers = answers.await;
        for group in answers.chunk_by(|one, other| one.0 == other.0) {
            let Some(&(index, _)) = group.first() else { continue };
            let parts = group.iter().map(|(_, answer)| answer.clone()).collect();
            if let Err(error) = self.take_upgrade(index, parts) {
                self.items[index].give_up(error);
            }
        }
        for item in self.items.iter_mut().filter(|item| item.problem.is_none()) {
            if let (Some(kind), Some(record)) = (item.kind.clone(), &mut item.record) {
                record.rename(kind.schema.marks());
                item.was_sensitive.clone_from(&record.sensitive);
            }
        }
    }

    fn take_upgrade(
        &mut self,
        index: usize,
        parts: Result<Vec<Stored>, Fault>,
    ) -> Result<(), Diagnostic> {
        let item = &self.items[index];
        let (Some(kind), Some(old)) = (&item.kind, &item.record) else { return Ok(()) };
        let doing = format!("could not be upgraded from stored version {}", old.stored_version);
        let way_out = format!(
            "go back to {} {}, or `forget {}` and adopt it again",
            item.key.kind, old.kind_version, item.key
        );
        let parts = parts.map_err(|fault| {
            let error = Diagnostic::from_fault(&item.key, fault, Code::NotUpgraded, &doing);
            if error.help.is_some() { error } else { error.advise(Remedy::Forget, &way_out) }
        });
        let mut record = old.upgraded(parts.map_err(|error| item.locate(error))?);
        let renamed = |at: &String| kind.schema.marks().renamed_pointer(at);
        if item.names_itself_by(&Vec::from_iter(old.sensitive.iter().map(renamed))) {
            // An id never holds a secret.
            record.id.clone_from(&old.id);
        }

        let new_id = record.id.as_ref().filter(|_| record.id != old.id);
        if let Some((id, holder)) = new_id.and_then(|id| Some((id, self.holder(index, id)?))) {
            let problem = format!("{doing}: its new id is {id}, which {holder} holds");
            return Err(item.error(Code::NotUpgraded, problem).advise(Remedy::Forget, way_out));
        }
        let record = Record {
            scope: kind.scope(record.id.as_deref()).into(),
            kind_version: kind.facts().version.as_str().into(),
            stored_version: kind.facts().extras.stored_version,
            ..record
        };
        self.remember(index, Some(record));
        self.upgraded.push(index);
        Ok(())
    }

    /// One refusal for each Kind that is older than what it would have to read.
    fn too_new(&self) -> Errors {
        let mut told = BTreeSet::new();
        let refuse = |item: &Item| item.too_new().filter(|_| told.insert(item.key.kind.clone()));
        self.items.iter().filter_map(refuse).collect()
    }
}

impl Item {
    pub(super) fn too_new(&self) -> Option<Diagnostic> {
        let (kind, record) = (self.kind.as_ref()?, self.record.as_ref()?);
        let (facts, newer) = (kind.facts(), &record.kind_version);
        let (name, known, stored) =
            (&facts.kind, facts.extras.stored_version, record.stored_version);
        let problem = if stored > known {
            format!(
                "was stored by {name} {newer} (stored version {stored}), and {name} {} knows only \
                 stored version {known}",
                facts.version
            )
        } else {
            let field = renamed_later(kind, record)?;
            format!(
                "was stored by {name} {newer} with the field `{field}`, which {name} {} lacks",
                facts.version
            )
        };
        let help = format!("go back to {name} {newer} or later. Nothing was changed");
        Some(Diagnostic::about(&self.key, Code::KindTooOld, problem).help(help))
    }

    pub(crate) fn is_outdated(&self) -> bool {
        let both = self.kind.as_ref().zip(self.record.as_ref());
        both.is_some_and(|(kind, it)| it.stored_version < kind.facts().extras.stored_version)
    }
}

/// A field that a later version of the Kind has stored in place of one that finds the resource.
fn renamed_later(kind: &Kind, record: &Record) -> Option<String> {
    let [stored, loaded] = [&*record.kind_version, &*kind.facts().version];
    if stored == loaded || Version::parse(stored).ok()? < Version::parse(loaded).ok()? {
        return None;
    }
    let (marks, mut fields) = (kind.schema.marks(), record.written().open());
    marks.rename(&mut fields);
    let lacks_one = marks.fields.iter().any(|(name, it)| !it.hot && !fields.contains_key(name));
    fields.keys().find(|name| lacks_one && !marks.fields.contains_key(*name)).cloned()
}
