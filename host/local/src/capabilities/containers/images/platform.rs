//! Which of an index's builds is for this machine.

use delonix_net::registry::{Descriptor, MANIFEST_TYPES};

/// The variants of amd64 and arm64 that every such processor runs.
const BASELINES: [&str; 4] = ["", "v1", "v8", "v8.0"];

/// The better first.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Fit {
    Baseline,
    /// Such as `amd64/v3`, which this processor may lack.
    NewerProcessor,
    /// The entry names no platform. Its image's configuration is checked later.
    Unspecified,
}

pub fn name() -> String {
    format!("linux/{}", architecture())
}

/// By Go's name, which images use.
fn architecture() -> &'static str {
    match std::env::consts::ARCH {
        "x86_64" => "amd64",
        "x86" => "386",
        "aarch64" => "arm64",
        "powerpc64" => "ppc64le",
        "loongarch64" => "loong64",
        same => same,
    }
}

/// The digest of the first that fits best. An entry of an unknown type is passed over.
pub fn choose(entries: &[Descriptor]) -> Option<&str> {
    let known = entries.iter().filter(|it| MANIFEST_TYPES.contains(&&*it.media_type));
    let fitting = known.filter_map(|it| Some((fit(it)?, &*it.digest)));
    fitting.min_by(|a, b| a.0.cmp(&b.0)).map(|(_, digest)| digest)
}

fn fit(entry: &Descriptor) -> Option<Fit> {
    let Some(platform) = &entry.platform else { return Some(Fit::Unspecified) };
    let is_ours = platform.os == "linux" && platform.architecture == architecture();
    let is_baseline = BASELINES.contains(&platform.variant.as_deref().unwrap_or_default());
    is_ours.then_some(if is_baseline { Fit::Baseline } else { Fit::NewerProcessor })
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    #[test]
    fn each_sort_of_entry_is_chosen_only_for_lack_of_a_better() {
        let on = |os, variant: Option<&str>| json!({"os": os, "architecture": architecture(), "variant": variant});
        let image = delonix_net::registry::OCI_MANIFEST;
        let entries = [
            ("unknown", "application/x-other", on("linux", None)),
            ("foreign", image, on("freebsd", None)),
            ("untold", image, Value::Null),
            ("newer", image, on("linux", Some("v3"))),
            ("baseline", image, on("linux", None)),
            ("second", image, on("linux", Some("v1"))),
        ];
        let entries: [Descriptor; 6] = entries.map(|(digest, media_type, platform)| {
            let entry =
                json!({"digest": digest, "mediaType": media_type, "size": 1, "platform": platform});
            serde_json::from_value(entry).unwrap()
        });
        let chosen = [2, 3, 4, 6].map(|count| choose(&entries[..count]));
        assert_eq!(chosen, [None, Some("untold"), Some("newer"), Some("baseline")]);
    }
}
