//! Reading a spec that may still hold references, with errors that point at what was written.

use std::collections::BTreeMap;
use std::fmt::Display;
use std::str::FromStr;

use delonix_sdk::prelude::*;

/// The default reads a spec in its normal form, with every value known.
#[derive(Default)]
pub struct Reader {
    has_gaps: bool,
    /// Where a field of the normal form was written, if not under its own name.
    origins: BTreeMap<String, String>,
}

impl Reader {
    pub fn of<S>(document: &Document<S>) -> Self {
        Self { has_gaps: !document.unknown.is_empty(), origins: BTreeMap::new() }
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
        self.has_gaps && text.contains("${")
    }

    /// `None` for a gap.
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

    /// Leaves the gaps out.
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

/// Takes out fields that are not carried out, and refuses one that says anything.
pub fn refuse_unbuilt<const N: usize>(
    parent: &str,
    fields: [(&str, &mut Option<Value>); N],
) -> Result<()> {
    for (name, value) in fields {
        if value.take().is_some_and(|value| !is_empty(&value)) {
            return Err(not_built(&format!("{parent}{name}")));
        }
    }
    Ok(())
}

/// Any other field may end up in an id, an output or a rule. `may_hold` gets a pointer's steps.
pub fn refuse_stray_secrets<S>(
    document: &Document<S>,
    may_hold: impl Fn(&[&str]) -> bool,
) -> Result<()> {
    for pointer in &document.sensitive {
        let steps: Vec<_> = pointer.split('/').skip(1).collect();
        if !matches!(steps[..], ["secretEnv" | "reloadOn", ..]) && !may_hold(&steps) {
            let field = steps.join(".");
            // The host overlooks `invalid` in a value that is not known yet, and this holds anyway.
            let is_known = !document.unknown.contains(pointer);
            let refusal = if is_known { Error::invalid } else { Error::conflict };
            return Err(refusal(format!("`{field}` cannot hold a sensitive value"))
                .field(field)
                .help("give it to the container in `env`"));
        }
    }
    Ok(())
}
