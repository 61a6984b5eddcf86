//! Conditions: `${result.found.status} in [200, 201] and not ${spec.paused}`.
//!
//! One is translated into an expression before any reference is resolved, so a value is only ever
//! one operand.

mod translate;

use serde_json::Value;

use crate::expression::Expression;
use crate::failure::Failure;
use crate::reference::Reference;

#[derive(Clone, Debug, PartialEq)]
pub struct Condition(pub Expression);

impl Condition {
    /// A reference must start with one of `roots`.
    pub fn parse(text: &str, roots: &[&str]) -> Result<Self, String> {
        translate::condition(text, roots).map(|tokens| Self(Expression::new(tokens)))
    }

    /// In the order in which they are written.
    pub fn references(&self) -> Vec<&Reference> {
        self.0.references()
    }

    /// `and` and `or` stop at the first part that decides. An error never quotes a value.
    pub fn holds(
        &self,
        look_up: &dyn Fn(&Reference) -> Result<Value, Failure>,
    ) -> Result<bool, String> {
        self.0.value(look_up).map(|holds| holds == true).map_err(|why| why.message)
    }
}

#[cfg(test)]
mod tests;
