//! The Kubernetes objects of the manifests, for other programs to apply.

mod kustomize;
mod split;

use std::sync::Arc;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use delonix_engine::{Execution, Mode, Request, blocking};
use delonix_expr::{Failure, Output, Reference, Resolved};
use delonix_local::Grant;
use delonix_local::capabilities::files::Files;
use delonix_manifest::{Declared, Manifests, names_and_keys};
use delonix_model::{Code, Diagnostic, Effects, Errors, Key, ROOTS, refuse_any};
use delonix_state::lock_after_passes;
use serde_json::Value;

pub use self::kustomize::write_kustomize;
use crate::Session;
use crate::project::{Options, Project};

/// The annotation by which a document says what of it is one cluster's.
const LOCAL: &str = "delonix.io/local";

/// The spec of a document that is a Kubernetes object, with all filled in, secrets too.
pub struct ExportedObject {
    pub body: Value,
    /// JSON Pointers to what is secret or one cluster's. The empty one stands for all of it.
    local: Vec<String>,
}

#[derive(Default)]
pub struct Exported {
    pub objects: Vec<ExportedObject>,
    /// The secrets that were made or changed in the state.
    pub stored: Vec<Key>,
    /// The resources that are neither objects nor secrets.
    pub left_out: Vec<Key>,
}

/// The objects that the stock Kinds make of documents which are in no file. The project's settings
/// have no say, so its endpoints and its state need not be at hand.
pub async fn of_stock(
    options: Options,
    documents: &[(Key, Value)],
) -> Result<Vec<ExportedObject>, Errors> {
    let mut project = Project::open(Options { state: None, no_secrets: true, ..options })?;
    project.config = Default::default();
    let mut session = Session::of_stock(Arc::new(project)).await?;
    let manifests = session.load(documents).await?;
    refuse_any(manifests.errors)?;
    manifests.documents.iter().filter(|it| is_object(it)).map(|it| session.object(it)).collect()
}

impl Session {
    /// Reads no cluster. The secrets that the objects use are first brought up to date in the
    /// state, so that every export and every apply gives the same values.
    pub async fn export(&mut self, adopt: bool) -> Result<Exported, Errors> {
        let plan = self.plan(&Request { offline: true, ..Request::default() }).await?;
        refuse_any(plan.report().errors)?;
        let documents = plan.items().iter().filter_map(|item| item.declared.clone()).collect();
        self.export_these(documents, adopt).await.map_err(|it| self.stack.scrub(it))
    }

    async fn export_these(
        &mut self,
        documents: Vec<Declared>,
        adopt: bool,
    ) -> Result<Exported, Errors> {
        let (objects, others): (Vec<_>, Vec<_>) = documents.into_iter().partition(is_object);
        let (mut keepers, mut left_out) = (Vec::new(), Vec::new());
        for declared in others {
            let entry = self.kinds.catalogue.find(&declared.key.kind).await?;
            match entry.is_some_and(|entry| only_keeps_a_secret(&declared, &entry.grant)) {
                true => keepers.push(declared),
                false => left_out.push(declared.key),
            }
        }
        let mut references = objects.iter().flat_map(|it| &it.references);
        let stored = match references.any(|(it, _)| it.root == "secret") && !keepers.is_empty() {
            true => self.store_secrets(keepers, adopt).await?,
            false => Vec::new(),
        };
        let objects = objects.iter().map(|it| self.object(it)).collect::<Result<_, _>>()?;
        Ok(Exported { objects, stored, left_out })
    }

    async fn store_secrets(
        &mut self,
        mut documents: Vec<Declared>,
        adopt_all: bool,
    ) -> Result<Vec<Key>, Errors> {
        // What they would wait for is not applied here.
        documents.iter_mut().for_each(|it| it.metadata.depends_on.clear());
        let (store, stack) = (self.stack.store.clone(), self.stack().to_owned());
        blocking(move || lock_after_passes(&*store, &stack)).await?;
        let manifests = Manifests { documents, any_given: true, ..Manifests::default() };
        let request = Request { adopt_all, ..Request::default() };
        let plan = self.plan_loaded(Some(&manifests), &request, Mode::Part).await?;
        let advise = |refusal: Diagnostic| match refusal.code {
            Code::NeedsAdopt => refusal.help("to go on with the values that it has, add `--adopt`"),
            _ => refusal
                .help("settle that with `apply` first; `--target` narrows it to this resource"),
        };
        refuse_any(plan.refusals().into_iter().map(advise).collect())?;

        let report = plan.report();
        refuse_any(report.errors)?;
        let due = report.rows.into_iter().filter(|row| row.action.is_change());
        let due = Vec::from_iter(due.map(|row| row.key));
        if !due.is_empty() {
            refuse_any(plan.apply(Execution::SERIAL).await.report().errors)?;
        }
        Ok(due)
    }

    fn object(&self, declared: &Declared) -> Result<ExportedObject, Errors> {
        let marked = declared.metadata.annotations.get(LOCAL).map_or("", String::as_str);
        let pointer = |word: &str| match word {
            "true" => Ok(String::new()),
            _ if word.starts_with('/') => Ok(word.into()),
            _ => {
                let problem = format!("has {word:?} in `{LOCAL}`");
                let error = Diagnostic::about(&declared.key, Code::BadValue, problem);
                Err(error
                    .at(declared.origin.name())
                    .help("write `true`, or JSON Pointers with spaces between"))
            }
        };
        let mut local: Vec<String> =
            marked.split_whitespace().map(pointer).collect::<Result<_, _>>()?;

        let mut resolve = |reference: &Reference, pointer: &str| {
            local.push(pointer.into());
            self.sensitive_value(reference).map(Resolved::Value)
        };
        let (mut body, limit) = (declared.template(), self.stack.scope.limits.yaml.document_bytes);
        let problems = delonix_expr::expand(&mut body, ROOTS, Output::Text, limit, &mut resolve);
        let report = |mut problem: delonix_expr::Problem| {
            // All that is filled in here is sensitive.
            problem.failure.detail = None;
            declared.unfilled(problem)
        };
        refuse_any(problems.into_iter().map(report).collect())?;
        encode_secret(&mut body);
        Ok(ExportedObject { body, local })
    }

    /// Plain variables were filled in when the document was read.
    fn sensitive_value(&self, reference: &Reference) -> Result<Value, Failure> {
        match reference.root.as_str() {
            "var" => Ok(self.stack.scope.vars.find(reference)?.1.clone()),
            "secret" => {
                // The shortest name that is stored is meant.
                let secrets = &self.kinds.run.secrets;
                for (name, key) in names_and_keys(reference) {
                    if secrets.get(&name).map_err(|fault| fault.message)?.is_some() {
                        let value = secrets.value(&name, &key);
                        return value.map(Value::from).map_err(|fault| fault.message.into());
                    }
                }
                Err(format!("{reference} is not in the state; apply what makes it first").into())
            }
            _ => {
                Err(format!("{reference} is known only to an apply, so it cannot be exported")
                    .into())
            }
        }
    }
}

fn is_object(declared: &Declared) -> bool {
    let spec = declared.spec.to_value();
    let is_text = |at: &&str| spec.pointer(at).is_some_and(Value::is_string);
    ["/apiVersion", "/kind", "/metadata/name"].iter().all(is_text)
}

/// Whether applying it changes nothing but the state.
fn only_keeps_a_secret(declared: &Declared, grant: &Grant) -> bool {
    let (kind, files) = (&declared.kind, grant.of::<Files>());
    kind.handle.may_store_secret(&declared.key.name)
        && files.write.is_empty()
        && files.data_of.is_empty()
        && !(kind.has(Effects::REMOTE)
            || kind.has(Effects::KEEPS_DATA)
            || kind.has(Effects::KERNEL))
}

/// A key of `stringData` would never be removed from the cluster again.
fn encode_secret(body: &mut Value) {
    if body["kind"] != "Secret" || body["apiVersion"] != "v1" {
        return;
    }
    let Some(fields) = body.as_object_mut() else { return };
    let mut take =
        |field| fields.remove(field).and_then(|it| it.as_object().cloned()).unwrap_or_default();
    let mut data = take("secretData");
    data.extend(take("data"));
    for (key, value) in take("stringData") {
        let text = value.as_str().map_or_else(|| value.to_string(), Into::into);
        data.insert(key, BASE64_STANDARD.encode(text).into());
    }
    if !data.is_empty() {
        fields.insert("data".into(), data.into());
    }
}
