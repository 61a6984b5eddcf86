//! A plan in a file. It holds what was asked and digests of what was found, and no value to apply:
//! `apply --plan` plans again, and goes ahead only if it comes to the very same plan.

use std::io::Write;
use std::path::Path;

use delonix_engine::{Basis, Plan, Request};
use delonix_model::{Code, Diagnostic, Errors};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::inputs::Inputs;
use crate::project::{Options, Project};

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

impl SavedPlan {
    pub fn read(path: &Path) -> Result<Self, Diagnostic> {
        let bad = |why: &str| Diagnostic::new(Code::BadPlan, format!("{} {why}", path.display()));
        let bytes = delonix_linux::read_bytes(path, LARGEST)?;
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

    pub fn of(
        plan: &Plan,
        project: &Project,
        request: &Request,
        inputs: &Inputs,
    ) -> Result<SavedPlan, Diagnostic> {
        if inputs.paths.iter().any(|path| path.as_os_str() == "-") {
            let error = Diagnostic::new(Code::Usage, "a plan of standard input cannot be saved");
            return Err(
                error.help("`apply --plan` reads the manifests again, so put them in a file")
            );
        }
        let scrubber = plan.stack().scrubber();
        if plan.items().iter().any(|item| !item.sensitive.is_empty()) {
            // Only a digest under the key can tell later that a secret has changed.
            plan.stack().store.make_key()?;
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
            basis: plan.basis()?,
        })
    }

    /// Fails unless `plan` is the very plan that was saved.
    pub fn confirm(&self, plan: &Plan, project: &Project) -> Result<(), Errors> {
        let given = &project.options.vars;
        if let Some(name) = self.withheld.iter().find(|name| given.iter().all(|it| it.0 != **name))
        {
            let message = format!("the saved plan lacks the value of `{name}`, which is sensitive");
            let help = format!("give it again, with --var {name}=…");
            return Err(Diagnostic::new(Code::StalePlan, message).help(help).into());
        }
        let Some(cause) = plan.basis()?.change_since(&self.basis) else { return Ok(()) };
        Err(Diagnostic::new(Code::StalePlan, format!("the saved plan is stale: {cause}"))
            .help("plan again")
            .into())
    }
}
