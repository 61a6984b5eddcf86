//! The first stage of filling in references: what is known before any Kind is asked.
//!
//! Outputs and sensitive values wait for the second stage, so a Kind that lowers never sees a
//! secret. In between, strings stay in template form.

use std::cell::RefCell;
use std::collections::HashMap;
use std::path::{Component, Path};

use delonix_expr::{Output, Reference, Resolved, Segment, Template, follow};
use delonix_plan::{Code, Diagnostic, Errors};
use delonix_sandbox::HostFiles;
use serde_json::{Value, json};

use super::Raw;
use crate::project::{Project, Var};

pub const ROOTS: &[&str] = &["var", "ref", "secret", "each", "template"];

pub(super) struct Expander<'a> {
    project: &'a Project,
    host_files: &'a HostFiles,
    templates: RefCell<HashMap<String, Template>>,
}

impl<'a> Expander<'a> {
    pub fn new(project: &'a Project, host_files: &'a HostFiles) -> Self {
        Self { project, host_files, templates: RefCell::default() }
    }

    /// Takes `forEach` out of the document, and gives what `${each}` is for each copy.
    pub fn copies(&self, raw: &mut Raw) -> Result<Option<Vec<Value>>, Errors> {
        let metadata = raw.body.get_mut("metadata").and_then(Value::as_object_mut);
        let written = metadata.and_then(|metadata| metadata.remove("forEach"));
        let Some(mut entries) = written.filter(|entries| !entries.is_null()) else {
            return Ok(None);
        };
        let at = "/metadata/forEach";
        self.fill(&mut entries, None, raw, at, Output::Text)?;
        let each = |key: Value, value: Value| json!({"key": key, "value": value});
        match entries {
            Value::Object(map) => {
                Ok(Some(map.into_iter().map(|(k, v)| each(k.into(), v)).collect()))
            }
            Value::Array(list) => {
                Ok(Some(list.into_iter().enumerate().map(|(i, v)| each(i.into(), v)).collect()))
            }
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
        let report = |problem: delonix_expr::Problem| {
            Diagnostic::new(Code::BadReference, problem.message)
                .at(raw.origin.value(&format!("{at}{}", problem.pointer)))
        };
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
                Ok(Resolved::Later)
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

pub(super) fn no_each(reference: &Reference) -> String {
    format!("{reference} needs `forEach` in the document's metadata")
}
