//! What a schema says of its fields beside their types.

use std::collections::BTreeMap;

use serde_json::Value;

use super::graph::{Id, ROOT, SchemaGraph, Subschema};
use crate::Fields;

const DEEPEST: usize = 64;
/// How many subschemas may be read in all, as each `$ref` is written out.
const MOST_STEPS: usize = 500_000;

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Marks {
    pub hot: bool,
    pub set: bool,
    pub sensitive: bool,
    pub write_only: bool,
    /// Its default is not the empty value of its type.
    pub has_other_default: bool,
    pub renamed_from: Option<String>,
    /// How a server may rewrite its value.
    pub normal: Vec<delonix_expr::NormalForm>,
    pub fields: BTreeMap<String, Marks>,
    /// The marks of a map's values, or of a list's items.
    pub others: Option<Box<Marks>>,
}

/// The marks of a key that the schema does not list, by `hot`, `sensitive` and `write_only`.
static UNLISTED: [[[Marks; 2]; 2]; 2] = {
    const fn pair(hot: bool, sensitive: bool) -> [Marks; 2] {
        [Marks::leaf(hot, sensitive, false), Marks::leaf(hot, sensitive, true)]
    }
    [[pair(false, false), pair(false, true)], [pair(true, false), pair(true, true)]]
};

impl Marks {
    /// The marks of a field or an item. It inherits `hot`, `sensitive` and `write_only`.
    pub fn child(&self, key: &str) -> &Marks {
        self.fields.get(key).or(self.others.as_deref()).unwrap_or_else(|| {
            &UNLISTED[usize::from(self.hot)][usize::from(self.sensitive)]
                [usize::from(self.write_only)]
        })
    }

    /// The marks of what a JSON Pointer leads to.
    pub fn at(&self, pointer: &str) -> &Marks {
        super::wording::keys(pointer).fold(self, |marks, key| marks.child(key.as_ref()))
    }

    /// Whether this, or anything in it, is sensitive.
    pub fn holds_sensitive(&self) -> bool {
        self.sensitive
            || self.fields.values().chain(self.others.as_deref()).any(Self::holds_sensitive)
    }

    pub fn holds_renamed(&self) -> bool {
        self.renamed_from.is_some()
            || self.fields.values().chain(self.others.as_deref()).any(Self::holds_renamed)
    }

    /// Gives fields their new names, at any depth. Where both are there, the new one is kept.
    pub fn rename(&self, fields: &mut Fields) {
        for (name, marks) in &self.fields {
            if let Some(old) = &marks.renamed_from
                && !self.fields.contains_key(old)
                && let Some(value) = fields.remove(old)
            {
                fields.entry(name).or_insert(value);
            }
        }
        for (key, value) in fields {
            self.child(key).rename_within(value);
        }
    }

    /// A JSON Pointer, with the new name of each field on its way.
    pub fn renamed_pointer(&self, pointer: &str) -> String {
        let keys = self.renamed_keys(super::wording::keys(pointer));
        keys.iter().fold(String::new(), |pointer, key| delonix_expr::child_pointer(&pointer, key))
    }

    /// The same for a field written with dots, such as `limits.cpu`.
    pub fn renamed_field(&self, field: &str) -> String {
        self.renamed_keys(field.split('.')).join(".")
    }

    fn renamed_keys(&self, keys: impl Iterator<Item = impl AsRef<str>>) -> Vec<String> {
        let (mut marks, mut renamed) = (self, Vec::new());
        for key in keys {
            let old = key.as_ref();
            let successor =
                marks.fields.iter().find(|(_, it)| it.renamed_from.as_deref() == Some(old));
            let successor = successor.filter(|_| !marks.fields.contains_key(old));
            let new = successor.map_or(old, |(name, _)| name);
            marks = marks.child(new);
            renamed.push(new.to_owned());
        }
        renamed
    }

    fn rename_within(&self, value: &mut Value) {
        match (value, &self.others) {
            (Value::Object(fields), _) => self.rename(fields),
            (Value::Array(items), Some(marks)) => {
                items.iter_mut().for_each(|item| marks.rename_within(item));
            }
            _ => {}
        }
    }

    const fn leaf(hot: bool, sensitive: bool, write_only: bool) -> Self {
        let fields = BTreeMap::new();
        let (set, has_other_default) = (false, false);
        Self {
            hot,
            set,
            sensitive,
            write_only,
            has_other_default,
            renamed_from: None,
            normal: Vec::new(),
            fields,
            others: None,
        }
    }

    pub(super) fn new(graph: &SchemaGraph) -> Result<Self, String> {
        let mut builder = MarksBuilder {
            graph,
            reaches_sensitive: reaches_sensitive(graph),
            above: Vec::new(),
            steps: 0,
        };
        builder.marks(vec![ROOT], &Self::default())
    }
}

struct MarksBuilder<'a> {
    graph: &'a SchemaGraph,
    reaches_sensitive: Vec<bool>,
    /// The subschemas of each level above, to notice recursion.
    above: Vec<Vec<Id>>,
    steps: usize,
}

impl MarksBuilder<'_> {
    fn marks(&mut self, own: Vec<Id>, parent: &Marks) -> Result<Marks, String> {
        let graph = self.graph;
        let ids = graph.with_alternatives(own.iter().copied());
        self.steps += ids.len();
        if self.steps > MOST_STEPS {
            return Err("it is too large with its `$ref`s written out".into());
        }
        let nodes = || ids.iter().map(|&id| &graph[id]);
        let mut marks = Marks {
            hot: parent.hot || nodes().any(|node| node.hot),
            set: nodes().any(|node| node.set),
            sensitive: parent.sensitive || nodes().any(|node| node.sensitive),
            write_only: parent.write_only || nodes().any(|node| node.write_only),
            has_other_default: nodes().any(|node| node.has_other_default),
            renamed_from: nodes().find_map(|node| node.renamed_from.clone()),
            normal: nodes()
                .find_map(|node| node.normal.clone())
                .unwrap_or_else(|| parent.normal.clone()),
            ..Marks::default()
        };
        if self.above.len() == DEEPEST || self.above.contains(&own) {
            // A tree cannot follow a recursive schema. Hiding too much is the safe side.
            marks.sensitive |= ids.iter().any(|&id| self.reaches_sensitive[id]);
            return Ok(marks);
        }
        self.above.push(own);
        let mut fields = BTreeMap::<_, Vec<_>>::new();
        for (name, id) in nodes().flat_map(Subschema::listed) {
            fields.entry(name).or_default().push(id);
        }
        for (name, ids) in fields {
            let field = self.marks(ids, &marks)?;
            marks.fields.insert(name.into(), field);
        }
        let is_possible = |&id: &Id| graph[id].types.is_none_or(|types| !types.is_empty());
        let others: Vec<_> = nodes().flat_map(Subschema::unlisted).filter(is_possible).collect();
        if !others.is_empty() {
            marks.others = Some(Box::new(self.marks(others, &marks)?));
        }
        self.above.pop();
        Ok(marks)
    }
}

/// For each node, whether a sensitive one can be reached from it.
fn reaches_sensitive(graph: &SchemaGraph) -> Vec<bool> {
    let mut parents = vec![Vec::new(); graph.nodes.len()];
    for (id, node) in graph.nodes.iter().enumerate() {
        for child in node.alternatives().chain(node.unlisted()).chain(node.listed().map(|f| f.1)) {
            parents[child].push(id);
        }
    }
    let mut reached = vec![false; graph.nodes.len()];
    let mut pending: Vec<_> = (0..graph.nodes.len()).filter(|&id| graph[id].sensitive).collect();
    while let Some(id) = pending.pop() {
        reached[id] = true;
        pending.append(&mut parents[id]);
    }
    reached
}
