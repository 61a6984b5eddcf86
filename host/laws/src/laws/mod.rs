//! The ten laws.

mod facts;
mod faults;
mod fields;
mod life;

use delonix_model::locked;

pub use self::life::is_own;
use crate::fixture::Fixture;
use crate::subject::TestedKind;
use crate::{Ruling, Trial, TrialResult};

/// In the order of their numbers, from 1.
pub const TITLES: [&str; 10] = [
    "the facts agree with the exports and with each other",
    "`desired` is deterministic, and its output is a fixed point",
    "absent before a create; after it the plan is empty and it is ready",
    "hot fields change live or go, and the others plan as a replace",
    "`actual` and `presence` attempt no write",
    "`remove` leaves nothing, and succeeds a second time",
    "after a fault or a stop at any host call, the next apply converges",
    "a failed read is never reported as absent",
    "no sensitive value reaches an id, a log line or an error",
    "what the old version made plans as no change",
];

/// Runs the laws with these numbers, or all for none. `old` is an earlier version of the Kind.
pub async fn check_laws(
    subject: &mut TestedKind,
    old: Option<&TestedKind>,
    only: &[usize],
) -> Vec<(usize, TrialResult)> {
    let mut fixture = Fixture::default();
    // The old version's worlds make what its own examples need.
    let ready = if old.is_none() { fixture.set_up(subject).await } else { Ok(()) };
    let mut findings = match ready {
        Ok(()) => try_laws(subject, old, only).await,
        Err(failure) => vec![(3, failure)],
    };
    let left = fixture.tear_down(subject).await;
    if let Some((_, last)) = findings.last_mut().filter(|_| !left.is_empty()) {
        last.message += &format!(" (left on the server: {})", left.join(", "));
    }
    findings
}

async fn try_laws(
    subject: &TestedKind,
    old: Option<&TestedKind>,
    only: &[usize],
) -> Vec<(usize, TrialResult)> {
    let wanted = |law: usize| only.is_empty() || only.contains(&law);
    if subject.entry.component.module().is_some() {
        let agrees = facts::agree(subject).await.map_or_else(|ended| ended, TrialResult::passed);
        let others = (2..=TITLES.len())
            .map(|law| (law, TrialResult::skipped("it is for the Kinds of a module's members")));
        return [(1, agrees)].into_iter().chain(others).filter(|(law, _)| wanted(*law)).collect();
    }
    // Laws 5 and 9 judge what the Kind did under the others.
    let needed = |law| wanted(law) || (3..=8).contains(&law) && (wanted(5) || wanted(9));
    let mut findings = Vec::new();
    let servers = &subject.servers;
    let basis = servers.run_law(3, life::create(subject)).await;
    let hindrance = subject.unless_hindered(Ok(())).err();
    let basis = hindrance.clone().map_or(basis, Err);
    let has_basis = basis.is_ok();
    for law in [1, 2, 3, 4, 6, 7, 8, 10, 5, 9].into_iter().filter(|&law| needed(law)) {
        let trial = match law {
            1 => servers.run_law(law, facts::agree(subject)).await,
            2 => servers.run_law(law, life::deterministic(subject)).await,
            3 => basis.clone(),
            5 => no_stray_write(subject, has_basis),
            9 => no_leak(subject, has_basis),
            _ if !has_basis => Err(no_basis()),
            _ if servers.are_shared() && !subject.lowers() && !subject.tears_down() => {
                Err(TrialResult::skipped("it needs a clean server, and the Kind removes nothing"))
            }
            4 => servers.run_law(law, fields::change(subject)).await,
            6 => servers.run_law(law, life::remove(subject)).await,
            7 => servers.run_law(law, faults::recover(subject)).await,
            8 => servers.run_law(law, faults::never_absent(subject)).await,
            _ => servers.run_law(law, life::upgrade(subject, old)).await,
        };
        let unhindered = old.map_or(Ok(()), |old| old.unless_hindered(Ok(())));
        let trial = match subject.unless_hindered(unhindered) {
            // `desired` reaches no machine, so a pass of law 2 stands.
            Err(skipped) if law != 2 || trial.is_err() => Err(skipped),
            _ => trial,
        };
        // What kept law 3 from running keeps those that need it.
        let trial = trial.map_err(|ended| match &basis {
            Err(cause)
                if cause.result == Ruling::Skipped && ended.message == no_basis().message =>
            {
                hindrance
                    .clone()
                    .unwrap_or_else(|| TrialResult::skipped(crate::http::NEEDS_A_SERVER))
            }
            _ => ended,
        });
        let mut finding = trial.map_or_else(|ended| ended, TrialResult::passed);
        let lacks_basis = basis.as_ref().is_err_and(|cause| cause.result == Ruling::Skipped);
        finding.is_owed = lacks_basis && finding.result == Ruling::Skipped;
        findings.push((law, finding));
    }
    // Asked for alone, a law that law 3 kept from running must not look like success.
    let is_cause = |law, finding: &TrialResult| law == 3 && finding.result == Ruling::Failed;
    findings.retain(|(law, finding)| wanted(*law) || is_cause(*law, finding));
    if let (Err(failure), false) = (basis, needed(3)) {
        findings.push((3, failure));
    }
    findings.sort_by_key(|(law, _)| *law);
    findings
}

fn no_basis() -> TrialResult {
    TrialResult::skipped("it needs law 3 to hold")
}

fn no_stray_write(subject: &TestedKind, has_basis: bool) -> Trial<String> {
    match locked(&subject.evidence).stray_write.clone() {
        Some(calls) => {
            let message =
                format!("a write was tried in {}", calls.last().map_or("", String::as_str));
            Err(TrialResult { calls, ..TrialResult::failed(message) })
        }
        None if has_basis => Ok("watched in every trial".into()),
        None => Err(no_basis()),
    }
}

fn no_leak(subject: &TestedKind, has_basis: bool) -> Trial<String> {
    match locked(&subject.evidence).leak.clone() {
        Some((text, calls)) => Err(TrialResult {
            calls,
            ..TrialResult::failed(format!("a sensitive value is in: {text}"))
        }),
        None if subject.samples.secrets.is_empty() => {
            Err(TrialResult::skipped("no text field is marked sensitive"))
        }
        None if has_basis => Ok("watched in every trial".into()),
        None => Err(no_basis()),
    }
}

fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}
