//! Changes a value as written into the form that its schema wants.

use std::collections::BTreeSet;

use delonix_expr::{child_pointer, push_key, suggest};
use serde_json::Value;

use super::branch::BranchShape;
use super::coerce::{Coercion, accepts, coerce};
use super::graph::{Id, ROOT, SchemaGraph, Subschema};
use super::wording::{did_you_mean, either, name};
use super::{Conformance, SchemaFinding};
use crate::{Code, Fields};

pub(super) fn tidy(graph: &SchemaGraph, value: &mut Value, report: &mut Conformance) {
    TidyWalk { graph, report, pointer: String::new() }.value(&[ROOT], value);
}

struct TidyWalk<'a, 'r> {
    graph: &'a SchemaGraph,
    report: &'a mut Conformance<'r>,
    pointer: String,
}

impl TidyWalk<'_, '_> {
    fn value(&mut self, ids: &[Id], value: &mut Value) {
        if ids.is_empty() || self.report.unknown.covers(&self.pointer) {
            return;
        }
        if !value.is_object() && !value.is_array() {
            return self.scalar(ids, value);
        }
        let shape = BranchShape::new(self.graph, ids, value);
        let mut inner = Vec::new();
        if let Value::Object(fields) = value {
            self.keys(ids, &shape, fields);
            for (key, item) in fields {
                inner.clear();
                inner.extend(shape.certain.iter().filter_map(|node| node.field(key)));
                self.child(key, &inner, item);
            }
        } else if let Value::Array(items) = value {
            for (index, item) in items.iter_mut().enumerate() {
                inner.clear();
                inner.extend(shape.certain.iter().filter_map(|node| node.item(index)));
                self.child(&index.to_string(), &inner, item);
            }
        }
    }

    fn child(&mut self, key: &str, ids: &[Id], value: &mut Value) {
        let length = self.pointer.len();
        push_key(&mut self.pointer, key);
        self.value(ids, value);
        self.pointer.truncate(length);
    }

    fn scalar(&mut self, ids: &[Id], value: &mut Value) {
        match coerce(self.graph, ids, value) {
            Coercion::Fits | Coercion::Misfit => {}
            Coercion::To(converted) => *value = converted,
            Coercion::Ambiguous => {
                let message =
                    format!("{} must be text: a number is ambiguous here", name(&self.pointer));
                let help = if self.report.is_sensitive(&self.pointer) {
                    "put quotes around it".into()
                } else {
                    format!("put quotes around it: \"{value}\"")
                };
                self.report.explained.insert(self.pointer.clone());
                self.report.findings.push(SchemaFinding::bad_value(
                    &self.pointer,
                    message,
                    Some(help),
                ));
            }
        }
    }

    fn keys(&mut self, ids: &[Id], shape: &BranchShape, fields: &mut Fields) {
        let is_closed = shape.is_closed();
        // In free-form data, a null may mean something.
        let is_typed = |key: &str| {
            let mut ids = shape.certain.iter().filter_map(|node| node.field(key));
            ids.any(|id| !accepts(self.graph, id, &Value::Null, true))
        };
        fields.retain(|key, value| {
            !(value.is_null() && (is_closed || shape.lists(key) || is_typed(key)))
        });
        if fields.keys().all(|key| shape.lists(key)) {
            return;
        }
        self.rename(shape, fields);
        if is_closed {
            let unknown: Vec<_> = fields.keys().filter(|key| !shape.lists(key)).cloned().collect();
            let graph = self.graph;
            let every_branch = graph.with_alternatives(ids.iter().copied()).into_iter();
            let known =
                every_branch.flat_map(|id| graph[id].listed()).map(|(name, _)| name).collect();
            for key in &unknown {
                fields.remove(key);
                self.unknown(key, &known, fields);
            }
        }
    }

    fn rename(&mut self, shape: &BranchShape, fields: &mut Fields) {
        let graph = self.graph;
        for (new, id) in shape.nodes().flat_map(Subschema::listed) {
            let ids = graph.with_alternatives([id]);
            let old = ids.into_iter().find_map(|id| graph[id].renamed_from.as_deref());
            let Some(old) = old.filter(|old| !shape.lists(old)) else { continue };
            let Some(value) = fields.remove(old).filter(|value| !value.is_null()) else { continue };
            let (from, to) = (child_pointer(&self.pointer, old), child_pointer(&self.pointer, new));
            let renamed = format!("{} is now `{new}`", name(&from));
            if fields.contains_key(new) {
                let message = format!("{renamed}, and both are given");
                self.on_key(Code::BadValue, from, message, Some(format!("remove `{old}`")));
            } else {
                fields.insert(new.into(), value);
                self.report.unknown.follow_rename(&from, &to);
                self.report.sensitive.follow_rename(&from, &to);
                self.report.renamed.insert(to, from.clone());
                self.on_key(Code::RenamedField, from, renamed, Some(format!("write `{new}`")));
            }
        }
    }

    fn unknown(&mut self, key: &str, known: &BTreeSet<&str>, fields: &Fields) {
        let pointer = child_pointer(&self.pointer, key);
        if known.contains(key) {
            let message = format!("{} does not go with the fields beside it", name(&pointer));
            return self.on_key(Code::UnknownField, pointer, message, None);
        }
        let unused = known.iter().copied().filter(|&name| !fields.contains_key(name));
        let help = match suggest(key, unused) {
            Some(meant) => {
                self.report.explained.insert(child_pointer(&self.pointer, meant));
                Some(did_you_mean(meant))
            }
            None if known.is_empty() => None,
            None => Some(format!("expected {}", either(known.iter().map(|n| format!("`{n}`"))))),
        };
        let message = format!("unknown field {}", name(&pointer));
        self.on_key(Code::UnknownField, pointer, message, help);
    }

    fn on_key(&mut self, code: Code, pointer: String, message: String, help: Option<String>) {
        self.report.findings.push(SchemaFinding { code, pointer, on_key: true, message, help });
    }
}
