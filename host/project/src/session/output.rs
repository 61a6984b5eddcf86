//! Reading outputs from the state, for scripts.

use delonix_engine::StoredOutputs;
use delonix_expr::{Failure, Part, Segment, Template, follow};
use delonix_model::{Code, Diagnostic, Errors, HIDDEN, SECRET_ID, Secrets};
use delonix_state::Store;
use serde_json::Value;

use super::Session;

impl Session {
    /// `written` is `Kind/name`, for all its outputs, or `Kind/name.OUTPUT`. The values of a secret
    /// count among the outputs of the resource that stores it.
    pub async fn output(&mut self, written: &str, reveals: bool) -> Result<Value, Errors> {
        let (kind, rest) = written.split_once('/').unwrap_or((written, ""));
        let found = self.kinds.catalogue.find(kind).await?;
        let kind = found.as_ref().map_or(kind, |it| &it.facts().kind);
        let parts =
            Template::parse(&format!("${{ref.{kind}/{rest}}}"), &["ref"]).unwrap_or_default().parts;
        let Ok([Part::Reference(reference)]) = <[Part; 1]>::try_from(parts) else {
            return Err(Diagnostic::new(
                Code::Usage,
                format!("{written:?} is not Kind/name or Kind/name.OUTPUT"),
            )
            .into());
        };
        let read = move |store: &delonix_state::Sealed, stack: &str| {
            let missing = |why: Failure| Diagnostic::new(Code::NotFound, why.message);
            let stored = StoredOutputs::new(store.read(stack)?);
            let (key, record, path) = stored.find(&reference.path).map_err(missing)?;
            let (mut outputs, mut sensitive) =
                (record.outputs.open(), record.sensitive_outputs.to_vec());
            if let Some(name) = record.id.as_deref().and_then(|id| id.strip_prefix(SECRET_ID)) {
                let values = Secrets::get(store, name).map_err(|it| {
                    Diagnostic::from_fault(&key, it, Code::StateUnusable, "cannot be read")
                })?;
                for (name, value) in values.into_iter().flatten() {
                    sensitive.push(name.clone());
                    outputs.insert(name, value.into());
                }
            }
            // A secret's key may hold dots.
            let joined = [Segment::Field(
                reference
                    .fields()
                    .skip(reference.path.len() - path.len())
                    .collect::<Vec<_>>()
                    .join("."),
            )];
            let path = if matches!(&joined, [Segment::Field(name)] if name.contains('.') && outputs.contains_key(name))
            {
                &joined
            } else {
                path
            };
            for name in sensitive.into_iter().filter(|_| !reveals) {
                if matches!(path.first(), Some(Segment::Field(asked)) if *asked == name) {
                    let error =
                        Diagnostic::new(Code::NotRevealed, format!("{key}.{name} is sensitive"));
                    return Err(error.help("to print it, add `--reveal`"));
                }
                outputs.insert(name, HIDDEN.into());
            }
            let in_outputs =
                |why: Failure| missing(format!("among the outputs of {key}, {why}").into());
            follow(&outputs.into(), path).cloned().map_err(in_outputs)
        };
        let value = self.stack.with_store(read).await?;
        let scrubber = self.stack.scrubber();
        let hide = &mut |leaf: &mut Value| {
            if !reveals && scrubber.finds_in(leaf) {
                *leaf = HIDDEN.into()
            }
        };
        let mut shown = value.clone();
        delonix_model::each_leaf(&mut shown, hide);
        if shown != value && !value.is_object() {
            return Err(Diagnostic::new(Code::NotRevealed, format!("{written} is sensitive"))
                .help("to print it, add `--reveal`")
                .into());
        }
        Ok(shown)
    }
}
