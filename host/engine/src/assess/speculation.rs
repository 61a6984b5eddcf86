//! A chain of references takes one call to a Kind for each link. So the rest of a long chain is
//! asked about at once, on the guess that each output is as the state remembers it. An answer is
//! used only if its document turns out exactly as guessed.

use std::collections::HashMap;

use delonix_expr::{Reference, Segment, follow};
use delonix_manifest::Declared;
use delonix_model::{Document, Packed, Wanted};

use super::fill::{Filled, Lookup};
use super::{Assessment, Stage};

/// The links that are followed one by one.
pub(super) const SHORT_CHAIN: usize = 8;

/// By item: the spec that was guessed, and what its Kind said of it.
#[derive(Default)]
pub(super) struct SpeculativeAnswers(HashMap<usize, (Packed, Wanted)>);

impl SpeculativeAnswers {
    pub fn take(&mut self, index: usize, document: &Document) -> Option<Wanted> {
        let (guessed, wanted) = self.0.remove(&index)?;
        (is_plain(document)
            && document.spec == guessed
            && !document.metadata.contains_key("private"))
        .then_some(wanted)
    }
}

fn is_plain(document: &Document) -> bool {
    document.unknown.is_empty() && document.sensitive.is_empty()
}

impl Assessment {
    pub(super) async fn foresee(&self) -> SpeculativeAnswers {
        let mut questions = Vec::new();
        for (index, item) in self.items.iter().enumerate() {
            if let (Some(declared), Stage::Listed) = (&item.declared, item.stage)
                && let Ok(Filled::Ready { document, .. }) =
                    self.fill(declared, |reference| self.guess(reference, declared))
                && is_plain(&document)
                && item.data_key.is_none()
            {
                questions.push((index, document));
            }
        }
        let answers = self.ask(questions, async |kind, batch| {
            let specs = Vec::from_iter(batch.iter().map(|document| document.spec.clone()));
            specs.into_iter().zip(kind.handle.desired(batch).await).collect()
        });
        let answers = answers.await.into_iter();
        SpeculativeAnswers(
            answers.filter_map(|(at, (spec, it))| Some((at, (spec, it.ok()?)))).collect(),
        )
    }

    fn guess(&self, reference: &Reference, user: &Declared) -> Result<Lookup, String> {
        let remembered = || {
            let (source, path) = self.source_of(reference, &user.key).ok()?;
            let (Segment::Field(name), rest) = path.split_first()? else { return None };
            let source = &self.items[source];
            let record = source.record.as_ref().filter(|it| it.sensitive_outputs.is_empty())?;
            let value = record.outputs.open().remove(name)?;
            let sensitive =
                source.is_sensitive_output(name, &value, &self.graph.stack.scope.scrubber);
            Some(Lookup::Known { value: follow(&value, rest).ok()?.clone(), sensitive })
        };
        match (reference.root == "ref").then(remembered).flatten() {
            Some(guess) => Ok(guess),
            None => self.look_up(reference, user),
        }
    }
}
