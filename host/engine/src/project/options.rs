//! What the command line says of the project.

use std::path::{Path, PathBuf};

use crate::state::without_password;

#[derive(Clone, Debug, Default, serde::Serialize, serde::Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct Options {
    #[serde(skip)]
    pub dir: PathBuf,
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

fn state_to_save<S: serde::Serializer>(state: &Option<String>, to: S) -> Result<S::Ok, S::Error> {
    let open = |state: &String| match state.contains("://") {
        true => without_password(state),
        false => Some(state.clone()),
    };
    serde::Serialize::serialize(&state.as_ref().and_then(open), to)
}

/// A path from the command line starts at the project, or failing that where the user stands.
pub(super) fn argument_path(project: &Path, path: &Path) -> PathBuf {
    let inside = project.join(path);
    match inside.symlink_metadata().is_err() && path.exists() {
        true => std::path::absolute(path).unwrap_or(inside),
        false => inside,
    }
}
