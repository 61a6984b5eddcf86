//! The arguments of the commands that describe the command line itself.

use clap::{Args, ValueEnum};

#[derive(Args)]
pub struct CompletionArgs {
    /// Load it with `source <(delonix-host completion bash)`, or in fish with `… | source`
    #[arg(value_parser = ["bash", "zsh", "fish"])]
    pub shell: String,
}

#[derive(Args)]
pub struct ReferenceArgs {
    pub page: Page,
}

#[derive(Clone, ValueEnum)]
pub enum Page {
    Commands,
    Kinds,
    Listing,
}
