//! What the two versions of Timer in `examples/` share: the file that holds one.

use delonix_sdk::prelude::*;

pub const FACTS: Facts = Facts::primary("Timer", "timers", "example.org/v1");

/// Its period and its remark.
pub fn read(path: &str) -> Result<Option<(String, String)>> {
    let Some(text) = files::read_text(path)? else { return Ok(None) };
    let (period, remark) = text.split_once(" # ").unwrap_or((&text, ""));
    Ok(Some((period.into(), remark.into())))
}

pub fn write(path: &str, period: &str, remark: &str) -> Result<()> {
    files::write(path, format!("{period} # {remark}"))
}
