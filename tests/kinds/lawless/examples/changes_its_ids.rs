//! Law 10: the version after `lawful` has other ids, and no `upgrade`.

use delonix_sdk::prelude::*;
use lawless::{Habits, Note};

struct ChangesItsIds;

impl Habits for ChangesItsIds {
    const FACTS: Facts = lawless::FACTS.version("0.2.0");

    fn desired(note: Note<Self>) -> Wanted<Note<Self>> {
        Wanted::new(&note).id(format!("file:{}", note.path))
    }
}

export_kind!(Note<ChangesItsIds>);
