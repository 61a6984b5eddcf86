//! Compound primitives, which are inlined at each call.

use std::collections::BTreeMap;
use std::rc::Rc;

use serde_json::Value;

use crate::compiler::{Compiler, Section};
use crate::expr::{Expr, Root};
use crate::field::TYPES;
use crate::node::{Located, Standing, VisibleNames};
use crate::step::{BUILT_IN, COMMON, StepAction};

pub(crate) const KEYS: [&str; 5] = ["name", "description", "parameters", "steps", "result"];
const DEEPEST: usize = 5;

#[derive(Clone)]
pub struct Primitive<'a> {
    pub node: Located<'a>,
    parameters: Rc<[(&'a str, Located<'a>)]>,
}

impl<'a> Compiler<'a> {
    /// `primitives` in the Kind's own file: a map by name, or a list of named ones.
    pub(crate) fn define_own(&mut self, all: &Located<'a>) {
        match all.value {
            Value::Array(_) => all.items().into_iter().for_each(|node| self.define_named(node)),
            _ => all.entries().into_iter().for_each(|(name, node)| self.define(name, node)),
        }
    }

    pub(crate) fn define_named(&mut self, node: Located<'a>) {
        match node.need("name").and_then(|it| it.text()) {
            Some(name) => self.define(name, node),
            None => drop(node.only("key of a primitive called", &KEYS).need("steps")),
        }
    }

    fn define(&mut self, name: &'a str, node: Located<'a>) {
        node.only("key of a primitive called", &KEYS).need("steps");
        if BUILT_IN.contains(&name) || self.primitives.contains_key(name) {
            return node.key_error("name", format!("there is a primitive `{name}` already"), None);
        }
        let mut parameters = Vec::new();
        if let Some(all) = node.get("parameters") {
            parameters = all.entries();
            for (name, parameter) in &parameters {
                parameter.only("key", &["type", "required", "default", "description"]);
                parameter.get("type").map(|it| it.one_of("type", &TYPES));
                parameter.flag("required");
                if COMMON.contains(name) {
                    all.key_error(name, format!("every step has a parameter `{name}`"), None);
                }
            }
        }
        self.primitives.insert(name, Primitive { node, parameters: parameters.into() });
    }

    pub(crate) fn inline(
        &mut self,
        name: &'a str,
        step: &Located,
        call: &Located<'a>,
    ) -> Option<StepAction> {
        let primitive = self.primitives.get(name)?.clone();
        let is_cycle = self.calling.contains(&name);
        if is_cycle || self.calling.len() == DEEPEST {
            let chain = format!("{} → {name}", self.calling.join(" → "));
            let message = match is_cycle {
                true => format!("the primitive `{name}` calls itself: {chain}"),
                false => format!("primitives nest more than {DEEPEST} levels deep: {chain}"),
            };
            step.key_error(name, message, None);
            return None;
        }
        let known: Vec<_> = primitive.parameters.iter().map(|it| it.0).chain(COMMON).collect();
        call.only(&format!("parameter of `{name}` called"), &known);
        if call.get("result").is_some() && primitive.node.get("result").is_none() {
            let help = format!("add `result` to the primitive `{name}`");
            call.key_error("result", format!("`{name}` gives no result"), Some(help));
        }
        let arguments =
            primitive.parameters.iter().map(|(key, it)| (*key, argument(key, it, call)));
        self.body(name, &primitive.node, arguments.collect())
    }

    fn body(
        &mut self,
        name: &'a str,
        primitive: &Located<'a>,
        arguments: BTreeMap<&'a str, Located<'a>>,
    ) -> Option<StepAction> {
        let mut scope = VisibleNames { arguments: Rc::new(arguments), ..VisibleNames::default() };
        let (list, first) = (primitive.get("steps")?, self.slots.len());
        self.called.insert(name);
        self.calling.push(name);
        let steps = self.steps(&list, &mut scope);
        self.calling.pop();

        let result = primitive.scoped(scope.clone()).get("result").and_then(|it| match it.value {
            Value::String(name) if !name.contains("${") => {
                let missing = || it.unknown("result", name, scope.results.keys().copied());
                let slot = scope.results.get(name.as_str()).or_else(missing)?;
                Some(Expr::Lookup(Root::Slot(*slot), Vec::new()))
            }
            _ => Some(self.expr(&it)),
        });
        Some(StepAction::Group {
            steps,
            slots: first..self.slots.len(),
            result: result.unwrap_or_default(),
        })
    }

    /// Checks the file's own primitives that nothing calls. A shared one may be another Kind's.
    pub(crate) fn check_uncalled(&mut self) {
        self.section = Section::Anywhere;
        for (name, Primitive { node, parameters }) in self.primitives.clone() {
            if node.file == 0 && !self.called.contains(name) {
                let unknown = parameters.iter().map(|it| (it.0, it.1.stand_in(Standing::Unknown)));
                self.body(name, &node, unknown.collect());
            }
        }
    }
}

fn argument<'a>(key: &str, parameter: &Located<'a>, call: &Located<'a>) -> Located<'a> {
    let Some(given) = call.get(key).or_else(|| parameter.get("default")) else {
        return match parameter.flag("required") {
            true => call.need(key).unwrap_or_else(|| call.stand_in(Standing::Unknown)),
            false => call.stand_in(Standing::Unset),
        };
    };
    let wanted = parameter.value["type"].as_str().unwrap_or_default();
    let fits = match (wanted, given.value) {
        (_, Value::String(text)) if text.contains("${") => true,
        ("string" | "enum", value) => !value.is_array() && !value.is_object(),
        ("integer", value) => value.is_i64() || value.is_u64(),
        ("number", value) => value.is_number(),
        ("boolean", value) => value.is_boolean(),
        ("list", value) => value.is_array(),
        ("map" | "object", value) => value.is_object(),
        _ => true,
    };
    if !fits {
        given.mistyped::<()>(&format!("a value of the type `{wanted}`"));
    }
    given
}
