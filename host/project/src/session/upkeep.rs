//! Commands that read or change the state alone.

use delonix_engine::cases::{Case, How, Ledger};
use delonix_engine::{History, PastRun};
use delonix_manifest::Manifests;
use delonix_model::{Code, Diagnostic, Errors, Key};
use delonix_state::{Sealed, lock_after_passes};

use super::Session;

impl Session {
    pub async fn history(&self) -> Result<Vec<PastRun>, Errors> {
        Ok(self.stack.with_store(move |store, stack| History { store, stack }.runs()).await?)
    }

    /// Drops resources from the state, and gives their full names.
    pub async fn forget(&mut self, written: &[Key]) -> Result<Vec<Key>, Errors> {
        let none = Manifests::default();
        let snapshot = self.read_state(&none, true).await?;
        let (stack, kinds) = (self.stack.clone(), &mut self.kinds);
        let keys = delonix_engine::full_names(stack, kinds, snapshot, written).await?;
        let removals: Vec<_> = keys.iter().map(|key| (key.clone(), None)).collect();
        self.stack
            .with_store(move |store, stack| {
                History { store, stack }.amend("forget", &removals)?;
                let mut ledger = Ledger::read(store, stack)?;
                removals.iter().try_for_each(|(key, _)| ledger.end(key, How::Removed).map(drop))?;
                ledger.save()
            })
            .await?;
        Ok(keys)
    }

    /// Drops every sealed value of the stack, so that a new key can be taken up.
    pub async fn abandon_key(&mut self) -> Result<(), Errors> {
        let whole = self.stack.state.open();
        Ok(self
            .stack
            .with_store(move |store, stack| {
                lock_after_passes(store, stack)?;
                store.abandon_key(whole.entries(stack)?)
            })
            .await?)
    }

    /// The open ones, the oldest first.
    pub async fn cases(&self) -> Result<Vec<Case>, Diagnostic> {
        self.stack.with_store(move |store, stack| Ledger::open_cases(store, stack)).await
    }

    pub async fn past_cases(&self) -> Result<Vec<Case>, Diagnostic> {
        self.stack.with_store(move |store, stack| Ledger::past_cases(store, stack)).await
    }

    /// Ends the resources' cases, and gives their full names.
    pub async fn release(&mut self, written: &[Key]) -> Result<Vec<Key>, Errors> {
        let (cases, mut keys) = (self.cases().await?, Vec::new());
        for written in written {
            let meant = written.with_kind(&self.facts(&written.kind).await?.kind);
            let Some(case) = cases.iter().find(|case| case.resource.answers_to(&meant)) else {
                let error = Diagnostic::about(&meant, Code::NotFound, "has no open case");
                return Err(error.help("`cases` lists those that have").into());
            };
            keys.push(case.resource.clone());
        }
        let release = move |store: &Sealed, stack: &str| {
            lock_after_passes(store, stack)?;
            let mut ledger = Ledger::read(store, stack)?;
            keys.iter().try_for_each(|key| ledger.end(key, How::Released).map(drop))?;
            ledger.save().map(|_| keys)
        };
        Ok(self.stack.with_store(release).await?)
    }
}
