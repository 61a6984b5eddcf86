//! `operator`.

mod install;

use std::sync::{Arc, Mutex};
use std::time::Duration;

use clap::{Args, Subcommand};
use delonix_engine::Report;
use delonix_model::{Errors, Period, locked};
use delonix_operator::{Operator, Share};
use delonix_project::{Catalogue, Lockfile, Project};

use super::watch::{Looping, print_notice, stop_at_sigterm};
use super::{Context, Exit};
use crate::{render, serve};

#[derive(Args)]
#[command(args_conflicts_with_subcommands = true)]
pub struct OperatorArgs {
    /// Take the objects of these Kinds, and no others
    #[arg(long, value_name = "KIND", value_delimiter = ',')]
    only: Vec<String>,
    /// Take the objects labelled `delonix.io/node: NAME`, and no others
    #[arg(long, value_name = "NAME")]
    node: Option<String>,
    /// Take the objects of these namespaces, and no others
    #[arg(long, value_name = "NAMESPACE", value_delimiter = ',', value_parser = namespace)]
    serve: Vec<String>,
    /// How long a replica waits for a silent leader before it takes over
    #[arg(long, default_value = "15s", value_name = "TIME")]
    lease_duration: Period,
    /// Where its Lease is; by default, in the namespace of its Pod or kubeconfig
    #[arg(long, value_name = "NAME", value_parser = namespace)]
    lease_namespace: Option<String>,
    #[command(flatten)]
    looping: Looping,
    #[command(subcommand)]
    command: Option<OperatorCommand>,
}

#[derive(Subcommand)]
enum OperatorCommand {
    /// Print what runs the operator in a cluster: a Suite, the CRDs and the least RBAC
    Install(install::InstallArgs),
}

fn namespace(text: &str) -> Result<String, String> {
    delonix_model::check_name(text).map(|()| text.into())
}

pub async fn run(context: &mut Context, args: OperatorArgs) -> Result<Exit, Errors> {
    if let Some(OperatorCommand::Install(args)) = args.command {
        return install::run(context, args).await;
    }
    let stop = stop_at_sigterm()?;
    let mut project = Project::open(context.global.options())?;
    project.serves_strangers = true;
    let (lock, project) = (Lockfile::read(&project)?, Arc::new(project));
    // One Kind that does not load must not stop the objects of the others.
    let (mut catalogue, mut warnings) =
        Catalogue::of_those_that_load(project.clone(), &lock).await?;
    warnings.extend(catalogue.warnings().await?);
    render::diagnostics(&Report { warnings, ..Report::default() });
    let share = Share::new(&mut catalogue, &args.only, args.node, &args.serve).await?;

    let statuses = Arc::new(Mutex::new(Vec::new()));
    if let Some(address) = &args.looping.listen {
        let statuses = statuses.clone();
        serve::start(address, move || locked(&statuses).clone()).await?;
    }
    let mut settings = args.looping.settings(Duration::ZERO);
    settings.asks_presence = true;
    let operator = Operator {
        project,
        catalogue,
        share,
        settings,
        lease_namespace: args.lease_namespace,
        lease_duration: args.lease_duration.0,
        tell: Box::new(print_notice),
        statuses,
    };
    operator.run(stop).await.map(|()| Exit::Done)
}
