//! The two things in JSON that the YAML parser refuses: tabs between tokens, and a character
//! escaped as a surrogate pair.

use std::borrow::Cow;

use serde::de::IgnoredAny;

use crate::split;

/// Rewrites a JSON document so that every token starts at the same byte. Other text is unchanged.
pub(crate) fn as_yaml(text: &str) -> Cow<'_, str> {
    let body = split::body(text);
    let needs_it = body.trim_ascii_start().starts_with(['{', '['])
        && ["\t", "\\ud", "\\uD"].iter().any(|trouble| body.contains(trouble));
    let mut values = serde_json::Deserializer::from_str(body).into_iter::<IgnoredAny>();
    if !needs_it || !matches!(values.next(), Some(Ok(_))) {
        return text.into();
    }
    let (json, after) = body.split_at(values.byte_offset());
    [&text[..text.len() - body.len()], &rewrite(json), after].concat().into()
}

fn rewrite(json: &str) -> String {
    let mut out = String::with_capacity(json.len());
    let mut chars = json.chars();
    // What a string has lost in length is made up after its closing quote.
    let mut padding = 0;
    loop {
        if let Some((c, rest)) = surrogate_pair(chars.as_str()) {
            out.push_str(&format!("\\U{:08X}", u32::from(c)));
            padding += 2;
            chars = rest.chars();
            continue;
        }
        match chars.next() {
            None => return out,
            Some('\t') => out.push(' '),
            Some('\\') => out.extend(['\\'].into_iter().chain(chars.next())),
            Some('"') => {
                out.push('"');
                out.extend(std::iter::repeat_n(' ', std::mem::take(&mut padding)));
            }
            Some(c) => out.push(c),
        }
    }
}

fn surrogate_pair(text: &str) -> Option<(char, &str)> {
    fn unit(text: &str) -> Option<(u16, &str)> {
        let (digits, rest) = text.strip_prefix("\\u")?.split_at_checked(4)?;
        Some((u16::from_str_radix(digits, 16).ok()?, rest))
    }
    let (high, rest) = unit(text)?;
    let (low, rest) = unit(rest)?;
    let c = char::decode_utf16([high, low]).next()?.ok()?;
    (c.len_utf16() == 2).then_some((c, rest))
}
