//! Tying a document to a resource that exists.

use delonix_model::{ArcStr, Code, Diagnostic, Key, Record, Remedy, take_out};
use delonix_plan::Action;

use super::Assessment;

impl Assessment {
    /// Has the item looked for under `id`, which may lack its type. Call it before the Kinds are asked.
    pub(super) fn suppose(&mut self, index: usize, id: &str) -> Result<(), Diagnostic> {
        let item = &self.items[index];
        if item.declared.is_none() {
            return Err(item.error(Code::Usage, "is not declared; write its document first"));
        } else if item.is_lookup() {
            return Err(
                item.error(Code::Usage, "is only read; take `lifecycle.observe` out to own it")
            );
        } else if let Some(Record { id: Some(held), intent: None, .. }) = item.record.as_deref() {
            let error = item.error(Code::Conflict, format!("is tied to {held} already"));
            return Err(error.advise(
                Remedy::Forget,
                format!("to tie it to another, `forget {}` first", item.key),
            ));
        }
        self.remember(index, None);
        self.imported = Some((index, id.into()));
        Ok(())
    }

    /// The record that ties the item to what was found. Its applied fields are those found, so
    /// that the next plan shows how the document differs.
    pub(super) async fn imported_record(&mut self) -> Result<Option<(Key, Record)>, Diagnostic> {
        let Some((index, written)) = self.imported.take() else { return Ok(None) };
        let item = &self.items[index];
        let own_type =
            item.wanted.id.as_ref().and_then(|id| Some(id.split_once(':')?.0.to_owned()));
        let own_type = own_type.unwrap_or_else(|| item.key.kind.to_lowercase());
        let is_typed = written
            .split_once(':')
            .is_some_and(|(start, _)| start == own_type || item.wanted.id.is_none());
        let id = ArcStr::from(if is_typed { written } else { format!("{own_type}:{written}") });
        if let Some(wanted) = item.wanted.id.as_ref().filter(|wanted| **wanted != id) {
            return Err(item.error(Code::Usage, format!("describes {wanted}, not {id}")));
        } else if let Some(holder) = self.holder(index, &id) {
            return Err(item.error(Code::Conflict, format!("cannot have {id}: {holder} owns it")));
        }

        (self.items[index].observed, self.items[index].problem) = (None, None);
        let supposed = Record { id: Some(id.clone()), adopted: true, ..self.settled_record(index) };
        self.remember(index, Some(supposed));
        self.observe(&[index]).await;
        let item = &self.items[index];
        match (&item.problem, &item.observed, item.verdict.action) {
            (Some(problem), ..) => {
                Err(Diagnostic { help: None, remedy: None, ..(**problem).clone() })
            }
            (_, None, _) => Err(item.error(
                Code::Unobservable,
                format!("cannot be tied to {id}, which does not exist"),
            )),
            (.., Action::Conflict) => Err(item.error(Code::Conflict, item.verdict.explanation())),
            (_, Some(found), _) => {
                let (mut applied, wanted) = (found.fields.open(), item.wanted.fields.open());
                // What the document does not mention was never ours to take away.
                applied.retain(|field, _| wanted.contains_key(field));
                found.remarks.private.iter().for_each(|field| _ = take_out(&mut applied, field));
                for (field, value) in applied.iter_mut().filter(|(_, value)| value.is_object()) {
                    value.clone_from(&wanted[field]);
                }
                let marks = item.kind.as_ref().map(|kind| kind.schema.marks());
                let locates = |field: &String| marks.is_some_and(|marks| !marks.child(field).hot);
                for (field, value) in wanted.iter().filter(|(field, _)| locates(field)) {
                    applied.entry(field).or_insert_with(|| value.clone());
                }
                let key = item.key.clone();
                let record = Record { applied: Some(applied.into()), ..self.settled_record(index) };
                self.remember(index, Some(record.clone()));
                self.decide(index);
                Ok(Some((key, record)))
            }
        }
    }
}
