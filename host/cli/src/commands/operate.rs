//! `logs`, `exec`, `start`, `stop`, `restart` and `secret rotate`: the optional exports of a Kind.

use std::io::{self, IsTerminal};
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::Command;
use std::time::Duration;

use clap::{Args, Subcommand};
use delonix_engine::{Goal, Plan, Request};
use delonix_model::{Code, ControlAction, Diagnostic, Errors, Key, Operation, Selector};
use delonix_project::Session;
use delonix_state::Store;
use futures::future::join_all;
use serde_json::json;

use super::{Context, Exit};
use crate::args::FileArgs;
use crate::language::fill;
use crate::render::{self, tr};

/// Between two looks for new lines.
const PAUSE: Duration = Duration::from_millis(300);

#[derive(Args)]
pub struct SubjectArgs {
    /// A resource that the stack owns. A name with no machine means all its copies
    #[arg(value_name = "Kind/name", required_unless_present = "selector")]
    resource: Option<Key>,
    /// All that have these labels, such as `app=web`
    #[arg(short = 'l', long, conflicts_with = "resource")]
    selector: Option<Selector>,
    #[command(flatten)]
    files: FileArgs,
}

#[derive(Args)]
pub struct LogsArgs {
    #[command(flatten)]
    subject: SubjectArgs,
    /// Only the last lines
    #[arg(long, value_name = "N")]
    tail: Option<u32>,
    /// Go on printing what comes, until stopped
    #[arg(long)]
    follow: bool,
}

#[derive(Args)]
pub struct ExecArgs {
    #[command(flatten)]
    subject: SubjectArgs,
    /// Which of its containers, if not the first
    #[arg(short, long, value_name = "NAME")]
    container: Option<String>,
    /// The program and its arguments
    #[arg(last = true, required = true, value_name = "COMMAND")]
    command: Vec<String>,
}

#[derive(Subcommand)]
pub enum SecretCommand {
    /// Make a generated value anew, and keep the last as `${secret.NAME.KEY.previous}`
    Rotate {
        /// The secret, and one of its keys
        #[arg(value_name = "NAME.KEY")]
        value: String,
        #[command(flatten)]
        files: FileArgs,
    },
}

/// The resources that a command is about, as they were last applied.
struct Subjects {
    session: Session,
    plan: Plan,
    keys: Vec<Key>,
}

impl SubjectArgs {
    /// A selector passes over the Kinds that cannot do the operation.
    async fn find(&self, context: &mut Context, operation: &Operation) -> Result<Subjects, Errors> {
        let mut session = context.open(&self.files, Goal::Remembered).await?;
        let mut request =
            Request { goal: Goal::Remembered, write: operation.writes(), ..Request::default() };
        if let Some(resource) = &self.resource {
            request.kind = Some(session.facts(&resource.kind).await?.kind);
        }
        let plan = session.plan(&request).await?;
        let mut found = Vec::from_iter(plan.shown());
        match (&self.resource, &self.selector) {
            (Some(written), _) => {
                let meant = written.with_kind(request.kind.as_deref().unwrap_or_default());
                found = match plan.lookup(written) {
                    Ok(index) => vec![&plan[index]],
                    Err(error) => {
                        found.retain(|it| it.key.on(None).answers_to(&meant));
                        Some(found).filter(|it| !it.is_empty()).ok_or(error)?
                    }
                };
            }
            (None, selector) => {
                found.retain(|it| {
                    selector.iter().all(|wanted| wanted.matches(&it.metadata().labels))
                });
                found.retain(|it| plan.offers(&it.key, operation.interface()));
            }
        }
        let keys = Vec::from_iter(found.into_iter().map(|it| it.key.clone()));
        if keys.is_empty() {
            return Err(
                Diagnostic::new(Code::NotFound, "nothing that runs has those labels").into()
            );
        }
        Ok(Subjects { session, plan, keys })
    }
}

pub async fn logs(context: &mut Context, args: LogsArgs) -> Result<Exit, Errors> {
    let ask = |cursor| match args.follow {
        true => Operation::Follow { cursor, tail: args.tail },
        false => Operation::Logs { tail: args.tail },
    };
    let Subjects { plan, keys, .. } = args.subject.find(context, &ask(None)).await?;
    let mut cursors = Vec::from_iter(keys.iter().map(|key| (key, None)));
    let mut errors = Errors::new();
    while !cursors.is_empty() {
        let answers = join_all(
            cursors
                .drain(..)
                .map(async |(key, cursor)| (key, plan.operate(key, ask(cursor)).await)),
        );
        let mut lines = Vec::new();
        for (key, answer) in answers.await {
            let Ok(answer) = answer.map_err(|found| errors.extend(found)) else { continue };
            let name = if keys.len() > 1 { format!("[{key}] ") } else { String::new() };
            lines.extend(answer.text.lines().map(|line| format!("{name}{line}")));
            cursors.extend(args.follow.then_some((key, Some(answer.cursor))));
        }
        if lines.is_empty() && !errors.is_empty() && cursors.is_empty() {
            break;
        } else if args.follow && context.wants_json() {
            lines.iter().for_each(render::print_json_line);
        } else if !context.print_items(lines.iter().map(|line| json!(line))) {
            // A workload must not be able to drive the terminal.
            let clean = |line: &String| {
                Vec::from_iter(line.split('\t').map(render::clean)).join("\t") + "\n"
            };
            render::print(&String::from_iter(lines.iter().map(clean)));
        }
        if !cursors.is_empty() {
            errors.drain(..).for_each(|it| tracing::warn!("{}", it.message));
            tokio::time::sleep(PAUSE).await;
        }
    }
    if errors.is_empty() { Ok(Exit::Done) } else { Err(errors) }
}

/// One after another, so that a bad one stops the rest.
pub async fn control(
    context: &mut Context,
    args: SubjectArgs,
    action: ControlAction,
) -> Result<Exit, Errors> {
    let Subjects { plan, keys, .. } = args.find(context, &Operation::Control(action)).await?;
    let done = match action {
        ControlAction::Start => tr("Started"),
        ControlAction::Stop => tr("Stopped until it is started, or its document changes"),
        ControlAction::Restart => tr("Restarted"),
    };
    for key in &keys {
        plan.operate(key, Operation::Control(action)).await?;
        if !context.wants_json() {
            render::print(&format!("{done}: {key}\n"));
        }
    }
    context.print_items(keys.iter().map(|key| json!(key)));
    Ok(Exit::Done)
}

/// Ends with the command's own status.
pub async fn exec(context: &mut Context, args: ExecArgs) -> Result<Exit, Errors> {
    let operation = |terminal| Operation::Exec { part: args.container.clone(), terminal };
    let Subjects { session, plan, keys } = args.subject.find(context, &operation(false)).await?;
    let [key] = &keys[..] else {
        let error = Diagnostic::new(Code::Usage, format!("that means {} resources", keys.len()));
        return Err(error.help(format!("name one, such as {}", keys[0])).into());
    };
    let machine = session.fleet.machines.iter().find(|it| key.machine() == Some(&it.name));
    let terminal = io::stdin().is_terminal()
        && io::stdout().is_terminal()
        && machine.is_none_or(|it| it.config.ssh.is_some());
    let words = [plan.operate(key, operation(terminal)).await?.entrance, args.command].concat();
    session.stack.store.unlock();
    let failed = |error: io::Error| {
        Diagnostic::about(key, Code::NodeFailed, format!("could not be entered: {error}"))
    };
    let Some(machine) = machine else {
        return Err(failed(Command::new(&words[0]).args(&words[1..]).exec()).into());
    };
    let mut remote = machine.command(&words, terminal).map_err(failed)?;
    let status = tokio::task::block_in_place(|| remote.command.status()).map_err(failed)?;
    drop(remote);
    std::process::exit(status.code().or(status.signal().map(|it| 128 + it)).unwrap_or(1))
}

pub async fn secret(
    context: &mut Context,
    SecretCommand::Rotate { value, files }: SecretCommand,
) -> Result<Exit, Errors> {
    let mut session = context.open(&files, Goal::Remembered).await?;
    let plan = session
        .plan(&Request { goal: Goal::Remembered, write: true, ..Request::default() })
        .await?;
    let mut readings = value
        .match_indices('.')
        .filter_map(|(at, _)| Some((plan.keeper(value.get(..at)?)?, value.get(at + 1..)?)));
    let (keeper, key) = readings.next().ok_or_else(|| {
        Diagnostic::new(
            Code::NotFound,
            format!("the stack has no secret that `{value}` could be in"),
        )
        .help("write NAME.KEY")
    })?;
    plan.operate(&plan[keeper].key, Operation::Rotate { key: key.into() }).await?;
    if !context.print_items([json!(value)].into_iter()) {
        render::print(
            &(fill(
                tr("{} has a new value. Apply, to hand it to those that use it."),
                render::clean(&value),
            ) + "\n"),
        );
    }
    Ok(Exit::Done)
}
