//! `convert`: manifests for a compose file.

mod compose;
mod networks;
mod service;
mod storage;
mod variables;

use std::path::{Path, PathBuf};

use clap::Args;
use delonix_model::{Code, Diagnostic, Errors};
use delonix_yaml::{Source, YamlLimits};

use self::compose::Compose;
use self::variables::ComposeVariables;
use super::{Context, Exit};
use crate::render;

#[derive(Args)]
pub struct ConvertArgs {
    /// The compose file
    #[arg(id = "compose", value_name = "FILE")]
    file: PathBuf,
}

pub fn run(context: &Context, ConvertArgs { file }: &ConvertArgs) -> Result<Exit, Errors> {
    let file = &context.global.options().argument_path(file);
    let name = file.display().to_string();
    let unreadable = |error: std::io::Error| delonix_linux::unreadable(file, &error);
    let source = Source::decode(&name, std::fs::read(file).map_err(unreadable)?)
        .map_err(Diagnostic::from)?;
    let documents = delonix_yaml::parse(&source, &YamlLimits::default())
        .collect::<Result<Vec<_>, _>>()
        .map_err(Diagnostic::from)?;
    let [document] = &documents[..] else { return Err(not_compose(&name).into()) };
    if !document.value["services"].is_object() {
        return Err(not_compose(&name).into());
    }
    let folder = std::path::absolute(file)
        .map_err(unreadable)?
        .parent()
        .map(Path::to_path_buf)
        .unwrap_or_default();
    let mut variables = ComposeVariables::beside(&folder)?;
    let mut compose = Compose::new(variables.fill(document)?, &folder);
    compose.left_out.extend(
        variables
            .unset
            .iter()
            .map(|name| format!("the variable {name} is not set, and is taken as empty")),
    );
    compose.left_out.extend(variables::unexpanded(&folder, ".env"));
    let manifests = compose.convert(variables.has_secrets);
    let overrides = ["yaml", "yml"].map(|it| file.with_extension(format!("override.{it}")));
    compose.left_out.extend(
        overrides.iter().filter(|it| it.exists()).map(|it| format!("{} is not read", it.display())),
    );

    if !context.print_items(manifests.iter().cloned()) {
        compose.left_out.iter().for_each(|it| {
            render::print(&format!("# Not carried over: {}\n", it.replace(char::is_control, " ")))
        });
        render::print_documents(manifests);
    }
    compose.left_out.iter().for_each(|it| tracing::warn!("not carried over: {it}"));
    Ok(Exit::Done)
}

fn not_compose(name: &str) -> Diagnostic {
    Diagnostic::new(Code::BadDocument, format!("{name} is not a compose file"))
        .help("that is one document, with a map of `services`")
}
