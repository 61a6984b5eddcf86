//! The header `Retry-After`.

use std::time::{Duration, SystemTime};

const LONGEST_PAUSE: Duration = Duration::from_secs(24 * 3600);

/// Seconds, or a date.
pub fn retry_after(text: &str, now: SystemTime) -> Option<Duration> {
    let text = text.trim();
    let pause = match !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_digit()) {
        true => Duration::from_secs(text.parse().unwrap_or(u64::MAX)),
        false => httpdate::parse_http_date(text).ok()?.duration_since(now).unwrap_or_default(),
    };
    Some(pause.min(LONGEST_PAUSE))
}

#[cfg(test)]
mod tests {
    use super::*;

    const SECOND: Duration = Duration::from_secs(1);

    #[test]
    fn retry_after_is_seconds_or_a_date() {
        let read = |text| retry_after(text, SystemTime::UNIX_EPOCH + 5 * SECOND);
        assert_eq!(read(" 2"), Some(2 * SECOND));
        assert_eq!(read("Thu, 01 Jan 1970 00:00:08 GMT"), Some(3 * SECOND));
        assert_eq!(read("Thu, 01 Jan 1970 00:00:01 GMT"), Some(Duration::ZERO));
        assert_eq!(read("99999999999999999999999"), Some(LONGEST_PAUSE));
        assert_eq!(read("soon"), None);
    }
}
