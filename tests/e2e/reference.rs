//! The generated files. `UPDATE_REFERENCE=1` rewrites them.

use std::{env, fs};

use crate::support::{Project, repository};

#[track_caller]
fn is_current(page: &str, file: &str) {
    let made = Project::new().run(&format!("reference {page} --lang en")).exits(0).stdout;
    let path = repository().join(file);
    if env::var_os("UPDATE_REFERENCE").is_some() {
        fs::write(&path, &made).unwrap();
    }
    let kept = fs::read_to_string(path).unwrap();
    assert!(kept == made, "{file} is out of date; run UPDATE_REFERENCE=1 ./dev test reference");
}

#[test]
fn the_page_on_commands_is_current() {
    is_current("commands", "docs/reference/commands.md");
}

#[test]
fn the_page_on_stock_kinds_is_current() {
    is_current("kinds", "docs/reference/stock-kinds.md");
}

#[test]
fn the_listing_of_stock_kinds_is_current() {
    is_current("listing", "host/stock/src/listing.jsonl");
}
