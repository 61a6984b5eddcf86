//! The clock, as records and history store it.

use std::time::SystemTime;

/// In Unix seconds.
pub fn now() -> u64 {
    SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_secs()
}

/// Now, in RFC 3339.
pub fn timestamp() -> String {
    humantime::format_rfc3339_seconds(SystemTime::now().max(SystemTime::UNIX_EPOCH)).to_string()
}
