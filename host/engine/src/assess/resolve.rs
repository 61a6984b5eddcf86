//! What a reference stands for, as far as the assessment has got.

use delonix_expr::{Failure, Reference, Resolved, Segment, descend, follow, settle};
use delonix_manifest::{
    Declared, INPUTS, Instance, Outputs, keys_and_paths, names_and_keys, render_deferred,
};
use delonix_model::{Key, ROOTS};
use delonix_plan::Action;
use serde_json::Value;

use super::{Assessment, Depth, Item, Stage};

/// How far the outputs of instances may be made of each other's.
const DEEPEST: usize = 32;

/// What a reference stands for, so far.
pub(super) enum Lookup {
    Known {
        value: Value,
        sensitive: bool,
    },
    /// Known only after apply.
    Later {
        sensitive: bool,
        source_replaced: bool,
    },
    /// The assessment has not got to that item yet.
    Pending(usize),
}

impl Lookup {
    pub const UNKNOWN: Self = Self::Later { sensitive: false, source_replaced: false };
}

/// Resolves references for one document, and notes what they rest on.
pub(crate) struct Resolver<'a> {
    assessment: &'a Assessment,
    /// `None` for what no Kind is given: a `forEach`, or the outputs of an instance.
    user: Option<&'a Declared>,
    /// The machine that a name with none means: the user's, or that of the instance being read.
    pub machine: Option<&'a str>,
    /// It takes each output to be as the state remembers it.
    pub(super) guesses: bool,
    depth: usize,
    /// Some value was sensitive.
    pub is_sensitive: bool,
    pub(super) trace: Trace,
}

#[derive(Default)]
pub(super) struct Trace {
    /// The items whose outputs or secrets were asked for. A template shows its own only now.
    pub sources: Vec<usize>,
    /// Those of them that the assessment has not got to yet.
    pub waiting: Vec<usize>,
    pub source_replaced: bool,
    /// It needs a resource that a late document may give.
    pub is_postponed: bool,
}

impl<'a> Resolver<'a> {
    pub fn new(assessment: &'a Assessment, user: Option<&'a Declared>) -> Self {
        Self {
            assessment,
            user,
            machine: user.and_then(|it| it.key.machine()),
            guesses: false,
            depth: 0,
            is_sensitive: false,
            trace: Trace::default(),
        }
    }

    pub fn sources(&self) -> &[usize] {
        &self.trace.sources
    }

    /// Gives [`Resolved::Value`] or [`Resolved::Later`].
    pub fn resolve(&mut self, reference: &Reference) -> Result<Resolved, Failure> {
        match self.look_up(reference)? {
            Lookup::Known { value, sensitive } => {
                self.is_sensitive |= sensitive;
                return Ok(Resolved::Value(value));
            }
            Lookup::Later { sensitive, source_replaced } => {
                self.is_sensitive |= sensitive;
                self.trace.source_replaced |= source_replaced;
            }
            Lookup::Pending(source) => self.trace.waiting.push(source),
        }
        Ok(Resolved::Later)
    }

    /// For a value in template form. `None` if some of it is not known yet.
    pub fn settle(&mut self, value: Value) -> Result<Option<Value>, Failure> {
        let limit = self.assessment.graph.stack.scope.limits.yaml.document_bytes;
        let settled = settle(value, ROOTS, limit, &mut |reference, _| self.resolve(reference))?;
        Ok(if let Resolved::Value(value) = settled { Some(value) } else { None })
    }

    fn look_up(&mut self, reference: &Reference) -> Result<Lookup, Failure> {
        let (assessment, stack) = (self.assessment, &self.assessment.graph.stack);
        let found = |value: Option<Value>, sensitive| match value {
            Some(value) => Lookup::Known { value, sensitive },
            None => Lookup::Later { sensitive, source_replaced: false },
        };
        // A value from a private file is sensitive, unless the document is already marked as holding one.
        let is_open = self.user.is_none_or(|it| !it.holds_private_file);
        match reference.root.as_str() {
            "var" => {
                let var = stack.scope.vars.get(reference.fields().next().unwrap_or_default())?;
                let is_hidden = var.sensitive && stack.keyless;
                let value = (!is_hidden).then(|| stack.scope.vars.find(reference)).transpose()?;
                Ok(found(
                    value.map(|(_, it)| it.clone()),
                    var.sensitive || var.is_private && is_open,
                ))
            }
            // The name itself is not known yet.
            "ref" | "secret" if reference.path.is_empty() => {
                Ok(found(None, reference.root == "secret"))
            }
            "ref" => self.output(reference),
            "secret" => {
                let (lookup, keeper) = assessment.secret(reference, self.user)?;
                self.trace.sources.extend(keeper);
                self.trace.is_postponed |= keeper.is_none()
                    && names_and_keys(reference)
                        .any(|(name, _)| assessment.may_be_stored_later(&name));
                Ok(lookup)
            }
            "stack" => assessment.output_of_stack(reference),
            "jinja" => {
                let instance = |key: &Key| assessment.graph.instances.find(key).map(|it| it.0);
                let rendered = self.deeper(reference, |this| {
                    render_deferred(&stack.scope, reference, instance, &mut |it, _| {
                        this.resolve(it)
                    })
                })?;
                Ok(found(rendered.text.map(Value::from), rendered.is_private && is_open))
            }
            _ => Err(format!("{reference} cannot be used here").into()),
        }
    }

    fn deeper<T>(
        &mut self,
        reference: &Reference,
        work: impl FnOnce(&mut Self) -> Result<T, Failure>,
    ) -> Result<T, Failure> {
        if self.depth == DEEPEST {
            return Err(format!(
                "{reference} depends on itself, or on more than {DEEPEST} modules in a row"
            )
            .into());
        }
        self.depth += 1;
        let done = work(self);
        self.depth -= 1;
        done
    }

    fn output(&mut self, reference: &Reference) -> Result<Lookup, Failure> {
        let assessment = self.assessment;
        if let Some((instance, path)) = assessment.instance_of(reference, self.machine) {
            let outer = std::mem::replace(&mut self.machine, instance.key.machine());
            let found = self.deeper(reference, |this| this.output_of_instance(instance, path));
            self.machine = outer;
            return found;
        }
        let user = self.user.map_or_else(|| Key::new("a", None, "module"), |it| it.key.clone());
        match assessment.source_of(reference, &user.on(self.machine)) {
            Ok((source, path)) => {
                self.trace.sources.push(source);
                let guess = self.guesses.then(|| assessment.guess(source, path)).flatten();
                guess.map_or_else(|| assessment.output(source, path), Ok)
            }
            Err(_)
                if keys_and_paths(&reference.path)
                    .any(|(key, _)| assessment.graph.may_come(&key)) =>
            {
                self.trace.is_postponed = true;
                Ok(Lookup::UNKNOWN)
            }
            Err(_) if was_linked(reference, self.user) => Ok(Lookup::UNKNOWN),
            Err(_) if assessment.graph.incomplete => Ok(Lookup::UNKNOWN),
            Err(error) => Err(Failure { detail: error.help.clone(), ..error.as_reason().into() }),
        }
    }

    /// Only what this one output is made of is waited for.
    fn output_of_instance(
        &mut self,
        instance: &Instance,
        path: &[Segment],
    ) -> Result<Lookup, Failure> {
        // Where it has none, its module's fault has been told.
        let Some(outputs) = instance.outputs.get() else { return Ok(Lookup::UNKNOWN) };
        let (found, sensitive) = match path {
            [Segment::Field(first), Segment::Field(pointer)] if first == INPUTS => {
                (descend(instance.inputs.pointer(pointer).unwrap_or_default(), &[], ROOTS)?, true)
            }
            [Segment::Field(name), ..] if outputs.get(name).is_some() => {
                (descend(outputs, path, ROOTS)?, false)
            }
            _ => {
                let names = outputs.as_object().into_iter().flat_map(|it| it.keys().cloned());
                return Err(no_output(&instance.key, path, names));
            }
        };
        let value = match found {
            Resolved::Deferred(value) => self.settle(value)?,
            Resolved::Value(value) => Some(value),
            Resolved::Later | Resolved::Template(_) => None,
        };
        Ok(value.map_or(Lookup::Later { sensitive, source_replaced: false }, |value| {
            Lookup::Known { value, sensitive }
        }))
    }
}

impl Outputs for Assessment {
    fn get(&self, reference: &Reference, machine: Option<&str>) -> Result<Option<Value>, Failure> {
        let mut resolver = Resolver { machine, ..Resolver::new(self, None) };
        match resolver.resolve(reference)? {
            _ if resolver.is_sensitive => {
                Err(format!("{reference} is sensitive, so only `spec` can use it").into())
            }
            Resolved::Value(value) => Ok(Some(value)),
            _ => Ok(None),
        }
    }
}

impl Assessment {
    /// The instance that a reference names, and the rest of its path.
    pub(super) fn instance_of<'r>(
        &self,
        reference: &'r Reference,
        machine: Option<&str>,
    ) -> Option<(&Instance, &'r [Segment])> {
        self.graph.instances.iter().next()?;
        keys_and_paths(&reference.path)
            .find_map(|(key, path)| Some((self.graph.instances.find_for(&key, machine)?.0, path)))
    }

    /// Whether the assessment has a stage still to run on the item.
    pub(super) fn is_pending(&self, item: &Item) -> bool {
        item.stage == Stage::Listed || item.stage == Stage::Desired && self.depth == Depth::Machine
    }

    fn output(&self, index: usize, path: &[Segment]) -> Result<Lookup, Failure> {
        let (source, stack) = (&self.items[index], &self.graph.stack);
        let Some((Segment::Field(name), rest)) = path.split_first() else {
            return Err(no_output(&source.key, path, output_names(source)));
        };
        let is_secret = |names: &[String]| names.contains(name);
        let sensitive = source.record.as_ref().is_some_and(|it| is_secret(&it.sensitive_outputs))
            || source
                .kind
                .as_ref()
                .is_some_and(|it| is_secret(&it.facts().extras.sensitive_outputs));
        if sensitive && stack.keyless {
            return Ok(Lookup::Later { sensitive, source_replaced: false });
        }
        let remembered = source.record.as_ref().filter(|_| source.declared.is_none());
        let remembered = remembered.filter(|_| !source.is_outdated());
        let certain = source.lasting().map(|it| &it.outputs).or(remembered.map(|it| &it.outputs));
        let declared = source.kind.as_ref().map(|kind| &kind.facts().extras.outputs);
        let lists_all = source.kind.as_ref().is_some_and(|kind| kind.is_interpreted);
        let undeclared = declared
            .is_some_and(|all| (lists_all || !all.is_empty()) && !all.contains_key(name))
            && !(source.is_lookup() && output_names(source).any(|it| it == *name));
        let told = self.memo.open(certain.unwrap_or(&source.wanted.outputs));
        let steady = told.get(name).is_none().then(|| source.steady_output(name)).flatten();
        if let Some(value) = told.get(name).or(steady.as_ref()) {
            let sensitive = source.is_sensitive_output(name, value, stack.scrubber());
            if sensitive {
                stack.scrubber().add_all(value);
            }
            Ok(Lookup::Known { value: follow(value, rest)?.clone(), sensitive })
        } else if let Some(why) = source.lasting().and_then(|it| it.remarks.unread.get(name)) {
            Err(format!("the `{name}` of {} cannot be used: {why}", source.key).into())
        } else if certain.is_some() || undeclared {
            Err(no_output(&source.key, path, output_names(source)))
        } else if self.is_pending(source) {
            Ok(Lookup::Pending(index))
        } else {
            Ok(Lookup::Later {
                sensitive,
                source_replaced: source.verdict.action == Action::Replace,
            })
        }
    }

    /// `${stack.NAME.Kind/name.OUTPUT}`, where `NAME` may hold dots.
    fn output_of_stack(&self, reference: &Reference) -> Result<Lookup, Failure> {
        let stack = &self.graph.stack;
        let fields = Vec::from_iter(reference.fields().take_while(|it| !it.contains('/')));
        let (name, path) = (fields.join("."), &reference.path[fields.len()..]);
        if stack.scope.serves_strangers || name == stack.name || !stack.scope.reads.contains(&name)
        {
            return Err(format!(
                "to use the outputs of another stack, list `{name}` under `reads` in delonix.yaml"
            )
            .into());
        } else if self.depth == Depth::Documents {
            return Ok(Lookup::UNKNOWN);
        }
        let in_stack =
            |why: Failure| Failure { message: format!("in the stack `{name}`, {why}"), ..why };
        // Its key is needed only for what is sealed.
        let sensitive =
            self.memo.stack(stack, &name, false)?.is_sensitive(path).map_err(in_stack)?;
        if sensitive && stack.keyless {
            return Ok(Lookup::Later { sensitive, source_replaced: false });
        }
        let value = self.memo.stack(stack, &name, sensitive)?.value(path).map_err(in_stack)?;
        if sensitive {
            stack.scrubber().add_all(&value);
        }
        Ok(Lookup::Known { value, sensitive })
    }
}

/// Whether the reference was checked when the items were linked, which reported any fault in it.
pub(super) fn was_linked(reference: &Reference, user: Option<&Declared>) -> bool {
    user.is_some_and(|user| user.references.iter().any(|it| it.0 == *reference))
}

/// The names of the outputs known so far. A lookup gives its fields too.
pub(super) fn output_names(source: &Item) -> impl Iterator<Item = String> {
    let declared = source.kind.iter().flat_map(|kind| kind.facts().extras.outputs.keys());
    let fields = source
        .kind
        .iter()
        .filter(|_| source.is_lookup())
        .flat_map(|kind| &kind.schema.marks().fields);
    let fields = fields.filter(|(_, marks)| !marks.write_only).map(|(name, _)| name);
    declared.chain(fields).cloned().chain(source.outputs().open().into_iter().map(|(name, _)| name))
}

fn no_output(source: &Key, path: &[Segment], names: impl Iterator<Item = String>) -> Failure {
    let names = Vec::from_iter(std::collections::BTreeSet::from_iter(names));
    let listed =
        if names.is_empty() { String::new() } else { format!("; it has `{}`", names.join("`, `")) };
    match path.first() {
        Some(Segment::Field(name)) if names.contains(name) => Failure::unset(format!(
            "the output `{name}` of {source} has no value; a server may tell it only to whoever creates the resource"
        )),
        Some(Segment::Field(name)) => {
            Failure::unset(format!("{source} has no output `{name}`{listed}"))
        }
        _ => format!("name one of the outputs of {source}{listed}").into(),
    }
}
