//! Taking in what other runs did to the state.

use std::collections::HashSet;

use delonix_engine::cases::{Ledger, Notice};
use delonix_engine::{History, blocking};
use delonix_model::locked;
use tokio::time::Instant;

use crate::{Health, Watcher};

const SHOWN_RUNS: usize = 20;

impl Watcher {
    /// Reads the cases and the runs, and takes up again what has been released.
    pub(crate) async fn poll_state(&mut self) {
        locked(&self.common.situations).forget_calm();
        let Some(revision) = self.revision.clone() else { return };
        let (known, common) = (self.serial, self.common.clone());
        let mut ended = HashSet::<_>::from_iter(locked(&self.status).cases.iter().map(|it| it.id));
        let read = blocking(move || {
            let (store, stack) = (revision.stores.open()?, revision.stack());
            let history = History { store: &*store, stack };
            let serial = history.serial()?;
            let runs = (known != Some(serial)).then(|| history.runs()).transpose()?;
            let cases = Ledger::open_cases(&*store, stack)?;
            cases.iter().for_each(|case| _ = ended.remove(&case.id));
            let mut past =
                if ended.is_empty() { Vec::new() } else { Ledger::past_cases(&*store, stack)? };
            past.retain(|case| ended.contains(&case.id) && case.was_released());
            Ok((serial, runs, cases, past, common.continuity.check(&revision, &*store)?))
        });
        // A pass says what is wrong with the state.
        let Ok((serial, runs, cases, closed, loss)) = read.await else { return };
        loss.into_iter().for_each(|error| self.take_loss(error));
        closed.iter().for_each(|case| self.announce(Notice::of_closed(case)));
        let mut released = self.whose(|health| health == Health::Held);
        cases.iter().filter(|case| case.held).for_each(|case| _ = released.remove(&case.resource));
        for key in released {
            self.mark(&key, Health::Pending, "it was released");
            self.try_again(&key, Instant::now());
        }
        let mut status = locked(&self.status);
        status.cases = cases;
        if let Some(runs) = runs {
            // A run is listed only once it has ended.
            self.serial =
                Some(runs.last().map_or(0, |run| run.serial)).filter(|last| *last == serial);
            status.runs = runs.into_iter().rev().take(SHOWN_RUNS).collect();
        }
    }
}
