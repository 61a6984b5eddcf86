//! The files that the binary carries: templates, the SDK, the contract and two scripts.

static FILES: &[(&str, &str)] = include!(concat!(env!("OUT_DIR"), "/files.rs"));

/// The path and the text of each file below a folder of this crate.
pub fn below(folder: &str) -> impl Iterator<Item = (&'static str, &'static str)> {
    FILES.iter().filter_map(move |&(path, text)| {
        Some((path.strip_prefix(folder)?.strip_prefix('/')?, text))
    })
}
