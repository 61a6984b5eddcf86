//! Checks each reference against what can be seen where it stands.

mod call;
pub mod compound;
mod find;
mod path;
mod step;

use std::collections::{BTreeMap, BTreeSet};

use delonix_expr::{Condition, Part, Reference, Segment, Template};
use serde_json::Value;

use self::compound::Primitive;
use crate::expr::{Expr, References, Root, Test};
use crate::field::{FieldShape, Fields};
use crate::node::{Located, Standing, hint};
use crate::step::Observe;

const ROOTS: [&str; 10] =
    ["spec", "result", "param", "item", "auth", "self", "diff", "fault", "outcome", "stored"];
const OWN: [&str; 7] = ["name", "namespace", "id", "localId", "token", "outputs", "stack"];

#[derive(Clone, Copy, PartialEq)]
pub enum Section {
    /// What is worked out from the document alone.
    Document,
    Read,
    Change,
    Remove,
    List,
    Upgrade,
    Fault,
    /// An outcome signal, or a primitive that nothing calls.
    Anywhere,
}

pub struct Compiler<'a> {
    pub fields: &'a Fields,
    pub endpoints: &'a BTreeMap<String, String>,
    pub primitives: BTreeMap<&'a str, Primitive<'a>>,
    pub section: Section,
    /// The keys of what each slot holds, where they are known.
    pub slots: Vec<&'static [&'static str]>,
    /// The slots that something other than an `observe` looks at.
    pub examined: BTreeSet<usize>,
    pub steps: usize,
    /// The primitives that are being inlined, outermost first.
    pub calling: Vec<&'a str>,
    pub called: BTreeSet<&'a str>,
    pub used_endpoints: BTreeSet<String>,
    pub used_outputs: Vec<(String, Located<'a>)>,
    pub observes: Vec<(Observe, Located<'a>)>,
    pub compares: bool,
}

impl<'a> Compiler<'a> {
    pub fn new(fields: &'a Fields, endpoints: &'a BTreeMap<String, String>) -> Self {
        Self {
            fields,
            endpoints,
            primitives: BTreeMap::new(),
            section: Section::Document,
            slots: Vec::new(),
            examined: BTreeSet::new(),
            steps: 0,
            calling: Vec::new(),
            called: BTreeSet::new(),
            used_endpoints: BTreeSet::new(),
            used_outputs: Vec::new(),
            observes: Vec::new(),
            compares: false,
        }
    }

    pub fn slot(&mut self, keys: &'static [&'static str]) -> usize {
        self.slots.push(keys);
        self.slots.len() - 1
    }

    pub fn expr(&mut self, node: &Located<'a>) -> Expr {
        match node.value {
            _ if node.standing != Standing::Written || !node.spend() => Expr::Unset,
            Value::String(_) => self.string(node).unwrap_or_default(),
            Value::Array(_) => Expr::List(node.items().iter().map(|it| self.expr(it)).collect()),
            Value::Object(_) => {
                let entries = node.entries().into_iter();
                Expr::Map(entries.map(|(key, it)| (key.into(), self.expr(&it))).collect())
            }
            other => Expr::Literal(other.clone()),
        }
    }

    /// A reference that is wrong has an error already, and an unknown argument may be right.
    pub fn excuses_gaps(&self, node: &Located) -> bool {
        node.has_problems() || self.section == Section::Anywhere
    }

    pub fn optional(&mut self, node: &Located<'a>, key: &str) -> Expr {
        node.get(key).map(|it| self.expr(&it)).unwrap_or_default()
    }

    fn string(&mut self, node: &Located<'a>) -> Option<Expr> {
        Some(match &template(node)?.parts[..] {
            [] => Expr::Literal("".into()),
            [part] => self.part(part, node),
            parts => {
                let pieces =
                    parts.iter().flat_map(|it| self.part(it, node).into_pieces(&it.to_string()));
                Expr::Text(pieces.collect())
            }
        })
    }

    fn part(&mut self, part: &Part, node: &Located<'a>) -> Expr {
        match part {
            Part::Text(text) => Expr::Literal(text.as_str().into()),
            Part::Reference(reference) => self.reference(reference, node),
            Part::Expression(expression) => {
                if let Err(why) = expression.check() {
                    node.error(format!("`{expression}` is not an expression: {why}"));
                }
                Expr::Computed(expression.clone(), self.references(expression.references(), node))
            }
        }
    }

    fn references(&mut self, all: Vec<&Reference>, node: &Located<'a>) -> References {
        References(all.into_iter().map(|it| (it.clone(), self.reference(it, node))).collect())
    }

    pub fn test(&mut self, node: &Located<'a>) -> Option<Test> {
        let written = match node.value {
            Value::Bool(holds) => holds.to_string(),
            _ => node.text()?.into(),
        };
        let condition = match Condition::parse(&written, &ROOTS) {
            Ok(condition) => condition,
            Err(why) => return node.refuse(format!("this is not a condition: {why}"), None),
        };
        let operands = self.references(condition.references(), node);
        Some(Test { written, condition, operands })
    }

    pub fn reference(&mut self, reference: &Reference, node: &Located<'a>) -> Expr {
        self.lookup(reference, node).unwrap_or_default()
    }

    fn lookup(&mut self, reference: &Reference, node: &Located<'a>) -> Option<Expr> {
        let (root, path) = (reference.root.as_str(), &reference.path[..]);
        if !node.spend() {
            return None;
        }
        if let Some(place) = self.misplaced(root) {
            return node.refuse(format!("`{reference}` can be used only {place}"), None);
        }
        if root == "item" {
            let outside = || node.refuse("`${item}` needs a `for-each` on its step", None);
            return Some(Expr::Lookup(Root::Slot(node.scope.item.or_else(outside)?), path.into()));
        }
        let [Segment::Field(name), rest @ ..] = path else {
            return node.refuse(format!("`{reference}` needs a name after `{root}.`"), None);
        };
        let root = match root {
            "param" => return self.argument(name, rest, node),
            "result" => return self.result(name, rest, node),
            "fault" => return among(node, "part of a fault", path, &["nodeId", "type", "detail"]),
            "outcome" => {
                return among(node, "part of an outcome", path, &["succeeded", "action", "detail"]);
            }
            "stored" => among(node, "part of `stored`", path, &["id", "fields", "outputs"])
                .map(|_| Root::Own),
            "spec" => check_field(self.fields, path, node).map(|()| Root::Spec),
            "diff" => check_field(self.fields, &path[..1], node)
                .and_then(|()| {
                    among(node, "part of a diff", rest, &["added", "removed", "changed"])
                })
                .map(|_| Root::Diff),
            "auth" => self.auth(name, rest, node).map(|()| Root::Auth),
            _ => {
                if let ("outputs", [Segment::Field(output), ..]) = (name.as_str(), rest) {
                    self.used_outputs.push((output.clone(), node.clone()));
                }
                let known = if self.section == Section::Document { &OWN[..2] } else { &OWN };
                among(node, "part of `self`", path, known).map(|_| Root::Own)
            }
        };
        Some(Expr::Lookup(root?, path.into()))
    }

    fn misplaced(&self, root: &str) -> Option<&'static str> {
        match (root, self.section) {
            ("diff", Section::Change | Section::Anywhere) | ("fault", Section::Fault) => None,
            ("outcome", Section::Anywhere) | ("stored", Section::Upgrade) => None,
            ("stored", _) => Some("in `upgrade`"),
            (_, Section::Upgrade) => Some("outside `upgrade`, which has `${stored…}`"),
            ("outcome", _) => Some("in an outcome signal"),
            ("diff", _) => Some("in the steps of a change"),
            ("fault", _) => Some("in a fault policy"),
            ("auth", Section::Document | Section::Fault) => Some("in steps"),
            _ => None,
        }
    }

    fn auth(&mut self, name: &str, rest: &[Segment], node: &Located) -> Option<()> {
        self.endpoint(name, node)?;
        if rest == [Segment::Field("endpoint".into())] {
            return Some(());
        }
        let help = "the host adds the credential to each request, and a Kind never sees it";
        node.refuse(format!("only `${{auth.{name}.endpoint}}` can be read"), Some(help.into()))
    }

    /// The endpoint that a name under `plugin.auth` stands for.
    pub fn endpoint(&mut self, name: &str, node: &Located) -> Option<String> {
        let known = self.endpoints.keys().map(String::as_str);
        let found = self.endpoints.get(name);
        let found = found.or_else(|| node.unknown("entry in `plugin.auth` for", name, known))?;
        self.used_endpoints.insert(name.into());
        Some(found.clone())
    }

    fn result(&mut self, name: &str, rest: &[Segment], node: &Located) -> Option<Expr> {
        let Some(&slot) = node.scope.results.get(name) else {
            let help = hint(name, node.scope.results.keys().copied());
            return node.refuse(format!("no earlier step binds the result `{name}`"), help);
        };
        self.examined.insert(slot);
        let mut path = rest.to_vec();
        if let Some(keys) = self.slots.get(slot).filter(|it| !it.is_empty() && !rest.is_empty()) {
            among(node, &format!("part of `{name}` called"), rest, keys)?;
            if let [Segment::Field(part), Segment::Field(header)] = &mut path[..]
                && part == "headers"
            {
                header.make_ascii_lowercase();
            }
        }
        Some(Expr::Lookup(Root::Slot(slot), path))
    }

    fn argument(&mut self, name: &str, mut rest: &[Segment], node: &Located<'a>) -> Option<Expr> {
        let arguments = &node.scope.arguments;
        let missing = || node.unknown("parameter", name, arguments.keys().copied());
        let mut argument = arguments.get(name).or_else(missing)?.clone();
        while let [segment, further @ ..] = rest {
            argument = match (segment, argument.value) {
                (Segment::Field(key), Value::Object(_)) => argument.raw(key)?,
                (Segment::Index(at), Value::Array(_)) => argument.items().into_iter().nth(*at)?,
                _ => break,
            };
            rest = further;
        }
        match self.expr(&argument) {
            Expr::Lookup(root, path) => Some(Expr::Lookup(root, [&path, rest].concat())),
            whole => rest.is_empty().then_some(whole),
        }
    }
}

/// A text's parts. An unknown prefix is a mistake here, though a manifest would keep it as text.
fn template(node: &Located) -> Option<Template> {
    let text = node.text()?;
    for (at, _) in text.match_indices("${").filter(|&(at, _)| !text[..at].ends_with('$')) {
        let rest = &text[at + 2..];
        let (root, rest) = rest.split_at(rest.find(|c: char| !c.is_alphabetic()).unwrap_or(0));
        let (is_known, has_path) = (ROOTS.contains(&root), rest.starts_with(['.', '[']));
        if !is_known && !root.is_empty() && (has_path || rest.starts_with('}')) {
            let help = hint(root, ROOTS).map(|it| it + "\nto keep `${` as text, write `$${`");
            return node.refuse(format!("there is no prefix `{root}`"), help);
        }
        if is_known && root != "item" && rest.starts_with('}') {
            return node.refuse(format!("`${{{root}}}` needs a name after `{root}.`"), None);
        }
    }
    Template::parse(text, &ROOTS).map_err(|why| node.error(why)).ok()
}

fn among(node: &Located, what: &str, path: &[Segment], known: &[&str]) -> Option<Expr> {
    match path.first() {
        Some(Segment::Field(key)) if known.contains(&key.as_str()) => Some(Expr::Unset),
        Some(Segment::Field(key)) => node.unknown(what, key, known.iter().copied()),
        _ => node.refuse("this reference needs a name next", hint("", known.iter().copied())),
    }
}

pub fn check_field(fields: &Fields, path: &[Segment], node: &Located) -> Option<()> {
    let [Segment::Field(name), rest @ ..] = path else { return Some(()) };
    let missing = || node.unknown("field", name, fields.keys().map(String::as_str));
    match &fields.get(name).or_else(missing)?.shape {
        FieldShape::Object(fields) if !fields.is_empty() => check_field(fields, rest, node),
        FieldShape::Scalar(_) if !rest.is_empty() => {
            node.refuse(format!("the field `{name}` has no parts"), None)
        }
        _ => Some(()),
    }
}
