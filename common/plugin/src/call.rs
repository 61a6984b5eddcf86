//! `rest-call`.

use std::time::Duration;

use crate::expr::{Expr, Test, TextPiece};
use crate::path::ValuePath;

pub(crate) const PARAMETERS: [&str; 9] =
    ["method", "url", "auth", "headers", "query", "body", "response", "paginate", "until"];
pub(crate) const RESULT: &[&str] = &["status", "headers", "body"];

#[derive(Debug)]
pub struct Call {
    pub method: String,
    /// Its `credentialRef`.
    pub endpoint: String,
    pub url: Url,
    pub headers: Expr,
    pub query: Expr,
    pub body: Expr,
    pub answers_text: bool,
    /// The step has a `result`, so its author judges the status.
    pub is_judged: bool,
    /// `${self.id}` says where it goes.
    pub needs_id: bool,
    pub paging: Option<Paging>,
    pub until: Option<Until>,
}

#[derive(Debug)]
pub enum Url {
    /// What follows the endpoint's own URL.
    Below(Vec<TextPiece>),
    /// A whole URL that a server gave.
    Given(Expr),
}

#[derive(Debug)]
pub struct Paging {
    pub next: Next,
    pub items: Option<ValuePath>,
    pub total_header: Option<String>,
    pub most_pages: u64,
}

#[derive(Debug)]
pub enum Next {
    Link,
    Page { param: String, start: u64 },
    Cursor { param: String, next: ValuePath },
}

#[derive(Debug)]
pub struct Until {
    pub condition: Test,
    /// Holds the answer that the condition looks at.
    pub slot: usize,
    pub interval: Duration,
    pub timeout: Duration,
}
