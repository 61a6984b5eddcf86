//! `get`, `describe` and `delete`: what the stack owns, by Kind.

mod found;

use clap::Args;
use delonix_engine::{Goal, Request};
use delonix_expr::escaped;
use delonix_model::{Code, Diagnostic, Errors, Key};
use serde_json::{Value, json};

use self::found::{Selected, find};
use super::selector::Pick;
use super::status::Readiness;
use super::{Context, Exit, reconcile};
use crate::args::{FileArgs, Format, ParallelArgs};
use crate::commands::report::show_plan;
use crate::render::{self, clean, tr};

#[derive(Args)]
pub struct ShowArgs {
    #[command(flatten)]
    pick: Pick,
    #[command(flatten)]
    files: FileArgs,
}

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
    pace: ParallelArgs,
}

pub async fn get(context: &mut Context, args: ShowArgs) -> Result<Exit, Errors> {
    let found = find(context, &args.pick.normalised(), &args.files).await?;
    if context.global.output == Format::Name {
        found.iter().for_each(|it| render::print(&format!("{}\n", it.view.key)));
    } else if context.global.output == Format::Yaml {
        // As manifests, so that they load again.
        let resources = found.iter().flat_map(Selected::resources);
        render::print_documents(resources.map(|it| escaped(it.document())));
    } else if !context.print_items(found.iter().map(Selected::document)) {
        let has_namespaces = found.iter().any(|it| it.view.key.namespace.is_some());
        let row = |it: &Selected| {
            let key = &it.view.key;
            let drifted = (!it.drift.is_empty() && it.standing.state != Readiness::Absent)
                .then(|| tr("drifted").into());
            let note = drifted.unwrap_or_else(|| it.standing.message.clone());
            let own = it
                .columns
                .iter()
                .map(|name| cell(it.view.outputs.get(name).unwrap_or(&Value::Null)));
            let cells = [key.name.clone(), it.standing.word().into()].into_iter().chain(own);
            let cells = cells.chain([it.view.id.clone().unwrap_or_default(), note]);
            has_namespaces
                .then(|| key.namespace.clone().unwrap_or_default())
                .into_iter()
                .chain(cells)
                .collect()
        };
        let own = Vec::from_iter(
            found.iter().take(1).flat_map(|it| &it.columns).map(|it| it.to_uppercase()),
        );
        let mut heading = vec![tr("NAMESPACE"), tr("NAME"), tr("STATUS")];
        heading.extend(own.iter().map(String::as_str).chain([tr("ID"), tr("MESSAGE")]));
        render::print_rows(
            &heading[usize::from(!has_namespaces)..],
            found.iter().map(row).collect(),
        );
    }
    Ok(Exit::Done)
}

fn cell(value: &Value) -> String {
    match value {
        Value::Null => String::new(),
        Value::String(text) => text.clone(),
        Value::Array(items) => Vec::from_iter(items.iter().map(cell)).join(","),
        other => other.to_string(),
    }
}

pub async fn describe(context: &mut Context, args: ShowArgs) -> Result<Exit, Errors> {
    let found = find(context, &args.pick.normalised(), &args.files).await?;
    if !context.print_items(found.iter().map(Selected::document)) {
        render::print(&found.iter().map(description).collect::<Vec<_>>().join("\n"));
    }
    Ok(Exit::Done)
}

fn description(found: &Selected) -> String {
    let (view, standing) = (&found.view, &found.standing);
    let keys = |keys: &[Key]| keys.iter().map(Key::to_string).collect::<Vec<_>>().join(", ");
    let kinds = view.after_kinds.iter().map(|kind| format!("{kind}/*"));
    let depends_on = view.edges.iter().map(Key::to_string).chain(kinds);
    let lines = [
        (tr("Resource"), view.key.to_string()),
        (tr("Status"), format!("{}  {}", standing.word(), standing.message)),
        (tr("Id"), view.id.clone().unwrap_or_default()),
        (tr("Manifest"), view.file.clone().unwrap_or_default()),
        (tr("Lowered from"), keys(&view.origins)),
        (tr("Lowered to"), keys(&Vec::from_iter(found.members.iter().map(|it| it.key.clone())))),
        (tr("Depends on"), depends_on.collect::<Vec<_>>().join(", ")),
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
    let mut found = find(context, &pick, &FileArgs::default()).await?;
    // To delete a copy, it must be named whole.
    let is_named = |it: &Selected| pick.names.is_empty() || pick.names.contains(&it.view.key.name);
    if let Some(name) =
        pick.names.iter().find(|name| found.iter().all(|it| it.view.key.name != **name))
    {
        let error = Diagnostic::new(Code::NotFound, format!("`{name}` is only on machines"));
        return Err(error.help(format!("name each copy, as {name}@MACHINE")).into());
    }
    found.retain(is_named);
    let doomed = found.iter().flat_map(Selected::resources).map(|it| it.key.clone());
    let request = Request {
        goal: Goal::Nothing,
        write: true,
        only: Some(doomed.collect()),
        ..Request::default()
    };
    let plan = context.open(&FileArgs::default(), Goal::Nothing).await?.plan(&request).await?;
    show_plan(context, &plan.report());
    Ok(reconcile::carry_out(context, plan, &args.pace).await)
}
