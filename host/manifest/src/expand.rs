//! The first stage of filling in references: what is known before any Kind is asked.
//!
//! Outputs and sensitive values wait for the second stage, so a Kind that lowers never sees a
//! secret. In between, strings stay in template form.

use std::cell::{Cell, RefCell};
use std::collections::HashMap;
use std::os::unix::fs::MetadataExt;
use std::path::{Component, Path};

use delonix_expr::{Output, Problem, Reference, Resolved, Segment, Template, follow};
use delonix_model::{Code, Diagnostic, Errors, ROOTS, locked, raise_limit, within};
use serde_json::Value;

use crate::origin::Origin;
use crate::raw::Raw;
use crate::scope::Scope;
use crate::vars::Var;

pub(crate) struct Expander<'a> {
    pub scope: &'a Scope,
    /// Each with whether others may not read its file.
    templates: RefCell<HashMap<String, (Template, bool)>>,
    /// Set whenever such a template, or a private variable, is used.
    pub used_private: Cell<bool>,
}

impl<'a> Expander<'a> {
    pub fn new(scope: &'a Scope) -> Self {
        Self { scope, templates: RefCell::default(), used_private: Cell::default() }
    }

    /// Fills in the part of `raw` that stood at `at`. Text output leaves nothing for later.
    pub fn fill(
        &self,
        value: &mut Value,
        each: Option<&Value>,
        raw: &Raw,
        at: &str,
        output: Output,
    ) -> Result<(), Errors> {
        self.fill_around(value, each, raw, at, output, &[])
    }

    /// The same, where the items at `loops` have a `forEach` of their own. In those, `${each…}` and
    /// `when` wait until the item is a document.
    pub fn fill_around(
        &self,
        value: &mut Value,
        each: Option<&Value>,
        raw: &Raw,
        at: &str,
        output: Output,
        loops: &[String],
    ) -> Result<(), Errors> {
        let is_final = matches!(output, Output::Text);
        let look_up = |reference: &Reference, pointer: &str| match loops
            .iter()
            .find_map(|item| pointer.strip_prefix(item).filter(|it| it.starts_with('/')))
        {
            Some("/when") => Ok(Resolved::Later),
            Some(inside) if !within(inside, "/forEach") => self.resolve(reference, None, raw),
            _ => self.resolve(reference, each, raw),
        };
        let mut resolve = |reference: &Reference, pointer: &str| match look_up(reference, pointer)?
        {
            Resolved::Later if is_final && reference.root == "each" => Err(no_each(reference)),
            Resolved::Later if is_final => Err(format!(
                "{reference} is sensitive or known only later, so only `spec` can use it"
            )),
            resolved => Ok(resolved),
        };
        let limit = self.scope.limits.yaml.document_bytes;
        let problems = delonix_expr::expand(value, ROOTS, output, limit, &mut resolve);
        let report = |problem| unfilled(problem, &raw.origin, at);
        if problems.is_empty() { Ok(()) } else { Err(problems.into_iter().map(report).collect()) }
    }

    pub fn resolve(
        &self,
        reference: &Reference,
        each: Option<&Value>,
        raw: &Raw,
    ) -> Result<Resolved, String> {
        match (reference.root.as_str(), &reference.path[..], each) {
            ("var", [Segment::Field(name), ..], _) if self.scope.vars.get(name)?.sensitive => {
                match self.scope.serves_strangers {
                    true => Err(format!(
                        "{reference} is sensitive, and only the project's own manifests may use it"
                    )),
                    false => Ok(Resolved::Later),
                }
            }
            ("template", ..) if self.scope.serves_strangers => {
                Err(format!("only the project's own manifests may use {reference}"))
            }
            ("var", ..) => {
                let (var, value) = variable(self.scope, reference)?;
                self.used_private.update(|used| used || var.is_private);
                Ok(Resolved::Value(value.clone()))
            }
            ("each", path, Some(each)) => Ok(Resolved::Value(follow(each, path)?.clone())),
            // Those of the document that it came from are filled in already.
            ("template", ..) if raw.depth > 0 => Err(format!("a Kind may not ask for {reference}")),
            ("template", [Segment::Field(path)], _) => self.template(path).map(Resolved::Template),
            ("template", ..) => Err("a template is written ${template[\"path\"]}".into()),
            _ => Ok(Resolved::Later),
        }
    }

    fn template(&self, name: &str) -> Result<Template, String> {
        if let Some((template, is_private)) = self.templates.borrow().get(name) {
            self.used_private.update(|used| used || *is_private);
            return Ok(template.clone());
        }
        let outside = || format!("the template {name} is not inside the project");
        if Path::new(name).components().next() == Some(Component::ParentDir) {
            return Err(outside());
        }
        let cannot_read =
            |error: std::io::Error| format!("cannot read the template {name}: {error}");
        locked(&self.scope.files_read).insert(self.scope.dir.join(name));
        let path = self.scope.dir.join(name).canonicalize().map_err(cannot_read)?;
        let metadata = path.metadata().map_err(cannot_read)?;
        let (size, is_private) = (metadata.len(), metadata.mode() & 0o004 == 0);
        if !path.starts_with(&self.scope.dir) {
            return Err(outside());
        } else if self.scope.host_files.holds(&path) {
            return Err(format!("{name} is one of the host's own files, and cannot be a template"));
        } else if !path.is_file() || size > self.scope.limits.yaml.document_bytes as u64 {
            return Err(format!("the template {name} is not a file within `limits.document`"));
        }
        // Its line ends and encoding are the user's business, so it is not decoded like YAML.
        let text = std::fs::read_to_string(&path).map_err(cannot_read)?;
        let template =
            Template::parse(&text, ROOTS).map_err(|error| format!("in {name}: {error}"))?;
        self.templates.borrow_mut().insert(name.into(), (template.clone(), is_private));
        self.used_private.update(|used| used || is_private);
        Ok(template)
    }
}

/// The variable that `${var…}` names, and the part of its value that the path leads to.
pub fn variable<'a>(
    scope: &'a Scope,
    reference: &Reference,
) -> Result<(&'a Var, &'a Value), String> {
    let Some((Segment::Field(name), path)) = reference.path.split_first() else {
        return Err("a variable is written ${var.NAME}".into());
    };
    let var = scope.vars.get(name)?;
    let value = var.value.as_ref().map_err(|why| format!("`{name}` has no value: {why}"))?;
    Ok((var, follow(value, path)?))
}

/// A problem with a reference in the part of a document at `at`.
pub(crate) fn unfilled(problem: Problem, origin: &Origin, at: &str) -> Diagnostic {
    let error = match problem.too_large {
        true => Diagnostic::new(Code::InputTooLarge, problem.message).help(raise_limit("document")),
        false => Diagnostic::new(Code::BadReference, problem.message),
    };
    let culprit = problem.culprit.unwrap_or_default();
    error.at(origin.part(&format!("{at}{}", problem.pointer), &culprit))
}

pub(crate) fn no_each(reference: &Reference) -> String {
    format!("{reference} needs `forEach` in the document's metadata")
}
