//! Which forms of output each command has.

use clap::ValueEnum;
use delonix_model::{Code, Diagnostic};

use super::tree::{Command, DocumentVerb, StackCommand, StackVerb};
use crate::args::Format::{self, Dot, Json, Markdown, Mermaid, Name, Text, Yaml};

/// The form that was asked for, if the command has it.
pub fn choose(command: &Command, output: Format) -> Result<Format, Diagnostic> {
    let asked = match command {
        Command::Documents(DocumentVerb::Graph(args))
        | Command::Manifest(DocumentVerb::Graph(args))
        | Command::Stack(StackVerb::Documents(DocumentVerb::Graph(args))) => {
            args.format.unwrap_or(output)
        }
        _ => output,
    };
    let known = [&[Text, Json], others(command)].concat();
    if known.contains(&asked) {
        return Ok(asked);
    }
    let name =
        |it: &Format| it.to_possible_value().map(|it| it.get_name().to_owned()).unwrap_or_default();
    let message = format!("this command has no `-o {}`", name(&asked));
    let known: Vec<_> = known.iter().map(name).collect();
    Err(Diagnostic::new(Code::Usage, message).help(format!("it has {}", known.join(", "))))
}

/// Beside text and JSON, which all have.
fn others(command: &Command) -> &'static [Format] {
    match command {
        Command::Verb(verb) | Command::Stack(StackVerb::Verb(verb)) => match verb {
            StackCommand::Plan(args) if args.fields => &[Yaml],
            StackCommand::Plan(_) | StackCommand::Drift(_) => &[Markdown],
            StackCommand::Apply(args) if args.dry_run => &[Yaml],
            StackCommand::Ls(_)
            | StackCommand::Machines(_)
            | StackCommand::History(_)
            | StackCommand::Discover(_)
            | StackCommand::Forget(_)
            | StackCommand::Cases(_)
            | StackCommand::Release(_)
            | StackCommand::Describe(_) => &[Yaml],
            StackCommand::Get(_) => &[Yaml, Name],
            _ => &[],
        },
        Command::Documents(verb)
        | Command::Manifest(verb)
        | Command::Stack(StackVerb::Documents(verb)) => match verb {
            DocumentVerb::Render(_) => &[Yaml],
            DocumentVerb::Graph(_) => &[Yaml, Dot, Mermaid],
            DocumentVerb::Validate(_) | DocumentVerb::Schema(_) => &[],
        },
        Command::ApiResources | Command::Grants(_) => &[Yaml],
        _ => &[],
    }
}
