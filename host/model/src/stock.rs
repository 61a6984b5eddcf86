//! The Kinds that a binary has built in.

/// The binary hands them in, so that an edit of one rebuilds no other crate.
#[derive(Clone, Copy, Debug, Default)]
pub struct Stock {
    /// Sorted by folder.
    pub kinds: &'static [StockKind],
    /// What `kind add NAME` copies into a project.
    pub packages: &'static [StockPackage],
    /// The component that runs the Kinds that are written in YAML. It is no Kind itself.
    pub interpreter: &'static [u8],
    /// What each Kind is called, as a line of JSON, so that a run compiles only those that it uses.
    pub listing: &'static str,
    /// The names and Stack groups that no Kind of a project may claim.
    pub reserved: &'static str,
    /// Delonix's Kinds that have no stock Kind, so that a manifest of one is told so.
    pub not_built: &'static [&'static str],
}

/// One folder of `kinds/`.
#[derive(Clone, Copy, Debug)]
pub struct StockKind {
    /// The Kind's name in kebab-case.
    pub folder: &'static str,
    pub component: &'static [u8],
    /// Its default grant, as YAML.
    pub grant: &'static str,
}

/// One folder of `packages/`.
#[derive(Clone, Copy, Debug)]
pub struct StockPackage {
    pub name: &'static str,
    /// Each with its path in the package.
    pub files: &'static [(&'static str, &'static [u8])],
}
