//! Progress of an apply: a bar on a terminal, and a line for each change that ends.

use std::collections::{BTreeMap, HashSet};
use std::sync::Mutex;
use std::time::Duration;

use delonix_engine::{Event, Outcome, Report};
use delonix_model::{Key, locked};
use delonix_plan::Reason;
use indicatif::{ProgressBar, ProgressStyle};

use super::plan::{look_of, result};
use super::say;
use super::style::paint;

/// With more changes than this, only every hundredth part of them gets a line, and each failure.
const MOST_LINES: u64 = 200;

static SHOWING: Mutex<Option<ProgressBar>> = Mutex::new(None);

/// Prints without tearing the bar.
pub(super) fn aside(print: impl FnOnce()) {
    let showing = locked(&SHOWING).clone();
    match showing {
        Some(bar) => bar.suspend(print),
        None => print(),
    }
}

pub struct ProgressDisplay {
    bar: ProgressBar,
    forgotten: HashSet<Key>,
    /// By machine, how many of its changes have ended, and how many it has.
    machines: Mutex<BTreeMap<String, (usize, usize)>>,
}

impl ProgressDisplay {
    pub fn new(report: &Report) -> Self {
        let changes = report.rows.iter().filter(|row| row.action.is_change()).count();
        // Each of those takes a second step, which removes the old one.
        let made_first = report.rows.iter().filter(|row| row.reasons.contains(&Reason::MadeFirst));
        let bar = ProgressBar::new((changes + made_first.count()) as u64);
        if changes > 0 && !bar.is_hidden() {
            let style = ProgressStyle::with_template("{spinner} {pos}/{len} {elapsed} {wide_msg}");
            bar.set_style(style.unwrap_or_else(|_| ProgressStyle::default_bar()));
            bar.enable_steady_tick(Duration::from_millis(120));
            *locked(&SHOWING) = Some(bar.clone());
        }
        let forgotten = report.rows.iter().filter(|row| row.forgets).map(|row| row.key.clone());
        let mut machines = BTreeMap::<_, (usize, usize)>::new();
        let due = report.rows.iter().filter(|row| row.action.is_change());
        due.filter_map(|row| row.key.machine())
            .for_each(|it| machines.entry(it.into()).or_default().1 += 1);
        Self { bar, forgotten: forgotten.collect(), machines: machines.into() }
    }

    /// Shows the machines that still have work.
    fn count_on(&self, machine: &str, ended: usize) {
        let mut machines = locked(&self.machines);
        machines.get_mut(machine).into_iter().for_each(|it| it.0 += ended);
        let busy = machines.iter().filter(|(_, (done, all))| done < all).take(40);
        self.bar.set_message(
            Vec::from_iter(busy.map(|(name, (done, all))| format!("{name} {done}/{all}")))
                .join("  "),
        );
    }

    pub fn show(&self, event: Event) {
        let verb = |key, action| look_of(action, self.forgotten.contains(key)).1;
        match event {
            Event::Started(key, action) => match key.machine() {
                Some(machine) => self.count_on(machine, 0),
                None => self.bar.set_message(format!("{} {key}", verb(key, action))),
            },
            Event::Finished(key, action, outcome) => {
                self.bar.inc(1);
                key.machine().into_iter().for_each(|it| self.count_on(it, 1));
                let (done, all) =
                    (self.bar.position(), self.bar.length().unwrap_or(0).max(self.bar.position()));
                self.bar.set_length(all);
                let (word, style) = result(outcome);
                if all <= MOST_LINES || done % (all / 100) == 0 || outcome == Outcome::Failed {
                    say(&format!(
                        "[{done}/{all}] {} {key}: {}\n",
                        verb(key, action),
                        paint(style, word)
                    ));
                }
            }
        }
    }
}

impl Drop for ProgressDisplay {
    fn drop(&mut self) {
        self.bar.finish_and_clear();
        *locked(&SHOWING) = None;
    }
}
