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

/// Every stock Kind, sorted by folder.
pub fn kinds() -> &'static [StockKind] {
    static KINDS: &[StockKind] = include!(concat!(env!("OUT_DIR"), "/kinds.rs"));
    KINDS
}

#[cfg(test)]
mod tests {
    #[test]
    fn stock_components_are_small_and_hold_no_path_of_the_building_machine() {
        assert!(!super::kinds().is_empty());
        for kind in super::kinds() {
            assert!(kind.component.len() < 300_000, "{} is too large", kind.folder);
            let text = String::from_utf8_lossy(kind.component);
            for path in ["/.cargo/", "/.rustup/", "/delonix-tools/", env!("CARGO_MANIFEST_DIR")] {
                assert!(!text.contains(path), "{} names {path}", kind.folder);
            }
        }
    }
}
