//! Finding what the stack owns, by Kind.

use std::collections::{BTreeMap, HashMap};

use delonix_engine::{Goal, Request, Row, SpecForm, View};
use delonix_model::{Code, Diagnostic, Errors, Facts, Key, Labels};
use serde_json::{Value, json};

use crate::args::FileArgs;
use crate::commands::Context;
use crate::commands::selector::{Pick, is_called};
use crate::commands::status::{Readiness, StatusRow};
use crate::render::tr;

/// A resource, or a document that was lowered, with the resources that came of it.
pub struct Selected {
    pub view: View,
    pub standing: StatusRow,
    /// How it differs from what was last applied.
    pub drift: Vec<Row>,
    pub members: Vec<View>,
    /// The outputs that its Kind has `get` show.
    pub columns: Vec<String>,
}

impl Selected {
    /// Itself, or else those that came of it.
    pub fn resources(&self) -> &[View] {
        if self.members.is_empty() { std::slice::from_ref(&self.view) } else { &self.members }
    }

    pub fn document(&self) -> Value {
        let mut document = self.view.document();
        document["status"] = json!({
            "id": self.view.id, "outputs": self.view.outputs, "state": self.standing.state,
            "message": self.standing.message, "drifted": !self.drift.is_empty(),
        });
        if !self.members.is_empty() {
            document["status"]["members"] =
                self.members.iter().map(|it| it.key.to_string()).collect();
        }
        document
    }
}

pub async fn find(
    context: &mut Context,
    pick: &Pick,
    files: &FileArgs,
) -> Result<Vec<Selected>, Errors> {
    let mut session = context.open(files, Goal::Remembered).await?;
    let facts = session.facts(&pick.kind).await?;
    let request =
        Request { goal: Goal::Remembered, kind: Some(facts.kind.clone()), ..Request::default() };
    let plan = session.plan(&request).await?;
    let mut standings: HashMap<_, _> = StatusRow::of_all(&plan).await.into_iter().collect();
    let resource = |(view, row): (View, Row)| Selected {
        standing: standings.remove(&view.key).unwrap_or_default(),
        drift: Vec::from_iter(row.action.is_difference().then_some(row)),
        members: Vec::new(),
        columns: facts.extras.columns.clone(),
        view,
    };
    let mut found: Vec<_> =
        plan.views(SpecForm::Normal).into_iter().zip(plan.report().rows).map(resource).collect();
    if facts.form.behaviour().is_none() {
        found = gather(found, &facts);
    }
    let known: Vec<_> = found.iter().map(|it| it.view.key.name.clone()).collect();
    found.retain(|it| pick.takes(&it.view.key, &it.view.metadata.labels));
    match pick.names.iter().find(|name| !found.iter().any(|it| is_called(&it.view.key, name))) {
        Some(name) => {
            let message = format!("the stack `{}` has no {}/{name}", session.stack(), facts.kind);
            let error = Diagnostic::new(Code::NotFound, message);
            Err(match known.contains(name) {
                true => {
                    error.help("it is in another namespace, or lacks those labels; -A looks in all")
                }
                false => error.suggest(name, known.iter().map(String::as_str)),
            }
            .into())
        }
        None => Ok(found),
    }
}

/// A lowered document is gone after the load, so it is told by the resources that came of it.
fn gather(resources: Vec<Selected>, facts: &Facts) -> Vec<Selected> {
    let mut by_origin: BTreeMap<Key, Vec<&Selected>> = BTreeMap::new();
    for found in &resources {
        let origins = found.view.origins.iter().filter(|origin| origin.kind == facts.kind);
        origins.for_each(|origin| by_origin.entry(origin.clone()).or_default().push(found));
    }
    let whole = |(key, members): (Key, Vec<&Selected>)| {
        let worst = *members.iter().max_by_key(|member| member.standing.state)?;
        let mut labels: Labels = worst.view.metadata.labels.clone();
        labels.retain(|name, value| {
            members.iter().all(|it| it.view.metadata.labels.get(name) == Some(value))
        });
        let only = Some(&worst.view).filter(|_| members.len() == 1);
        let view = View {
            key,
            api_version: facts.api_versions.first()?.clone(),
            metadata: delonix_model::Metadata { labels, ..Default::default() },
            spec: json!({}),
            id: only.and_then(|view| view.id.clone()),
            outputs: only.map(|view| view.outputs.clone()).unwrap_or_default(),
            edges: Vec::new(),
            after_kinds: Vec::new(),
            origins: Vec::new(),
            file: worst.view.file.clone(),
        };
        let ready = members.iter().filter(|it| it.standing.state <= Readiness::Ready).count();
        let state = match worst.standing.state {
            Readiness::Absent if ready > 0 => Readiness::Pending,
            state => state,
        };
        let message = format!("{ready}/{} {}", members.len(), tr("ready"));
        let standing = only.map_or(StatusRow { state, message }, |_| worst.standing.clone());
        let drift = members.iter().flat_map(|member| member.drift.clone()).collect();
        let members = members.iter().map(|member| member.view.clone()).collect();
        Some(Selected { view, standing, drift, members, columns: Vec::new() })
    };
    by_origin.into_iter().filter_map(whole).collect()
}
