//! A stack's lock. It belongs to a connection, and ends with it.

use std::time::Duration;

use sha2::{Digest, Sha256};

use super::link::{Attempt, DatabaseConnection, bytes, number, text};
use super::rows::string;
use crate::lock::STARTING;

const TAKE: &str = "
    INSERT INTO delonix.holders SELECT $1, pg_backend_pid(), $3 WHERE pg_try_advisory_lock($2)
    ON CONFLICT (stack) DO UPDATE SET pid = excluded.pid, holder = excluded.holder RETURNING 1";

/// pg_locks shows a key of 64 bits in two halves.
const HOLDER: &str = "
    SELECT holder FROM delonix.holders JOIN pg_locks USING (pid)
    WHERE stack = $1 AND locktype = 'advisory' AND granted AND objsubid = 1
        AND ((classid::bigint << 32) | objid::bigint) = $2";

/// Takes the lock, or gives the description of whoever holds it.
pub fn acquire(
    link: &DatabaseConnection,
    stack: &str,
    holder: &str,
) -> Attempt<Result<(), String>> {
    let digest = Sha256::digest(format!("delonix-host {stack}"));
    let key = digest.iter().take(8).fold(0, |key, &byte| key << 8 | i64::from(byte));
    for _ in 0..100 {
        if !link.query(TAKE, vec![text(stack), number(key), bytes(holder)])?.is_empty() {
            return Ok(Ok(()));
        } else if let Some(row) = link.query(HOLDER, vec![text(stack), number(key)])?.first() {
            return Ok(Err(string(row, 0)?));
        }
        // Its holder has just let go, or is about to commit its name.
        std::thread::sleep(Duration::from_millis(10));
    }
    Ok(Err(STARTING.into()))
}

pub fn release(link: &DatabaseConnection) -> Attempt<()> {
    link.query("SELECT pg_advisory_unlock_all()", vec![]).map(drop)
}
