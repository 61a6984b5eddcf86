//! `rest-call`.

use std::time::Duration;

use crate::expr::{Expr, Test, TextPiece};
use crate::path::ValuePath;

pub(crate) const PARAMETERS: [&str; 12] = [
    "method",
    "url",
    "auth",
    "headers",
    "query",
    "body",
    "base",
    "without",
    "response",
    "must-succeed",
    "paginate",
    "until",
];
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
    /// An object that the body is laid over, less some of its keys.
    pub base: Expr,
    pub without: Vec<String>,
    pub answers_text: bool,
    /// The step has a `result` that a later one examines, so its author judges the status.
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
    pub total: Option<ValuePath>,
    pub most_pages: u64,
}

#[derive(Debug)]
pub enum Next {
    /// There is one page.
    Nothing,
    Link,
    Url(ValuePath),
    Offset {
        param: String,
        start: u64,
    },
    Page {
        param: String,
        start: u64,
    },
    Cursor {
        param: String,
        next: ValuePath,
    },
}

#[derive(Debug)]
pub struct Until {
    pub condition: Test,
    /// Holds the answer that the condition looks at.
    pub slot: usize,
    pub interval: Duration,
    pub timeout: Duration,
}

/// `find`: one object, by whichever request is cheapest.
#[derive(Debug)]
pub struct Find {
    /// The listing, which has `paging`.
    pub list: Option<Call>,
    /// A query that narrows the listing to what may match.
    pub filter: Expr,
    pub get: Option<Call>,
    /// Where the object is in the answer to `get`.
    pub at: Option<ValuePath>,
    /// The statuses, beside 404 and 410, by which `get` says that there is none.
    pub absent: Vec<u64>,
    /// A JSON Pointer to an object's id. Once the id is known, it alone finds the object.
    pub id: Option<String>,
    pub key: Vec<KeyPart>,
}

/// One entry of a `match`.
#[derive(Debug)]
pub struct KeyPart {
    /// Into an object.
    pub pointer: String,
    pub value: Expr,
    pub normal: Vec<delonix_expr::NormalForm>,
}

pub(crate) const FIND: [&str; 7] = ["list", "filter", "get", "at", "absent", "id", "match"];
