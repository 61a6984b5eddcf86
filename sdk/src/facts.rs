use serde::Deserialize;
use serde_json::{Value, json};

use crate::bindings::about;
pub use crate::bindings::about::PresenceSource;
use crate::{Fields, Identity};

type Names = &'static [&'static str];

/// What a Kind says of itself. Start from a form, such as [`Facts::primary`].
///
/// By default its version is its crate's, its domain is its API group, its Stack group is its
/// plural in lowerCamelCase, and it is never namespaced.
///
/// ```
/// # use delonix_sdk::prelude::*;
/// const FACTS: Facts = Facts::primary("Ledger", "ledgers", "example.org/v1")
///     .short(&["led"])
///     .namespaced(Namespaced::Always)
///     .no_teardown("a ledger must be kept for ten years")
///     .outputs(&[("path", "Where its entries are written.")]);
/// ```
#[derive(Clone, Copy, Debug)]
pub struct Facts {
    pub(crate) kind: &'static str,
    pub(crate) identity: Identity,
    plural: &'static str,
    api_version: &'static str,
    other_api_versions: Names,
    short: Names,
    aliases: Names,
    version: Option<&'static str>,
    domain: Option<&'static str>,
    form: Form,
    lifecycle: Lifecycle,
    pub(crate) presence: PresenceSource,
    namespaced: Namespaced,
    group: Group,
    outputs: &'static [(&'static str, &'static str)],
    columns: Names,
    sensitive_outputs: Names,
    endpoints: Names,
    names_stack: bool,
    resync_interval: Option<&'static str>,
    policies: &'static str,
    pub(crate) stored_version: u32,
}

/// Whether a Kind's resources live in namespaces.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Namespaced {
    /// None does.
    Never,
    /// Every one does.
    Always,
    /// It depends on the spec. The Kind gets the namespace as it was written.
    PerDocument,
}

#[derive(Clone, Copy, Debug)]
enum Form {
    Primary,
    Sunset(&'static str),
    Sugar(Names),
    Compat(Names),
    Aggregate,
}

#[derive(Clone, Copy, Debug)]
enum Lifecycle {
    Full,
    NoTeardown(&'static str),
    EnsurePresent(&'static str),
}

#[derive(Clone, Copy, Debug)]
enum Group {
    Plural,
    Keys(Names),
    Ungrouped(&'static str),
}

impl Facts {
    /// A Kind with resources of its own.
    pub const fn primary(kind: &'static str, plural: &'static str, api: &'static str) -> Self {
        Self {
            kind,
            identity: Identity::Fields,
            plural,
            api_version: api,
            other_api_versions: &[],
            short: &[],
            aliases: &[],
            version: None,
            domain: None,
            form: Form::Primary,
            lifecycle: Lifecycle::Full,
            presence: PresenceSource::Registry,
            namespaced: Namespaced::Never,
            group: Group::Plural,
            outputs: &[],
            columns: &[],
            sensitive_outputs: &[],
            endpoints: &[],
            names_stack: false,
            resync_interval: None,
            policies: "{}",
            stored_version: 1,
        }
    }

    /// How often `watch` looks at its resources, such as `10s`.
    pub const fn resync_interval(self, interval: &'static str) -> Self {
        Self { resync_interval: Some(interval), ..self }
    }

    /// What `watch` does about its failures: a JSON object with any of `faultPolicy`, `ras` and
    /// `cbr`, each as in a Kind that is written in YAML.
    pub const fn policies(self, json: &'static str) -> Self {
        Self { policies: json, ..self }
    }

    /// A Kind that is rewritten into the Kinds `to`, and is gone after the load.
    pub const fn sugar(
        kind: &'static str,
        plural: &'static str,
        api: &'static str,
        to: Names,
    ) -> Self {
        Self { form: Form::Sugar(to), ..Self::primary(kind, plural, api) }
    }

    /// A foreign schema that the Kinds `to` carry out, still listed under its own name.
    pub const fn compat(
        kind: &'static str,
        plural: &'static str,
        api: &'static str,
        to: Names,
    ) -> Self {
        Self { form: Form::Compat(to), ..Self::primary(kind, plural, api) }
    }

    /// A Kind that expands into the documents that it contains.
    pub const fn aggregate(kind: &'static str, plural: &'static str, api: &'static str) -> Self {
        Self { form: Form::Aggregate, ..Self::primary(kind, plural, api) }
    }

    /// A primary Kind that still works, and has a successor.
    pub const fn sunset(self, successor: &'static str) -> Self {
        Self { form: Form::Sunset(successor), ..self }
    }

    /// Further apiVersions that a manifest may use.
    pub const fn also_accepts(self, other_api_versions: Names) -> Self {
        Self { other_api_versions, ..self }
    }

    /// Short names for the command line.
    pub const fn short(self, short: Names) -> Self {
        Self { short, ..self }
    }

    /// Older names that a manifest may still use as `kind`.
    pub const fn aliases(self, aliases: Names) -> Self {
        Self { aliases, ..self }
    }

    /// The component's semantic version.
    pub const fn version(self, version: &'static str) -> Self {
        Self { version: Some(version), ..self }
    }

    /// The version of its ids, applied fields and outputs, from 1. Raise it when their shape
    /// changes, and write the step in [`Kind::upgrade`](crate::Kind::upgrade).
    pub const fn stored_version(self, stored_version: u32) -> Self {
        Self { stored_version, ..self }
    }

    /// The area that it belongs to, such as `storage`.
    pub const fn domain(self, domain: &'static str) -> Self {
        Self { domain: Some(domain), ..self }
    }

    /// Changes converge, but `--prune` and `destroy` leave the resource.
    pub const fn no_teardown(self, reason: &'static str) -> Self {
        Self { lifecycle: Lifecycle::NoTeardown(reason), ..self }
    }

    /// It is created when missing; a change is reported and never applied.
    pub const fn ensure_present(self, reason: &'static str) -> Self {
        Self { lifecycle: Lifecycle::EnsurePresent(reason), ..self }
    }

    /// Where the answer of `presence` comes from.
    pub const fn presence(self, presence: PresenceSource) -> Self {
        Self { presence, ..self }
    }

    /// Whether its resources live in namespaces.
    pub const fn namespaced(self, namespaced: Namespaced) -> Self {
        Self { namespaced, ..self }
    }

    /// Its key under a Stack's `spec`, then any older keys.
    pub const fn stack_group(self, keys: Names) -> Self {
        Self { group: Group::Keys(keys), ..self }
    }

    /// It cannot be written inside a Stack.
    pub const fn ungrouped(self, reason: &'static str) -> Self {
        Self { group: Group::Ungrouped(reason), ..self }
    }

    /// Each output's name, with a line that describes it.
    pub const fn outputs(self, outputs: &'static [(&'static str, &'static str)]) -> Self {
        Self { outputs, ..self }
    }

    /// The outputs that `get` shows, each in a column of its name.
    pub const fn columns(self, columns: Names) -> Self {
        Self { columns, ..self }
    }

    /// The outputs that are secrets, such as a token that the server issued. The host seals them,
    /// and never shows them.
    pub const fn sensitive_outputs(self, sensitive_outputs: Names) -> Self {
        Self { sensitive_outputs, ..self }
    }

    /// Where an id comes from when `desired` gives none.
    pub const fn identity(self, identity: Identity) -> Self {
        Self { identity, ..self }
    }

    /// The only document of this Kind gives the stack its name.
    pub const fn names_stack(self) -> Self {
        Self { names_stack: true, ..self }
    }

    /// Its names for the endpoints that it uses, so that the host can say which to grant.
    pub const fn endpoints(self, endpoints: Names) -> Self {
        Self { endpoints, ..self }
    }

    /// The Kind's name.
    pub const fn name(&self) -> &'static str {
        self.kind
    }

    pub(crate) fn to_wire(self, crate_version: &str, schema: &Value) -> about::Facts {
        let owned = |names: Names| names.iter().map(|&name| name.into()).collect::<Vec<String>>();
        let lifecycle = match self.lifecycle {
            Lifecycle::Full => about::Lifecycle::Full,
            Lifecycle::NoTeardown(reason) => about::Lifecycle::NoTeardown(reason.into()),
            Lifecycle::EnsurePresent(reason) => about::Lifecycle::EnsurePresent(reason.into()),
        };
        let behaviour = about::Behaviour { lifecycle, presence: self.presence };
        let mut outputs = Fields::new();
        outputs.extend(self.outputs.iter().map(|&(name, line)| (name.into(), line.into())));
        let api_group = self.api_version.split('/').next().unwrap_or_default();
        // Text that is no JSON object goes to the host as it is, which refuses the Kind.
        let policies = serde_json::from_str::<Fields>(self.policies);
        let policies = policies.map_or_else(|_| json!({"faultPolicy": self.policies}), Value::from);
        let extras = json!({
            "resyncInterval": self.resync_interval,
            "faultPolicy": policies["faultPolicy"], "ras": policies["ras"], "cbr": policies["cbr"],
            "outputs": outputs,
            "columns": self.columns,
            "sensitiveOutputs": self.sensitive_outputs,
            "endpoints": self.endpoints,
            "namesStack": self.names_stack,
            "storedVersion": self.stored_version,
        });
        about::Facts {
            kind: self.kind.into(),
            plural: self.plural.into(),
            short: owned(self.short),
            aliases: owned(self.aliases),
            api_versions: [vec![self.api_version.into()], owned(self.other_api_versions)].concat(),
            version: self.version.unwrap_or(crate_version).into(),
            domain: self.domain.unwrap_or(api_group).into(),
            form: match self.form {
                Form::Primary => about::Form::Primary(behaviour),
                Form::Sunset(successor) => {
                    about::Form::Sunset(about::Sunset { successor: successor.into(), behaviour })
                }
                Form::Sugar(kinds) => about::Form::Sugar(owned(kinds)),
                Form::Compat(kinds) => about::Form::Compat(owned(kinds)),
                Form::Aggregate => about::Form::Aggregate,
            },
            namespaced: match self.namespaced {
                Namespaced::Never => about::Namespaced::Never,
                Namespaced::Always => about::Namespaced::Always,
                Namespaced::PerDocument => about::Namespaced::PerDocument,
            },
            stack_group: match self.group {
                Group::Plural => about::StackGroup::Keys(vec![camel_case(self.kind, self.plural)]),
                Group::Keys(keys) => about::StackGroup::Keys(owned(keys)),
                Group::Ungrouped(reason) => about::StackGroup::Ungrouped(reason.into()),
            },
            schema: schema.to_string(),
            extras: extras.to_string(),
        }
    }
}

/// The plural in lowerCamelCase, with the word breaks of the Kind's name.
pub fn camel_case(kind: &str, plural: &str) -> String {
    let kind = kind.as_bytes();
    let capitals = kind.iter().take_while(|letter| letter.is_ascii_uppercase()).count();
    // The last capital of `HTTPRoute` starts the second word.
    let first_word =
        if capitals < kind.len() { capitals.saturating_sub(1).max(1) } else { capitals };
    let letters = plural.chars().enumerate().map(|(index, letter)| {
        match kind.get(index).map(|&own| char::from(own)) {
            Some(own) if index >= first_word && own.eq_ignore_ascii_case(&letter) => own,
            _ => letter,
        }
    });
    letters.collect()
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_default_stack_group_is_the_plural_in_lower_camel_case() {
        for (kind, group) in [
            ("Directory", "directories"),
            ("NetworkPolicy", "networkPolicies"),
            ("HTTPRoute", "httpRoutes"),
            ("IPPool", "ipPools"),
            ("VM", "vms"),
        ] {
            assert_eq!(super::camel_case(kind, &group.to_lowercase()), group);
        }
    }
}
