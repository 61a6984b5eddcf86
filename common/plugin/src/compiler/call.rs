//! Compiling a `rest-call`.

use std::time::Duration;

use delonix_expr::Segment;
use serde_json::Value;

use crate::call::{Call, Next, Paging, RESULT, Until, Url};
use crate::compiler::{Compiler, Section};
use crate::expr::{Expr, Root, TextPiece, is_id};
use crate::node::Located;

/// Those before POST only read, and those after it always write.
const METHODS: [&str; 7] = ["GET", "HEAD", "OPTIONS", "POST", "PUT", "PATCH", "DELETE"];

impl<'a> Compiler<'a> {
    pub(crate) fn call(&mut self, node: &Located<'a>) -> Option<Call> {
        let method = node.get("method").and_then(|it| self.method(&it)).unwrap_or("GET");
        let [headers, query] = ["headers", "query"].map(|key| self.pairs(node, key));
        if let Some(headers) = node.get("headers").filter(|it| it.value.is_object()) {
            for (name, _) in headers.entries().into_iter().filter(|(name, _)| !is_token(name)) {
                headers.key_error(name, format!("`{name}` cannot name a header"), None);
            }
        }
        let is_read = METHODS[..3].contains(&method)
            || matches!(self.section, Section::Read | Section::List | Section::Anywhere);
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
            lookups.extend(pieces.iter().flat_map(TextPiece::lookups));
        }
        Some(Call {
            method: method.into(),
            answers_text: response == Some("text"),
            is_judged: node.get("result").is_some() && !node.flag("must-succeed"),
            needs_id: lookups.iter().any(is_id),
            endpoint,
            url,
            headers,
            query,
            body,
            base: self.optional(node, "base"),
            without: node
                .get("without")
                .iter()
                .flat_map(Located::items)
                .filter_map(|it| it.text().map(Into::into))
                .collect(),
            paging,
            until,
        })
    }

    fn method(&self, node: &Located<'a>) -> Option<&'static str> {
        let written = node.text()?;
        let method = METHODS.into_iter().find(|it| it.eq_ignore_ascii_case(written));
        let method = method.or_else(|| node.unknown("method", written, METHODS))?;
        if matches!(self.section, Section::Read | Section::List) && METHODS[4..].contains(&method) {
            let section = if self.section == Section::List { "list" } else { "actual-state" };
            node.error(format!("`{section}` only reads, and a {method} writes"));
        }
        Some(method)
    }

    fn pairs(&mut self, node: &Located<'a>, key: &str) -> Expr {
        let Some(node) = node.get(key) else { return Expr::Unset };
        match self.expr(&node) {
            pairs @ (Expr::Map(_) | Expr::Lookup(..) | Expr::Computed(..) | Expr::Unset) => pairs,
            _ => node.mistyped("a map").unwrap_or_default(),
        }
    }

    fn request_body(&mut self, node: &Located<'a>) -> Expr {
        let is_json = |text: &str| text.trim_start().starts_with(['{', '[']);
        if node.value.as_str().is_some_and(is_json) {
            let help = "take away the outer quotes, so that it is a map or a list";
            node.refuse::<()>("a body cannot be JSON inside a text", Some(help.into()));
        }
        self.expr(node)
    }

    fn url(&mut self, call: &Located<'a>) -> Option<(String, Url)> {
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
    fn below(&self, mut pieces: Vec<TextPiece>, node: &Located) -> Option<(Option<String>, Url)> {
        pieces.retain(|piece| *piece != TextPiece::Written(String::new()));
        let is_scheme = |it: &TextPiece| matches!(it, TextPiece::Written(it) if it == "https://" || it == "http://");
        let (start, rest) = match &pieces[usize::from(pieces.first().is_some_and(is_scheme))..] {
            [TextPiece::Value(Expr::Lookup(Root::Auth, path), _), rest @ ..] => {
                match path.first() {
                    Some(Segment::Field(name)) => (self.endpoints.get(name).cloned(), rest),
                    _ => (None, rest),
                }
            }
            _ => (None, &pieces[..]),
        };
        let is_well_formed = match rest.first() {
            None => start.is_some(),
            Some(TextPiece::Written(text)) => text.starts_with(['/', '?']),
            Some(TextPiece::Value(..)) => false,
        };
        if is_well_formed {
            return Some((start, Url::Below(rest.into())));
        }
        let is_unset = |it: &TextPiece| matches!(it, TextPiece::Value(Expr::Unset, _));
        if self.excuses_gaps(node) && rest.iter().take(2).any(is_unset) {
            return None;
        }
        let help = "a request goes only to an endpoint of delonix.yaml, named under `plugin.auth`";
        node.refuse("a URL starts with `${auth.NAME.endpoint}/` or with `/`", Some(help.into()))
    }

    fn paging(&mut self, node: &Located<'a>) -> Option<Paging> {
        let by = match node.get("by") {
            Some(by) => by.one_of("way to page", &["link", "page", "offset", "cursor", "url"]),
            None if node.get("items").is_some() => Some("none"),
            None => node.need("by").and(None),
        };
        let own: &[_] = match by {
            Some("link" | "none") => &[],
            Some("page" | "offset") => &["param", "start"],
            Some("url") => &["next"],
            Some(_) => &["param", "next"],
            None => &["param", "start", "next"],
        };
        node.only("key", &[&["by", "items", "total", "total-header", "max-pages"], own].concat());
        let text = |node: Option<Located>| node.and_then(|it| it.text().map(String::from));
        let items = node.get("items").and_then(|it| self.fixed_path(&it));
        let most_pages = node.get("max-pages").and_then(|it| it.count(1)).unwrap_or(1000);
        let next = match by? {
            "none" => Next::Nothing,
            "link" => Next::Link,
            "url" => Next::Url(self.fixed_path(&node.need("next")?)?),
            "offset" => Next::Offset {
                param: text(node.get("param")).unwrap_or("offset".into()),
                start: node.get("start").and_then(|it| it.count(0)).unwrap_or(0),
            },
            "page" => Next::Page {
                param: text(node.get("param")).unwrap_or("page".into()),
                start: node.get("start").and_then(|it| it.count(0)).unwrap_or(1),
            },
            _ => {
                let param = text(node.need("param"));
                Next::Cursor { next: self.fixed_path(&node.need("next")?)?, param: param? }
            }
        };
        let total = node.get("total").and_then(|it| self.fixed_path(&it));
        Some(Paging {
            next,
            items,
            total,
            total_header: text(node.get("total-header")),
            most_pages,
        })
    }

    fn until(&mut self, call: &Located<'a>) -> Option<Until> {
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
