//! Finds the secrets that a run knows of in any text, in their usual encodings too.

use std::borrow::Cow;
use std::collections::{BTreeSet, HashSet};
use std::ops::{Bound, Range};
use std::sync::{Arc, Mutex};

use aho_corasick::{AhoCorasick, AhoCorasickKind};
use base64::Engine;
use base64::engine::general_purpose::{STANDARD_NO_PAD, URL_SAFE_NO_PAD};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::Value;
use sha2::{Digest, Sha256};

use crate::locked;

pub const HIDDEN: &str = "(sensitive)";

/// Hiding a shorter text wherever it occurs would garble every message, so it is hidden only as a
/// word of what a Kind says.
const SHORTEST: usize = 4;
/// From this length on, no text equals a secret by chance.
pub const UNMISTAKABLE: usize = 12;
/// A line of a longer secret is hidden from this length on.
const SHORTEST_LINE: usize = 16;
/// A longer spelling is looked for by itself, since an automaton takes many times its size.
const LONGEST_SHARED: usize = 16 << 10;
/// Of a larger value, only this much is known.
const LONGEST: usize = 1 << 20;
/// How far before a cut the start of a secret is looked for. The SDK quotes less than this.
const LONGEST_QUOTE: usize = 2 << 10;
const MOST_CUTS: usize = 16;

const UNRESERVED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_').remove(b'~');

#[derive(Default)]
pub struct Scrubber(Mutex<Known>);

#[derive(Default)]
struct Known {
    /// Those whose spellings are all in `all`.
    secrets: HashSet<String>,
    all: BTreeSet<Arc<str>>,
    short: HashSet<String>,
    long: Vec<Arc<str>>,
    /// The others that no finder has yet.
    fresh: Vec<Arc<str>>,
    /// Each less than half the size of the one before, so that learning and searching by turns
    /// builds each spelling into only a few of them.
    finders: Vec<Arc<Finder>>,
}

struct Finder {
    spellings: Vec<Arc<str>>,
    automaton: AhoCorasick,
}

impl Scrubber {
    pub fn add(&self, secret: &str) {
        self.add_digest(secret);
        let secret = &secret[..secret.floor_char_boundary(LONGEST)];
        if secret.len() >= SHORTEST && !locked(&self.0).secrets.contains(secret) {
            // A large file has lines that any other may have.
            let is_telling =
                |line: &&str| line.len() >= SHORTEST_LINE && secret.len() <= LONGEST_SHARED;
            let lines = secret.lines().filter(is_telling);
            self.learn(spellings(secret).into_iter().chain(lines.map(Into::into)));
            locked(&self.0).secrets.insert(secret.into());
        }
        if (1..SHORTEST).contains(&secret.trim().len()) {
            locked(&self.0).short.insert(secret.trim().into());
        }
    }

    /// For a text that merely holds a secret: its plain digest would let that be guessed.
    pub fn add_digest(&self, text: &str) {
        self.learn((!text.is_empty()).then(|| hex::encode(Sha256::digest(text))).into_iter());
    }

    /// Adds every text and number in a value.
    pub fn add_all(&self, value: &Value) {
        match value {
            Value::String(text) => self.add(text),
            Value::Number(number) => self.add(&number.to_string()),
            Value::Array(items) => items.iter().for_each(|item| self.add_all(item)),
            Value::Object(map) => map.values().for_each(|item| self.add_all(item)),
            Value::Null | Value::Bool(_) => {}
        }
    }

    fn learn(&self, spellings: impl Iterator<Item = String>) {
        let mut known = locked(&self.0);
        for spelling in spellings.filter(|it| it.len() >= SHORTEST).map(Arc::<str>::from) {
            if known.all.insert(spelling.clone()) {
                let is_long = spelling.len() > LONGEST_SHARED;
                if is_long { &mut known.long } else { &mut known.fresh }.push(spelling);
            }
        }
    }

    pub fn scrub<'a>(&self, text: &'a str) -> Cow<'a, str> {
        hide(text, self.spans(text))
    }

    /// Where the secrets are, by their starts. They may overlap, and no part of either may be left.
    pub fn spans(&self, text: &str) -> Vec<Range<usize>> {
        let Ok(finders) = self.finders() else { return std::iter::once(0..text.len()).collect() };
        let found = finders.iter().flat_map(|finder| finder.automaton.find_overlapping_iter(text));
        let mut spans = Vec::from_iter(found.map(|it| it.range()));
        spans.extend(self.long_spans(text));
        spans.sort_unstable_by_key(|span| span.start);
        spans
    }

    fn long_spans(&self, text: &str) -> Vec<Range<usize>> {
        if text.len() <= LONGEST_SHARED {
            return Vec::new();
        }
        let long = locked(&self.0).long.clone();
        let fitting = long.iter().filter(|spelling| spelling.len() <= text.len());
        let found = fitting.flat_map(|spelling| text.match_indices(&**spelling));
        found.map(|(start, found)| start..start + found.len()).collect()
    }

    /// Where a secret starts at the end of a quotation that was cut short.
    fn cut_spans(&self, text: &str) -> Vec<Range<usize>> {
        let all = &locked(&self.0).all;
        let begins_one = |end: &str| {
            let mut later = all.range::<str, _>((Bound::Included(end), Bound::Unbounded));
            later.next().is_some_and(|spelling| spelling.starts_with(end))
        };
        let span = |(cut, shortest): (usize, usize)| {
            let mut spans =
                (shortest..=cut.min(LONGEST_QUOTE)).rev().map(|length| cut - length..cut);
            spans.find(|span| text.get(span.clone()).is_some_and(begins_one))
        };
        let marked = text.match_indices('…').take(MOST_CUTS).map(|(cut, _)| (cut, SHORTEST));
        // A Kind may not mark its cut, so the end of the text may be one.
        marked.chain([(text.len(), UNMISTAKABLE)]).filter_map(span).collect()
    }

    /// For what a Kind or a server says: also hides a secret that is cut short, and the shortest
    /// ones where they stand alone.
    pub fn scrub_words(&self, text: &str) -> String {
        let spans = [self.spans(text), self.cut_spans(text)].concat();
        let (text, mut scrubbed) = (hide(text, spans), String::new());
        let short = &locked(&self.0).short;
        let mut rest = &*text;
        while let Some(first) = rest.chars().next() {
            let is_secret = |&length: &usize| {
                rest.split_at_checked(length).is_some_and(|(word, after)| {
                    short.contains(word) && !after.starts_with(char::is_alphanumeric)
                })
            };
            let begins_word = !scrubbed.ends_with(char::is_alphanumeric);
            let length = (1..SHORTEST).rev().filter(|_| begins_word).find(is_secret);
            let (piece, after) = rest.split_at(length.unwrap_or(first.len_utf8()));
            scrubbed += length.map_or(piece, |_| HIDDEN);
            rest = after;
        }
        scrubbed
    }

    /// The length of the longest secret in a text, or 0.
    pub fn longest_in(&self, text: &str) -> usize {
        self.spans(text).iter().map(Range::len).max().unwrap_or_default()
    }

    pub fn finds(&self, text: &str) -> bool {
        self.finders().map_or(true, |all| all.iter().any(|finder| finder.automaton.is_match(text)))
            || !self.long_spans(text).is_empty()
    }

    pub fn finds_in(&self, value: &Value) -> bool {
        match value {
            Value::String(text) => self.finds(text),
            Value::Number(number) => self.finds(&number.to_string()),
            Value::Array(items) => items.iter().any(|item| self.finds_in(item)),
            Value::Object(map) => {
                map.iter().any(|(key, item)| self.finds(key) || self.finds_in(item))
            }
            Value::Null | Value::Bool(_) => false,
        }
    }

    fn finders(&self) -> Result<Vec<Arc<Finder>>, aho_corasick::BuildError> {
        let Known { fresh, finders, .. } = &mut *locked(&self.0);
        if !fresh.is_empty() {
            while let Some(small) = finders.pop_if(|it| it.spellings.len() <= 2 * fresh.len()) {
                fresh.extend_from_slice(&small.spellings);
            }
            let mut builder = AhoCorasick::builder();
            builder.kind(Some(AhoCorasickKind::NoncontiguousNFA)).prefilter(false);
            let automaton = builder.build(fresh.iter().map(|it| it.as_bytes()))?;
            finders.push(Arc::new(Finder { spellings: std::mem::take(fresh), automaton }));
        }
        Ok(finders.clone())
    }
}

fn hide(text: &str, mut spans: Vec<Range<usize>>) -> Cow<'_, str> {
    spans.sort_unstable_by_key(|span| span.start);
    if spans.is_empty() {
        return text.into();
    }
    let (mut scrubbed, mut done) = (String::new(), 0);
    for Range { start, end } in spans {
        if start > done || scrubbed.is_empty() {
            scrubbed.extend([text.get(done..start).unwrap_or_default(), HIDDEN]);
        }
        done = done.max(end);
    }
    (scrubbed + text.get(done..).unwrap_or_default()).into()
}

fn spellings(secret: &str) -> Vec<String> {
    let unquoted = |quoted: String| {
        quoted.get(1..quoted.len().saturating_sub(1)).unwrap_or_default().to_owned()
    };
    let json = unquoted(Value::from(secret).to_string());
    let mut all = vec![
        secret.into(),
        secret.trim().into(),
        json.replace('/', "\\/"),
        // As Go writes JSON.
        json.replace('<', "\\u003c").replace('>', "\\u003e").replace('&', "\\u0026"),
        // A server's JSON error may quote the JSON that it was sent.
        unquoted(Value::from(json.as_str()).to_string()),
        json,
        unquoted(format!("{secret:?}")),
        secret
            .replace('&', "&amp;")
            .replace('<', "&lt;")
            .replace('>', "&gt;")
            .replace('"', "&quot;"),
        hex::encode(secret),
        hex::encode_upper(secret),
    ];
    // An error quotes a server's answer on one line.
    let on_one_line = |text: &String| Vec::from_iter(text.split_whitespace()).join(" ");
    let spaced = all.iter().filter(|text| text.contains(char::is_whitespace));
    all.extend(Vec::from_iter(spaced.map(on_one_line)));
    for reserved in [NON_ALPHANUMERIC, UNRESERVED] {
        let encoded = utf8_percent_encode(secret, reserved).to_string();
        all.extend([encoded.replace("%20", "+"), encoded]);
    }
    // Inside longer text, base64 spells it in one of three ways, less the letters at either end.
    for shift in 0..3 {
        let shifted = [&[0; 2][..shift], secret.as_bytes()].concat();
        let certain = (shift * 8).div_ceil(6)..shifted.len() * 8 / 6;
        for alphabet in [STANDARD_NO_PAD, URL_SAFE_NO_PAD] {
            all.extend(alphabet.encode(&shifted).get(certain.clone()).map(Into::into));
        }
    }
    all
}

#[cfg(test)]
mod tests {
    use base64::engine::general_purpose::STANDARD;

    use super::*;

    const SECRET: &str = "p@ss/\"wörd\" 1<2";

    fn scrubber(secrets: &[&str]) -> Scrubber {
        let scrubber = Scrubber::default();
        secrets.iter().for_each(|secret| scrubber.add(secret));
        scrubber
    }

    #[test]
    fn a_secret_is_found_in_its_usual_encodings() {
        let scrubber = scrubber(&[SECRET]);
        let basic = ["a:", "ab:", "abc:"].map(|user| STANDARD.encode(format!("{user}{SECRET}")));
        let others = [
            serde_json::json!({ "error": SECRET }).to_string(),
            "?password=p%40ss%2F%22w%C3%B6rd%22+1%3C2".into(),
            hex::encode(SECRET),
            format!("sha256:{}", hex::encode(Sha256::digest(SECRET))),
        ];
        for text in basic.into_iter().chain(others) {
            assert!(scrubber.scrub(&text).contains(HIDDEN), "{text}");
        }
        assert_eq!(scrubber.scrub(&format!("bad {SECRET}!")), "bad (sensitive)!");
        assert_eq!(scrubber.scrub("a password"), "a password");
    }

    #[test]
    fn a_large_secret_is_found_whole_in_its_encodings_and_not_by_its_lines() {
        let secret =
            String::from_iter((0..2000).map(|line| format!("line \"{line}\" of a long key\n")));
        let scrubber = scrubber(&[&secret]);
        assert_eq!(scrubber.scrub(&format!("bad {secret}!")), "bad (sensitive)!");
        assert_eq!(scrubber.scrub(&Value::from(&*secret).to_string()), "\"(sensitive)\"");
        assert!(scrubber.scrub(&STANDARD.encode(&secret)).len() < 20);
        assert!(scrubber.finds(&hex::encode(&secret)));
        assert!(!scrubber.finds("line \"1999\" of a long key\n"));
    }

    #[test]
    fn a_secret_that_is_quoted_on_one_line_or_cut_short_is_hidden() {
        let scrubber = scrubber(&["correct  horse\tbattery staple", "correct"]);
        for (said, shown) in [
            ("bad correct horse battery staple!", "bad (sensitive)!"),
            ("(bad correct horse b…) é…", "(bad (sensitive)…) é…"),
            ("bad corr…", "bad (sensitive)…"),
            ("bad correct horse bat", "bad (sensitive)"),
            ("bad corr", "bad corr"),
        ] {
            assert_eq!(scrubber.scrub_words(said), shown);
        }
    }

    #[test]
    fn no_part_of_overlapping_secrets_is_left() {
        assert_eq!(
            scrubber(&["abcdef", "defghi"]).scrub("abcdefghi, abcdef"),
            "(sensitive), (sensitive)"
        );
    }
}
