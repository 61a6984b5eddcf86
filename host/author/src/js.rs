//! Building a JavaScript Kind.

use std::path::Path;

use delonix_model::Diagnostic;

use crate::compiler::GuestCompiler;

const JCO: GuestCompiler = GuestCompiler {
    program: "jco",
    local_bin: "node_modules/.bin",
    install: "npm install",
    source: "kind.js",
};

pub fn build(dir: &Path) -> Result<Vec<u8>, Diagnostic> {
    JCO.build(dir, |command, scratch, out| {
        command.args(["componentize", JCO.source, "--bundle", "--wit"]).arg(scratch);
        command.args(["--world-name", "guest", "--out"]).arg(out);
        // Either would import wasi:http, which the host does not offer.
        command.args(["--disable", "http", "fetch-event"]).env("NO_COLOR", "1");
        Ok(())
    })
}
