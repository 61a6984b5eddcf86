//! Law 1: an output was added, and the facts were not told.

use delonix_sdk::prelude::*;
use lawless::{Habits, Note};

struct UndeclaredOutput;

impl Habits for UndeclaredOutput {
    fn desired(note: Note<Self>) -> Wanted<Note<Self>> {
        Wanted::new(&note).output("length", note.text.len())
    }
}

export_kind!(Note<UndeclaredOutput>);
