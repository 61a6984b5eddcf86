//! `kind new`.

use std::path::PathBuf;

use clap::Args;
use delonix_author::{GuestLanguage, KindName, scaffold};
use delonix_model::Errors;
use delonix_project::Catalogue;
use serde_json::json;

use super::{Context, Exit, answer};

#[derive(Args)]
pub struct NewArgs {
    /// Such as banner, status-check or StatusCheck
    name: String,
    /// The language to write it in [default: rust]
    #[arg(long, value_parser = GuestLanguage::ALL.map(GuestLanguage::name))]
    lang: Option<String>,
    /// An empty or missing directory [default: the name, in kebab-case]
    #[arg(long = "dir", value_name = "DIR")]
    into: Option<PathBuf>,
}

pub fn run(context: &Context, args: NewArgs) -> Result<Exit, Errors> {
    let (project, name) = (context.project()?, KindName::new(&args.name)?);
    let named = |language: &GuestLanguage| Some(language.name()) == args.lang.as_deref();
    let language = GuestLanguage::ALL.into_iter().find(named).unwrap_or(GuestLanguage::Rust);
    let dir = args.into.unwrap_or_else(|| name.kebab.clone().into());
    scaffold(&Catalogue::stock(project.clone())?, &name, language, &project.dir.join(&dir))?;

    let (KindName { kind, kebab, .. }, dir) = (name, dir.to_string_lossy());
    let next = match language {
        GuestLanguage::Yaml => format!("delonix-host kind test {kebab}.yaml"),
        _ => format!("delonix-host kind build\n    delonix-host kind test {kebab}.wasm"),
    };
    let text = format!(
        "Made the Kind {kind} in {dir}. Next, in that directory:\n\n    {next}\n\n\
         Its README.md goes on from there."
    );
    Ok(answer(context, &json!({ "kind": kind, "dir": dir, "lang": language.name() }), &text))
}
