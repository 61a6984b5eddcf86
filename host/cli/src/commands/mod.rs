//! One module for each group of commands.

pub mod kind;
mod kinds;
mod reconcile;

use std::process::ExitCode;

use delonix_engine::{Goal, Report, Session};
use delonix_plan::Errors;

use crate::args::{Cli, Command, Files, Format, Global, Verb};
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
    async fn open(&mut self, files: &Files, goal: Goal) -> Result<Session, Errors> {
        let session = Session::open(self.global.options(), &files.inputs(), goal).await?;
        self.stack = Some(session.stack().into());
        Ok(session)
    }

    fn wants_json(&self) -> bool {
        self.global.output == Format::Json
    }
}

pub async fn run(Cli { command, global }: Cli) -> Exit {
    let context = &mut Context { stack: global.stack.clone(), global };
    let ended = match command {
        Command::Verb(verb) | Command::Stack(verb) => match verb {
            Verb::Plan(args) => reconcile::plan(context, args).await,
            Verb::Apply(args) => reconcile::apply(context, args).await,
            Verb::Destroy(args) => reconcile::destroy(context, args).await,
            Verb::Import(args) => reconcile::import(context, args).await,
            Verb::Forget(args) => reconcile::forget(context, args).await,
        },
        Command::Kind(command) => kind::run(context, command).await,
        Command::ApiResources => kinds::api_resources(context).await,
    };
    ended.unwrap_or_else(|errors| {
        let report = Report::failure(context.stack.take(), errors);
        if context.wants_json() {
            render::print_json(&render::json::report(&report));
        }
        render::diagnostics(&report);
        Exit::of(&report.errors)
    })
}
