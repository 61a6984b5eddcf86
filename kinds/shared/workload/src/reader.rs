//! Reading a spec that may still hold references, with errors that point at what was written.

use std::collections::BTreeMap;
use std::fmt::Display;
use std::str::FromStr;

use delonix_sdk::prelude::*;

/// The default reads a spec in its normal form, with every value known.
#[derive(Default)]
pub struct Reader {
    /// As `Document` has them, from the workload's own spec on.
    unknown: Vec<String>,
    sensitive: Vec<String>,
    pub metadata: Fields,
    /// Where a field of the normal form was written, if not under its own name.
    origins: BTreeMap<String, String>,
}

impl Reader {
    pub fn of<S>(document: &Document<S>) -> Self {
        Self::below(document, "")
    }

    /// For a spec that stands at a pointer in the document's.
    pub fn below<S>(document: &Document<S>, pointer: &str) -> Self {
        let inside = |all: &[String]| {
            all.iter().filter_map(|it| Some(it.strip_prefix(pointer)?.to_owned())).collect()
        };
        let (unknown, sensitive) = (inside(&document.unknown), inside(&document.sensitive));
        Self { unknown, sensitive, metadata: document.metadata.clone(), origins: BTreeMap::new() }
    }

    /// `field` is written `env/0/value`.
    pub fn is_sensitive(&self, field: &str) -> bool {
        let field = format!("/{field}/");
        self.sensitive
            .iter()
            .map(|it| format!("{it}/"))
            .any(|it| field.starts_with(it.as_str()) || it.starts_with(field.as_str()))
    }

    /// Any other field may end up in an id, an output or a rule. `may_hold` gets a pointer's steps.
    pub fn refuse_stray_secrets(&self, may_hold: impl Fn(&[&str]) -> bool) -> Result<()> {
        for pointer in &self.sensitive {
            let steps: Vec<_> = pointer.split('/').skip(1).collect();
            if !matches!(steps[..], ["secretEnv" | "reloadOn", ..]) && !may_hold(&steps) {
                let field = steps.join(".");
                // The host overlooks `invalid` in a value that is not known yet, and this holds anyway.
                let refusal =
                    if self.unknown.contains(pointer) { Error::conflict } else { Error::invalid };
                return Err(refusal(format!("`{field}` cannot hold a sensitive value"))
                    .field(field)
                    .help("give it to the container in `env`"));
            }
        }
        Ok(())
    }

    pub fn moved(&mut self, field: &str, from: String) {
        self.origins.insert(field.into(), from);
    }

    /// A field of the normal form, such as `ports[0]`, as the document has it.
    pub fn origin(&self, field: &str) -> String {
        let (name, rest) = field.split_at(field.find(['.', '[']).unwrap_or(field.len()));
        format!("{}{rest}", self.origins.get(name).map_or(name, String::as_str))
    }

    /// Whether a text stands in for a value that is known only after apply.
    pub fn is_gap(&self, text: &str) -> bool {
        !self.unknown.is_empty() && text.contains("${")
    }

    /// `None` for a value that is not known yet.
    pub fn read<T>(
        &self,
        field: &str,
        text: &str,
        parse: impl FnOnce(&str) -> Result<T>,
    ) -> Result<Option<T>> {
        let parsed = (!self.is_gap(text)).then(|| parse(text)).transpose();
        parsed.map_err(|error| error.field(self.origin(field)))
    }

    pub fn optional<T>(
        &self,
        field: &str,
        text: &Option<String>,
        parse: impl FnOnce(&str) -> Result<T>,
    ) -> Result<Option<T>> {
        text.as_ref().map_or(Ok(None), |text| self.read(field, text, parse))
    }

    /// Leaves out the values that are not known yet.
    pub fn list<T>(
        &self,
        field: &str,
        texts: &[String],
        parse: impl Fn(&str) -> Result<T>,
    ) -> Result<Vec<T>> {
        let read = |(at, text): (_, &String)| self.read(&format!("{field}[{at}]"), text, &parse);
        texts.iter().enumerate().map(read).filter_map(Result::transpose).collect()
    }

    /// Gives a value the one spelling that its type has for it.
    pub fn respell<T: FromStr<Err = Error> + Display>(
        &self,
        field: &str,
        text: &mut String,
    ) -> Result<()> {
        if let Some(value) = self.read(field, text, T::from_str)? {
            *text = value.to_string();
        }
        Ok(())
    }
}

pub fn is_empty(value: &Value) -> bool {
    match value {
        Value::String(text) => text.is_empty(),
        Value::Array(items) => items.is_empty(),
        Value::Object(fields) => fields.values().all(is_empty),
        other => other.is_null() || other == false,
    }
}

pub fn not_built(field: &str) -> Error {
    Error::invalid(format!("`{field}` is not built yet")).field(field).help("take it out")
}

/// Refuses all of these fields at once, if there are any.
pub fn refuse_unbuilt(fields: &[String]) -> Result<()> {
    match fields {
        [] => Ok(()),
        [field] => Err(not_built(field)),
        [first, ..] => Err(Error::invalid(format!("`{}` are not built yet", fields.join("`, `")))
            .field(first)
            .help("take them out")),
    }
}
