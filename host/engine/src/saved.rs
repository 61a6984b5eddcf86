//! A plan in a file. It holds what was asked and digests of what was found, and no value to apply:
//! `apply --plan` plans again, and goes ahead only if it comes to the very same plan.

use std::collections::BTreeMap;
use std::io::Write;
use std::path::Path;

use delonix_plan::{Code, Diagnostic, Errors};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use crate::history::History;
use crate::plan::Plan;
use crate::survey::Item;
use crate::view::Form;
use crate::{Inputs, Options, Request};

const FORMAT: u32 = 1;
/// A plan takes about 150 bytes for each resource.
const LARGEST: usize = 256 << 20;

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct SavedPlan {
    delonix_plan: u32,
    pub request: Request,
    pub inputs: Inputs,
    options: Options,
    /// The variables that were given with `--var`, and whose values may not be saved.
    #[serde(default)]
    withheld: Vec<String>,
    basis: Basis,
}

#[derive(Serialize, Deserialize)]
struct Basis {
    stack: String,
    serial: u64,
    /// Digests by name.
    kinds: BTreeMap<String, String>,
    resources: BTreeMap<String, Digests>,
    /// Of the URLs of each Kind's endpoints.
    #[serde(default)]
    endpoints: BTreeMap<String, String>,
}

#[derive(Serialize, Deserialize)]
struct Digests {
    /// Of what may be shown.
    open: String,
    /// Of everything, under the state's key, for a resource with a sensitive value.
    keyed: Option<String>,
}

impl SavedPlan {
    pub fn read(path: &Path) -> Result<Self, Diagnostic> {
        let bad = |why: &str| Diagnostic::new(Code::BadPlan, format!("{} {why}", path.display()));
        let bytes = crate::read_bytes(path, LARGEST)?;
        let value: Value = serde_json::from_slice(&bytes).unwrap_or_default();
        match value["delonixPlan"].as_u64() {
            Some(format) if format > FORMAT.into() => Err(bad("was saved by a newer delonix-host")),
            Some(_) => {
                serde_json::from_value(value).map_err(|error| bad(&format!("is damaged: {error}")))
            }
            None => Err(bad("is not a saved plan").help("`plan --out FILE` saves one")),
        }
    }

    /// Writes over nothing but another saved plan, or an empty file.
    pub fn write(&self, path: &Path) -> Result<(), Diagnostic> {
        let is_taken = path.metadata().is_ok_and(|found| !found.is_file() || found.len() > 0);
        if is_taken && Self::read(path).is_err() {
            let message = format!("{} exists, and is not a saved plan", path.display());
            return Err(Diagnostic::new(Code::BadPlan, message).help("give --out another file"));
        }
        let write = || -> std::io::Result<()> {
            let mut file = tempfile::NamedTempFile::new_in(path.parent().unwrap_or(path))?;
            file.write_all(&serde_json::to_vec_pretty(self)?)?;
            file.persist(path)?;
            Ok(())
        };
        write().map_err(|error| {
            Diagnostic::new(Code::Usage, format!("cannot write {}: {error}", path.display()))
        })
    }

    /// The options that the plan was made with, under those given now.
    pub fn options(&self, now: Options) -> Options {
        let then = self.options.clone();
        Options {
            stack: now.stack.or(then.stack),
            state: now.state.or(then.state),
            env: now.env.or(then.env),
            kinds: now.kinds.or(then.kinds),
            vars: [then.vars, now.vars].concat(),
            var_files: [then.var_files, now.var_files].concat(),
            ..now
        }
    }
}

impl Plan {
    pub fn save(&self, request: &Request, inputs: &Inputs) -> Result<SavedPlan, Diagnostic> {
        if inputs.paths.iter().any(|path| path.as_os_str() == "-") {
            let error = Diagnostic::new(Code::Usage, "a plan of standard input cannot be saved");
            return Err(
                error.help("`apply --plan` reads the manifests again, so put them in a file")
            );
        }
        let (project, scrubber) = (&self.survey.project, &self.survey.world.scrubber);
        if self.survey.items.iter().any(|item| !item.sensitive.is_empty()) {
            // Only a digest under the key can tell later that a secret has changed.
            self.store.make_key()?;
        }
        let mut options = project.options.clone();
        let is_open = |name: &str| project.vars.get(name).is_ok_and(|var| !var.sensitive);
        let hidden =
            options.vars.extract_if(.., |(name, value)| !is_open(name) || scrubber.finds(value));
        let withheld = hidden.map(|(name, _)| name).collect();
        let (request, inputs) = (request.clone(), inputs.clone());
        Ok(SavedPlan {
            delonix_plan: FORMAT,
            request,
            inputs,
            options,
            withheld,
            basis: self.basis()?,
        })
    }

    /// Refuses a saved plan that this one differs from.
    pub fn confirm(&self, saved: &SavedPlan) -> Result<(), Errors> {
        let given = &self.survey.project.options.vars;
        if let Some(name) = saved.withheld.iter().find(|name| given.iter().all(|it| it.0 != **name))
        {
            let message = format!("the saved plan lacks the value of `{name}`, which is sensitive");
            let help = format!("give it again, with --var {name}=…");
            return Err(Diagnostic::new(Code::StalePlan, message).help(help).into());
        }
        let (then, now) = (&saved.basis, self.basis()?);
        let differs = |then: &Digests, now: &Digests| {
            then.open != now.open || then.keyed.is_some() && then.keyed != now.keyed
        };
        let cause = if then.stack != now.stack {
            format!("it was made for the stack `{}`, not `{}`", then.stack, now.stack)
        } else if then.serial != now.serial {
            "the state has changed since, perhaps by this very plan".into()
        } else if let Some(kind) = first_change(&then.kinds, &now.kinds, |then, now| then != now) {
            format!("the Kind {kind} has changed since")
        } else if let Some((kind, _)) =
            then.endpoints.iter().find(|(kind, urls)| now.endpoints.get(*kind) != Some(urls))
        {
            format!("an endpoint of {kind} has another URL")
        } else if let Some(resource) = first_change(&then.resources, &now.resources, differs) {
            format!("{resource} has changed since, in its manifest or on the machine")
        } else {
            return Ok(());
        };
        Err(Diagnostic::new(Code::StalePlan, format!("the saved plan is stale: {cause}"))
            .help("plan again")
            .into())
    }

    fn basis(&self) -> Result<Basis, Diagnostic> {
        let (survey, report) = (&self.survey, self.report());
        let kinds = survey.items.iter().filter_map(|item| item.kind.as_ref());
        let digests = |((item, view), row): ((&Item, crate::View), &crate::Row)| {
            let found = item.observed.as_ref().map(|found| (&found.id, &found.owner));
            let changes: Vec<_> =
                row.diffs.iter().map(|diff| json!([diff.field, diff.from, diff.to])).collect();
            let open = json!([
                view.document(),
                view.id,
                view.edges,
                view.outputs,
                found,
                row.action,
                changes
            ]);
            let whole =
                json!([item.wanted.fields, item.observed.as_ref().map(|found| &found.fields)]);
            let keyed = (!item.sensitive.is_empty())
                .then(|| self.store.digest(&item.key, &whole.to_string()))
                .flatten();
            (
                item.key.to_string(),
                Digests { open: hex::encode(Sha256::digest(open.to_string())), keyed },
            )
        };
        Ok(Basis {
            stack: survey.stack.clone(),
            serial: History { store: &*self.store, stack: &survey.stack }.serial()?,
            endpoints: (kinds.clone().filter(|kind| !kind.endpoints.is_empty()))
                .map(|kind| {
                    let urls = Sha256::digest(json!(kind.endpoints).to_string());
                    (kind.facts().kind.clone(), hex::encode(urls))
                })
                .collect(),
            kinds: kinds
                .map(|kind| (kind.facts().kind.clone(), kind.entry.component.digest().into()))
                .collect(),
            resources: survey
                .shown()
                .zip(self.views(Form::Normal))
                .zip(&report.rows)
                .map(digests)
                .collect(),
        })
    }
}

fn first_change<'a, T>(
    then: &'a BTreeMap<String, T>,
    now: &'a BTreeMap<String, T>,
    differs: impl Fn(&T, &T) -> bool,
) -> Option<&'a String> {
    let has_changed =
        |name: &&String| then.get(*name).zip(now.get(*name)).is_none_or(|(a, b)| differs(a, b));
    then.keys().chain(now.keys()).find(has_changed)
}
