use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Attributes, Entry};
use crate::{Change, Document, Error, Result, Spec, Target, files};

/// The fields `mode`, `owner` and `group`, to `#[serde(flatten)]` into a spec.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema, Spec)]
pub struct Permissions {
    /// The permission bits in octal, such as "0644". Left alone if unset.
    #[spec(hot)]
    #[schemars(pattern(r"^(0o|0)?[0-7]{3,4}$"))]
    pub mode: Option<String>,
    /// The owner's name or number. Left alone if unset.
    #[spec(hot)]
    pub owner: Option<String>,
    /// The group's name or number. Left alone if unset.
    #[spec(hot)]
    pub group: Option<String>,
}

impl Permissions {
    /// For `desired`: checks each known field against the grant, and gives the mode four digits.
    pub fn normalised<S>(&self, document: &Document<S>) -> Result<Self> {
        let known =
            |field, value: &Option<String>| value.clone().filter(|_| document.is_known(field));
        let Attributes { mode, uid, gid } = Self {
            mode: known("mode", &self.mode),
            owner: known("owner", &self.owner),
            group: known("group", &self.group),
        }
        .attributes()?;
        for (field, is_set, alone) in [
            ("mode", mode.is_some(), Attributes { mode, ..Attributes::KEEP }),
            ("owner", uid.is_some(), Attributes { uid, ..Attributes::KEEP }),
            ("group", gid.is_some(), Attributes { gid, ..Attributes::KEEP }),
        ] {
            if is_set {
                files::check_attributes(alone).map_err(|error| error.field(field))?;
            }
        }
        Ok(Self { mode: mode.map(spell_mode).or_else(|| self.mode.clone()), ..self.clone() })
    }

    /// For `actual`: what an entry has, with its owner and group in the wanted spelling where the
    /// numbers match.
    pub fn observed<S>(&self, target: &Target<S>, entry: &Entry) -> Self {
        let spell = |field, wanted: &Option<String>, number, look_up: fn(&str) -> Result<u32>| {
            let applied = target.applied.as_ref().and_then(|applied| applied.get(field)?.as_str());
            let name = wanted.as_deref().or(applied)?;
            // A name that no longer resolves is a difference, and must not block a removal.
            Some(if look_up(name).ok() == Some(number) { name.into() } else { number.to_string() })
        };
        Self {
            mode: Some(spell_mode(entry.mode)),
            owner: spell("owner", &self.owner, entry.uid, files::user_id),
            group: spell("group", &self.group, entry.gid, files::group_id),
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
    /// that was taken out goes back to `default_mode`, or to the host's own user or group.
    pub fn changes<S: Serialize>(
        &self,
        change: &Change<S>,
        default_mode: u32,
    ) -> Result<Attributes> {
        let wanted = self.attributes()?;
        let resets_ids = change.removed("owner") || change.removed("group");
        let own = if resets_ids { own_entry(&change.target.key.name)? } else { None };
        let pick = |field, wanted: Option<u32>, default| match wanted {
            None if change.removed(field) => default,
            _ => wanted.filter(|_| change.changed(field) || !change.target.ignores(field)),
        };
        Ok(Attributes {
            mode: pick("mode", wanted.mode, Some(default_mode)),
            uid: pick("owner", wanted.uid, own.as_ref().map(|own| own.uid)),
            gid: pick("group", wanted.gid, own.as_ref().map(|own| own.gid)),
        })
    }
}

/// No call tells who the host is, but a file that it has just made does.
fn own_entry(name: &str) -> Result<Option<Entry>> {
    let probe = format!("{}/.{name}", files::private_directory());
    files::write(&probe, "")?;
    let entry = files::stat(&probe)?;
    files::remove(&probe)?;
    Ok(entry)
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
