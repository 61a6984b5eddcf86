//! Law 2: `desired` stamps its answer with the time.

use delonix_sdk::prelude::*;
use lawless::{Habits, Note};

struct ReadsTheClock;

impl Habits for ReadsTheClock {
    const FACTS: Facts = lawless::FACTS.outputs(&[("checked", "When it was validated.")]);

    fn desired(note: Note<Self>) -> Wanted<Note<Self>> {
        Wanted::new(&note).output("checked", context::now().as_millis().to_string())
    }
}

export_kind!(Note<ReadsTheClock>);
