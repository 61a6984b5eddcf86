//! Which URLs lie below an endpoint. Pure.
//!
//! Servers and the proxies before them decode and split a path in many ways, so a path is refused
//! if any of those ways would find a `.` or `..` segment in it.

use std::fmt;

use percent_encoding::percent_decode;
use reqwest::Url;

const LONGEST: usize = 16 * 1024;
const MOST_DECODINGS: usize = 4;

/// An endpoint's URL.
#[derive(Clone, Debug, PartialEq)]
pub struct BaseUrl(Url);

impl BaseUrl {
    /// The error does not quote the text, which may hold a password.
    pub fn parse(text: &str) -> Result<Self, String> {
        const SHAPE: &str = "must start with http:// or https://, and name a host";
        let url = Url::parse(text).map_err(|error| format!("{SHAPE} ({error})"))?;
        if !matches!(url.scheme(), "http" | "https") {
            Err(SHAPE.into())
        } else if has_login(&url) {
            Err("may not hold a user or a password: give them under `auth`".into())
        } else if url.query().is_some() || url.fragment().is_some() {
            Err("may not hold a `?` or a `#`".into())
        } else {
            Ok(Self(url))
        }
    }

    /// Takes a path below this URL, or a full URL. The error says why it is refused.
    pub fn resolve(&self, target: &str) -> Result<Url, &'static str> {
        let path = target.split('?').next().unwrap_or_default();
        if target.len() > LONGEST {
            return Err("it is longer than the limit of 16 KiB");
        } else if target.contains(char::is_control) || target.contains('#') || path.contains('\\') {
            return Err("it holds a control character, a `#` or a backslash");
        } else if path.starts_with("//") {
            return Err("it starts with `//`");
        }
        check_segments(path)?;
        let is_full = path.split_once("://").is_some_and(|(scheme, _)| !scheme.contains('/'));
        let joint = if path.is_empty() || path.starts_with('/') { "" } else { "/" };
        let text = if is_full { target.into() } else { format!("{self}{joint}{target}") };
        let url = Url::parse(&text).map_err(|_| "it is not a valid URL")?;
        if has_login(&url) {
            return Err("it holds a user or a password");
        }
        self.below(&url).ok_or("it does not lie below the endpoint's URL")?;
        Ok(url)
    }

    /// Whether a URL is on the same server.
    pub fn is_at(&self, url: &Url) -> bool {
        url.origin() == self.0.origin()
    }

    /// The rest of the path: empty, or starting with `/`.
    pub fn below<'a>(&self, url: &'a Url) -> Option<&'a str> {
        let rest = url.path().strip_prefix(self.0.path().trim_end_matches('/'))?;
        // A `blob:` URL has the origin of the one that it holds.
        let is_same_server = url.scheme() == self.0.scheme() && self.is_at(url);
        (is_same_server && (rest.is_empty() || rest.starts_with('/'))).then_some(rest)
    }
}

impl fmt::Display for BaseUrl {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(self.0.as_str().trim_end_matches('/'))
    }
}

fn has_login(url: &Url) -> bool {
    !url.username().is_empty() || url.password().is_some()
}

fn check_segments(path: &str) -> Result<(), &'static str> {
    // Some servers read an overlong form of `.` or `/` as that character.
    let once = percent_decode(path.as_bytes()).decode_utf8().map_err(|_| "it is not UTF-8")?;
    let mut path = once.as_bytes().to_vec();
    for _ in 0..MOST_DECODINGS {
        let decoded: Vec<u8> = percent_decode(&path).collect();
        if decoded == path {
            return match path.split(|byte| b"/\\".contains(byte)).any(is_dots) {
                true => Err("it has a `.` or `..` segment, plain or encoded"),
                false => Ok(()),
            };
        }
        path = decoded;
    }
    Err("it is encoded too many times over")
}

fn is_dots(segment: &[u8]) -> bool {
    let name = segment.split(|byte| b";?#\0".contains(byte)).next().unwrap_or_default();
    let mut visible = name.iter().filter(|byte| **byte > b' ');
    matches!(
        [visible.next(), visible.next(), visible.next()],
        [Some(b'.'), None | Some(b'.'), None]
    )
}

#[cfg(test)]
mod tests {
    use percent_encoding::{NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};
    use proptest::prelude::*;
    use proptest::sample::select;
    use proptest::test_runner::RngSeed;

    use super::*;

    fn base() -> BaseUrl {
        BaseUrl::parse("https://git.test/api/v1/").unwrap()
    }

    #[test]
    fn paths_and_full_urls_below_the_endpoint_resolve() {
        for (target, rest) in [
            ("", ""),
            ("?a=../b", "?a=../b"),
            ("repos", "/repos"),
            ("/repos/", "/repos/"),
            ("/repos/group%2Fname", "/repos/group%2Fname"),
            ("/zones/example.org./.well-known/a..b", "/zones/example.org./.well-known/a..b"),
            ("/a?next=https://other.test/", "/a?next=https://other.test/"),
            ("HTTPS://GIT.test:443/api/v1/a", "/a"),
        ] {
            let expected = format!("https://git.test/api/v1{rest}");
            assert_eq!(base().resolve(target).map(String::from), Ok(expected));
        }
    }

    #[test]
    fn the_ways_out_are_refused() {
        for target in [
            "..",
            "/a/../b",
            "/a/.",
            "/%2e%2E/a",
            "/a%2f..%2f..",
            "/..%5ca",
            "/%252e%252e/a",
            "/%25252525252e",
            "/..\\a",
            "/..;x/a",
            "/.\t./a",
            "/..%20/a",
            "/..%00/a",
            "/%c0%ae%c0%ae/a",
            "/a#b",
            "//other.test/api/v1",
            "https://git.test/api/v10",
            "https://git.test/api/v1;x/a",
            "https://git.test/api/v1%2fa",
            "https://git.test.other.test/api/v1",
            "https://git.test@other.test/api/v1",
            "https://user@git.test/api/v1",
            "https://git.test:8443/api/v1",
            "http://git.test/api/v1",
            "blob:https://git.test/api/v1",
        ] {
            assert!(base().resolve(target).is_err(), "{target}");
        }
    }

    /// Where a server that decodes so many times, and takes every liberty, ends up.
    fn served(url: &Url, decodings: usize) -> Vec<String> {
        let decode = |path: String, _| percent_decode_str(&path).decode_utf8_lossy().into_owned();
        let path = (0..decodings).fold(url.path().to_owned(), decode);
        let mut segments = Vec::new();
        for segment in path.split(['/', '\\']) {
            match segment.split(';').next().unwrap().trim() {
                "" | "." => {}
                ".." => _ = segments.pop(),
                name => segments.push(name.to_owned()),
            }
        }
        segments
    }

    const PIECES: &[&str] = &[
        "/",
        "/",
        ".",
        "..",
        "%2e",
        "%2E",
        "%2f",
        "%5c",
        "%25",
        "2e",
        "2f",
        "%",
        "\\",
        ";",
        "%3b",
        " ",
        "a",
        "?",
        "@",
        ":",
        "://",
        "https://git.test",
        "/api/v1",
        "other.test",
    ];

    proptest! {
        #![proptest_config(ProptestConfig {
            cases: 5000, rng_seed: RngSeed::Fixed(4), failure_persistence: None,
            ..ProptestConfig::default()
        })]

        #[test]
        fn whatever_is_allowed_stays_below_on_any_server(
            pieces in prop::collection::vec(select(PIECES), 0..7),
        ) {
            if let Ok(url) = base().resolve(&pieces.concat()) {
                prop_assert!(url.as_str().starts_with("https://git.test/api/v1"));
                for decodings in 0..6 {
                    prop_assert!(served(&url, decodings).starts_with(&["api".into(), "v1".into()]));
                }
            }
        }

        #[test]
        fn an_encoded_name_with_no_dot_segment_is_kept(name in "[a-zé][a-z.@: ?#]{0,5}(/[a-z][a-z.]{0,3})?") {
            let path = format!("/items/{}", utf8_percent_encode(&name, NON_ALPHANUMERIC));
            let url = base().resolve(&path).unwrap();
            prop_assert_eq!(base().below(&url), Some(path.as_str()));
        }
    }
}
