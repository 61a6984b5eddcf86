//! `requires`: conditions that the inputs of a document or of an instance must meet.

use delonix_expr::{Resolved, settle};
use delonix_model::{Code, Diagnostic, Errors};
use serde_json::Value;

use crate::expand::Expander;
use crate::raw::{Premise, Raw};

impl Expander<'_> {
    /// Checks the list that stood at `at`, and gives the conditions that need more than is known.
    pub fn require(
        &self,
        list: &Value,
        each: Option<&Value>,
        raw: &Raw,
        at: &str,
    ) -> Result<Vec<Premise>, Errors> {
        let (mut premises, mut errors) = (Vec::new(), Errors::new());
        let bad = |at: &str| {
            let message = "`requires` is a list of maps, each with a `condition` and a `message`";
            Errors::from(Diagnostic::new(Code::BadValue, message).at(raw.origin.value(at)))
        };
        let items =
            if list.is_null() { &[][..] } else { list.as_array().ok_or_else(|| bad(at))? };
        for (index, item) in items.iter().enumerate() {
            let at = format!("{at}/{index}");
            let (Some(condition), Some(message), Some(2)) = (
                item.get("condition"),
                item["message"].as_str(),
                item.as_object().map(|it| it.len()),
            ) else {
                return Err(bad(&at));
            };
            let at = at + "/condition";
            let fault = |why: String| {
                Diagnostic::new(Code::BadValue, format!("`requires`: {why}"))
                    .at(raw.origin.value(&at))
            };
            let condition = self.condition(condition, raw).map_err(fault)?;
            // A message that cannot be filled in is said as it is written.
            let message = || {
                let resolve = &mut |it: &_, _: &str| self.resolve(it, each, raw);
                let filled = settle(
                    format!("${{\"\"}}{message}").into(),
                    raw.locals(each).roots(),
                    1 << 16,
                    resolve,
                );
                if let Ok(Resolved::Value(Value::String(text))) = filled {
                    text
                } else {
                    message.into()
                }
            };
            match self.evaluate(&condition, each, raw).map_err(|why| fault(why.to_string()))? {
                Resolved::Deferred(Value::String(text)) => {
                    premises.push(Premise { text, message: Some(message()) })
                }
                Resolved::Value(Value::Bool(true)) => {}
                _ => errors.push(Diagnostic::new(Code::Unmet, message()).at(raw.origin.value(&at))),
            }
        }
        if errors.is_empty() { Ok(premises) } else { Err(errors) }
    }
}
