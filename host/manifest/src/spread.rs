//! The copy of a document for each machine that it names.

use std::collections::BTreeMap;

use delonix_expr::Output;
use delonix_model::{Code, Diagnostic, Errors};

use crate::expand::Expander;
use crate::machines::NO_MACHINES;
use crate::raw::Raw;

impl Expander<'_> {
    /// For a document with `machines`: its copies, which no longer have that.
    pub fn spread(&self, raw: &Raw) -> Result<Vec<Raw>, Errors> {
        let at = "/metadata/machines";
        let bad = |problem: String| {
            Errors::from(Diagnostic::new(Code::BadValue, problem).at(raw.origin.value(at)))
        };
        let machines = raw.machines.as_ref().ok_or_else(|| bad(NO_MACHINES.into()))?;
        if let Some(machine) = &raw.machine {
            return Err(bad(format!("it is part of what is on {} already", machine.name)));
        }
        let mut body = raw.body();
        let metadata = body["metadata"].as_object_mut();
        let mut written = metadata.and_then(|it| it.remove("machines")).unwrap_or_default();
        self.fill(&mut written, None, raw, at, Output::Text)?;
        let mut meant = BTreeMap::new();
        let items = written.as_array().map_or(std::slice::from_ref(&written), Vec::as_slice);
        let is_exclusion = |it: &&str| items.len() > 1 && it.starts_with('!') && !it.contains(',');
        if let Some(text) = items.iter().filter_map(|it| it.as_str()).find(is_exclusion) {
            return Err(bad(format!(
                "a list adds machines, so `{text}` takes none out; write one selector, such as `web,{text}`"
            )));
        }
        for item in items {
            let text = item.as_str().ok_or("`machines` is a selector, or a list of names".into());
            let selected = text.and_then(|it| machines.select(it)).map_err(bad)?;
            meant.extend(selected.into_iter().map(|it| (&it.name, it)));
        }
        let plain = Raw { body: body.as_object().map(Into::into), spreads: false, ..raw.clone() };
        Ok(meant
            .into_values()
            .map(|it| Raw { machine: Some(it.clone()), ..plain.clone() })
            .collect())
    }
}
