//! Kinds that are written in YAML.

use std::fs;
use std::path::Path;

use delonix_linux::unreadable;
use delonix_model::{Code, Diagnostic, Errors, digest_of};
use delonix_plugin::{LARGEST_FILE, Loaded};
use delonix_runtime::Component;

use super::{Catalogue, refusal};
use crate::files::{YAML, list};

/// By its name, if that says; else text is taken for a definition, and the rest for a component.
pub fn is_definition(name: &str, bytes: &[u8]) -> bool {
    let named = |extensions| crate::files::has_extension(name.as_ref(), extensions);
    named(YAML) || !named(&["wasm"]) && !bytes.is_empty() && !bytes.starts_with(b"\0asm")
}

/// Where a definition has its shared primitives.
#[derive(Clone, Copy)]
pub(super) enum Neighbours<'a> {
    /// The directory of its file, if it is one.
    Folder(Option<&'a Path>),
    /// Each with its name.
    Package(&'a [(String, Vec<u8>)]),
}

impl Catalogue {
    pub(super) async fn load_definition(
        &self,
        source: &str,
        bytes: &[u8],
        neighbours: Neighbours<'_>,
    ) -> Result<Component, Errors> {
        let near = if let Neighbours::Folder(near) = neighbours { near } else { None };
        if bytes.len() > LARGEST_FILE {
            return Err(too_large(source).into());
        } else if delonix_plugin::is_module(bytes) || near == Some(&self.project.modules_dir()) {
            return self.load_module(source, bytes, near);
        }
        let locate = |error| Diagnostic { code: Code::BadDefinition, ..Diagnostic::from(error) };
        let primitives = match neighbours {
            Neighbours::Folder(near) => &self.primitives(near)?,
            Neighbours::Package(primitives) => primitives,
        };
        let Loaded { documents, .. } = delonix_plugin::load((source, bytes), primitives)
            .map_err(|errors| errors.into_iter().map(locate).collect::<Errors>())?;
        let documents = documents.iter().map(ToString::to_string).collect();
        let component = self.interpreter.load(digest_of(bytes), documents).await;
        Ok(component.map_err(|fault| refusal(source, fault))?)
    }

    /// The files of `primitives/` beside a definition, else of the project's.
    fn primitives(&self, near: Option<&Path>) -> Result<Vec<(String, Vec<u8>)>, Diagnostic> {
        let own = near.map(|dir| dir.join("primitives")).filter(|dir| dir.is_dir());
        let dir = own.unwrap_or_else(|| self.project.kinds_dir.join("primitives"));
        let read = |path: &Path| {
            let name = self.project.name_of(path);
            let failed = |error| unreadable(name.as_ref(), &error);
            let metadata = fs::metadata(path).map_err(failed)?;
            if !metadata.is_file() {
                let message = format!("cannot load {name}: it is not a file");
                return Err(Diagnostic::new(Code::BadDefinition, message));
            }
            if metadata.len() > LARGEST_FILE as u64 {
                return Err(too_large(&name));
            }
            Ok((name.clone(), fs::read(path).map_err(failed)?))
        };
        list(&dir, Some(YAML))?.iter().map(|path| read(path)).collect()
    }
}

fn too_large(name: &str) -> Diagnostic {
    let limit = bytesize::ByteSize(LARGEST_FILE as u64);
    Diagnostic::new(Code::ComponentTooLarge, format!("{name} is larger than the limit of {limit}"))
}
