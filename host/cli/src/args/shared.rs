//! The flags that several commands have.

use std::path::PathBuf;

use clap::Args;
use delonix_engine::Request;
use delonix_model::{Key, Selector};
use delonix_project::Inputs;

#[derive(Args, Default)]
pub struct FileArgs {
    /// A manifest, a directory of them, or - for standard input
    #[arg(short = 'f', long = "filename", value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// Also read the subdirectories
    #[arg(short = 'R', long)]
    recursive: bool,
}

#[derive(Args)]
pub struct PlanFlags {
    /// Delete what the stack owns and no manifest declares
    #[arg(long)]
    prune: bool,
    /// Take over what exists and no stack owns: `--adopt=Kind/name`, or all
    #[arg(long, value_name = "Kind/name", num_args = 0..=1, require_equals = true)]
    #[arg(default_missing_value = "*", value_parser = key_or_all)]
    adopt: Vec<Option<Key>>,
    /// Allow a resource to be removed and made again, if a field cannot change in place; or all that fit a selector
    #[arg(long, value_name = "Kind/name|SELECTOR", value_parser = key_or_selector)]
    replace: Vec<Replaced>,
    /// Accept that a machine or an endpoint has another identity than the state remembers
    #[arg(long)]
    rehome: bool,
    #[command(flatten)]
    scope: ScopeArgs,
}

#[derive(Args)]
pub struct ScopeArgs {
    /// Only this resource, and what it needs; for a removal, what needs it
    #[arg(long, value_name = "Kind/name")]
    target: Vec<Key>,
    /// Not this resource, nor what needs it; for a removal, nor what it needs
    #[arg(long, value_name = "Kind/name")]
    exclude: Vec<Key>,
    /// Only what is on these machines, and what it needs
    #[arg(long, value_name = "NAME|SELECTOR")]
    machine: Vec<String>,
}

impl ScopeArgs {
    pub fn request(&self) -> Request {
        Request {
            target: self.target.clone(),
            exclude: self.exclude.clone(),
            machines: self.machine.clone(),
            ..Request::default()
        }
    }
}

#[derive(Args)]
pub struct ParallelArgs {
    /// How many changes may run at once, on each machine
    #[arg(long, value_name = "N", default_value_t = ParallelArgs::DEFAULT, value_parser = clap::value_parser!(u16).range(1..=256))]
    pub parallel: u16,
}

impl ParallelArgs {
    const DEFAULT: u16 = 16;

    pub fn unless_default(&self) -> Option<u16> {
        Some(self.parallel).filter(|it| *it != Self::DEFAULT)
    }
}

impl FileArgs {
    pub fn inputs(&self) -> Inputs {
        Inputs { paths: self.paths.clone(), recursive: self.recursive }
    }
}

impl PlanFlags {
    pub fn request(&self) -> Request {
        let (mut replace, mut replace_selected) = (Vec::new(), Vec::new());
        for replaced in self.replace.clone() {
            match replaced {
                Replaced::Named(key) => replace.push(key),
                Replaced::Selected(selector) => replace_selected.push(selector),
            }
        }
        Request {
            prune: self.prune,
            adopt_all: self.adopt.contains(&None),
            adopt: self.adopt.iter().flatten().cloned().collect(),
            replace,
            replace_selected,
            rehome: self.rehome,
            ..self.scope.request()
        }
    }
}

fn key_or_all(text: &str) -> Result<Option<Key>, String> {
    (text != "*").then(|| text.parse()).transpose()
}

#[derive(Clone)]
enum Replaced {
    Named(Key),
    Selected(String),
}

/// A bare word is more likely a name that lacks its Kind, so a selector must compare.
fn key_or_selector(text: &str) -> Result<Replaced, String> {
    match text.contains(['=', '(']) {
        true => text.parse::<Selector>().map(|_| Replaced::Selected(text.into())),
        false => text.parse().map(Replaced::Named),
    }
}
