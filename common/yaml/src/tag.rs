//! What a node's tag and style say of its type.

use std::ops::Range;

use saphyr_parser::{ScalarStyle, Tag};

use crate::tree::Typing;
use crate::{SyntaxFault, scalar};

pub(crate) fn typing(
    text: &str,
    style: ScalarStyle,
    tag: Option<&Tag>,
    span: &Range<usize>,
) -> Result<Typing, SyntaxFault> {
    match core_name(tag, "str", span)? {
        None if style == ScalarStyle::Plain => Ok(Typing::Plain),
        Some("merge") if text == "<<" => Ok(Typing::Plain),
        None | Some("str") => Ok(Typing::Text),
        Some(name) => {
            scalar::tagged(name, text).map(Typing::Tagged).ok_or_else(|| misfit(name, span))
        }
    }
}

pub(crate) fn check_collection(
    is_list: bool,
    tag: Option<&Tag>,
    span: &Range<usize>,
) -> Result<(), SyntaxFault> {
    let own = if is_list { "seq" } else { "map" };
    match core_name(tag, own, span)? {
        Some(name) if name != own => Err(misfit(name, span)),
        _ => Ok(()),
    }
}

/// The name of a core tag. A bare `!` stands for `own`.
fn core_name<'t>(
    tag: Option<&'t Tag>,
    own: &'t str,
    span: &Range<usize>,
) -> Result<Option<&'static str>, SyntaxFault> {
    const PREFIX: &str = "tag:yaml.org,2002:";
    const NAMES: [&str; 8] = ["str", "int", "float", "bool", "null", "seq", "map", "merge"];
    let Some(tag) = tag else { return Ok(None) };
    let full = format!("{}{}", tag.handle, tag.suffix);
    let name = if full == "!" { Some(own) } else { full.strip_prefix(PREFIX) };
    NAMES.into_iter().find(|&known| Some(known) == name).map(Some).ok_or_else(|| {
        // The tag is not quoted: it may be a password that starts with `!`.
        SyntaxFault::new(span.clone(), "this value has a tag that is not known")
            .help("remove the tag, or put quotes around text that starts with `!`")
    })
}

fn misfit(tag: &str, span: &Range<usize>) -> SyntaxFault {
    SyntaxFault::new(span.clone(), format!("this value does not fit its tag `!!{tag}`"))
}
