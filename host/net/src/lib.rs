//! What every network client of the host shares: TLS, and OCI registries.

pub mod registry;
mod retry;
pub mod tls;

pub use self::retry::retry_after;
