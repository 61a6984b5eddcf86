//! How a random value is made.

use std::collections::BTreeMap;

use delonix_sdk::prelude::*;

const DIGITS: &str = "0123456789";
const LETTERS: &str = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ";

#[derive(Clone, Serialize, Deserialize, JsonSchema, Spec)]
#[serde(default)]
pub struct Recipe {
    /// The number of characters.
    #[schemars(range(min = 1, max = 4096))]
    length: u32,
    /// `alphanumeric`, `letters`, `digits`, `hex`, `base64url`, `ascii`, or the characters themselves.
    charset: String,
}

impl Default for Recipe {
    fn default() -> Self {
        Self { length: 32, charset: "alphanumeric".into() }
    }
}

impl Recipe {
    pub fn alphabet(&self) -> Result<Vec<char>> {
        let characters = match self.charset.as_str() {
            "alphanumeric" | "alnum" => [LETTERS, DIGITS].concat(),
            "letters" | "alpha" => LETTERS.into(),
            "digits" | "numeric" => DIGITS.into(),
            "hex" => [DIGITS, "abcdef"].concat(),
            "base64url" => [LETTERS, DIGITS, "-_"].concat(),
            "ascii" => ('!'..='~').collect(),
            own => own.into(),
        };
        let mut alphabet: Vec<char> = characters.chars().collect();
        alphabet.sort_unstable();
        alphabet.dedup();
        // A letter that repeats gives away a misspelt name, which would make a weak value.
        if alphabet.len() < 2 || alphabet.len() < characters.chars().count() {
            return Err(Error::invalid(format!("{:?} is no charset", self.charset)).help(
                "use alphanumeric, letters, digits, hex, base64url or ascii, or list at least two \
                 characters, each once",
            ));
        }
        Ok(alphabet)
    }

    pub fn make(&self) -> Result<String> {
        let alphabet = self.alphabet()?;
        // Sixty-four bits for each character leave no bias that could be measured.
        let pick = |bytes: &[u8; 8]| {
            alphabet[(u64::from_le_bytes(*bytes) % alphabet.len() as u64) as usize]
        };
        Ok(context::random(self.length * 8).as_chunks().0.iter().map(pick).collect())
    }
}

/// Notes which recipes the stored values are known to follow. After a change that was cut short,
/// nothing else tells whether a value is the old one or the new.
pub fn note(secret: &str, recipes: Option<&BTreeMap<String, Recipe>>) -> Result<()> {
    match recipes {
        Some(recipes) => records::put(secret, &serde_json::to_value(recipes)?.to_string()),
        None => records::remove(secret),
    }
}

pub fn noted(secret: &str) -> Result<Option<BTreeMap<String, Recipe>>> {
    // By way of `Value`, whose reader the component has already.
    let read = |json: String| serde_json::from_value(serde_json::from_str(&json)?);
    Ok(records::get(secret)?.map(read).transpose()?)
}
