//! `state list`, `state copy` and `state rotate-key`.

use std::collections::BTreeMap;
use std::path::PathBuf;

use clap::{Args, Subcommand};
use delonix_engine::{Goal, blocking};
use delonix_model::Errors;
use delonix_project::{Inputs, Options};
use delonix_state::{Copied, Location};
use serde_json::json;

use crate::commands::{Context, Exit};
use crate::language::fill;
use crate::render::{self, tr};

#[derive(Subcommand)]
pub enum StateCommand {
    /// List the stacks that own something in the state
    List,
    /// Copy the stack to another state, with its secrets, history and cases
    Copy(CopyArgs),
    /// Seal the state with a new key
    RotateKey {
        /// The file of the new key, if `stateKey` gives the present one
        #[arg(long, value_name = "FILE")]
        new_key: Option<PathBuf>,
    },
}

#[derive(Args)]
pub struct CopyArgs {
    /// The state that has the stack: a path or a postgres:// URL
    from: String,
    /// The state that is to have it: a path or a postgres:// URL
    to: String,
}

pub async fn run(context: &mut Context, command: StateCommand) -> Result<Exit, Errors> {
    match command {
        StateCommand::List => list(context).await,
        StateCommand::Copy(args) => copy(context, args).await,
        StateCommand::RotateKey { new_key } => rotate_key(context, new_key).await,
    }
}

async fn rotate_key(context: &mut Context, new_key: Option<PathBuf>) -> Result<Exit, Errors> {
    let session =
        context.open_with(context.global.options(), &Inputs::default(), Goal::Nothing).await?;
    let (project, stack) = (session.project.clone(), session.stack().to_owned());
    let read = |path: &PathBuf| {
        let path = project.options.argument_path(path);
        std::fs::read_to_string(&path).map_err(|error| delonix_linux::unreadable(&path, &error))
    };
    let given = new_key.as_ref().map(read).transpose()?;
    let stacks = blocking(move || {
        delonix_state::rotate_key(&project.state()?, &stack, &project.key_source(), given)
    })
    .await?;
    if !context.print_items(stacks.iter().map(|it| json!(it))) {
        stacks.iter().for_each(|it| {
            render::print(&format!("{}: {}\n", tr("Sealed with the new key"), render::clean(it)))
        });
        let next = match new_key {
            Some(_) => tr("Now have `stateKey` give the new key."),
            None => tr(
                "Back up .delonix/state.key. Delete state.key.old once no other state or backup needs the earlier keys.",
            ),
        };
        render::print(&format!("{next}\n"));
    }
    Ok(Exit::Done)
}

async fn list(context: &Context) -> Result<Exit, Errors> {
    let (state, mut stacks) = (context.project()?.state()?.open(), BTreeMap::<_, usize>::new());
    // No stack has the empty name, so all that is owned is another's.
    for claim in blocking(move || state.read("")).await?.claims {
        *stacks.entry(claim.stack).or_default() += 1;
    }
    if !context
        .print_items(stacks.iter().map(|(name, count)| json!({"name": name, "resources": count})))
    {
        let rows = stacks.into_iter().map(|(name, count)| vec![name, count.to_string()]);
        render::print(&render::table(&[tr("NAME"), tr("RESOURCES")], rows.collect()));
    }
    Ok(Exit::Done)
}

async fn copy(context: &mut Context, CopyArgs { from, to }: CopyArgs) -> Result<Exit, Errors> {
    let options = Options { state: Some(from), no_secrets: true, ..context.global.options() };
    let session = context.open_with(options, &Inputs::default(), Goal::Nothing).await?;
    let (project, stack) = (&session.project, session.stack());
    let setting = delonix_state::without_password(&to).unwrap_or_else(|| to.clone());
    let (from, to) = (project.state()?, Location::parse(&to, &project.dir)?);
    let Copied { resources, is_sealed } = project.copy_state(stack, &from, &to)?;

    if context.wants_json() {
        let (from, to) = (from.name(), to.name());
        render::print_json(&json!({
            "stack": stack, "from": from, "to": to, "resources": resources, "sealed": is_sealed,
        }));
        return Ok(Exit::Done);
    }
    let mut lines = vec![
        format!("{stack}: {}", fill(tr("copied to {}"), to.name())),
        tr("The source is unchanged. Use only the copy from now on, and in delonix.yaml:").into(),
        format!("  {}", fill(tr("set `state: {}`"), setting)),
    ];
    if project.config.stack.as_deref() != Some(stack) {
        lines.push(format!("  {}", fill(tr("set `stack: {}`"), stack)));
    }
    if is_sealed && project.config.state_key.is_none() && (from.is_shared() || to.is_shared()) {
        let step =
            tr("set `stateKey` to the source's key, which is in .delonix/state.key by default");
        lines.push(format!("  {step}"));
    }
    lines.iter().for_each(|line| render::print(&format!("{}\n", render::clean(line))));
    Ok(Exit::Done)
}
