//! The `delonix-host` binary: arguments and rendering.

mod args;
mod codes;
mod commands;
mod language;
mod log;
mod render;
mod serve;
mod warnings;

use std::process::ExitCode;

use clap::Parser;
use delonix_engine::Report;
use delonix_model::{Code, Diagnostic, Key};
use tokio::signal::unix::{SignalKind, signal};

use self::commands::Exit;
use self::commands::tree::Cli;
use self::language::Language;

/// A plan is mostly small allocations, which the system's allocator makes slower and larger.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> ExitCode {
    // By default it keeps what is freed for a second, in which a large run grows by a tenth.
    mimalloc::option_set(mimalloc::sys::mi_option_purge_delay, 3);
    // And it takes back sooner what one thread has allocated and another has freed.
    mimalloc::option_set(mimalloc::sys::mi_option_generic_collect, 100);
    // It has turned huge pages off for the process, which all that we start would inherit.
    _ = rustix::thread::disable_transparent_huge_pages(false);
    delonix_local::capabilities::roles::supervise_if_asked();
    if commands::completion::answer() {
        return Exit::Done.into();
    }
    let cli = match Cli::try_parse() {
        Ok(cli) => cli,
        Err(error) => return usage(&error).into(),
    };
    Language::choose(cli.global.lang.as_deref());
    log::install(cli.global.verbose);
    let runtime = match tokio::runtime::Builder::new_multi_thread().enable_all().build() {
        Ok(runtime) => runtime,
        Err(error) => {
            render::say(&format!("error: cannot start: {error}\n"));
            return Exit::Error.into();
        }
    };
    // Every intent is stored before its change, so there is nothing to wait for. The handler is
    // our own because a script's background job starts with the signal ignored.
    let interrupt = runtime.block_on(async { signal(SignalKind::interrupt()) });
    runtime.spawn(async move {
        if let Ok(mut interrupt) = interrupt
            && interrupt.recv().await.is_some()
        {
            std::process::exit(130);
        }
    });
    let exit = runtime.block_on(commands::run(cli));
    // A host call that hangs has been given up on, and must not hold the process.
    runtime.shutdown_background();
    exit.into()
}

/// clap would exit with 2, which here means "differences found".
fn usage(error: &clap::Error) -> Exit {
    _ = error.print();
    if !error.use_stderr() {
        return Exit::Done;
    }
    let words: Vec<_> = std::env::args_os().collect();
    let help = words.windows(2).filter(|pair| pair[0] == "--adopt").find_map(|pair| {
        let key: Key = pair[1].to_str()?.parse().ok()?;
        Some(format!(
            "write `--adopt={key}`, with `=`; alone, `--adopt` takes over all that it can"
        ))
    });
    help.iter().for_each(|help| render::say(&format!("\nhelp: {help}\n")));
    let line = words.join(" ".as_ref()).to_string_lossy().replace("--output", "-o");
    if ["-o json", "-o=json", "-ojson"].iter().any(|asked| line.contains(asked)) {
        let message = error.render().to_string();
        let message = message.lines().next().unwrap_or_default().trim_start_matches("error: ");
        let errors = Diagnostic { help, ..Diagnostic::new(Code::Usage, message) }.into();
        render::print_json(&render::json::report(&Report::failure(None, errors)));
    }
    Exit::Error
}
