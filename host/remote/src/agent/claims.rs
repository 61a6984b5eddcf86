//! Which state each stack's name belongs to on this machine.
//!
//! The Kinds' private directories, and the stamps on a node, go by that name alone.

use std::collections::BTreeMap;

use delonix_linux::{LinuxHost, notes};
use delonix_model::Fault;

const NOTE: &str = "controllers.json";

pub fn all(node: &LinuxHost) -> Result<BTreeMap<String, String>, Fault> {
    Ok(notes::read(&node.dir.join(NOTE))?.unwrap_or_default())
}

pub fn set(node: &LinuxHost, stack: &str, owner: Option<String>) -> Result<(), Fault> {
    let _turn = node.lock("controllers")?;
    let mut claims = all(node)?;
    claims.remove(stack);
    claims.extend(owner.map(|owner| (stack.into(), owner)));
    notes::write(&node.dir.join(NOTE), &claims)
}
