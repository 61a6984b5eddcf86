//! `${secret.NAME.KEY}`, and following sensitivity through a resource.

use std::cell::LazyCell;

use delonix_expr::{Failure, Reference, child_pointer};
use delonix_manifest::{Declared, Late, marked, names_and_keys};
use delonix_model::{
    Code, Diagnostic, Document, Effects, Key, Kind, PREVIOUS, Packed, Record, SECRET_KEYS,
    Scrubber, Secrets, ThinVec, no_key, within,
};
use delonix_plan::{Action, Diff};
use serde_json::Value;

use super::resolve::{Lookup, was_linked};
use super::{Assessment, Item};

impl Assessment {
    /// The resource that stores a secret: the one of its name whose Kind may.
    pub fn keeper(&self, name: &str) -> Option<usize> {
        let keepers = self.graph.keepers.get(name)?.iter().copied();
        keepers.min_by_key(|&index| self.items[index].declared.is_none())
    }

    /// For [`delonix_model::Target::secrets`]. The credentials of its endpoints are not among them.
    pub(super) fn secrets_for(
        &self,
        user: &Item,
        sources: impl Iterator<Item = usize>,
    ) -> ThinVec<String> {
        let Some(kind) = user.kind.as_ref().filter(|kind| kind.is_away) else {
            return ThinVec::new();
        };
        let stored = |source: usize| {
            let name = &self.items[source].key.name;
            (self.keeper(name) == Some(source) && !kind.credential_secrets.contains(name))
                .then(|| name.clone())
        };
        sources.filter_map(stored).collect()
    }

    /// Whether a document that has no copies yet may store it.
    pub(super) fn may_be_stored_later(&self, name: &str) -> bool {
        let gives = |late: &Late| {
            late.may_give(&Key::new(&late.kind.facts.kind, None, name))
                && late.kind.handle.may_store_secret(name)
        };
        self.graph.late.iter().any(gives)
    }

    /// The shortest name that has a keeper is meant.
    fn split(&self, reference: &Reference) -> Result<(String, String), String> {
        let mut splits = names_and_keys(reference);
        let kept = splits.clone().find(|(name, _)| self.keeper(name).is_some());
        kept.or_else(|| splits.next())
            .ok_or_else(|| "a secret is written ${secret.NAME.KEY}".into())
    }

    /// The keepers that a document waits for: of the secrets that it names, if its Kind may have
    /// them, and of its endpoints' credentials.
    pub(super) fn secret_edges(&self, user: &Declared) -> Vec<Result<usize, Diagnostic>> {
        let edge = |reference: &Reference| {
            let (name, _) = self
                .split(reference)
                .map_err(|problem| Diagnostic::new(Code::BadReference, problem))?;
            let granted = user.kind.handle.check_secret(&name);
            granted.map_err(|fault| {
                Diagnostic::from_fault(&user.key, fault, Code::BadReference, "names no secret")
            })?;
            let keeper =
                self.keeper(&name).map(|index| self.dependency(&self.items[index].key, &user.key));
            keeper.transpose()
        };
        let named = user
            .references
            .iter()
            .filter(|(reference, _)| reference.root == "secret" && !reference.path.is_empty());
        let named = named.filter_map(|(reference, pointer)| {
            edge(reference).map_err(|error| error.at(user.place_of(reference, pointer))).transpose()
        });
        let credentials = user.kind.credential_secrets.iter().filter_map(|name| self.keeper(name));
        named.chain(credentials.map(Ok)).collect()
    }

    /// Teaches the scrubber what a record holds, whose document may no longer say it.
    pub(super) fn learn_secrets(&self, index: usize, record: &Record) {
        if record.sensitive.is_empty() && record.sensitive_outputs.is_empty() {
            return;
        }
        let (scrubber, written) = (&self.graph.stack.scope.scrubber, record.written().to_value());
        record
            .sensitive
            .iter()
            .filter_map(|at| written.pointer(at))
            .for_each(|it| scrubber.add_all(it));
        self.learn_outputs(index, &record.outputs);
    }

    pub(crate) fn learn_outputs(&self, index: usize, outputs: &Packed) {
        let secret =
            self.items[index].kind.iter().flat_map(|kind| &kind.facts().extras.sensitive_outputs);
        let outputs = LazyCell::new(|| outputs.open());
        secret
            .filter_map(|name| outputs.get(name))
            .for_each(|it| self.graph.stack.scope.scrubber.add_all(it));
    }

    /// A secret for `user`, with the resource that stores it.
    pub(super) fn secret(
        &self,
        reference: &Reference,
        user: Option<&Declared>,
    ) -> Result<(Lookup, Option<usize>), Failure> {
        let allowed = self.split(reference).and_then(|(name, key)| {
            let granted = user.map_or(Ok(()), |user| user.kind.handle.check_secret(&name));
            granted.map(|()| (name, key)).map_err(|fault| format!("its Kind {}", fault.message))
        });
        let keeper = allowed.as_ref().ok().and_then(|(name, _)| self.keeper(name));
        match allowed {
            Err(_) if was_linked(reference, user) => {
                Ok((Lookup::Later { source_replaced: false, sensitive: true }, None))
            }
            Err(why) => Err(why.into()),
            Ok((name, key)) => Ok((
                self.secret_value(name, key)?,
                keeper.filter(|&it| self.stays(&self.items[it])),
            )),
        }
    }

    fn secret_value(&self, name: String, key: String) -> Result<Lookup, Failure> {
        let later = Ok(Lookup::Later { source_replaced: false, sensitive: true });
        let stored = |key: &str| self.memo.secret(&*self.graph.stack.store, &name, key);
        // Until its first rotation, a key's previous value is its present one.
        let base = key.strip_suffix(".previous");
        let value = || match (stored(&key), base) {
            (Err(_), Some(base)) => stored(&format!("{base}{PREVIOUS}")).or_else(|_| stored(base)),
            (found, _) => found,
        };
        let declared = self.keeper(&name).filter(|&index| self.items[index].declared.is_some());
        if let Some(index) = declared {
            let keeper = &self.items[index];
            if self.is_pending(keeper) {
                return Ok(Lookup::Pending(index));
            }
            let outputs = self.memo.open(&keeper.wanted.outputs);
            let keys = outputs.get(SECRET_KEYS).and_then(Value::as_array);
            // They are likely to be sorted.
            let lacks = |keys: &&Vec<Value>| {
                keys.binary_search_by_key(&Some(&*key), Value::as_str).is_err()
                    && keys
                        .iter()
                        .all(|known| *known != *key && (base.is_none() || known.as_str() != base))
            };
            if let Some(keys) = keys.filter(lacks) {
                return Err(Failure::unset(no_key(
                    &name,
                    &key,
                    keys.iter().filter_map(Value::as_str),
                )));
            } else if keeper.lasting().is_none() {
                // Should this guess be wrong, the user is planned again once the keeper has changed.
                let step = child_pointer("", base.unwrap_or(&key));
                let names_key = |diff: &Diff| {
                    diff.unknown || diff.pointer.split('/').any(|it| *it == step[1..])
                };
                let stays = keeper.verdict.action == Action::Update
                    && !keeper.verdict.diffs.iter().any(names_key);
                if !stays || self.graph.stack.keyless || value().is_err() {
                    return later;
                }
            }
        } else if self.graph.incomplete || self.may_be_stored_later(&name) {
            return later;
        }
        if self.graph.stack.keyless {
            return later;
        }
        match value() {
            Ok(value) => Ok(Lookup::Known { value: value.into(), sensitive: true }),
            // A plan holds no lock, so another run may have removed it since it was seen.
            Err(_)
                if declared.is_some()
                    && matches!(Secrets::get(&*self.graph.stack.store, &name), Ok(None)) =>
            {
                later
            }
            Err(fault) => Err(fault.message.into()),
        }
    }
}

impl Item {
    /// Adds to `sensitive` what the schema marks, and wherever the Kind has moved a secret to.
    /// One that `is_exposed` depends on a resource with a secret, which its Kind may have read.
    pub(super) fn follow_sensitivity(&mut self, scrubber: &Scrubber, is_exposed: bool) {
        let Some(kind) = self.kind.clone() else { return };
        let marks = kind.schema.marks();
        let may_hold_one = is_exposed || !self.was_sensitive.is_empty() || marks.holds_sensitive();
        if self.sensitive.is_empty() && !may_hold_one {
            return;
        }
        let fields = self.wanted.fields.open();
        for (field, value) in &fields {
            let at = child_pointer("", field);
            marked(value, marks.child(field), &at, &mut |pointer, value| {
                if !self.unknown.iter().any(|gap| within(gap, pointer)) {
                    scrubber.add_all(value);
                }
                self.sensitive.push(pointer.into());
            });
        }
        for (field, value) in &fields {
            let at = child_pointer("", field);
            let is_known = self.sensitive.iter().any(|pointer| within(pointer, &at));
            // A field that names the resource must stay readable without the key.
            if is_known || marks.child(field).hot && scrubber.finds_in(value) {
                value.as_str().into_iter().for_each(|text| scrubber.add_digest(text));
                self.sensitive.extend((!is_known).then_some(at));
            }
        }
        self.sensitive.sort();
        self.sensitive.dedup();
    }

    pub fn is_sensitive_output(&self, name: &str, value: &Value, scrubber: &Scrubber) -> bool {
        let Some(kind) = &self.kind else { return true };
        let was =
            self.record.as_ref().is_some_and(|it| it.sensitive_outputs.iter().any(|it| it == name));
        let shows_one = || match self.wanted.fields.open().contains_key(name) {
            true => self.sensitive.iter().any(|it| within(it, &child_pointer("", name))),
            false => scrubber.finds_in(value),
        };
        kind.facts().extras.sensitive_outputs.iter().any(|it| it == name)
            || self.hides_field(name)
            || self.is_lookup() && scrubber.finds_in(value)
            || was && (self.declared.is_none() || !self.sensitive.is_empty())
            || self.handles_secrets() && shows_one()
    }

    pub fn sensitive_outputs(&self, outputs: &Packed, scrubber: &Scrubber) -> Vec<String> {
        let names_none = |kind: &Kind| kind.facts().extras.sensitive_outputs.is_empty();
        if self.declared.is_some()
            && self.kind.as_deref().is_some_and(names_none)
            && !self.handles_secrets()
            && !self.is_lookup()
        {
            return Vec::new();
        }
        let outputs = outputs.open().into_iter();
        let sensitive = outputs.filter(|(name, it)| self.is_sensitive_output(name, it, scrubber));
        sensitive.map(|(name, _)| name).collect()
    }

    fn handles_secrets(&self) -> bool {
        !self.sensitive.is_empty() || self.kind.as_ref().is_some_and(|it| it.has(Effects::SECRETS))
    }

    /// Without the key, a sensitive field cannot be compared.
    pub(super) fn skip_sensitive_fields(&mut self) {
        let pointers = self.sensitive.iter().chain(&self.was_sensitive);
        let fields = pointers.filter_map(|at| {
            Some(jsonptr::Pointer::parse(at).ok()?.first()?.decoded().into_owned())
        });
        let mut ignored: Vec<_> = fields.collect();
        if !ignored.is_empty() {
            ignored.extend(self.metadata().lifecycle.ignore.iter().cloned());
            self.rare.uncompared = ignored.into();
        }
    }
}

/// Marks the fields to which a private file has brought a secret, as when a template is a Secret's
/// own file. Elsewhere a match may be chance, which must not make private a file that others read.
pub(super) fn mark_copied_secrets(
    document: &mut Document,
    declared: &Declared,
    scrubber: &Scrubber,
) {
    if declared.is_restored || !declared.holds_private_file {
        return;
    }
    for (field, value) in document.spec.open() {
        let at = child_pointer("", &field);
        if declared.kind.schema.marks().child(&field).hot
            && value.as_str().is_some_and(|text| scrubber.finds(text))
            && !document.sensitive.contains(&at)
        {
            document.sensitive.push(at);
        }
    }
}
