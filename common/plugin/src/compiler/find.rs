//! Compiling a `find`.

use delonix_expr::{Segment, child_pointer};

use crate::call::{Call, Find, KeyPart, Next, Paging};
use crate::compiler::Compiler;
use crate::expr::{Expr, Root};
use crate::node::Located;

impl<'a> Compiler<'a> {
    pub(crate) fn find(&mut self, node: &Located<'a>) -> Option<Find> {
        let list = node.get("list").map(|it| self.read(&it, &["paginate"]));
        let get = node.get("get").map(|it| self.read(&it, &[]));
        if list.is_some() || node.get("filter").is_some() {
            node.need("list").and(node.get("id").or_else(|| node.need("match")));
        } else {
            node.need("get");
        }
        let entries = node.get("match").map(|it| it.entries()).unwrap_or_default();
        let key = entries.into_iter().map(|(path, value)| self.key_part(path, &value)).collect();
        let find = Find {
            filter: self.optional(node, "filter"),
            at: node.get("at").and_then(|it| self.fixed_path(&it)),
            absent: node
                .get("absent")
                .iter()
                .flat_map(Located::items)
                .filter_map(|it| it.count(400))
                .collect(),
            id: node.get("id").and_then(|it| it.text()).map(pointer),
            key,
            list: list.map_or(Some(None), |it| it.map(Some))?.map(paged),
            get: get.map_or(Some(None), |it| it.map(Some))?,
        };
        Some(find)
    }

    fn read(&mut self, node: &Located<'a>, more: &[&str]) -> Option<Call> {
        node.only("key", &[&["url", "auth", "query", "headers"], more].concat());
        Some(Call { is_judged: true, ..self.call(node)? })
    }

    /// A field is compared in its normal form.
    fn key_part(&mut self, path: &str, node: &Located<'a>) -> KeyPart {
        let value = self.expr(node);
        let field = match &value {
            Expr::Lookup(Root::Spec, path) => match &path[..] {
                [Segment::Field(name)] => self.fields.get(name),
                _ => None,
            },
            _ => None,
        };
        KeyPart {
            pointer: pointer(path),
            normal: field.map(|it| it.normal.clone()).unwrap_or_default(),
            value,
        }
    }
}

fn paged(list: Call) -> Call {
    let whole =
        Paging { next: Next::Nothing, items: None, total: None, total_header: None, most_pages: 1 };
    Call { paging: list.paging.or(Some(whole)), ..list }
}

/// From a path with dots, such as `site.id`. A single dot is the item itself.
fn pointer(path: &str) -> String {
    path.split('.')
        .filter(|key| !key.is_empty())
        .fold(String::new(), |above, key| child_pointer(&above, key))
}
