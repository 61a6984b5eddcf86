//! A Kind with an interval and policies of its own.

use delonix_sdk::prelude::*;

const POLICIES: &str = r#"{ "ras": { "situations": [
    { "name": "rings", "events": ["NODE_DRIFTED"], "chain-mode": { "streak": 3 }, "trigger": "emit-event" }
] } }"#;

/// Something that has always drifted.
#[derive(Serialize, Deserialize, JsonSchema, Spec)]
struct Alarm {}

impl Kind for Alarm {
    const FACTS: Facts = Facts::primary("Alarm", "alarms", "example.org/v1")
        .presence(PresenceSource::Declarative)
        .resync_interval("100ms")
        .policies(POLICIES);

    fn actual(target: &Target<Self>) -> Result<Option<Observed<Self>>> {
        Ok(target.applied.as_ref().map(|_| Observed::new(Self {}).drift("it rings")))
    }

    fn converge(change: &Change<Self>) -> Result<Observed<Self>> {
        Ok(change.applied())
    }

    fn remove(_: &Target<Self>) -> Result<()> {
        Ok(())
    }
}

export_kind!(Alarm);
