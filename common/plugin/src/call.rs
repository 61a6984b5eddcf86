//! `rest-call`.

use std::time::Duration;

use delonix_expr::Segment;
use serde_json::Value;

use crate::compiler::{Compiler, Section};
use crate::expr::{Expr, Piece, Root, Test, is_id};
use crate::node::Node;
use crate::path::Path;

pub(crate) const PARAMETERS: [&str; 9] =
    ["method", "url", "auth", "headers", "query", "body", "response", "paginate", "until"];
pub(crate) const RESULT: &[&str] = &["status", "headers", "body"];
const METHODS: [&str; 7] = ["GET", "HEAD", "OPTIONS", "POST", "PUT", "PATCH", "DELETE"];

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
    Below(Vec<Piece>),
    /// A whole URL that a server gave.
    Given(Expr),
}

#[derive(Debug)]
pub struct Paging {
    pub next: Next,
    pub items: Option<Path>,
    pub total_header: Option<String>,
    pub most_pages: u64,
}

#[derive(Debug)]
pub enum Next {
    Link,
    Page { param: String, start: u64 },
    Cursor { param: String, next: Path },
}

#[derive(Debug)]
pub struct Until {
    pub condition: Test,
    /// Holds the answer that the condition looks at.
    pub slot: usize,
    pub interval: Duration,
    pub timeout: Duration,
}

impl<'a> Compiler<'a> {
    pub(crate) fn call(&mut self, node: &Node<'a>) -> Option<Call> {
        let method = node.get("method").and_then(|it| self.method(&it)).unwrap_or("GET");
        let [headers, query] = ["headers", "query"].map(|key| self.pairs(node, key));
        if let Some(headers) = node.get("headers").filter(|it| it.value.is_object()) {
            for (name, _) in headers.entries().into_iter().filter(|(name, _)| !is_token(name)) {
                headers.key_error(name, format!("`{name}` cannot name a header"), None);
            }
        }
        let is_read = METHODS[..3].contains(&method)
            || matches!(self.section, Section::Read | Section::Anywhere);
        for key in ["paginate", "until"].into_iter().filter(|it| !is_read && node.get(it).is_some())
        {
            let help = "read in a step of its own";
            node.key_error(key, format!("`{key}` would repeat a {method}"), Some(help.into()));
        }
        let response = node.get("response").and_then(|it| it.one_of("format", &["json", "text"]));
        let body = node.get("body").map(|it| self.request_body(&it)).unwrap_or_default();
        let paging = node.get("paginate").and_then(|it| self.paging(&it));
        let until = self.until(node);
        let (endpoint, url) = self.url(node)?;

        let mut lookups = query.lookups();
        if let Url::Below(pieces) = &url {
            lookups.extend(pieces.iter().flat_map(Piece::lookups));
        }
        Some(Call {
            method: method.into(),
            answers_text: response == Some("text"),
            is_judged: node.get("result").is_some(),
            needs_id: lookups.iter().any(is_id),
            endpoint,
            url,
            headers,
            query,
            body,
            paging,
            until,
        })
    }

    fn method(&self, node: &Node<'a>) -> Option<&'static str> {
        let written = node.text()?;
        let method = METHODS.into_iter().find(|it| it.eq_ignore_ascii_case(written));
        let method = method.or_else(|| node.unknown("method", written, METHODS))?;
        if self.section == Section::Read && METHODS[4..].contains(&method) {
            node.error(format!("`actual-state` only reads, and a {method} writes"));
        }
        Some(method)
    }

    fn pairs(&mut self, node: &Node<'a>, key: &str) -> Expr {
        let Some(node) = node.get(key) else { return Expr::Unset };
        match self.expr(&node) {
            pairs @ (Expr::Map(_) | Expr::Lookup(..) | Expr::Unset) => pairs,
            _ => node.mistyped("a map").unwrap_or_default(),
        }
    }

    fn request_body(&mut self, node: &Node<'a>) -> Expr {
        let is_json = |text: &str| text.trim_start().starts_with(['{', '[']);
        if node.value.as_str().is_some_and(is_json) {
            let help = "take away the outer quotes, so that it is a map or a list";
            node.refuse::<()>("a body cannot be JSON inside a text", Some(help.into()));
        }
        self.expr(node)
    }

    fn url(&mut self, call: &Node<'a>) -> Option<(String, Url)> {
        let auth = call.get("auth");
        let named = auth.as_ref().and_then(|it| self.endpoint(it.text()?, it));
        let node = call.need("url")?;
        node.text()?;
        let (start, url) = match self.expr(&node) {
            given @ Expr::Lookup(Root::Slot(_), _) => (None, Url::Given(given)),
            written => self.below(written.into_pieces("url"), &node)?,
        };
        let endpoint = match (start, named) {
            (Some(start), Some(named)) if start != named => {
                return auth?.refuse("`auth` names another endpoint than the `url` does", None);
            }
            (Some(endpoint), _) | (None, Some(endpoint)) => endpoint,
            (None, None) => match (self.endpoints.keys().next(), self.endpoints.len()) {
                _ if auth.is_some() => return None,
                (Some(only), 1) => self.endpoint(only, &node)?,
                _ => return node.refuse("this needs `auth`, to name one of `plugin.auth`", None),
            },
        };
        Some((endpoint, url))
    }

    /// Splits off the endpoint that a URL starts with, if it does.
    fn below(&self, mut pieces: Vec<Piece>, node: &Node) -> Option<(Option<String>, Url)> {
        pieces.retain(|piece| *piece != Piece::Written(String::new()));
        let is_scheme =
            |it: &Piece| matches!(it, Piece::Written(it) if it == "https://" || it == "http://");
        let (start, rest) = match &pieces[usize::from(pieces.first().is_some_and(is_scheme))..] {
            [Piece::Value(Expr::Lookup(Root::Auth, path), _), rest @ ..] => match path.first() {
                Some(Segment::Field(name)) => (self.endpoints.get(name).cloned(), rest),
                _ => (None, rest),
            },
            _ => (None, &pieces[..]),
        };
        let is_well_formed = match rest.first() {
            None => start.is_some(),
            Some(Piece::Written(text)) => text.starts_with(['/', '?']),
            Some(Piece::Value(..)) => false,
        };
        if is_well_formed {
            return Some((start, Url::Below(rest.into())));
        }
        let is_unset = |it: &Piece| matches!(it, Piece::Value(Expr::Unset, _));
        if self.excuses_gaps(node) && rest.iter().take(2).any(is_unset) {
            return None;
        }
        let help = "a request goes only to an endpoint of delonix.yaml, named under `plugin.auth`";
        node.refuse("a URL starts with `${auth.NAME.endpoint}/` or with `/`", Some(help.into()))
    }

    fn paging(&mut self, node: &Node<'a>) -> Option<Paging> {
        let by =
            node.need("by").and_then(|it| it.one_of("way to page", &["link", "page", "cursor"]));
        let own: &[_] = match by {
            Some("link") => &[],
            Some("page") => &["param", "start"],
            Some(_) => &["param", "next"],
            None => &["param", "start", "next"],
        };
        node.only("key", &[&["by", "items", "total-header", "max-pages"], own].concat());
        let text = |node: Option<Node>| node.and_then(|it| it.text().map(String::from));
        let items = node.get("items").and_then(|it| self.fixed_path(&it));
        let most_pages = node.get("max-pages").and_then(|it| it.count(1)).unwrap_or(1000);
        let next = match by? {
            "link" => Next::Link,
            "page" => Next::Page {
                param: text(node.get("param")).unwrap_or("page".into()),
                start: node.get("start").and_then(|it| it.count(0)).unwrap_or(1),
            },
            _ => {
                let param = text(node.need("param"));
                Next::Cursor { next: self.fixed_path(&node.need("next")?)?, param: param? }
            }
        };
        Some(Paging { next, items, total_header: text(node.get("total-header")), most_pages })
    }

    fn until(&mut self, call: &Node<'a>) -> Option<Until> {
        call.get("until")?;
        let (slot, mut scope) = (self.slot(RESULT), (*call.scope).clone());
        scope.results.insert(call.need("result")?.text()?, slot);
        let node = call.scoped(scope).get("until")?;
        let condition = match node.value {
            Value::Object(_) => {
                node.only("key", &["condition", "interval", "timeout"]).need("condition")?
            }
            _ => node.clone(),
        };
        let [interval, timeout] = [("interval", 1), ("timeout", 60)].map(|(key, seconds)| {
            node.get(key).and_then(|it| it.duration()).unwrap_or(Duration::from_secs(seconds))
        });
        Some(Until { condition: self.test(&condition)?, slot, interval, timeout })
    }
}

fn is_token(name: &str) -> bool {
    let is_allowed = |c: char| c.is_ascii_alphanumeric() || "!#$%&'*+-.^_`|~".contains(c);
    !name.is_empty() && name.chars().all(is_allowed)
}
