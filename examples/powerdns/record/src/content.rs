//! A record's content in the form that PowerDNS gives back. It refuses most other spellings.

use std::net::{Ipv4Addr, Ipv6Addr};
use std::str::FromStr;

use delonix_sdk::prelude::*;
use powerdns_api::name;

pub fn normalise(r#type: &str, content: &str, zone: &str) -> Result<String> {
    let words: Vec<_> = content.split_whitespace().collect();
    match (r#type, words.as_slice()) {
        ("TXT" | "SPF", _) if !content.starts_with('"') => Ok(quoted(content)),
        ("A", _) => address::<Ipv4Addr>(content, "IPv4"),
        ("AAAA", _) => address::<Ipv6Addr>(content, "IPv6"),
        ("ALIAS" | "CNAME" | "DNAME" | "MX" | "NS" | "PTR" | "SRV", [numbers @ .., last]) => {
            Ok([numbers, &[&host(last, zone)?]].concat().join(" "))
        }
        ("CDS" | "DS" | "SMIMEA" | "SSHFP" | "TLSA", _) => Ok(words.join(" ").to_ascii_lowercase()),
        _ => Ok(content.trim().into()),
    }
}

fn quoted(text: &str) -> String {
    let escape = |letter: char| match letter {
        '"' | '\\' => format!("\\{letter}"),
        _ if letter.is_ascii_control() => format!("\\{:03}", u32::from(letter)),
        _ => letter.into(),
    };
    format!("\"{}\"", text.chars().map(escape).collect::<String>())
}

fn address<A: FromStr + ToString>(content: &str, family: &str) -> Result<String> {
    let refusal = |_| Error::invalid(format!("{content:?} is not an {family} address"));
    Ok(content.trim().parse::<A>().map_err(refusal)?.to_string())
}

fn host(written: &str, zone: &str) -> Result<String> {
    match written {
        // "There is none", in an MX or SRV record.
        "." => Ok(written.into()),
        _ if written.contains('.') && !written.ends_with('.') => {
            Err(Error::invalid(format!("{written} could be a full name, or one below {zone}"))
                .help("write the full name, and end it with a dot"))
        }
        _ => name::resolve(written, zone),
    }
}
