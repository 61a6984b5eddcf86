//! One object on a real server, written and read through the Kind, with no engine to judge the result.

use std::sync::Arc;

use delonix_expr::child_pointer;
use delonix_model::{
    Change, Document, Fault, FaultClass, Fields, Key, Kind, Observed, Target, Verb, is_empty,
};
use serde_json::{Value, json};

use crate::samples::{NAME, properties};

pub struct Specimen {
    kind: Arc<Kind>,
    /// What it was made with.
    pub base: Fields,
    applied: Fields,
    made: Observed,
}

impl Specimen {
    /// Nothing that exists already is touched.
    pub async fn make(kind: &Arc<Kind>, spec: &Fields) -> Result<Self, Fault> {
        let document = Document {
            key: Key::new(&kind.facts.kind, None, NAME),
            api_version: kind.facts.api_versions.first().cloned().unwrap_or_default(),
            metadata: Fields::new(),
            spec: spec.clone().into(),
            unknown: Vec::new(),
            sensitive: Vec::new(),
        };
        let wanted = kind.handle.desired(vec![document]).await.pop().ok_or_else(gone)??;
        let (base, made) =
            (wanted.fields.open(), Observed { id: wanted.id, ..Observed::default() });
        let mut specimen = Self { kind: kind.clone(), applied: base.clone(), base, made };
        let target = Target { applied: None, ..specimen.target(&specimen.base) };
        if kind.handle.actual(vec![target.clone()]).await.pop().transpose()?.flatten().is_some() {
            return Err(Fault::new(
                FaultClass::Conflict,
                "the server has one like its example already",
            ));
        }
        let change = Change { verb: Verb::Create, target, current: None, diffs: Vec::new() };
        let attempt = kind.handle.converge(change, None, Box::new(|_| Ok(()))).await;
        match attempt.result {
            Ok(made) => {
                specimen.made = Observed { id: made.id.clone().or(specimen.made.id), ..made }
            }
            Err(fault) => {
                if attempt.wrote {
                    specimen.remove().await;
                }
                return Err(fault);
            }
        }
        Ok(specimen)
    }

    /// With the values that a Kind hides where no manifest names their fields.
    pub async fn read(&self) -> Result<Fields, Fault> {
        let mut named = self.applied.clone();
        for (name, _) in properties(self.kind.schema.json())
            .filter(|(name, _)| self.kind.schema.marks().child(name).hot)
        {
            named.entry(name).or_insert_with(|| json!(""));
        }
        let found =
            self.kind.handle.actual(vec![self.target(&named)]).await.pop().ok_or_else(gone)??;
        Ok(found.ok_or_else(gone)?.fields.open())
    }

    /// Whether the field now looks unset to the engine.
    pub async fn hides(&self, field: &str) -> bool {
        let found = self.kind.handle.actual(vec![self.target(&self.applied)]).await.pop();
        let value =
            found.and_then(Result::ok).flatten().and_then(|it| it.fields.open().remove(field));
        value.is_none_or(|it| is_empty(&it) && !it.is_boolean() && !it.is_number())
    }

    /// Updates one field, or with `None` takes it out. Gives what is then read of it.
    pub async fn write(&mut self, field: &str, value: Option<&Value>) -> Result<Value, Fault> {
        let (current, mut wanted) = (self.read().await?, self.applied.clone());
        wanted.remove(field);
        wanted.extend(value.map(|value| (field.to_owned(), value.clone())));
        let diff = json!({ "field": field, "pointer": child_pointer("", field), "from": current.get(field), "to": value });
        let change = Change {
            verb: Verb::Update,
            target: self.target(&wanted),
            current: Some(current.into()),
            diffs: vec![diff],
        };
        self.kind.handle.converge(change, None, Box::new(|_| Ok(()))).await.result?;
        self.applied = wanted;
        Ok(self.read().await?.remove(field).unwrap_or_default())
    }

    /// From now on it is as if someone else had set the field.
    pub fn disown(&mut self, field: &str) {
        self.applied.remove(field);
    }

    pub async fn remove(self) {
        self.kind
            .handle
            .remove(Target { declared: false, ..self.target(&self.applied) }, None)
            .await;
    }

    fn target(&self, fields: &Fields) -> Target {
        Target {
            key: Key::new(&self.kind.facts.kind, None, NAME),
            stack: "test".into(),
            metadata: Fields::new(),
            fields: fields.clone().into(),
            applied: Some(self.applied.clone().into()),
            id: self.made.id.clone(),
            outputs: self.made.outputs.clone(),
            inputs: Vec::new(),
            token: String::new(),
            interrupted: false,
            adopted: false,
            declared: true,
            successor: None,
            awaited: Default::default(),
            secrets: Default::default(),
        }
    }
}

fn gone() -> Fault {
    Fault::new(FaultClass::Failed, "it is not found after its change")
}
