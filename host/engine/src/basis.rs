//! Digests of all that a plan rests on, by which a later plan is known to be the same.

use std::collections::BTreeMap;

use delonix_model::Diagnostic;
use serde::{Deserialize, Serialize};
use serde_json::json;
use sha2::{Digest, Sha256};

use crate::assess::Item;
use crate::check::Plan;
use crate::history::History;
use crate::view::SpecForm;

/// It holds no value of any resource.
#[derive(Serialize, Deserialize)]
pub struct Basis {
    stack: String,
    serial: u64,
    /// Digests by name.
    kinds: BTreeMap<String, String>,
    resources: BTreeMap<String, Digests>,
    /// Of the URLs of each Kind's endpoints.
    #[serde(default)]
    endpoints: BTreeMap<String, String>,
    /// The id of each of the project's machines that it is about.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    machines: BTreeMap<String, String>,
    /// Of what Jinja files are rendered from, where the plan could not show every text.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    templates: Option<Digests>,
}

#[derive(Serialize, Deserialize)]
struct Digests {
    /// Of what may be shown.
    open: String,
    /// Of everything, under the state's key, for a resource with a sensitive value.
    keyed: Option<String>,
}

impl Basis {
    /// The first thing that has changed since `then`.
    pub fn change_since(&self, then: &Self) -> Option<String> {
        let now = self;
        let differs = |then: &Digests, now: &Digests| {
            then.open != now.open || then.keyed.is_some() && then.keyed != now.keyed
        };
        let cause = if then.stack != now.stack {
            format!("it was made for the stack `{}`, not `{}`", then.stack, now.stack)
        } else if then.serial != now.serial {
            "the state has changed since, perhaps by this very plan".into()
        } else if let Some(kind) = first_change(&then.kinds, &now.kinds, |then, now| then != now) {
            format!("the Kind {kind} has changed since")
        } else if let Some((kind, _)) =
            then.endpoints.iter().find(|(kind, urls)| now.endpoints.get(*kind) != Some(urls))
        {
            format!("an endpoint of {kind} has another URL")
        } else if let Some(name) =
            first_change(&then.machines, &now.machines, |then, now| then != now)
        {
            format!("{name} is not the machine that it was")
        } else if let Some(resource) = first_change(&then.resources, &now.resources, differs) {
            format!("{resource} has changed since, in its manifest or on the machine")
        } else if (then.templates.as_ref())
            .is_some_and(|then| now.templates.as_ref().is_none_or(|now| differs(then, now)))
        {
            "a template, or a value that it reads, has changed since".into()
        } else {
            return None;
        };
        Some(cause)
    }
}

impl Plan {
    pub fn basis(&self) -> Result<Basis, Diagnostic> {
        let (stack, report) = (self.stack(), self.report());
        let kinds = self.items().iter().filter_map(|item| item.kind.as_ref());
        let digests = |((item, view), row): ((&Item, crate::view::View), &crate::report::Row)| {
            let found = item.observed.as_ref().map(|found| (&found.id, &found.remarks.owner));
            let changes: Vec<_> =
                row.diffs.iter().map(|diff| json!([diff.field, diff.from, diff.to])).collect();
            let open = json!([
                view.document(),
                view.id,
                view.edges,
                view.outputs,
                found,
                row.action,
                changes
            ]);
            let whole =
                json!([item.wanted.fields, item.observed.as_ref().map(|found| &found.fields)]);
            let keyed = (!item.sensitive.is_empty())
                .then(|| stack.store.digest(&item.key, &whole.to_string()))
                .flatten();
            (
                item.key.to_string(),
                Digests { open: hex::encode(Sha256::digest(open.to_string())), keyed },
            )
        };
        Ok(Basis {
            stack: stack.name.clone(),
            serial: History { store: &*stack.store, stack: &stack.name }.serial()?,
            endpoints: (kinds.clone().filter(|kind| !kind.endpoints.is_empty()))
                .map(|kind| {
                    let urls = Sha256::digest(json!(kind.endpoints).to_string());
                    (kind.facts().kind.clone(), hex::encode(urls))
                })
                .collect(),
            machines: self
                .shown()
                .filter_map(|it| {
                    Some((it.key.machine()?.into(), it.kind.as_ref()?.machine.clone()))
                })
                .collect(),
            templates: self.template_digests(),
            kinds: kinds.map(|kind| (kind.facts().kind.clone(), kind.digest.clone())).collect(),
            resources: self
                .shown()
                .zip(self.views(SpecForm::Normal))
                .zip(&report.rows)
                .map(digests)
                .collect(),
        })
    }

    fn template_digests(&self) -> Option<Digests> {
        self.shown().find(|item| !item.unknown.is_empty())?;
        let stack = self.stack();
        let [open, mut hidden] = stack.scope.template_inputs();
        if open.is_empty() && hidden.is_empty() {
            return None;
        }
        hidden.extend(self.graph().instances.iter().map(|it| it.inputs.clone()));
        let (open, whole) = (json!(open).to_string(), json!([open, hidden]).to_string());
        // With no sensitive value in the plan there may be no key, and none is needed.
        let secret = self.items().iter().find(|item| !item.sensitive.is_empty());
        Some(Digests {
            open: hex::encode(Sha256::digest(if secret.is_some() { &open } else { &whole })),
            keyed: secret.and_then(|item| stack.store.digest(&item.key, &whole)),
        })
    }
}

fn first_change<'a, T>(
    then: &'a BTreeMap<String, T>,
    now: &'a BTreeMap<String, T>,
    differs: impl Fn(&T, &T) -> bool,
) -> Option<&'a String> {
    let has_changed =
        |name: &&String| then.get(*name).zip(now.get(*name)).is_none_or(|(a, b)| differs(a, b));
    then.keys().chain(now.keys()).find(has_changed)
}
