//! What Kubernetes would refuse, found while the field at fault is still known.

use delonix_sdk::prelude::*;

const LONGEST_LABEL: usize = 63;

pub fn at(field: impl Into<String>) -> impl FnOnce(Error) -> Error {
    |error| error.field(field)
}

fn is_label(text: &str) -> bool {
    (1..=LONGEST_LABEL).contains(&text.len())
        && text.bytes().all(|it| matches!(it, b'a'..=b'z' | b'0'..=b'9' | b'-'))
        && !text.starts_with('-')
        && !text.ends_with('-')
}

fn is_subdomain(text: &str) -> bool {
    text.len() <= 253 && text.split('.').all(is_label)
}

fn require(holds: bool, text: &str, what: &str, help: &str) -> Result<()> {
    if holds { Ok(()) } else { Err(Error::invalid(format!("{text:?} is not {what}")).help(help)) }
}

/// The rule for a Service's name, which is the strictest.
pub fn name(text: &str) -> Result<()> {
    let holds = is_label(text) && text.starts_with(|it: char| it.is_ascii_lowercase());
    let help = "use up to 63 lower-case letters, digits and inner dashes, starting with a letter";
    require(holds, text, "a name that Kubernetes takes", help)
}

pub fn namespace(text: &str) -> Result<()> {
    let help = "use up to 63 lower-case letters, digits and inner dashes";
    require(is_label(text), text, "the name of a Kubernetes namespace", help)
}

pub fn object_name(text: &str, field: &str) -> Result<()> {
    let help = "use lower-case letters, digits, dashes and dots";
    require(is_subdomain(text), text, "the name of a Kubernetes object", help).map_err(at(field))
}

pub fn host(text: &str, field: &str) -> Result<()> {
    let is_address = text.bytes().all(|it| it.is_ascii_digit() || it == b'.');
    let holds = is_subdomain(text.strip_suffix('.').unwrap_or(text)) && !is_address;
    let help = "an alias is a DNS record: write a name in lower case, with no address or port";
    require(holds, text, "a host name", help).map_err(at(field))
}

pub fn image(text: &str, field: &str) -> Result<()> {
    let holds = !text.is_empty() && !text.contains(char::is_whitespace);
    require(holds, text, "an image", "write it as NAME:TAG").map_err(at(field))
}

pub fn path(text: &str, field: &str) -> Result<()> {
    let holds = text.starts_with('/') && !text.trim_matches('/').is_empty() && !text.contains(':');
    require(holds, text, "a path to mount at", "write a directory below /").map_err(at(field))
}

pub fn size(text: &str, field: &str) -> Result<()> {
    let number = text.trim_end_matches(char::is_alphabetic);
    let unit = text.strip_prefix(number).unwrap_or_default();
    let holds = ["M", "G", "T", "Mi", "Gi", "Ti"].contains(&unit)
        && number.bytes().all(|it| it.is_ascii_digit())
        && number.parse::<u32>().is_ok_and(|number| number > 0);
    let help = "write a whole number and a unit, such as 500Mi or 10Gi";
    require(holds, text, "a size", help).map_err(at(field))
}

pub fn variables<'a>(names: impl IntoIterator<Item = &'a String>, field: &str) -> Result<()> {
    names.into_iter().try_for_each(|name| {
        let holds = name.starts_with(|it: char| !it.is_ascii_digit())
            && name.bytes().all(|it| it.is_ascii_alphanumeric() || it == b'_');
        let help = "use letters, digits and `_`, and start with no digit";
        require(holds, name, "the name of an environment variable", help).map_err(at(field))
    })
}
