//! Taking in new documents.

use std::sync::Arc;

use delonix_engine::cases::{Notice, Topic};
use delonix_model::{Key, Period, locked};
use tokio::time::Instant;

use crate::revision::{Freshness, Member};
use crate::{Health, Revision, Update, Watcher};

impl Watcher {
    pub(crate) fn take_update(&mut self, update: Update) {
        locked(&self.status).keeps_last_good =
            matches!(update, Update::Broken(_)) && self.revision.is_some();
        let errors = match update {
            Update::Broken(errors) => errors,
            Update::Revision(revision) => {
                self.take_revision(revision.clone());
                revision.errors.clone()
            }
        };
        if errors != self.broken {
            self.announce_all(Topic::LoadFailed, &errors);
        }
        self.broken = errors;
        self.show_problems();
    }

    fn take_revision(&mut self, revision: Arc<Revision>) {
        let old = self.revision.replace(revision.clone());
        old.iter().for_each(|old| *locked(&old.freshness) = Freshness::Superseded);
        let old = old.filter(|old| old.stack() == revision.stack());
        let is_like = |old: &Arc<Revision>| {
            (old.members.len(), &old.errors) == (revision.members.len(), &revision.errors)
        };
        if revision.renews_all || !old.as_ref().is_some_and(is_like) {
            self.announce(Notice::new(
                Topic::Loaded,
                format!("{} resources", revision.members.len()),
            ));
            self.announce_all(Topic::Warning, &revision.warnings);
        }
        let interval = |it: &Option<Period>| it.map_or(self.settings.resync(), |it| it.0);
        self.agenda.set_resyncs(
            revision
                .policies
                .iter()
                .map(|(kind, it)| (kind.clone(), interval(&it.resync_interval))),
        );
        self.agenda.keep_only(|key| revision.members.contains_key(key));
        // The grace starts again when the documents were in doubt.
        let is_trusted = old.as_ref().is_some_and(|old| old.may_prune) && self.broken.is_empty();
        self.graces.retain(|key, _| {
            is_trusted && revision.members.get(key).is_some_and(|it| it.digest.is_none())
        });
        self.serial = None;
        {
            let mut status = locked(&self.status);
            status.stack = Some(revision.stack().into());
            status.resources.retain(|key, _| old.is_some() && revision.members.contains_key(key));
        }
        let now = Instant::now();
        for (key, member) in &revision.members {
            let before = old.as_ref().and_then(|old| old.members.get(key));
            let is_same = before.is_some_and(|it| {
                let error = |it: &Member| it.error.as_ref().map(|error| error.message.clone());
                (it.digest, &it.needs, error(it)) == (member.digest, &member.needs, error(member))
            });
            locked(&self.status).resources.entry(key.clone()).or_default();
            self.amend(key, |it| {
                (it.needs, it.digest) = (member.needs.clone(), member.digest);
                it.after_kinds.clone_from(&member.after_kinds);
                it.is_invalid = member.error.is_some();
            });
            if let Some(error) = &member.error {
                self.agenda.end_backoff(key);
                self.mark(key, Health::Failing, &error.message);
                self.amend(key, |it| it.error = Some(error.clone()));
            } else if member.digest.is_none() {
                self.take_orphan(key, &revision, is_same, now);
            } else if revision.renews_all || !is_same {
                self.agenda.end_backoff(key);
                self.agenda.add_mend(key, now);
                if !is_same {
                    self.mark(key, Health::Pending, "");
                }
            }
        }
    }

    fn take_orphan(&mut self, key: &Key, revision: &Revision, is_known: bool, now: Instant) {
        let fate = match revision.may_prune {
            _ if !revision.errors.is_empty() => {
                "is in no document that loads, and is left as it is".into()
            }
            true => format!(
                "is no longer declared, and goes in {}",
                String::from(Period(self.settings.grace))
            ),
            false => "is no longer declared, and is left as it is".into(),
        };
        let begins_grace = revision.may_prune && !self.graces.contains_key(key);
        if !is_known || begins_grace {
            self.agenda.end_backoff(key);
            self.mark(key, Health::Orphan, &format!("it {fate}"));
            self.announce(Notice::about(Topic::Orphaned, key, fate));
        }
        if begins_grace {
            self.graces.insert(key.clone(), now + self.settings.grace);
            self.agenda.add_mend(key, now + self.settings.grace);
        }
    }
}
