//! From a Kind's source to its component.

use std::path::{Path, PathBuf};

use delonix_engine::{Catalogue, Entry};
use delonix_plan::{Code, Diagnostic};

use crate::name::file_name;
use crate::{disk, js, python, rust};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Language {
    Rust,
    Python,
    Js,
}

impl Language {
    pub const ALL: [Self; 3] = [Self::Rust, Self::Python, Self::Js];

    /// Its word on the command line, and its folder of `templates/`.
    pub fn name(self) -> &'static str {
        match self {
            Self::Rust => "rust",
            Self::Python => "python",
            Self::Js => "js",
        }
    }

    /// The file that shows a directory to be in this language.
    fn sign(self) -> &'static str {
        match self {
            Self::Rust => "Cargo.toml",
            Self::Python => "pyproject.toml",
            Self::Js => "package.json",
        }
    }

    fn of(dir: &Path) -> Result<Self, Diagnostic> {
        Self::ALL.into_iter().find(|language| dir.join(language.sign()).is_file()).ok_or_else(
            || {
                let signs = Self::ALL.map(Self::sign).join(", ");
                let message =
                    format!("{} holds no Kind to build: it has none of {signs}", dir.display());
                Diagnostic::new(Code::Usage, message).help("`kind new NAME` starts one")
            },
        )
    }
}

pub struct Built {
    pub entry: Entry,
    pub path: PathBuf,
    pub size: usize,
}

/// Writes the component only if it loads.
pub async fn build(
    stock: &Catalogue,
    dir: &Path,
    out: Option<PathBuf>,
) -> Result<Built, Diagnostic> {
    let dir = dir.canonicalize().map_err(|error| delonix_engine::unreadable(dir, &error))?;
    let bytes = match Language::of(&dir)? {
        Language::Rust => rust::build(&dir),
        Language::Python => python::build(&dir),
        Language::Js => js::build(&dir),
    }?;
    let entry = stock.load_bytes(&format!("the build of {}", dir.display()), bytes.clone()).await?;
    let path = out.unwrap_or_else(|| dir.join(file_name(&entry.facts().kind)));
    disk::replace(&path, &bytes)?;
    Ok(Built { entry, path, size: bytes.len() })
}
