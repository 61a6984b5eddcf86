//! The stock Kinds of delonix-host, built and embedded.

use delonix_model::{Stock, StockKind, StockPackage};

pub static STOCK: Stock = Stock {
    kinds: include!(concat!(env!("OUT_DIR"), "/kinds.rs")),
    packages: include!(concat!(env!("OUT_DIR"), "/packages.rs")),
    interpreter: include_bytes!(concat!(env!("OUT_DIR"), "/interpreter.wasm")),
    // `UPDATE_REFERENCE=1 ./dev test reference` rewrites it.
    listing: include_str!("listing.jsonl"),
    // Those of the first release. It never grows: a project may have any other.
    reserved: include_str!("reserved.txt"),
    not_built: &["App", "Gateway", "KubernetesCluster", "NetworkGateway", "NetworkZone"],
};

#[cfg(test)]
mod tests {
    #[test]
    fn stock_components_are_small_and_hold_no_path_of_the_building_machine() {
        assert!(!super::STOCK.kinds.is_empty());
        let most = |folder| match folder {
            "container" | "suite" => 800_000,
            "deployment" | "file-key" | "job" | "pod" => 1_000_000,
            "download" => 600_000,
            "http-route" | "kubernetes-object" | "network" | "virtual-machine" => 500_000,
            "file-line" | "network-policy" | "secret" | "service" | "unit" | "volume" => 350_000,
            _ => 300_000,
        };
        let kinds =
            super::STOCK.kinds.iter().map(|kind| (kind.folder, kind.component, most(kind.folder)));
        for (name, bytes, most) in
            kinds.chain([("interpreter", super::STOCK.interpreter, 3_000_000)])
        {
            assert!(bytes.len() < most, "{name} is too large");
            let text = String::from_utf8_lossy(bytes);
            for path in ["/.cargo/", "/.rustup/", "/delonix-tools/", env!("CARGO_MANIFEST_DIR")] {
                assert!(!text.contains(path), "{name} names {path}");
            }
        }
    }
}
