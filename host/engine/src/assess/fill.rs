//! The second stage of filling in references: outputs and sensitive values.

use delonix_expr::{Output, Part, Problem, Reference, Resolved, Template};
use delonix_manifest::{Declared, Premise};
use delonix_model::{Code, Diagnostic, Document, Errors, ROOTS};
use serde_json::Value;

use super::Assessment;
use super::resolve::Resolver;

impl Assessment {
    /// The document as its Kind is given it. `None` if it waits for the items in the resolver's trace.
    pub(super) fn fill(
        &self,
        declared: &Declared,
        resolver: &mut Resolver,
    ) -> Result<Option<Document>, Errors> {
        for premise in &declared.premises {
            check(premise, declared, resolver)?;
        }
        if declared.references.is_empty() {
            let document = declared.document(declared.spec.clone(), Vec::new(), Vec::new());
            return Ok(resolver.trace.waiting.is_empty().then_some(document));
        }
        let mut spec = declared.spec.to_value();
        let (mut unknown, mut secret) = (Vec::new(), Vec::new());
        let mut resolve = |reference: &Reference, pointer: &str| {
            resolver.is_sensitive = false;
            let resolved = resolver.resolve(reference);
            secret.extend(resolver.is_sensitive.then(|| pointer.to_owned()));
            unknown.extend((resolved == Ok(Resolved::Later)).then(|| pointer.to_owned()));
            resolved
        };
        let limit = self.graph.stack.scope.limits.yaml.document_bytes;
        let problems = delonix_expr::expand(&mut spec, ROOTS, Output::Text, limit, &mut resolve);
        let report = |mut problem: Problem| {
            problem.failure.detail.take_if(|_| secret.contains(&problem.pointer));
            declared.unfilled(problem)
        };
        if !problems.is_empty() {
            return Err(problems.into_iter().map(report).collect());
        } else if !resolver.trace.waiting.is_empty() {
            return Ok(None);
        }
        unknown.dedup();
        secret.dedup();
        self.learn_derived(declared, &spec, secret.iter().filter(|it| !unknown.contains(it)));
        declared.conform(&mut spec, &unknown, &secret)?;
        Ok(Some(declared.document(declared.pack(&spec)?, unknown, secret)))
    }

    /// What an expression makes of a secret has a spelling that the scrubber does not know.
    fn learn_derived<'a>(
        &self,
        declared: &Declared,
        spec: &Value,
        pointers: impl Iterator<Item = &'a String>,
    ) {
        let written = std::cell::LazyCell::new(|| declared.spec.to_value());
        for pointer in pointers {
            let text = written.pointer(pointer).and_then(Value::as_str).unwrap_or_default();
            let is_derived = |part: &Part| match part {
                Part::Expression(_) => true,
                Part::Reference(it) => self.instance_of(it, declared.key.machine()).is_some(),
                Part::Text(_) => false,
            };
            let value = spec
                .pointer(pointer)
                .filter(|it| !it.as_str().is_some_and(|it| it.trim().contains('\n')));
            if Template::parse(text, ROOTS).is_ok_and(|it| it.parts.iter().any(is_derived)) {
                value.into_iter().for_each(|it| self.graph.stack.scrubber().add_all(it));
            }
        }
    }
}

/// A condition that needs what is not known yet is checked again before the change.
fn check(
    premise: &Premise,
    declared: &Declared,
    resolver: &mut Resolver,
) -> Result<(), Diagnostic> {
    let refusal = match (resolver.settle(premise.text.as_str().into()), &premise.message) {
        (Ok(Some(Value::Bool(false))), Some(message)) => {
            Diagnostic::new(Code::Unmet, format!("{}: {message}", declared.key))
        }
        (Err(why), Some(_)) => {
            Diagnostic::new(Code::BadReference, format!("`requires`: {}", why.message))
        }
        _ => return Ok(()),
    };
    Err(declared.blame(refusal.of(&declared.key).at(declared.origin.name())))
}
