//! The trial of one field.

use std::sync::Arc;

use delonix_model::{Fault, Fields, Kind, Marks, is_empty};
use serde::Serialize;
use serde_json::{Value, json};

use super::reading;
use super::specimen::Specimen;
use crate::samples::fits;
use crate::world::World;

/// Texts to try where a field's own examples are refused.
const USUAL: [[&str; 2]; 7] = [
    ["1h", "2h"],
    ["https://example.org/first", "https://example.org/second"],
    ["10.1.0.0/16", "10.2.0.0/16"],
    ["192.0.2.1", "192.0.2.2"],
    ["first@example.org", "second@example.org"],
    ["first.example.org", "second.example.org"],
    ["100", "200"],
];

#[derive(Serialize)]
pub struct Suggestion {
    /// `None` for a hint of the whole resource.
    pub field: Option<String>,
    pub hints: Fields,
    /// What was seen.
    pub reasons: Vec<String>,
}

pub struct FieldTrial<'a> {
    pub world: &'a World<'a>,
    pub kind: &'a Arc<Kind>,
    pub base: &'a Fields,
    pub field: &'a str,
    /// With those that are suggested.
    pub marks: Marks,
    /// What the server has where it was never set.
    pub default: Value,
    pub suggestion: Suggestion,
    /// An update that leaves it out erases it.
    pub is_erased: bool,
}

/// What the server did with a value that was written.
enum WriteResult {
    Kept,
    Refused(String),
    /// The server took it, and shows this.
    Lost(Value),
}

impl FieldTrial<'_> {
    fn hint(&mut self, key: &str, value: impl Into<Value>, reason: String) {
        self.suggestion.hints.insert(key.into(), value.into());
        self.suggestion.reasons.push(reason);
    }

    pub async fn run(&mut self) -> Result<(), Fault> {
        let candidates = self.candidates();
        let (mut worked, mut failure) = (None, None);
        for (at, values) in candidates.iter().enumerate() {
            let mut results = Vec::new();
            for value in values {
                results.push(self.try_value(value, self.marks.hot).await?);
                if !matches!(results.last(), Some(WriteResult::Kept)) {
                    break;
                }
            }
            match results.pop() {
                Some(WriteResult::Kept) => {
                    worked = Some((at, values));
                    break;
                }
                result => failure = failure.or(result.zip(values.get(results.len()).cloned())),
            }
        }
        match (worked, failure) {
            (Some((at, values)), failure) => {
                if let (true, Some((result, value))) = (at > 0, failure) {
                    self.hint("examples", values.clone(), result.words(&value));
                }
                self.try_spellings(values).await?;
                self.try_clearing(values).await
            }
            (None, Some((result, value))) => self.give_up(result, &value).await,
            (None, None) => Ok(()),
        }
    }

    /// Sets of values that might all work, its own examples first.
    fn candidates(&self) -> Vec<Vec<Value>> {
        let subject = self.world.subject;
        let mut own = Vec::from_iter(
            subject.samples.specs.iter().filter_map(|spec| spec.get(self.field)).cloned(),
        );
        own.dedup();
        let schema = &subject.schema.json()["properties"][self.field];
        let is_list = schema["type"] == "array";
        let values = schema.get("enum").or(schema["items"].get("enum")).and_then(Value::as_array);
        let others = match values {
            _ if schema.get("x-delonix-refers-to").is_some() || own.is_empty() => Vec::new(),
            Some(values) => Vec::from_iter(values.chunks(2).take(8).map(<[_]>::to_vec)),
            None if schema["type"] == "integer" => {
                vec![vec![json!(100), json!(200)], vec![json!(3600), json!(7200)]]
            }
            None => USUAL.iter().map(|pair| pair.map(Value::from).into()).collect(),
        };
        let shaped = |all: Vec<Value>| {
            Vec::from_iter(all.into_iter().map(|it| if is_list { json!([it]) } else { it }))
        };
        let is_valid = |value: &Value| fits(&subject.schema, &self.with(value).into());
        let others = others.into_iter().map(shaped).filter(|all| all.iter().all(is_valid));
        [own].into_iter().chain(others).filter(|all| !all.is_empty()).collect()
    }

    fn with(&self, value: &Value) -> Fields {
        self.base.clone().into_iter().chain([(self.field.into(), value.clone())]).collect()
    }

    /// By an update of a fresh object, or else by a create. An error is one that the value did not cause.
    async fn try_value(&mut self, value: &Value, by_update: bool) -> Result<WriteResult, Fault> {
        let (specimen, read) = match by_update {
            true => {
                let mut specimen = Specimen::make(self.kind, self.base).await?;
                self.world.site.take_answers();
                let read = specimen.write(self.field, Some(value)).await;
                (specimen, read)
            }
            false => match Specimen::make(self.kind, &self.with(value)).await {
                Ok(specimen) => {
                    self.world.site.take_answers();
                    let read = specimen
                        .read()
                        .await
                        .map(|mut all| all.remove(self.field).unwrap_or_default());
                    (specimen, read)
                }
                Err(fault) => return Ok(WriteResult::Refused(fault.message)),
            },
        };
        let answers = self.world.site.take_answers();
        specimen.remove().await;
        Ok(read.map_or_else(
            |fault| WriteResult::Refused(fault.message),
            |read| self.judge(value, read, &answers),
        ))
    }

    fn judge(&mut self, value: &Value, read: Value, answers: &[Value]) -> WriteResult {
        let seen = format!("{value} reads back as {read}");
        if reading::agrees(value, &read, &self.marks)
            || self.suggestion.hints.contains_key("readAs")
        {
        } else if reading::is_reordered(value, &read, &self.marks) {
            self.marks.set = true;
            self.hint("set", true, seen);
        } else if let Some(forms) = reading::forms(value, &read, &self.marks.normal) {
            self.hint(
                "normal",
                if let [only] = &forms[..] { json!(only) } else { json!(forms) },
                seen,
            );
            self.marks.others.iter_mut().for_each(|item| item.normal.clone_from(&forms));
            self.marks.normal = forms;
        } else if let Some(path) = reading::place(self.field, value, answers) {
            self.hint("readAs", path.clone(), format!("{value} shows at `{path}`"));
        } else if !self.marks.write_only {
            return WriteResult::Lost(read);
        }
        WriteResult::Kept
    }

    /// Finds a normal form that tidy examples do not show.
    async fn try_spellings(&mut self, values: &[Value]) -> Result<(), Fault> {
        let odd = match values {
            _ if self.marks.write_only || self.suggestion.hints.contains_key("readAs") => {
                Vec::new()
            }
            [Value::String(text), ..] => {
                vec![json!(text.to_uppercase()), json!(format!(" {text} "))]
            }
            [Value::Array(one), Value::Array(other)] => {
                vec![json!([&other[..], one].concat()), json!([&one[..], other].concat())]
            }
            _ => Vec::new(),
        };
        for value in odd.iter().filter(|it| !values.contains(it)) {
            if fits(&self.world.subject.schema, &self.with(value).into()) {
                self.try_value(value, self.marks.hot).await?;
            }
        }
        Ok(())
    }

    /// Once it is taken out of a manifest, it must be as if it had never been set.
    async fn try_clearing(&mut self, values: &[Value]) -> Result<(), Fault> {
        let is_due = self.marks.hot
            && !self.marks.write_only
            && !self.suggestion.hints.contains_key("readAs");
        let Some(value) = values
            .iter()
            .find(|it| !reading::agrees(it, &self.default, &self.marks))
            .filter(|_| is_due)
        else {
            return Ok(());
        };
        let mut specimen = Specimen::make(self.kind, self.base).await?;
        if !specimen.base.contains_key(self.field) {
            self.clear(&mut specimen, value).await;
        }
        specimen.remove().await;
        Ok(())
    }

    async fn clear(&mut self, specimen: &mut Specimen, value: &Value) {
        let (field, default, marks) = (self.field, self.default.clone(), self.marks.clone());
        let is_reset = |read: &Result<Value, Fault>| {
            read.as_ref().is_ok_and(|it| {
                is_empty(it) && is_empty(&default) || reading::agrees(&default, it, &marks)
            })
        };
        let any = self.base.iter().next();
        if specimen.write(field, Some(value)).await.is_ok()
            && let Some((other, same)) = any
        {
            specimen.disown(field);
            let is_sent = specimen.write(other, Some(same)).await.is_ok();
            self.is_erased = is_sent
                && is_reset(
                    &specimen.read().await.map(|mut all| all.remove(field).unwrap_or_default()),
                );
        }
        _ = specimen.write(field, Some(value)).await;
        if is_reset(&specimen.write(field, None).await) && specimen.hides(field).await {
            return;
        }
        let empties = [json!(null), json!(""), json!([]), json!({}), json!(false), json!(0)];
        let is_a_copy = default.as_str().is_some_and(|text| {
            self.base.values().any(|it| it.as_str().is_some_and(|it| text.contains(it)))
        });
        for clear in [default.clone()]
            .into_iter()
            .chain(empties.into_iter().filter(|_| is_empty(&default)))
            .filter(|_| !is_a_copy)
        {
            _ = specimen.write(field, Some(value)).await;
            if is_reset(&specimen.write(field, Some(&clear)).await) {
                return self.hint(
                    "clearWith",
                    clear,
                    format!("it is {default} where it was never set"),
                );
            }
        }
        self.hint(
            "omit",
            true,
            format!("nothing takes it back to {default}; to keep it, make it `required`"),
        );
    }

    async fn give_up(&mut self, result: WriteResult, value: &Value) -> Result<(), Fault> {
        let seen = result.words(value);
        if self.kind.requires(self.field) && matches!(result, WriteResult::Refused(_)) {
            self.hint("immutable", true, seen);
        } else if self.marks.hot && matches!(self.try_value(value, false).await?, WriteResult::Kept)
        {
            self.hint("immutable", true, format!("a create takes it, and in an update {seen}"));
        } else if matches!(result, WriteResult::Lost(Value::Null)) {
            self.hint("writeOnly", true, seen);
        } else {
            self.hint("omit", true, format!("{seen}; to keep it, give it `examples` that work"));
        }
        Ok(())
    }
}

impl WriteResult {
    fn words(&self, value: &Value) -> String {
        match self {
            Self::Kept => format!("{value} is kept"),
            Self::Refused(why) => format!("{value} is refused: {why}"),
            Self::Lost(read) => format!("{value} reads back as {read}"),
        }
    }
}
