//! `forEach` and `when`: which copies of a document there are.

use std::borrow::Cow;
use std::collections::BTreeSet;

use delonix_expr::{
    Condition, Output, Reference, Resolved, Segment, child_pointer, follow, suggest,
};
use delonix_model::{Code, Diagnostic, Errors, ROOTS};
use serde_json::Value;

use crate::expand::Expander;
use crate::raw::Raw;

/// An entry of `forEach`. There may be millions, and the map that `${each}` is takes ten times more.
pub(crate) struct Each {
    key: Value,
    value: Value,
}

impl Each {
    pub fn to_value(&self) -> Value {
        [("key", self.key.clone()), ("value", self.value.clone())].into_iter().collect()
    }

    /// Says that an error is this entry's.
    pub fn blame(&self, error: Diagnostic) -> Diagnostic {
        let entry = match &self.key {
            Value::String(key) => format!("`{key}`"),
            index => format!("at index {index}"),
        };
        Diagnostic {
            message: format!("{} (in the `forEach` entry {entry})", error.message),
            ..error
        }
    }
}

/// What the items of a Stack say of their own copies.
#[derive(Default)]
pub(crate) struct Items {
    /// Pointers to those that have a `forEach`.
    pub loops: Vec<String>,
    /// Pointers to the others that have a `when`, with whether it holds in each copy of the Stack.
    conditions: Vec<(String, Vec<bool>)>,
}

impl Items {
    /// Settles the conditions in one copy's spec. An item that is dropped keeps its place, so that
    /// errors still point at the right one.
    pub fn settle(&self, spec: &mut Value, copy: usize) {
        for (pointer, holds) in &self.conditions {
            match (spec.pointer_mut(pointer), holds[copy]) {
                (Some(item), true) => item["when"] = true.into(),
                (Some(item), false) => *item = serde_json::json!({ "name": "-", "when": false }),
                (None, _) => {}
            }
        }
    }
}

impl Expander<'_> {
    /// Takes `forEach` and `when` out of the document, and gives what `${each}` is for each copy
    /// that is to be made.
    pub fn copies(&self, body: &mut Value, raw: &Raw) -> Result<Vec<Option<Each>>, Errors> {
        let mut metadata = body.get_mut("metadata").and_then(Value::as_object_mut);
        let [entries, when] = ["forEach", "when"]
            .map(|key| metadata.as_mut()?.remove(key).filter(|it| !it.is_null()));
        let mut copies = match entries {
            Some(entries) => self.entries(entries, raw)?,
            None => vec![None],
        };
        if let Some(when) = when {
            let mut holds = self.decide(&when, &copies, raw, "/metadata/when")?.into_iter();
            copies.retain(|_| holds.next() == Some(true));
        }
        Ok(copies)
    }

    /// For a Stack, whose spec is a map of lists of items.
    pub fn items(&self, spec: &Value, copies: &[Option<Each>], raw: &Raw) -> Result<Items, Errors> {
        let mut found = Items::default();
        for (group, items) in spec.as_object().into_iter().flatten() {
            for (index, item) in items.as_array().into_iter().flatten().enumerate() {
                let pointer = format!("{}/{index}", child_pointer("", group));
                if !item["forEach"].is_null() {
                    found.loops.push(pointer);
                } else if !item["when"].is_null() {
                    let at = format!("/spec{pointer}/when");
                    found.conditions.push((pointer, self.decide(&item["when"], copies, raw, &at)?));
                }
            }
        }
        Ok(found)
    }

    /// Whether the condition at `at` holds, for each copy.
    fn decide(
        &self,
        when: &Value,
        copies: &[Option<Each>],
        raw: &Raw,
        at: &str,
    ) -> Result<Vec<bool>, Diagnostic> {
        let bad = |problem| {
            Diagnostic::new(Code::BadValue, format!("`when`: {problem}")).at(raw.origin.value(at))
        };
        let condition = match when {
            Value::Bool(holds) => return Ok(vec![*holds; copies.len()]),
            Value::String(text) => Condition::parse(text, ROOTS).map_err(bad)?,
            _ => return Err(bad("it must be a condition, or true or false".into())),
        };
        // A slip behind an `and` or an `or` must not wait for the day that it is reached.
        for reference in condition.references().into_iter().filter(|it| it.root == "var") {
            if let Some(Segment::Field(name)) = reference.path.first() {
                self.scope.vars.get(name).map(drop).or_else(|problem| {
                    self.scope.vars.nearest(name).map_or(Ok(()), |_| Err(bad(problem)))
                })?;
            }
        }
        let holds = |copy: &Option<Each>| {
            let each = copy.as_ref().map(Each::to_value);
            condition.evaluate(&mut |reference| match self.resolve(reference, each.as_ref(), raw) {
                Ok(Resolved::Value(value)) => Ok(Cow::Owned(value)),
                Ok(_) => Err(format!(
                    "{reference} is sensitive or known only later, so a condition cannot use it"
                )),
                // An entry that lacks a field is unset there, which a condition may ask about.
                Err(_) if in_value(reference).is_some() => Ok(Cow::default()),
                Err(problem) => Err(problem),
            })
        };
        let holds = copies.iter().map(|copy| {
            holds(copy)
                .map_err(|problem| copy.iter().fold(bad(problem), |error, it| it.blame(error)))
        });
        let holds: Vec<_> = holds.collect::<Result<_, _>>()?;
        let drops_all = !holds.contains(&true);
        let slip = |reference| slip(reference, copies, drops_all);
        condition.references().into_iter().find_map(slip).map_or(Ok(holds), |slip| Err(bad(slip)))
    }

    /// How many copies `copies` will give at least, found without making them.
    pub fn fewest_copies(&self, raw: &Raw) -> usize {
        let count = |entries: &Value| match entries {
            Value::Null => 1,
            Value::Array(list) => list.len(),
            Value::Object(map) => map.len(),
            _ => 0,
        };
        if !raw.may_repeat {
            return 1;
        }
        let metadata = &raw.body()["metadata"];
        match &metadata["forEach"] {
            _ if !metadata["when"].is_null() => 0,
            reference @ Value::String(_) => {
                let mut entries = reference.clone();
                self.fill(&mut entries, None, raw, "", Output::Text).map_or(0, |()| count(&entries))
            }
            entries => count(entries),
        }
    }

    fn entries(&self, mut entries: Value, raw: &Raw) -> Result<Vec<Option<Each>>, Errors> {
        let at = "/metadata/forEach";
        self.fill(&mut entries, None, raw, at, Output::Text)?;
        let each = |key: Value, value| Some(Each { key, value });
        match entries {
            Value::Object(map) => {
                Ok(map.into_iter().map(|(key, it)| each(key.into(), it)).collect())
            }
            Value::Array(list) => {
                Ok(list.into_iter().enumerate().map(|(at, it)| each(at.into(), it)).collect())
            }
            _ => {
                let error = Diagnostic::new(Code::BadValue, "`forEach` must be a map or a list");
                Err(error.at(raw.origin.value(at)).into())
            }
        }
    }
}

/// The path of a reference into `${each.value}`.
fn in_value(reference: &Reference) -> Option<&[Segment]> {
    match (reference.root.as_str(), &reference.path[..]) {
        ("each", [Segment::Field(first), path @ ..]) if first == "value" => Some(path),
        _ => None,
    }
}

/// A field that no entry has is a slip if it is close to one that some entry has, or leaves no copy.
fn slip(reference: &Reference, copies: &[Option<Each>], drops_all: bool) -> Option<String> {
    let path = in_value(reference)?;
    let reach = |length: usize| {
        copies.iter().flatten().filter_map(move |each| follow(&each.value, &path[..length]).ok())
    };
    let lacking =
        (0..=path.len()).find(|&length| reach(length).next().is_none())?.checked_sub(1)?;
    let Segment::Field(field) = &path[lacking] else { return None };
    let known = reach(lacking).filter_map(Value::as_object).flat_map(|map| map.keys());
    let problem = format!("no entry of `forEach` has `{field}`");
    match suggest(field, BTreeSet::from_iter(known.map(String::as_str))) {
        Some(near) => Some(format!("{problem}; did you mean `{near}`?")),
        None => {
            drops_all.then(|| format!("{problem}; if no copy is meant, give one `{field}: null`"))
        }
    }
}
