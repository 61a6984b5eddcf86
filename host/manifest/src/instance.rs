//! One use of a module: its inputs, and the names that are local to it.

use std::sync::{Arc, OnceLock};

use delonix_expr::{Failure, Reference, Resolved, Segment, descend, follow};
use delonix_model::{Diagnostic, Key, Kind, Lifecycle, Metadata, ROOTS, Rare, ThinVec, check_name};
use serde_json::{Value, json};

use crate::machines::{Machine, Machines};
use crate::names::{NamePattern, keys_and_paths};
use crate::origin::Origin;
use crate::sensitive::names_and_keys;

/// Those of a manifest, and what only a module has.
const MODULE_ROOTS: &[&str] =
    &["var", "ref", "secret", "each", "template", "jinja", "stack", "spec", "self"];

/// The same two, in a project that has machines.
const FLEET_ROOTS: &[&str] =
    &["var", "ref", "secret", "each", "template", "jinja", "stack", "machine", "machines"];
pub(crate) const ALL_ROOTS: &[&str] = &[
    "var", "ref", "secret", "each", "template", "jinja", "stack", "spec", "self", "machine",
    "machines",
];

/// Stands in `${ref.Kind/name.spec.FIELD}`, by which members get an input that is sensitive.
pub const INPUTS: &str = "spec";

/// A document of a module's Kind. It is no resource: its members are.
pub struct Instance {
    pub key: Key,
    pub kind: Arc<Kind>,
    pub origin: Origin,
    /// The documents that it was lowered from, the nearest first.
    pub origins: ThinVec<Key>,
    /// What its members' names start with.
    pub prefix: String,
    /// The names that it may have had, by its own `movedFrom` and those of the instances around it.
    pub former_names: Vec<Key>,
    /// In template form, with defaults.
    pub inputs: Value,
    /// The same, with references in place of what is sensitive. `None` if nothing is.
    pub(crate) masked_inputs: Option<Value>,
    pub(crate) metadata: Rare<Metadata>,
    pub(crate) holds_private_file: bool,
    pub(crate) locals: Arc<[LocalName]>,
    /// In template form. Set once its `outputs` are filled in.
    pub outputs: OnceLock<Value>,
}

/// How one of a module's `resources` is called inside it.
pub(crate) struct LocalName {
    pub kind: Arc<Kind>,
    pub name: NamePattern,
}

/// What a document's references can mean that no other's can.
#[derive(Clone, Copy, Default)]
pub(crate) struct Locals<'a> {
    /// In template form.
    pub each: Option<&'a Value>,
    pub instance: Option<&'a Instance>,
    pub machines: Option<&'a Machines>,
    pub machine: Option<&'a Machine>,
}

impl Locals<'_> {
    pub fn roots(self) -> &'static [&'static str] {
        match (self.instance, self.machines) {
            (None, None) => ROOTS,
            (Some(_), None) => MODULE_ROOTS,
            (None, Some(_)) => FLEET_ROOTS,
            (Some(_), Some(_)) => ALL_ROOTS,
        }
    }

    /// `None` if it means the same everywhere.
    pub fn resolve(self, reference: &Reference) -> Option<Result<Resolved, Failure>> {
        let own = |it: &Machine| follow(&it.value, &reference.path).cloned().map(Resolved::Value);
        let unplaced =
            || Err(format!("{reference} needs `machines` in the document's metadata").into());
        match reference.root.as_str() {
            "each" => Some(descend(self.each?, &reference.path, ROOTS)),
            "machine" => Some(self.machine.map_or_else(unplaced, own)),
            "machines" if self.instance.is_none_or(Instance::is_trusted) => {
                Some(self.machines?.part(&reference.path))
            }
            _ => self.instance?.resolve(reference),
        }
    }
}

impl Instance {
    pub fn is_trusted(&self) -> bool {
        self.kind.module.as_ref().is_some_and(|it| it.is_trusted)
    }

    fn resolve(&self, reference: &Reference) -> Option<Result<Resolved, Failure>> {
        let is_local = match reference.root.as_str() {
            "spec" => {
                let inputs = self.masked_inputs.as_ref().unwrap_or(&self.inputs);
                return Some(descend(inputs, &reference.path, ROOTS));
            }
            "self" => {
                let own = json!({"name": self.key.own_name(), "namespace": self.key.namespace, "prefix": self.prefix});
                return Some(follow(&own, &reference.path).cloned().map(Resolved::Value));
            }
            "ref" | "secret" if reference.path.is_empty() => {
                return Some(Err("in a module, a name cannot come from an output".into()));
            }
            "ref" => match keys_and_paths(&reference.path).find(|(key, _)| self.has_member(key)) {
                // Its outputs are read from other machines too.
                Some((key, path)) if self.key.machine().is_some() => {
                    let key = key.on(key.machine().or(self.key.machine()));
                    let mut global = Reference::new("ref", &[&self.global_name(&key.to_string())]);
                    global.path.extend_from_slice(path);
                    return Some(Ok(Resolved::Deferred(global.to_string().into())));
                }
                member => member.is_some(),
            },
            "secret" => names_and_keys(reference).any(|(name, _)| {
                let stored = format!("{}{name}", self.prefix);
                self.locals
                    .iter()
                    .any(|it| it.name.fits(&name) && it.kind.handle.may_store_secret(&stored))
            }),
            _ => false,
        };
        let mut global = reference.clone();
        if let (true, Some(Segment::Field(name))) = (is_local, global.path.first_mut()) {
            *name = self.global_name(name);
            return Some(Ok(Resolved::Deferred(global.to_string().into())));
        }
        let refusal = || {
            format!(
                "a module from kinds/ sees only its inputs and its members, and {reference} is neither"
            )
        };
        (!self.is_trusted()).then(|| Err(refusal().into()))
    }

    fn has_member(&self, written: &Key) -> bool {
        self.locals
            .iter()
            .any(|it| it.kind.facts.is_named(&written.kind) && it.name.fits(written.own_name()))
    }

    /// From `Kind/name`, or a bare name.
    pub fn global_name(&self, local: &str) -> String {
        let (before, name) = local.split_at(local.rfind('/').map_or(0, |at| at + 1));
        format!("{before}{}{name}", self.prefix)
    }

    /// A member's name in the stack, and its metadata with what it inherits.
    pub(crate) fn enrol(&self, local: &Key, own: Metadata) -> Result<(Key, Metadata), String> {
        let key = local.with_name(&self.global_name(&local.name));
        check_name(&key.name)?;
        let inherited = &*self.metadata;
        let global = |written: String| match written.parse().is_ok_and(|it| self.has_member(&it)) {
            true => self.global_name(&written),
            false => written,
        };
        let depends_on =
            own.depends_on.into_iter().map(global).chain(inherited.depends_on.iter().cloned());
        let metadata = Metadata {
            labels: inherited.labels.clone().into_iter().chain(own.labels).collect(),
            depends_on: depends_on.collect(),
            moved_from: own.moved_from.map(|it| self.global_name(&it)),
            lifecycle: inherit(own.lifecycle, &inherited.lifecycle),
            ..own
        };
        Ok((key, metadata))
    }

    /// The names that a member may have had: its old one here, either one in a former instance, and
    /// that of a plain document which it has taken in.
    pub(crate) fn former_names_of(&self, member: &Key, own: Option<Key>) -> Vec<Key> {
        let local =
            |key: &Key| key.with_name(key.name.strip_prefix(&self.prefix).unwrap_or(&key.name));
        let mut names = Vec::from_iter(own.clone());
        for former in &self.former_names {
            let is_same_module = self.kind.facts.is_named(&former.kind);
            let start = prefix(&if is_same_module {
                self.key.with_name(&former.name)
            } else {
                former.clone()
            });
            let moved = |key: &Key| key.with_name(&format!("{start}{}", local(key).name));
            names.extend([member].into_iter().chain(&own).map(moved));
            names.extend(former.kind.eq_ignore_ascii_case(&member.kind).then(|| former.clone()));
        }
        // A stranger's module must not take over the data of whatever has left the manifests.
        names.extend(own.as_ref().filter(|_| self.is_trusted()).map(local));
        names
    }

    /// Says that an error is this instance's.
    pub(crate) fn blame(&self, error: Diagnostic) -> Diagnostic {
        let at = self.origin.name();
        let message = format!("{} (in {}, from {}:{})", error.message, self.key, at.file, at.line);
        Diagnostic { message, ..error }
    }
}

/// What the names of an instance's members start with. It names the module too, since
/// instances of two modules may have one name.
pub(crate) fn prefix(instance: &Key) -> String {
    format!("{}-{}-", instance.kind.to_lowercase(), instance.own_name())
}

/// What a member leaves at its default comes from its instance.
fn inherit(own: Lifecycle, instance: &Lifecycle) -> Lifecycle {
    fn or<T: Default + PartialEq>(own: T, inherited: T) -> T {
        if own == T::default() { inherited } else { own }
    }
    Lifecycle {
        protect: own.protect || instance.protect,
        keep: own.keep || instance.keep,
        create_first: own.create_first || instance.create_first,
        observe: or(own.observe, instance.observe),
        replace: or(own.replace, instance.replace),
        drift: or(own.drift, instance.drift),
        timeout: own.timeout.or(instance.timeout),
        ignore: own.ignore,
    }
}
