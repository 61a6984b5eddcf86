//! `forEach` and `when`: which copies of a document there are.

use std::collections::BTreeSet;

use delonix_expr::{
    Failure, Output, Reference, Resolved, Segment, child_pointer, escaped, follow, is_open, suggest,
};
use delonix_model::{Code, Diagnostic, Errors, ROOTS};
use serde_json::Value;

use crate::expand::Expander;
use crate::raw::Raw;

pub(crate) type Copies = Vec<Option<Each>>;

/// An entry of `forEach`, in template form. There may be millions, and the map that `${each}` is takes ten times more.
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
    /// Pointers to those that have a `forEach`, and to each `requires`.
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
    /// that is to be made. `None`, here and below, if that depends on an output that is not known yet.
    pub fn copies(&self, body: &mut Value, raw: &Raw) -> Result<Option<Copies>, Errors> {
        let mut metadata = body.get_mut("metadata").and_then(Value::as_object_mut);
        let [entries, when] = ["forEach", "when"]
            .map(|key| metadata.as_mut()?.remove(key).filter(|it| !it.is_null()));
        let copies = entries.map(|it| self.entries(it, &body["metadata"], raw)).transpose()?;
        let Some(mut copies) = copies.unwrap_or(Some(vec![None])) else { return Ok(None) };
        // With no facts to go by the copy is kept, and the plan then says that its machine does not answer.
        let is_moot = |when: &Value| {
            raw.machine.as_ref().is_some_and(|it| !it.has_facts)
                && when.to_string().contains("machine.facts")
        };
        if let Some(when) = when.filter(|it| !is_moot(it)) {
            let Some(holds) = self.decide(&when, &copies, raw, "/metadata/when")? else {
                return Ok(None);
            };
            let mut holds = holds.into_iter();
            copies.retain(|_| holds.next() == Some(true));
        }
        Ok(Some(copies))
    }

    /// For a Stack, whose spec is a map of lists of items.
    pub fn items(
        &self,
        spec: &Value,
        copies: &[Option<Each>],
        raw: &Raw,
    ) -> Result<Option<Items>, Errors> {
        let mut found = Items::default();
        for (group, items) in spec.as_object().into_iter().flatten() {
            for (index, item) in items.as_array().into_iter().flatten().enumerate() {
                let pointer = format!("{}/{index}", child_pointer("", group));
                found.loops.extend(item.get("requires").map(|_| format!("{pointer}/requires")));
                if !item["forEach"].is_null() {
                    found.loops.push(pointer);
                } else if !item["when"].is_null() {
                    let at = format!("/spec{pointer}/when");
                    let Some(holds) = self.decide(&item["when"], copies, raw, &at)? else {
                        return Ok(None);
                    };
                    found.conditions.push((pointer, holds));
                }
            }
        }
        Ok(Some(found))
    }

    /// Whether the condition at `at` holds, for each copy.
    fn decide(
        &self,
        when: &Value,
        copies: &[Option<Each>],
        raw: &Raw,
        at: &str,
    ) -> Result<Option<Vec<bool>>, Diagnostic> {
        let bad = |problem| {
            Diagnostic::new(Code::BadValue, format!("`when`: {problem}")).at(raw.origin.value(at))
        };
        let condition = self.condition(when, raw).map_err(bad)?;
        // A typo behind an `and` or an `or` must not wait for the day that it is reached.
        for reference in condition.references().into_iter().filter(|it| it.root == "var") {
            let name = reference.fields().next().unwrap_or_default();
            if let (Err(why), Some(_)) = (self.scope.vars.get(name), self.scope.vars.nearest(name))
            {
                return Err(bad(why.message));
            }
        }
        let holds = |copy: &Option<Each>| {
            Ok(
                match self.evaluate(&condition, copy.as_ref().map(Each::to_value).as_ref(), raw)? {
                    Resolved::Deferred(rest) => {
                        self.with_outputs(rest, raw)?.map(|holds| holds == true)
                    }
                    known => Some(known == Resolved::Value(true.into())),
                },
            )
        };
        let holds = copies.iter().map(|copy| {
            holds(copy).map_err(|why: Failure| {
                copy.iter().fold(bad(why.to_string()), |error, it| it.blame(error))
            })
        });
        let Some(holds) = holds.collect::<Result<Option<Vec<_>>, _>>()? else { return Ok(None) };
        let drops_all = !holds.contains(&true);
        let typo = |reference| typo(reference, copies, drops_all);
        condition
            .references()
            .into_iter()
            .find_map(typo)
            .map_or(Ok(Some(holds)), |typo| Err(bad(typo)))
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
                self.fill(&mut entries, None, raw, "", Output::Template)
                    .map_or(0, |()| count(&entries))
            }
            entries => count(entries),
        }
    }

    fn entries(
        &self,
        mut entries: Value,
        metadata: &Value,
        raw: &Raw,
    ) -> Result<Option<Copies>, Errors> {
        let at = "/metadata/forEach";
        let bad = |problem: String| {
            Errors::from(Diagnostic::new(Code::BadValue, problem).at(raw.origin.value(at)))
        };
        self.fill(&mut entries, None, raw, at, Output::Template)?;
        if is_open(&entries, ROOTS) {
            // An entry may hold what is sensitive or not known yet, as long as only the spec uses that.
            let is_named = |copy: &Option<Each>| {
                let (mut heading, each) = (metadata.clone(), copy.as_ref().map(Each::to_value));
                heading.as_object_mut().map(|it| it.remove("requires"));
                self.fill(&mut heading, each.as_ref(), raw, "", Output::Text).is_ok()
            };
            if !copies_of(entries.clone()).is_some_and(|copies| copies.iter().all(is_named)) {
                let known = self
                    .with_outputs(entries, raw)
                    .map_err(|why| bad(format!("`forEach`: {why}")))?;
                let Some(known) = known else { return Ok(None) };
                entries = escaped(known);
            }
        }
        copies_of(entries).map(Some).ok_or_else(|| bad("`forEach` must be a map or a list".into()))
    }
}

fn copies_of(entries: Value) -> Option<Copies> {
    let each = |key: Value, value| Some(Each { key, value });
    match entries {
        Value::Object(map) => {
            Some(map.into_iter().map(|(key, it)| each(escaped(key.into()), it)).collect())
        }
        Value::Array(list) => {
            Some(list.into_iter().enumerate().map(|(at, it)| each(at.into(), it)).collect())
        }
        _ => None,
    }
}

/// The path of a reference into `${each.value}`.
fn in_value(reference: &Reference) -> Option<&[Segment]> {
    match (reference.root.as_str(), &reference.path[..]) {
        ("each", [Segment::Field(first), path @ ..]) if first == "value" => Some(path),
        _ => None,
    }
}

/// A field that no entry has is a typo if it is close to one that some entry has, or leaves no copy.
fn typo(reference: &Reference, copies: &[Option<Each>], drops_all: bool) -> Option<String> {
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
