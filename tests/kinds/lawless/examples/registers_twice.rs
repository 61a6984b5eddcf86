//! Law 7: every attempt at a create takes a new serial number.

use delonix_sdk::prelude::*;
use lawless::{Habits, Note};

struct RegistersTwice;

impl Habits for RegistersTwice {
    fn converge(note: &Note<Self>, action: Action) -> Result<()> {
        if action == Action::Create {
            records::put(&format!("{}#{}", note.path, lawless::random_name()), "taken")?;
        }
        note.write()
    }

    fn remove(note: &Note<Self>) -> Result<()> {
        for (serial, _) in records::list(&format!("{}#", note.path))? {
            records::remove(&serial)?;
        }
        files::remove(&note.path)
    }
}

export_kind!(Note<RegistersTwice>);
