//! Sensitive values, in a Secret beside whatever names them.
//!
//! Each value has a tag of its own. The one before stays too, so that whichever a status names
//! after a crash is there.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use serde_json::{Value, json};

use crate::api::{self, Collection, Result};

/// Marks the Secrets that no object may read.
pub const LABEL: &str = "delonix.io/state";

pub struct Vault {
    pub secrets: Collection,
    pub name: String,
}

pub fn decode(value: &Value) -> Option<String> {
    String::from_utf8(BASE64_STANDARD.decode(value.as_str()?).ok()?).ok()
}

pub fn encode(text: &str) -> Value {
    BASE64_STANDARD.encode(text).into()
}

impl Vault {
    /// `None` if someone has deleted it.
    pub async fn get(&self, tag: &str) -> Result<Option<String>> {
        Ok(self.secrets.get(&self.name).await?.and_then(|secret| decode(&secret["data"][tag])))
    }

    /// Gives the value's tag. `before` is the tag and the value that are named now.
    pub async fn put(
        &self,
        value: &str,
        before: Option<(&str, &str)>,
        owner: Option<Value>,
    ) -> Result<String> {
        if let Some((tag, _)) = before.filter(|it| it.1 == value) {
            return Ok(tag.into());
        }
        let tag = api::random_word()?;
        let data = Value::from_iter(
            before.into_iter().chain([(&*tag, value)]).map(|(tag, it)| (tag, encode(it))),
        );
        let metadata = json!({"name": self.name, "labels": {LABEL: "true"}, "ownerReferences": Vec::from_iter(owner)});
        let secret =
            json!({"apiVersion": "v1", "kind": "Secret", "metadata": metadata, "data": data});
        self.secrets.apply(api::MANAGER, &secret).await.map(|_| tag)
    }

    pub async fn remove(&self) -> Result<()> {
        self.secrets.delete(&self.name, None).await.map(drop)
    }
}
