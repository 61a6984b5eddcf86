use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::bindings::reconcile;
pub use crate::bindings::reconcile::Action;
use crate::{Fields, Key, Observed, Result, json};

/// One resource, and all that the host remembers of it.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Target<S> {
    /// Its Kind, namespace and name.
    pub key: Key,
    /// The stack that is being run.
    pub stack: String,
    /// `labels`, `annotations`, `dependsOn` and `lifecycle`, where set.
    pub metadata: Fields,
    /// The wanted fields. Outside `converge`, one that is not hot has its last applied value.
    pub spec: S,
    /// What was last applied, perhaps by an older version of the Kind.
    pub applied: Option<Fields>,
    /// The remembered id, else the wanted one.
    pub id: Option<String>,
    /// The remembered outputs.
    pub outputs: Fields,
    /// Its dependencies.
    pub inputs: Vec<Input>,
    /// The same for every attempt at one create: an idempotency key.
    pub token: String,
    /// An earlier change began, and its outcome was never recorded.
    pub interrupted: bool,
    /// It was there before it was ours, so a removal should put it back as it was.
    pub adopted: bool,
    /// In the `remove` of a replace: the fields of what comes next, if all are known. Fetch what
    /// it needs first, so that a failure leaves the resource as it is.
    pub successor: Option<S>,
    declared: bool,
}

/// A resource that a [`Target`] depends on.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Input {
    /// Its Kind, namespace and name.
    pub key: Key,
    /// Its labels.
    pub labels: Fields,
    /// Its outputs, as far as they are known.
    pub outputs: Fields,
    /// Whether this run is yet to change it. If that will change the resource too, `actual` says so
    /// as drift, so that the plan shows it.
    pub will_change: bool,
    /// Whether this run is yet to make it, for the first time or again.
    pub will_be_made: bool,
    /// Whether this run is yet to remove it, for good or to make it again.
    pub will_be_removed: bool,
    /// Differs after each change that we make to it, and from the moment that one is planned. `None`
    /// before the first. Given only if the Kind's schema has `x-delonix-follows-changes`.
    pub revision: Option<String>,
    /// The names of the fields that it sets, if the Kind's schema has `x-delonix-reads-fields`.
    pub fields: Vec<String>,
}

/// What [`Kind::converge`](crate::Kind::converge) is to do.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Change<S> {
    /// Whether it creates, adopts or updates.
    pub action: Action,
    /// The resource.
    pub target: Target<S>,
    /// The fields as `actual` found them; none for a create.
    pub current: Option<Fields>,
    /// The differing fields; none for a create.
    pub diffs: Vec<Diff>,
}

/// One value that differs.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Diff {
    /// Its name as a plan shows it.
    pub field: String,
    /// Where it is in the spec, as a JSON Pointer.
    pub pointer: String,
    /// What it is now; null if it is not there.
    pub from: Value,
    /// What it is to be; null to take it away.
    pub to: Value,
}

impl<S> Target<S> {
    /// Whether a document asks for it. If not, it is looked at only to be reported or removed.
    pub fn is_declared(&self) -> bool {
        self.declared
    }

    /// Whether the last apply set this field.
    pub fn was_applied(&self, field: &str) -> bool {
        self.applied.as_ref().is_some_and(|applied| applied.contains_key(field))
    }

    /// Whether `lifecycle.ignore` lists this field.
    pub fn ignores(&self, field: &str) -> bool {
        let ignored = self.metadata.get("lifecycle").and_then(|rules| rules["ignore"].as_array());
        ignored.is_some_and(|ignored| ignored.iter().any(|name| name == field))
    }

    /// Whether it is only read, by `lifecycle.observe`. `actual` should then give all that it can.
    pub fn is_lookup(&self) -> bool {
        crate::document::is_lookup(&self.metadata)
    }

    /// Of no document, and with nothing remembered.
    #[doc(hidden)]
    pub fn blank(key: Key, spec: S) -> Self {
        let (stack, metadata, applied, id, outputs, inputs, token) = Default::default();
        let (interrupted, successor, declared) = (false, None, false);
        Self {
            key,
            stack,
            metadata,
            spec,
            applied,
            id,
            outputs,
            inputs,
            token,
            interrupted,
            adopted: false,
            successor,
            declared,
        }
    }

    pub(crate) fn from_wire(target: reconcile::Target) -> Result<Self>
    where
        S: DeserializeOwned,
    {
        let extras = json::parse_object(&target.extras)?;
        let successor = extras.get("successor").map(|fields| json::parse_spec(&fields.to_string()));
        Ok(Self {
            key: Key::from_wire(target.key),
            stack: target.stack,
            metadata: json::parse_object(&target.metadata)?,
            spec: json::parse_spec(&target.fields)?,
            applied: target.applied.as_deref().map(json::parse_object).transpose()?,
            id: target.id,
            outputs: json::parse_object(&target.outputs)?,
            inputs: json::parse_list(&target.inputs)?.iter().map(Input::from_json).collect(),
            token: target.token,
            interrupted: target.interrupted,
            adopted: extras.contains_key("adopted"),
            successor: successor.transpose()?,
            declared: !extras.contains_key("undeclared"),
        })
    }
}

impl<S: Serialize> Change<S> {
    /// The wanted fields.
    pub fn spec(&self) -> &S {
        &self.target.spec
    }

    /// The answer of a `converge` that set just what was wanted.
    pub fn applied(&self) -> Observed<S> {
        Observed::of(self.spec())
    }

    /// Whether a field, or anything in it, is to change. In a create every field is.
    /// A nested field is written `share/from`.
    pub fn changed(&self, field: &str) -> bool {
        use crate::document::holds;
        let pointer = format!("/{field}");
        let touches =
            |diff: &Diff| holds(&pointer, &diff.pointer) || holds(&diff.pointer, &pointer);
        self.action == Action::Create || self.diffs.iter().any(touches)
    }

    /// Whether a field is to be taken away, having been dropped from the manifest.
    pub fn removed(&self, field: &str) -> bool {
        let pointer = format!("/{field}");
        self.diffs.iter().any(|diff| diff.pointer == pointer && diff.to.is_null())
    }

    /// The current fields with the diffs applied, for an API that takes a whole object. What is
    /// ignored or not managed keeps its value. In a create these are the wanted fields.
    pub fn merged(&self) -> Result<Fields> {
        let Some(mut fields) = self.current.clone() else { return json::to_fields(self.spec()) };
        for diff in &self.diffs {
            put(&mut fields, &json::steps(&diff.pointer).collect::<Vec<_>>(), &diff.to);
        }
        Ok(fields)
    }

    pub(crate) fn from_wire(change: reconcile::Change) -> Result<Self>
    where
        S: DeserializeOwned,
    {
        Ok(Self {
            action: change.action,
            target: Target::from_wire(change.target)?,
            current: change.current.as_deref().map(json::parse_object).transpose()?,
            diffs: json::parse_list(&change.diffs)?.iter().map(Diff::from_json).collect(),
        })
    }
}

impl Input {
    fn from_json(input: &Value) -> Self {
        let object = |name| input[name].as_object().cloned().unwrap_or_default();
        let key = Key::new(text(&input["kind"]), text(&input["name"]));
        Self {
            key: key.in_namespace(input["namespace"].as_str()),
            labels: object("labels"),
            outputs: object("outputs"),
            will_change: input["due"].is_string(),
            will_be_removed: input["due"] == "delete" || input["due"] == "replace",
            will_be_made: input["due"] == "create" || input["due"] == "replace",
            revision: input["revision"].as_str().map(Into::into),
            fields: (input["fields"].as_array().into_iter().flatten())
                .map(|name| text(name).into())
                .collect(),
        }
    }
}

impl Diff {
    fn from_json(diff: &Value) -> Self {
        Self {
            field: text(&diff["field"]).into(),
            pointer: text(&diff["pointer"]).into(),
            from: diff["from"].clone(),
            to: diff["to"].clone(),
        }
    }
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

/// Lists are compared whole, so a pointer only ever leads through objects.
fn put(fields: &mut Fields, steps: &[String], value: &Value) {
    match steps {
        [] => {}
        [last] if value.is_null() => drop(fields.remove(last)),
        [last] => drop(fields.insert(last.clone(), value.clone())),
        [first, rest @ ..] => {
            let mut inner = match fields.remove(first) {
                Some(Value::Object(inner)) => inner,
                _ => Fields::new(),
            };
            put(&mut inner, rest, value);
            fields.insert(first.clone(), inner.into());
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn change(action: Action, current: Option<Value>, diffs: Value) -> Change<Value> {
        let target = reconcile::Target {
            key: Key::new("Site", "a").into_wire(),
            stack: "default".into(),
            metadata: String::new(),
            fields: json!({ "title": "wanted" }).to_string(),
            applied: None,
            id: None,
            outputs: String::new(),
            inputs: String::new(),
            token: String::new(),
            interrupted: false,
            extras: String::new(),
        };
        let (current, diffs) = (current.map(|fields| fields.to_string()), diffs.to_string());
        Change::from_wire(reconcile::Change { action, target, current, diffs }).unwrap()
    }

    #[test]
    fn an_update_touches_only_its_diffs() {
        let current = json!({ "title": "by hand", "old": 1, "labels": { "theirs": 1 } });
        let diffs = json!([{ "pointer": "/labels/a~1b", "to": 2 }, { "pointer": "/old" }]);
        let change = change(Action::Update, Some(current), diffs);
        assert_eq!(
            Value::from(change.merged().unwrap()),
            json!({ "title": "by hand", "labels": { "theirs": 1, "a/b": 2 } })
        );
        assert!(change.changed("labels") && !change.changed("label") && !change.changed("title"));
        assert!(change.removed("old") && !change.removed("labels"));
    }

    #[test]
    fn a_create_changes_everything() {
        let change = change(Action::Create, None, json!([]));
        assert_eq!(Value::from(change.merged().unwrap()), json!({ "title": "wanted" }));
        assert!(change.changed("title"));
    }
}
