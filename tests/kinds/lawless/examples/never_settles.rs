//! Law 3: `converge` adds a newline that `actual` does not take off.

use delonix_sdk::prelude::*;
use lawless::{Habits, Note};

struct NeverSettles;

impl Habits for NeverSettles {
    fn converge(note: &Note<Self>, _: Action) -> Result<()> {
        files::write(&note.path, format!("{}\n", note.text))
    }
}

export_kind!(Note<NeverSettles>);
