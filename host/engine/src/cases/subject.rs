//! What a case may keep of a resource.

use std::borrow::Cow;
use std::collections::{BTreeMap, BTreeSet};

use delonix_expr::{Condition, Output, Reference, Resolved, follow};
use delonix_plan::{Action, Code, Diagnostic, Policies};
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use super::{Sighting, SpecChange, Subject};
use crate::Outcome;
use crate::survey::{Item, Survey, marked_pointers};
use crate::view::{Form, view};

const LONGEST: usize = 300;
const ROOTS: &[&str] = &["spec", "self", "fault"];

impl Survey {
    /// The Kind's own, under those of `delonix.yaml`.
    pub(crate) fn policies_of(&self, item: &Item) -> Policies {
        let own = item.kind.as_ref().and_then(|kind| Policies::of(&kind.facts().extras).ok());
        let given = self.project.config.policies.get(&item.key.kind).cloned();
        given.unwrap_or_default().over(own.unwrap_or_default())
    }

    /// `None` if that takes the state's key, and the run has none.
    pub(crate) fn spec_digest(&self, item: &Item) -> Option<String> {
        let Some(declared) = &item.declared else { return Some(String::new()) };
        let text = declared.spec.text();
        let was_sensitive = declared.is_restored && !item.was_sensitive.is_empty();
        match was_sensitive
            || !marked_pointers(&declared.spec.to_value(), declared.kind.schema.marks()).is_empty()
        {
            true => self.store.digest(&item.key, text),
            false => Some(hex::encode(Sha256::digest(text))),
        }
    }

    fn subject(&self, item: &Item, policies: &Policies) -> Subject {
        let spec = view(self, item, Form::Normal).spec;
        let features = policies.cbr.iter().flat_map(|cbr| &cbr.features).map(|feature| {
            let value = feature.source.split('.').skip(1).fold(&spec, |value, step| &value[step]);
            (feature.name.clone(), brief(value))
        });
        let fields = spec.as_object().into_iter().flatten();
        Subject {
            digest: self.spec_digest(item).unwrap_or_default(),
            features: features.collect(),
            spec: fields.map(|(name, value)| (name.clone(), brief(value))).collect(),
        }
    }

    /// What a person's run has to tell the ledger: the resources with cases that it put right.
    pub(crate) fn cured(&self) -> Vec<Sighting> {
        let is_cured = |item: &&Item| {
            let is_done =
                item.outcome.map_or(item.verdict.action == Action::Noop, |it| it == Outcome::Done);
            item.has_case && is_done && !self.is_watching
        };
        self.shown()
            .filter(is_cured)
            .map(|item| self.sighting(item, &self.policies_of(item), true, String::new()))
            .collect()
    }

    pub(crate) fn sighting(
        &self,
        item: &Item,
        policies: &Policies,
        succeeded: bool,
        detail: String,
    ) -> Sighting {
        let action = item.shown().action;
        let outcome = json!({"succeeded": succeeded, "action": action, "detail": detail});
        Sighting {
            key: item.key.clone(),
            subject: self.subject(item, policies),
            signals: self.signals(item, policies, outcome),
            policies: policies.clone(),
            is_gone: item.is_orphan() && item.record.is_none(),
            fault: None,
            help: None,
            raised: Vec::new(),
            action,
            detail,
        }
    }

    /// The outcome signals that can be told from the resource and how its attempt ended.
    fn signals(&self, item: &Item, policies: &Policies, outcome: Value) -> BTreeMap<String, bool> {
        let mut scope = self.scope(item);
        scope["outcome"] = outcome;
        let holds = |(name, condition): (&String, &Value)| {
            let condition = signal(condition).ok()?;
            let mut resolve = |reference: &Reference| Ok(Cow::Owned(look_up(&scope, reference)));
            Some((name.clone(), condition.evaluate(&mut resolve).ok()?))
        };
        policies.cbr.iter().flat_map(|cbr| &cbr.outcome_signals).filter_map(holds).collect()
    }

    pub(crate) fn correlation_key(&self, item: &Item, template: &Value) -> String {
        match template {
            Value::Null => item.key.to_string(),
            _ => fill(template, &self.scope(item)).to_string(),
        }
    }

    fn scope(&self, item: &Item) -> Value {
        let shown = view(self, item, Form::Normal);
        let (name, namespace) = (&item.key.name, &item.key.namespace);
        let own = json!({"name": name, "namespace": namespace, "id": shown.id, "outputs": shown.outputs, "stack": self.stack});
        json!({"spec": shown.spec, "self": own})
    }
}

impl Subject {
    pub(super) fn changes_to(&self, now: &Self) -> Vec<SpecChange> {
        let fields: BTreeSet<_> = self.spec.keys().chain(now.spec.keys()).collect();
        let change = |field: &String| {
            let [from, to] = [self, now].map(|it| it.spec.get(field).cloned().unwrap_or_default());
            (from != to).then(|| SpecChange { field: field.clone(), from, to })
        };
        fields.into_iter().filter_map(change).collect()
    }
}

fn signal(written: &Value) -> Result<Condition, String> {
    let text = written.as_str().map_or_else(|| written.to_string(), Into::into);
    Condition::parse(&text, &["spec", "self", "outcome"]).map_err(|why| why.to_string())
}

/// A warning for each outcome signal that the host cannot evaluate.
pub(crate) fn idle_signals(kind: &str, policies: &Policies) -> Vec<Diagnostic> {
    let warn = |(name, written)| {
        let why = signal(written).err()?;
        let problem = format!("the outcome signal `{name}` of {kind} is not evaluated: {why}");
        let help = "a signal is a condition on `spec`, `self` and `outcome`";
        Some(Diagnostic::new(Code::Usage, problem).help(help))
    };
    policies.cbr.iter().flat_map(|cbr| &cbr.outcome_signals).filter_map(warn).collect()
}

fn look_up(scope: &Value, reference: &Reference) -> Value {
    follow(&scope[&reference.root], &reference.path).cloned().unwrap_or_default()
}

/// A reference to nothing is left as it is written.
pub(super) fn fill(template: &Value, scope: &Value) -> Value {
    let mut filled = template.clone();
    delonix_expr::expand(&mut filled, ROOTS, Output::Text, 64 << 10, &mut |reference, _| {
        Ok(Some(look_up(scope, reference))
            .filter(|it| !it.is_null())
            .map_or(Resolved::Later, Resolved::Value))
    });
    filled
}

fn brief(value: &Value) -> Value {
    let text = value.as_str().map_or_else(|| value.to_string(), Into::into);
    if text.len() > LONGEST { clip(&text).into() } else { value.clone() }
}

pub(super) fn clip(text: &str) -> String {
    let end = text.floor_char_boundary(LONGEST);
    format!("{}{}", &text[..end], if end < text.len() { "…" } else { "" })
}
