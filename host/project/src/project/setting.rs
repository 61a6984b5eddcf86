//! A value of `delonix.yaml` that may come from elsewhere.

use std::path::{Path, PathBuf};

use schemars::JsonSchema;
use serde::Deserialize;

/// Text that is given in place, or kept elsewhere.
#[derive(Clone, Deserialize, JsonSchema)]
#[serde(untagged, deny_unknown_fields)]
pub enum Setting {
    Text(String),
    Env {
        /// The environment variable that holds it.
        env: String,
    },
    File {
        /// The file that holds it.
        file: PathBuf,
    },
    Secret {
        /// The secret that holds it, as NAME.KEY. Only for an endpoint's credential, CA or proxy.
        secret: String,
    },
    Output {
        /// The output that holds it, as Kind/name.OUTPUT. Only where a secret may stand.
        output: String,
    },
}

impl Setting {
    pub(super) fn file(&self) -> Option<&Path> {
        if let Self::File { file } = self { Some(file) } else { None }
    }
}
