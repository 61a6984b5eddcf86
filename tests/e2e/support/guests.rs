//! The Kinds in `tests/kinds/`, built as components.

use std::collections::BTreeMap;
use std::process::Command;
use std::sync::Mutex;

use super::{Project, repository, shared};

const TARGET: &str = "wasm32-unknown-unknown";

/// Builds the crate in a folder of the repository, whose name is the package's.
pub fn component(folder: &str) -> Vec<u8> {
    static BUILT: Mutex<BTreeMap<String, Vec<u8>>> = Mutex::new(BTreeMap::new());
    BUILT.lock().unwrap().entry(folder.into()).or_insert_with(|| build(folder)).clone()
}

fn build(folder: &str) -> Vec<u8> {
    let target = shared("../guest");
    let mut cargo = Command::new(repository().join("scripts/guest-cargo"));
    cargo.args(["build", "--quiet", "--locked", "--profile", "guest", "--target", TARGET]);
    cargo.current_dir(repository().join(folder)).env("GUEST_TARGET_DIR", &target);
    assert!(cargo.status().unwrap().success(), "{folder} does not build");

    let name = folder.rsplit('/').next().unwrap().replace('-', "_");
    let module = std::fs::read(target.join(TARGET).join(format!("guest/{name}.wasm"))).unwrap();
    wit_component::ComponentEncoder::default().module(&module).unwrap().encode().unwrap()
}

impl Project {
    /// Drops `tests/kinds/NAME` into `kinds/`.
    pub fn with_kind(self, name: &str) -> Self {
        self.write(&format!("kinds/{name}.wasm"), component(&format!("tests/kinds/{name}")));
        self
    }
}

/// The component of the stock Kind in `kinds/FOLDER`.
pub fn stock(folder: &str) -> &'static [u8] {
    delonix_stock::kinds().iter().find(|kind| kind.folder == folder).unwrap().component
}
