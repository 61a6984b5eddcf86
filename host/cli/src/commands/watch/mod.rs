//! `watch`.

mod unit;

use std::time::Duration;

use clap::Args;
use delonix_engine::cases::Notice;
use delonix_model::{Code, Diagnostic, Errors, Period};
use delonix_watch::{Feed, Settings, Watcher};
use tokio::signal::unix::{SignalKind, signal};
use tokio::sync::{mpsc, watch};

use super::{Context, Exit};
use crate::args::{FileArgs, ParallelArgs, PlanFlags};
use crate::{render, serve};

#[derive(Args)]
pub struct WatchArgs {
    #[command(flatten)]
    files: FileArgs,
    #[command(flatten)]
    flags: PlanFlags,
    /// How long an orphan stays before --prune deletes it
    #[arg(long, default_value = "60s", value_name = "TIME")]
    grace: Period,
    /// Keep what was last applied, and read no manifest
    #[arg(long, conflicts_with_all = ["paths", "prune"])]
    from_state: bool,
    /// Print a systemd unit that runs `watch --from-state`, and do nothing else
    #[arg(long, conflicts_with_all = ["paths", "prune", "adopt", "replace", "rehome"])]
    print_unit: bool,
    #[command(flatten)]
    pub looping: Looping,
}

#[derive(Args)]
pub struct Looping {
    /// How often to look at a Kind that has no interval of its own. Default: 60s, or 10m where `watch` is told of drift
    #[arg(long, value_name = "TIME")]
    resync: Option<Period>,
    /// Serve the status page, /healthz, /readyz and /metrics. A port alone means loopback
    #[arg(long, value_name = "ADDR")]
    pub listen: Option<serve::ListenAddress>,
    #[command(flatten)]
    pace: ParallelArgs,
}

impl Looping {
    pub fn settings(&self, grace: Duration) -> Settings {
        Settings {
            resync: self.resync.map(|it| it.0),
            grace,
            parallel: self.pace.parallel.into(),
            asks_presence: false,
        }
    }
}

pub async fn run(context: &mut Context, args: WatchArgs) -> Result<Exit, Errors> {
    if args.print_unit {
        return unit::print(context, &args).await;
    }
    let (options, inputs) = (context.global.options(), args.files.inputs());
    if inputs.paths.iter().any(|path| path.as_os_str() == "-") {
        let error = Diagnostic::new(Code::Usage, "standard input cannot be watched");
        return Err(error.help("put the manifests in a file").into());
    }
    let dir = std::path::Path::new(".").join(&options.dir);
    std::fs::read_dir(dir).map_err(|error| delonix_linux::unreadable(&options.dir, &error))?;

    let watcher =
        Watcher::new(args.looping.settings(args.grace.0), stop_at_sigterm()?, print_notice);
    if let Some(address) = &args.looping.listen {
        let status = watcher.status();
        serve::start(address, move || vec![status.clone()]).await?;
    }
    let feed = Feed { options, inputs, request: args.flags.request(), from_state: args.from_state };
    let (updates, received) = mpsc::channel(1);
    tokio::spawn(feed.run(updates));
    watcher.run(received).await;
    Ok(Exit::Done)
}

pub fn print_notice(notice: &Notice) {
    render::print_json_line(notice);
}

/// Becomes true at SIGTERM.
pub fn stop_at_sigterm() -> Result<watch::Receiver<bool>, Diagnostic> {
    let mut terminate = signal(SignalKind::terminate())
        .map_err(|error| Diagnostic::new(Code::Usage, format!("cannot hear signals: {error}")))?;
    let (stop, stopped) = watch::channel(false);
    tokio::spawn(async move {
        while terminate.recv().await.is_some() {
            stop.send_replace(true);
        }
    });
    Ok(stopped)
}
