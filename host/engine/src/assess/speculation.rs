//! A chain of references takes one call to a Kind for each link. So the rest of a long chain is
//! asked about at once, on the guess that each output is as the state remembers it. An answer is
//! used only if its document turns out exactly as guessed.

use std::collections::HashMap;

use delonix_expr::{Segment, follow};
use delonix_model::{Document, Packed, Wanted};

use super::resolve::{Lookup, Resolver};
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
            let mut resolver = Resolver::new(self, item.declared.as_ref());
            resolver.guesses = true;
            if let (Some(declared), Stage::Listed) = (&item.declared, item.stage)
                && let Ok(Some(document)) = self.fill(declared, &mut resolver)
                && is_plain(&document)
                && item.rare.data_key.is_none()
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

    /// An output as the state remembers it.
    pub(super) fn guess(&self, source: usize, path: &[Segment]) -> Option<Lookup> {
        let (Segment::Field(name), rest) = path.split_first()? else { return None };
        let source = &self.items[source];
        let record = source.record.as_ref().filter(|it| it.sensitive_outputs.is_empty())?;
        let value = record.outputs.open().remove(name)?;
        let sensitive = source.is_sensitive_output(name, &value, &self.graph.stack.scope.scrubber);
        Some(Lookup::Known { value: follow(&value, rest).ok()?.clone(), sensitive })
    }
}
