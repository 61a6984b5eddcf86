//! Law 1: the reason for a limit was left for later.

use delonix_sdk::prelude::*;
use lawless::{Habits, Note};

struct PlaceholderReason;

impl Habits for PlaceholderReason {
    const FACTS: Facts = lawless::FACTS.no_teardown("TODO");
}

export_kind!(Note<PlaceholderReason>);
