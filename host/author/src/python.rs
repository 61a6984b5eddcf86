//! Building a Python Kind.

use std::path::Path;

use delonix_model::Diagnostic;

use crate::compiler::{GuestCompiler, copy_files};

const COMPONENTIZE_PY: GuestCompiler = GuestCompiler {
    program: "componentize-py",
    local_bin: ".venv/bin",
    install: "python3 -m venv .venv && .venv/bin/pip install -r requirements.txt",
    source: "kind.py",
};

pub fn build(dir: &Path) -> Result<Vec<u8>, Diagnostic> {
    let venv = std::path::absolute(dir.join(".venv")).ok().filter(|venv| venv.is_dir());
    COMPONENTIZE_PY.build(dir, |command, scratch, out| {
        // The compiler follows no link out of a directory, so it is given copies.
        let modules = scratch.join("modules");
        copy_files(dir, "py", &modules)?;
        command.arg("--wit-path").arg(scratch).args(["--world", "guest"]);
        command.args(["componentize", "kind", "--output"]).arg(out);
        command.arg("--python-path").arg(modules).args(["--python-path", "."]);
        // This is where it looks for the packages that the Kind imports.
        command.envs(venv.map(|venv| ("VIRTUAL_ENV", venv)));
        Ok(())
    })
}
