//! One module for each group of commands.

pub mod cases;
pub mod completion;
pub mod convert;
pub mod discover;
mod documents;
pub mod explain;
mod explain_code;
pub mod export;
mod formats;
pub mod grants;
pub mod graph;
mod history;
pub mod image;
pub mod init;
pub mod kind;
mod kind_page;
mod kinds;
mod machines;
pub mod operate;
pub mod operator;
pub mod output;
mod reconcile;
pub mod reference;
mod report;
mod resources;
pub mod rollout;
mod schema;
mod selector;
pub mod state;
mod status;
pub mod tree;
pub mod watch;

use std::process::ExitCode;
use std::sync::Arc;

use delonix_engine::{Goal, Report};
use delonix_model::{ControlAction, Errors};
use delonix_project::{Catalogue, Entry, Inputs, Options, Project, Session};

pub use self::resources::{DeleteArgs, ShowArgs};
pub use self::status::WaitArgs;
use self::tree::{Cli, Command, DocumentVerb, StackCommand, StackVerb};
use crate::args::{FileArgs, Format, Global};
use crate::render;

#[derive(Clone, Copy, PartialEq)]
pub enum Exit {
    Done = 0,
    Error = 1,
    Differences = 2,
    /// Refused before any change.
    Refused = 3,
}

impl From<Exit> for ExitCode {
    fn from(exit: Exit) -> Self {
        Self::from(exit as u8)
    }
}

impl Exit {
    fn of(errors: &Errors) -> Self {
        match errors.iter().any(|error| error.code.is_refusal()) {
            true => Self::Refused,
            false if errors.is_empty() => Self::Done,
            false => Self::Error,
        }
    }
}

/// What a command works with.
pub struct Context {
    global: Global,
    /// Known once a session is open; a failure reports it.
    stack: Option<String>,
}

impl Context {
    async fn open(&mut self, files: &FileArgs, goal: Goal) -> Result<Session, Errors> {
        self.open_with(self.global.options(), &files.inputs(), goal).await
    }

    async fn open_with(
        &mut self,
        options: Options,
        inputs: &Inputs,
        goal: Goal,
    ) -> Result<Session, Errors> {
        let session = Session::open(options, inputs, goal).await?;
        self.stack = Some(session.stack().into());
        Ok(session)
    }

    fn project(&self) -> Result<Arc<Project>, Errors> {
        Project::open(self.global.options()).map(Arc::new)
    }

    async fn catalogue(&self) -> Result<Catalogue, Errors> {
        Catalogue::open(self.project()?).await
    }

    /// Prints `{"items": […]}` if JSON or YAML was asked for. False if the caller is to print.
    pub fn print_items(&self, items: impl Iterator<Item = serde_json::Value>) -> bool {
        let list = || serde_json::json!({ "items": Vec::from_iter(items) });
        match self.global.output {
            Format::Json => render::print_json(&list()),
            Format::Yaml => render::print(&delonix_yaml::to_string(&list())),
            _ => return false,
        }
        true
    }

    pub fn wants_json(&self) -> bool {
        self.global.output == Format::Json
    }
}

/// Prints a result in the form that was asked for.
fn answer(context: &Context, json: &serde_json::Value, text: &str) -> Exit {
    if context.wants_json() {
        render::print_json(json);
    } else {
        render::print(&text.lines().map(|line| render::clean(line) + "\n").collect::<String>());
    }
    Exit::Done
}

/// The Kind that a name on the command line picks.
async fn named_kind(catalogue: &mut Catalogue, name: &str) -> Result<Arc<Entry>, Errors> {
    Ok(catalogue.find(name).await?.ok_or_else(|| catalogue.unknown(name))?)
}

pub async fn run(Cli { command, global }: Cli) -> Exit {
    let context = &mut Context { stack: global.stack.clone(), global };
    dispatch(context, command).await.unwrap_or_else(|errors| {
        let report = Report::failure(context.stack.take(), errors);
        match context.global.output {
            Format::Json => render::print_json(&render::json::report(&report)),
            Format::Markdown => render::print(&render::markdown::report(&report)),
            _ => {}
        }
        render::diagnostics(&report);
        Exit::of(&report.errors)
    })
}

async fn dispatch(context: &mut Context, command: Command) -> Result<Exit, Errors> {
    let asked = std::mem::take(&mut context.global.output);
    context.global.output = formats::choose(&command, asked)?;
    match command {
        Command::Verb(verb) | Command::Stack(StackVerb::Verb(verb)) => match verb {
            StackCommand::Drift(files) => status::drift(context, files).await,
            StackCommand::Ls(files) => status::ls(context, files).await,
            StackCommand::Machines(files) => machines::list(context, files).await,
            StackCommand::Wait(args) => status::wait(context, args).await,
            StackCommand::History(files) => history::run(context, files).await,
            StackCommand::Watch(args) => watch::run(context, args).await,
            StackCommand::Cases(args) => cases::list(context, args).await,
            StackCommand::Release(args) => cases::release(context, args).await,
            StackCommand::Plan(args) => reconcile::plan(context, args).await,
            StackCommand::Apply(args) => reconcile::apply(context, args).await,
            StackCommand::Destroy(args) => reconcile::destroy(context, args).await,
            StackCommand::Import(args) => reconcile::import(context, args).await,
            StackCommand::Discover(args) => discover::run(context, args).await,
            StackCommand::Forget(args) => reconcile::forget(context, args).await,
            StackCommand::Get(args) => resources::get(context, args).await,
            StackCommand::Describe(args) => resources::describe(context, args).await,
            StackCommand::Output(args) => output::run(context, args).await,
            StackCommand::Logs(args) => operate::logs(context, args).await,
            StackCommand::Exec(args) => operate::exec(context, args).await,
            StackCommand::Start(args) => {
                operate::control(context, args, ControlAction::Start).await
            }
            StackCommand::Stop(args) => operate::control(context, args, ControlAction::Stop).await,
            StackCommand::Restart(args) => {
                operate::control(context, args, ControlAction::Restart).await
            }
            StackCommand::Delete(args) => resources::delete(context, args).await,
        },
        Command::Kind(command) => kind::run(context, command).await,
        Command::Documents(verb)
        | Command::Manifest(verb)
        | Command::Stack(StackVerb::Documents(verb)) => match verb {
            DocumentVerb::Validate(files) => documents::validate(context, files).await,
            DocumentVerb::Graph(args) => graph::run(context, args).await,
            DocumentVerb::Schema(args) => schema::run(context, args).await,
            DocumentVerb::Render(files) => documents::render(context, files).await,
        },
        Command::Init(args) => init::run(context, args),
        Command::Agent => machines::agent().await,
        Command::Operator(args) => operator::run(context, args).await,
        Command::Export(args) => export::run(context, args).await,
        Command::State(command) => state::run(context, command).await,
        Command::Secret(command) => operate::secret(context, command).await,
        Command::Convert(args) => convert::run(context, &args),
        Command::Image(command) => image::run(context, &command),
        Command::ApiResources => kinds::api_resources(context).await,
        Command::Explain(args) => explain::run(context, args).await,
        Command::Grants(args) => grants::run(context, args).await,
        Command::Completion(args) => completion::run(context, args),
        Command::Reference(args) => reference::run(context, args).await,
    }
}
