//! The Kinds in `tests/kinds/`, built as components.

use super::{Project, shared};

/// The component of the crate in a folder of the repository, whose name is the package's.
pub fn component(folder: &str) -> Vec<u8> {
    built(&folder.rsplit('/').next().unwrap().replace('-', "_"))
}

/// The component of `tests/kinds/FAMILY/examples/NAME.rs`.
pub fn variant(family: &str, name: &str) -> Vec<u8> {
    assert!(super::repository().join(format!("tests/kinds/{family}/examples/{name}.rs")).exists());
    built(&format!("examples/{name}"))
}

fn built(name: &str) -> Vec<u8> {
    let module = shared(&format!("../guest/wasm32-unknown-unknown/guest/{name}.wasm"));
    let module = std::fs::read(module).expect("`./dev test` builds the test Kinds");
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
    delonix_stock::STOCK.kinds.iter().find(|kind| kind.folder == folder).unwrap().component
}
