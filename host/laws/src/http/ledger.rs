//! What a world has made on a server that we cannot list: the URLs that its writes point to, for as
//! long as a GET finds them.

use std::collections::BTreeSet;

use delonix_local::capabilities::http::{
    HttpOutcome, HttpPolicy, HttpRequest, Method, Response, Url,
};
use serde_json::Value;

#[derive(Default)]
pub struct CreatedObjects(BTreeSet<Url>);

impl CreatedObjects {
    pub fn urls(&self) -> impl Iterator<Item = String> {
        self.0.iter().map(Url::to_string)
    }

    /// Sends a request, and after a write looks at what that may have made or removed.
    pub fn watch(
        &mut self,
        policy: &HttpPolicy,
        request: &HttpRequest,
        mut send: impl FnMut(&HttpRequest) -> HttpOutcome,
    ) -> HttpOutcome {
        let outcome = send(request);
        let Some(response) = outcome.result.as_ref().ok().filter(|_| outcome.changed) else {
            return outcome;
        };
        let mut is_there = |url: &Url| {
            let look = policy.admit("GET", url.as_str(), &[], Vec::new()).ok()?;
            Some(send(&look).result.is_ok_and(|response| response.is_success()))
        };
        match made(request, response) {
            Some(url) => self.0.extend((is_there(&url) == Some(true)).then_some(url)),
            // One that this endpoint cannot reach is another's, and stays.
            None => self.0.retain(|url| is_there(url).unwrap_or(true)),
        }
        outcome
    }
}

fn made(request: &HttpRequest, response: &Response) -> Option<Url> {
    if response.status != 201 {
        return None;
    } else if let Some(location) = response.header("location") {
        return request.url.join(location).ok();
    }
    let mut url = request.url.clone();
    url.set_query(None);
    if request.method == Method::POST {
        let id = match serde_json::from_slice::<Value>(&response.body).ok()?.get("id")? {
            Value::String(id) if !id.is_empty() => id.clone(),
            Value::Number(id) => id.to_string(),
            _ => return None,
        };
        url.path_segments_mut().ok()?.pop_if_empty().push(&id);
    }
    Some(url)
}
