//! Bringing what an older version stored up to date.

use delonix_plugin::{Definition, Expr, FIRST_STORED_VERSION, Id, Root, UpgradeStep, Values};
use delonix_sdk::__private::Origin;
use delonix_sdk::prelude::*;

use crate::run::{full_id, in_normal_form};

pub fn upgrade(definition: &Definition, from: usize, stored: &mut Stored) -> Result<()> {
    let due =
        definition.upgrades.get(from.saturating_sub(FIRST_STORED_VERSION)..).unwrap_or_default();
    for step in due {
        take(step, &definition.header.kind, stored).map_err(Error::failed)?;
    }
    if definition.id == Id::Derived && (definition.infers_identity || !due.is_empty()) {
        derive_id(definition, stored);
    }
    Ok(())
}

/// What `${stored…}` reads.
struct Old(Value);

impl Values for Old {
    fn root(&self, _: Root) -> Option<&Value> {
        Some(&self.0)
    }
}

fn take(step: &UpgradeStep, kind: &str, stored: &mut Stored) -> Result<(), String> {
    let id = stored.id.as_deref().map(|id| id.strip_prefix(&full_id(kind, "")).unwrap_or(id));
    let old = Old(json!({ "id": id, "fields": stored.applied, "outputs": stored.outputs }));
    let change = |fields: &mut Fields, new: &Expr| {
        if let Some(Value::Object(new)) = new.owned(&old)? {
            fields.extend(new);
            fields.retain(|_, value| !value.is_null());
        }
        Ok::<_, String>(())
    };
    // A create that never got an id has none to upgrade.
    if let Some(id) = stored.id.as_ref().map(|_| step.id.text("id", &old)).transpose()?.flatten() {
        stored.id = Some(full_id(kind, &id));
    }
    change(&mut stored.applied, &step.fields)?;
    change(&mut stored.outputs, &step.outputs)
}

/// Gives a stored id the fields that turn out to say which resource it is.
fn derive_id(definition: &Definition, stored: &mut Stored) {
    let (kind, schema) = (&definition.header.kind, definition.schema());
    let mut fields = stored.applied.clone();
    for (name, _) in definition.fields() {
        let old_name = schema["properties"][name]["x-delonix-renamed-from"].as_str();
        fields.extend(
            old_name.and_then(|old| Some((name.clone(), stored.applied.get(old)?.clone()))),
        );
    }
    let nameless = Origin { key: Key::new(kind, ""), unknown: Vec::new(), sensitive: Vec::new() };
    let id = nameless.id_by_fields(kind, &schema, &in_normal_form(definition, &fields));
    stored.id = id.filter(|id| *id != nameless.id_by_key(kind)).or(stored.id.take());
}
