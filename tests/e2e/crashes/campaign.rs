//! Takes a site through its life, kills each step at seeded instants, and compares what the next run
//! leaves with what an undisturbed one does.

use std::collections::BTreeMap;
use std::fs;
use std::hash::{DefaultHasher, Hash, Hasher};

use super::tracer::Trace;
use super::{STATE, setting};
use crate::support::Project;

/// A step in a site's life, and the stage that it leads to.
#[derive(Clone, Copy, Debug, Hash, PartialEq, Eq, PartialOrd, Ord)]
pub enum Step {
    Create,
    Update,
    Replace,
    Move,
    Prune,
    Destroy,
}

impl Step {
    pub const ALL: [Self; 6] =
        [Self::Create, Self::Update, Self::Replace, Self::Move, Self::Prune, Self::Destroy];

    /// `old` until the site has been through `change`, and then `new`.
    pub fn after<T>(self, change: Self, old: T, new: T) -> T {
        if self < change { old } else { new }
    }

    fn command(self) -> &'static str {
        match self {
            Self::Prune => "apply --prune",
            Self::Destroy => "destroy --yes",
            _ => "apply",
        }
    }
}

/// Metadata with which a document may be replaced.
pub fn replaceable(name: &str) -> String {
    format!("{name}, lifecycle: {{ replace: allow }}")
}

/// Starts a thing that tells what a state on a server holds. It counts only after a run has ended.
pub const ROWS: &str = "rows:";

/// One thing on the machine or the server.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Thing {
    pub what: String,
    /// What would differ if it were made again, such as an id from a server. May be empty.
    pub identity: String,
}

impl Thing {
    pub fn new(what: impl ToString, identity: impl ToString) -> Self {
        Self { what: what.to_string(), identity: identity.to_string() }
    }
}

/// What the user does after the kill.
#[derive(Clone, Copy, Debug, Hash, PartialEq)]
enum Sequel {
    /// Runs the same command again.
    Repeat,
    /// The same, but that run is killed too, and a third has to finish.
    Relapse,
    /// Destroys what was being applied, or applies what was being destroyed.
    Reverse,
    /// Applies the manifests from before the step.
    Retreat,
}

pub struct Campaign<'a> {
    pub project: &'a Project,
    /// The documents of a stage.
    pub site: &'a dyn Fn(Step) -> Vec<String>,
    /// All that is there, litter included, found without the binary.
    pub look: &'a dyn Fn() -> Vec<Thing>,
    pub steps: &'a [Step],
    /// Words in the things that the replace takes away, and then makes just as they were.
    pub remade: &'a [&'a str],
}

/// For each stage, what is there and what the state holds.
type Stages = BTreeMap<Step, Vec<String>>;

impl Campaign<'_> {
    /// Lands `kills` in each step for each of three sequels, and more by relapses.
    pub fn run(&self, kills: usize) {
        let kills = kills * setting("DELONIX_CRASH_ROUNDS", 1);
        let (mut stages, mut landed) = (Stages::new(), 0);
        let rehearse = |&step: &Step| {
            let instants = self.rehearse(step);
            stages.insert(step, self.summary(&(self.look)()));
            (step, instants)
        };
        for (step, instants) in Vec::from_iter(self.steps.iter().map(rehearse)) {
            for turn in 0..kills * 3 {
                let again = if turn % 2 == 0 { Sequel::Repeat } else { Sequel::Relapse };
                let sequel = [again, Sequel::Reverse, Sequel::Retreat][turn % 3];
                // Each sequel's kills are spread over the whole run.
                let pick =
                    (turn / 3 * instants.len() + draw((step, turn)) % instants.len()) / kills;
                // Threads may share some calls, so a run can be shorter than its rehearsal.
                let mut earlier = instants[..=pick].iter().rev();
                let lands = earlier.any(|&instant| self.round(step, instant, sequel, &stages));
                landed += usize::from(lands);
            }
        }
        assert_eq!(landed, kills * 3 * self.steps.len());
        println!("{landed} kills");
    }

    /// Takes the step undisturbed, and gives the instants at which it can be killed.
    fn rehearse(&self, step: Step) -> Vec<usize> {
        self.declare(step);
        if step != Step::Destroy {
            let plan = self.project.json(&step.command().replace("apply", "plan")).exits(0);
            let action =
                step.after(Step::Prune, format!("{step:?}").to_lowercase(), "delete".into());
            plan.says(&format!("\"action\": \"{action}\""));
        }
        Trace::of(self.project, step.command(), usize::MAX).instants()
    }

    /// Starts and ends with nothing. False if the run ended before that instant.
    fn round(&self, step: Step, instant: usize, sequel: Sequel, stages: &Stages) -> bool {
        println!("{step:?}, killed at {instant}, then {sequel:?}");
        let from = self.steps.iter().copied().rfind(|&it| it < step).unwrap_or(Step::Destroy);
        if self.project.has(STATE) {
            fs::remove_dir_all(self.project.path(".delonix")).unwrap();
        }
        if from != Step::Destroy {
            self.declare(from);
            self.project.run("apply").exits(0);
        }
        let before = (self.look)();
        self.declare(step);
        let landed = self.kill(step, instant);
        let left = (self.look)();
        let stays =
            |thing: &&Thing| stages[&step].contains(&thing.what) && !thing.what.starts_with(ROWS);
        let is_remade = |thing: &Thing| {
            step == Step::Replace && self.remade.iter().any(|word| thing.what.contains(word))
        };
        assert_kept(before.iter().filter(stays).filter(|thing| !is_remade(thing)), &left);

        if sequel == Sequel::Relapse {
            self.kill(step, 1 + draw((step, instant)) % 24);
        }
        let (goal, command) = match sequel {
            Sequel::Repeat | Sequel::Relapse => (step, step.command()),
            Sequel::Reverse if step == Step::Destroy => (from, "apply"),
            Sequel::Reverse => (Step::Destroy, "destroy --yes"),
            Sequel::Retreat if from == Step::Destroy => (from, "destroy --yes"),
            Sequel::Retreat => (from, "apply --prune"),
        };
        let now = self.finish(goal, command, stages);
        if goal == step {
            assert_kept(left.iter().filter(stays), &now);
        }
        if goal != Step::Destroy {
            self.project.run("plan --prune --detailed-exitcode").exits(0);
            self.finish(Step::Destroy, "destroy --yes", stages);
        }
        landed
    }

    fn kill(&self, step: Step, instant: usize) -> bool {
        let Trace { reports, was_killed } = Trace::of(self.project, step.command(), instant);
        let last = reports[reports.len().saturating_sub(4)..].concat();
        println!("{last}+++ {} +++", if was_killed { "killed" } else { "ended first" });
        was_killed
    }

    fn finish(&self, goal: Step, command: &str, stages: &Stages) -> Vec<Thing> {
        self.declare(goal);
        let run = self.project.run(command).exits(0);
        let things = (self.look)();
        let (found, expected) = (self.summary(&things), &stages[&goal]);
        let (extra, missing) = (surplus(&found, expected), surplus(expected, &found));
        assert!(found == *expected, "extra: {extra:#?}\nmissing: {missing:#?}\n{}", run.output());
        things
    }

    fn declare(&self, stage: Step) {
        if stage != Step::Destroy {
            self.project.declare(&(self.site)(stage));
        }
    }

    /// With the state's rows, less the history, and any stray file beside it.
    fn summary(&self, things: &[Thing]) -> Vec<String> {
        let mut lines = Vec::from_iter(things.iter().map(|thing| thing.what.clone()));
        let is_stray = |name: &String| {
            let rest = name.strip_prefix("state.").unwrap_or(name);
            // SQLite takes an empty journal for none, and leaves it until its next write.
            let is_unused =
                rest == "db-journal" && self.project.read(&format!(".delonix/{name}")).is_empty();
            !is_unused
                && !["db", "db.lock", "db-wal", "db-shm", "key", ".gitignore"].contains(&rest)
        };
        if self.project.has(STATE) {
            // Killed before it had tables, it has no rows.
            let state = self.project.state();
            let query = "SELECT 'record ' || key FROM resources UNION ALL \
                SELECT 'entry ' || space || ' ' || key FROM entries \
                WHERE space NOT IN ('/host', '/runs')";
            if state.table_exists(None, "resources").unwrap() {
                let mut query = state.prepare(query).unwrap();
                lines.extend(query.query_map([], |row| row.get(0)).unwrap().map(Result::unwrap));
            }
        }
        lines.extend(self.project.tree(".delonix").into_iter().filter(is_stray));
        lines.sort();
        lines
    }
}

#[track_caller]
fn assert_kept<'a>(things: impl Iterator<Item = &'a Thing>, now: &[Thing]) {
    let lost = Vec::from_iter(things.filter(|thing| !now.contains(thing)));
    assert!(lost.is_empty(), "lost, or made again: {lost:#?}");
}

/// The lines that `these` has more often than `those`.
fn surplus<'a>(these: &'a [String], those: &[String]) -> Vec<&'a String> {
    let count = |lines: &[String], line| lines.iter().filter(|it| *it == line).count();
    these.iter().filter(|line| count(these, *line) > count(those, *line)).collect()
}

/// A number that follows from the seed and the occasion.
fn draw(occasion: impl Hash) -> usize {
    let mut hasher = DefaultHasher::new();
    (setting("DELONIX_CRASH_SEED", 0), occasion).hash(&mut hasher);
    hasher.finish() as usize
}
