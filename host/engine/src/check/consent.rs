//! What the request allows, and what it leaves to be refused.

use std::collections::BTreeSet;

use delonix_model::{Code, Diagnostic, Errors, Key, Remedy, Selector};
use delonix_plan::{Action, Consent};

use crate::assess::{Assessment, Item};
use crate::request::Request;

pub fn consent(assessment: &Assessment, request: &Request) -> Consent {
    let keys = |written: &[Key]| {
        let found = written.iter().flat_map(|written| named(assessment, written)).flatten();
        found.map(|index| assessment[index].key.clone()).collect()
    };
    let selected =
        request.replace_selected.iter().flat_map(|it| selected(assessment, it)).flatten();
    Consent {
        adopt_all: request.adopt_all,
        adopt: keys(&request.adopt),
        replace: keys(&request.replace),
        selected: selected.map(|index| assessment[index].key.clone()).collect(),
        delete: &named_for_removal(assessment) | &keys(&request.delete),
        flags: assessment.stack().flags.clone(),
    }
}

/// The items that a consent is for: a resource, or the members of an instance.
pub fn named(assessment: &Assessment, written: &Key) -> Result<Vec<usize>, Diagnostic> {
    let copies = assessment.graph().copies(written, None);
    match (assessment.graph().instances.find(written), assessment.lookup(written)) {
        _ if !copies.is_empty() => Ok(copies),
        (Some((_, members)), _) => Ok(members.into()),
        (None, Err(_)) if assessment.graph().may_come(written) => Ok(Vec::new()),
        (None, found) => Ok(vec![found?]),
    }
}

pub fn selected(assessment: &Assessment, written: &str) -> Result<Vec<usize>, Diagnostic> {
    let usage = |problem| Diagnostic::new(Code::Usage, problem);
    let selector: Selector = written.parse().map_err(usage)?;
    let found =
        assessment.indices(|it| it.declared.is_some() && selector.matches(&it.metadata().labels));
    match found.is_empty() && !assessment.graph().is_partial() {
        true => Err(usage(format!("no resource has the labels `{written}`"))),
        false => Ok(found),
    }
}

/// `--replace` allows a replace, and does not force one as Terraform's does.
pub fn needs_no_replace(assessment: &Assessment, key: &Key) -> Option<Diagnostic> {
    let item = &assessment[assessment.lookup(key).ok()?];
    let key = &item.key;
    let is_idle = item.verdict.action == Action::Noop
        && item.after.iter().all(|&it| assessment[it].lasting().is_some());
    let warning = Diagnostic::about(key, Code::Usage, "has not changed, so --replace does nothing");
    let removes = item.kind.as_ref().is_some_and(|it| it.facts().reach().limit().is_none());
    let help = match removes {
        true => format!("to make it again, `delete {key}` and apply"),
        false => {
            format!("its Kind removes nothing; to apply it afresh, `forget {key}` and apply")
        }
    };
    is_idle.then(|| warning.help(help))
}

pub fn owns_nothing(assessment: &Assessment) -> Diagnostic {
    let warning = Diagnostic::new(
        Code::EmptyStack,
        format!("the stack `{}` owns nothing", assessment.stack().name),
    );
    let others: BTreeSet<_> =
        assessment.graph().other_stacks.values().map(String::as_str).collect();
    match others.is_empty() {
        true => warning.help("is this the project's directory? -C names another"),
        false => warning
            .help(format!("--stack or --env picks one of: {}", Vec::from_iter(others).join(", "))),
    }
}

/// The orphans that someone has asked to remove: by `destroy` or `delete`, or by deleting the
/// object that declared them to the operator.
fn named_for_removal(assessment: &Assessment) -> BTreeSet<Key> {
    if assessment.graph().any_given && !assessment.stack().scope.serves_strangers {
        return BTreeSet::new();
    }
    let declared = assessment.items().iter().filter(|item| item.declared.is_some());
    let sources = BTreeSet::from_iter(declared.filter_map(|item| item.origins().last()));
    let is_named = |item: &&Item| {
        item.is_orphan() && item.origins().last().is_none_or(|it| !sources.contains(it))
    };
    assessment.items().iter().filter(is_named).map(|item| item.key.clone()).collect()
}

/// What `apply` would refuse of one item.
pub fn refusals(assessment: &Assessment, index: usize, consent: &Consent) -> Errors {
    let item = &assessment[index];
    let mut refusals = consent.refusals(&item.key, &item.verdict, &item.lifecycle());
    let holder = assessment.displaced(index).map(|holder| &assessment[holder]);
    if let Some(holder) = holder.filter(|holder| holder.verdict.action == Action::Orphan) {
        let problem = format!("needs the place of {}, which is no longer declared", holder.key);
        let refusal = Diagnostic::about(&item.key, Code::NeedsPrune, problem);
        refusals.push(match assessment.graph().prune {
            true => refusal.help("its Kind cannot remove it; `forget` it"),
            false => refusal.advise(Remedy::CommandLine, "to remove it, add `--prune`"),
        });
    }
    if refusals.is_empty() && item.verdict.action == Action::Replace {
        refusals.extend(loss_of_machine(assessment, item, consent));
    }
    refusals.into_iter().map(|refusal| item.locate(refusal)).collect()
}

/// To replace what makes a machine loses all that is on it.
fn loss_of_machine(assessment: &Assessment, maker: &Item, consent: &Consent) -> Option<Diagnostic> {
    assessment.stack().scope.machines.as_ref()?;
    let key = &maker.key;
    let is_resident = |it: &&Item| {
        it.record.is_some()
            && it.kind.as_ref().is_some_and(|kind| kind.is_away && kind.awaits.contains(key))
    };
    let residents = Vec::from_iter(assessment.items().iter().filter(is_resident));
    if let Some(protected) = residents.iter().find(|it| it.lifecycle().protect) {
        let problem =
            format!("would be replaced, and {} on its machine is protected", protected.key);
        let help = "to allow it, apply that document with `lifecycle: { protect: false }` first";
        return Some(
            Diagnostic::about(key, Code::Protected, problem).advise(Remedy::Unprotect, help),
        );
    }
    let machine = residents.first()?.key.machine().filter(|_| !consent.names(key))?;
    let refusal = Diagnostic::about(
        key,
        Code::NeedsReplace,
        format!("must be replaced, which loses all that is on {machine}"),
    );
    Some(refusal.advise(Remedy::Replace, format!("to allow that, add `--replace {key}`")))
}
