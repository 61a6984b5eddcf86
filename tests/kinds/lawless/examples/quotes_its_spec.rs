//! Law 9: an error quotes the whole spec, so the password shows only once a write fails.

use delonix_sdk::prelude::*;
use lawless::{Habits, Note};

struct QuotesItsSpec;

impl Habits for QuotesItsSpec {
    fn converge(note: &Note<Self>, _: Action) -> Result<()> {
        note.write()
            .map_err(|error| Error::failed(format!("cannot write {}: {error}", json!(note))))
    }
}

export_kind!(Note<QuotesItsSpec>);
