//! Law 5: `presence` clears away a stale lock file.

use delonix_sdk::prelude::*;
use lawless::{Habits, Note};

struct TidiesWhileLooking;

impl Habits for TidiesWhileLooking {
    fn presence(note: &Note<Self>) -> Result<Status> {
        let status = note.status()?;
        if matches!(status, Status::Absent) {
            files::remove(&format!("{}.lock", note.path))?;
        }
        Ok(status)
    }
}

export_kind!(Note<TidiesWhileLooking>);
