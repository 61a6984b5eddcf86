//! Kinds that are the Cargo examples of one crate in `tests/kinds/`, and so build together.

use std::collections::BTreeSet;
use std::process::Command;
use std::sync::Mutex;

use super::{repository, shared};

const TARGET: &str = "wasm32-unknown-unknown";

/// The component of `tests/kinds/FAMILY/examples/NAME.rs`.
pub fn variant(family: &str, name: &str) -> Vec<u8> {
    static BUILT: Mutex<BTreeSet<String>> = Mutex::new(BTreeSet::new());
    let target = shared("../guest");
    let mut built = BUILT.lock().unwrap();
    if built.insert(family.into()) {
        let mut cargo = Command::new(repository().join("scripts/guest-cargo"));
        cargo.args(["build", "--quiet", "--locked", "--examples", "--profile", "guest"]);
        cargo.args(["--target", TARGET]).env("GUEST_TARGET_DIR", &target);
        cargo.current_dir(repository().join("tests/kinds").join(family));
        assert!(cargo.status().unwrap().success(), "{family} does not build");
    }
    drop(built);
    let module = target.join(TARGET).join(format!("guest/examples/{name}.wasm"));
    let module = std::fs::read(module).unwrap();
    wit_component::ComponentEncoder::default().module(&module).unwrap().encode().unwrap()
}
