//! The `files` capability. `place` is the only way from a Kind's path to a directory handle.

mod attributes;
pub mod bind;
mod calls;
mod denial;
mod link;
mod modes;
mod parents;
mod place;
pub(crate) mod policy;
mod project_data;
mod read;
mod remove;
mod temporary;
#[cfg(test)]
mod tests;
mod walk;
mod write;

use std::fmt::Display;
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use delonix_linux::path;
use delonix_model::{Effects, Fault, FaultClass, check_name};
pub use delonix_runtime::wit::files::Access;
use delonix_runtime::{CallState, Component};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use wasmtime::component::Linker;

pub use self::bind::{Mountable, open_exactly};
pub use self::link::GrantedPaths;
pub use self::policy::PathPolicy;
pub(crate) use self::remove::remove_all;
pub use self::walk::WalkedEntry;
use crate::capability::{Binding, Calls, Capability};
use crate::grantee::Grantee;
use crate::path_watch::{KindWatch, PathWatch};
use crate::run_context::RunContext;

/// Stands for the directories in an example of a grant, which only the operator knows.
pub const EXAMPLE_DIRECTORY: &str = "./out";

/// The files that a Kind may reach, beside its private directory. A path stands for all that is
/// below it; a relative one starts at the project.
#[derive(Clone, Debug, Default, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields, default)]
pub struct FilesGrant {
    /// Where it may read.
    pub read: Vec<String>,
    /// Where it may read and write.
    pub write: Vec<String>,
    /// The Kinds in whose private directories it may read and write.
    pub data_of: Vec<String>,
    /// Whether it may set setuid, setgid, and another owner or group than the host's own.
    pub privileged: bool,
}

/// The files as one Kind may see them.
pub struct Files {
    grantee: Grantee,
    grant: FilesGrant,
    run: Arc<RunContext>,
    /// Worked out at the first use, since it takes a look at the disk.
    policy: OnceLock<PathPolicy>,
    project_data: OnceLock<PathBuf>,
    /// Only under `watch`.
    watch: Option<KindWatch>,
}

impl Capability for Files {
    const INTERFACE: &'static str = "files";
    const EFFECTS: Effects = Effects::OUTSIDE_STATE.union(Effects::FOLLOWS_INPUTS);
    const GRANT_ABOUT: Option<&'static str> = Some("The files and directories that it may reach.");
    const NEEDS_POLLING: bool = false;
    type Grant = FilesGrant;

    fn bind(grant: FilesGrant, binding: &Binding) -> Result<Self, Fault> {
        let files = Self::new(binding.grantee.clone(), grant, binding.run.clone());
        files.watch.iter().for_each(|watch| binding.bound.insert(watch.clone()));
        Ok(files)
    }

    fn link(linker: &mut Linker<CallState>) -> wasmtime::Result<()> {
        delonix_runtime::wit::files::add_to_linker::<_, Calls<Self>>(linker, |state| {
            Calls::new(state)
        })
    }

    fn example_grant(component: &Component) -> FilesGrant {
        let some = vec![EXAMPLE_DIRECTORY.into()];
        // No phase lets a Kind that only lowers write.
        match component.facts().form.behaviour() {
            Some(_) => FilesGrant { write: some, ..FilesGrant::default() },
            None => FilesGrant { read: some, ..FilesGrant::default() },
        }
    }

    fn test_grant(own: FilesGrant) -> FilesGrant {
        let write = vec![".".into(), "../root".into()];
        FilesGrant { write, data_of: own.data_of, ..FilesGrant::default() }
    }
}

impl Files {
    pub(crate) fn new(grantee: Grantee, grant: FilesGrant, run: Arc<RunContext>) -> Self {
        let watch = run.settings.get::<PathWatch>();
        let watch =
            watch.map(|all| KindWatch { all: PathWatch::clone(&all), kind: grantee.kind.clone() });
        Self { grantee, grant, run, policy: OnceLock::new(), project_data: OnceLock::new(), watch }
    }

    /// What is read here can change with no event for its path.
    fn needs_polling(&self) {
        self.watch.iter().for_each(KindWatch::mark_partial);
    }

    fn policy(&self) -> &PathPolicy {
        self.policy.get_or_init(|| {
            let RunContext { project, data_root, stack, .. } = &*self.run;
            let real = |root: &Path| path::real(&path::normalise(project, root));
            let data_root = real(data_root);
            let kinds = self.grant.data_of.iter().chain([&self.grantee.kind]);
            let private = kinds
                .filter(|kind| check_name(kind).is_ok())
                .map(|kind| real(&data_root.join(stack).join(kind)));
            let write = self.grant.write.iter().map(|root| real(root.as_ref())).chain(private);
            let read = self.grant.read.iter().map(|root| real(root.as_ref()));
            PathPolicy { read: read.collect(), write: write.collect(), data_root }
        })
    }

    fn private_directory(&self) -> PathBuf {
        self.policy().data_root.join(&self.run.stack).join(&self.grantee.kind)
    }

    /// The one spelling of a path: relative inside the project, else absolute.
    fn name(&self, path: &Path) -> String {
        match path::below(path, &self.run.project) {
            Some(b"") => ".".into(),
            Some(inside) => String::from_utf8_lossy(inside).into_owned(),
            None => path.to_string_lossy().into_owned(),
        }
    }

    fn failed(&self, verb: &str, path: &Path, cause: impl Display) -> Fault {
        Fault::new(FaultClass::Failed, format!("could not {verb} {}: {cause}", self.name(path)))
    }

    /// Something else is in the way, and nothing has been changed.
    fn in_the_way(&self, verb: &str, path: &Path, cause: impl Display) -> Fault {
        Fault { class: FaultClass::Conflict, ..self.failed(verb, path, cause) }
    }
}
