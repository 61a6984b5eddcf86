//! Law 4: `text` is marked hot, and only a create writes it.

use delonix_sdk::prelude::*;
use lawless::{Habits, Note};

struct IgnoresUpdates;

impl Habits for IgnoresUpdates {
    fn converge(note: &Note<Self>, action: Action) -> Result<()> {
        if action == Action::Create {
            note.write()?;
        }
        Ok(())
    }
}

export_kind!(Note<IgnoresUpdates>);
