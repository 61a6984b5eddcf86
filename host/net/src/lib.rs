//! What every network client of the host shares: TLS, OCI registries and PostgreSQL.

pub mod postgres;
pub mod registry;
mod retry;
pub mod tls;

pub use self::retry::retry_after;
