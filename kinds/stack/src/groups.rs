//! Which Kind a key under a Stack's `spec` stands for.

use delonix_sdk::context::{Listing, StackGroup};
use delonix_sdk::prelude::*;

pub fn find<'a>(catalogue: &'a [Listing], group: &str) -> Result<&'a Listing> {
    if let Some(listing) = catalogue.iter().find(|listing| keys(listing).any(|key| key == group)) {
        return Ok(listing);
    }
    let named = catalogue.iter().find(|listing| {
        listing.plural.eq_ignore_ascii_case(group) || listing.kind.eq_ignore_ascii_case(group)
    });
    if let Some(Listing { kind, stack_group: StackGroup::Ungrouped(reason), .. }) = named {
        return Err(Error::invalid(format!("{kind} cannot be written inside a Stack: {reason}"))
            .help("give it a document of its own"));
    }
    let meant =
        named.and_then(|listing| keys(listing).next()).or_else(|| nearest(catalogue, group));
    let help = meant.map(|key| format!("did you mean `{key}`?")).unwrap_or_else(|| {
        let groups: Vec<_> = catalogue.iter().filter_map(|listing| keys(listing).next()).collect();
        format!("the groups are {}", groups.join(", "))
    });
    Err(Error::invalid(format!("a Stack has no group `{group}`")).help(help))
}

fn keys(listing: &Listing) -> impl Iterator<Item = &str> {
    let keys = match &listing.stack_group {
        StackGroup::Keys(keys) => keys.as_slice(),
        StackGroup::Ungrouped(_) => &[],
    };
    keys.iter().map(String::as_str)
}

fn nearest<'a>(catalogue: &'a [Listing], group: &str) -> Option<&'a str> {
    const MOST_EDITS: usize = 2;
    let keys = catalogue.iter().flat_map(keys);
    let alike = keys.filter(|key| key.len().abs_diff(group.len()) <= MOST_EDITS);
    let (edits, key) = alike.map(|key| (strsim::osa_distance(key, group), key)).min()?;
    (edits <= MOST_EDITS).then_some(key)
}
