//! Statements for the PostgreSQL endpoints of the `sql` grant. The host connects and signs in.
//!
//! ```
//! # use delonix_sdk::prelude::*;
//! fn exists(name: &str) -> Result<bool> {
//!     let rows: Vec<Value> = sql::on("db").query("SELECT FROM pg_roles WHERE rolname = $1", &[name])?;
//!     Ok(!rows.is_empty())
//! }
//!
//! fn create(name: &str) -> Result<()> {
//!     sql::on("db").execute([format!("CREATE ROLE {}", sql::identifier(name)?)])
//! }
//! ```

use serde::de::DeserializeOwned;

use crate::bindings::sql as host;
use crate::{Error, Result};

/// PostgreSQL cuts a longer name short, and would then mean another object.
const LONGEST_NAME: usize = 63;

/// Sends nothing: call it in `desired`, so that a missing grant is found before anything is applied.
pub fn check(endpoint: &str) -> Result<()> {
    host::check(endpoint).map_err(Error)
}

/// The database that an endpoint's URL names.
pub fn on(endpoint: &str) -> SqlConnection {
    SqlConnection(host::Connection { endpoint: endpoint.into(), database: None })
}

/// Where statements go.
#[derive(Clone, Debug)]
pub struct SqlConnection(host::Connection);

impl SqlConnection {
    /// Another database of the same server.
    pub fn database(self, name: &str) -> Self {
        Self(host::Connection { database: Some(name.into()), ..self.0 })
    }

    /// Runs one SELECT, which cannot write. `$1` and the rest are text; `$1::int` makes a number of one.
    pub fn query<T: DeserializeOwned>(&self, text: &str, parameters: &[&str]) -> Result<Vec<T>> {
        let rows = host::query(&self.0, &statement(text.into(), parameters)).map_err(Error)?;
        Ok(serde_json::from_str(&rows)?)
    }

    /// Runs statements that take no parameters, as DDL does. Several are one transaction.
    pub fn execute(&self, statements: impl IntoIterator<Item = String>) -> Result<()> {
        let statements = Vec::from_iter(statements.into_iter().map(|text| statement(text, &[])));
        if statements.is_empty() {
            Ok(())
        } else {
            host::execute(&self.0, &statements).map_err(Error)
        }
    }

    /// Runs one statement that writes, with bound values.
    pub fn execute_with(&self, text: &str, parameters: &[&str]) -> Result<()> {
        host::execute(&self.0, &[statement(text.into(), parameters)]).map_err(Error)
    }
}

fn statement(text: String, parameters: &[&str]) -> host::Statement {
    host::Statement { text, parameters: parameters.iter().map(|&it| Some(it.into())).collect() }
}

/// A name in quotes, for where no value can be bound.
pub fn identifier(name: &str) -> Result<String> {
    if name.is_empty() || name.len() > LONGEST_NAME || name.contains('\0') {
        return Err(Error::invalid(format!(
            "a name in PostgreSQL has 1 to {LONGEST_NAME} bytes, and no NUL"
        )));
    }
    Ok(format!("\"{}\"", name.replace('"', "\"\"")))
}

/// Text in quotes, for where no value can be bound. It holds whatever `standard_conforming_strings` is.
pub fn literal(text: &str) -> Result<String> {
    if text.contains('\0') {
        return Err(Error::invalid("text in PostgreSQL holds no NUL"));
    }
    Ok(format!("E'{}'", text.replace('\\', "\\\\").replace('\'', "''")))
}
