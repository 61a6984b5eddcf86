//! What a case may keep of a resource.

use std::collections::{BTreeMap, BTreeSet};

use delonix_expr::{Condition, Output, Reference, Resolved, follow};
use delonix_manifest::marked_pointers;
use delonix_model::{Code, Diagnostic, Policies};
use delonix_plan::Action;
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use super::{Case, CaseInput, SpecChange, Subject};
use crate::assess::{Assessment, Item};
use crate::link::{Linked, Resource};
use crate::stack::Stack;
use crate::view::{SpecForm, view};

const LONGEST: usize = 300;
const ROOTS: &[&str] = &["spec", "self", "fault"];

impl Assessment {
    /// The Kind's own, under those of `delonix.yaml`.
    pub fn policies_of(&self, item: &Item) -> Policies {
        let own = item.kind.as_ref().and_then(|kind| Policies::of(&kind.facts().extras).ok());
        let given = self.stack().policies.get(&item.key.kind).cloned();
        given.unwrap_or_default().over(own.unwrap_or_default())
    }

    fn subject(&self, item: &Item, policies: &Policies) -> Subject {
        let spec = view(self, item, SpecForm::Normal).spec;
        let features = policies.cbr.iter().flat_map(|cbr| &cbr.features).map(|feature| {
            let value = feature.source.split('.').skip(1).fold(&spec, |value, step| &value[step]);
            (feature.name.clone(), brief(value))
        });
        let fields = spec.as_object().into_iter().flatten();
        Subject {
            digest: spec_digest(self.stack(), item, !item.was_sensitive.is_empty())
                .unwrap_or_default(),
            features: features.collect(),
            spec: fields.map(|(name, value)| (name.clone(), brief(value))).collect(),
        }
    }

    pub fn sighting(
        &self,
        item: &Item,
        action: Action,
        policies: &Policies,
        succeeded: bool,
        detail: String,
    ) -> CaseInput {
        let outcome = json!({"succeeded": succeeded, "action": action, "detail": detail});
        CaseInput {
            key: item.key.clone(),
            subject: self.subject(item, policies),
            signals: self.signals(item, policies, outcome),
            policies: policies.clone(),
            is_gone: item.is_orphan() && item.record.is_none(),
            fault: None,
            help: None,
            remedy: None,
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
            let look_up = |it: &Reference| follow(&scope[&it.root], &it.path).cloned();
            Some((name.clone(), condition.holds(&look_up).ok()?))
        };
        policies.cbr.iter().flat_map(|cbr| &cbr.outcome_signals).filter_map(holds).collect()
    }

    pub fn correlation_key(&self, item: &Item, template: &Value) -> String {
        match template {
            Value::Null => item.key.to_string(),
            _ => fill(template, &self.scope(item)).to_string(),
        }
    }

    fn scope(&self, item: &Item) -> Value {
        let shown = view(self, item, SpecForm::Normal);
        let (name, namespace) = (&item.key.name, &item.key.namespace);
        let own = json!({"name": name, "namespace": namespace, "id": shown.id, "outputs": shown.outputs, "stack": self.stack().name});
        json!({"spec": shown.spec, "self": own})
    }
}

/// The resources that have an open case.
pub(crate) fn with_cases(linked: &Linked, cases: &[Case]) -> BTreeSet<usize> {
    cases.iter().filter_map(|case| linked.graph.names.exact(&case.resource)).collect()
}

/// Those that a case holds, each with that case. A changed spec lifts a hold.
pub(crate) fn held(linked: &Linked, cases: &[Case]) -> Vec<(usize, u64)> {
    let held = |case: &Case| {
        let index = linked.graph.names.exact(&case.resource)?;
        let (resource, record) = &linked.resources[index];
        let was_sensitive = record.as_ref().is_some_and(|record| !record.sensitive.is_empty());
        let digest = spec_digest(&linked.graph.stack, resource, was_sensitive);
        case.holds(digest.as_deref()).then_some((index, case.id))
    };
    cases.iter().filter_map(held).collect()
}

/// `None` if that takes the state's key, and the run has none.
fn spec_digest(stack: &Stack, resource: &Resource, was_sensitive: bool) -> Option<String> {
    let Some(declared) = &resource.declared else { return Some(String::new()) };
    let marked = marked_pointers(&declared.spec.to_value(), declared.kind.schema.marks());
    match declared.is_restored && was_sensitive || !marked.is_empty() {
        true => stack.store.digest(&resource.key, declared.spec.text()),
        false => Some(hex::encode(Sha256::digest(declared.spec.text()))),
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
pub fn idle_signals(kind: &str, policies: &Policies) -> Vec<Diagnostic> {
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
