//! The first stage of filling in references: what is known before any Kind is asked.
//!
//! Outputs and sensitive values wait for the second stage, so a Kind that lowers never sees a
//! secret. In between, strings stay in template form.

use std::cell::{Cell, RefCell};
use std::collections::{BTreeSet, HashMap};

use delonix_expr::{
    Condition, Failure, Output, Problem, Reference, Resolved, Segment, Template, settle,
};
use delonix_model::{Code, Diagnostic, Errors, ROOTS, raise_limit, within};
use serde_json::Value;

use crate::late::Outputs;
use crate::origin::Origin;
use crate::raw::Raw;
use crate::render::{self, render};
use crate::scope::Scope;

pub(crate) struct Expander<'a> {
    pub scope: &'a Scope,
    /// For `forEach` and `when`.
    pub outputs: Option<&'a dyn Outputs>,
    /// Each with whether others may not read its file.
    templates: RefCell<HashMap<String, (Template, bool)>>,
    /// Set whenever such a template, or a private variable, is used.
    pub used_private: Cell<bool>,
    /// The outputs that were asked for.
    pub used_outputs: RefCell<BTreeSet<Reference>>,
}

impl<'a> Expander<'a> {
    pub fn new(scope: &'a Scope) -> Self {
        let (templates, used_private, used_outputs) = Default::default();
        Self { scope, outputs: None, templates, used_private, used_outputs }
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
    /// `when` wait until the item is a document. So does all of a `requires` that is in `loops`.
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
            _ if loops.iter().any(|it| it.ends_with("/requires") && within(pointer, it)) => {
                Ok(Resolved::Later)
            }
            Some("/when") => Ok(Resolved::Later),
            Some(inside) if !within(inside, "/forEach") => self.resolve(reference, None, raw),
            _ => self.resolve(reference, each, raw),
        };
        let mut resolve = |reference: &Reference, pointer: &str| match look_up(reference, pointer)?
        {
            Resolved::Later if is_final && reference.root == "each" => {
                Err(no_each(reference).into())
            }
            Resolved::Later | Resolved::Deferred(_) if is_final => Err(format!(
                "{reference} is sensitive or known only later, so only `spec` can use it"
            )
            .into()),
            resolved => Ok(resolved),
        };
        let (roots, limit) = (raw.locals(each).roots(), self.scope.limits.yaml.document_bytes);
        let problems = delonix_expr::expand(value, roots, output, limit, &mut resolve);
        let report = |problem| unfilled(problem, &raw.origin, at);
        if problems.is_empty() { Ok(()) } else { Err(problems.into_iter().map(report).collect()) }
    }

    pub fn resolve(
        &self,
        reference: &Reference,
        each: Option<&Value>,
        raw: &Raw,
    ) -> Result<Resolved, Failure> {
        let locals = raw.locals(each);
        if let Some(local) = locals.resolve(reference) {
            self.used_private.update(|used| {
                used || reference.root == "spec"
                    && locals.instance.is_some_and(|it| it.holds_private_file)
            });
            return local;
        }
        let is_written = raw.depth == 0 || raw.instance.is_some();
        match (reference.root.as_str(), &reference.path[..]) {
            ("template" | "jinja" | "stack", _) if self.scope.serves_strangers => {
                Err(format!("only the project's own manifests may use {reference}").into())
            }
            // Those of the document that it came from are filled in already.
            ("template", _) if !is_written => {
                Err(format!("a Kind may not ask for {reference}").into())
            }
            ("template", [Segment::Field(path)]) => {
                self.template(path, locals.roots()).map(Resolved::Template)
            }
            ("template", _) => Err("a template is written ${template[\"path\"]}".into()),
            ("jinja", [Segment::Field(path)]) if is_written => {
                let rendered =
                    render(self.scope, path, locals, &mut |it, _| self.resolve_global(it))?;
                self.used_private.update(|used| {
                    used || rendered.is_private
                        || locals.instance.is_some_and(|it| it.holds_private_file)
                });
                let later =
                    || Resolved::Deferred(render::deferred(path, locals).to_string().into());
                Ok(rendered.text.map_or_else(later, |text| Resolved::Value(text.into())))
            }
            ("jinja", path) if path.len() != 2 => Err(render::MISWRITTEN.into()),
            _ => self.resolve_global(reference),
        }
    }

    fn resolve_global(&self, reference: &Reference) -> Result<Resolved, Failure> {
        let (vars, name) = (&self.scope.vars, reference.fields().next().unwrap_or_default());
        match vars.0.get(name).is_some_and(|it| it.sensitive) {
            _ if reference.root != "var" => Ok(Resolved::Later),
            true if self.scope.serves_strangers => Err(format!(
                "{reference} is sensitive, and only the project's own manifests may use it"
            )
            .into()),
            true => vars.get(name).map(|_| Resolved::Later),
            false => {
                let (var, value) = vars.find(reference)?;
                self.used_private.update(|used| used || var.is_private);
                Ok(Resolved::Value(value.clone()))
            }
        }
    }

    pub fn condition(&self, written: &Value, raw: &Raw) -> Result<Condition, String> {
        let text = match written {
            Value::Bool(holds) => &holds.to_string(),
            Value::String(text) => text,
            _ => return Err("it must be a condition, or true or false".into()),
        };
        Condition::parse(text, raw.locals(None).roots())
    }

    pub fn evaluate(
        &self,
        condition: &Condition,
        each: Option<&Value>,
        raw: &Raw,
    ) -> Result<Resolved, Failure> {
        let (roots, limit) = (raw.locals(each).roots(), self.scope.limits.yaml.document_bytes);
        delonix_expr::evaluate(&condition.0, roots, limit, &mut |it, _| self.resolve(it, each, raw))
    }

    /// What a value in template form comes to with the outputs that are known. `None` if it must wait.
    pub fn with_outputs(&self, value: Value, raw: &Raw) -> Result<Option<Value>, Failure> {
        let mut resolve = |reference: &Reference, _: &str| match reference.root.as_str() {
            "each" => Err(no_each(reference).into()),
            "var" | "secret" => match self.resolve_global(reference)? {
                Resolved::Later => {
                    Err(format!("{reference} is sensitive, so only `spec` can use it").into())
                }
                known => Ok(known),
            },
            _ if self.scope.serves_strangers => {
                Err(format!("the operator cannot wait for {reference}").into())
            }
            _ => {
                self.used_outputs.borrow_mut().insert(reference.clone());
                let known = self
                    .outputs
                    .map(|it| it.get(reference, raw.machine.as_ref().map(|it| &*it.name)))
                    .transpose()?
                    .flatten();
                Ok(known.map_or(Resolved::Later, Resolved::Value))
            }
        };
        let settled = settle(value, ROOTS, self.scope.limits.yaml.document_bytes, &mut resolve)?;
        Ok(if let Resolved::Value(value) = settled { Some(value) } else { None })
    }

    fn template(&self, name: &str, roots: &[&str]) -> Result<Template, Failure> {
        if !self.templates.borrow().contains_key(name) {
            let (bytes, is_private) = self.scope.files().read(name).map_err(|why| why.message)?;
            // Its line ends and encoding are the user's business, so it is not decoded like YAML.
            let text = std::io::read_to_string(&bytes[..])
                .map_err(|why| format!("cannot read the template {name}: {why}"))?;
            let template =
                Template::parse(&text, roots).map_err(|error| format!("in {name}: {error}"))?;
            self.templates.borrow_mut().insert(name.into(), (template, is_private));
        }
        let (template, is_private) = self.templates.borrow().get(name).cloned().unwrap_or_default();
        self.used_private.update(|used| used || is_private);
        Ok(template)
    }
}

/// A problem with a reference in the part of a document at `at`.
pub(crate) fn unfilled(problem: Problem, origin: &Origin, at: &str) -> Diagnostic {
    let Problem { pointer, failure, culprit, too_large } = problem;
    let error = Diagnostic::new(
        if too_large { Code::InputTooLarge } else { Code::BadReference },
        failure.to_string(),
    );
    let written = origin.part(&format!("{at}{pointer}"), &culprit.unwrap_or_default());
    match failure.place {
        Some(place) => error
            .at(*place)
            .help(format!("the template is used at {}:{}", written.file, written.line)),
        None if too_large && !failure.is_runaway => error.at(written).help(raise_limit("document")),
        None => error.at(written),
    }
}

pub(crate) fn no_each(reference: &Reference) -> String {
    format!("{reference} needs `forEach` in the document's metadata")
}
