//! Copying a stack from one state to another.

use std::collections::HashMap;

use delonix_model::{Code, Diagnostic, Key, Record};

use super::{Location, Result, Snapshot, lock_after_passes, sealed};
use crate::store::Portable;

pub struct Copied {
    pub resources: usize,
    /// Whether the copy needs the source's key.
    pub is_sealed: bool,
}

/// All or nothing. The source stays as it is, and no key is needed.
pub fn copy(stack: &str, from: &Location, to: &Location) -> Result<Copied> {
    let (source, destination) = (from.open(), to.open());
    let look = || {
        let (Snapshot { records, .. }, entries) = (source.read(stack)?, source.entries(stack)?);
        if records.is_empty() && entries.is_empty() {
            let message = format!("{} has no stack `{stack}`", from.name());
            return Err(
                Diagnostic::new(Code::NotFound, message).help("--stack names the one to copy")
            );
        }
        check_room(&*destination, &to.name(), stack, &records)?;
        Ok((records, entries))
    };
    // A lock creates its state, so what can be refused without one is.
    look()?;
    lock_after_passes(&*source, stack)?;
    lock_after_passes(&*destination, stack)?;
    let (records, entries) = look()?;

    let records = Vec::from_iter(records.into_iter().map(|(key, record)| (key, Some(*record))));
    destination.fill(stack, &records, &entries)?;
    let is_sealed = entries.iter().any(sealed::is_fingerprint);
    Ok(Copied { resources: records.len(), is_sealed })
}

fn check_room(
    store: &dyn Portable,
    name: &str,
    stack: &str,
    ours: &[(Key, Box<Record>)],
) -> Result<()> {
    let Snapshot { records, claims } = store.read(stack)?;
    if !records.is_empty() || !store.entries(stack)?.is_empty() {
        let message = format!("{name} has the stack `{stack}` already");
        return Err(Diagnostic::new(Code::Conflict, message)
            .help("nothing was copied; use that state as it is, or copy to another"));
    }
    let held: HashMap<_, _> = claims.iter().map(|it| ((&it.scope, &it.id), &it.stack)).collect();
    for (key, record) in ours.iter().filter(|(_, record)| !record.in_stack) {
        if let Some(other) = record.id.as_ref().and_then(|id| held.get(&(&record.scope, id))) {
            let problem = format!("has an id that the stack `{other}` holds in {name}");
            return Err(Diagnostic::about(key, Code::Conflict, problem)
                .help("nothing was copied; `forget` it in one of the two stacks"));
        }
    }
    Ok(())
}
