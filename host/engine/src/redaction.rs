//! A diff as people may see it: a sensitive value hides itself, and nothing beside it.

use std::collections::BTreeSet;

use delonix_expr::child_pointer;
use delonix_model::{Packed, Record, Scrubber, within};
use delonix_plan::Diff;
use serde::Serialize;
use serde_json::Value;

use crate::assess::Item;

#[derive(Clone, Debug)]
pub struct ShownDiff {
    pub field: String,
    pub from: Shown,
    pub to: Shown,
    pub hot: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub enum Shown {
    Unset,
    Value(Value),
    Sensitive,
    /// Known only after apply.
    Unknown,
}

pub(crate) struct Redactor<'a> {
    pub item: &'a Item,
    pub scrubber: &'a Scrubber,
}

impl Redactor<'_> {
    /// A list that holds a secret is shown by those of its parts that differ.
    pub fn show(&self, diff: &Diff) -> Vec<ShownDiff> {
        let mut shown = Vec::new();
        let earlier = &self.item.was_sensitive;
        let can_split = self.are_found(diff, diff.from.as_ref(), earlier, &[])
            && self.are_found(diff, diff.to.as_ref(), &self.item.sensitive, &self.item.unknown);
        self.walk(diff, can_split, &mut shown);
        if shown.is_empty() {
            self.walk(diff, false, &mut shown);
        }
        shown
    }

    fn walk(&self, diff: &Diff, can_split: bool, shown: &mut Vec<ShownDiff>) {
        let is_marked = self.is_marked(diff);
        let is_hidden = |value: &Value| is_marked || self.scrubber.finds_in(value);
        let is_whole = !can_split
            || diff.private
            || self.pointers().any(|at| within(&diff.pointer, at))
            || !diff.from.iter().chain(&diff.to).any(is_hidden);
        if let Some(parts) = self.parts(diff).filter(|_| !is_whole) {
            return parts.iter().for_each(|part| self.walk(part, true, shown));
        }
        let show = |value: &Option<Value>| match value {
            None => Shown::Unset,
            Some(value) if is_hidden(value) => Shown::Sensitive,
            Some(value) => Shown::Value(value.clone()),
        };
        let to = if diff.unknown && !is_marked { Shown::Unknown } else { show(&diff.to) };
        let from =
            if diff.private && diff.from.is_some() { Shown::Sensitive } else { show(&diff.from) };
        shown.push(ShownDiff { field: diff.field.clone(), from, to, hot: diff.hot });
    }

    fn pointers(&self) -> impl Iterator<Item = &String> {
        self.item.sensitive.iter().chain(&self.item.was_sensitive)
    }

    /// Whether the schema or a secret's flow says that it is sensitive, or holds something that is.
    fn is_marked(&self, diff: &Diff) -> bool {
        let overlaps = |at: &String| within(at, &diff.pointer) || within(&diff.pointer, at);
        // A change of `lifecycle` has no place in the spec.
        !diff.pointer.is_empty() && (diff.sensitive || self.pointers().any(overlaps))
    }

    /// Whether each secret in a value can be told by its text. A Kind or a server may have moved it
    /// from where its pointer says.
    fn are_found(
        &self,
        diff: &Diff,
        value: Option<&Value>,
        at: &[String],
        unknown: &[String],
    ) -> bool {
        let inside = at.iter().filter(|at| within(at, &diff.pointer) && !unknown.contains(at));
        let count = BTreeSet::from_iter(inside).len();
        count == 0 || value.is_none_or(|value| self.count_found(value) + self.set_apart() >= count)
    }

    fn count_found(&self, value: &Value) -> usize {
        count_leaves(value, &|leaf| self.scrubber.finds_in(leaf))
    }

    /// How many values its Kind has put in fields that are for secrets.
    fn set_apart(&self) -> usize {
        let Some(kind) = &self.item.kind else { return 0 };
        let count = |fields: Packed| {
            let fields = fields.to_value();
            let marked = delonix_manifest::marked_pointers(&fields, kind.schema.marks());
            marked
                .iter()
                .filter_map(|at| fields.pointer(at))
                .map(|value| count_leaves(value, &|_| true))
                .sum()
        };
        let written = self.item.record.as_deref().map(Record::written).unwrap_or_default();
        usize::max(count(written), count(self.item.wanted.fields.clone()))
    }

    /// The items or keys that differ. `None` unless both sides are lists, or both maps.
    fn parts(&self, diff: &Diff) -> Option<Vec<Diff>> {
        let sides = || diff.from.iter().chain(&diff.to);
        let steps: Vec<(String, String)> = if sides().all(Value::is_array) {
            let length = sides().filter_map(Value::as_array).map(Vec::len).max()?;
            (0..length).map(|at| (at.to_string(), format!("[{at}]"))).collect()
        } else if sides().all(Value::is_object) {
            let keys = sides().filter_map(Value::as_object).flat_map(|map| map.keys());
            let keys = BTreeSet::from_iter(keys);
            if keys.iter().any(|key| self.scrubber.finds(key)) {
                return None;
            }
            keys.into_iter().map(|key| (key.clone(), format!(".{key}"))).collect()
        } else {
            return None;
        };
        let marks = self.item.kind.as_ref()?.schema.marks().at(&diff.pointer);
        let part = |(key, step): (String, String)| {
            let inner =
                |side: &Option<Value>| side.as_ref()?.pointer(&child_pointer("", &key)).cloned();
            let pointer = child_pointer(&diff.pointer, &key);
            let is_open = |at: &String| within(at, &pointer) || within(&pointer, at);
            Diff {
                field: format!("{}{step}", diff.field),
                from: inner(&diff.from),
                to: inner(&diff.to),
                hot: diff.hot,
                unknown: diff.unknown && self.item.unknown.iter().any(is_open),
                sensitive: marks.child(&key).holds_sensitive(),
                private: false,
                pointer,
            }
        };
        let differing = steps.into_iter().map(part).filter(|it| it.unknown || it.from != it.to);
        (!marks.sensitive).then(|| differing.collect())
    }
}

fn count_leaves(value: &Value, counts: &dyn Fn(&Value) -> bool) -> usize {
    match value {
        Value::Array(items) => items.iter().map(|it| count_leaves(it, counts)).sum(),
        Value::Object(map) => map.values().map(|it| count_leaves(it, counts)).sum(),
        leaf => counts(leaf).into(),
    }
}
