//! Expressions, templates, modules, lookups and outputs.

mod late;
mod modules;
mod outputs;
mod services;
mod templates;

pub use modules::SITE;

use crate::support::document;

/// One of a module's Kind.
fn instance(kind: &str, metadata: &str, spec: &str) -> String {
    document(kind, metadata, spec).replace("example.org/v1", "plugins.delonix.io/v1alpha1")
}

/// A File that is only read.
fn lookup(name: &str, path: &str, observe: &str) -> String {
    document(
        "File",
        &format!("{name}, lifecycle: {{ observe: {observe} }}"),
        &format!("path: {path}"),
    )
}

fn secret(name: &str) -> String {
    document("Secret", name, "stringData: { password: correct-horse-battery }")
}
