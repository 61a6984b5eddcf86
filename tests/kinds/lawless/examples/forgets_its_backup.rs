//! Law 6: `converge` keeps a copy, which `remove` does not know of.

use delonix_sdk::prelude::*;
use lawless::{Habits, Note};

struct ForgetsItsBackup;

impl Habits for ForgetsItsBackup {
    fn converge(note: &Note<Self>, _: Action) -> Result<()> {
        files::write(&format!("{}.bak", note.path), &note.text)?;
        note.write()
    }
}

export_kind!(Note<ForgetsItsBackup>);
