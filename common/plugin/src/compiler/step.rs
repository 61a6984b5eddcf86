//! Compiling a list of steps.

use std::time::Duration;

use crate::call;
use crate::compiler::{Compiler, Section};
use crate::expr::Expr;
use crate::field::{FieldShape, Fields};
use crate::node::{Located, VisibleNames, hint, is_name};
use crate::step::{BUILT_IN, COMMON, Observe, OnError, SHADOWABLE, Step, StepAction, VERDICTS};

const MOST_STEPS: usize = 1000;

impl<'a> Compiler<'a> {
    /// Leaves in `scope` the results that the steps bind.
    pub(crate) fn steps(&mut self, list: &Located<'a>, scope: &mut VisibleNames<'a>) -> Vec<Step> {
        let mut steps = Vec::new();
        // A step sees the results before it, so it cannot be an argument.
        for node in list.scoped(VisibleNames::default()).items() {
            self.steps += 1;
            if self.steps > MOST_STEPS {
                if self.steps == MOST_STEPS + 1 {
                    node.error(format!("the Kind has more than {MOST_STEPS} steps"));
                }
                break;
            }
            match &node.entries()[..] {
                [(name, parameters)] => steps.extend(self.step(name, &node, parameters, scope)),
                _ if !node.value.is_object() && !node.value.is_null() => {}
                _ => {
                    let help = "indent its parameters, `when` and `result` too, below that key";
                    node.refuse::<()>(
                        "a step is a map of one key, its primitive",
                        Some(help.into()),
                    );
                }
            }
        }
        steps
    }

    /// A result that no step examines judges nothing, so a refused write must fail by itself.
    pub(crate) fn fail_unjudged(&mut self, steps: &mut [Step]) {
        for step in steps {
            let is_examined = step.result.is_some_and(|slot| self.examined.contains(&slot));
            match &mut step.action {
                StepAction::Call(call) if !["GET", "HEAD"].contains(&&*call.method) => {
                    call.is_judged &= is_examined;
                }
                StepAction::Group { steps, result, .. } => {
                    if let Expr::Lookup(crate::Root::Slot(slot), _) = result {
                        self.examined.extend(is_examined.then_some(*slot));
                    }
                    self.fail_unjudged(steps);
                }
                _ => {}
            }
        }
    }

    fn step(
        &mut self,
        name: &'a str,
        whole: &Located<'a>,
        node: &Located<'a>,
        scope: &mut VisibleNames<'a>,
    ) -> Option<Step> {
        let node = node.scoped(scope.clone());
        let each = node.get("for-each").map(|list| {
            if !list.value.is_array() && !list.value.is_object() && !is_reference(&list) {
                list.mistyped::<()>("a list, or a reference to one");
            }
            (self.expr(&list), self.slot(&[]))
        });
        let item = each.as_ref().map(|(_, slot)| *slot).or(scope.item);
        let node = node.scoped(VisibleNames { item, ..scope.clone() });
        let when = node.get("when").and_then(|it| self.test(&it));
        let action = self.action(name, whole, &node);
        let keys = match (&action, &each) {
            (Some(action), None) => self.keys_of(action),
            _ => &[],
        };
        let result = node.get("result").and_then(|it| self.bind(&it, keys, scope));
        if result.is_some() && BUILT_IN[2..].contains(&name) {
            node.key_error("result", format!("`{name}` gives no result"), None);
        }
        Some(Step { when, each, result, on_error: on_error(&node), action: action? })
    }

    fn bind(
        &mut self,
        node: &Located<'a>,
        keys: &'static [&'static str],
        scope: &mut VisibleNames<'a>,
    ) -> Option<usize> {
        let name = node.text()?;
        if !is_name(name) {
            return node.refuse("a result's name is made of letters, digits, `-` and `_`", None);
        }
        let slot = *scope.results.entry(name).or_insert_with(|| self.slot(keys));
        if let Some(earlier) = self.slots.get_mut(slot).filter(|earlier| **earlier != keys) {
            *earlier = &[];
        }
        Some(slot)
    }

    fn keys_of(&self, action: &StepAction) -> &'static [&'static str] {
        match action {
            StepAction::Call(_) => call::RESULT,
            StepAction::Extract { .. } => &["value", "values", "count"],
            StepAction::Group { result: Expr::Lookup(crate::Root::Slot(slot), path), .. }
                if path.is_empty() =>
            {
                self.slots.get(*slot).copied().unwrap_or_default()
            }
            _ => &[],
        }
    }

    fn action(
        &mut self,
        name: &'a str,
        whole: &Located<'a>,
        node: &Located<'a>,
    ) -> Option<StepAction> {
        let takes = |own: &[&str]| {
            node.only(&format!("parameter of `{name}` called"), &[own, &COMMON].concat());
        };
        match name {
            "rest-call" => {
                takes(&call::PARAMETERS);
                self.call(node).map(|call| StepAction::Call(Box::new(call)))
            }
            "json-extract" => {
                takes(&["input", "path"]);
                let input = node.need("input").map(|it| self.expr(&it));
                Some(StepAction::Extract { path: self.path(&node.need("path")?)?, input: input? })
            }
            "compare-state" => {
                takes(&VERDICTS);
                if !matches!(self.section, Section::Read | Section::Anywhere) {
                    whole.key_error(name, "`compare-state` belongs in `actual-state`", None);
                }
                if node.value.as_object().is_none_or(|it| it.is_empty()) {
                    node.need("present-when");
                }
                self.compares = true;
                Some(StepAction::Compare(Box::new(VERDICTS.map(|key| self.test(&node.get(key)?)))))
            }
            "observe" => {
                takes(&["id", "fields", "outputs", "loss"]);
                if self.section == Section::Remove {
                    whole.key_error(name, "there is nothing to `observe` in `deprovision`", None);
                } else if self.section == Section::List {
                    whole.key_error(
                        name,
                        "`list` names what exists with `expand`, and `actual-state` observes it",
                        None,
                    );
                }
                Some(StepAction::Observe(self.observe(node)))
            }
            "assert" => {
                takes(&["condition", "message"]);
                let message = self.optional(node, "message");
                Some(StepAction::Assert {
                    condition: self.test(&node.need("condition")?)?,
                    message,
                })
            }
            _ if self.primitives.contains_key(name) => self.inline(name, whole, node),
            "find" => {
                takes(&call::FIND);
                self.find(node).map(|find| StepAction::Find(Box::new(find)))
            }
            "expand" => {
                node.only("parameter of `expand` called", &["for-each", "when", "id", "spec"]);
                if self.section != Section::List || !self.calling.is_empty() {
                    whole.key_error(name, "`expand` belongs in the steps of `list` itself", None);
                }
                node.get("spec").inspect(|spec| check_observed(self.fields, spec));
                node.need("for-each");
                Some(StepAction::Expand {
                    id: self.optional(node, "id"),
                    spec: self.optional(node, "spec"),
                })
            }
            _ => {
                let known =
                    BUILT_IN.into_iter().chain(SHADOWABLE).chain(self.primitives.keys().copied());
                whole.key_error(name, format!("there is no primitive `{name}`"), hint(name, known));
                None
            }
        }
    }

    fn observe(&mut self, node: &Located<'a>) -> Observe {
        if let Some(fields) = node.get("fields") {
            check_observed(self.fields, &fields);
        }
        if let Some(outputs) = node.get("outputs") {
            for (name, _) in outputs.entries().into_iter().filter(|(name, _)| !is_name(name)) {
                let message = "an output's name is made of letters, digits, `-` and `_`";
                outputs.key_error(name, message, None);
            }
        }
        let examined = self.examined.clone();
        let [id, fields, outputs, loss] =
            ["id", "fields", "outputs", "loss"].map(|key| self.optional(node, key));
        self.examined = examined;
        let observe = Observe { id, fields, outputs, loss };
        self.observes.push((observe.clone(), node.clone()));
        observe
    }
}

fn is_reference(node: &Located) -> bool {
    node.value.as_str().is_some_and(|text| text.starts_with("${") && text.ends_with('}'))
}

fn check_observed(fields: &Fields, node: &Located) {
    for (name, value) in node.entries() {
        match fields.get(name).map(|field| &field.shape) {
            None => {
                let help = hint(name, fields.keys().map(String::as_str));
                node.key_error(name, format!("there is no field `{name}`"), help);
            }
            Some(FieldShape::Object(inner)) if !inner.is_empty() && value.value.is_object() => {
                check_observed(inner, &value);
            }
            Some(_) => {}
        }
    }
}

fn on_error(node: &Located) -> OnError {
    let choice =
        node.get("on-error").and_then(|it| it.one_of("choice", &["fail", "skip", "retry"]));
    let times = node.get("max-retries").and_then(|it| it.count(0)).unwrap_or(3);
    let backoff = node.get("backoff").and_then(|it| backoff(&it));
    let (doubles, wait) = backoff.unwrap_or((false, Duration::from_secs(1)));
    match choice {
        Some("retry") => OnError::Retry { times, wait, doubles },
        Some("skip") => OnError::Skip,
        _ => OnError::Fail,
    }
}

fn backoff(node: &Located) -> Option<(bool, Duration)> {
    let parts = node.text()?.split_once(':');
    match parts.map(|(way, wait)| (way, humantime::parse_duration(wait))) {
        Some((way @ ("fixed" | "exponential"), Ok(wait))) => Some((way == "exponential", wait)),
        _ => node.refuse("expected a backoff, such as `fixed:1s` or `exponential:500ms`", None),
    }
}
