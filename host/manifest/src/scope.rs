//! What the documents of a run may draw on.

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::sync::{Arc, Mutex};

use delonix_linux::HostFiles;
use delonix_model::{Key, Scrubber};
use serde_json::{Value, json};

use crate::budget::InputLimits;
use crate::machines::Machines;
use crate::project_files::ProjectFiles;
use crate::templates::Templates;
use crate::vars::Vars;

/// The project, as far as manifests can see it.
#[derive(Clone)]
pub struct Scope {
    /// The project's directory, canonical.
    pub dir: PathBuf,
    pub vars: Vars,
    pub limits: InputLimits,
    /// The documents come from others, who may use neither its files nor its sensitive variables.
    pub serves_strangers: bool,
    /// No template may be one of these.
    pub host_files: Arc<HostFiles>,
    /// Learns each sensitive value as it is met.
    pub scrubber: Arc<Scrubber>,
    /// Gains each template that is looked for, so that `watch` can follow it.
    pub files_read: Arc<Mutex<BTreeSet<PathBuf>>>,
    pub templates: Templates,
    /// The other stacks whose outputs may be used.
    pub reads: Vec<String>,
    /// Set once they have been asked for their facts, if the project has any.
    pub machines: Option<Arc<Machines>>,
}

impl Scope {
    /// The machines that the stack is yet to make.
    pub fn unmade(&self) -> &[String] {
        self.machines.as_ref().map_or(&[], |it| &it.unmade)
    }

    pub fn is_on_unmade(&self, key: &Key) -> bool {
        self.machines.as_ref().is_some_and(|it| it.is_on_unmade(key))
    }

    /// What the Jinja files' text may rest on, outputs apart: the part that may be shown, and the rest.
    pub fn template_inputs(&self) -> [Vec<Value>; 2] {
        let files = self.templates.reachable(&self.files());
        let texts = files.iter().map(|(name, it)| (it.is_private, json!([name, it.text()])));
        let is_read = |name: &str| files.values().any(|it| it.holds(name) || it.holds("var["));
        let vars = self.vars.0.iter().filter(|(name, _)| is_read(name));
        let vars = vars.map(|(name, it)| (it.sensitive || it.is_private, json!([name, it.value])));
        let machines = self.machines.iter().filter(|_| !files.is_empty()).flat_map(|it| it.vars());
        let mut parts = [Vec::new(), Vec::new()];
        for (is_hidden, input) in texts.chain(vars).chain(machines.map(|it| (true, it.clone()))) {
            parts[usize::from(is_hidden)].push(input);
        }
        parts
    }

    pub(crate) fn files(&self) -> ProjectFiles {
        ProjectFiles {
            dir: self.dir.clone(),
            host_files: self.host_files.clone(),
            files_read: self.files_read.clone(),
            most_bytes: self.limits.yaml.document_bytes,
        }
    }
}
