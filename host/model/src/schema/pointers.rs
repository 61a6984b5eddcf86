//! A set of JSON Pointers, each of which stands for all that is below it too.

use std::borrow::Cow;
use std::collections::BTreeSet;
use std::ops::Bound;

pub(super) struct Pointers<'a>(BTreeSet<Cow<'a, str>>);

impl<'a> Pointers<'a> {
    pub fn new(pointers: &'a [String]) -> Self {
        Self(pointers.iter().map(Cow::from).collect())
    }

    pub fn covers(&self, pointer: &str) -> bool {
        !self.0.is_empty() && upwards(pointer).any(|ancestor| self.0.contains(ancestor))
    }

    pub fn any_below(&self, pointer: &str) -> bool {
        self.below(pointer).next().is_some()
    }

    /// Makes what holds at or below `from` hold for `to` as well.
    pub fn follow_rename(&mut self, from: &str, to: &str) {
        let affected = self.0.get(from).into_iter().chain(self.below(from));
        let moved: Vec<_> = affected.map(|old| format!("{to}{}", &old[from.len()..])).collect();
        self.0.extend(moved.into_iter().map(Cow::from));
    }

    fn below(&self, pointer: &str) -> impl Iterator<Item = &Cow<'a, str>> {
        let prefix = format!("{pointer}/");
        let from = self.0.range::<str, _>((Bound::Included(prefix.as_str()), Bound::Unbounded));
        from.take_while(move |next| next.starts_with(&prefix))
    }
}

/// `pointer`, then each of its ancestors.
pub(super) fn upwards(pointer: &str) -> impl Iterator<Item = &str> {
    std::iter::successors(Some(pointer), |pointer| Some(pointer.rsplit_once('/')?.0))
}
