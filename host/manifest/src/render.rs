//! `${jinja["PATH"]}`: rendering a template, whose names are looked up as it reads them.

use std::collections::BTreeSet;
use std::sync::Arc;

use delonix_expr::{Failure, Reference, Resolve, Resolved, Segment, jinja, settle};
use delonix_model::{Key, ROOTS};
use minijinja::value::{Enumerator, Object, ObjectRepr};
use minijinja::{Error, ErrorKind, State, Value};
use scoped_tls_hkt::scoped_thread_local;
use serde_json::json;

use crate::instance::{Instance, Locals};
use crate::scope::Scope;
use crate::templates::locate;

/// What a template asks of the run.
trait Lookups {
    /// A name that stands alone. `None` if it has no meaning.
    fn name(&mut self, name: &str) -> Option<Value>;
    fn reference(&mut self, reference: &Reference) -> Option<Value>;
    fn include(&mut self, name: &str, parent: &str) -> String;
    fn refuse(&mut self, why: Failure);
}

// MiniJinja's values must own all that they use, and a run is only borrowed.
scoped_thread_local!(static mut LOOKUPS: for<'a> &'a mut (dyn Lookups + 'a));

pub struct Rendered {
    /// `None` if it needs a value that is not known yet.
    pub text: Option<String>,
    /// Others may not read one of its files.
    pub is_private: bool,
}

struct Rendering<'a, 'r> {
    scope: &'a Scope,
    locals: Locals<'a>,
    resolve: &'a mut Resolve<'r>,
    files: BTreeSet<String>,
    lacks_a_value: bool,
    /// The bare names that are no input and no variable.
    meaningless: BTreeSet<String>,
    /// The first lookup that failed, and the last that found nothing.
    failure: Option<Failure>,
    unset: Option<(String, Failure)>,
}

/// The reference by which a later stage renders the template with the same locals.
pub(crate) fn deferred(name: &str, locals: Locals) -> Reference {
    let locals =
        json!([locals.each, locals.instance.map(|it| &it.key), locals.machine.map(|it| &it.name)]);
    Reference::new("jinja", &[name, &locals.to_string()])
}

/// For a reference that loading has left. `instance` finds one by its key.
pub fn render_deferred<'a>(
    scope: &Scope,
    reference: &Reference,
    instance: impl Fn(&Key) -> Option<&'a Instance>,
    resolve: &mut Resolve,
) -> Result<Rendered, Failure> {
    let [Segment::Field(name), Segment::Field(locals)] = &reference.path[..] else {
        return Err(MISWRITTEN.into());
    };
    let (each, key, machine): (Option<serde_json::Value>, Option<Key>, Option<String>) =
        serde_json::from_str(locals).map_err(|_| MISWRITTEN)?;
    let (instance, machines) = (key.as_ref().and_then(instance), scope.machines.as_deref());
    let machine = machines.zip(machine).and_then(|(all, name)| all.get(&name));
    render(scope, name, Locals { each: each.as_ref(), instance, machines, machine }, resolve)
}

pub(crate) const MISWRITTEN: &str = "a Jinja template is written ${jinja[\"path\"]}";

/// `resolve` is given the references that are not local.
pub(crate) fn render(
    scope: &Scope,
    name: &str,
    locals: Locals,
    resolve: &mut Resolve,
) -> Result<Rendered, Failure> {
    let (templates, files) = (&scope.templates, scope.files());
    let first = templates.get(&files, name).map_err(|why| Failure { is_unset: false, ..why })?;
    let environment = first.environment.get_or_init(|| {
        let mut environment = templates.environment(&files, name, &first);
        environment.set_path_join_callback(|name, parent| {
            LOOKUPS.with(|it| it.include(name, parent)).into()
        });
        environment
    });
    let mut run = Rendering {
        scope,
        locals,
        resolve,
        files: [name.into()].into(),
        lacks_a_value: false,
        meaningless: BTreeSet::new(),
        failure: None,
        unset: None,
    };
    let text = LOOKUPS
        .set(&mut run, || environment.get_template(name)?.render(Value::from_object(Globals)));

    let used = Vec::from_iter(run.files.iter().flat_map(|name| templates.get(&files, name)));
    let text = text.or_else(|error| {
        let unset = run.unset.as_ref().map(|(name, _)| name.clone());
        let mut why = run.explain(&error);
        // No value that comes later can give it a meaning.
        let is_meaningless = |name: String| {
            run.meaningless.contains(&name)
                && why.is_unset
                && why.message.contains(&format!("{name}`"))
                && !used.iter().any(|file| file.assigned.contains(&name))
        };
        let is_own = why.is_runaway
            || unset.is_some_and(is_meaningless)
            || jinja::causes(&error).any(|it| it.kind() == ErrorKind::SyntaxError);
        let cause = jinja::causes(&error).filter(|it| it.line().is_some()).last();
        let place =
            cause.and_then(|it| Some(templates.get(&files, it.name()?).ok()?.line(it.line()?)));
        (why.place, why.is_unset) = (why.place.or(place.map(Box::new)), false);
        if run.lacks_a_value && !is_own { Ok(String::new()) } else { Err(why) }
    })?;
    run.failure.take().filter(|_| !run.lacks_a_value).map_or(Ok(()), Err)?;
    if run.lacks_a_value {
        // The lines that it did not get to have dependencies too.
        used.iter().flat_map(|file| &file.mentions).for_each(|it| _ = run.reference(it));
    }
    Ok(Rendered {
        text: (!run.lacks_a_value).then(|| first.with_last_line_ends(text)),
        is_private: used.iter().any(|it| it.is_private),
    })
}

impl Rendering<'_, '_> {
    fn is_written(&self, name: &str) -> bool {
        let (templates, files) = (&self.scope.templates, self.scope.files());
        self.files.iter().flat_map(|it| templates.get(&files, it)).any(|it| it.holds(name))
    }

    fn explain(&mut self, error: &Error) -> Failure {
        let why = self.failure.take().unwrap_or_else(|| jinja::failure(error));
        // Ours says more, if it is about the same name.
        let unset = self
            .unset
            .take()
            .filter(|(name, _)| why.is_unset && why.message.contains(&format!("{name}`")));
        unset.map_or(why, |(_, ours)| ours)
    }
}

impl Lookups for Rendering<'_, '_> {
    fn name(&mut self, name: &str) -> Option<Value> {
        let is_input = (self.locals.instance)
            .is_some_and(|it| it.kind.schema.json()["properties"].get(name).is_some());
        let is_var = self.scope.vars.0.contains_key(name);
        if let Some(machine) = self
            .locals
            .machine
            .filter(|it| is_var && !is_input && it.value["vars"].get(name).is_some())
        {
            let problem = format!(
                "`{name}` is a variable of the project and of {}; write `var.{name}` or `machine.vars.{name}`",
                machine.name
            );
            self.refuse(problem.into());
            return Some(Error::from(ErrorKind::InvalidOperation).into());
        }
        let is_root = match name {
            _ if is_input || is_var => false,
            "each" => self.locals.each.is_some(),
            "machine" | "machines" if self.locals.machines.is_some() => {
                return self.reference(&Reference::new(name, &[]));
            }
            "spec" | "self" => self.locals.instance.is_some(),
            "var" | "ref" | "secret" | "stack" => true,
            // As in Ansible, where `default` would otherwise hide that one was missed.
            _ => match (self.locals.machine, name) {
                (Some(machine), "inventory_hostname") => return Some(machine.name.as_str().into()),
                (Some(machine), _) if machine.value["vars"].get(name).is_some() => {
                    return self.reference(&Reference::new("machine", &["vars", name]));
                }
                (Some(_), _)
                    if name.starts_with("ansible_") || ["groups", "hostvars"].contains(&name) =>
                {
                    let hint = format!(
                        "there is no `{name}`; facts are in `machine.facts`, and all hosts in `machines`"
                    );
                    self.unset = Some((name.into(), Failure::unset(hint)));
                    return None;
                }
                _ => false,
            },
        };
        match is_root {
            true => Some(Value::from_object(Prefix(Reference::new(name, &[])))),
            false => {
                self.meaningless.extend((!is_input && !is_var).then(|| name.into()));
                self.reference(&Reference::new(if is_input { "spec" } else { "var" }, &[name]))
            }
        }
    }

    fn reference(&mut self, reference: &Reference) -> Option<Value> {
        let limit = self.scope.limits.yaml.document_bytes;
        let resolved = match self.locals.resolve(reference) {
            Some(Ok(Resolved::Deferred(value))) => settle(value, ROOTS, limit, self.resolve),
            Some(local) => local,
            None => (self.resolve)(reference, ""),
        };
        match resolved {
            Ok(Resolved::Value(value)) => Some(jinja::from_json(&value)),
            Ok(_) => {
                self.lacks_a_value = true;
                Some(Value::from_object(Unknown))
            }
            Err(why) if why.is_unset => {
                self.unset = reference.fields().last().map(|name| (name.into(), why));
                None
            }
            Err(why) => {
                // A computed name may be made of a secret, and only a detail is hidden then.
                let message = "a name that it computes is wrong".into();
                self.refuse(match reference.fields().all(|it| self.is_written(it)) {
                    true => why,
                    false => Failure { message, detail: Some(why.to_string()), ..why },
                });
                Some(Error::from(ErrorKind::InvalidOperation).into())
            }
        }
    }

    fn refuse(&mut self, why: Failure) {
        self.failure.get_or_insert(why);
    }

    fn include(&mut self, name: &str, parent: &str) -> String {
        let found = locate(&self.scope.files(), name, parent);
        self.files.insert(found.clone());
        found
    }
}

/// The variables of a template.
#[derive(Debug)]
struct Globals;

impl Object for Globals {
    fn get_value(self: &Arc<Self>, name: &Value) -> Option<Value> {
        LOOKUPS.with(|it| it.name(name.as_str()?))
    }
}

/// The start of a reference, such as `var` or `ref("File/a")`.
#[derive(Debug)]
struct Prefix(Reference);

impl Prefix {
    fn step(&self, key: &Value) -> Option<Value> {
        let mut longer = self.0.clone();
        longer.path.push(Segment::Field(key.as_str()?.into()));
        let whole = match longer.root.as_str() {
            "stack" => 3,
            "ref" | "secret" => 2,
            _ => 1,
        };
        match longer.path.len() < whole {
            true => Some(Value::from_object(Self(longer))),
            false => LOOKUPS.with(|it| it.reference(&longer)),
        }
    }
}

impl Object for Prefix {
    fn repr(self: &Arc<Self>) -> ObjectRepr {
        ObjectRepr::Plain
    }

    fn get_value(self: &Arc<Self>, key: &Value) -> Option<Value> {
        self.step(key)
    }

    fn call(self: &Arc<Self>, _: &mut State, keys: &[Value]) -> Result<Value, Error> {
        keys.iter().try_fold(Value::from_dyn_object(self.clone()), |it, key| it.get_item(key))
    }

    fn render(self: &Arc<Self>, _: &mut std::fmt::Formatter) -> std::fmt::Result {
        let why = format!("`{}` is no value; name one of its parts", self.0.root);
        LOOKUPS.with(|it| it.refuse(why.into()));
        Ok(())
    }
}

/// Stands for what is not known yet, so that the rest of the template shows what else it needs.
#[derive(Debug)]
struct Unknown;

impl Object for Unknown {
    fn get_value(self: &Arc<Self>, _: &Value) -> Option<Value> {
        Some(Value::from_object(Self))
    }

    fn enumerate(self: &Arc<Self>) -> Enumerator {
        Enumerator::Empty
    }

    fn call_method(self: &Arc<Self>, _: &mut State, _: &str, _: &[Value]) -> Result<Value, Error> {
        Ok(Value::from_object(Self))
    }
}
