//! What the command line says of the project.

use std::path::{Path, PathBuf};

use delonix_model::Stock;
use delonix_state::without_password;

use super::Project;

#[derive(Clone, Debug, Default, serde::Serialize, serde::Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct Options {
    #[serde(skip)]
    pub dir: PathBuf,
    #[serde(skip)]
    pub stock: Stock,
    pub stack: Option<String>,
    #[serde(serialize_with = "state_to_save")]
    pub state: Option<String>,
    pub env: Option<String>,
    pub kinds: Option<PathBuf>,
    pub vars: Vec<(String, String)>,
    pub var_files: Vec<PathBuf>,
    /// Do without the state's key, and compare no sensitive value.
    #[serde(skip)]
    pub no_secrets: bool,
}

impl Options {
    pub fn argument_path(&self, path: &Path) -> PathBuf {
        argument_path(&self.dir, path)
    }
}

impl Project {
    /// The flags that lead another command to this stack, each after a space. Without them it would
    /// find a resource of the same name in another.
    pub fn flags_for(&self, stack: &str) -> String {
        let Options { dir, state, env, kinds, var_files, .. } = &self.options;
        let text = |path: &PathBuf| path.to_string_lossy().into_owned();
        let flags = [
            ("-C", Some(text(dir)).filter(|dir| !["", "."].contains(&dir.as_str()))),
            ("--env", env.clone()),
            (
                "--stack",
                (self.config.stack.as_deref().unwrap_or("default") != stack).then(|| stack.into()),
            ),
            ("--state", state.as_deref().and_then(public_state)),
            ("--kinds", kinds.as_ref().map(text)),
        ];
        let flags =
            flags.into_iter().chain(var_files.iter().map(|it| ("--var-file", Some(text(it)))));
        flags
            .filter_map(|(flag, value)| {
                Some(format!(" {flag} {}", shlex::try_quote(&value?).ok()?))
            })
            .collect()
    }
}

fn public_state(state: &str) -> Option<String> {
    match state.contains("://") {
        true => without_password(state),
        false => Some(state.into()),
    }
}

fn state_to_save<S: serde::Serializer>(state: &Option<String>, to: S) -> Result<S::Ok, S::Error> {
    serde::Serialize::serialize(&state.as_deref().and_then(public_state), to)
}

/// A path from the command line starts at the project, or failing that where the user stands.
pub(super) fn argument_path(project: &Path, path: &Path) -> PathBuf {
    let inside = project.join(path);
    match inside.symlink_metadata().is_err() && path.exists() {
        true => std::path::absolute(path).unwrap_or(inside),
        false => inside,
    }
}
