//! A JSON Schema, and what it makes of a value that a person wrote.

mod branch;
mod bundle;
mod coerce;
mod explain;
mod graph;
mod keywords;
mod marks;
mod outline;
mod pointers;
#[cfg(test)]
mod tests;
mod tidy;
mod vet;
mod wording;

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use jsonschema::{PatternOptions, Validator};
use serde::de::DeserializeOwned;
use serde_json::Value;

pub use self::bundle::{Bundle, BundledSchema};
use self::graph::SchemaGraph;
pub use self::marks::Marks;
pub use self::outline::{FieldMark, FieldOutline};
use self::pointers::Pointers;
use crate::Code;

/// The compiled size of one pattern, and of all those in a schema.
const PATTERN_BYTES: (usize, usize) = (8 << 20, 64 << 20);

pub struct Schema {
    json: Value,
    graph: SchemaGraph,
    marks: Marks,
    validator: Validator,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct SchemaFinding {
    /// `UnknownField`, `BadValue`, or `RenamedField`, which is only a warning.
    pub code: Code,
    pub pointer: String,
    /// Whether to point at the key rather than its value.
    pub on_key: bool,
    pub message: String,
    pub help: Option<String>,
}

impl SchemaFinding {
    pub fn is_warning(&self) -> bool {
        self.code == Code::RenamedField
    }

    fn bad_value(pointer: &str, message: String, help: Option<String>) -> Self {
        Self { code: Code::BadValue, pointer: pointer.into(), on_key: false, message, help }
    }
}

impl Schema {
    /// Refuses a schema that is malformed, refers outside itself, or is too costly to apply.
    pub fn new(json: Value) -> Result<Self, String> {
        let graph = SchemaGraph::new(&json)?;
        vet::check_loops(&graph)?;
        let marks = Marks::new(&graph)?;
        let size = PATTERN_BYTES.0.min(PATTERN_BYTES.1 / graph.patterns().max(1));
        let validator = jsonschema::options()
            .offline()
            .with_pattern_options(PatternOptions::regex().size_limit(size))
            .build(&json)
            .map_err(|error| format!("at `#{}`: {error}", error.instance_path()))?;
        Ok(Self { json, graph, marks, validator })
    }

    pub fn json(&self) -> &Value {
        &self.json
    }

    pub fn marks(&self) -> &Marks {
        &self.marks
    }

    /// Brings `value` into the form that the schema wants, and says what is still wrong with it.
    ///
    /// Null and unknown fields are dropped, old names replaced, and scalars converted where their
    /// meaning is plain. Values at or below an `unknown` pointer are neither changed nor judged.
    /// Those at or below a `sensitive` pointer or mark are never quoted.
    pub fn conform(
        &self,
        value: &mut Value,
        unknown: &[String],
        sensitive: &[String],
    ) -> Vec<SchemaFinding> {
        let too_costly = || {
            let message = "the schema has too many ways to read this value".into();
            vec![SchemaFinding::bad_value("", message, Some("nest it less deeply".into()))]
        };
        if !vet::is_affordable(&self.graph, value) {
            return too_costly();
        }
        let mut report = Conformance {
            marks: &self.marks,
            unknown: Pointers::new(unknown),
            sensitive: Pointers::new(sensitive),
            explained: BTreeSet::new(),
            renamed: BTreeMap::new(),
            findings: Vec::new(),
        };
        tidy::tidy(&self.graph, value, &mut report);
        // A renamed field is under rules that the first count did not see.
        if !report.renamed.is_empty() && !vet::is_affordable(&self.graph, value) {
            return too_costly();
        }
        if !self.validator.is_valid(value) {
            explain::explain(self.validator.iter_errors(value), &mut report);
        }
        report.finish()
    }
}

impl fmt::Debug for Schema {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Schema").field(&self.json).finish()
    }
}

/// Conforms `value`, then deserialises it. Warnings are given only beside errors.
pub fn read_typed<T: DeserializeOwned>(
    schema: &Schema,
    mut value: Value,
) -> Result<T, Vec<SchemaFinding>> {
    let findings = schema.conform(&mut value, &[], &[]);
    if !findings.iter().all(SchemaFinding::is_warning) {
        return Err(findings);
    }
    serde_json::from_value(value).map_err(|error| {
        // Serde quotes the value.
        let may_quote = !schema.marks.holds_sensitive();
        let message = if may_quote { error.to_string() } else { "a value is not valid".into() };
        vec![SchemaFinding::bad_value("", message, None)]
    })
}

/// What one call of `conform` knows, and has found.
struct Conformance<'a> {
    marks: &'a Marks,
    unknown: Pointers<'a>,
    sensitive: Pointers<'a>,
    /// Fields whose fault has been told, so that the validator's view of it is left out.
    explained: BTreeSet<String>,
    /// The pointer of each renamed field, to its pointer with the old name.
    renamed: BTreeMap<String, String>,
    findings: Vec<SchemaFinding>,
}

impl Conformance<'_> {
    /// The findings, each pointing at the field as it was written.
    fn finish(mut self) -> Vec<SchemaFinding> {
        for finding in &mut self.findings {
            let now = finding.pointer.clone();
            for ancestor in pointers::upwards(&now) {
                if let Some(old) = self.renamed.get(ancestor) {
                    finding.pointer.replace_range(..ancestor.len(), old);
                }
            }
        }
        self.findings
    }

    fn is_sensitive(&self, pointer: &str) -> bool {
        self.sensitive.covers(pointer) || self.marks.at(pointer).sensitive
    }
}
