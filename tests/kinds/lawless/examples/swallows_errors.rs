//! Law 8: a file that cannot be read is taken to be missing.

use delonix_sdk::prelude::*;
use lawless::{Habits, Note};

struct SwallowsErrors;

impl Habits for SwallowsErrors {
    fn read(note: &Note<Self>) -> Result<Option<String>> {
        Ok(files::read_text(&note.path).ok().flatten())
    }
}

export_kind!(Note<SwallowsErrors>);
