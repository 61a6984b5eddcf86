//! A Kind whose presence is declarative.

use delonix_sdk::prelude::*;

/// Something that is only ever written down.
#[derive(Serialize, Deserialize, JsonSchema, Spec)]
struct Pledge {}

impl Kind for Pledge {
    const FACTS: Facts =
        Facts::primary("Pledge", "pledges", "example.org/v1").presence(PresenceSource::Declarative);

    fn actual(target: &Target<Self>) -> Result<Option<Observed<Self>>> {
        Ok(target.applied.as_ref().map(|_| Observed::new(Self {})))
    }

    fn converge(change: &Change<Self>) -> Result<Observed<Self>> {
        Ok(change.applied())
    }

    fn remove(_: &Target<Self>) -> Result<()> {
        Ok(())
    }
}

export_kind!(Pledge);
