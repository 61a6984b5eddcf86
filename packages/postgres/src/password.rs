//! Passwords as the server stores them, since it may log any statement.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use delonix_sdk::prelude::*;
use hmac::{Hmac, Mac};
use sha2::{Digest, Sha256};

/// As PostgreSQL does by default.
const ITERATIONS: u32 = 4096;
const SALT_BYTES: u32 = 16;

/// A SCRAM verifier, as psql's `\password` sends. A hash stays, and so does the empty text, which
/// clears the password.
pub fn verifier(password: &str) -> Result<String> {
    if password.is_empty() || is_hash(password) {
        return Ok(password.into());
    }
    // Clients too use a password as it is when SASLprep refuses it.
    let prepared = stringprep::saslprep(password).unwrap_or(password.into());
    let salt = context::random(SALT_BYTES);
    let salted = pbkdf2::pbkdf2_hmac_array::<Sha256, 32>(prepared.as_bytes(), &salt, ITERATIONS);
    let keyed = Hmac::<Sha256>::new_from_slice(&salted)
        .map_err(|_| Error::failed("the password could not be hashed"))?;
    let key = |name: &str| keyed.clone().chain_update(name).finalize().into_bytes();
    Ok(format!(
        "SCRAM-SHA-256${ITERATIONS}:{}${}:{}",
        STANDARD.encode(salt),
        STANDARD.encode(Sha256::digest(key("Client Key"))),
        STANDARD.encode(key("Server Key"))
    ))
}

fn is_hash(password: &str) -> bool {
    let is_md5 = |digits: &str| {
        digits.len() == 32 && digits.bytes().all(|it| matches!(it, b'0'..=b'9' | b'a'..=b'f'))
    };
    let is_scram = |parts: &str| parts.split(['$', ':']).count() == 4;
    password.strip_prefix("md5").is_some_and(is_md5)
        || password.strip_prefix("SCRAM-SHA-256$").is_some_and(is_scram)
}
