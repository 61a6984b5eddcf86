//! The file of a module: a Kind that is made of other Kinds.

use serde_json::Value;

use crate::compiler::check_field;
use crate::expr::Expr;
use crate::field::{self, Field, FieldShape, Fields};
use crate::header::PluginHeader;
use crate::node::{Located, Log, Mistake};
use crate::schema;

const SECTIONS: [&str; 5] = ["plugin", "spec", "requires", "resources", "outputs"];
const OWN: [&str; 3] = ["name", "namespace", "prefix"];

/// What a module says of itself. Its members are checked as documents, for each instance.
pub struct ModuleDefinition {
    pub header: PluginHeader,
    pub(crate) spec: Field,
    /// The Kinds of its members, as it writes them.
    pub kinds: Vec<String>,
    pub outputs: Vec<String>,
}

impl ModuleDefinition {
    pub(crate) fn salvage(file: &Value) -> (Self, Vec<Mistake>) {
        let log = Log::default();
        let root = Located::root(file, 0, &log);
        let plugin = root.only("section of a module", &SECTIONS).need("plugin");
        let header = plugin.as_ref().map(PluginHeader::read).unwrap_or_default();
        for key in ["auth", "after", "resyncInterval", "sensitiveOutputs"] {
            plugin.iter().filter(|it| it.get(key).is_some()).for_each(|it| {
                it.key_error(
                    key,
                    format!("a module has no `{key}`: that is its members' business"),
                    None,
                );
            });
        }
        let written =
            root.get("spec").and_then(|it| it.only("key of `spec`", &["fields"]).get("fields"));
        let fields = written.as_ref().map(field::fields).unwrap_or_default();

        let list = root.need("resources");
        list.iter()
            .filter(|it| it.value == &Value::Array(Vec::new()))
            .for_each(|it| it.error("a module needs a resource"));
        let members = list.map(|it| it.items()).unwrap_or_default();
        let kinds = members.iter().filter_map(|member| {
            let kind = member.need("kind")?;
            match kind.text()? {
                name if name.eq_ignore_ascii_case(&header.kind) => {
                    kind.refuse("a module cannot hold itself", None)
                }
                name => Some(name.to_owned()),
            }
        });
        let mut kinds = Vec::from_iter(kinds);
        kinds.sort();
        kinds.dedup();
        let outputs = root.get("outputs").map(|it| it.entries()).unwrap_or_default();
        for (_, output) in outputs.iter().filter(|(name, _)| *name == "spec") {
            output.error("an output cannot be called `spec`");
        }
        let outputs = outputs.into_iter().map(|(name, _)| name.into()).collect();
        SECTIONS[2..]
            .iter()
            .filter_map(|key| root.get(key))
            .for_each(|it| check_inputs(&it, &fields));
        let spec = Field { shape: FieldShape::Object(fields), ..Field::default() };
        (Self { header, spec, kinds, outputs }, log.problems())
    }

    pub fn schema(&self) -> Value {
        let mut schema = schema::spec(&self.spec, &[&Expr::Literal(Value::Null)]);
        schema::name(&mut schema, &self.header);
        schema
    }
}

/// A misspelt input would pass for an unset one.
fn check_inputs(node: &Located, fields: &Fields) {
    match node.value {
        Value::Array(_) => node.items().iter().for_each(|it| check_inputs(it, fields)),
        Value::Object(_) => node.entries().iter().for_each(|(_, it)| check_inputs(it, fields)),
        text => {
            delonix_expr::references(text, &["spec", "self", "var", "each", "ref"], &mut |it, _| {
                match (it.root.as_str(), it.fields().next()) {
                    ("spec", _) => _ = check_field(fields, &it.path, node),
                    ("self", Some(name)) if !OWN.contains(&name) => {
                        _ = node.unknown::<()>("part of `self`", name, OWN)
                    }
                    _ => {}
                }
            })
        }
    }
}
