//! Fields that are kept for a whole run.

use arcstr::ArcStr;
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use serde_json::Value;

/// A spec, or outputs: a JSON object.
pub type Fields = serde_json::Map<String, Value>;

/// Fields as their JSON text, which takes a tenth of a map's memory and is what a Kind is sent.
/// Equal fields have equal text, and clones share it.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Packed(ArcStr);

impl Packed {
    /// The JSON reader stops at 128 levels, and a stored record adds a few.
    pub const MOST_LEVELS: usize = 120;

    /// For fields from outside. `None` if they are nested too deeply to be opened again.
    pub fn checked(fields: &Fields) -> Option<Self> {
        fn fits(value: &Value, levels: usize) -> bool {
            match value {
                Value::Array(items) => levels > 0 && items.iter().all(|it| fits(it, levels - 1)),
                Value::Object(map) => levels > 0 && map.values().all(|it| fits(it, levels - 1)),
                _ => true,
            }
        }
        fields.values().all(|it| fits(it, Self::MOST_LEVELS - 1)).then(|| fields.into())
    }

    /// From what [`Self::text`] gave.
    pub fn from_text(text: &str) -> Self {
        if text == "{}" { Self::default() } else { Self(text.into()) }
    }

    pub fn open(&self) -> Fields {
        serde_json::from_str(self.text()).unwrap_or_default()
    }

    pub fn to_value(&self) -> Value {
        self.open().into()
    }

    pub fn text(&self) -> &str {
        if self.is_empty() { "{}" } else { &self.0 }
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn edit(&mut self, change: impl FnOnce(&mut Fields)) {
        let mut fields = self.open();
        change(&mut fields);
        *self = fields.into();
    }

    /// Gives up its own copy of the text, if `twin` has the same.
    pub fn share_with(&mut self, twin: &Self) {
        if self == twin {
            self.clone_from(twin);
        }
    }
}

impl From<&Fields> for Packed {
    fn from(fields: &Fields) -> Self {
        match fields.is_empty() {
            true => Self::default(),
            false => Self(serde_json::to_string(fields).unwrap_or_default().into()),
        }
    }
}

impl From<Fields> for Packed {
    fn from(fields: Fields) -> Self {
        Self::from(&fields)
    }
}

impl Serialize for Packed {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.open().serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for Packed {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Self::checked(&Fields::deserialize(deserializer)?)
            .ok_or_else(|| serde::de::Error::custom("it is nested too deeply"))
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::testing::fields;
    use crate::{Intent, Record};

    #[test]
    fn fields_come_back_whole_and_are_equal_however_they_were_written() {
        let read = |text| serde_json::from_str::<Packed>(text).unwrap();
        let one = read(r#"{ "b": [0.1, 1e300, "\u00e9\n"], "a": { "y": null, "x": -1 } }"#);
        assert_eq!(one, read(r#"{"a":{"x":-1,"y":null},"b":[0.10,1.0e300,"é\n"]}"#));
        assert_eq!(one.to_value(), json!({"a": {"x": -1, "y": null}, "b": [0.1, 1e300, "é\n"]}));
        assert_eq!(read("{ }"), Packed::default());
    }

    #[test]
    fn the_deepest_fields_that_are_taken_can_be_stored_and_read_again() {
        let nested = |levels| fields((0..levels).fold(json!(1), |inner, _| json!({"a": inner})));
        assert_eq!(Packed::checked(&nested(Packed::MOST_LEVELS + 1)), None);
        let deepest = Packed::checked(&nested(Packed::MOST_LEVELS)).unwrap();
        assert_eq!(deepest.open(), nested(Packed::MOST_LEVELS));
        let record = Record { intent: Some(Intent::Create(deepest)), ..Record::default() };
        let stored = serde_json::to_string(&record).unwrap();
        assert_eq!(serde_json::from_str::<Record>(&stored).unwrap(), record);
    }
}
