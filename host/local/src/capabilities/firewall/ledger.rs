//! The sets as they were last written, a file each, from which the kernel's can be put back.

use std::path::PathBuf;

use delonix_linux::{LinuxHost, notes};
use delonix_model::Fault;
use serde::{Deserialize, Serialize};

use super::rule::Rule;
use super::ruleset::WantedRules;
use super::tag::Tag;
use super::translate;
use super::withheld::Withheld;

const FOLDER: &str = "firewall";

#[derive(Clone, Debug, PartialEq, Deserialize, Serialize)]
pub struct NotedRules {
    /// The stack, Kind and name, for people.
    pub label: String,
    /// Where its project was.
    pub project: String,
    pub rules: Vec<Rule>,
    pub memo: String,
}

impl NotedRules {
    pub fn wanted(&self, tag: &Tag, withheld: &Withheld) -> WantedRules {
        WantedRules {
            comment: tag.comment(&self.label),
            lines: translate::lines(tag, &self.rules, &withheld.beside(tag)),
        }
    }
}

fn path(node: &LinuxHost, tag: &Tag) -> PathBuf {
    node.dir.join(FOLDER).join(format!("{tag}.json"))
}

pub fn read(node: &LinuxHost, tag: &Tag) -> Result<Option<NotedRules>, Fault> {
    notes::read(&path(node, tag)).map_err(|fault| {
        fault.with_help("if it is damaged, delete that file, and apply its stack again")
    })
}

pub fn tags(node: &LinuxHost) -> Result<Vec<Tag>, Fault> {
    let tag = |file: &PathBuf| Tag::of(file.file_name()?.to_str()?.strip_suffix(".json")?);
    Ok(notes::list(&node.dir.join(FOLDER))?.iter().filter_map(tag).collect())
}

/// Durable when it returns. Deletes the entry for `None`.
pub fn write(node: &LinuxHost, tag: &Tag, entry: Option<&NotedRules>) -> Result<(), Fault> {
    node.folder(FOLDER)?;
    let Some(entry) = entry else { return notes::erase(&path(node, tag)) };
    notes::write(&path(node, tag), entry)
}
