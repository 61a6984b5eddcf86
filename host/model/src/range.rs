//! Ranges that a resource needs for itself alone, such as a subnet or a port.

use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Range {
    /// Ranges in different spaces never overlap.
    pub space: String,
    pub first: u64,
    pub last: u64,
    /// Such as "the port 80".
    pub label: String,
}

impl Range {
    pub fn overlaps(&self, other: &Self) -> bool {
        self.space == other.space && self.first <= other.last && other.first <= self.last
    }
}

/// Pairs of overlapping ranges whose holders differ: at least one, if any two overlap so.
pub fn overlaps(mut held: Vec<(usize, &Range)>) -> Vec<[(usize, &Range); 2]> {
    held.sort_by_key(|(holder, range)| (&range.space, range.first, *holder));
    let (mut pairs, mut furthest) = (Vec::new(), None::<(usize, &Range)>);
    for (holder, range) in held {
        match furthest {
            Some(before) if before.1.overlaps(range) => {
                pairs.extend((before.0 != holder).then_some([before, (holder, range)]));
                furthest = Some(if range.last > before.1.last { (holder, range) } else { before });
            }
            _ => furthest = Some((holder, range)),
        }
    }
    pairs
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(crate::testing::seeded())]

        #[test]
        fn an_overlap_is_found_just_when_there_is_one(
            drawn in prop::collection::vec((0..3usize, 0..2u8, 0..40u64, 0..8u64), 0..7)
        ) {
            let range = |&(holder, space, first, length): &(usize, u8, u64, u64)| {
                (holder, Range { space: space.to_string(), first, last: first + length, label: "".into() })
            };
            let held: Vec<_> = drawn.iter().map(range).collect();
            let clash = held.iter().any(|a| held.iter().any(|b| a.0 != b.0 && a.1.overlaps(&b.1)));
            let found = overlaps(held.iter().map(|(holder, range)| (*holder, range)).collect());
            prop_assert_eq!(!found.is_empty(), clash);
        }
    }
}
