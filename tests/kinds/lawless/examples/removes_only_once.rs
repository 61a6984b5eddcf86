//! Law 6: `remove` takes a missing file for an error.

use delonix_sdk::prelude::*;
use lawless::{Habits, Note};

struct RemovesOnlyOnce;

impl Habits for RemovesOnlyOnce {
    fn remove(note: &Note<Self>) -> Result<()> {
        files::stat(&note.path)?.ok_or_else(|| Error::failed("there is no such note"))?;
        files::remove(&note.path)
    }
}

export_kind!(Note<RemovesOnlyOnce>);
