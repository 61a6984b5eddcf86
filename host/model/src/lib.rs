//! The values, errors and traits that the host's crates share. Nothing here does I/O.

mod code;
mod contract;
mod diagnostic;
mod digest;
mod effects;
mod facts;
mod fields;
mod key;
mod kind;
mod kind_handle;
mod metadata;
mod module;
mod operation;
mod packed;
mod policy;
mod range;
mod rare;
mod record;
mod redact;
mod schema;
mod scrubber;
mod secrecy;
mod selector;
mod services;
mod stock;
#[cfg(test)]
mod testing;
mod text;
mod time;
mod type_map;

pub use arcstr::ArcStr;
pub use smol_str::SmolStr;
pub use thin_vec::ThinVec;

pub use self::code::*;
pub use self::contract::*;
pub use self::diagnostic::*;
pub use self::digest::*;
pub use self::effects::*;
pub use self::facts::*;
pub use self::fields::*;
pub use self::key::*;
pub use self::kind::*;
pub use self::kind_handle::*;
pub use self::metadata::*;
pub use self::module::*;
pub use self::operation::*;
pub use self::packed::*;
pub use self::policy::*;
pub use self::range::*;
pub use self::rare::*;
pub use self::record::*;
pub use self::redact::*;
pub use self::schema::*;
pub use self::scrubber::*;
pub use self::secrecy::*;
pub use self::selector::*;
pub use self::services::*;
pub use self::stock::*;
pub use self::text::*;
pub use self::time::*;
pub use self::type_map::*;

/// Every lock of the host guards a value that is whole between statements, so poison means nothing.
pub fn locked<T>(mutex: &std::sync::Mutex<T>) -> std::sync::MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(std::sync::PoisonError::into_inner)
}
