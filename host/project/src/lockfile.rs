//! `delonix.lock`: where each added Kind came from, and what its bytes must be.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

use delonix_model::{Code, Diagnostic, is_digest};
use delonix_yaml::YamlDocument;
use serde::{Deserialize, Serialize};
use serde_json::json;

use crate::project::{LOCK_FILE, Project};
use crate::signature::Signature;

const FORMAT: u64 = 1;

#[derive(Debug, Default, Deserialize)]
pub struct Lockfile {
    /// By the name of the Kind or the package.
    pub kinds: BTreeMap<String, Pin>,
}

#[derive(Clone, Debug, PartialEq, Deserialize, Serialize)]
#[serde(deny_unknown_fields)]
pub struct Pin {
    /// Its name in `kinds/`. A package's ends in `/`.
    pub file: String,
    /// A path from the project, a URL, `oci://…`, or `builtin:NAME`.
    pub source: String,
    /// The digest of its OCI manifest, which outlives a moved tag.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub manifest: Option<String>,
    pub digest: String,
    pub version: String,
    pub capabilities: Vec<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub signature: Option<Signature>,
}

impl Lockfile {
    pub fn path(project: &Project) -> PathBuf {
        project.dir.join(LOCK_FILE)
    }

    /// A project with no lock pins nothing.
    pub fn read(project: &Project) -> Result<Self, Diagnostic> {
        let path = Self::path(project);
        if path.symlink_metadata().is_err() {
            return Ok(Self::default());
        }
        let damaged = |why: &str| {
            Diagnostic::new(Code::BadLock, format!("{LOCK_FILE} is damaged: {why}"))
                .help("take it from version control, or delete it and add each Kind again")
        };
        let YamlDocument { value, map } =
            project.read_single(&path)?.ok_or_else(|| damaged("it is empty"))?;
        match value.get("format").and_then(|format| format.as_u64()) {
            Some(FORMAT) => {}
            Some(newer) if newer > FORMAT => {
                let message = format!(
                    "{LOCK_FILE} has format {newer}, which is newer than this host's {FORMAT}"
                );
                return Err(Diagnostic::new(Code::BadLock, message).help("upgrade delonix-host"));
            }
            _ => return Err(damaged("it has no format number")),
        }
        let lock: Self =
            serde_json::from_value(value).map_err(|error| damaged(&error.to_string()))?;
        let mut files = BTreeSet::new();
        for (kind, pin) in &lock.kinds {
            let why = if !Pin::is_file_name(&pin.file)
                && !pin.package().is_some_and(|it| it == kind && Pin::is_folder_name(it))
            {
                "is not a .wasm or .yaml file, or a package, directly in kinds/"
            } else if !files.insert(&pin.file) {
                "is pinned twice"
            } else if !pin.manifest.iter().chain([&pin.digest]).all(|it| is_digest(it)) {
                "has a digest that is not sha256: and 64 hex digits"
            } else {
                continue;
            };
            let place = map.key(&delonix_expr::child_pointer("/kinds", kind));
            return Err(damaged(&format!("{} {why}", pin.file)).at(place));
        }
        Ok(lock)
    }

    pub fn to_yaml(&self) -> String {
        let yaml = delonix_yaml::to_string(&json!({ "format": FORMAT, "kinds": self.kinds }));
        format!("# Written by `delonix-host kind add`. Keep it in version control.\n{yaml}")
    }

    /// The Kind that a file of `kinds/` is pinned as.
    pub fn pin_of(&self, file: &str) -> Option<(&String, &Pin)> {
        self.kinds.iter().find(|(_, pin)| pin.file == file)
    }
}

impl Pin {
    pub fn is_file_name(name: &str) -> bool {
        !name.contains('/')
            && crate::files::has_extension(name.as_ref(), &crate::files::KIND_EXTENSIONS)
    }

    fn is_folder_name(name: &str) -> bool {
        name.starts_with(|c: char| c.is_ascii_lowercase()) && !name.contains('/')
    }

    /// Its name, if it is a package.
    pub fn package(&self) -> Option<&str> {
        self.file.strip_suffix('/')
    }

    /// `name` says what has the digest `found`.
    pub fn check(&self, name: &str, found: &str) -> Result<(), Diagnostic> {
        let pinned = &self.digest;
        if found == pinned {
            return Ok(());
        }
        let message =
            format!("{name} differs from {LOCK_FILE}: its digest is {found}, not {pinned}");
        Err(Diagnostic::new(Code::LockMismatch, message))
    }
}
