//! Edits that look like a rename of data, with no `movedFrom`. Nothing is guessed, so they are
//! pointed out or refused.

use std::collections::{BTreeSet, HashMap};

use delonix_model::{Code, Errors, Key, Packed};
use delonix_plan::Action;

use crate::assess::{Assessment, Item};

/// Data goes by its name, so it cannot follow its entry to another index.
pub fn check_shifted_data(assessment: &Assessment, errors: &mut Errors) {
    let entry = |item: &Item| item.declared.as_ref()?.entry;
    let was = |item: &Item| {
        let has_data = item.kind.as_ref()?.keeps_data();
        item.record.as_ref()?.entry.filter(|&it| has_data && Some(it) != entry(item))
    };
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

/// The most old names that a hint offers.
const OFFERED: usize = 4;

/// Refused where a user of the old resource would be handed the new, empty one. `watch --prune` would
/// do that long before it came to the orphan.
pub async fn check_renamed_data(
    assessment: &Assessment,
    refusals: &mut Errors,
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
    let is_new =
        |it: &Item| it.verdict.action == Action::Create && it.record.is_none() && keeps_data(it);
    let new = assessment.indices(is_new);
    if orphans.is_empty() || new.is_empty() {
        return;
    }
    let twins = Twins::of(assessment, orphans.iter().copied());
    // By a new resource, its twins that its users had before.
    let mut replaced = HashMap::<usize, BTreeSet<usize>>::new();
    for user in assessment.items() {
        let edges = user.record.iter().flat_map(|record| &record.edges);
        let used = edges.filter_map(|key| assessment.index_of(key));
        let used = Twins::of(assessment, used.filter(|it| orphans.binary_search(it).is_ok()));
        for &source in user.after.iter().filter(|it| new.binary_search(it).is_ok()) {
            replaced.entry(source).or_default().extend(used.like(&assessment[source]));
        }
    }
    for new in new {
        let item = &assessment[new];
        let replaced = replaced.remove(&new).filter(|it| !it.is_empty());
        let is_refused = replaced.is_some() || assessment.graph().prune;
        let suspects = replaced.unwrap_or_else(|| twins.like(item).collect());
        let targets = suspects.into_iter().take(OFFERED).map(|it| (it, assessment.target(it)));
        let mut holders = assessment.actual(targets.collect()).await;
        holders.retain(|(_, seen)| matches!(seen, Ok(Some(found)) if found.remarks.loss.is_some()));
        let (old, remedy) = match &holders[..] {
            [] => continue,
            [(old, _)] => (assessment[*old].key.to_string(), move_from(&assessment[*old], item)),
            several => {
                let names = several.iter().map(|(old, _)| assessment[*old].key.to_string());
                (Vec::from_iter(names).join(" or "), "`metadata.movedFrom` to its old name".into())
            }
        };
        let problem = format!("would begin anew, without what {old} holds");
        let doubt = item.error(Code::WouldLoseData, problem).help(format!(
            "if it was renamed, set {remedy}; if not, keep the old document for one more apply, or `forget` it"
        ));
        if is_refused { refusals.push(doubt) } else { warnings.push(doubt) }
    }
}

/// What to write, and where: a member has no document of its own.
fn move_from(old: &Item, new: &Item) -> String {
    let renamed = |(was, is): &(&Key, &Key)| was != is && was.kind == is.kind;
    let is_member = new.declared.as_ref().is_some_and(|it| it.instance.is_some());
    match old.origins().iter().zip(new.origins()).rfind(renamed).filter(|_| is_member) {
        Some((was, is)) => format!("`metadata.movedFrom: {was}` on {is}"),
        None => format!("`metadata.movedFrom: {}`", old.key),
    }
}

/// Orphans by their Kind and fields.
struct Twins(HashMap<(String, Packed), Vec<usize>>);

impl Twins {
    fn of(assessment: &Assessment, orphans: impl Iterator<Item = usize>) -> Self {
        let mut twins = HashMap::<_, Vec<_>>::new();
        for old in orphans {
            let (key, Some(record)) = (&assessment[old].key, &assessment[old].record) else {
                continue;
            };
            twins.entry((key.kind.clone(), record.written())).or_default().push(old);
        }
        Self(twins)
    }

    fn like(&self, new: &Item) -> impl Iterator<Item = usize> {
        let twins = self.0.get(&(new.key.kind.clone(), new.wanted.fields.clone()));
        twins.into_iter().flatten().copied().take(OFFERED)
    }
}
