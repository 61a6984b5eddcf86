use crate::{Fields, Result, json};

/// What the host remembers of a resource, as [`Kind::upgrade`](crate::Kind::upgrade) is given it.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Stored {
    /// Its physical identity.
    pub id: Option<String>,
    /// The fields that were last applied, under the names that they had then.
    pub applied: Fields,
    /// Its outputs.
    pub outputs: Fields,
}

impl Stored {
    #[doc(hidden)]
    pub fn from_wire(text: &str) -> Result<Self> {
        let stored = json::parse(text)?;
        let object = |name| stored[name].as_object().cloned().unwrap_or_default();
        let id = stored["id"].as_str().map(Into::into);
        Ok(Self { id, applied: object("applied"), outputs: object("outputs") })
    }

    #[doc(hidden)]
    pub fn into_wire(self) -> String {
        let mut stored = Fields::new();
        stored.insert("id".into(), self.id.into());
        stored.insert("applied".into(), self.applied.into());
        stored.insert("outputs".into(), self.outputs.into());
        json::text(stored)
    }
}
