//! Which forms of output each command has.

use clap::ValueEnum;
use delonix_plan::{Code, Diagnostic};

use crate::args::Format::{self, Dot, Json, Markdown, Mermaid, Name, Text, Yaml};
use crate::args::{Command, DocumentVerb, StackVerb, Verb};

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
            Verb::Plan(args) if args.fields => &[Yaml],
            Verb::Plan(_) | Verb::Drift(_) => &[Markdown],
            Verb::Apply(args) if args.dry_run => &[Yaml],
            Verb::Ls(_)
            | Verb::History(_)
            | Verb::Forget(_)
            | Verb::Cases(_)
            | Verb::Release(_)
            | Verb::Describe(_) => &[Yaml],
            Verb::Get(_) => &[Yaml, Name],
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
