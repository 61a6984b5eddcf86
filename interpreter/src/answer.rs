//! Turns an HTTP response into a step's result.

use std::rc::Rc;

use delonix_plugin::Call;
use delonix_sdk::http::Response;
use delonix_sdk::prelude::*;

use crate::execute::Mode;

#[derive(Clone)]
pub struct Answer {
    /// `None` if no response came.
    pub status: Option<u16>,
    /// The step's result.
    pub result: Result<Rc<Value>>,
    /// The response as an error, unless it was a success.
    pub refusal: Option<Error>,
    /// A read succeeded, and had no body.
    pub lacks_body: bool,
}

/// The error that a body holds in place of data, as some servers send with a 200.
pub fn error_in_body(body: &Value) -> Option<Error> {
    let members = body.as_object()?;
    let is_error = |name: &str| ["error", "errors"].contains(&name.to_ascii_lowercase().as_str());
    let says_nothing = [json!(null), json!(false), json!(0), json!(""), json!([]), json!({})];
    let (_, error) =
        members.iter().find(|(name, it)| is_error(name) && !says_nothing.contains(it))?;
    let has_data = members.iter().any(|(name, it)| {
        !is_error(name) && name != "extensions" && (it.is_object() || it.is_array())
    });
    (!has_data).then(|| Error::failed(format!("the server answered with an error: {error}")))
}

impl Answer {
    pub fn failed(error: Error) -> Self {
        Self { status: None, result: Err(error), refusal: None, lacks_body: false }
    }

    pub fn of(response: &Response, call: &Call, mode: Mode) -> Self {
        let answer = Self::with_body(response, body(response, call, mode));
        let expects_body = call.method != "HEAD" && response.status != 204 && !call.answers_text;
        let lacks_body = expects_body && response.is_success() && response.body.is_empty();
        Self { lacks_body, ..answer }
    }

    pub fn with_body(response: &Response, body: Result<Value>) -> Self {
        let mut headers = Fields::new();
        for (name, value) in &response.headers {
            let earlier = headers.get(name).and_then(Value::as_str);
            let joined = earlier.map_or(value.clone(), |earlier| format!("{earlier}, {value}"));
            headers.insert(name.clone(), joined.into());
        }
        let result = body.map(|body| {
            let mut result = json!({ "status": response.status, "headers": headers });
            result["body"] = body;
            Rc::new(result)
        });
        let refusal = (!response.is_success()).then(|| response.error());
        Self { status: Some(response.status), result, refusal, lacks_body: false }
    }
}

pub fn is_not_found(status: u16) -> bool {
    matches!(status, 404 | 410)
}

fn body(response: &Response, call: &Call, mode: Mode) -> Result<Value> {
    let status = response.status;
    let says_nothing = status >= 500 || matches!(status, 401 | 403 | 408 | 429);
    let is_gone_anyway = is_not_found(status) && (mode == Mode::Remove || call.method == "DELETE");
    if says_nothing || !response.is_success() && !call.is_judged && !is_gone_anyway {
        return Err(response.error());
    }
    if call.answers_text {
        return Ok(response.text().into());
    }
    if response.body.is_empty() {
        return Ok(Value::Null);
    }
    // A write has been done, and a refusal has its status, whatever their bodies say.
    let is_needed = response.is_success() && (mode == Mode::Read || call.method == "GET");
    crate::exact::json(response)
        .or_else(|error| if is_needed { Err(error) } else { Ok(response.text().into()) })
}
