//! A case that says what a module's inputs must expand to.

use delonix_engine::Goal;
use delonix_model::{Errors, Key};
use delonix_project::{Dependencies, Session};
use delonix_state::MemoryStore;
use serde_json::{Value, json};

use super::TestCase;
use crate::samples::NAME;
use crate::subject::TestedKind;
use crate::{Trial, TrialResult};

impl TestCase {
    /// The documents and the outputs, with the names that the module writes. It reads the
    /// project's variables and templates, and no machine.
    pub(super) async fn expand(&self, subject: &TestedKind) -> Result<(Vec<Value>, Value), Errors> {
        let dependencies = Dependencies::new(
            subject.catalogue.clone(),
            std::sync::Arc::new(MemoryStore::default()),
        );
        let project = subject.catalogue.project().clone();
        let mut session =
            Session::assemble(project, dependencies, &Default::default(), Goal::Remembered).await?;
        let mut document = subject.document(&self.spec);
        document["metadata"] = json!({"name": NAME});
        let manifests =
            session.load(&[(Key::new(&subject.facts().kind, None, NAME), document)]).await?;
        delonix_model::refuse_any(manifests.errors)?;
        let instance = manifests.instances.first();
        let prefix = instance.map(|it| format!("/{}", it.prefix)).unwrap_or("/".into());
        let local = |value: Value| {
            serde_json::from_str(&value.to_string().replace(&prefix, "/")).unwrap_or(value)
        };
        let documents = manifests.documents.iter().map(|it| {
            let mut metadata = Value::from(it.metadata.to_fields());
            metadata["name"] = it.key.name.strip_prefix(&prefix[1..]).unwrap_or(&it.key.name).into();
            local(json!({"apiVersion": it.api_version(), "kind": it.key.kind, "metadata": metadata, "spec": it.template()}))
        });
        Ok((
            documents.collect(),
            local(instance.and_then(|it| it.outputs.get()).cloned().unwrap_or_default()),
        ))
    }

    pub(super) fn check_expansion(&self, mut documents: Vec<Value>, outputs: &Value) -> Trial {
        let name = |it: &Value| {
            format!(
                "{}/{}",
                it["kind"].as_str().unwrap_or("?"),
                it["metadata"]["name"].as_str().unwrap_or("?")
            )
        };
        for expected in self.assert.documents.iter().flatten() {
            let at = documents.iter().position(|it| name(it) == name(expected));
            let at = at.ok_or_else(|| {
                let others = Vec::from_iter(documents.iter().map(name)).join(", ");
                TrialResult::failed(format!("it gives no {}, but: {others}", name(expected)))
            })?;
            difference(&documents.remove(at), expected, &name(expected))?;
        }
        if let Some(extra) = documents.first().filter(|_| self.assert.documents.is_some()) {
            return Err(TrialResult::failed(format!("it also gives {}", name(extra))));
        }
        difference(outputs, &self.assert.outputs.clone().into(), "outputs")
    }
}

/// What `expected` leaves out of a map may be anything.
fn difference(found: &Value, expected: &Value, at: &str) -> Trial {
    match expected.as_object() {
        Some(map) => {
            map.iter().try_for_each(|(key, it)| difference(&found[key], it, &format!("{at}.{key}")))
        }
        None if found == expected => Ok(()),
        None => Err(TrialResult::failed(format!("{at} is {found}, not {expected}"))),
    }
}
