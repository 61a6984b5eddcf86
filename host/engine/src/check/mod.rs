//! The third stage: the checks that need all the verdicts, made before the first change.

mod claims;
mod consent;
mod data;
mod edges;
mod guards;
mod ids;
mod overlap;
mod renames;
mod select;

use std::ops::Deref;

use delonix_manifest::Late;
use delonix_model::{Code, Diagnostic, Errors, refuse_any};
use delonix_plan::Consent;

pub(crate) use self::claims::Successions;
pub use self::data::DataFolder;
pub(crate) use self::guards::{strayed, unsafe_removal};
use crate::assess::{Assessed, Assessment};
use crate::report::Report;
use crate::request::{Goal, Request};

/// An assessment that has passed its checks, with what the request allows.
pub struct Plan {
    pub(crate) assessment: Assessment,
    pub(crate) successions: Successions,
    /// Refusals to create what looks like a rename of data.
    renamed: Errors,
    pub(crate) consent: Consent,
    pub(crate) data: DataFolder,
    pub(crate) request: Request,
    /// The items that have an open case.
    pub(crate) with_cases: Vec<usize>,
    /// The errors that were left with their resources. They may hold secrets.
    pub errors: Errors,
    pub warnings: Errors,
    /// Why `--prune` cannot be trusted, where that did not refuse the run.
    pub prune_doubts: Errors,
}

/// What bad input does to a run.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum OnBadInput {
    Refuse,
    /// It stops the resources that it is about, and no other.
    Isolate,
}

pub(crate) async fn check(
    assessed: Assessed,
    request: &Request,
    on_error: OnBadInput,
) -> Result<Plan, Errors> {
    let Assessed { mut assessment, mut errors, mut warnings } = assessed;
    let (mut successions, mut in_need) = (Successions::new(), Vec::new());
    let mut renamed = Errors::new();
    if request.goal != Goal::Remembered {
        renames::check_shifted_data(&assessment, &mut errors);
        renames::check_renamed_data(&assessment, &mut renamed, &mut warnings).await;
        in_need = edges::check_needs(&assessment, &mut errors);
        edges::check_old_names(&assessment, &mut errors);
        overlap::check_covered(&assessment, &mut errors);
        edges::check_cycles(&assessment, &mut errors);
        errors.extend(
            (0..assessment.items().len()).filter_map(|it| assessment.cannot_be_made_first(it)),
        );
        successions = claims::check_claims(&assessment, &mut errors);
        let failures = ids::check_displaced(&assessment, &mut errors);
        assessment = assessment.with_failures(failures);
        let failures = ids::found_twice(&assessment);
        assessment = assessment.with_failures(failures);
    }
    let is_borne = |error: &mut Diagnostic| request.lenient && error.code.is_refusal();
    warnings.splice(..0, Vec::from_iter(errors.extract_if(.., is_borne)));
    if on_error == OnBadInput::Refuse {
        refuse_any(std::mem::take(&mut errors))?;
    }
    assessment = select::postpone(assessment, &successions, in_need);
    if !assessment.is_watching() {
        let isolated = assessment.with_failures(errors.clone());
        assessment = select::narrow(isolated, &successions, request)?;
    }
    if let Some(doomed) = &request.only {
        assessment = select::single_out(assessment, &successions, doomed)?;
    }
    let consent = consent::consent(&assessment, request);
    if on_error == OnBadInput::Refuse {
        for written in request.adopt.iter().chain(&request.replace) {
            consent::named(&assessment, written)?;
        }
        for written in &request.replace_selected {
            consent::selected(&assessment, written)?;
        }
        if request.goal != Goal::Manifests && assessment.items().is_empty() {
            warnings.push(consent::owns_nothing(&assessment));
        }
        warnings.extend(select::drawn_in(&assessment, &request.machines));
        warnings.extend(
            request.replace.iter().filter_map(|key| consent::needs_no_replace(&assessment, key)),
        );
    }
    let plan = Plan {
        data: DataFolder::of(assessment.stack(), assessment.items()),
        request: request.clone(),
        with_cases: Vec::new(),
        prune_doubts: Errors::new(),
        assessment,
        successions,
        renamed,
        consent,
        errors,
        warnings,
    };
    Ok(if plan.is_watching() { plan.with_refusals_isolated() } else { plan })
}

impl Deref for Plan {
    type Target = Assessment;

    fn deref(&self) -> &Assessment {
        &self.assessment
    }
}

impl Plan {
    pub fn report(&self) -> Report {
        Report::of(self, &[], &self.warnings)
    }

    /// A warning for each part that it cannot show, and that the request is about.
    pub fn unplanned(&self) -> Errors {
        let Request { target, .. } = &self.request;
        let late = self.graph().late.iter().filter(|it| target.is_empty() || it.is_among(target));
        self.stack().scrub(late.map(Late::warning).chain(self.unmade()).collect())
    }

    fn unmade(&self) -> Option<Diagnostic> {
        let machines = Some(self.stack().scope.unmade()).filter(|it| !it.is_empty())?;
        let waiting = self.items().iter().filter(|it| it.is_postponed && it.declared.is_some());
        let waiting = Vec::from_iter(waiting.map(|it| it.key.to_string()));
        let some = |all: &[String]| match all.split_at_checked(8) {
            Some((first, rest @ [_, ..])) => {
                format!("{} and {} more", first.join(", "), rest.len())
            }
            _ => all.join(", "),
        };
        let message = format!(
            "{} cannot be planned before an apply makes {}",
            some(&waiting),
            some(machines)
        );
        (!waiting.is_empty()).then(|| Diagnostic::new(Code::Unplanned, message))
    }

    /// The machines on which something is to change, each after those whose changes it needs.
    pub fn machines_due(&self) -> Vec<String> {
        select::machines_due(self, &self.successions)
    }

    /// Why `apply` would not start.
    pub fn refusals(&self) -> Errors {
        let refusals = |index: usize| match self.data.refusal(&self[index]) {
            Some(refusal) => vec![refusal],
            None => consent::refusals(self, index, &self.consent),
        };
        let is_due = |refusal: &&Diagnostic| {
            let index = refusal.resource.as_ref().and_then(|key| self.index_of(key));
            index.is_some_and(|index| self[index].due().is_some())
        };
        let renamed = self.renamed.iter().filter(is_due).cloned();
        self.stack().scrub((0..self.items().len()).flat_map(refusals).chain(renamed).collect())
    }

    /// In a pass of `watch`, what would refuse a whole apply stops only its own resource.
    fn with_refusals_isolated(self) -> Self {
        let errors = [self.errors.clone(), self.refusals()].concat();
        Self { assessment: self.assessment.with_failures(errors).with_unreached_stalled(), ..self }
    }
}
