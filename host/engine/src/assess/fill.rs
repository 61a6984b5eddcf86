//! The second stage of filling in references: outputs and sensitive values.

use delonix_expr::{Output, Reference, Resolved, Segment, follow};
use delonix_manifest::{Declared, variable};
use delonix_model::{Document, Errors, ROOTS};
use delonix_plan::Action;
use serde_json::Value;

use super::{Assessment, Depth, Item, Stage};

/// What a reference stands for, so far.
pub(super) enum Lookup {
    Known {
        value: Value,
        sensitive: bool,
    },
    /// Known only after apply.
    Later {
        sensitive: bool,
        source_replaced: bool,
    },
    /// The assessment has not got to that item yet.
    Pending(usize),
}

pub(super) enum Filled {
    Ready { document: Document, source_replaced: bool },
    Waiting(Vec<usize>),
}

impl Assessment {
    pub(super) fn fill(
        &self,
        declared: &Declared,
        look_up: impl Fn(&Reference) -> Result<Lookup, String>,
    ) -> Result<Filled, Errors> {
        if declared.references.is_empty() {
            let document = declared.document(declared.spec.clone(), Vec::new(), Vec::new());
            return Ok(Filled::Ready { document, source_replaced: false });
        }
        let mut spec = declared.spec.to_value();
        let (mut unknown, mut secret, mut waiting) = (Vec::new(), Vec::new(), Vec::new());
        let mut replaced = false;
        let mut resolve = |reference: &Reference, pointer: &str| {
            match look_up(reference)? {
                Lookup::Known { value, sensitive } => {
                    secret.extend(sensitive.then(|| pointer.to_owned()));
                    return Ok(Resolved::Value(value));
                }
                Lookup::Later { sensitive, source_replaced } => {
                    secret.extend(sensitive.then(|| pointer.to_owned()));
                    replaced |= source_replaced;
                }
                Lookup::Pending(source) => waiting.push(source),
            }
            unknown.push(pointer.to_owned());
            Ok(Resolved::Later)
        };
        let limit = self.graph.stack.scope.limits.yaml.document_bytes;
        let problems = delonix_expr::expand(&mut spec, ROOTS, Output::Text, limit, &mut resolve);
        let report = |problem| declared.unfilled(problem);
        if !problems.is_empty() {
            return Err(problems.into_iter().map(report).collect());
        } else if !waiting.is_empty() {
            return Ok(Filled::Waiting(waiting));
        }
        unknown.dedup();
        secret.dedup();
        declared.conform(&mut spec, &unknown, &secret)?;
        let document = declared.document(declared.pack(&spec)?, unknown, secret);
        Ok(Filled::Ready { document, source_replaced: replaced })
    }

    pub(super) fn look_up(&self, reference: &Reference, user: &Declared) -> Result<Lookup, String> {
        match reference.root.as_str() {
            // Only sensitive variables are left by now.
            "var" if self.graph.stack.keyless => {
                Ok(Lookup::Later { sensitive: true, source_replaced: false })
            }
            "var" => {
                let (var, value) = variable(&self.graph.stack.scope, reference)?;
                Ok(Lookup::Known { value: value.clone(), sensitive: var.sensitive })
            }
            "ref" => match self.source_of(reference, &user.key) {
                Ok((source, path)) => self.output(source, path),
                // Reported when the items were linked.
                Err(_) => Ok(Lookup::Later { sensitive: false, source_replaced: false }),
            },
            _ => self.secret(reference),
        }
    }

    fn output(&self, index: usize, path: &[Segment]) -> Result<Lookup, String> {
        let source = &self.items[index];
        let Some((Segment::Field(name), rest)) = path.split_first() else {
            return Err(format!("name one of the outputs of {}{}", source.key, listed(source)));
        };
        let is_secret = |names: &[String]| names.contains(name);
        let sensitive = source.record.as_ref().is_some_and(|it| is_secret(&it.sensitive_outputs))
            || source
                .kind
                .as_ref()
                .is_some_and(|it| is_secret(&it.facts().extras.sensitive_outputs));
        if sensitive && self.graph.stack.keyless {
            return Ok(Lookup::Later { sensitive, source_replaced: false });
        }
        let remembered = source.record.as_ref().filter(|_| source.declared.is_none());
        let remembered = remembered.filter(|_| !source.is_outdated());
        let certain = source.lasting().map(|it| &it.outputs).or(remembered.map(|it| &it.outputs));
        let declared = source.kind.as_ref().map(|kind| &kind.facts().extras.outputs);
        let undeclared = declared.is_some_and(|all| !all.is_empty() && !all.contains_key(name));
        if let Some(value) = self.memo.open(certain.unwrap_or(&source.wanted.outputs)).get(name) {
            let sensitive =
                source.is_sensitive_output(name, value, &self.graph.stack.scope.scrubber);
            if sensitive {
                self.graph.stack.scope.scrubber.add_all(value);
            }
            Ok(Lookup::Known { value: follow(value, rest)?.clone(), sensitive })
        } else if certain.is_some() || undeclared {
            Err(format!("{} has no output `{name}`{}", source.key, listed(source)))
        } else if source.stage == Stage::Listed
            || source.stage == Stage::Desired && self.depth == Depth::Machine
        {
            Ok(Lookup::Pending(index))
        } else {
            Ok(Lookup::Later {
                sensitive,
                source_replaced: source.verdict.action == Action::Replace,
            })
        }
    }
}

/// "; it has …", where the outputs are known.
fn listed(source: &Item) -> String {
    let declared = source.kind.iter().flat_map(|kind| kind.facts().extras.outputs.keys().cloned());
    let names: std::collections::BTreeSet<_> =
        declared.chain(source.outputs().open().keys().cloned()).collect();
    match names.is_empty() {
        true => String::new(),
        false => format!("; it has `{}`", Vec::from_iter(names).join("`, `")),
    }
}
