//! Law 1: one limit's reason was pasted into another.

use delonix_sdk::prelude::*;
use lawless::{Habits, Note};

struct CopiedReason;

impl Habits for CopiedReason {
    const FACTS: Facts = lawless::FACTS
        .no_teardown("notes are kept for the audit")
        .ungrouped("notes are kept for the audit");
}

export_kind!(Note<CopiedReason>);
