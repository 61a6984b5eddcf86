//! Law 2: `desired` ends the text with a newline, even if it has one.

use delonix_sdk::prelude::*;
use lawless::{Habits, Note};

struct NormalisesTwice;

impl Habits for NormalisesTwice {
    fn desired(mut note: Note<Self>) -> Wanted<Note<Self>> {
        note.text.push('\n');
        Wanted::new(&note)
    }
}

export_kind!(Note<NormalisesTwice>);
