//! The three-way comparison of manifest, machine and what was last applied.

use delonix_expr::child_pointer;
use delonix_model::{Addition, Effects, Fields, Kind, Lifecycle, Marks, Packed, ThinVec, within};
use serde_json::Value;

use crate::equality::same;
use crate::served;

#[derive(Clone, Debug, PartialEq)]
pub struct Diff {
    /// As a manifest names it: `mode`, `labels.team`.
    pub field: String,
    pub pointer: String,
    pub from: Option<Value>,
    /// `None` takes the value away.
    pub to: Option<Value>,
    pub hot: bool,
    /// `to` is known only after apply.
    pub unknown: bool,
    /// The schema marks the field, or a part of it, as sensitive.
    pub sensitive: bool,
    /// `from` is not to be shown; see `Remarks::private`.
    pub private: bool,
}

/// How to compare one resource's fields.
#[derive(Clone, Copy)]
pub struct Rules<'a> {
    pub marks: &'a Marks,
    /// Fields that are never compared.
    pub ignore: &'a [String],
    /// Pointers to wanted values that are not known yet.
    pub unknown: &'a [String],
    /// Fields that are not hot on this one resource.
    pub cold: &'a [String],
    /// What is observed comes from a server, which may leave out what is empty and add to a list's items.
    pub is_served: bool,
    /// The additions that are the server's own, sorted. `None` takes all for that.
    pub additions: Option<&'a [Addition]>,
}

impl<'a> Rules<'a> {
    /// How a Kind's resources are compared, where their documents say nothing of that.
    pub fn of(kind: &'a Kind) -> Self {
        Self { is_served: kind.has(Effects::REMOTE), ..Self::plain(kind.schema.marks()) }
    }

    pub fn plain(marks: &'a Marks) -> Self {
        Self { marks, ignore: &[], unknown: &[], cold: &[], is_served: false, additions: None }
    }

    /// What a server has added to the items of the lists that are otherwise as wanted, sorted.
    pub fn additions_in(&self, wanted: &Packed, observed: &Packed) -> Vec<Addition> {
        let exact = Self { is_served: false, unknown: &[], ..*self };
        let diffs = (self.is_served).then(|| exact.diff(wanted, observed, Some(wanted)));
        let of = |diff: Diff| {
            let marks = self.marks.at(&diff.pointer);
            served::additions(&diff.from?, &diff.to?, &diff.pointer, marks, true)
        };
        let mut found = Vec::from_iter(diffs.into_iter().flatten().filter_map(of).flatten());
        found.sort_unstable();
        found
    }

    pub fn is_foreign(&self, addition: Addition) -> bool {
        self.additions.is_some_and(|own| own.binary_search(&addition).is_err())
    }

    /// `applied` is `None` for a resource that we never wrote to.
    pub fn diff(
        &self,
        wanted: &Packed,
        observed: &Packed,
        applied: Option<&Packed>,
    ) -> ThinVec<Diff> {
        if self.unknown.is_empty() && wanted == observed && applied == Some(wanted) {
            return ThinVec::new();
        }
        let mut walk =
            DiffWalk { rules: self, first_time: applied.is_none(), diffs: ThinVec::new() };
        let (wanted, observed, applied) =
            (wanted.open(), observed.open(), applied.map(Packed::open));
        walk.maps(("", ""), self.marks, Some(&wanted), Some(&observed), applied.as_ref());
        walk.diffs.shrink_to_fit();
        walk.diffs
    }
}

struct DiffWalk<'a> {
    rules: &'a Rules<'a>,
    first_time: bool,
    diffs: ThinVec<Diff>,
}

impl DiffWalk<'_> {
    fn maps(
        &mut self,
        (parent, parent_pointer): (&str, &str),
        marks: &Marks,
        wanted: Option<&Fields>,
        observed: Option<&Fields>,
        applied: Option<&Fields>,
    ) {
        let taken_out = keys(applied).filter(|key| wanted.is_none_or(|w| !w.contains_key(*key)));
        for key in keys(wanted).chain(taken_out) {
            let (is_listed, marks) = (marks.fields.contains_key(key), marks.child(key));
            let is_served = self.rules.is_served && !marks.write_only;
            let (to, last) = (get(wanted, key), get(applied, key));
            let from = if marks.write_only { last } else { get(observed, key) };
            if self.rules.unknown.is_empty() && to == from {
                continue;
            }
            let field = if parent.is_empty() { key.clone() } else { format!("{parent}.{key}") };
            if self.rules.ignore.contains(&field) {
                continue;
            }
            let pointer = child_pointer(parent_pointer, key);
            if [to, from].iter().flatten().all(|value| value.is_object()) {
                let [to, from, last] = [to, from, last].map(|v| v.and_then(Value::as_object));
                self.maps((&field, &pointer), marks, to, from, last);
                continue;
            }
            let hot = marks.hot && !self.rules.cold.iter().any(|cold| covers(cold, &field));
            let unknown = to.is_some()
                && self.rules.unknown.iter().any(|at| within(at, &pointer) || within(&pointer, at));
            let differs = match (to, from) {
                // It cannot be read back, so nothing says that it must be replaced.
                _ if marks.write_only && self.first_time && !hot => false,
                (Some(_), Some(_)) if unknown => true,
                (Some(to), Some(from)) if same(to, from, marks) => false,
                // An edit may have taken a key out of an item, which would pass for the server's.
                (Some(to), Some(from)) => {
                    !is_served
                        || last.is_some_and(|last| !same(last, to, marks))
                        || served::additions(from, to, &pointer, marks, last.is_some()).is_none_or(
                            |found| found.into_iter().any(|it| self.rules.is_foreign(it)),
                        )
                }
                (Some(to), None) => {
                    let was_sent = is_served && is_listed && last == Some(to);
                    !(to.as_array().is_some_and(Vec::is_empty)
                        || was_sent && served::may_be_omitted(to, marks))
                }
                (None, from) => last.is_some() && from.is_some(),
            };
            if differs {
                let (from, to, sensitive) = (from.cloned(), to.cloned(), marks.holds_sensitive());
                self.diffs.push(Diff {
                    field,
                    pointer,
                    from,
                    to,
                    hot,
                    unknown,
                    sensitive,
                    private: false,
                });
            }
        }
    }
}

fn keys(fields: Option<&Fields>) -> impl Iterator<Item = &String> {
    fields.into_iter().flat_map(Fields::keys)
}

/// A null field is an unset one.
fn get<'a>(fields: Option<&'a Fields>, key: &str) -> Option<&'a Value> {
    fields?.get(key).filter(|value| !value.is_null())
}

pub(crate) fn covers(outer: &str, field: &str) -> bool {
    field.strip_prefix(outer).is_some_and(|rest| rest.is_empty() || rest.starts_with('.'))
}

/// How the protection that a document asks for differs from what is stored. These diffs point at
/// no part of the spec.
pub fn protection_changes(stored: &Lifecycle, wanted: &Lifecycle) -> ThinVec<Diff> {
    let settings =
        [("protect", stored.protect, wanted.protect), ("keep", stored.keep, wanted.keep)];
    let changed = settings.into_iter().filter(|(_, from, to)| from != to);
    let diff = |(name, from, to): (&str, bool, bool)| Diff {
        field: format!("metadata.lifecycle.{name}"),
        pointer: String::new(),
        from: Some(from.into()),
        to: Some(to.into()),
        hot: true,
        unknown: false,
        sensitive: false,
        private: false,
    };
    changed.map(diff).collect()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::testing::{fields, marks};

    fn changes(wanted: Value, observed: Value, applied: Value) -> Vec<(String, Option<Value>)> {
        let [wanted, observed, applied] = [wanted, observed, applied].map(|it| fields(it).into());
        let diffs = Rules::plain(&marks()).diff(&wanted, &observed, Some(&applied));
        diffs.into_iter().map(|diff| (diff.field, diff.to)).collect()
    }

    #[test]
    fn what_the_server_adds_is_left_alone() {
        let observed = json!({"text": "a", "created": 1, "env": {"theirs": "x"}});
        assert_eq!(changes(json!({"text": "a"}), observed, json!({"text": "a"})), []);
    }

    #[test]
    fn our_key_goes_and_theirs_stays() {
        let observed = json!({"env": {"ours": "1", "theirs": "2"}});
        let applied = json!({"env": {"ours": "1"}});
        for wanted in [json!({}), json!({"env": {}}), json!({"env": null})] {
            let found = changes(wanted, observed.clone(), applied.clone());
            assert_eq!(found, [("env.ours".into(), None)]);
        }
    }

    #[test]
    fn order_matters_in_a_list_and_not_in_a_set() {
        let (wanted, observed) =
            (json!({"tags": [1, 2], "args": [1, 2]}), json!({"tags": [2.0, 1], "args": [2, 1]}));
        assert_eq!(changes(wanted, observed, json!({})), [("args".into(), Some(json!([1, 2])))]);
    }

    #[test]
    fn a_write_only_field_is_compared_with_the_last_applied_value() {
        assert_eq!(changes(json!({"token": "a"}), json!({}), json!({"token": "a"})), []);
        let found = changes(json!({"token": "b"}), json!({"token": "b"}), json!({"token": "a"}));
        assert_eq!(found, [("token".into(), Some(json!("b")))]);
    }
}
