//! Laying a small graph out in columns, with what is needed to the left of what needs it.

use std::collections::{BTreeMap, BTreeSet};

/// The room that a box takes in its column, and that a line takes on its way through one.
pub const BOX_ROOM: f64 = 58.0;
const LINE_ROOM: f64 = 14.0;
const SWEEPS: usize = 8;

/// A node, and a column: its own, or a later one that its lines pass through.
pub type Slot = (usize, usize);

#[derive(Default)]
pub struct GraphLayout {
    /// Of each node that has an edge.
    pub columns: BTreeMap<usize, usize>,
    /// Of the middle of each slot.
    pub heights: BTreeMap<Slot, f64>,
    /// Each from one column to the next.
    pub links: BTreeSet<(Slot, Slot)>,
}

impl GraphLayout {
    /// `needs` has, for each node, the places of those that it depends on.
    pub fn of(needs: &[&[usize]]) -> Self {
        let (edges, mut layout) = (essential_edges(needs), Self::default());
        for &(from, to) in &edges {
            let least = *layout.columns.entry(from).or_default() + 1;
            let column = layout.columns.entry(to).or_default();
            *column = least.max(*column);
        }
        // What needs nothing moves right, up to the first that needs it.
        for &(node, _) in edges.iter().filter(|edge| edges.iter().all(|it| it.1 != edge.0)) {
            layout.pull_right(node, &edges);
        }
        for &(from, to) in &edges {
            let (first, last) = (layout.column(from), layout.column(to));
            let slot = |column| (if column == last { to } else { from }, column);
            layout.links.extend((first..last).map(|column| (slot(column), slot(column + 1))));
        }
        let slots = layout.links.iter().flat_map(|&(from, to)| [(from, 0.0), (to, 0.0)]);
        layout.heights = slots.collect();
        for sweep in 0..SWEEPS {
            let width = layout.width();
            for step in 0..width {
                layout.settle(if sweep % 2 == 0 { step } else { width - 1 - step });
            }
        }
        let tops = layout.heights.iter().map(|(&slot, y)| y - layout.room(slot) / 2.0);
        let top = tops.fold(f64::MAX, f64::min);
        layout.heights.values_mut().for_each(|y| *y = (*y - top).round());
        layout
    }

    pub fn width(&self) -> usize {
        self.columns.values().max().map_or(0, |last| last + 1)
    }

    pub fn height(&self) -> f64 {
        self.heights.iter().map(|(&slot, y)| y + self.room(slot) / 2.0).fold(0.0, f64::max)
    }

    pub fn y(&self, slot: Slot) -> f64 {
        self.heights.get(&slot).copied().unwrap_or_default()
    }

    pub fn is_box(&self, (node, column): Slot) -> bool {
        self.column(node) == column
    }

    fn column(&self, node: usize) -> usize {
        self.columns.get(&node).copied().unwrap_or_default()
    }

    fn room(&self, slot: Slot) -> f64 {
        if self.is_box(slot) { BOX_ROOM } else { LINE_ROOM }
    }

    fn pull_right(&mut self, node: usize, edges: &[(usize, usize)]) {
        let users = edges.iter().filter(|edge| edge.0 == node).map(|edge| self.column(edge.1));
        if let Some(first) = users.min() {
            self.columns.insert(node, first.saturating_sub(1));
        }
    }

    /// Puts a column's slots as near to their neighbours as they can be without overlapping.
    fn settle(&mut self, column: usize) {
        let mut pulls = BTreeMap::<Slot, (f64, f64)>::new();
        let ends = self.links.iter().flat_map(|&(from, to)| [(from, to), (to, from)]);
        for (slot, other) in ends.filter(|(slot, _)| slot.1 == column) {
            let (sum, count) = pulls.entry(slot).or_default();
            (*sum, *count) = (*sum + self.y(other), *count + 1.0);
        }
        let mut wishes = Vec::from_iter(pulls.iter().map(|(&slot, it)| (slot, it.0 / it.1)));
        wishes.sort_by(|a, b| a.1.total_cmp(&b.1));
        // The mean of two layouts without overlap, one pushed down and one up, has none either.
        let (mut floor, mut ceiling) = (f64::MIN, f64::MAX);
        for &(slot, wish) in &wishes {
            let y = wish.max(floor + self.room(slot) / 2.0);
            floor = y + self.room(slot) / 2.0;
            self.heights.insert(slot, y);
        }
        for &(slot, wish) in wishes.iter().rev() {
            let y = wish.min(ceiling - self.room(slot) / 2.0);
            ceiling = y - self.room(slot) / 2.0;
            self.heights.insert(slot, self.y(slot).midpoint(y));
        }
    }
}

/// From what is needed to what needs it, with those into a node before those out of it. An edge
/// that others imply is left out, and so is one that would close a cycle.
fn essential_edges(needs: &[&[usize]]) -> Vec<(usize, usize)> {
    let mut waiting = BTreeMap::from_iter(needs.iter().enumerate());
    let (mut ancestors, mut edges) = (BTreeMap::<usize, BTreeSet<usize>>::new(), Vec::new());
    loop {
        let ready = waiting.iter().find(|(_, all)| all.iter().all(|it| ancestors.contains_key(it)));
        let Some((&node, &all)) = ready.or(waiting.first_key_value()) else { return edges };
        waiting.remove(&node);
        let near = BTreeSet::from_iter(all.iter().copied().filter(|it| ancestors.contains_key(it)));
        let far =
            BTreeSet::from_iter(near.iter().flat_map(|it| ancestors.get(it)).flatten().copied());
        edges.extend(near.difference(&far).map(|&from| (from, node)));
        ancestors.insert(node, &near | &far);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn implied_edges_and_cycles_are_left_out() {
        assert_eq!(essential_edges(&[&[1, 2], &[2], &[]]), [(2, 1), (1, 0)]);
        assert_eq!(essential_edges(&[&[1], &[0], &[2]]), [(0, 1)]);
    }

    #[test]
    fn every_edge_leads_right_and_nothing_overlaps() {
        for seed in 1..30 {
            let needs_of = |node: usize| {
                Vec::from_iter(
                    (0..30).filter(|it| (node * 31 + it * 17 + node * it) * seed % 53 < 3),
                )
            };
            let needs = Vec::from_iter((0..30).map(needs_of));
            let needs = Vec::from_iter(needs.iter().map(Vec::as_slice));
            let (layout, edges) = (GraphLayout::of(&needs), essential_edges(&needs));
            assert!(!edges.is_empty());
            assert!(edges.iter().all(|&(from, to)| layout.column(from) < layout.column(to)));
            for (&one, y) in &layout.heights {
                for &other in layout.heights.keys().filter(|it| it.1 == one.1 && **it != one) {
                    let room = layout.room(one).midpoint(layout.room(other));
                    assert!((y - layout.y(other)).abs() >= room - 1.0, "seed {seed}");
                }
            }
        }
    }
}
