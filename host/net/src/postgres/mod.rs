//! Reaching a PostgreSQL server as libpq would: for the state, and for endpoints.

mod address;
mod cause;
mod parameters;
mod passfile;
mod tls;

pub use self::address::DatabaseAddress;
pub use self::cause::explain;
pub use self::parameters::without_password;
