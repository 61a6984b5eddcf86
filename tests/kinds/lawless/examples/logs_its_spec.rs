//! Law 9: a debugging line was left in, and the spec holds a password.

use delonix_sdk::prelude::*;
use lawless::{Habits, Note};

struct LogsItsSpec;

impl Habits for LogsItsSpec {
    fn converge(note: &Note<Self>, _: Action) -> Result<()> {
        context::debug(format!("writing {}", json!(note)));
        note.write()
    }
}

export_kind!(Note<LogsItsSpec>);
