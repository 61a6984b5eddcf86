//! Steps, and the primitives that need no request.

use std::ops::Range;
use std::time::Duration;

use crate::call::{Call, Find};
use crate::expr::{Expr, Test};
use crate::path::ValuePath;

pub(crate) const BUILT_IN: [&str; 5] =
    ["rest-call", "json-extract", "compare-state", "observe", "assert"];
/// The built-in primitives whose names a compound primitive may take.
pub(crate) const SHADOWABLE: [&str; 2] = ["find", "expand"];
/// The parameters that any step takes.
pub(crate) const COMMON: [&str; 6] =
    ["when", "result", "for-each", "on-error", "max-retries", "backoff"];
pub(crate) const VERDICTS: [&str; 3] = ["absent-when", "drifted-when", "present-when"];

#[derive(Debug)]
pub struct Step {
    pub when: Option<Test>,
    /// The list, and the slot of `${item}`.
    pub each: Option<(Expr, usize)>,
    pub result: Option<usize>,
    pub on_error: OnError,
    pub action: StepAction,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum OnError {
    Fail,
    Skip,
    Retry { times: u64, wait: Duration, doubles: bool },
}

#[derive(Debug)]
pub enum StepAction {
    Call(Box<Call>),
    Find(Box<Find>),
    /// In `list`: goes on with one resource for each item, which has this id and these fields.
    Expand {
        id: Expr,
        spec: Expr,
    },
    Extract {
        input: Expr,
        path: ValuePath,
    },
    /// `absent-when`, `drifted-when` and `present-when`.
    Compare(Box<[Option<Test>; 3]>),
    Observe(Observe),
    Assert {
        condition: Test,
        message: Expr,
    },
    /// A compound primitive, with the slots that are its own.
    Group {
        steps: Vec<Step>,
        slots: Range<usize>,
        result: Expr,
    },
}

#[derive(Clone, Debug)]
pub struct Observe {
    pub id: Expr,
    pub fields: Expr,
    pub outputs: Expr,
    /// What removing it would destroy.
    pub loss: Expr,
}
