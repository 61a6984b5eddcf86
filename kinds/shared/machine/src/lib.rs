//! What the Kinds that set a machine up have in common: their order, what they note so that a
//! removal can put things back, and how they follow other resources' changes.

#[cfg(target_arch = "wasm32")]
mod allocator;
mod before;
mod kept;
mod note;
pub mod order;
pub mod triggers;

use delonix_sdk::prelude::*;
use serde::de::DeserializeOwned;
use sha2::{Digest, Sha256};

pub use before::Before;
pub use kept::Kept;
pub use note::{Note, starts_afresh};

pub const PUT_BACK: &str = "it was there before, and is only put back as it was";

/// For `actual`: says what the removal of an adopted resource does.
fn stays<S: Serialize>(
    target: &Target<S>,
    found: Observed<S>,
    is_noted: impl FnOnce() -> Result<bool>,
) -> Result<Observed<S>> {
    Ok(match target.adopted {
        false => found,
        true if target.is_declared() || is_noted()? => found.stays(PUT_BACK),
        true => found.stays("it was there before, and stays as it is: no note says how it was"),
    })
}

pub fn digest_of(bytes: impl AsRef<[u8]>) -> String {
    let mut digits = [0; 64];
    _ = hex::encode_to_slice(Sha256::digest(bytes), &mut digits);
    ["sha256:", str::from_utf8(&digits).unwrap_or_default()].concat()
}

/// For an id, in place of text that is long or may be secret.
pub fn short_digest(text: &str) -> String {
    hex::encode(&Sha256::digest(text)[..10])
}

pub fn is_false(value: &bool) -> bool {
    !value
}

/// Fails unless `text` is one line.
pub fn check_line(field: &str, text: &str) -> Result<()> {
    match text.contains(['\n', '\r', '\0']) {
        true => Err(Error::invalid(format!("`{field}` must be one line")).field(field)),
        false => Ok(()),
    }
}

/// Fails unless the program is granted, and takes the file to check as `{path}`.
pub fn check_validator(program: &str) -> Result<()> {
    match delonix_sdk::programs::describe(program)
        .map_err(|error| error.field("validate"))?
        .parameters
        == ["path"]
    {
        true => Ok(()),
        false => Err(Error::invalid(format!(
            "the program {program} must have `{{path}}`, and no other parameter"
        ))
        .field("validate")),
    }
}

/// For what is written from a spec and never parsed: the wanted spec or the last applied one,
/// whichever `is_written`. If neither is, it has drifted.
pub fn recognise<S: Serialize + DeserializeOwned>(
    target: &Target<S>,
    is_written: impl Fn(&S) -> Result<bool>,
) -> Result<Observed<S>> {
    let wanted = fields_of(&target.spec)?;
    if is_written(&target.spec)? {
        return Ok(Observed::from_fields(wanted));
    }
    let applied = target.applied.clone().unwrap_or(wanted);
    let is_known = S::deserialize(Value::from(applied.clone()))
        .is_ok_and(|it| is_written(&it).unwrap_or(false));
    let found = Observed::from_fields(applied);
    let found = if target.interrupted { found.owner(&target.stack) } else { found };
    Ok(if is_known { found } else { found.drift("it is not as the manifest would write it") })
}

/// The fields of a spec that are set.
fn fields_of(spec: &impl Serialize) -> Result<Fields> {
    let mut fields: Fields = serde_json::from_value(serde_json::to_value(spec)?)?;
    fields.retain(|_, value| !value.is_null());
    Ok(fields)
}
