//! What all the `observe` steps together say of a Kind's id and outputs.

use std::collections::BTreeSet;

use delonix_expr::Segment;

use crate::compiler::Compiler;
use crate::expr::{Expr, Root, entries, keys};
use crate::field::Field;
use crate::pipeline::Id;

impl Compiler<'_> {
    pub(crate) fn id(&self) -> Id {
        let ids: Vec<_> = self.observes.iter().filter(|(it, _)| it.id != Expr::Unset).collect();
        let mut is_declared = true;
        for (observe, node) in &ids {
            for (root, path) in observe.id.lookups() {
                let [Segment::Field(name), ..] = path else {
                    is_declared = false;
                    continue;
                };
                let field = self.fields.get(name).filter(|_| root == Root::Spec);
                if field.is_some_and(|it| it.holds_sensitive() || !it.holds_immutable()) {
                    let message =
                        format!("an id cannot hold `{name}`, which is sensitive or may change");
                    let help = "make it of fields that are marked `immutable: true`";
                    node.key_error("id", message, Some(help.into()));
                }
                is_declared &= field.is_some() || root == Root::Own && name == "name";
            }
        }
        match ids.first() {
            None => Id::Derived,
            Some((first, _)) if is_declared && ids.iter().all(|(it, _)| it.id == first.id) => {
                Id::Declared(first.id.clone())
            }
            Some(_) => Id::Assigned,
        }
    }

    pub(crate) fn outputs(&self) -> BTreeSet<String> {
        let all: BTreeSet<_> = self.observes.iter().flat_map(|(it, _)| keys(&it.outputs)).collect();
        for (name, node) in self.used_outputs.iter().filter(|it| !all.contains(it.0.as_str())) {
            node.unknown::<()>("output", name, all.iter().copied());
        }
        all.into_iter().map(Into::into).collect()
    }

    pub(crate) fn sensitive_outputs(&self) -> BTreeSet<String> {
        let is_sensitive = |lookup: &(Root, &[Segment])| match lookup {
            (Root::Spec, [Segment::Field(name), ..]) => {
                self.fields.get(name).is_some_and(Field::holds_sensitive)
            }
            _ => false,
        };
        let outputs = self.observes.iter().flat_map(|(it, _)| entries(&it.outputs));
        outputs
            .filter(|(_, value)| value.lookups().iter().any(is_sensitive))
            .map(|it| it.0.clone())
            .collect()
    }
}
