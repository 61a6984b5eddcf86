//! `get`, `describe` and `delete`: what the stack owns, by Kind.

use std::collections::{BTreeMap, HashMap};

use clap::Args;
use delonix_engine::{Form, Goal, Request, Row, View};
use delonix_plan::{Code, Diagnostic, Errors, Facts, Key, Labels};
use serde_json::{Value, json};

use super::selector::Pick;
use super::status::{Standing, State};
use super::{Context, Exit, reconcile};
use crate::args::{Files, Format, Pace};
use crate::render::{self, clean, tr};

#[derive(Args)]
pub struct DeleteArgs {
    #[command(flatten)]
    pick: Pick,
    /// Every resource of the Kind in the namespace
    #[arg(long, conflicts_with = "names")]
    all: bool,
    /// Accepted for symmetry with `destroy`: naming a resource is asking enough
    #[arg(short, long, hide = true)]
    yes: bool,
    #[command(flatten)]
    pace: Pace,
}

/// A resource, or a document that was lowered, with the resources that came of it.
struct Found {
    view: View,
    standing: Standing,
    /// How it differs from what was last applied.
    drift: Vec<Row>,
    members: Vec<Key>,
}

impl Found {
    fn document(&self) -> Value {
        let mut document = self.view.document();
        document["status"] = json!({
            "id": self.view.id, "outputs": self.view.outputs, "state": self.standing.state,
            "message": self.standing.message, "drifted": !self.drift.is_empty(),
        });
        if !self.members.is_empty() {
            document["status"]["members"] = self.members.iter().map(Key::to_string).collect();
        }
        document
    }
}

async fn find(context: &mut Context, pick: &Pick) -> Result<Vec<Found>, Errors> {
    let mut session = context.open(&Files::default(), Goal::Remembered).await?;
    let facts = session.facts(&pick.kind).await?;
    let request =
        Request { goal: Goal::Remembered, kind: Some(facts.kind.clone()), ..Request::default() };
    let plan = session.plan(&request).await?;
    let mut standings: HashMap<_, _> = Standing::of_all(&plan).await.into_iter().collect();
    let resource = |(view, row): (View, Row)| Found {
        standing: standings.remove(&view.key).unwrap_or_default(),
        drift: Vec::from_iter(row.action.is_difference().then_some(row)),
        members: Vec::new(),
        view,
    };
    let mut found: Vec<_> =
        plan.views(Form::Normal).into_iter().zip(plan.report().rows).map(resource).collect();
    if facts.form.behaviour().is_none() {
        found = gather(found, &facts);
    }
    let known: Vec<_> = found.iter().map(|it| it.view.key.name.clone()).collect();
    found.retain(|it| pick.takes(&it.view.key, &it.view.metadata.labels));
    match pick.names.iter().find(|name| found.iter().all(|it| it.view.key.name != **name)) {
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
fn gather(resources: Vec<Found>, facts: &Facts) -> Vec<Found> {
    let mut by_origin: BTreeMap<Key, Vec<&Found>> = BTreeMap::new();
    for found in &resources {
        let origins = found.view.origins.iter().filter(|origin| origin.kind == facts.kind);
        origins.for_each(|origin| by_origin.entry(origin.clone()).or_default().push(found));
    }
    let whole = |(key, members): (Key, Vec<&Found>)| {
        let worst = *members.iter().max_by_key(|member| member.standing.state)?;
        let mut labels: Labels = worst.view.metadata.labels.clone();
        labels.retain(|name, value| {
            members.iter().all(|it| it.view.metadata.labels.get(name) == Some(value))
        });
        let only = Some(&worst.view).filter(|_| members.len() == 1);
        let view = View {
            key,
            api_version: facts.api_versions.first()?.clone(),
            metadata: delonix_plan::Metadata { labels, ..Default::default() },
            spec: json!({}),
            id: only.and_then(|view| view.id.clone()),
            outputs: only.map(|view| view.outputs.clone()).unwrap_or_default(),
            edges: Vec::new(),
            origins: Vec::new(),
            file: worst.view.file.clone(),
        };
        let ready = members.iter().filter(|it| it.standing.state <= State::Ready).count();
        let state = match worst.standing.state {
            State::Absent if ready > 0 => State::Pending,
            state => state,
        };
        let message = format!("{ready}/{} {}", members.len(), tr("ready"));
        let standing = only.map_or(Standing { state, message }, |_| worst.standing.clone());
        let drift = members.iter().flat_map(|member| member.drift.clone()).collect();
        let members = members.iter().map(|member| member.view.key.clone()).collect();
        Some(Found { view, standing, drift, members })
    };
    by_origin.into_iter().filter_map(whole).collect()
}

pub async fn get(context: &mut Context, pick: Pick) -> Result<Exit, Errors> {
    let found = find(context, &pick.normalised()).await?;
    if context.global.output == Format::Name {
        found.iter().for_each(|it| render::print(&format!("{}\n", it.view.key)));
    } else if !context.print_items(found.iter().map(Found::document)) {
        let has_namespaces = found.iter().any(|it| it.view.key.namespace.is_some());
        let row = |it: &Found| {
            let key = &it.view.key;
            let drifted = (!it.drift.is_empty() && it.standing.state != State::Absent)
                .then(|| tr("drifted").into());
            let note = drifted.unwrap_or_else(|| it.standing.message.clone());
            let cells = [
                key.name.clone(),
                it.standing.word().into(),
                it.view.id.clone().unwrap_or_default(),
                note,
            ];
            has_namespaces
                .then(|| key.namespace.clone().unwrap_or_default())
                .into_iter()
                .chain(cells)
                .collect()
        };
        let heading = [tr("NAMESPACE"), tr("NAME"), tr("STATUS"), tr("ID"), tr("MESSAGE")];
        render::print_rows(
            &heading[usize::from(!has_namespaces)..],
            found.iter().map(row).collect(),
        );
    }
    Ok(Exit::Done)
}

pub async fn describe(context: &mut Context, pick: Pick) -> Result<Exit, Errors> {
    let found = find(context, &pick.normalised()).await?;
    if !context.print_items(found.iter().map(Found::document)) {
        render::print(&found.iter().map(description).collect::<Vec<_>>().join("\n"));
    }
    Ok(Exit::Done)
}

fn description(found: &Found) -> String {
    let (view, standing) = (&found.view, &found.standing);
    let keys = |keys: &[Key]| keys.iter().map(Key::to_string).collect::<Vec<_>>().join(", ");
    let lines = [
        (tr("Resource"), view.key.to_string()),
        (tr("Status"), format!("{}  {}", standing.word(), standing.message)),
        (tr("Id"), view.id.clone().unwrap_or_default()),
        (tr("Manifest"), view.file.clone().unwrap_or_default()),
        (tr("Lowered from"), keys(&view.origins)),
        (tr("Lowered to"), keys(&found.members)),
        (tr("Depends on"), keys(&view.edges)),
    ];
    let lines = lines.iter().filter(|(_, value)| !value.is_empty());
    let mut text: String = lines
        .map(|(name, value)| format!("{:16}{}\n", format!("{name}:"), clean(value.trim_end())))
        .collect();
    let blocks = [
        (tr("Metadata"), view.metadata.to_fields().into()),
        (tr("Last applied"), view.spec.clone()),
        (tr("Outputs"), view.outputs.clone().into()),
    ];
    for (name, value) in blocks.iter().filter(|(_, value): &&(_, Value)| *value != json!({})) {
        let yaml = delonix_yaml::to_string(value);
        text.extend(
            [format!("{name}:\n")]
                .into_iter()
                .chain(yaml.lines().map(|line| format!("  {}\n", clean(line)))),
        );
    }
    if !found.drift.is_empty() {
        let rows = found.drift.iter().flat_map(|row| render::plan::drift_entry(row, false));
        text.extend(
            [format!("{}:\n", tr("Drift"))]
                .into_iter()
                .chain(rows.map(|line| format!("  {line}\n"))),
        );
    }
    text
}

pub async fn delete(context: &mut Context, args: DeleteArgs) -> Result<Exit, Errors> {
    let pick = args.pick.normalised();
    if pick.names.is_empty() && pick.selector.is_none() && !args.all {
        return Err(Diagnostic::new(Code::Usage, "nothing is named to delete")
            .help("give a name, -l or --all")
            .into());
    }
    let found = find(context, &pick).await?;
    let doomed = found
        .into_iter()
        .flat_map(|it| if it.members.is_empty() { vec![it.view.key] } else { it.members });
    let request = Request {
        goal: Goal::Nothing,
        write: true,
        only: Some(doomed.collect()),
        ..Request::default()
    };
    let plan = context.open(&Files::default(), Goal::Nothing).await?.plan(&request).await?;
    reconcile::show_plan(context, &plan.report());
    Ok(reconcile::carry_out(context, plan, &args.pace, None).await)
}
