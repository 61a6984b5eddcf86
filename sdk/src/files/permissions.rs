use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Attributes, Entry};
use crate::{Change, Dependency, Document, Error, Result, Spec, Target, files};

/// Stands for an account that does not exist yet.
const FUTURE_ACCOUNT: u32 = u32::MAX - 1;

/// The fields `mode`, `owner` and `group`, to `#[serde(flatten)]` into a spec.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema, Spec)]
pub struct Permissions {
    /// The permission bits in octal, such as "0644". Left alone if unset.
    #[spec(hot)]
    #[schemars(pattern(r"^(0o|0)?[0-7]{3,4}$"))]
    #[serde(skip_serializing_if = "Option::is_none")]
    pub mode: Option<String>,
    /// The owner's name or number. Left alone if unset.
    #[spec(hot)]
    #[serde(skip_serializing_if = "Option::is_none")]
    pub owner: Option<String>,
    /// The group's name or number. Left alone if unset.
    #[spec(hot)]
    #[serde(skip_serializing_if = "Option::is_none")]
    pub group: Option<String>,
}

impl Permissions {
    /// For `desired`: checks each known field against the grant, and gives the mode four digits.
    pub fn normalised<S>(&self, document: &Document<S>) -> Result<Self> {
        // One that is yet to be made is not the host's own, whatever its number will be.
        let number = |field, name: &Option<String>, look_up: fn(&str) -> Result<u32>| {
            let name = name.as_deref().filter(|_| document.is_known(field))?;
            Some(look_up(name).unwrap_or(FUTURE_ACCOUNT))
        };
        let mode = self.known_mode(document)?;
        let uid = number("owner", &self.owner, files::user_id);
        let gid = number("group", &self.group, files::group_id);
        for (field, is_set, alone) in [
            ("mode", mode.is_some(), Attributes { mode, ..Attributes::KEEP }),
            ("owner", uid.is_some(), Attributes { uid, ..Attributes::KEEP }),
            ("group", gid.is_some(), Attributes { gid, ..Attributes::KEEP }),
        ] {
            if is_set {
                files::check_attributes(alone).map_err(|error| error.field(field))?;
            }
        }
        Ok(self.with_mode(mode))
    }

    /// For `desired`: the documents that make its owner and its group. It is an error if the
    /// machine lacks one, and nothing will make it.
    pub fn accounts<S>(&self, document: &Document<S>) -> Vec<Dependency> {
        let need = |field, what, name: &Option<String>, look_up: fn(&str) -> Result<u32>| {
            let name = name.as_deref().filter(|_| document.is_known(field))?;
            Some(match look_up(name) {
                Ok(_) => Dependency::Claimant(format!("{what}:{name}")),
                // A new user brings a group of its name.
                Err(_) if self.owner.as_deref() == Some(name) => {
                    Dependency::Maker(format!("user:{name}"))
                }
                Err(_) => Dependency::Maker(format!("{what}:{name}")),
            })
        };
        let owner = need("owner", "user", &self.owner, files::user_id);
        owner.into_iter().chain(need("group", "group", &self.group, files::group_id)).collect()
    }

    /// As [`Self::normalised`], for a directory inside the Kind's private one, which needs no grant.
    pub fn respelt<S>(&self, document: &Document<S>) -> Result<Self> {
        let known =
            |field, name: &Option<String>| name.clone().filter(|_| document.is_known(field));
        let (owner, group) = (known("owner", &self.owner), known("group", &self.group));
        Self { mode: None, owner, group }.attributes()?;
        Ok(self.with_mode(self.known_mode(document)?))
    }

    fn with_mode(&self, mode: Option<u32>) -> Self {
        Self { mode: mode.map(spell_mode).or_else(|| self.mode.clone()), ..self.clone() }
    }

    fn known_mode<S>(&self, document: &Document<S>) -> Result<Option<u32>> {
        let mode = self.mode.as_deref().filter(|_| document.is_known("mode"));
        mode.map(parse_mode).transpose().map_err(|error| error.field("mode"))
    }

    /// For `actual`: what an entry has of the attributes that are set, with its owner and group in
    /// the wanted spelling where the numbers match.
    pub fn observed<S>(&self, target: &Target<S>, entry: &Entry) -> Self {
        let spell = |wanted: &Option<String>, number, look_up: fn(&str) -> Result<u32>| {
            let name = wanted.as_deref()?;
            // A name that no longer resolves is a difference, and must not block a removal.
            Some(if look_up(name).ok() == Some(number) { name.into() } else { number.to_string() })
        };
        let is_taken_out = self.mode.is_none() && target.was_applied("mode");
        Self {
            mode: (!is_taken_out).then(|| spell_mode(entry.mode)),
            owner: spell(&self.owner, entry.uid, files::user_id),
            group: spell(&self.group, entry.gid, files::group_id),
        }
    }

    /// For `converge`, on something new: every attribute that is set.
    pub fn attributes(&self) -> Result<Attributes> {
        let number = |field, text: &Option<String>, parse: fn(&str) -> Result<u32>| {
            text.as_deref().map(parse).transpose().map_err(|error| error.field(field))
        };
        Ok(Attributes {
            mode: number("mode", &self.mode, parse_mode)?,
            uid: number("owner", &self.owner, files::user_id)?,
            gid: number("group", &self.group, files::group_id)?,
        })
    }

    /// For `converge`, on something that exists: every attribute that is set and not ignored. One
    /// that was taken out stays as it is, since a default could open the file to others. So
    /// `_default_mode` has no effect.
    pub fn changes<S: Serialize>(
        &self,
        change: &Change<S>,
        _default_mode: u32,
    ) -> Result<Attributes> {
        let wanted = self.attributes()?;
        let pick = |field, wanted: Option<u32>| {
            wanted.filter(|_| change.changed(field) || !change.target.ignores(field))
        };
        Ok(Attributes {
            mode: pick("mode", wanted.mode),
            uid: pick("owner", wanted.uid),
            gid: pick("group", wanted.gid),
        })
    }
}

fn parse_mode(text: &str) -> Result<u32> {
    let digits = text.strip_prefix("0o").unwrap_or(text);
    let mode = u32::from_str_radix(digits, 8).ok();
    mode.filter(|&mode| mode <= 0o7777 && !digits.starts_with('+')).ok_or_else(|| {
        Error::invalid(format!("{text:?} is not a mode")).help("write it in octal, as in \"0644\"")
    })
}

fn spell_mode(mode: u32) -> String {
    format!("{:04o}", mode & 0o7777)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_mode_has_one_spelling() {
        for text in ["644", "0644", "0o644", "00644"] {
            assert_eq!(spell_mode(parse_mode(text).unwrap()), "0644");
        }
        for text in ["", "0o", "888", "+644", "17777", "rw-"] {
            assert!(parse_mode(text).is_err(), "{text}");
        }
    }
}
