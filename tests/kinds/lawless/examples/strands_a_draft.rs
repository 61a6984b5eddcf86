//! Law 7: a stop between two writes leaves a draft whose name nobody knows.

use delonix_sdk::prelude::*;
use lawless::{Habits, Note};

struct StrandsADraft;

impl Habits for StrandsADraft {
    fn converge(note: &Note<Self>, _: Action) -> Result<()> {
        let draft = format!("{}.{}", note.path, lawless::random_name());
        files::write(&draft, &note.text)?;
        files::copy(&draft, &note.path, files::Attributes::KEEP)?;
        files::remove(&draft)
    }
}

export_kind!(Note<StrandsADraft>);
