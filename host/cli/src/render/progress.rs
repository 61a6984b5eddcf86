//! Progress of an apply: a bar on a terminal, and a line for each change that ends.

use std::sync::{Mutex, PoisonError};
use std::time::Duration;

use delonix_engine::{Event, Outcome};
use indicatif::{ProgressBar, ProgressStyle};

use super::plan::look;
use super::style::{ADDED, CHANGED, ERROR, paint};
use super::{say, tr};

/// With more changes than this, only every hundredth part of them gets a line, and each failure.
const MOST_LINES: u64 = 200;

static SHOWING: Mutex<Option<ProgressBar>> = Mutex::new(None);

/// Prints without tearing the bar.
pub(super) fn aside(print: impl FnOnce()) {
    let showing = SHOWING.lock().unwrap_or_else(PoisonError::into_inner).clone();
    match showing {
        Some(bar) => bar.suspend(print),
        None => print(),
    }
}

/// An outcome's word and colour.
pub fn result(outcome: Outcome) -> (&'static str, anstyle::Style) {
    match outcome {
        Outcome::Done => (tr("done"), ADDED),
        Outcome::Failed => (tr("failed"), ERROR),
        Outcome::Skipped => (tr("skipped"), CHANGED),
    }
}

pub struct Progress(ProgressBar);

impl Progress {
    pub fn new(changes: usize) -> Self {
        let bar = ProgressBar::new(changes as u64);
        if changes > 0 && !bar.is_hidden() {
            let style = ProgressStyle::with_template("{spinner} {pos}/{len} {elapsed} {wide_msg}");
            bar.set_style(style.unwrap_or_else(|_| ProgressStyle::default_bar()));
            bar.enable_steady_tick(Duration::from_millis(120));
            *SHOWING.lock().unwrap_or_else(PoisonError::into_inner) = Some(bar.clone());
        }
        Self(bar)
    }

    pub fn show(&self, event: Event) {
        match event {
            Event::Started(key, action) => self.0.set_message(format!("{} {key}", look(action).1)),
            Event::Finished(key, action, outcome) => {
                self.0.inc(1);
                let (done, all) =
                    (self.0.position(), self.0.length().unwrap_or(0).max(self.0.position()));
                self.0.set_length(all);
                let (word, style) = result(outcome);
                if all <= MOST_LINES || done % (all / 100) == 0 || outcome == Outcome::Failed {
                    say(&format!(
                        "[{done}/{all}] {} {key}: {}\n",
                        look(action).1,
                        paint(style, word)
                    ));
                }
            }
        }
    }
}

impl Drop for Progress {
    fn drop(&mut self) {
        self.0.finish_and_clear();
        *SHOWING.lock().unwrap_or_else(PoisonError::into_inner) = None;
    }
}
