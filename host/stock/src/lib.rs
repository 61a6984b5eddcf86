//! The stock Kinds of delonix-host, built and embedded.

/// One folder of `kinds/`.
#[derive(Clone, Copy)]
pub struct StockKind {
    /// The Kind's name in kebab-case.
    pub folder: &'static str,
    pub component: &'static [u8],
    /// Its default grant, as YAML.
    pub grant: &'static str,
}

/// Delonix's Kinds that have no stock Kind, so that a manifest of one is told so.
pub const NOT_BUILT: [&str; 7] = [
    "App",
    "Gateway",
    "KubernetesCluster",
    "NetworkGateway",
    "NetworkZone",
    "VirtualMachine",
    "Vm",
];

/// What each stock Kind is called, as a line of JSON, so that a run compiles only those that it
/// uses. `UPDATE_REFERENCE=1 ./dev test reference` rewrites it.
pub const LISTING: &str = include_str!("listing.jsonl");

/// The names and Stack groups of the first release's stock Kinds. It never grows: a project may
/// have any other.
pub const RESERVED: &str = include_str!("reserved.txt");

/// Every stock Kind, sorted by folder.
pub fn kinds() -> &'static [StockKind] {
    static KINDS: &[StockKind] = include!(concat!(env!("OUT_DIR"), "/kinds.rs"));
    KINDS
}

/// The component that runs the Kinds that are written in YAML. It is no Kind itself.
pub fn interpreter() -> &'static [u8] {
    static INTERPRETER: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/interpreter.wasm"));
    INTERPRETER
}

#[cfg(test)]
mod tests {
    #[test]
    fn stock_components_are_small_and_hold_no_path_of_the_building_machine() {
        assert!(!super::kinds().is_empty());
        let most = |folder| match folder {
            "container" | "pod" | "suite" => 800_000,
            "http-route" | "kubernetes-object" | "network" => 500_000,
            _ => 300_000,
        };
        let kinds =
            super::kinds().iter().map(|kind| (kind.folder, kind.component, most(kind.folder)));
        for (name, bytes, most) in kinds.chain([("interpreter", super::interpreter(), 2_000_000)]) {
            assert!(bytes.len() < most, "{name} is too large");
            let text = String::from_utf8_lossy(bytes);
            for path in ["/.cargo/", "/.rustup/", "/delonix-tools/", env!("CARGO_MANIFEST_DIR")] {
                assert!(!text.contains(path), "{name} names {path}");
            }
        }
    }
}
