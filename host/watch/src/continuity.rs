//! Noticing that the state was lost. Its count of runs never goes down otherwise.

use std::collections::HashMap;
use std::sync::Mutex;

use delonix_engine::History;
use delonix_model::{Code, Diagnostic, locked};
use delonix_state::{Result, Store};

use crate::Revision;

/// The count that each state and stack last had.
#[derive(Default)]
pub struct Continuity(Mutex<HashMap<(String, String), u64>>);

impl Continuity {
    /// Tells of each loss once. It blocks.
    pub fn check(&self, revision: &Revision, store: &dyn Store) -> Result<Option<Diagnostic>> {
        let (state, stack) = (revision.stores.name(), revision.stack());
        // Held during the read, so that an older count never follows a newer.
        let mut counts = locked(&self.0);
        let now = History { store, stack }.serial()?;
        let before = counts.insert((state.clone(), stack.into()), now).unwrap_or(0);
        Ok((now < before).then(|| {
            let message = format!(
                "the state {state} was lost, or replaced by an older copy: \
                 it was at run {before}, and is at run {now}"
            );
            let help = "stop `watch` and put the newest backup in its place; \
                        with none, `apply --adopt` takes over what exists";
            Diagnostic::new(Code::StateLost, message).help(help)
        }))
    }
}
