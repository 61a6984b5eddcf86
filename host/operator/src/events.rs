//! What the loop tells, as Kubernetes events.

use delonix_engine::cases::{Notice, Topic};
use delonix_plan::Action;
use serde_json::json;

use crate::api::{self, Result};
use crate::namespace::Namespace;
use crate::object::Object;

/// Leaves out an event that repeats the object's last one, and a create that went well at once,
/// which the condition tells.
pub async fn post(namespace: &Namespace, notice: Notice) -> Result<()> {
    let (kind, reason) = match notice.event {
        Topic::Changed => ("Normal", "Changed"),
        Topic::Drifted => ("Warning", "Drifted"),
        Topic::Failed => ("Warning", "Failed"),
        Topic::Held => ("Warning", "Held"),
        Topic::Situation => ("Warning", "Situation"),
        Topic::CaseOpened => ("Warning", "CaseOpened"),
        _ => return Ok(()),
    };
    let Some(key) = notice.resource.and_then(|it| it.parse().ok()) else { return Ok(()) };
    let is_made = (notice.event, notice.action) == (Topic::Changed, Some(Action::Create));
    let is_news = |it: &mut Object| {
        let event = (it.written.generation, notice.message.clone());
        let last = std::mem::replace(&mut it.last_event, event);
        (last != it.last_event && !(is_made && last.1.is_empty())).then(|| it.reference())
    };
    let Some(mut about) = namespace.change(&key, is_news).flatten() else { return Ok(()) };
    about["namespace"] = namespace.name.as_str().into();
    let event = json!({
        "apiVersion": "v1", "kind": "Event", "metadata": {"generateName": "delonix-"},
        "involvedObject": about, "type": kind, "reason": reason, "message": notice.message,
        "source": {"component": api::MANAGER},
        "firstTimestamp": notice.time, "lastTimestamp": notice.time, "count": 1,
    });
    namespace.api.collection("v1", Some(&namespace.name), "events").put(&event).await.map(drop)
}
