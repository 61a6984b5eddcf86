//! Which requests an endpoint allows, and which of them are reads. Pure.

use std::collections::BTreeMap;

use delonix_model::{Code, Fault, FaultClass, clip};
use percent_encoding::percent_decode;
use reqwest::header::{HeaderMap, HeaderName, HeaderValue};
use reqwest::{Method, Url};
use serde::de::IgnoredAny;

use super::{BaseUrl, HttpRequest};

pub const METHODS: [&str; 7] = ["GET", "HEAD", "OPTIONS", "POST", "PUT", "PATCH", "DELETE"];

/// They carry a credential, frame the message, or make a server see another URL or method. With
/// `range` or `accept-encoding`, an echoed credential would come back in a form that we miss.
const HOST_HEADERS: [&str; 17] = [
    "accept-encoding",
    "authorization",
    "connection",
    "content-length",
    "cookie",
    "expect",
    "forwarded",
    "host",
    "keep-alive",
    "range",
    "te",
    "trailer",
    "transfer-encoding",
    "upgrade",
    "x-host",
    "x-method-override",
    "x-rewrite-url",
];
const HOST_PREFIXES: [&str; 5] =
    ["impersonate-", "proxy-", "x-forwarded-", "x-http-", "x-original-"];

#[derive(Clone, Debug)]
pub struct HttpPolicy {
    /// The endpoint's name in `delonix.yaml`.
    pub name: String,
    pub base: BaseUrl,
    /// `None` allows all of [`METHODS`].
    pub methods: Option<Vec<String>>,
    /// Paths below the base, in which `*` stands for one segment.
    pub read_posts: Vec<String>,
    /// The header that carries its credential, where that is not `authorization`.
    pub credential_header: Option<String>,
    /// The endpoint's own `headers`, which take the place of a Kind's.
    pub constant_headers: Vec<String>,
}

impl HttpPolicy {
    pub fn open(name: &str, base: BaseUrl) -> Self {
        Self {
            name: name.into(),
            base,
            methods: None,
            read_posts: Vec::new(),
            credential_header: None,
            constant_headers: Vec::new(),
        }
    }

    pub fn admit(
        &self,
        method: &str,
        target: &str,
        headers: &[(String, String)],
        body: Vec<u8>,
    ) -> Result<HttpRequest, Fault> {
        let path = clip(target.split('?').next().unwrap_or_default());
        let refuse = |why: &str| {
            let (name, base, method) = (&self.name, &self.base, clip(method));
            let tried = format!("{method} {}", path.escape_debug());
            denied(format!("may not send {tried} to the endpoint `{name}` ({base}): {why}"))
        };
        let url = self.base.resolve(target).map_err(refuse)?;
        let known = Some(method).filter(|method| METHODS.contains(method));
        let method: Method = known
            .and_then(|method| method.parse().ok())
            .ok_or_else(|| refuse(&format!("the methods are {}", METHODS.join(", "))))?;
        let is_read = method.is_safe() || method == Method::POST && self.is_read_post(&url);
        if let Some(allowed) = &self.methods
            && !allowed.iter().any(|allowed| allowed == method.as_str())
            && !(is_read && method == Method::POST)
        {
            let (name, allowed) =
                (&self.name, [allowed.as_slice(), &[method.to_string()]].concat());
            return Err(refuse("that is not among its `methods`").with_help(format!(
                "to allow it, add to delonix.yaml\nendpoints:\n  {name}:\n    methods: [{}]",
                allowed.join(", ")
            )));
        }
        let is_confined = method == Method::POST && (is_read || self.methods.is_some());
        if form_overrides(url.query().unwrap_or_default().as_bytes())
            || is_confined && body_overrides(&body)
        {
            return Err(refuse("a parameter such as `_method` would change its method"));
        } else if method.is_safe() && !body.is_empty() {
            return Err(refuse("that method takes no body"));
        }
        let headers = self.headers(headers).map_err(|why| refuse(&why))?;
        Ok(HttpRequest { method, url, headers, body: body.into(), is_read, is_repeatable: is_read })
    }

    fn is_read_post(&self, url: &Url) -> bool {
        let path = self.base.below(url).unwrap_or_default().trim_matches('/');
        let fits = |(wanted, found): (&str, &str)| match wanted {
            "*" => is_one_segment(found),
            _ => wanted == found,
        };
        self.read_posts.iter().map(|pattern| pattern.trim_matches('/').split('/')).any(|pattern| {
            pattern.clone().count() == path.split('/').count()
                && pattern.zip(path.split('/')).all(fits)
        })
    }

    fn headers(&self, headers: &[(String, String)]) -> Result<HeaderMap, String> {
        let mut map = HeaderMap::new();
        for (name, value) in headers {
            let shown = || clip(name).escape_debug().to_string();
            let plain = plain_name(name);
            if self.constant_headers.iter().any(|own| plain_name(own) == plain) {
                continue;
            } else if HOST_HEADERS.contains(&plain.as_str())
                || HOST_PREFIXES.iter().any(|prefix| plain.starts_with(prefix))
                || self.credential_header.as_deref().is_some_and(|own| plain_name(own) == plain)
            {
                return Err(format!("only the host sets the header `{}`", shown()));
            }
            let (Ok(name), Ok(value)) = (HeaderName::try_from(name), HeaderValue::try_from(value))
            else {
                return Err(format!("the header `{}` holds a character that none may", shown()));
            };
            map.try_append(name, value).map_err(|_| "it has too many headers")?;
        }
        Ok(map)
    }
}

pub fn denied(message: String) -> Fault {
    Fault { class: FaultClass::Denied, ..Fault::failed(Code::RequestDenied, message) }
}

/// CGI and its heirs do not tell these characters apart.
fn plain_name(name: &str) -> String {
    name.to_ascii_lowercase().replace(['_', '.'], "-")
}

fn is_one_segment(segment: &str) -> bool {
    let mut bytes = percent_decode(segment.as_bytes());
    // Some servers trim a segment, or end it at a NUL.
    bytes.clone().any(|byte| byte > b' ') && !bytes.any(|byte| b"/\\;%?#\0".contains(&byte))
}

fn is_override(name: &str) -> bool {
    let name = plain_name(name.trim().split(['[', '\0']).next().unwrap_or_default());
    matches!(
        name.as_str(),
        "-method" | "x-http-method" | "x-http-method-override" | "x-method-override"
    )
}

fn form_overrides(form: &[u8]) -> bool {
    let names = form.split(|byte| b"&;".contains(byte));
    names
        .filter_map(|pair| pair.split(|byte| *byte == b'=').next())
        .any(|name| is_override(&percent_decode(name).decode_utf8_lossy().replace('+', " ")))
}

/// Frameworks look for it in a form, in a multipart body and in JSON.
fn body_overrides(body: &[u8]) -> bool {
    let text = String::from_utf8_lossy(body);
    let in_json = match serde_json::from_slice::<BTreeMap<String, IgnoredAny>>(body) {
        Ok(object) => object.keys().any(|key| is_override(key)),
        Err(_) => loose_keys(&text).any(|key| is_override(&key)),
    };
    let in_part = |line: &str| {
        line.to_ascii_lowercase().starts_with("content-disposition")
            && line.split(['=', '"', '\'', ';']).any(is_override)
    };
    in_json || form_overrides(body) || text.lines().any(in_part)
}

/// All that could be a key, at any depth. Other parsers take JSON that ours refuses: with a byte
/// order mark, NaN, half a surrogate pair, or text after its end.
fn loose_keys(text: &str) -> impl Iterator<Item = String> {
    let pieces = text.split('"');
    let keys = pieces.clone().zip(pieces.skip(1)).filter(|it| it.1.trim_start().starts_with(':'));
    keys.map(|(key, _)| serde_json::from_str(&format!("\"{key}\"")).unwrap_or_else(|_| key.into()))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn policy() -> HttpPolicy {
        HttpPolicy {
            read_posts: vec!["/search".into(), "indices/*/query".into()],
            credential_header: Some("X-API-Key".into()),
            ..HttpPolicy::open("api", BaseUrl::parse("https://api.test/v1").unwrap())
        }
    }

    #[test]
    fn a_post_is_a_read_only_on_a_listed_path() {
        for (target, is_read) in [
            ("/search?q=1", true),
            ("/indices/a/query", true),
            ("/searches", false),
            ("/search/1", false),
            ("/indices//query", false),
            ("/indices/%20%13/query", false),
            ("/indices/%00a/query", false),
            ("/indices/a%20b/query", true),
            ("/indices/a%2Fdrop/query", false),
            ("/indices/drop%3F/query", false),
        ] {
            assert_eq!(
                policy().admit("POST", target, &[], vec![]).unwrap().is_read,
                is_read,
                "{target}"
            );
        }
        assert!(!policy().admit("PUT", "/search", &[], vec![]).unwrap().is_read);
    }

    #[test]
    fn no_parameter_changes_the_method_of_a_read() {
        for query in ["_method=DELETE", "a=1&%5FMETHOD=PUT", "a=1;.method=PUT", "_method[]=PUT"] {
            assert!(policy().admit("GET", &format!("/a?{query}"), &[], vec![]).is_err(), "{query}");
        }
        let part = "--b\r\nContent-Disposition: form-data; name=\"_method\"\r\n\r\nPUT";
        for body in ["a=1&_method=PUT", r#"{"\u005fmethod": "PUT"}"#, part] {
            assert!(policy().admit("POST", "/search", &[], body.into()).is_err(), "{body}");
        }
        assert!(policy().admit("GET", "/a?payment_method=card&method=x", &[], vec![]).is_ok());
    }

    #[test]
    fn json_that_only_another_parser_reads_does_not_change_the_method() {
        let admit = |body: &str| policy().admit("POST", "/search", &[], body.into());
        for body in [
            r#"{"_method": "PUT"} x"#,
            "\u{FEFF}{\"_method\": \"PUT\"}",
            r#"{"a": NaN, "\u005fmethod" : "PUT"}"#,
            r#"{"\ud800": "\"", "_method": "PUT"}"#,
        ] {
            assert!(admit(body).is_err(), "{body}");
        }
        for body in ["{}\n{\"field\": \"_method\"}\n", r#"{"match": {"_method": "a"}}"#] {
            assert!(admit(body).is_ok(), "{body}");
        }
    }

    #[test]
    fn the_hosts_headers_are_refused_in_any_spelling() {
        let admit = |name: &str, value: &str| {
            policy().admit("GET", "/a", &[(name.into(), value.into())], vec![])
        };
        for name in ["Host", "AUTHORIZATION", "x_api_key", "X-HTTP-Method-Override", "a b"] {
            assert!(admit(name, "x").is_err(), "{name}");
        }
        assert!(admit("accept", "a\r\nhost: b").is_err());
        assert!(admit("If-Match", "\"1\"").is_ok());
    }
}
