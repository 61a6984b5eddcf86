//! What the planner says of one resource, and what `apply` needs to carry that out.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use delonix_model::{
    ArcStr, Code, Diagnostic, Empty, Key, KeyParts, Lifecycle, Remedy, ReplacePolicy, ThinVec,
};
use serde::{Deserialize, Serialize};

use crate::Diff;
use crate::reason::Reason;

#[derive(
    Clone,
    Copy,
    Debug,
    Default,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Serialize,
    Deserialize,
    schemars::JsonSchema,
)]
#[serde(rename_all = "lowercase")]
pub enum Action {
    Create,
    Update,
    Move,
    Adopt,
    Replace,
    Delete,
    Orphan,
    Conflict,
    Unknown,
    Unconverged,
    Held,
    #[default]
    Noop,
}

impl Action {
    /// Whether `apply` would do something.
    pub fn is_change(self) -> bool {
        self <= Self::Delete
    }

    /// Whether the machine is known to differ from the manifests.
    pub fn is_difference(self) -> bool {
        self.is_change() || matches!(self, Self::Conflict | Self::Unconverged | Self::Held)
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Verdict {
    pub action: Action,
    pub diffs: ThinVec<Diff>,
    pub reasons: ThinVec<Reason>,
    /// It takes over something that no stack owns.
    pub adopts: bool,
    /// The resource of this stack that must give up its id first.
    pub displaces: Option<Key>,
    /// Only the state changes: the Kind is not called.
    pub on_paper: bool,
    /// The id of what a delete or a replace removes.
    pub removes: Option<ArcStr>,
    /// What it destroys that the manifests cannot make again.
    pub loss: Option<ArcStr>,
    /// Fields that are written again beside the diffs, since they cannot be read back.
    pub sent_along: ThinVec<String>,
}

/// Nothing to do, and nothing to say.
impl Empty for Verdict {
    fn empty() -> &'static Self {
        static EMPTY: LazyLock<Verdict> = LazyLock::new(Verdict::default);
        &EMPTY
    }
}

impl Verdict {
    pub fn new(action: Action) -> Self {
        Self { action, ..Self::default() }
    }

    pub fn because(action: Action, reason: Reason) -> Self {
        Self { reasons: [reason].into(), ..Self::new(action) }
    }

    /// Its reasons in English. Empty if it has none.
    pub fn explanation(&self) -> String {
        Reason::join(&self.reasons).unwrap_or_default()
    }
}

/// What the operator has asked for.
#[derive(Clone, Debug, Default)]
pub struct Consent {
    pub adopt_all: bool,
    pub adopt: BTreeSet<Key>,
    pub replace: BTreeSet<Key>,
    /// Those that a selector lets be replaced. They are not named, so no data may go with them.
    pub selected: BTreeSet<Key>,
    /// The resources whose removal was asked for, and not inferred from a missing document.
    pub delete: BTreeSet<Key>,
    /// What picks this stack on a command line, for the commands that a refusal offers.
    pub flags: String,
}

impl Consent {
    /// Whether someone has named the resource, and so its data may go with it.
    pub fn names(&self, key: &Key) -> bool {
        self.replace.contains(key) || self.delete.contains(key)
    }

    /// Why the verdict may not be carried out. Nothing is destroyed or taken over unless this
    /// finds nothing.
    pub fn refusals(&self, key: &Key, verdict: &Verdict, lifecycle: &Lifecycle) -> Vec<Diagnostic> {
        let reason = verdict.explanation();
        let protected = |harm: &str| {
            Diagnostic::about(key, Code::Protected, format!("is protected, and {harm}")).advise(
                Remedy::Unprotect,
                "to allow it, apply its document with `lifecycle: { protect: false }` first",
            )
        };
        let refusal = match verdict.action {
            Action::Delete if lifecycle.protect => Some(protected("would be deleted")),
            Action::Replace if lifecycle.protect => Some(protected("would be replaced")),
            Action::Update | Action::Move if lifecycle.protect => {
                verdict.loss.as_deref().map(protected)
            }
            Action::Update | Action::Move if !self.replace.contains(key) => {
                verdict.loss.as_ref().map(|loss| {
                    Diagnostic::about(key, Code::WouldLoseData, format!("is not changed: {loss}"))
                        .advise(
                            Remedy::Replace,
                            format!("to allow that, add `--replace {key}`; all else in it stays"),
                        )
                })
            }
            Action::Delete if !self.delete.contains(key) => {
                verdict.loss.as_ref().map(|loss| would_lose_data(key, loss, &self.flags))
            }
            Action::Replace
                if (lifecycle.replace == ReplacePolicy::Refuse && !self.selected.contains(key)
                    || verdict.loss.is_some())
                    && !self.replace.contains(key) =>
            {
                let refusal = format!("must be replaced: {reason}");
                Some(Diagnostic::about(key, Code::NeedsReplace, refusal).advise(
                    Remedy::Replace,
                    match lifecycle.create_first {
                        true => format!("to make a new one and remove it, add `--replace {key}`"),
                        false => format!("to remove it and make it again, add `--replace {key}`"),
                    },
                ))
            }
            Action::Conflict => Some(
                Diagnostic::about(key, Code::Conflict, format!("is not ours: {reason}")).advise(
                    Remedy::CommandLine,
                    "remove it from that stack first, or `forget` it there; if that stack is \
                     meant, name it with `--stack`",
                ),
            ),
            _ => None,
        };
        let unasked = verdict.adopts && !self.adopt_all && !self.adopt.contains(key);
        let adoption = unasked.then(|| {
            let loss = verdict.loss.as_ref().map(|loss| format!("; {loss}")).unwrap_or_default();
            let problem = format!("exists already, and no stack owns it{loss}");
            Diagnostic::about(key, Code::NeedsAdopt, problem).advise(
                Remedy::Adopt,
                format!("to take it over, add `--adopt={key}`, or `--adopt` for all such"),
            )
        });
        refusal.into_iter().chain(adoption).collect()
    }
}

fn would_lose_data(key: &Key, loss: &str, flags: &str) -> Diagnostic {
    let KeyParts { kind, namespace, name } = &**key;
    let namespace = namespace.as_ref().map(|it| format!(" -n {it}")).unwrap_or_default();
    let problem = format!("is no longer declared, and is not pruned: {loss}");
    Diagnostic::about(key, Code::WouldLoseData, problem).advise(
        Remedy::CommandLine,
        format!(
            "if only its name has changed, give the new document `metadata.movedFrom: {key}`\n\
         to delete it, run `delonix-host delete {kind} {name}{namespace}{flags}`; if others still \
         use it, first apply without `--prune`, or `delete` them or their whole instance\n\
         to leave it where it is, run `delonix-host forget {key}{flags}`"
        ),
    )
}
