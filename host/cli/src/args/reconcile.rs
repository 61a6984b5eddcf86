//! The flags of `plan`, `apply`, `destroy`, `import` and `forget`.

use std::num::{NonZeroUsize, ParseIntError};
use std::path::PathBuf;
use std::str::FromStr;

use clap::Args;
use delonix_model::{Key, Period};

use super::shared::{FileArgs, ParallelArgs, PlanFlags, ScopeArgs};

#[derive(Args)]
pub struct PlanArgs {
    #[command(flatten)]
    pub files: FileArgs,
    #[command(flatten)]
    pub flags: PlanFlags,
    /// Exit with 2 if there are differences
    #[arg(long)]
    pub detailed_exitcode: bool,
    /// Save the plan, for `apply --plan`
    #[arg(long, value_name = "FILE", conflicts_with = "no_secrets")]
    pub out: Option<PathBuf>,
    /// Show what each Kind compares, and what can change in place, and no plan
    #[arg(long, conflicts_with = "out")]
    pub fields: bool,
    /// Do without the state's key, and compare no sensitive value
    #[arg(long)]
    pub no_secrets: bool,
}

#[derive(Args)]
pub struct ApplyArgs {
    #[command(flatten)]
    pub files: FileArgs,
    #[command(flatten)]
    pub flags: PlanFlags,
    /// Carry out a saved plan, unless it is stale
    #[arg(long, value_name = "FILE")]
    #[arg(conflicts_with_all = ["paths", "prune", "adopt", "replace", "target", "exclude", "machine", "rehome"])]
    pub plan: Option<PathBuf>,
    /// Print the documents with their defaults filled in, and change nothing
    #[arg(long)]
    pub dry_run: bool,
    /// Then wait until the resources are ready
    #[arg(long)]
    pub wait: bool,
    /// Change so many machines at a time, such as 2 or 25%, and wait until they are ready
    #[arg(long, value_name = "N|N%")]
    pub batch: Option<BatchSize>,
    /// How long --wait and --batch wait
    #[arg(long, default_value = "5m", value_name = "TIME")]
    pub timeout: Period,
    #[command(flatten)]
    pub pace: ParallelArgs,
}

#[derive(Clone, Copy)]
pub struct BatchSize {
    number: NonZeroUsize,
    is_percent: bool,
}

impl BatchSize {
    /// At least one.
    pub fn of(self, machines: usize) -> usize {
        if self.is_percent {
            (machines.saturating_mul(self.number.get()) / 100).max(1)
        } else {
            self.number.get()
        }
    }
}

impl FromStr for BatchSize {
    type Err = ParseIntError;

    fn from_str(text: &str) -> Result<Self, ParseIntError> {
        let percent = text.strip_suffix('%');
        Ok(Self { number: percent.unwrap_or(text).parse()?, is_percent: percent.is_some() })
    }
}

#[derive(Args)]
pub struct DestroyArgs {
    #[command(flatten)]
    pub files: FileArgs,
    #[command(flatten)]
    pub scope: ScopeArgs,
    /// Do not ask
    #[arg(short, long)]
    pub yes: bool,
    #[command(flatten)]
    pub pace: ParallelArgs,
}

#[derive(Args)]
pub struct ImportArgs {
    /// The document
    #[arg(value_name = "Kind/name")]
    pub resource: Key,
    /// Its id, with or without the type that starts it
    pub id: String,
    #[command(flatten)]
    pub files: FileArgs,
}

#[derive(Args)]
pub struct ForgetArgs {
    /// The resources to drop
    #[arg(value_name = "Kind/name", required_unless_present = "lost_key")]
    pub resources: Vec<Key>,
    /// Drop every sealed value instead, because the state's key is lost for good
    #[arg(long, conflicts_with = "resources")]
    pub lost_key: bool,
    #[command(flatten)]
    pub files: FileArgs,
}
