//! Sizes as manifests write them: `2g`, `5G`, `1.5GiB` and the like.

use std::fmt;
use std::str::FromStr;

use delonix_sdk::prelude::*;

const PREFIXES: [&str; 6] = ["", "K", "M", "G", "T", "P"];

/// A number of bytes.
#[derive(Clone, Copy)]
pub struct Size(pub u64);

impl Size {
    /// `plain` is what K stands for, with no `i` after it: 1024 to Delonix, 1000 to Kubernetes.
    pub fn read(text: &str, plain: f64) -> Result<Self> {
        let upper = text.to_ascii_uppercase();
        let number = upper.trim_end_matches(|letter: char| letter.is_ascii_alphabetic());
        let unit = upper.strip_prefix(number).unwrap_or_default();
        let unit = unit.strip_suffix('B').unwrap_or(unit);
        let binary = unit.strip_suffix('I').filter(|prefix| !prefix.is_empty());
        let (prefix, base) = binary.map_or((unit, plain), |prefix| (prefix, 1024.0));
        let power = PREFIXES.iter().position(|known| *known == prefix);
        let bytes = power.zip(number.trim().parse::<f64>().ok());
        let bytes = bytes.map(|(power, number)| number * base.powi(power as i32));
        let bytes = bytes.filter(|bytes| (1.0..1e18).contains(bytes));
        bytes.map(|bytes| Self(bytes.round() as u64)).ok_or_else(|| {
            Error::invalid(format!("{text:?} is not a size"))
                .help("write a number above zero and a unit, as in 64Mi or 2Gi")
        })
    }

    /// To a tenth, such as `1.5M`.
    pub fn roughly(self) -> String {
        let power = (self.0.max(1).ilog2() / 10).min(5);
        let tenths = (u128::from(self.0) * 10) >> (power * 10);
        match PREFIXES.get(power as usize).filter(|_| power > 0) {
            Some(prefix) => format!("{}.{}{prefix}", tenths / 10, tenths % 10),
            None => format!("{}B", self.0),
        }
    }
}

impl FromStr for Size {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        Self::read(text, 1024.0)
    }
}

impl fmt::Display for Size {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let power = (self.0.trailing_zeros() / 10).min(4);
        match PREFIXES.get(power as usize).filter(|_| power > 0) {
            Some(prefix) => write!(f, "{}{prefix}i", self.0 >> (power * 10)),
            None => write!(f, "{}", self.0),
        }
    }
}
