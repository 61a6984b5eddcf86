//! Measuring a Volume against its quota.

use delonix_sdk::files::EntryType;
use delonix_sdk::prelude::*;
use delonix_shared_size::Size;

use crate::spec::Volume;

const DEFAULT_ALERT_PCT: u8 = 90;
/// Keeps a status quick on a Volume of any size.
const MOST_ENTRIES: usize = 100_000;

pub fn quota_bytes(text: &str) -> Result<u64> {
    text.parse().map(|Size(bytes)| bytes).map_err(|error: Error| error.field("quota"))
}

/// A line such as `1.5M of 2G used (0%)`.
pub fn report(volume: &Volume, path: &str) -> Result<String> {
    let (bytes, is_whole) = measure(path)?;
    let used = format!("{}{}", if is_whole { "" } else { "at least " }, Size(bytes).roughly());
    let Some(quota) = &volume.quota else { return Ok(format!("{used} used")) };
    let percent = (bytes as f64 * 100.0 / quota_bytes(quota)? as f64) as u64;
    let alert = volume.alert_pct.unwrap_or(DEFAULT_ALERT_PCT);
    let warning = if percent >= alert.into() {
        format!(", past the alert at {alert}%")
    } else {
        String::new()
    };
    Ok(format!("{used} of {quota} used ({percent}%){warning}"))
}

/// The bytes in the files below `root`, and whether all of them were counted.
fn measure(root: &str) -> Result<(u64, bool)> {
    let (mut bytes, mut entries) = (0_u64, 0);
    let mut directories = vec![root.to_owned()];
    while let Some(directory) = directories.pop() {
        for name in files::list(&directory)?.unwrap_or_default() {
            entries += 1;
            if entries > MOST_ENTRIES {
                return Ok((bytes, false));
            }
            let path = format!("{directory}/{name}");
            match files::stat(&path)? {
                Some(entry) if entry.entry_type == EntryType::Directory => directories.push(path),
                Some(entry) => bytes = bytes.saturating_add(entry.size),
                None => {}
            }
        }
    }
    Ok((bytes, true))
}
