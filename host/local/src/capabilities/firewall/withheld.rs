//! The addresses of the pods that are to be sent nothing new, a file for each pod. The firewall's
//! rules and the name servers' lists are made with them in view.

use std::net::Ipv4Addr;
use std::path::PathBuf;

use delonix_linux::{LinuxHost, notes};
use delonix_model::Fault;

use super::tag::Tag;

const FOLDER: &str = "withheld";

#[derive(Default)]
pub struct Withheld(Vec<(Tag, Vec<Ipv4Addr>)>);

impl Withheld {
    pub fn read(node: &LinuxHost) -> Result<Self, Fault> {
        let mut all = Vec::new();
        for file in notes::list(&node.dir.join(FOLDER))? {
            if let Some(tag) = file.file_name().and_then(|name| Tag::of(name.to_str()?)) {
                all.extend(notes::read(&file)?.map(|addresses| (tag, addresses)));
            }
        }
        Ok(Self(all))
    }

    /// A pod's address is its Kind's word, so it counts only in its own stack.
    pub fn beside(&self, tag: &Tag) -> Vec<Ipv4Addr> {
        let near = self.0.iter().filter(|(pod, _)| pod.shares_stack_with(tag));
        near.flat_map(|(_, addresses)| addresses).copied().collect()
    }
}

fn path(node: &LinuxHost, pod: &Tag) -> PathBuf {
    node.dir.join(FOLDER).join(pod.to_string())
}

/// True if that is a change. Its callers must take turns.
pub fn set(node: &LinuxHost, pod: &Tag, addresses: &[Ipv4Addr]) -> Result<bool, Fault> {
    let path = path(node, pod);
    if notes::read::<Vec<Ipv4Addr>>(&path)?.unwrap_or_default() == addresses {
        return Ok(false);
    }
    if addresses.is_empty() {
        notes::erase(&path)?;
        _ = std::fs::remove_dir(node.dir.join(FOLDER));
    } else {
        node.folder(FOLDER)?;
        notes::write(&path, &addresses)?;
    }
    Ok(true)
}
