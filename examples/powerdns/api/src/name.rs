//! Domain names in their normal form: absolute, in lower case, with the final dot.

use delonix_sdk::prelude::*;

/// A full name, whose final dot is optional.
pub fn absolute(name: &str) -> Result<String> {
    let bare = name.strip_suffix('.').unwrap_or(name);
    let allowed = |byte: u8| byte.is_ascii_alphanumeric() || b"-_/*".contains(&byte);
    let is_label = |label: &str| (1..=63).contains(&label.len()) && label.bytes().all(allowed);
    if bare.len() > 253 || !bare.split('.').all(is_label) {
        return Err(Error::invalid(format!("{name:?} is not a domain name")).help(
            "use labels of 1 to 63 ASCII letters, digits, `-` and `_`; Punycode for others",
        ));
    }
    Ok(format!("{}.", bare.to_ascii_lowercase()))
}

/// As in a zone file: `@` is the zone, and a name with no final dot lies below it.
pub fn resolve(name: &str, zone: &str) -> Result<String> {
    match name {
        "@" => Ok(zone.into()),
        _ if name.ends_with('.') => absolute(name),
        _ => absolute(&format!("{name}.{zone}")),
    }
}

/// Both are in normal form.
pub fn is_in(name: &str, zone: &str) -> bool {
    name.strip_suffix(zone).is_some_and(|rest| rest.is_empty() || rest.ends_with('.'))
}
