//! The state of one resource while steps run for it.

use std::rc::Rc;

use delonix_plugin::{Definition, Id, Observe, Root, Test, Values, normalise};
use delonix_sdk::prelude::*;

use crate::AnySpec;

#[derive(Clone, Debug, PartialEq)]
pub enum Verdict {
    Absent,
    Drifted(String),
    Present,
}

#[derive(Clone)]
pub struct Run<'a> {
    pub definition: &'a Definition,
    pub target: &'a Target<AnySpec>,
    pub spec: Value,
    pub diff: Value,
    own: Value,
    auth: Value,
    pub slots: Vec<Option<Rc<Value>>>,
    /// What the latest step gave.
    pub latest: Option<Rc<Value>>,
    /// Ends the steps, unless one of them handles it.
    pub error: Option<Error>,
    pub verdict: Option<Verdict>,
    pub fields: Fields,
    pub outputs: Fields,
    pub loss: Option<String>,
    pub responses: ResponseSummary,
}

/// What the server has answered so far. It decides whether a verdict can be trusted, and a step retried.
#[derive(Clone, Default)]
pub struct ResponseSummary {
    pub requests: usize,
    /// Requests that may have been carried out, and are not safe to repeat.
    pub unrepeatable: usize,
    /// The latest answer, if it was no success.
    pub refusal: Option<Error>,
    /// Refusals that do not mean "not found", with their statuses.
    pub unexpected: Vec<(u16, Error)>,
    pub skipped: Option<Error>,
    /// A read succeeded, and had no body.
    pub empty_body: Option<Error>,
    /// A success whose body is an error, or an object that has one.
    pub error_in_body: Option<Error>,
    /// A success whose body is `null`.
    pub was_null: bool,
}

impl Values for Run<'_> {
    fn root(&self, root: Root) -> Option<&Value> {
        match root {
            Root::Spec => Some(&self.spec),
            Root::Own => Some(&self.own),
            Root::Diff => Some(&self.diff),
            Root::Auth => Some(&self.auth),
            Root::Slot(slot) => self.slots.get(slot)?.as_deref(),
        }
    }
}

/// What `${auth…}` reads.
pub fn endpoints(definition: &Definition) -> Result<Value> {
    let entry = |(name, endpoint): (&String, &String)| {
        Ok((name.clone(), json!({ "endpoint": http::base_url(endpoint)? })))
    };
    definition.endpoints.iter().map(entry).collect()
}

pub fn full_id(kind: &str, id: &str) -> String {
    format!("{}:{id}", kind.to_ascii_lowercase())
}

impl<'a> Run<'a> {
    pub fn new(definition: &'a Definition, target: &'a Target<AnySpec>, auth: Value) -> Self {
        let own = json!({
            "name": target.key.name, "stack": target.stack, "token": target.token,
            "outputs": target.outputs,
        });
        let mut run = Self {
            definition,
            target,
            spec: target.spec.0.clone(),
            diff: Value::Null,
            own,
            auth,
            slots: vec![None; definition.slots],
            latest: None,
            error: None,
            verdict: None,
            fields: Fields::new(),
            outputs: Fields::new(),
            loss: None,
            responses: ResponseSummary::default(),
        };
        if let Some(id) = &target.id {
            run.set_id(id.strip_prefix(&full_id(&definition.header.kind, "")).unwrap_or(id).into());
        }
        run
    }

    pub fn id(&self) -> Option<&str> {
        self.own["id"].as_str()
    }

    /// Its id, less the parents that it may start with.
    pub fn local_id(&self) -> Option<&str> {
        self.own["localId"].as_str()
    }

    pub fn set_id(&mut self, id: String) {
        self.own["localId"] = id.rsplit('/').next().into();
        self.own["id"] = id.into();
    }

    pub fn is_going(&self) -> bool {
        self.error.is_none() && self.verdict != Some(Verdict::Absent)
    }

    pub fn set(&mut self, slot: usize, value: Option<Rc<Value>>) {
        if let Some(slot) = self.slots.get_mut(slot) {
            *slot = value;
        }
    }

    pub fn holds(&self, test: &Test) -> Result<bool> {
        test.holds(self).map_err(Error::failed)
    }

    /// A failure, with the server's refusal if that came just before.
    pub fn failure(&self, message: &str) -> Error {
        match &self.responses.refusal {
            Some(refusal) => Error::failed(format!("{message} ({refusal})")),
            None => Error::failed(message),
        }
    }

    /// Takes the resource for absent, unless something speaks against that. `because` is the
    /// condition that says so.
    pub fn conclude_absent(&mut self, because: Option<&Test>) -> Result<()> {
        let ResponseSummary { requests, unexpected, skipped, empty_body, error_in_body, .. } =
            &self.responses;
        let is_named =
            |status: u16| because.is_some_and(|it| it.written.contains(&status.to_string()));
        let unexpected =
            unexpected.iter().find(|(status, _)| !is_named(*status)).map(|(_, error)| error);
        let reads_errors = because.is_some_and(|it| it.written.to_lowercase().contains("error"));
        let error_in_body = error_in_body.as_ref().filter(|_| !reads_errors);
        if let Some(doubt) =
            skipped.as_ref().or(empty_body.as_ref()).or(unexpected).or(error_in_body)
        {
            return Err(doubt.clone());
        }
        let was_looked_for = because.is_some() && *requests > 0;
        if self.target.interrupted && self.id().is_none() && !was_looked_for {
            let Key { kind, name, .. } = &self.target.key;
            let id = full_id(kind, "ID");
            let message = "its create was interrupted before its id was known, so it may exist";
            return Err(Error::failed(message).help(format!(
                "look on the server: if it is there, run `import {kind}/{name} {id}`; \
                 if not, `forget {kind}/{name}`"
            )));
        }
        self.verdict = Some(Verdict::Absent);
        Ok(())
    }

    pub fn observe(&mut self, observe: &Observe, is_changing: bool) -> Result<()> {
        // As `desired` has it, so that two spellings of a name give one id.
        let normal = self.spec.as_object().map(|it| in_normal_form(self.definition, it));
        let written = std::mem::replace(&mut self.spec, normal.into());
        let id = observe.id.text("id", self);
        self.spec = written;
        let id = id.map_err(Error::failed)?.filter(|id| !id.is_empty());
        let fields = observe.fields.owned(self).map_err(Error::failed)?;
        let outputs = observe.outputs.owned(self).map_err(Error::failed)?;
        if let Some(id) = id {
            if is_changing && self.definition.id == Id::Assigned {
                context::checkpoint(&full_id(&self.definition.header.kind, &id))?;
            }
            self.set_id(id);
        }
        if let Some(loss) = observe.loss.text("loss", self).map_err(Error::failed)? {
            self.loss = Some(loss);
        }
        if let Some(Value::Object(fields)) = fields {
            merge(&mut self.fields, fields);
        }
        if let Some(Value::Object(outputs)) = outputs {
            self.add_outputs(outputs);
        }
        Ok(())
    }

    pub fn add_outputs(&mut self, outputs: Fields) {
        for (name, value) in outputs {
            self.own["outputs"][&name] = value.clone();
            self.outputs.insert(name, value);
        }
    }

    /// What the steps found.
    pub fn observed(self) -> Result<Observed<AnySpec>> {
        let id = self.id().map(|id| full_id(&self.definition.header.kind, id));
        if id.is_none() && self.definition.id == Id::Assigned {
            return Err(self.failure("no `observe` gave its id"));
        }
        let (mut fields, read) = (self.fields, self.definition.actual.fields());
        // Whoever adopts it in order to replace it must find it again by these.
        for (name, field) in self.definition.fields() {
            if field.immutable && !field.sensitive && !read.contains(name.as_str()) {
                fields.insert(name.clone(), self.spec[name].clone());
            }
        }
        let mut observed = Observed::from_fields(fields);
        let read = self.definition.actual.outputs();
        let kept = self.target.outputs.iter().filter(|(name, _)| {
            self.definition.outputs.contains(*name) && !read.contains(name.as_str())
        });
        for (name, value) in kept.chain(&self.outputs) {
            observed = observed.output(name, value.clone());
        }
        if let Some(loss) = self.loss {
            observed = observed.loss(loss);
        }
        if let Some(Verdict::Drifted(reason)) = self.verdict {
            observed = observed.drift(reason);
        }
        Ok(match id.filter(|_| self.definition.id != Id::Derived) {
            Some(id) => observed.id(id),
            None => observed,
        })
    }
}

pub fn in_normal_form(definition: &Definition, fields: &Fields) -> Fields {
    let mut fields = fields.clone();
    for (name, field) in definition.fields().filter(|(_, field)| !field.normal.is_empty()) {
        fields.get_mut(name).into_iter().for_each(|value| *value = normalise(value, &field.normal));
    }
    fields
}

pub fn merge(base: &mut Fields, top: Fields) {
    for (key, value) in top {
        match (base.get_mut(&key), value) {
            (Some(Value::Object(below)), Value::Object(above)) => merge(below, above),
            (_, value) => drop(base.insert(key, value)),
        }
    }
}
