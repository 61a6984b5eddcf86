//! `reference`, which writes the manual's pages on the commands and the stock Kinds, and the
//! listing of those that the binary embeds.

use clap::{Arg, Command, CommandFactory};
use delonix_model::Errors;
use delonix_project::Catalogue;
use serde_json::json;

use super::kind_page::{kind, quoted, table};
use super::tree::Cli;
use super::{Context, Exit};
use crate::args::manual::{Page, ReferenceArgs};
use crate::render;

const NOTICE: &str =
    "<!-- Generated. To bring it up to date: UPDATE_REFERENCE=1 ./dev test reference -->";

const COMMANDS: &str = "\
`delonix-host COMMAND --help` says the same. [Planning](../operating/planning.md) shows the commands at work.
`stack plan`, `stack apply` and so on, and `manifest schema`, `render` and `validate`, stand for the
plain verbs.

Every command has `-o json`. A form of output that a command does not have is an error.
[Exit status, JSON and errors](output.md) has the rest.
";

const KINDS: &str = "\
These are built into the binary, and run in [the same sandbox](../security.md) as any other Kind.
`delonix-host explain KIND` shows the same of every Kind that a project has.

A `hot` field changes in place, and a change to any other is a replace. A `write-only` field is
compared with what was last applied. A Kind that is `sugar` is rewritten into the Kind after the
arrow, whose marks then hold. A Stack group is a Kind's key in a [Stack](manifests.md#documents).

To reach beyond its default grant, as to another path or owner, a Kind needs a
[grant](../security.md#grants) of yours. The path `.` is the project.
";

pub async fn run(context: &Context, args: ReferenceArgs) -> Result<Exit, Errors> {
    let (title, lead, body) = match args.page {
        Page::Commands => ("Commands", COMMANDS, commands()),
        Page::Listing => {
            for entry in Catalogue::stock(context.project()?)?.all().await? {
                render::print(&format!("{}\n", json!(entry.listing())));
            }
            return Ok(Exit::Done);
        }
        Page::Kinds => {
            let mut stock = Catalogue::stock(context.project()?)?;
            let sections = stock.all().await?.iter().map(|entry| kind(entry));
            ("Stock Kinds", KINDS, sections.collect::<Result<_, _>>()?)
        }
    };
    let page = format!("# {title}\n\n{NOTICE}\n\n{lead}{body}");
    match context.wants_json() {
        true => render::print_json(&json!({"markdown": page})),
        false => render::print(&page),
    }
    Ok(Exit::Done)
}

fn commands() -> String {
    let mut root = Cli::command().disable_help_subcommand(true);
    root.build();
    let options = arguments(root.get_arguments().filter(|arg| arg.is_global_set()));
    format!("\n## Options of every command\n{options}{}", subcommands(&mut root, ""))
}

fn subcommands(parent: &mut Command, above: &str) -> String {
    let section = |command: &mut Command| {
        let name = format!("{above}{}", command.get_name());
        let below = subcommands(command, &format!("{name} "));
        if command.is_subcommand_required_set() {
            return below;
        }
        let usage = command.render_usage().to_string().replace("Usage:", "");
        let usage: String = usage.lines().map(|line| format!("    {}\n", line.trim())).collect();
        let about = command.get_long_about().or(command.get_about()).map(ToString::to_string);
        let own = arguments(
            command.get_arguments().filter(|it| !it.is_global_set() && it.get_id() != "help"),
        );
        format!(
            "\n## {name}\n\n{}.\n\n{usage}{own}{below}",
            about.unwrap_or_default().trim_end_matches('.')
        )
    };
    parent.get_subcommands_mut().filter(|it| !it.is_hide_set()).map(section).collect()
}

fn arguments<'a>(all: impl Iterator<Item = &'a Arg>) -> String {
    let row = |arg: &Arg| {
        let short = arg.get_short().filter(|_| arg.get_long().is_some());
        let short = short.map(|letter| format!("-{letter}, ")).unwrap_or_default();
        let mut help = Vec::from_iter(arg.get_help().map(ToString::to_string));
        if arg.get_action().takes_values() {
            let values = arg
                .get_possible_values()
                .into_iter()
                .filter(|_| !arg.is_hide_possible_values_set());
            let values: Vec<_> =
                values.filter(|it| !it.is_hide_set()).map(|it| it.get_name().to_owned()).collect();
            help.extend((!values.is_empty()).then(|| format!("One of {}", quoted(&values))));
            help.extend(
                arg.get_default_values().first().map(|it| format!("Default: `{}`", it.display())),
            );
        }
        vec![format!("`{short}{arg}`"), help.join(". ")]
    };
    table(&["Argument", "Meaning"], all.filter(|arg| !arg.is_hide_set()).map(row).collect())
}
