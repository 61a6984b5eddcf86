//! `watch --print-unit`.

use std::path::Path;

use delonix_engine::{Goal, Request};
use delonix_model::{Code, Diagnostic, Errors};
use serde_json::json;

use super::WatchArgs;
use crate::commands::{Context, Exit};
use crate::render;

pub async fn print(context: &mut Context, args: &WatchArgs) -> Result<Exit, Errors> {
    context.global.no_secrets = true;
    let session = context.open(&args.files, Goal::Remembered).await?;
    let (project, stack) = (&session.project, session.stack());
    let options = &project.options;
    if options.state.as_ref().is_some_and(|state| state.contains("://")) {
        let error =
            Diagnostic::new(Code::Usage, "anyone can read a unit, so --state must not be a URL");
        return Err(error.help("put it under `state` in delonix.yaml, from a file").into());
    }
    let program = std::env::current_exe().map_err(|error| {
        Diagnostic::new(Code::Usage, format!("cannot find this program: {error}"))
    })?;
    let text = |path: &Path| path.to_string_lossy().into_owned();
    let flags = [
        ("-C", Some(text(&project.dir))),
        ("--stack", Some(stack.into())),
        ("--env", options.env.clone()),
        ("--state", options.state.clone()),
        ("--kinds", options.kinds.as_ref().map(|_| text(&project.kinds_dir))),
        ("--resync", args.looping.resync.map(Into::into)),
        ("--parallel", args.looping.pace.unless_default().map(|it| it.to_string())),
        ("--listen", args.looping.listen.as_ref().map(ToString::to_string)),
    ];
    let Request { target, exclude, machines, .. } = args.flags.request();
    let scope = [("--target", target), ("--exclude", exclude)]
        .into_iter()
        .flat_map(|(flag, keys)| keys.into_iter().map(move |key| (flag, Some(key.to_string()))))
        .chain(machines.into_iter().map(|machine| ("--machine", Some(machine))));
    // Only in an argument does systemd expand `$`.
    let flags = flags.into_iter().chain(scope).filter_map(|(flag, value)| {
        Some(format!(" {flag} {}", quoted(&value?).replace('$', "$$")))
    });
    let command =
        format!("{} watch --from-state{}", quoted(&text(&program)), flags.collect::<String>());
    let places =
        [("DELONIX_DATA", Some(&project.data_dir)), ("DELONIX_CACHE", project.cache_dir.as_ref())];
    let places = places
        .into_iter()
        .filter_map(|(name, dir)| Some(quoted(&format!("{name}={}", text(dir?)))));
    let (places, user) = (Vec::from_iter(places).join(" "), rustix::process::geteuid().as_raw());
    let unit = format!(
        "[Unit]
Description=delonix-host, for the stack {stack}
Wants=network-online.target
After=network-online.target nftables.service

[Service]
ExecStart={command}
User={user}
Environment={places}
# For the variables that delonix.yaml names under `env`.
EnvironmentFile=-/etc/delonix-host/{stack}.env
Restart=on-failure
RestartSec=5
# Containers and name servers outlive it, and a change that has begun may finish.
KillMode=process
TimeoutStopSec=330

[Install]
WantedBy=multi-user.target
"
    );
    match context.wants_json() {
        true => render::print_json(&json!({ "unit": unit })),
        false => render::print(&unit),
    }
    Ok(Exit::Done)
}

/// One word, as systemd.syntax(7) has it.
fn quoted(word: &str) -> String {
    if !word.is_empty() && word.chars().all(|c| c.is_ascii_alphanumeric() || "/._-:=".contains(c)) {
        return word.into();
    }
    let escape = |c: char| match c {
        '"' | '\\' => format!("\\{c}"),
        '%' => "%%".into(),
        _ if c.is_ascii_control() => format!("\\x{:02x}", u32::from(c)),
        _ => c.into(),
    };
    format!("\"{}\"", word.chars().map(escape).collect::<String>())
}
