//! From a Kind's source to its component.

use std::path::{Path, PathBuf};

use delonix_model::{Code, Diagnostic, Errors};
use delonix_project::{Catalogue, Entry};

use crate::name::file_name;
use crate::{disk, js, python, rust};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum GuestLanguage {
    Rust,
    Python,
    Js,
    Yaml,
}

impl GuestLanguage {
    pub const ALL: [Self; 4] = [Self::Rust, Self::Python, Self::Js, Self::Yaml];

    /// Its word on the command line, and its folder of `templates/`.
    pub fn name(self) -> &'static str {
        match self {
            Self::Rust => "rust",
            Self::Python => "python",
            Self::Js => "js",
            Self::Yaml => "yaml",
        }
    }
}

type Builder = fn(&Path) -> Result<Vec<u8>, Diagnostic>;

/// Each with the file that shows a directory to be in its language.
const BUILDERS: [(&str, Builder); 3] =
    [("Cargo.toml", rust::build), ("pyproject.toml", python::build), ("package.json", js::build)];

fn builder(dir: &Path) -> Result<Builder, Diagnostic> {
    let found = BUILDERS.into_iter().find(|(sign, _)| dir.join(sign).is_file());
    found.map(|(_, builder)| builder).ok_or_else(|| {
        let signs = BUILDERS.map(|(sign, _)| sign).join(", ");
        let message = format!("{} holds no Kind to build: it has none of {signs}", dir.display());
        Diagnostic::new(Code::Usage, message)
            .help("`kind new NAME` starts one; a Kind in YAML needs no build")
    })
}

pub struct Built {
    pub entry: Entry,
    pub path: PathBuf,
    pub size: usize,
}

/// Writes the component only if it loads.
pub async fn build(stock: &Catalogue, dir: &Path, out: Option<PathBuf>) -> Result<Built, Errors> {
    let dir = dir.canonicalize().map_err(|error| delonix_linux::unreadable(dir, &error))?;
    let bytes = builder(&dir)?(&dir)?;
    let entry = stock
        .load_bytes(&format!("the build of {}", dir.display()), bytes.clone())
        .await?
        .remove(0);
    let path = out.unwrap_or_else(|| dir.join(file_name(&entry)));
    disk::replace(&path, &bytes)?;
    Ok(Built { entry, path, size: bytes.len() })
}
