//! The logged warnings, kept for a JSON report.

use std::sync::Mutex;

use delonix_model::{Code, Diagnostic, Errors, locked};

/// Standard error gets every warning, and a JSON report this many.
const MOST_KEPT: usize = 1000;

static WARNINGS: Mutex<Errors> = Mutex::new(Vec::new());

/// The warnings that were logged since the last call.
pub fn take_warnings() -> Errors {
    std::mem::take(&mut locked(&WARNINGS))
}

pub fn keep(warning: &str) {
    let mut warnings = locked(&WARNINGS);
    if warnings.len() < MOST_KEPT {
        warnings.push(Diagnostic::new(Code::KindWarned, warning));
    }
}
