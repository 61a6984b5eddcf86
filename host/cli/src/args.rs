//! The command line.

pub mod manual;
mod reconcile;
mod shared;

use std::path::PathBuf;

use clap::{ArgAction, Args, ValueEnum};
use delonix_project::Options;

pub use self::reconcile::{ApplyArgs, BatchSize, DestroyArgs, ForgetArgs, ImportArgs, PlanArgs};
pub use self::shared::{FileArgs, ParallelArgs, PlanFlags};

#[derive(Args)]
#[command(next_help_heading = "Options of every command")]
pub struct Global {
    /// The project's directory
    #[arg(short = 'C', global = true, value_name = "DIR")]
    pub dir: Option<PathBuf>,
    /// The stack that owns the resources
    #[arg(long, global = true, value_name = "NAME")]
    pub stack: Option<String>,
    /// Where the state is kept: a file, or postgres://…
    #[arg(long, global = true, value_name = "PATH|URL")]
    pub state: Option<String>,
    /// Lay one of the environments in delonix.yaml over the rest
    #[arg(long, global = true, value_name = "NAME")]
    pub env: Option<String>,
    /// Load third-party Kinds from here, not from kinds/
    #[arg(long, global = true, value_name = "DIR")]
    pub kinds: Option<PathBuf>,
    /// The form of the output
    #[arg(short, long, global = true, value_enum, default_value_t, value_name = "FORM")]
    pub output: Format,
    /// The language of plans and tables [default: $DELONIX_LANG, else en]
    // Text, because `kind new` has a `--lang` of its own, and clap gives both the one value.
    #[arg(long, global = true, value_parser = ["en", "pt"], ignore_case = true)]
    pub lang: Option<String>,
    /// Say more: what is unchanged, and what the Kinds log
    #[arg(short, long, global = true, action = ArgAction::Count)]
    pub verbose: u8,
    /// Set a variable
    #[arg(long = "var", global = true, value_name = "NAME=VALUE", value_parser = assignment)]
    pub vars: Vec<(String, String)>,
    /// Set variables from a YAML map
    #[arg(long = "var-file", global = true, value_name = "FILE")]
    pub var_files: Vec<PathBuf>,
    /// Set by the commands that do without the state's key.
    #[arg(skip)]
    pub no_secrets: bool,
}

#[derive(Clone, Copy, Default, PartialEq, ValueEnum)]
pub enum Format {
    #[default]
    Text,
    Json,
    /// For lists of resources
    Yaml,
    /// For `get`
    Name,
    /// For a plan
    Markdown,
    /// For `graph`
    Dot,
    /// For `graph`
    Mermaid,
}

impl Global {
    pub fn options(&self) -> Options {
        Options {
            dir: self.dir.clone().unwrap_or_default(),
            stock: delonix_stock::STOCK,
            stack: self.stack.clone(),
            state: self.state.clone(),
            env: self.env.clone(),
            kinds: self.kinds.clone(),
            vars: self.vars.clone(),
            var_files: self.var_files.clone(),
            no_secrets: self.no_secrets,
        }
    }
}

fn assignment(text: &str) -> Result<(String, String), String> {
    let (name, value) = text.split_once('=').ok_or("write it as NAME=VALUE")?;
    Ok((name.into(), value.into()))
}
