//! It checks nothing itself, so every refusal is the host's.

use delonix_sdk::mounts::{Mount, Source};
use delonix_sdk::prelude::*;

/// A directory that shows another.
#[derive(Serialize, Deserialize, JsonSchema, Spec)]
#[serde(rename_all = "camelCase")]
struct Mirror {
    from: String,
    at: String,
    #[spec(hot)]
    #[serde(default)]
    read_only: bool,
}

impl Kind for Mirror {
    const FACTS: Facts = Facts::primary("Mirror", "mirrors", "example.org/v1");

    fn actual(target: &Target<Self>) -> Result<Option<Observed<Self>>> {
        let Self { from, at, .. } = &target.spec;
        let ours = mounts::get(at).ok().flatten().and_then(|found| found.ours);
        Ok(ours.map(|Mount { read_only, .. }| {
            Observed::new(Self { from: from.clone(), at: at.clone(), read_only })
        }))
    }

    fn converge(change: &Change<Self>) -> Result<Observed<Self>> {
        let mut mount = Mount::new(Source::Bind(change.spec().from.clone()));
        mount.read_only = change.spec().read_only;
        mounts::put(&change.spec().at, &mount)?;
        Ok(change.applied())
    }

    fn remove(target: &Target<Self>) -> Result<()> {
        mounts::remove(&target.spec.at)
    }
}

export_kind!(Mirror);
