//! Picks the branch of an `anyOf` or `oneOf` that a map or a list was meant for.

use serde_json::Value;

use super::coerce::{Coercion, accepts, coerce};
use super::graph::{Id, SchemaGraph, Subschema};

/// The subschemas that describe one map or list.
#[derive(Default)]
pub(super) struct BranchShape<'g> {
    pub certain: Vec<&'g Subschema>,
    /// Those that may apply: their fields are known, and nothing else is taken from them.
    pub possible: Vec<&'g Subschema>,
}

/// How far a value is from a subschema. The fields are in order of weight.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
struct Distance {
    /// Fields that have another value than the one that marks the branch.
    tags: usize,
    faults: usize,
    conversions: usize,
}

impl<'g> BranchShape<'g> {
    pub fn new(graph: &'g SchemaGraph, ids: &[Id], value: &Value) -> Self {
        let mut shape = Self::default();
        ids.iter().for_each(|&id| shape.add(graph, id, value));
        shape
    }

    fn add(&mut self, graph: &'g SchemaGraph, id: Id, value: &Value) {
        let node = &graph[id];
        self.certain.push(node);
        node.all.iter().for_each(|&id| self.add(graph, id, value));
        let mut possible = node.conditional.clone();
        for branches in &node.choices {
            match choose(graph, branches, value) {
                Some(id) => self.add(graph, id, value),
                None => possible.extend(branches),
            }
        }
        self.possible.extend(graph.with_alternatives(possible).into_iter().map(|id| &graph[id]));
    }

    pub fn nodes(&self) -> impl Iterator<Item = &'g Subschema> {
        self.certain.iter().chain(&self.possible).copied()
    }

    pub fn lists(&self, key: &str) -> bool {
        self.nodes().any(|node| node.property(key).is_some())
    }

    pub fn is_closed(&self) -> bool {
        self.certain.iter().any(|node| node.properties.is_some() || node.is_closed)
            && !self.nodes().any(|node| node.is_open)
    }
}

/// `None` if no branch takes such a value, or its tag is that of none.
fn choose(graph: &SchemaGraph, branches: &[Id], value: &Value) -> Option<Id> {
    let fitting: Vec<_> =
        branches.iter().copied().filter(|&id| accepts(graph, id, value, true)).collect();
    match fitting.as_slice() {
        [only] => Some(*only),
        _ => {
            let distances = fitting.iter().map(|&id| (distance(graph, id, value), id));
            let (distance, id) = distances.min_by_key(|&(distance, _)| distance)?;
            (distance.tags == 0).then_some(id)
        }
    }
}

fn distance(graph: &SchemaGraph, id: Id, value: &Value) -> Distance {
    match coerce(graph, &[id], value) {
        Coercion::Fits if value.is_object() || value.is_array() => contents(graph, id, value),
        Coercion::Fits => Distance::default(),
        Coercion::To(_) => Distance { conversions: 1, ..Distance::default() },
        Coercion::Ambiguous | Coercion::Misfit => Distance { faults: 1, ..Distance::default() },
    }
}

fn contents(graph: &SchemaGraph, id: Id, value: &Value) -> Distance {
    let node = &graph[id];
    let mut total = Distance::default();
    let mut add = |more: Distance| {
        total.tags += more.tags;
        total.faults += more.faults;
        total.conversions += more.conversions;
    };
    let fault = Distance { faults: 1, ..Distance::default() };
    // A wrong tag further down says nothing of this branch.
    let within = |id, value| {
        let Distance { tags, faults, conversions } = distance(graph, id, value);
        Distance { tags: 0, faults: faults + tags, conversions }
    };
    node.all.iter().for_each(|&id| add(contents(graph, id, value)));
    for branches in &node.choices {
        let fitting = branches.iter().filter(|&&id| accepts(graph, id, value, true));
        add(fitting.map(|&id| contents(graph, id, value)).min().unwrap_or(fault));
    }
    for (index, item) in value.as_array().into_iter().flatten().enumerate() {
        add(node.item(index).map(|id| within(id, item)).unwrap_or_default());
    }
    if let Value::Object(fields) = value {
        node.required.iter().filter(|&name| value[name].is_null()).for_each(|_| add(fault));
        for (key, item) in fields.iter().filter(|(_, item)| !item.is_null()) {
            match node.field(key).map(|id| (&graph[id].values, within(id, item))) {
                Some((Some(values), distance)) if values.len() == 1 && distance.faults > 0 => {
                    add(Distance { tags: 1, ..Distance::default() });
                }
                Some((_, distance)) => add(distance),
                None if node.properties.is_some() && !node.is_open => add(fault),
                None => {}
            }
        }
    }
    total
}
