//! Builds a Kind written in Rust.

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::{env, fs};

use delonix_linux::unreadable;
use delonix_model::{Code, Diagnostic};
use serde::Deserialize;

use crate::cargo::{self, TARGET};

/// The cargo profile `kind`, which the author need not write.
const PROFILE: [&str; 6] = [
    "inherits='release'",
    "opt-level='s'",
    "lto=true",
    "codegen-units=1",
    "panic='abort'",
    "strip=true",
];

/// Of cargo's messages, only `compiler-artifact` has both fields.
#[derive(Deserialize)]
struct Artifact {
    manifest_path: PathBuf,
    filenames: Vec<PathBuf>,
}

/// `dir` is canonical.
pub fn build(dir: &Path) -> Result<Vec<u8>, Diagnostic> {
    let failed = |why: String| {
        Diagnostic::new(Code::BuildFailed, format!("cannot build {}: {why}", dir.display()))
    };
    let mut cargo = cargo::command(dir)?;
    cargo.args(["build", "--lib", "--profile=kind", "--target", TARGET]);
    cargo.arg("--message-format=json-render-diagnostics");
    cargo.args(PROFILE.map(|setting| format!("--config=profile.kind.{setting}")));
    hide_paths(&mut cargo);
    // A relative one starts where the user stands, and cargo runs elsewhere.
    if let Some(Ok(target)) = env::var_os("CARGO_TARGET_DIR").map(std::path::absolute) {
        cargo.env("CARGO_TARGET_DIR", target);
    }
    let output = cargo.current_dir(dir).stderr(Stdio::inherit()).output();
    let output = output.map_err(|error| failed(format!("cargo does not start: {error}")))?;
    if !output.status.success() {
        return Err(failed(format!("cargo ended with {}", output.status)));
    }

    let module = (output.stdout.split(|&byte| byte == b'\n'))
        .filter_map(|line| serde_json::from_slice::<Artifact>(line).ok())
        .filter(|artifact| artifact.manifest_path.parent() == Some(dir))
        .flat_map(|artifact| artifact.filenames)
        .find(|file| file.extension().is_some_and(|it| it == "wasm"))
        .ok_or_else(|| {
            failed("cargo made no WebAssembly module".into())
                .help("a Kind is a package with `crate-type = [\"cdylib\"]` under [lib]")
        })?;
    let module = fs::read(&module).map_err(|error| unreadable(&module, &error))?;
    let encoder = wit_component::ComponentEncoder::default().validate(true).module(&module);
    encoder.and_then(|mut encoder| encoder.encode()).map_err(|error| failed(format!("{error:#}")))
}

/// Panic messages name source files, and so would tell where the author keeps them.
fn hide_paths(cargo: &mut Command) {
    let [home, cargo_home] = [env::home_dir(), env::var_os("CARGO_HOME").map(PathBuf::from)];
    let remap = |(path, name): (Option<PathBuf>, &str)| {
        let path = path.filter(|path| path.parent().is_some())?;
        Some(format!("--remap-path-prefix={}={name}", path.display()))
    };
    let flags =
        Vec::from_iter([(home, "/home"), (cargo_home, "/cargo")].into_iter().filter_map(remap));
    // Flags in the environment take the place of all that are configured.
    let plain =
        || env::var("RUSTFLAGS").map(|it| Vec::from_iter(it.split_whitespace()).join("\x1f"));
    match env::var("CARGO_ENCODED_RUSTFLAGS").or_else(|_| plain()) {
        Ok(given) => {
            let all = given.split_terminator('\x1f').chain(flags.iter().map(String::as_str));
            cargo.env("CARGO_ENCODED_RUSTFLAGS", Vec::from_iter(all).join("\x1f"))
        }
        Err(_) => {
            cargo.arg(format!("--config=target.{TARGET}.rustflags={}", serde_json::json!(flags)))
        }
    };
}
