//! Takes runs through steps in lockstep, so that each step's requests go out together.

use std::collections::BTreeMap;
use std::rc::Rc;

use delonix_plugin::{Expr, OnError, Root, Step, StepAction, Test, ValuePath};
use delonix_sdk::ErrorClass;
use delonix_sdk::prelude::*;

use crate::run::{Run, Verdict};
use crate::{fetch, find};

#[derive(Clone, Copy, PartialEq)]
pub enum Mode {
    Read,
    Change,
    Remove,
}

pub type Runs<'r, 'a> = Vec<&'r mut Run<'a>>;

pub fn steps(steps: &[Step], mut runs: Runs, mode: Mode) {
    for step in steps {
        if mode != Mode::Read {
            runs.iter_mut().for_each(|run| reword(step, run));
        }
        runs.retain(|run| run.is_going());
        match &step.each {
            None => {
                let mut due = due(step, borrow(&mut runs));
                attempt(step, &mut due, mode);
                due.into_iter().for_each(|run| bind(step, run));
            }
            Some((list, slot)) => for_each(step, list, *slot, &mut runs, mode),
        }
    }
}

/// A write that the server refused has failed its step. The `assert` that was to judge its status
/// may say why better.
fn reword(step: &Step, run: &mut Run) {
    if let (StepAction::Assert { condition, message }, None) = (&step.action, &step.when)
        && run.error.is_some()
        && run.responses.refusal.is_some()
        && run.holds(condition).is_ok_and(|holds| !holds)
        && let Ok(Some(message)) = message.text("message", run)
    {
        run.error = Some(run.failure(&message));
    }
}

pub fn borrow<'r, 'a>(runs: &'r mut [&mut Run<'a>]) -> Runs<'r, 'a> {
    runs.iter_mut().map(|run| &mut **run).collect()
}

/// Ends the run if `work` fails.
pub fn guard<T>(run: &mut Run, work: impl FnOnce(&mut Run) -> Result<T>) -> Option<T> {
    work(run).map_err(|error| run.error = Some(error)).ok()
}

fn due<'r, 'a>(step: &Step, mut runs: Runs<'r, 'a>) -> Runs<'r, 'a> {
    runs.iter_mut().for_each(|run| run.latest = None);
    if let Some(when) = &step.when {
        runs.retain_mut(|run| guard(run, |run| run.holds(when)) == Some(true));
    }
    runs
}

fn bind(step: &Step, run: &mut Run) {
    if let (Some(slot), Some(value)) = (step.result, run.latest.take()) {
        run.set(slot, Some(value));
    }
}

fn for_each(step: &Step, list: &Expr, slot: usize, runs: &mut Runs, mode: Mode) {
    let lists = runs.iter_mut().map(|run| guard(run, |run| items(list, run)).unwrap_or_default());
    let mut lists: Vec<_> = lists.map(Vec::into_iter).collect();
    let mut results = vec![Vec::new(); runs.len()];
    loop {
        let mut round = Vec::new();
        for (run, list) in runs.iter_mut().zip(&mut lists) {
            run.latest = None;
            if let Some(item) = list.next().filter(|_| run.is_going()) {
                run.set(slot, Some(Rc::new(item)));
                round.push(&mut **run);
            }
        }
        if round.is_empty() {
            break;
        }
        attempt(step, &mut due(step, round), mode);
        for (run, results) in runs.iter_mut().zip(&mut results).filter(|_| step.result.is_some()) {
            results.extend(run.latest.take().map(Rc::unwrap_or_clone));
        }
    }
    for (run, results) in runs.iter_mut().zip(results) {
        run.latest = Some(Rc::new(results.into()));
        bind(step, run);
    }
}

pub fn items(list: &Expr, run: &Run) -> Result<Vec<Value>> {
    match list.owned(run).map_err(Error::failed)?.unwrap_or_default() {
        Value::Null => Ok(Vec::new()),
        Value::Array(items) => Ok(items),
        Value::Object(map) => Ok(map.iter().map(|(key, value)| entry(key, value)).collect()),
        _ => Err(run.failure("`for-each` needs a list or a map")),
    }
}

pub fn entry(key: &str, value: &Value) -> Value {
    json!({ "key": key, "value": value })
}

/// Acts, and deals with failures as `on-error` says.
fn attempt(step: &Step, runs: &mut Runs, mode: Mode) {
    let before: Vec<_> = runs.iter().map(|run| run.responses.clone()).collect();
    act(&step.action, borrow(runs), mode);
    match step.on_error {
        OnError::Fail => {}
        OnError::Skip => {
            for run in runs {
                if let Some(error) = run.error.take() {
                    context::info(format!("{}: skipped a step: {error}", run.target.key.name));
                    (run.responses.skipped, run.latest) = (Some(error), None);
                }
            }
        }
        OnError::Retry { times, mut wait, doubles } => {
            for _ in 0..times {
                let mut again = Vec::new();
                for (run, before) in runs.iter_mut().zip(&before) {
                    let may_help =
                        run.error.as_ref().is_some_and(|it| it.class() != ErrorClass::Denied);
                    if may_help && run.responses.unrepeatable == before.unrepeatable {
                        (run.error, run.responses) = (None, before.clone());
                        again.push(&mut **run);
                    }
                }
                if again.is_empty() {
                    break;
                }
                context::sleep(wait);
                wait = wait.saturating_mul(if doubles { 2 } else { 1 });
                act(&step.action, again, mode);
            }
        }
    }
}

fn act(action: &StepAction, mut runs: Runs, mode: Mode) {
    let mut each = |work: &dyn Fn(&mut Run) -> Result<()>| {
        runs.iter_mut().for_each(|run| _ = guard(run, work));
    };
    match action {
        StepAction::Call(call) => fetch::call(call, runs, mode),
        StepAction::Find(wanted) => find::find(wanted, runs, mode),
        // `list` carries it out.
        StepAction::Expand { .. } => {}
        StepAction::Extract { input, path } => each(&|run| extract(input, path, run, mode)),
        StepAction::Compare(tests) => each(&|run| compare(tests, run)),
        StepAction::Observe(observe) => each(&|run| run.observe(observe, mode == Mode::Change)),
        StepAction::Assert { condition, message } => each(&|run| {
            if run.holds(condition)? {
                return Ok(());
            }
            let plain = format!("`{}` does not hold", condition.written);
            Err(run.failure(&match message.text("message", run) {
                Ok(message) => message.unwrap_or(plain),
                Err(why) => format!("{plain}, and its message cannot be filled in: {why}"),
            }))
        }),
        StepAction::Group { steps: inner, slots, result } => {
            runs.iter_mut().for_each(|run| slots.clone().for_each(|slot| run.set(slot, None)));
            steps(inner, borrow(&mut runs), mode);
            runs.retain(|run| run.is_going());
            set_result(result, runs);
        }
    }
}

/// Sets a compound primitive's result. A listing that many runs hold is copied once for all.
fn set_result(result: &Expr, runs: Runs) {
    let mut copies = BTreeMap::new();
    for run in runs {
        let source = match result {
            Expr::Lookup(Root::Slot(slot), _) => run.slots.get(*slot).cloned().flatten(),
            _ => None,
        };
        let source = source.as_ref().map(Rc::as_ptr);
        run.latest = source.and_then(|source| copies.get(&source).cloned()).or_else(|| {
            let value = Rc::new(guard(run, |run| result.owned(run).map_err(Error::failed))??);
            copies.extend(source.map(|source| (source, Rc::clone(&value))));
            Some(value)
        });
    }
}

fn extract(input: &Expr, path: &ValuePath, run: &mut Run, mode: Mode) -> Result<()> {
    if mode == Mode::Read && path.needs_id && run.id().is_none() {
        return run.conclude_absent(None);
    }
    let input = input.evaluate(run).map_err(Error::failed)?.unwrap_or_default();
    let found = path.select(&input, run).map_err(Error::failed)?;
    // An empty listing may be `null` or `{}`, or have only a count, but has no message.
    let is_flat =
        |it: &&Fields| !it.is_empty() && it.values().all(|it| !it.is_object() && !it.is_array());
    let is_notice = |it: &Fields| path.searches_root || it.contains_key("message");
    if mode == Mode::Read
        && found.is_empty()
        && input.as_object().filter(is_flat).is_some_and(is_notice)
    {
        return Err(run.failure(&format!("the server answered with no list, but {input}")));
    }
    let result = json!({ "value": found.first(), "count": found.len(), "values": found });
    run.latest = Some(Rc::new(result));
    Ok(())
}

fn compare([absent, drifted, present]: &[Option<Test>; 3], run: &mut Run) -> Result<()> {
    let holds = |test: &Option<Test>| test.as_ref().map_or(Ok(false), |test| run.holds(test));
    if holds(absent)? {
        return run.conclude_absent(absent.as_ref());
    }
    if let (true, Some(test)) = (holds(drifted)?, drifted) {
        run.verdict = Some(Verdict::Drifted(format!("`{}` holds", test.written)));
    } else if holds(present)? {
        run.verdict.get_or_insert(Verdict::Present);
    } else {
        return Err(run.failure("no condition of `compare-state` holds"));
    }
    Ok(())
}
