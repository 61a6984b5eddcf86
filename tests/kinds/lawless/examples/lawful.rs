//! No mistake.

use delonix_sdk::prelude::*;
use lawless::{Habits, Note};

struct Lawful;

impl Habits for Lawful {}

export_kind!(Note<Lawful>);
