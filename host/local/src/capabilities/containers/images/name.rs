//! The reference to an image.

use std::fmt;

use delonix_linux::node::invalid;
use delonix_model::{Fault, clip, is_digest};
use delonix_net::registry::Reference;

const LONGEST: usize = 600;

pub struct ImageName {
    pub reference: Reference,
}

impl ImageName {
    pub fn parse(text: &str) -> Result<Self, Fault> {
        let parsed = (text.len() <= LONGEST && text.is_ascii()).then(|| text.parse().ok());
        let is_supported = |reference: &Reference| reference.digest().is_none_or(is_digest);
        let reference = parsed.flatten().filter(is_supported).ok_or_else(|| {
            invalid(format!("{:?} is not the name of an image", clip(text))).with_help(
                "write [REGISTRY/]NAME[:TAG][@sha256:DIGEST], with NAME in small letters",
            )
        })?;
        Ok(Self { reference })
    }

    /// The one spelling. A digest makes the tag beside it meaningless.
    pub fn key(&self) -> String {
        self.reference.digest().map_or_else(|| self.to_string(), |digest| self.pinned(digest))
    }

    pub fn pinned(&self, digest: &str) -> String {
        format!("{}/{}@{digest}", self.reference.registry(), self.reference.repository())
    }
}

impl fmt::Display for ImageName {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.reference.whole())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_spelling_of_a_reference_has_one_key() {
        let key = |text: &str| ImageName::parse(text).map(|name| name.key()).ok();
        for text in ["redis", "library/redis:latest", "index.docker.io/redis"] {
            assert_eq!(key(text).unwrap(), "docker.io/library/redis:latest");
        }
        let digest = format!("sha256:{}", "a".repeat(64));
        assert_eq!(key(&format!("localhost/a:1@{digest}")), Some(format!("localhost/a@{digest}")));
        for text in ["", "Redis", "a/../b", "a:é", "a@sha256:12", "http://localhost/a", "a\n"] {
            assert_eq!(key(text), None, "{text}");
        }
    }
}
