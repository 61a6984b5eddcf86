//! Running another language's compiler on a Kind.

use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::{fs, io};

use delonix_model::{Code, Diagnostic};

/// A program that makes a component.
pub struct GuestCompiler {
    pub program: &'static str,
    /// Where a Kind keeps its own copy, which is preferred to the one on PATH.
    pub local_bin: &'static str,
    pub install: &'static str,
    /// The file that the author writes.
    pub source: &'static str,
}

impl GuestCompiler {
    /// `arguments` is given a scratch directory that holds the Kind's world, and the file to write.
    pub fn build(
        &self,
        dir: &Path,
        arguments: impl FnOnce(&mut Command, &Path, &Path) -> io::Result<()>,
    ) -> Result<Vec<u8>, Diagnostic> {
        if let Some(missing) =
            [self.source, "world.wit", "wit"].iter().find(|name| !dir.join(name).exists())
        {
            return Err(failed(format!("{} is missing", dir.join(missing).display()))
                .help("`kind new` writes a Kind with all that it needs"));
        }
        let unbuilt = |error| failed(format!("cannot build {}: {error}", dir.display()));
        let scratch = tempfile::tempdir().map_err(unbuilt)?;
        let out = scratch.path().join("kind.wasm");
        stage_world(dir, scratch.path()).map_err(unbuilt)?;

        let mut command = Command::new(self.find(dir).map_err(unbuilt)?);
        arguments(command.current_dir(dir).stdin(Stdio::null()), scratch.path(), &out)
            .map_err(unbuilt)?;
        let output = command.output().map_err(|error| match error.kind() {
            ErrorKind::NotFound => failed(format!("{} is not installed", self.program))
                .help(format!("in {}, run `{}`", dir.display(), self.install)),
            _ => failed(format!("cannot run {}: {error}", self.program)),
        })?;
        if !output.status.success() {
            let said = String::from_utf8_lossy(&output.stderr);
            // What follows is about the compiler, not the Kind.
            let said = said.split("\nStack backtrace:").next().unwrap_or_default().trim();
            let program = self.program;
            return Err(failed(format!("{program} could not build {}", dir.display())).help(said));
        }
        fs::read(out).map_err(unbuilt)
    }

    fn find(&self, dir: &Path) -> io::Result<PathBuf> {
        let local = std::path::absolute(dir)?.join(self.local_bin).join(self.program);
        Ok(if local.exists() { local } else { self.program.into() })
    }
}

/// Lays the Kind's world out as WIT tools expect it, with the contract as a dependency.
fn stage_world(dir: &Path, scratch: &Path) -> io::Result<()> {
    copy_files(dir, "wit", scratch)?;
    copy_files(&dir.join("wit"), "wit", &scratch.join("deps/kind"))
}

/// Copies the files with this extension, through any links.
pub fn copy_files(from: &Path, extension: &str, to: &Path) -> io::Result<()> {
    fs::create_dir_all(to)?;
    for entry in fs::read_dir(from)? {
        let entry = entry?;
        if entry.path().extension().is_some_and(|own| own == extension) {
            fs::copy(entry.path(), to.join(entry.file_name()))?;
        }
    }
    Ok(())
}

fn failed(message: String) -> Diagnostic {
    Diagnostic::new(Code::BuildFailed, message)
}
