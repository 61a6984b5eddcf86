//! What a grant covers. An input that starts with `h` is a request, and any other is paths.
//! Nothing is opened or sent.

use std::borrow::Cow;
use std::path::{Path, PathBuf};

use delonix_linux::path::{is_within, normalise};
use delonix_local::capabilities::files::{Access, PathPolicy};
use delonix_local::capabilities::http::{BaseUrl, HttpPolicy, HttpRequest, METHODS, Url};
use delonix_local::yaml_text;
use percent_encoding::percent_decode_str;
use serde_json::{Value, json};

use crate::{Target, documents, fields, input, seeds};

pub const TARGET: Target = Target {
    name: "grants",
    check: |input| if input.starts_with(b"h") { request(input) } else { paths(input) },
    seeds: || {
        let base = "https://git.test/api/v1";
        let seeds = |path: &String| {
            let request = [base, path, path, "accept", "text/plain", r#"{"a":1}"#];
            [input(&["/etc", "out", ".delonix/data", path]), input(&request)]
        };
        seeds::texts(|key, _| ["path", "url"].contains(&key)).iter().flat_map(seeds).collect()
    },
    words: "/.. /. // %2e %2f %5c %25 %3b %00 %09 %c0%ae \\ ; @ : :// http: https://git.test \
        /api/v1 :443 [::1] _method= &_method %5f x-http-method host Authorization x_key \
        Content-Disposition: name=\" \"_method\" /* \r\n .delonix/data /project é ． ‥",
    longest: 256,
};

const PROJECT: &str = "/project";

/// The fields: the roots to read and to write, the root of private data, and a path.
fn paths(input: &[u8]) {
    let written = fields::<4>(input);
    let [read, write, data_root, path] = written.each_ref().map(|text| normal(text));
    for root in [&read, &write, &data_root] {
        assert_eq!(is_within(&path, root), path.starts_with(root), "{path:?} in {root:?}");
    }

    let opens = |root: &PathBuf| {
        path.starts_with(root) && (!path.starts_with(&data_root) || root.starts_with(&data_root))
    };
    let expected = [opens(&write), opens(&write) || opens(&read)];
    let policy = PathPolicy { read: vec![read], write: vec![write], data_root };
    assert_eq!([Access::Write, Access::Read].map(|it| policy.allows(&path, it)), expected);

    let (text, shown) = (&written[3], yaml_text(&written[3]));
    let help = format!("write: [{shown}]");
    assert_eq!(documents(help.as_bytes()), [json!({ "write": [text] })], "a denial reads back");
}

fn normal(text: &str) -> PathBuf {
    let path = normalise(PROJECT.as_ref(), Path::new(text));
    let start = if text.starts_with('/') { "" } else { PROJECT };
    let expected = format!("/{}", walk(start.split('/').chain(text.split('/'))).join("/"));
    assert_eq!(path.as_os_str(), &*expected, "it has one spelling");
    path
}

fn walk<'a>(segments: impl Iterator<Item = &'a str>) -> Vec<String> {
    let mut way = Vec::new();
    for segment in segments {
        match segment {
            "" | "." => {}
            ".." => _ = way.pop(),
            name => way.push(name.into()),
        }
    }
    way
}

/// The fields: an endpoint's URL, a target, a path whose POST is a read, a header's name and
/// value, and a body.
fn request(input: &[u8]) {
    let [base, target, read_post, name, value, body] = fields(input);
    let Ok(base) = BaseUrl::parse(&base) else { return };
    let home = Url::parse(&base.to_string()).expect("an endpoint's URL reads back");
    if let Ok(url) = base.resolve(&target) {
        assert_eq!((url.scheme(), url.origin()), (home.scheme(), home.origin()));
        assert_eq!((url.username(), url.password(), url.fragment()), ("", None, None));
        for decodings in 0..6 {
            let is_below = served(&url, decodings).starts_with(&served(&home, decodings));
            assert!(is_below, "{url} leaves {home} on a server that decodes {decodings} times");
        }
    }

    let policy = HttpPolicy {
        methods: Some(vec!["GET".into()]),
        read_posts: vec![read_post.to_string()],
        credential_header: Some("X-Key".into()),
        ..HttpPolicy::open("api", base)
    };
    let method = if body.is_empty() { METHODS[input.len() % METHODS.len()] } else { "POST" };
    match policy.admit(method, &target, &[(name.into(), value.into())], body.as_bytes().into()) {
        Ok(request) => only_reads(&request, &home, &read_post),
        Err(fault) => assert!(!fault.message.contains(char::is_control), "{:?}", fault.message),
    }
}

/// What must hold of a request to an endpoint that allows only reads.
fn only_reads(request: &HttpRequest, home: &Url, read_post: &str) {
    assert!(request.is_read && ["GET", "POST"].contains(&request.method.as_str()));
    if request.method == "POST" && !read_post.contains(['%', ';', '\\', '.']) {
        let found = served(&request.url, 1).split_off(served(home, 1).len());
        let wanted = walk(read_post.split('/'));
        let fits = |(wanted, found): (&String, &String)| wanted == "*" || wanted == found;
        let is_listed = wanted.len() == found.len() && wanted.iter().zip(&found).all(fits);
        assert!(is_listed, "{} is not {read_post}", request.url);
    }

    let mut form = home.clone();
    form.set_query(str::from_utf8(&request.body).ok().filter(|it| !it.contains(char::is_control)));
    for (name, _) in request.url.query_pairs().chain(form.query_pairs()) {
        assert!(!name.eq_ignore_ascii_case("_method"), "a parameter changes its method");
    }
    let json = request.body.strip_prefix("\u{FEFF}".as_bytes()).unwrap_or(&request.body);
    if let Some(Ok(first)) = serde_json::Deserializer::from_slice(json).into_iter::<Value>().next()
    {
        assert_eq!(first.get("_method"), None, "a key changes its method");
    }
    for (name, value) in &request.headers {
        let name = name.as_str().replace('_', "-");
        assert!(!["host", "authorization", "x-key", "content-length"].contains(&&*name));
        assert!(!value.as_bytes().iter().any(|byte| b"\r\n\0".contains(byte)));
    }
}

/// Where a server ends up that decodes so many times, and takes every liberty.
fn served(url: &Url, decodings: usize) -> Vec<String> {
    let mut path = Cow::from(url.path());
    for _ in 0..decodings {
        path = percent_decode_str(&path).decode_utf8_lossy().into_owned().into();
    }
    let names = path.split(['/', '\\']).filter_map(|it| it.split([';', '\0']).next());
    walk(names.map(|name| name.trim_matches(|it| it <= ' ')))
}
