//! The compiled sections of a Kind.

use std::collections::BTreeSet;

use delonix_expr::Segment;

use crate::call::Call;
use crate::expr::{Expr, Root, keys};
use crate::step::{Observe, Step, StepAction};

#[derive(Debug, Default)]
pub struct Pipeline {
    pub steps: Vec<Step>,
    /// Every `observe` among them.
    pub observes: Vec<Observe>,
    pub send: Option<Sending>,
}

/// Which fields `${spec…}` holds in an update.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Sending {
    /// Also those that the manifest leaves out, as the server has them.
    All,
    /// Those of the manifest. The server leaves the others, whatever the method.
    Declared,
    /// Those that differ, and those that are required or immutable.
    Changed,
}

/// One entry of `upgrade`.
#[derive(Debug)]
pub struct UpgradeStep {
    pub id: Expr,
    pub fields: Expr,
    pub outputs: Expr,
}

#[derive(Debug, PartialEq)]
pub enum Id {
    /// No `observe` gives one.
    Derived,
    /// The document decides it.
    Declared(Expr),
    /// The server does.
    Assigned,
}

#[derive(Debug)]
pub enum After {
    Every(String),
    Id(String, Expr),
    Name(String, Expr),
}

impl Pipeline {
    pub fn fields(&self) -> BTreeSet<&str> {
        self.observes.iter().flat_map(|it| keys(&it.fields)).collect()
    }

    pub fn outputs(&self) -> BTreeSet<&str> {
        self.observes.iter().flat_map(|it| keys(&it.outputs)).collect()
    }

    /// Whether all its writes are PATCHes, sent whatever has changed. They leave what they omit.
    pub fn only_patches(&self) -> bool {
        fn patches(step: &Step) -> bool {
            match &step.action {
                StepAction::Call(call) => {
                    call.method == "GET" || call.method == "PATCH" && step.when.is_none()
                }
                StepAction::Group { steps, .. } => step.when.is_none() && steps.iter().all(patches),
                _ => true,
            }
        }
        self.send.map_or_else(|| self.steps.iter().all(patches), |send| send != Sending::All)
    }

    /// The fields that its `expand` steps give, outermost first.
    pub fn expanded(&self) -> Vec<&str> {
        let specs = self.steps.iter().filter_map(|step| match &step.action {
            StepAction::Expand { spec, .. } => Some(spec),
            _ => None,
        });
        let mut seen = BTreeSet::new();
        specs.flat_map(keys).filter(|name| seen.insert(*name)).collect()
    }

    /// Whether it erases what it omits, as a PUT does.
    pub fn erases(&self) -> bool {
        let puts = || self.steps.iter().flat_map(calls).any(|call| call.method == "PUT");
        self.send.map_or_else(puts, |send| send == Sending::All)
    }

    /// Whether a body holds this field of the spec, in a request that erases what it omits.
    pub fn replaces(&self, field: &str) -> bool {
        let erases = |call: &&Call| self.send.map_or(call.method == "PUT", |it| it == Sending::All);
        let is_field = |first: &Segment| matches!(first, Segment::Field(name) if name == field);
        let mut sent =
            self.steps.iter().flat_map(calls).filter(erases).flat_map(|it| it.body.lookups());
        sent.any(|(root, path)| root == Root::Spec && path.first().is_none_or(is_field))
    }

    /// Whether it sends a POST whatever it finds, and then takes an id.
    pub fn creates(&self) -> bool {
        self.posts() && self.observes.iter().any(|it| it.id != Expr::Unset)
    }

    /// Whether it always sends a POST that names no id.
    pub fn posts(&self) -> bool {
        fn posts(step: &Step) -> bool {
            step.when.is_none()
                && match &step.action {
                    StepAction::Call(call) => call.method == "POST" && !call.needs_id,
                    StepAction::Group { steps, .. } => steps.iter().any(posts),
                    _ => false,
                }
        }
        self.steps.iter().any(posts)
    }
}

fn calls(step: &Step) -> Vec<&Call> {
    match &step.action {
        StepAction::Call(call) => vec![call],
        StepAction::Group { steps, .. } => steps.iter().flat_map(calls).collect(),
        _ => Vec::new(),
    }
}
