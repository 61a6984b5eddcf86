//! Measuring a Volume against its quota.

use delonix_sdk::files::EntryType;
use delonix_sdk::prelude::*;

use crate::spec::Volume;

const DEFAULT_ALERT_PCT: u8 = 90;
/// Keeps a status quick on a Volume of any size.
const MOST_ENTRIES: usize = 100_000;
const UNITS: [&str; 6] = ["", "k", "m", "g", "t", "p"];

/// Reads `2g`, `5G`, `1.5GiB` and the like.
pub fn parse_size(text: &str) -> Result<f64> {
    let lower = text.to_ascii_lowercase();
    let number = lower.trim_end_matches(|letter: char| letter.is_ascii_alphabetic());
    let unit = lower.strip_prefix(number).unwrap_or_default();
    let unit = unit.strip_suffix('b').unwrap_or(unit);
    let unit = unit.strip_suffix('i').filter(|unit| !unit.is_empty()).unwrap_or(unit);
    let power = UNITS.iter().position(|known| *known == unit);
    let size = power.zip(number.trim().parse::<f64>().ok());
    let size = size.map(|(power, number)| number * 1024_f64.powi(power as i32));
    size.filter(|size| size.is_finite() && *size >= 1.0).ok_or_else(|| {
        Error::invalid(format!("{text:?} is not a size"))
            .field("quota")
            .help("write a number above zero and one of K, M, G, T or P, as in \"2G\"")
    })
}

/// A line such as `1.5M of 2G used (0%)`.
pub fn report(volume: &Volume, path: &str) -> Result<String> {
    let (bytes, is_whole) = measure(path)?;
    let used = format!("{}{}", if is_whole { "" } else { "at least " }, spell_size(bytes));
    let Some(quota) = &volume.quota else { return Ok(format!("{used} used")) };
    let percent = (bytes as f64 * 100.0 / parse_size(quota)?) as u64;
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

fn spell_size(bytes: u64) -> String {
    let power = (bytes.max(1).ilog2() / 10).min(5);
    let tenths = (u128::from(bytes) * 10) >> (power * 10);
    match UNITS.get(power as usize).filter(|_| power > 0) {
        Some(unit) => format!("{}.{}{}", tenths / 10, tenths % 10, unit.to_ascii_uppercase()),
        None => format!("{bytes}B"),
    }
}
