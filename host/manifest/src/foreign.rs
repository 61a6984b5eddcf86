//! Documents in another system's schema, whose `kind` may be one of ours too.
//!
//! A compat Kind takes `apiVersion: apps/v1` with `kind: Deployment` by having the alias `apps.v1.Deployment`.

use delonix_model::{Facts, Fields, Kind};
use serde_json::{Value, json};

use crate::envelope::is_heading_key;

/// The alias to look for, unless the Kind of that name takes the document itself.
pub(crate) fn alias(body: &Value, named: Option<&Kind>) -> Option<String> {
    let (version, kind) = (body["apiVersion"].as_str()?, body["kind"].as_str()?);
    let is_taken = named.is_some_and(|it| it.facts.api_versions.iter().any(|it| it == version));
    (!is_taken && body["metadata"]["name"].is_string())
        .then(|| format!("{}.{kind}", version.replace('/', ".")))
}

/// A document of the compat Kind, named `KIND.NAME`. Its spec is the whole of the one that was written,
/// less the metadata that the host reads itself.
pub(crate) fn wrap(mut body: Value, compat: &Facts) -> Value {
    let written = body["metadata"].as_object_mut().map(std::mem::take).unwrap_or_default();
    let (mut ours, theirs): (Fields, Fields) =
        written.into_iter().partition(|(key, _)| is_heading_key(key));
    let [kind, name] =
        [body["kind"].as_str(), ours["name"].as_str()].map(Option::unwrap_or_default);
    let name = format!("{}.{name}", kind.to_lowercase());
    ours.insert("name".into(), name.into());
    body["metadata"] = theirs.into();
    json!({ "apiVersion": compat.api_versions.first(), "kind": compat.kind, "metadata": ours, "spec": body })
}
