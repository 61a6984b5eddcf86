//! What a document asks for: its defaults, its id and its dependencies.

use std::sync::OnceLock;

use delonix_plugin::{After, Definition, Expr, Id, Root, Segment, Values};
use delonix_sdk::__private::Origin;
use delonix_sdk::prelude::*;

use crate::AnySpec;
use crate::run::{endpoints, full_id, in_normal_form};

struct Declared<'a> {
    document: &'a Document<AnySpec>,
    /// In its normal form, so that two spellings of a name give one id.
    spec: Value,
    own: Value,
}

impl Values for Declared<'_> {
    fn root(&self, root: Root) -> Option<&Value> {
        match root {
            Root::Spec => Some(&self.spec),
            Root::Own => Some(&self.own),
            _ => None,
        }
    }
}

pub fn wanted(definition: &Definition, mut document: Document<AnySpec>) -> Result<Wanted<AnySpec>> {
    // A missing grant is found before anything is applied.
    endpoints(definition)?;
    definition.spec.fill(&mut document.spec.0);
    let own = json!({ "name": document.key.name, "namespace": document.key.namespace });
    let spec = document.spec.0.as_object().map(|it| in_normal_form(definition, it)).into();
    let declared = Declared { document: &document, spec, own };

    let after = definition.after.iter().filter_map(|after| declared.dependency(after).transpose());
    let wanted = Wanted::new(&document.spec).after(after.collect::<Result<Vec<_>>>()?);
    let wanted = definition.after.iter().fold(wanted, |wanted, after| match after {
        After::Every(kind) => wanted.after_every(kind),
        _ => wanted,
    });
    Ok(match declared.id(definition)? {
        Some(id) => wanted.id(id),
        None => wanted,
    })
}

impl Declared<'_> {
    fn id(&self, definition: &Definition) -> Result<Option<String>> {
        static SCHEMA: OnceLock<Value> = OnceLock::new();
        let (kind, Document { key, unknown, sensitive, .. }) =
            (&definition.header.kind, self.document);
        Ok(match &definition.id {
            Id::Assigned => None,
            Id::Declared(id) => self.text(id)?.map(|id| full_id(kind, &id)),
            Id::Derived => {
                let (key, unknown, sensitive) = (key.clone(), unknown.clone(), sensitive.clone());
                let schema = SCHEMA.get_or_init(|| definition.schema());
                let origin = Origin { key, unknown, sensitive };
                self.spec.as_object().and_then(|fields| origin.id_by_fields(kind, schema, fields))
            }
        })
    }

    fn dependency(&self, after: &After) -> Result<Option<Dependency>> {
        Ok(match after {
            After::Every(_) => None,
            After::Id(kind, id) => {
                self.text(id)?.map(|id| Dependency::Claimant(full_id(kind, &id)))
            }
            After::Name(kind, name) => {
                self.text(name)?.map(|name| Dependency::OneOf(vec![Key::new(kind, name)]))
            }
        })
    }

    /// `None` while a field that it rests on is unset or not known.
    fn text(&self, expr: &Expr) -> Result<Option<String>> {
        for lookup in expr.lookups() {
            let (Root::Spec, [Segment::Field(field), ..]) = lookup else { continue };
            if self.document.is_sensitive(field) {
                return Err(
                    Error::invalid("a secret cannot say which resource is meant").field(field)
                );
            }
            if !self.document.is_known(field) {
                return Ok(None);
            }
        }
        expr.text("id", self).map_err(Error::invalid)
    }
}
