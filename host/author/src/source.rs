//! Where a component comes from.

use std::path::PathBuf;

use delonix_model::{Code, Diagnostic, Errors};
use delonix_net::registry::Reference;
use delonix_project::{Catalogue, Entry, Project, read_component};
use reqwest::Url;

use crate::download::Fetched;
use crate::{Transport, download, oci};

pub struct KindSource {
    /// As messages and the lock spell it.
    pub name: String,
    place: SourcePlace,
}

enum SourcePlace {
    File(PathBuf),
    Web(Url),
    Registry(Reference),
}

impl KindSource {
    pub fn parse(project: &Project, text: &str) -> Result<Self, Diagnostic> {
        let place = match text.split_once("://").map(|(scheme, _)| scheme) {
            None => {
                let path = project.argument_path(text.as_ref());
                return Ok(Self { name: project.name_of(&path), place: SourcePlace::File(path) });
            }
            Some("http" | "https") => SourcePlace::Web(download::url(text)?),
            Some("oci") => SourcePlace::Registry(oci::reference(text)?),
            Some(scheme) => {
                let message = format!("a Kind cannot be fetched from `{scheme}://`");
                let help = "name a file, an https:// URL or oci://HOST/NAME:TAG";
                return Err(Diagnostic::new(Code::Usage, message).help(help));
            }
        };
        Ok(Self { name: text.into(), place })
    }

    /// Asks a registry for this manifest, wherever the tag has moved.
    pub(crate) fn at(mut self, manifest: Option<&String>) -> Self {
        if let (SourcePlace::Registry(reference), Some(digest)) = (&mut self.place, manifest) {
            *reference = reference.clone_with_digest(digest.clone());
        }
        self
    }

    pub(crate) fn file(&self) -> Option<&PathBuf> {
        match &self.place {
            SourcePlace::File(path) => Some(path),
            SourcePlace::Web(_) | SourcePlace::Registry(_) => None,
        }
    }

    /// Fetches and checks the Kind, where it lies.
    pub async fn load(
        &self,
        project: &Project,
        stock: &Catalogue,
        transport: Transport,
    ) -> Result<(Entry, Vec<u8>), Errors> {
        let bytes = self.fetch(project, transport).await?.bytes;
        let near = self.file().and_then(|file| file.parent());
        Ok((stock.load_near(&self.name, bytes.clone(), near).await?, bytes))
    }

    /// At most the project's limit for a component is read.
    pub async fn fetch(
        &self,
        project: &Project,
        transport: Transport,
    ) -> Result<Fetched, Diagnostic> {
        let limit = project.config.limits.sandbox().component_bytes;
        let bytes = match &self.place {
            SourcePlace::File(path) => read_component(path, &self.name, limit)?,
            SourcePlace::Web(url) => download::get(url, transport, limit).await?,
            SourcePlace::Registry(reference) => {
                return oci::pull(reference, transport, limit).await;
            }
        };
        Ok(Fetched { bytes, manifest: None })
    }
}
