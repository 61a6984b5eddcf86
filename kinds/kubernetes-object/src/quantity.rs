//! Kubernetes quantities, which the server stores in a form of its own: `0.5` as `500m`.

use delonix_sdk::Value;

const DECIMAL: [&str; 10] = ["n", "u", "m", "", "k", "M", "G", "T", "P", "E"];
const BINARY: [&str; 6] = ["Ki", "Mi", "Gi", "Ti", "Pi", "Ei"];

/// Whether `live` is how the server may have stored `sent`. It rounds resources up to thousandths.
pub fn same(sent: &Value, live: &str) -> bool {
    let sent = sent.as_str().map_or_else(|| sent.to_string(), Into::into);
    let (Some(sent), Some(live)) = (billionths(&sent), billionths(live)) else { return false };
    sent == live || sent.checked_next_multiple_of(1_000_000) == Some(live)
}

fn billionths(text: &str) -> Option<u128> {
    let end = text.find(|it: char| !it.is_ascii_digit() && it != '.').unwrap_or(text.len());
    let (number, suffix) = text.split_at_checked(end)?;
    let (whole, fraction) = number.split_once('.').unwrap_or((number, ""));
    let digits: u128 = format!("{whole}{fraction}").parse().ok()?;
    let place = |units: &[&str]| (0..).zip(units).find(|(_, it)| **it == suffix).map(|it| it.0);
    let (factor, power): (u128, i32) = match (place(&DECIMAL), place(&BINARY)) {
        (Some(step), _) => (1, 3 * step),
        (_, Some(step)) => (1024 << (10 * step), 9),
        _ => (1, suffix.strip_prefix(['e', 'E'])?.parse::<i32>().ok()?.checked_add(9)?),
    };
    let power = power.checked_sub(fraction.len().try_into().ok()?)?;
    let (amount, scale) = (digits.checked_mul(factor)?, 10u128.checked_pow(power.unsigned_abs())?);
    if power < 0 { Some(amount.div_ceil(scale)) } else { amount.checked_mul(scale) }
}
