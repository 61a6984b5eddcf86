//! What is read from the tables and written to them.

use std::collections::BTreeMap;

use delonix_model::{Key, Record};
use tokio_postgres::Row;

use super::link::{Attempt, DatabaseConnection, byte_strings, bytes, text, texts};
use crate::store::{Snapshot, Space, StoredEntry};

/// The one that `tables.sql` makes.
pub const FORMAT: i64 = 1;

/// `None` where there are no tables yet. The catalogue lists also those that we may not read.
pub fn format(link: &DatabaseConnection) -> Attempt<Option<i64>> {
    let tables = "SELECT bool_or(tablename = 'format') FROM pg_tables WHERE schemaname = 'delonix'";
    let has_format: Option<bool> = only(link.query(tables, vec![])?)?.try_get(0)?;
    match has_format {
        None => Ok(None),
        Some(false) => Err("its schema `delonix` holds another program's tables".into()),
        Some(true) => {
            let rows = link.query("SELECT max(number) FROM delonix.format", vec![])?;
            Ok(Some(only(rows)?.try_get(0)?))
        }
    }
}

/// Does nothing if another run was quicker.
pub fn make_tables(link: &DatabaseConnection) -> Attempt<()> {
    link.query(include_str!("tables.sql"), vec![]).map(drop)
}

pub fn read(link: &DatabaseConnection, stack: &str) -> Attempt<Snapshot> {
    let mut snapshot = Snapshot::default();
    for row in link.query("SELECT stack, key, record FROM delonix.resources", vec![])? {
        snapshot.take_in(stack, row.try_get(0)?, row.try_get(1)?, row.try_get(2)?)?;
    }
    Ok(snapshot.sorted())
}

/// Also adds `entries`, in the same transaction.
pub fn write(
    link: &DatabaseConnection,
    stack: &str,
    records: &[(Key, Option<Record>)],
    entries: &[StoredEntry],
) -> Attempt<()> {
    let sql = "
        WITH given AS (SELECT * FROM unnest($2, $3, $4) AS given (key, record, claim)),
        removed AS (
            DELETE FROM delonix.resources
            WHERE stack = $1 AND key = ANY (ARRAY(SELECT key FROM given WHERE record IS NULL))
        ), added AS (
            INSERT INTO delonix.entries
            SELECT $1, space, sha256(key), key, value FROM unnest($5, $6, $7) AS it (space, key, value)
            ON CONFLICT (stack, space, digest) DO UPDATE SET value = excluded.value
        )
        INSERT INTO delonix.resources
        SELECT $1, key, record, sha256(claim) FROM given WHERE record IS NOT NULL
        ON CONFLICT (stack, key) DO UPDATE SET record = excluded.record, claim = excluded.claim";
    // A statement may touch a row only once, so of two with one key the last is sent.
    let last = BTreeMap::from_iter(records.iter().map(|(key, it)| (key, it)));
    let json = last.values().map(|record| record.as_ref().map(serde_json::to_string).transpose());
    let claim = |record: &Record| {
        record.id.as_ref().filter(|_| !record.in_stack).map(|id| format!("{}\0{id}", record.scope))
    };
    let parameters = vec![
        text(stack),
        texts(last.keys().map(ToString::to_string)),
        byte_strings(json.collect::<Result<Vec<_>, _>>()?.into_iter()),
        byte_strings(last.values().map(|record| record.as_ref().and_then(claim))),
        texts(entries.iter().map(|entry| entry.space.clone())),
        byte_strings(entries.iter().map(|entry| Some(entry.key.clone()))),
        byte_strings(entries.iter().map(|entry| Some(entry.value.clone()))),
    ];
    link.query(sql, parameters).map(drop)
}

pub fn get(link: &DatabaseConnection, space: Space, key: &str) -> Attempt<Option<String>> {
    let sql =
        "SELECT value FROM delonix.entries WHERE stack = $1 AND space = $2 AND digest = sha256($3)";
    let rows = link.query(sql, vec![text(space.stack), text(space.name), bytes(key)])?;
    rows.first().map(|row| string(row, 0)).transpose()
}

pub fn list(
    link: &DatabaseConnection,
    space: Space,
    prefix: &str,
) -> Attempt<Vec<(String, String)>> {
    let sql = "
        SELECT key, value FROM delonix.entries
        WHERE stack = $1 AND space = $2 AND substr(key, 1, length($3)) = $3 ORDER BY key";
    let rows = link.query(sql, vec![text(space.stack), text(space.name), bytes(prefix)])?;
    rows.iter().map(|row| Ok((string(row, 0)?, string(row, 1)?))).collect()
}

pub fn entries(link: &DatabaseConnection, stack: &str) -> Attempt<Vec<StoredEntry>> {
    let sql = "SELECT space, key, value FROM delonix.entries WHERE stack = $1";
    let entry = |row: &Row| {
        Ok(StoredEntry { space: row.try_get(0)?, key: string(row, 1)?, value: string(row, 2)? })
    };
    link.query(sql, vec![text(stack)])?.iter().map(entry).collect()
}

/// In one statement, since the host's space is written under any stack's lock.
pub fn swap(
    link: &DatabaseConnection,
    space: Space,
    key: &str,
    expected: Option<&str>,
    value: Option<&str>,
) -> Attempt<bool> {
    let sql = match (expected, value) {
        (None, None) => return Ok(get(link, space, key)?.is_none()),
        (None, Some(_)) => {
            "INSERT INTO delonix.entries VALUES ($1, $2, sha256($3), $3, $4)
             ON CONFLICT DO NOTHING RETURNING 1"
        }
        (Some(_), Some(_)) => {
            "UPDATE delonix.entries SET value = $5
             WHERE stack = $1 AND space = $2 AND digest = sha256($3) AND value = $4 RETURNING 1"
        }
        (Some(_), None) => {
            "DELETE FROM delonix.entries
             WHERE stack = $1 AND space = $2 AND digest = sha256($3) AND value = $4 RETURNING 1"
        }
    };
    let mut parameters = vec![text(space.stack), text(space.name), bytes(key)];
    parameters.extend(expected.into_iter().chain(value).map(bytes));
    Ok(!link.query(sql, parameters)?.is_empty())
}

fn only(mut rows: Vec<Row>) -> Attempt<Row> {
    Ok(rows.pop().ok_or("the server sent no row")?)
}

pub fn string(row: &Row, column: usize) -> Attempt<String> {
    Ok(String::from_utf8(row.try_get(column)?)?)
}
