//! Edits that look like a rename of data, with no `movedFrom`. Nothing is guessed, so they are
//! pointed out or refused.

use std::collections::HashMap;

use delonix_model::{Code, Errors};
use delonix_plan::Action;

use crate::assess::{Assessment, Item};

/// Data goes by its name, so it cannot follow its entry to another index.
pub fn check_shifted_data(assessment: &Assessment, errors: &mut Errors) {
    let entry = |item: &Item| item.declared.as_ref()?.entry;
    let was = |item: &Item| item.record.as_ref()?.entry.filter(|&it| Some(it) != entry(item));
    let mut left = HashMap::<_, Vec<_>>::new();
    for item in assessment.items() {
        was(item).into_iter().for_each(|was| left.entry(was).or_default().push(item));
    }
    for item in assessment.items().iter().filter(|it| it.record.is_none() || was(it).is_some()) {
        let mut others = entry(item).and_then(|entry| left.get(&entry)).into_iter().flatten();
        let is_holder = |it: &&&Item| it.key.kind == item.key.kind && item.is_in_a_list_with(it);
        let Some(holder) = others.find(is_holder) else { continue };
        let problem = format!("is now for the entry whose data is in {}", holder.key);
        errors.push(item.error(Code::WouldLoseData, problem).help(
            "the list has shifted; keep each entry's index by making it a map, as in \
                 `forEach: { '0': ann, '2': cat }`",
        ));
    }
}

/// `watch --prune` would hand out the new, empty resource long before it came to the orphan.
pub async fn check_renamed_data(
    assessment: &Assessment,
    errors: &mut Errors,
    warnings: &mut Errors,
) {
    // `apply --prune` refuses the orphan itself, and under the operator its deletion names it.
    if assessment.stack().scope.serves_strangers
        || assessment.graph().prune && !assessment.is_watching()
    {
        return;
    }
    let keeps_data = |item: &Item| item.kind.as_ref().is_some_and(|kind| kind.keeps_data());
    let orphans =
        assessment.indices(|item| item.is_orphan() && item.record.is_some() && keeps_data(item));
    let mut twins = HashMap::new();
    for old in orphans {
        let (key, Some(record)) = (&assessment[old].key, &assessment[old].record) else { continue };
        twins.insert((key.kind.clone(), record.written().text().to_owned()), old);
    }
    let is_new =
        |it: &Item| it.verdict.action == Action::Create && it.record.is_none() && keeps_data(it);
    for new in assessment.indices(is_new) {
        let item = &assessment[new];
        let print = (item.key.kind.clone(), item.wanted.fields.text().to_owned());
        let Some(&old) = twins.get(&print) else { continue };
        let seen = assessment.actual(vec![(old, assessment.target(old))]).await;
        if !matches!(&seen[..], [(_, Ok(Some(found)))] if found.remarks.loss.is_some()) {
            continue;
        }
        let old = &assessment[old].key;
        let problem = format!("would begin anew, without what {old} holds");
        let doubt = item.error(Code::WouldLoseData, problem).help(format!(
            "if it was renamed, set `metadata.movedFrom: {old}`; if not, `delete` or `forget` {old}"
        ));
        if assessment.graph().prune { errors.push(doubt) } else { warnings.push(doubt) }
    }
}
