//! The first stage of filling in references: what is known before any Kind is asked.
//!
//! Outputs and sensitive values wait for the second stage, so a Kind that lowers never sees a
//! secret. In between, strings stay in template form.

use std::cell::RefCell;
use std::collections::HashMap;
use std::path::{Component, Path};

use delonix_expr::{Condition, Output, Problem, Reference, Resolved, Segment, Template, follow};
use delonix_plan::{Code, Diagnostic, Errors, raise_limit};
use delonix_sandbox::HostFiles;
use serde_json::Value;

use super::{Origin, Raw};
use crate::project::{Project, Var};

pub const ROOTS: &[&str] = &["var", "ref", "secret", "each", "template"];

pub(super) struct Expander<'a> {
    project: &'a Project,
    host_files: &'a HostFiles,
    templates: RefCell<HashMap<String, Template>>,
}

/// An entry of `forEach`. There may be millions, and the map that `${each}` is takes ten times more.
pub(super) struct Each {
    key: Value,
    value: Value,
}

impl Each {
    pub fn to_value(&self) -> Value {
        [("key", self.key.clone()), ("value", self.value.clone())].into_iter().collect()
    }
}

impl<'a> Expander<'a> {
    pub fn new(project: &'a Project, host_files: &'a HostFiles) -> Self {
        Self { project, host_files, templates: RefCell::default() }
    }

    /// Takes `forEach` and `when` out of the document, and gives what `${each}` is for each copy
    /// that is to be made, or for enough of them to pass the limit on documents.
    pub fn copies(&self, body: &mut Value, raw: &Raw) -> Result<Vec<Option<Each>>, Errors> {
        let mut metadata = body.get_mut("metadata").and_then(Value::as_object_mut);
        let [entries, when] = ["forEach", "when"]
            .map(|key| metadata.as_mut()?.remove(key).filter(|it| !it.is_null()));
        let copies: Box<dyn Iterator<Item = Option<Each>>> = match entries {
            Some(entries) => Box::new(self.entries(entries, raw)?.map(Some)),
            None => Box::new([None].into_iter()),
        };
        let too_many = self.project.config.limits.documents().saturating_add(1);
        let bad = |problem| {
            Diagnostic::new(Code::BadValue, format!("`when`: {problem}"))
                .at(raw.origin.value("/metadata/when"))
        };
        let condition = match when {
            None | Some(Value::Bool(true)) => return Ok(copies.take(too_many).collect()),
            Some(Value::Bool(false)) => return Ok(Vec::new()),
            Some(Value::String(text)) => Condition::parse(&text, ROOTS).map_err(bad)?,
            Some(_) => return Err(bad("it must be a condition, or true or false".into()).into()),
        };
        let mut kept = Vec::new();
        for copy in copies {
            let each = copy.as_ref().map(Each::to_value);
            let mut value =
                |reference: &Reference| match self.resolve(reference, each.as_ref(), raw) {
                    Ok(Resolved::Value(value)) => Ok(std::borrow::Cow::Owned(value)),
                    Ok(_) => Err(format!(
                        "{reference} is sensitive or known only later, so a condition cannot use it"
                    )),
                    // An entry that lacks a field is unset there, which a condition may ask about.
                    Err(_) if reference.root == "each" && reference.path.len() > 1 => {
                        Ok(Default::default())
                    }
                    Err(problem) => Err(problem),
                };
            if condition.evaluate(&mut value).map_err(bad)? {
                kept.push(copy);
            }
            if kept.len() == too_many {
                break;
            }
        }
        Ok(kept)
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

    fn entries(
        &self,
        mut entries: Value,
        raw: &Raw,
    ) -> Result<Box<dyn Iterator<Item = Each>>, Errors> {
        let at = "/metadata/forEach";
        self.fill(&mut entries, None, raw, at, Output::Text)?;
        match entries {
            Value::Object(map) => {
                Ok(Box::new(map.into_iter().map(|(key, value)| Each { key: key.into(), value })))
            }
            Value::Array(list) => Ok(Box::new(
                list.into_iter().enumerate().map(|(at, value)| Each { key: at.into(), value }),
            )),
            _ => {
                let error = Diagnostic::new(Code::BadValue, "`forEach` must be a map or a list");
                Err(error.at(raw.origin.value(at)).into())
            }
        }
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
        let is_final = matches!(output, Output::Text);
        let mut resolve =
            |reference: &Reference, _: &str| match self.resolve(reference, each, raw)? {
                Resolved::Later if is_final && reference.root == "each" => Err(no_each(reference)),
                Resolved::Later if is_final => Err(format!(
                    "{reference} is sensitive or known only later, so only `spec` can use it"
                )),
                resolved => Ok(resolved),
            };
        let limit = self.project.config.limits.yaml().document_bytes;
        let problems = delonix_expr::expand(value, ROOTS, output, limit, &mut resolve);
        let report = |problem| unfilled(problem, &raw.origin, at);
        if problems.is_empty() { Ok(()) } else { Err(problems.into_iter().map(report).collect()) }
    }

    fn resolve(
        &self,
        reference: &Reference,
        each: Option<&Value>,
        raw: &Raw,
    ) -> Result<Resolved, String> {
        match (reference.root.as_str(), &reference.path[..], each) {
            ("var", [Segment::Field(name), ..], _) if self.project.vars.get(name)?.sensitive => {
                match self.project.serves_strangers {
                    true => Err(format!(
                        "{reference} is sensitive, and only the project's own manifests may use it"
                    )),
                    false => Ok(Resolved::Later),
                }
            }
            ("template", ..) if self.project.serves_strangers => {
                Err(format!("only the project's own manifests may use {reference}"))
            }
            ("var", ..) => Ok(Resolved::Value(variable(self.project, reference)?.1.clone())),
            ("each", path, Some(each)) => Ok(Resolved::Value(follow(each, path)?.clone())),
            // Those of the document that it came from are filled in already.
            ("template", ..) if raw.depth > 0 => Err(format!("a Kind may not ask for {reference}")),
            ("template", [Segment::Field(path)], _) => self.template(path).map(Resolved::Template),
            ("template", ..) => Err("a template is written ${template[\"path\"]}".into()),
            _ => Ok(Resolved::Later),
        }
    }

    fn template(&self, name: &str) -> Result<Template, String> {
        if let Some(template) = self.templates.borrow().get(name) {
            return Ok(template.clone());
        }
        let outside = || format!("the template {name} is not inside the project");
        if Path::new(name).components().next() == Some(Component::ParentDir) {
            return Err(outside());
        }
        let cannot_read =
            |error: std::io::Error| format!("cannot read the template {name}: {error}");
        self.project.note_read(&self.project.dir.join(name));
        let path = self.project.dir.join(name).canonicalize().map_err(cannot_read)?;
        let size = path.metadata().map_err(cannot_read)?.len();
        if !path.starts_with(&self.project.dir) {
            return Err(outside());
        } else if self.host_files.holds(&path) {
            return Err(format!("{name} is one of the host's own files, and cannot be a template"));
        } else if !path.is_file() || size > self.project.config.limits.yaml().document_bytes as u64
        {
            return Err(format!("the template {name} is not a file within `limits.document`"));
        }
        // Its line ends and encoding are the user's business, so it is not decoded like YAML.
        let text = std::fs::read_to_string(&path).map_err(cannot_read)?;
        let template =
            Template::parse(&text, ROOTS).map_err(|error| format!("in {name}: {error}"))?;
        self.templates.borrow_mut().insert(name.into(), template.clone());
        Ok(template)
    }
}

/// The variable that `${var…}` names, and the part of its value that the path leads to.
pub fn variable<'a>(
    project: &'a Project,
    reference: &Reference,
) -> Result<(&'a Var, &'a Value), String> {
    let Some((Segment::Field(name), path)) = reference.path.split_first() else {
        return Err("a variable is written ${var.NAME}".into());
    };
    let var = project.vars.get(name)?;
    let value = var.value.as_ref().map_err(|why| format!("`{name}` has no value: {why}"))?;
    Ok((var, follow(value, path)?))
}

/// A problem with a reference in the part of a document at `at`.
pub(super) fn unfilled(problem: Problem, origin: &Origin, at: &str) -> Diagnostic {
    let error = match problem.too_large {
        true => Diagnostic::new(Code::InputTooLarge, problem.message).help(raise_limit("document")),
        false => Diagnostic::new(Code::BadReference, problem.message),
    };
    error.at(origin.value(&format!("{at}{}", problem.pointer)))
}

pub(super) fn no_each(reference: &Reference) -> String {
    format!("{reference} needs `forEach` in the document's metadata")
}
