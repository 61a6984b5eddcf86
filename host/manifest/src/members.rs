//! Expanding a module's instances into their members.

use std::sync::Arc;

use delonix_expr::{Output, Reference, escaped};
use delonix_model::{Code, Diagnostic, Errors, Kind, Kinds, Module, speaks_of_secrets};
use rayon::prelude::*;
use serde_json::{Value, json};

use crate::declared::Declared;
use crate::expand::Expander;
use crate::instance::{ALL_ROOTS, INPUTS, Instance, LocalName, prefix};
use crate::lower::check_grant;
use crate::names::NamePattern;
use crate::origin::Origin;
use crate::parse::FEWEST_FOR_A_CORE;
use crate::raw::Raw;
use crate::scope::Scope;
use crate::sensitive::marked_pointers;

/// A module, as all its instances share it.
pub(crate) struct Blueprint<'a> {
    module: &'a Module,
    file: Origin,
    members: Vec<Raw>,
    locals: Arc<[LocalName]>,
}

type Expanded = Result<(Arc<Instance>, Vec<Raw>), Errors>;

impl<'a> Blueprint<'a> {
    /// `first` is one of its instances.
    pub async fn new(
        module: &'a Module,
        first: &Declared,
        kinds: &mut dyn Kinds,
    ) -> Result<Self, Errors> {
        let file =
            Origin::new(module.map.clone(), None, speaks_of_secrets(module.map.source().text()));
        let (mut members, mut locals) = (Vec::new(), Vec::new());
        for (index, body) in module.body["resources"].as_array().into_iter().flatten().enumerate() {
            let raw = Raw::new(body, file.item(&format!("/resources/{index}")));
            let (name, at) = (raw.kind().unwrap_or_default(), raw.origin.value("/kind"));
            let kind = kinds.find(name).await?.ok_or_else(|| kinds.unknown(name).at(at.clone()))?;
            if !module.is_trusted {
                check_grant(&first.kind, &first.key, &kind.facts.kind).map_err(|it| it.at(at))?;
            }
            let name = &body["metadata"]["name"];
            let name = name.as_str().map_or_else(|| name.to_string(), Into::into);
            locals.push(LocalName { kind, name: NamePattern::new(&name, ALL_ROOTS) });
            members.push(raw);
        }
        Ok(Self { module, file, members, locals: locals.into() })
    }

    pub fn members(&self) -> usize {
        self.members.len()
    }

    pub fn expand(&self, batch: Vec<Declared>, scope: &Scope) -> Vec<Expanded> {
        batch
            .into_par_iter()
            .with_min_len(FEWEST_FOR_A_CORE)
            .map(|it| self.instantiate(it, scope))
            .collect()
    }

    fn instantiate(&self, declared: Declared, scope: &Scope) -> Expanded {
        let former_names = declared.former_names();
        let Declared {
            key,
            kind,
            metadata,
            spec,
            origin,
            origins,
            mut premises,
            depth,
            holds_private_file,
            entry,
            machine,
            ..
        } = declared;
        let refuse = |code, problem: String| {
            Err(Diagnostic::about(&key, code, problem).at(origin.name()).into())
        };
        if let Some(outer) = origins.iter().position(|it| it.kind == key.kind) {
            let cycle = Vec::from_iter(
                origins[..=outer].iter().rev().chain([&key]).map(|it| it.kind.as_str()),
            );
            return refuse(Code::Cycle, format!("holds itself: {}", cycle.join(" holds ")));
        } else if !metadata.lifecycle.ignore.is_empty() {
            return refuse(Code::BadValue, "has no fields to ignore; its members may have".into());
        }
        let mut inputs = spec.to_value();
        fill_defaults(&mut inputs, kind.schema.json());
        let instance = Arc::new(Instance {
            masked_inputs: masked(&inputs, &key.to_string(), &kind),
            prefix: prefix(&key),
            locals: self.locals.clone(),
            outputs: Default::default(),
            key,
            kind,
            origin,
            origins,
            former_names,
            inputs,
            metadata,
            holds_private_file,
        });
        let origins =
            [instance.key.clone()].into_iter().chain(instance.origins.iter().cloned()).collect();
        let whole = Raw {
            instance: Some(instance.clone()),
            depth: depth + 1,
            origins,
            entry,
            machines: scope.machines.clone(),
            machine,
            ..Raw::new(&Value::Null, self.file.clone())
        };

        let blame = |errors: Errors| {
            Errors::from_iter(errors.into_iter().map(|it| instance.blame(it.of(&instance.key))))
        };
        let (expander, body) = (Expander::new(scope), &self.module.body);
        premises
            .extend(expander.require(&body["requires"], None, &whole, "/requires").map_err(blame)?);
        let mut outputs =
            Some(body["outputs"].clone()).filter(Value::is_object).unwrap_or(json!({}));
        expander.fill(&mut outputs, None, &whole, "/outputs", Output::Template).map_err(blame)?;
        instance.outputs.get_or_init(|| outputs);

        let member = |it: &Raw| Raw {
            body: it.body.clone(),
            kind: it.kind.clone(),
            may_repeat: it.may_repeat,
            spreads: it.spreads,
            // The manifest that declares the instance says whether a member is an orphan.
            origin: it.origin.clone().declared_in(&instance.origin),
            premises: premises.clone(),
            ..whole.clone()
        };
        Ok((instance.clone(), self.members.iter().map(member).collect()))
    }
}

/// Defaults are escaped, so a `${…}` in one stays text.
fn fill_defaults(value: &mut Value, schema: &Value) {
    match value {
        Value::Array(items) => items.iter_mut().for_each(|it| fill_defaults(it, &schema["items"])),
        Value::Object(map) => {
            for (name, field) in schema["properties"].as_object().into_iter().flatten() {
                if let Some(default) = field.get("default") {
                    map.entry(name).or_insert_with(|| escaped(default.clone()));
                }
            }
            for (name, it) in map {
                fill_defaults(
                    it,
                    schema["properties"].get(name).unwrap_or(&schema["additionalProperties"]),
                );
            }
        }
        _ => {}
    }
}

/// As a reference, a sensitive input makes all that is made of it sensitive.
fn masked(inputs: &Value, instance: &str, kind: &Kind) -> Option<Value> {
    let pointers = marked_pointers(inputs, kind.schema.marks());
    let mut masked = (!pointers.is_empty()).then(|| inputs.clone())?;
    for pointer in pointers {
        *masked.pointer_mut(&pointer)? =
            Reference::new("ref", &[instance, INPUTS, &pointer]).to_string().into();
    }
    Some(masked)
}
