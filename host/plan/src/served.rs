//! Comparing with what a server shows, which leaves out empty values and adds keys of its own.

use std::collections::{HashMap, HashSet};

use delonix_model::{Addition, Marks, is_empty};
use serde_json::{Value, json};

use crate::equality::{canonical, same};

/// Whether a field that is not shown may have this value, as with Go's `omitempty`. One whose
/// default is another value may be left out for having that.
pub fn may_be_omitted(value: &Value, marks: &Marks) -> bool {
    is_empty(value) && !marks.has_other_default
}

/// `None` unless `shown` has all that is `wanted`. `was_sent`: so an empty value may be left out.
pub fn additions(
    shown: &Value,
    wanted: &Value,
    at: &str,
    marks: &Marks,
    was_sent: bool,
) -> Option<Vec<Addition>> {
    let mut found = Vec::new();
    match (shown, wanted) {
        (Value::Object(_) | Value::Null, Value::Object(fields)) => {
            for (key, wanted) in fields.iter().filter(|(_, wanted)| !wanted.is_null()) {
                if shown[key].is_null() && !wanted.is_object() {
                    marks.fields.get(key).filter(|it| was_sent && may_be_omitted(wanted, it))?;
                } else {
                    let at = format!("{at}/{key}");
                    found.extend(additions(&shown[key], wanted, &at, marks.child(key), was_sent)?);
                }
            }
            let is_added = |(key, marks): &(&String, &Marks)| {
                wanted[key].is_null()
                    && !shown[key].is_null()
                    && !may_be_omitted(&shown[key], marks)
            };
            found.extend(marks.fields.iter().filter(is_added).map(|(key, marks)| {
                // Not even a digest of a secret is stored.
                let value = Some(&shown[key]).filter(|_| !marks.holds_sensitive());
                digest(&json!([at, key, value]))
            }));
        }
        (Value::Array(shown), Value::Array(wanted)) if shown.len() == wanted.len() => {
            let fit = |shown: &Value, index: usize| {
                additions(
                    shown,
                    &wanted[index],
                    &format!("{at}/{index}"),
                    marks.child("0"),
                    was_sent,
                )
            };
            let each = match marks.set {
                true => pair_off(shown, wanted, marks.child("0"), fit),
                false => shown.iter().zip(0..).map(|(shown, index)| fit(shown, index)).collect(),
            };
            found = each?.concat();
        }
        _ => return same(shown, wanted, marks).then_some(found),
    }
    Some(found)
}

fn digest(value: &Value) -> Addition {
    // FNV-1a, cut to what a reader of JSON holds exactly.
    let step = |hash: u64, byte| (hash ^ u64::from(byte)).wrapping_mul(0x100_0000_01b3);
    value.to_string().bytes().fold(0xcbf2_9ce4_8422_2325, step) & ((1 << 48) - 1)
}

/// Finds each wanted item a shown one of its own. Only those are tried that agree in the scalars
/// which all have. What `fit` gives for the pairs comes in no order.
fn pair_off<T>(
    shown: &[Value],
    wanted: &[Value],
    marks: &Marks,
    fit: impl Fn(&Value, usize) -> Option<T>,
) -> Option<Vec<T>> {
    let is_telling = |it: &Value| !is_empty(it) && (it.is_string() || it.is_i64());
    let keys = wanted.first().and_then(Value::as_object).into_iter().flat_map(|map| map.keys());
    let keys = Vec::from_iter(keys.filter(|key| wanted.iter().all(|it| is_telling(&it[key]))));
    let signature = |item: &Value| match item.is_object() {
        true => Vec::from_iter(
            keys.iter().map(|key| canonical(&item[key], marks.child(key)).to_string()),
        ),
        false => vec![canonical(item, marks).to_string()],
    };
    let mut groups = HashMap::<_, Alike<T>>::new();
    for item in shown {
        let empty = || Alike { free: Vec::new(), taken: Vec::new() };
        groups.entry(signature(item)).or_insert_with(empty).free.push(item);
    }
    // An item that asks for more has fewer to choose from.
    let mut order = Vec::from_iter(0..wanted.len());
    order.sort_by_cached_key(|&index| std::cmp::Reverse(wanted[index].to_string().len()));
    for index in order {
        groups.get_mut(&signature(&wanted[index]))?.pair(index, &fit)?;
    }
    Some(groups.into_values().flat_map(|it| it.taken).map(|(_, _, fitting)| fitting).collect())
}

/// Shown items that agree in their scalars.
struct Alike<'a, T> {
    free: Vec<&'a Value>,
    /// Each with the index of its wanted item, and how that fits.
    taken: Vec<(&'a Value, usize, T)>,
}

impl<T> Alike<'_, T> {
    /// Gives a wanted item a free one. If none fits, it looks for the shortest chain of earlier
    /// items that can each move on to another.
    fn pair(&mut self, index: usize, fit: impl Fn(&Value, usize) -> Option<T>) -> Option<()> {
        // A wanted item, the place in `taken` that it would leave, and the seeker that would get it.
        let mut seekers: Vec<(usize, Option<(usize, usize)>)> = vec![(index, None)];
        let mut asked = HashSet::new();
        let mut turn = 0;
        loop {
            let (index, mut leaves) = *seekers.get(turn)?;
            let found = (0..self.free.len()).find_map(|at| Some((at, fit(self.free[at], index)?)));
            if let Some((at, fitting)) = found {
                self.taken.push((self.free.swap_remove(at), index, fitting));
                while let Some((place, seeker)) = leaves {
                    let item = self.taken[place].0;
                    let (index, next) = seekers[seeker];
                    self.taken[place] = (item, index, fit(item, index)?);
                    leaves = next;
                }
                return Some(());
            }
            for (place, &(item, holder, _)) in self.taken.iter().enumerate() {
                if !asked.contains(&place) && fit(item, index).is_some() {
                    asked.insert(place);
                    seekers.push((holder, Some((place, turn))));
                }
            }
            turn += 1;
        }
    }
}

#[cfg(test)]
mod tests {
    use delonix_model::Schema;
    use serde_json::json;

    use crate::Rules;
    use crate::testing::fields;

    /// Whether what is shown differs, with the wanted value as last applied unless another is given.
    fn differs(wanted: &str, shown: &str, applied: Option<&str>) -> bool {
        let item = json!({"properties": {"port": {}, "log": {}, "tls": {"default": true}}});
        let schema = Schema::new(json!({"properties": {
            "open": {}, "live": {"default": true}, "env": {"type": "object"},
            "list": {"items": item}, "set": {"items": item, "x-delonix-set": true},
        }}))
        .unwrap();
        let pack = |text| fields(serde_json::from_str(text).unwrap()).into();
        let rules = Rules { is_served: true, ..Rules::plain(schema.marks()) };
        !rules.diff(&pack(wanted), &pack(shown), Some(&pack(applied.unwrap_or(wanted)))).is_empty()
    }

    #[test]
    fn an_empty_value_that_was_sent_may_be_left_out_unless_that_could_mean_another() {
        assert!(!differs(r#"{"open": false}"#, "{}", None));
        assert!(differs(r#"{"open": false}"#, "{}", Some("{}")));
        assert!(differs(r#"{"open": true}"#, "{}", None));
        assert!(differs(r#"{"live": false}"#, "{}", None));
        assert!(differs(r#"{"env": {"a": ""}}"#, r#"{"env": {}}"#, None));
        assert!(!differs(r#"{"list": [{"log": false}]}"#, r#"{"list": [{}]}"#, None));
        assert!(differs(r#"{"list": [{"tls": false}]}"#, r#"{"list": [{}]}"#, None));
    }

    #[test]
    fn a_set_matches_if_any_pairing_of_its_items_does() {
        let two = r#"{"set": [{"a": true}, {"b": true}]}"#;
        assert!(!differs(two, r#"{"set": [{"a": true, "b": true}, {"a": true}]}"#, None));
        let three = r#"{"set": [{"a": true}, {"b": true}, {"c": true}]}"#;
        let chain = r#"{"set": [{"a": true, "b": true}, {"b": true, "c": true}, {"a": true}]}"#;
        assert!(!differs(three, chain, None));
        let short = r#"{"set": [{"a": true, "b": true, "c": true}, {"a": true}, {"a": true}]}"#;
        assert!(differs(three, short, None));
    }

    #[test]
    fn additions_are_found_below_a_key_that_a_pointer_escapes() {
        let list = json!({"items": {"properties": {"port": {}, "log": {}}}});
        let schema = Schema::new(json!({"properties": {"a/b~1": list}})).unwrap();
        let rules = Rules { is_served: true, ..Rules::plain(schema.marks()) };
        let wanted = fields(json!({"a/b~1": [{"port": 1}]})).into();
        let shown = fields(json!({"a/b~1": [{"port": 1, "log": true}]})).into();
        assert_eq!(rules.additions_in(&wanted, &shown).len(), 1);
    }

    #[test]
    fn an_item_may_gain_keys_and_a_list_may_not_gain_items() {
        let wanted = r#"{"set": [{"port": 1}, {"port": 1, "log": true}, {"port": 2}]}"#;
        let shown =
            r#"{"set": [{"port": 2, "id": 1}, {"port": 1, "log": true}, {"port": 1, "id": 3}]}"#;
        assert!(!differs(wanted, shown, None));
        assert!(differs(wanted, &shown.replace("true", "false"), None));
        assert!(differs(&wanted.replace("set", "list"), &shown.replace("set", "list"), None));
        assert!(differs(r#"{"list": [{"port": 1}]}"#, r#"{"list": [{"port": 1}, {}]}"#, None));
        let logged = r#"{"list": [{"port": 1, "log": true}]}"#;
        assert!(differs(r#"{"list": [{"port": 1}]}"#, logged, Some(logged)));
    }
}
