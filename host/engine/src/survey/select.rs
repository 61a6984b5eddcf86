//! Narrowing a run to some of its resources.

use delonix_plan::{Action, Code, Diagnostic, Errors, Key, Verdict};

use super::groups::Group;
use super::{Item, Survey};

impl Item {
    /// Whether it is this resource, or was lowered from it.
    pub fn answers_to(&self, is_meant: impl Fn(&Key) -> bool) -> bool {
        is_meant(&self.key) || self.origins().iter().any(is_meant)
    }

    pub fn origins(&self) -> &[Key] {
        let declared = self.declared.as_ref().map(|declared| &declared.origins[..]);
        declared.or(self.record.as_ref().map(|record| &record.origins[..])).unwrap_or_default()
    }
}

impl Survey {
    /// The items that a name on the command line means: one, or all that were lowered from it.
    fn meant(&self, written: &Key) -> Result<Vec<usize>, Diagnostic> {
        let is_meant = |key: &Key| key.answers_to(written);
        match self.indices(|item| item.origins().iter().any(is_meant)) {
            members if members.is_empty() => Ok(vec![self.lookup(written)?]),
            members => Ok(members),
        }
    }

    /// What must be settled before an item: its dependencies, or for a removal its dependents.
    /// After the items come nodes that stand for groups.
    fn prerequisites(&self) -> Vec<Vec<usize>> {
        let mut before: Vec<_> = self.items.iter().map(|item| item.after.clone()).collect();
        for (index, item) in self.items.iter().enumerate() {
            before[index].extend(self.displaced(index).iter().chain(&item.succeeds));
            let edges = item.record.iter().flat_map(|record| &record.edges);
            for source in edges.filter_map(|key| self.end_of_edge(key)) {
                if self.items[source].must_remove()
                    && (item.must_remove() || self.items[source].is_orphan())
                {
                    before[source].push(index);
                }
            }
        }
        for Group { staying, removed, users, past_users } in self.groups() {
            let (orphans, replaced): (Vec<_>, _) =
                removed.into_iter().partition(|&it| self.items[it].is_orphan());
            let going = past_users.iter().copied().filter(|&it| self.items[it].must_remove());
            let going = going.collect();
            for (later, earlier) in [(users, staying), (orphans, past_users), (replaced, going)] {
                let node = before.len();
                later.into_iter().for_each(|index| before[index].push(node));
                before.push(earlier);
            }
        }
        // Records that change places do so together.
        for (stored, now) in self.moves.all() {
            before[stored].push(now);
            before[now].push(stored);
        }
        before
    }

    /// Keeps the targets with their prerequisites, less the excluded and whatever needs those.
    pub fn narrow(&mut self, targets: &[Key], excluded: &[Key]) -> Result<(), Diagnostic> {
        if targets.is_empty() && excluded.is_empty() {
            return Ok(());
        }
        let before = self.prerequisites();
        let mut after = vec![Vec::new(); before.len()];
        for (index, sources) in before.iter().enumerate() {
            sources.iter().for_each(|&source| after[source].push(index));
        }
        let (wanted, unwanted) = (self.reach(targets, &before)?, self.reach(excluded, &after)?);
        self.leave_out(|index| unwanted[index] || !targets.is_empty() && !wanted[index]);
        Ok(())
    }

    /// Keeps only these for removal, and refuses if something else still depends on one.
    pub fn single_out(&mut self, doomed: &[Key]) -> Result<(), Errors> {
        let chosen = self.reach(doomed, &vec![Vec::new(); self.items.len()])?;
        let before = self.prerequisites();
        let left = |users: &Vec<usize>| users.iter().copied().find(|&user| !chosen[user]);
        let in_groups = Vec::from_iter(before[chosen.len()..].iter().map(left));
        let refuse = |index: usize| {
            let user =
                before[index].iter().find_map(|&node| match node.checked_sub(chosen.len()) {
                    Some(group) => in_groups[group],
                    None => (!chosen[node]).then_some(node),
                });
            let user = &self.items[user?].key;
            let refusal =
                self.items[index].error(Code::StillNeeded, format!("is still needed by {user}"));
            Some(refusal.help(format!("delete {user} first, or `forget` it")))
        };
        let refusals: Errors =
            (0..chosen.len()).filter(|&index| chosen[index]).filter_map(refuse).collect();
        self.leave_out(|index| !chosen[index]);
        if refusals.is_empty() { Ok(()) } else { Err(refusals) }
    }

    fn reach(&self, written: &[Key], edges: &[Vec<usize>]) -> Result<Vec<bool>, Diagnostic> {
        let (mut reached, mut unvisited) = (vec![false; edges.len()], Vec::new());
        for key in written {
            unvisited.extend(
                self.meant(key)?.into_iter().map(|at| self.items[at].moved_to.unwrap_or(at)),
            );
        }
        while let Some(index) = unvisited.pop() {
            if !std::mem::replace(&mut reached[index], true) {
                unvisited.extend(&edges[index]);
            }
        }
        Ok(reached)
    }

    fn leave_out(&mut self, is_out: impl Fn(usize) -> bool) {
        for (_, item) in self.items.iter_mut().enumerate().filter(|(index, _)| is_out(*index)) {
            (item.left_out, item.problem, item.verdict) = (true, None, Verdict::new(Action::Noop));
        }
    }

    /// Sets the machine against what was last applied, for all or for one Kind.
    pub async fn compare_with_state(&mut self, kind: Option<&str>) {
        self.upgrade().await;
        for item in &mut self.items {
            item.left_out = kind.is_some_and(|kind| !item.answers_to(|key| key.kind == kind));
            item.wanted.fields =
                item.record.as_ref().map(|record| record.written()).unwrap_or_default();
            if item.kind.is_none() && !item.left_out {
                item.give_up(
                    item.error(
                        Code::UnknownKind,
                        "cannot be read: its Kind is no longer in kinds/",
                    ),
                );
            }
        }
        self.depth = super::Depth::Machine;
        self.observe(&self.indices(|item| !item.left_out)).await;
    }
}
