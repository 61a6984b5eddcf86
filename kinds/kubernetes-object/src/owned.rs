//! Our part of a live object: the fields that we sent, as they stand now.

use delonix_sdk::prelude::*;

use crate::{quantity, scalar};

/// These name the object or are not sent, and have no manager.
const NAMES: [&str; 5] = ["apiVersion", "kind", "metadata.name", "metadata.namespace", "unquoted"];

/// What our field manager owns of a value, from the object's `managedFields`.
#[derive(Clone, Copy)]
enum Share<'a> {
    Nothing,
    /// By `f:FIELD`, `k:KEYS` or `v:VALUE`.
    Parts(&'a Fields),
    Whole,
}

impl<'a> Share<'a> {
    fn of(node: Option<&'a Value>) -> Self {
        match node.and_then(Value::as_object) {
            None => Self::Nothing,
            Some(parts) if parts.is_empty() => Self::Whole,
            Some(parts) => Self::Parts(parts),
        }
    }

    fn field(self, name: &str) -> Self {
        match self {
            Self::Parts(parts) => Self::of(parts.get(&format!("f:{name}"))),
            all_or_nothing => all_or_nothing,
        }
    }
}

/// The `fieldsV1` of one manager's applies, if it has any.
pub fn fields_of(manager: &str, live: &Value) -> Option<Value> {
    let entries = live["metadata"]["managedFields"].as_array()?;
    let ours = entries.iter().find(|it| it["manager"] == manager && it["operation"] == "Apply")?;
    let mut owned = ours["fieldsV1"].clone();
    entries.iter().for_each(|it| mark_divisible(&mut owned, &it["fieldsV1"]));
    Some(owned)
}

/// Takes out of `sent` what is no longer `wanted`, and is in no manager's share: if it still has a
/// value, that is the server's default.
pub fn drop_released(sent: &mut Fields, wanted: &Value, shares: &[&Value]) {
    sent.retain(|name, value| {
        let below = shares.iter().filter_map(|share| share.get(format!("f:{name}")));
        let below = Vec::from_iter(below);
        let is_whole = below.iter().any(|share| share.as_object().is_some_and(Fields::is_empty));
        if let (Value::Object(inner), false) = (value, is_whole) {
            drop_released(inner, &wanted[name], &below);
        }
        !wanted[name].is_null() || !below.is_empty()
    });
}

/// Notes what others own only parts of. In such a list, their items are no change to our `[]`.
fn mark_divisible(ours: &mut Value, theirs: &Value) {
    let Some(ours) = ours.as_object_mut().filter(|it| !it.is_empty()) else { return };
    for (name, node) in theirs.as_object().into_iter().flatten() {
        let has_parts = node.as_object().is_some_and(|parts| !parts.is_empty());
        if has_parts && (name.starts_with("f:") || ours.contains_key(name)) {
            mark_divisible(ours.entry(name).or_insert_with(|| json!({ ".": {} })), node);
        }
    }
}

pub struct Comparison<'a> {
    is_ignored: &'a dyn Fn(&str) -> bool,
    /// The fields that we sent and no longer own.
    pub lost: Vec<String>,
}

impl<'a> Comparison<'a> {
    pub fn new(is_ignored: &'a dyn Fn(&str) -> bool) -> Self {
        Self { is_ignored, lost: Vec::new() }
    }

    /// `live` cut down to the shape of `sent`, and in its spelling where that means the same.
    /// `owned` is from [`fields_of`].
    pub fn view(&mut self, sent: &Fields, live: &Value, owned: Option<&Value>) -> Fields {
        self.map("", sent, live, Share::of(owned))
    }

    fn value(&mut self, at: &str, sent: &Value, live: &Value, share: Share) -> Value {
        if NAMES.contains(&at) {
            return sent.clone();
        }
        let known = self.lost.len();
        let seen = match (sent, live) {
            (Value::Object(sent), Value::Object(_) | Value::Null) => {
                self.map(at, sent, live, share).into()
            }
            (Value::Array(sent), Value::Array(live)) => self.list(at, sent, live, share).into(),
            (Value::Array(sent), Value::Null) => self.list(at, sent, &[], share).into(),
            _ if matches!(share, Share::Nothing) => self.lose(at, live.clone()),
            _ if is_respelt(sent, live) => sent.clone(),
            _ => live.clone(),
        };
        if (self.is_ignored)(at) {
            self.lost.truncate(known);
        }
        seen
    }

    fn map(&mut self, at: &str, sent: &Fields, live: &Value, share: Share) -> Fields {
        let dot = if at.is_empty() { "" } else { "." };
        let field = |(name, sent): (&String, &Value)| {
            let at = format!("{at}{dot}{name}");
            (name.clone(), self.value(&at, sent, &live[name], share.field(name)))
        };
        sent.iter().map(field).collect()
    }

    fn list(&mut self, at: &str, sent: &[Value], live: &[Value], share: Share) -> Vec<Value> {
        let Share::Parts(parts) = share else {
            let known = self.lost.len();
            let item = |(index, live): (usize, &Value)| match sent.get(index) {
                Some(sent) => self.value(&format!("{at}[{index}]"), sent, live, share),
                None => live.clone(),
            };
            // The server appends to a Pod's tolerations, and leaves the list ours.
            let is_padded = at == "spec.tolerations" && matches!(share, Share::Whole);
            let length = if is_padded { sent.len() } else { live.len() };
            let seen = live.iter().take(length).enumerate().map(item).collect();
            // A list with no keys changes hands whole.
            if self.lost.len() > known || live.len() < sent.len() {
                self.lost.truncate(known);
                return self.lose(at, seen);
            }
            return seen;
        };
        let key = |name: &str| serde_json::from_str::<Value>(name.get(2..)?).ok();
        let members = Vec::from_iter(parts.iter().filter_map(|(name, it)| Some((key(name)?, it))));
        // Of the ports 53/TCP and 53/UDP, an item with no protocol is the one that no other names.
        let is_unnamed = |key: &Value| !sent.iter().any(|item| fits(key, item, false));
        let item = |(index, sent): (usize, &Value)| {
            let at = format!("{at}[{index}]");
            let exact = members.iter().find(|(key, _)| fits(key, sent, false));
            let member = exact.or_else(|| {
                members.iter().find(|(key, _)| fits(key, sent, true) && is_unnamed(key))
            });
            let found = member.and_then(|(key, node)| {
                Some((live.iter().find(|live| fits(key, live, false))?, Share::of(Some(*node))))
            });
            match found {
                Some((live, share)) => Some(self.value(&at, sent, live, share)),
                None => self.lose(&at, None),
            }
        };
        sent.iter().enumerate().filter_map(item).collect()
    }

    fn lose<T>(&mut self, at: &str, seen: T) -> T {
        self.lost.push(at.into());
        seen
    }
}

/// Whether a list item has this key. `may_default`: a part that the item leaves out also fits.
fn fits(key: &Value, item: &Value, may_default: bool) -> bool {
    let Value::Object(parts) = key else { return is_same(item, key) };
    parts
        .iter()
        .all(|(name, part)| is_same(&item[name], part) || may_default && item[name].is_null())
}

fn is_same(sent: &Value, live: &Value) -> bool {
    sent == live || scalar::is_retyped(sent, live)
}

/// The server leaves out an empty value, and writes a quantity in its own way.
fn is_respelt(sent: &Value, live: &Value) -> bool {
    match live {
        Value::Null => [json!(false), json!(0), json!("")].iter().any(|it| is_same(sent, it)),
        _ if scalar::is_retyped(sent, live) => true,
        // The field is still ours, so this is the server's default for it.
        Value::String(_) if *sent == "" => true,
        Value::String(live) => quantity::same(sent, live),
        _ => false,
    }
}

/// Where the empty maps and lists are, such as `selector: {}`. A plan's diff cannot see one come or go.
pub fn empty_places(fields: &Fields) -> Vec<String> {
    let below = |(name, value): (&String, &Value)| match value.as_object() {
        Some(map) if map.is_empty() => vec![name.clone()],
        Some(map) => empty_places(map).iter().map(|it| format!("{name}.{it}")).collect(),
        None => Vec::from_iter((*value == json!([])).then(|| name.clone())),
    };
    fields.iter().flat_map(below).collect()
}
