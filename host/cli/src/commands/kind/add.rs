//! `kind add` and `kind update`.

use clap::Args;
use delonix_author::{
    AddOptions, Added, KindSource, Restored, Transport, add, grant_lines, needed_grant, pinned,
    restore,
};
use delonix_engine::Report;
use delonix_model::Errors;
use delonix_project::{Lockfile, Pin, Project};
use serde_json::{Value, json};

use super::changes::changes;
use super::{Context, Exit, Network, answer};
use crate::render;

#[derive(Args)]
pub struct AddArgs {
    /// NAME is a package that is built in. With none, restore what delonix.lock names
    #[arg(value_name = "NAME|FILE|DIR|URL|oci://…")]
    source: Option<String>,
    #[command(flatten)]
    network: Network,
}

#[derive(Args)]
pub struct UpdateArgs {
    /// A Kind or a package of delonix.lock [default: all]
    name: Option<String>,
    /// Where its new version is [default: where it came from]
    #[arg(value_name = "FILE|DIR|URL|oci://…")]
    source: Option<String>,
    /// Only show the changes
    #[arg(long)]
    dry_run: bool,
    #[command(flatten)]
    network: Network,
}

pub async fn run(context: &Context, args: AddArgs) -> Result<Exit, Errors> {
    let (project, transport) = (context.project()?, args.network.transport());
    let Some(source) = args.source else { return restore_all(context, &project, transport).await };
    let options = AddOptions { transport, name: None, is_dry_run: false };
    let added = add(&project, &KindSource::parse(&project, &source)?, &options).await?;
    let (json, text) = report(&project, added, "Added")?;
    Ok(answer(context, &json, &text))
}

pub async fn update(context: &Context, args: UpdateArgs) -> Result<Exit, Errors> {
    let project = context.project()?;
    let lock = Lockfile::read(&project)?;
    let pins = match &args.name {
        Some(name) => vec![(name, pinned(&lock, name)?)],
        None => lock.kinds.iter().collect(),
    };
    let (mut items, mut text, mut errors) = (Vec::new(), String::new(), Errors::new());
    for (name, pin) in pins {
        let options = AddOptions {
            transport: args.network.transport(),
            name: Some(name),
            is_dry_run: args.dry_run,
        };
        let result = match KindSource::parse(&project, args.source.as_ref().unwrap_or(&pin.source))
        {
            Ok(source) => add(&project, &source, &options).await,
            Err(error) => Err(error.into()),
        };
        match result {
            Ok(added) if added.pin.digest == pin.digest => {
                text += &format!("{name} {} is up to date.\n", pin.version)
            }
            Ok(added) => {
                let (item, lines) = report(
                    &project,
                    added,
                    if args.dry_run { "Would update to" } else { "Updated to" },
                )?;
                items.push(item);
                text += &format!("{}\n", lines.trim_end());
            }
            Err(found) => errors.extend(found),
        }
    }
    conclude(context, items, text, errors)
}

fn report(project: &Project, added: Added, verb: &str) -> Result<(Value, String), Errors> {
    let Added { name, entries, replaced, pin, previous, gained, warnings } = added;
    let mut text = format!("{verb} {}, {}\n", describe(project, &name, &pin), pin.digest);
    if let Some(Pin { version, source, .. }) =
        previous.as_ref().filter(|old| old.digest != pin.digest)
    {
        text += &format!("It replaces {version}, from {source}.\n");
    }
    let changes = if replaced.is_empty() { Vec::new() } else { changes(&replaced, &entries)? };
    text.extend(changes.iter().map(|line| format!("  {line}\n")));
    if replaced.is_empty() && entries.len() > 1 {
        text += &format!("It has {} Kinds, which `api-resources` lists.\n", entries.len());
    }
    if !gained.is_empty() {
        text += &format!("This version imports more than the last: {}.\n", gained.join(", "));
    }
    text += &match (grant_lines(&name, &entries), project.config.grants.contains_key(&name)) {
        (None, _) => "It needs no grant.".into(),
        (Some(lines), true) => {
            format!("It keeps its grant in delonix.yaml. Check that it allows this:\n\n{lines}")
        }
        (Some(lines), false) => {
            format!("It has no grant yet. To give it one, add to delonix.yaml:\n\n{lines}")
        }
    };
    let readme = project.kinds_dir.join(&pin.file).join("README.md");
    if readme.exists() && !project.config.grants.contains_key(&name) {
        text += &format!("\n{} says what else it needs.", project.name_of(&readme));
    }
    let mut json = item(&name, &pin);
    json["kinds"] = entries.iter().map(|it| it.facts().kind.as_str()).collect();
    json["previous"] = json!(previous);
    json["gained"] = json!(gained);
    json["changes"] = json!(changes);
    json["grant"] = json!(needed_grant(&entries));
    render::diagnostics(&Report { warnings, ..Report::default() });
    Ok((json, text))
}

async fn restore_all(
    context: &Context,
    project: &Project,
    transport: Transport,
) -> Result<Exit, Errors> {
    let (mut items, mut text, mut errors) = (Vec::new(), String::new(), Vec::new());
    for result in restore(project, transport).await? {
        match result {
            Ok(Restored { kind, pin, fetched }) => {
                let verb = if fetched { "Restored" } else { "Kept" };
                text += &format!("{verb} {}\n", describe(project, &kind, &pin));
                let mut item = item(&kind, &pin);
                item["restored"] = fetched.into();
                items.push(item);
            }
            Err(error) => errors.push(error),
        }
    }
    conclude(context, items, text, errors)
}

fn conclude(
    context: &Context,
    items: Vec<Value>,
    mut text: String,
    errors: Errors,
) -> Result<Exit, Errors> {
    if text.is_empty() && errors.is_empty() {
        text += "No Kind is pinned in delonix.lock.";
    }
    // A failure prints a JSON object of its own.
    if errors.is_empty() || !context.wants_json() {
        answer(context, &json!({ "items": items }), &text);
    }
    if errors.is_empty() { Ok(Exit::Done) } else { Err(errors) }
}

fn describe(project: &Project, kind: &str, pin: &Pin) -> String {
    format!("{kind} {} as {}", pin.version, project.name_of(&project.kinds_dir.join(&pin.file)))
}

fn item(kind: &str, pin: &Pin) -> Value {
    let mut item = json!(pin);
    item["kind"] = kind.into();
    item
}
