//! What a Kind's examples need, made once on a real server for all the trials.

use std::sync::Arc;

use delonix_local::effects_of;
use delonix_model::{Effects, each_leaf};
use serde_json::Value;

use crate::Trial;
use crate::http::{Site, WorldCleanup};
use crate::samples::Samples;
use crate::subject::TestedKind;
use crate::world::World;

/// Holds nothing where each world must make its own.
#[derive(Default)]
pub struct Fixture(Option<(Arc<Site>, WorldCleanup)>);

impl Fixture {
    /// The examples then have values in place of their references. Tear it down even if this fails.
    pub async fn set_up(&mut self, subject: &mut TestedKind) -> Trial {
        let (companions, mut catalogue) = (subject.companions(), subject.catalogue.clone());
        let mut is_shareable = subject.servers.may_cut_short() && !companions.is_empty();
        for document in &companions {
            let entry =
                catalogue.find(document["kind"].as_str().unwrap_or_default()).await.ok().flatten();
            is_shareable &= entry.is_some_and(|it| {
                effects_of(&it.component) == Effects::OUTSIDE_STATE | Effects::REMOTE
            });
        }
        if !is_shareable {
            return Ok(());
        }
        let records = World::holding_nothing(subject).await.and_then(|world| world.records());
        self.0 = subject.servers.spare_tenant();
        let records = records.map_err(|it| it.during("making what its examples need"))?;
        let outputs = records.iter().flat_map(|(key, record)| {
            record
                .outputs
                .open()
                .into_iter()
                .map(move |(name, value)| (format!("${{ref.{key}.{name}}}"), value))
        });
        let outputs = Vec::from_iter(outputs);
        for spec in &mut subject.samples.specs {
            let mut filled = Value::from(spec.clone());
            each_leaf(&mut filled, &mut |leaf| {
                outputs.iter().for_each(|(reference, value)| fill(leaf, reference, value))
            });
            subject.schema.conform(&mut filled, &[], &[]);
            *spec = filled.as_object().cloned().unwrap_or_default();
        }
        subject.has_fixture = true;
        Ok(())
    }

    /// Gives what is left on the server.
    pub async fn tear_down(self, subject: &mut TestedKind) -> Vec<String> {
        (subject.has_fixture, subject.samples) = (false, Samples::of(&subject.schema));
        subject.servers.evict(self.0).await;
        subject.servers.take_left_behind()
    }
}

fn fill(leaf: &mut Value, reference: &str, value: &Value) {
    match leaf.as_str() {
        Some(text) if text == reference => *leaf = value.clone(),
        Some(text) => {
            *leaf = text
                .replace(reference, &value.as_str().map_or_else(|| value.to_string(), Into::into))
                .into()
        }
        None => {}
    }
}
