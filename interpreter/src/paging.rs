//! Reads listings to their ends, or not at all.

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};
use std::hash::{DefaultHasher, Hash, Hasher};

use delonix_plugin::{Call, Next, Paging, Root, ValuePath, Values, as_text};
use delonix_sdk::http::Response;
use delonix_sdk::prelude::*;

use crate::answer::{Answer, is_not_found};
use crate::request::{Request, with_parameter};
use crate::unanswered;

struct Listing<'a> {
    call: &'a Call,
    paging: &'a Paging,
    request: &'a Request,
    /// Of the page to read next.
    url: String,
    pages: u64,
    most_items: usize,
    items: Vec<Value>,
    /// Hashes of what must not come twice: the pages' URLs and their items.
    seen: BTreeSet<u64>,
    answer: Option<Answer>,
}

thread_local! {
    /// The listings that have been read, if this call keeps them.
    static REMEMBERED: RefCell<Option<BTreeMap<(String, Request), Answer>>> = const { RefCell::new(None) };
}

/// For a call that only reads, and would read a listing twice.
pub fn remember_listings() {
    REMEMBERED.set(Some(BTreeMap::new()));
}

pub fn remembered(call: &Call, request: &Request) -> Option<Answer> {
    REMEMBERED.with_borrow(|all| all.as_ref()?.get(&listing_key(call, request)).cloned())
}

fn listing_key(call: &Call, request: &Request) -> (String, Request) {
    let items = call.paging.as_ref().and_then(|paging| paging.items.as_ref());
    (format!("{} {} {items:?}", call.method, call.endpoint), request.clone())
}

/// One answer for each request, in order. The listings are paged side by side. Each is given up
/// once it is known to have more items than the limit that comes with its request.
pub fn read_all<'a>(
    call: &Call,
    paging: &Paging,
    requests: impl Iterator<Item = (&'a Request, usize)>,
) -> Vec<Answer> {
    let mut all: Vec<_> = requests.map(|(it, most)| Listing::new(call, paging, it, most)).collect();
    loop {
        let open: Vec<_> = all.iter_mut().filter(|listing| listing.answer.is_none()).collect();
        if open.is_empty() {
            REMEMBERED.with_borrow_mut(|kept| {
                let read = all
                    .iter()
                    .filter_map(|it| Some((listing_key(call, it.request), it.answer.clone()?)));
                let whole = read.filter(|(_, answer)| answer.result.is_ok());
                kept.as_mut().map(|kept| kept.extend(whole))
            });
            return all.into_iter().filter_map(|listing| listing.answer).collect();
        }
        let mut responses =
            http::send_all(open.iter().map(|it| it.request.to(&it.url, call))).into_iter();
        for listing in open {
            listing.answer = match responses.next().ok_or_else(unanswered).flatten() {
                Ok(response) => {
                    let body = listing.add_page(&response).transpose();
                    body.map(|body| Answer::with_body(&response, body))
                }
                Err(error) => Some(Answer::failed(error)),
            };
        }
    }
}

/// The paths of a `paginate` hold no references.
pub struct NoValues;

impl Values for NoValues {
    fn root(&self, _: Root) -> Option<&Value> {
        None
    }
}

impl<'a> Listing<'a> {
    fn new(call: &'a Call, paging: &'a Paging, request: &'a Request, most_items: usize) -> Self {
        let url = match &paging.next {
            Next::Page { param, start } | Next::Offset { param, start } => {
                with_parameter(&request.url, param, &start.to_string())
            }
            _ => request.url.clone(),
        };
        let (items, seen) = Default::default();
        Self {
            call,
            paging,
            request,
            url,
            pages: 0,
            most_items,
            items,
            seen,
            answer: remembered(call, request),
        }
    }

    /// Takes in a page, and gives all the items if it was the last.
    fn add_page(&mut self, response: &Response) -> Result<Option<Value>> {
        if self.pages == 0 && is_not_found(response.status) {
            return Ok(Some(json!([])));
        }
        if !response.is_success() {
            return Err(self.unfinished(&response.error().to_string()));
        }
        let body = crate::exact::json(response)?;
        let items = self.items_of(&body)?;
        if !items.is_empty() && !self.is_new(&serde_json::to_string(items)?) {
            return Err(self.unfinished("a page came twice"));
        }
        self.items.extend_from_slice(items);
        self.pages += 1;

        let total = self.paging.total_header.as_ref().and_then(|name| response.header(name));
        let total = total.and_then(|total| total.trim().parse::<usize>().ok());
        let counted = self
            .paging
            .total
            .as_ref()
            .and_then(|path| path.select(&body, &NoValues).ok()?.first()?.as_u64());
        let total = total.or(counted.and_then(|it| it.try_into().ok()));
        let is_complete = total.is_some_and(|total| self.items.len() >= total);
        match self.next(response, &body, items.is_empty())?.filter(|_| !is_complete) {
            None if total.is_some() && !is_complete => {
                Err(self.unfinished("it ends before the total that the server gives"))
            }
            None => Ok(Some(std::mem::take(&mut self.items).into())),
            Some(_) if total.unwrap_or(self.items.len()) > self.most_items => {
                Err(self.unfinished("it is too long to be worth it"))
            }
            Some(_) if self.pages >= self.paging.most_pages => {
                Err(self.unfinished("it is longer than `max-pages`"))
            }
            Some(next) if !self.is_new(&next) => Err(self.unfinished("its pages form a loop")),
            Some(next) => {
                self.url = next;
                Ok(None)
            }
        }
    }

    fn items_of<'v>(&self, body: &'v Value) -> Result<&'v [Value]> {
        let found = match &self.paging.items {
            Some(path) => path.select(body, &NoValues).map_err(Error::failed)?,
            None => vec![body],
        };
        match found[..] {
            [Value::Array(items)] => Ok(items),
            // As Go writes an empty list.
            [Value::Null] => Ok(&[]),
            _ => Err(self.unfinished("a page has no list where `items` says")),
        }
    }

    fn next(&self, response: &Response, body: &Value, is_empty: bool) -> Result<Option<String>> {
        let with = |param: &str, value: String| with_parameter(&self.request.url, param, &value);
        let text_at = |path: &ValuePath| {
            let found = path.select(body, &NoValues).map_err(Error::failed)?;
            let text = found.first().map_or(Ok(None), |it| as_text("next", it));
            Ok::<_, Error>(text.map_err(|why| self.unfinished(&why))?.filter(|it| !it.is_empty()))
        };
        Ok(match &self.paging.next {
            Next::Page { param, start } => {
                (!is_empty).then(|| with(param, start.saturating_add(self.pages).to_string()))
            }
            Next::Nothing => None,
            Next::Offset { param, start } => (!is_empty)
                .then(|| with(param, start.saturating_add(self.items.len() as u64).to_string())),
            Next::Cursor { param, next } => text_at(next)?.map(|cursor| with(param, cursor)),
            Next::Url(next) => match text_at(next)? {
                Some(target) => {
                    Some(resolve(&http::base_url(&self.call.endpoint)?, &self.url, &target))
                }
                None => None,
            },
            Next::Link => {
                let mut links = response.headers.iter().filter(|(name, _)| name == "link");
                let Some(target) = links.find_map(|(_, links)| next_link(links)) else {
                    return Ok(None);
                };
                Some(resolve(&http::base_url(&self.call.endpoint)?, &self.url, target))
            }
        })
    }

    fn is_new(&mut self, text: &str) -> bool {
        let mut hasher = DefaultHasher::new();
        text.hash(&mut hasher);
        self.seen.insert(hasher.finish())
    }

    fn unfinished(&self, why: &str) -> Error {
        let path = self.request.url.split('?').next().unwrap_or_default();
        Error::failed(format!("the listing {path} could not be read to its end: {why}"))
    }
}

/// The target with the relation `next`, in a `Link` header (RFC 8288).
fn next_link(mut rest: &str) -> Option<&str> {
    loop {
        let (target, after) = rest.split_once('<')?.1.split_once('>')?;
        let mut is_quoted = false;
        let end = after.find(|c| {
            is_quoted ^= c == '"';
            c == ',' && !is_quoted
        });
        let parameters;
        (parameters, rest) = after.split_at(end.unwrap_or(after.len()));
        let is_next = |(name, value): (&str, &str)| {
            let mut relations = value.trim().trim_matches('"').split_whitespace();
            name.trim().eq_ignore_ascii_case("rel")
                && relations.any(|it| it.eq_ignore_ascii_case("next"))
        };
        if parameters.split(';').filter_map(|it| it.split_once('=')).any(is_next) {
            return Some(target);
        }
    }
}

/// A link's target as a whole URL. The host refuses one that leaves the endpoint.
fn resolve(base: &str, current: &str, target: &str) -> String {
    let is_whole = |url: &str| url.split(['/', '?']).next().is_some_and(|it| it.ends_with(':'));
    let current = if is_whole(current) { current.into() } else { format!("{base}{current}") };
    let path = current.split('?').next().unwrap_or_default();
    let start = |parts| path.split('/').take(parts).collect::<Vec<_>>().join("/");
    match target {
        _ if is_whole(target) => target.into(),
        _ if target.starts_with("//") => start(1) + target,
        _ if target.starts_with('/') => start(3) + target,
        _ if target.starts_with('?') => format!("{path}{target}"),
        _ => format!("{}/{target}", start(path.matches('/').count().max(3))),
    }
}
