//! Where a Kind or a package comes from.

use std::path::PathBuf;
use std::sync::Arc;

use delonix_model::{Code, Diagnostic, Errors, StockPackage};
use delonix_net::registry::Reference;
use delonix_project::{Catalogue, Entry, Package, Project, read_component};
use reqwest::Url;

use crate::contents::{Contents, Fetched};
use crate::{Transport, download, oci};

const BUILTIN: &str = "builtin:";

pub struct KindSource {
    /// As messages and the lock spell it.
    pub name: String,
    place: SourcePlace,
}

enum SourcePlace {
    File(PathBuf),
    Web(Url),
    Registry(Reference),
    Builtin(&'static StockPackage),
}

impl KindSource {
    pub fn parse(project: &Project, text: &str) -> Result<Self, Diagnostic> {
        let place = match text.split_once("://").map(|(scheme, _)| scheme) {
            None => {
                let path = project.argument_path(text.as_ref());
                let is_own = path.is_file() || Package::is_in(&path);
                let name = text.strip_prefix(BUILTIN).or((!is_own).then_some(text));
                if let Some(package) =
                    project.options.stock.packages.iter().find(|it| Some(it.name) == name)
                {
                    return Ok(Self {
                        name: format!("{BUILTIN}{}", package.name),
                        place: SourcePlace::Builtin(package),
                    });
                } else if Package::is_name(text) && path.symlink_metadata().is_err() {
                    let names =
                        Vec::from_iter(project.options.stock.packages.iter().map(|it| it.name));
                    let error = Diagnostic::new(
                        Code::Unreadable,
                        format!("there is no file or package `{text}`"),
                    );
                    return Err(error
                        .help(format!("the packages that are built in are {}", names.join(", "))));
                }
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
            _ => None,
        }
    }

    pub(crate) fn is_builtin(&self) -> bool {
        matches!(self.place, SourcePlace::Builtin(_))
    }

    /// Fetches and checks its Kinds, where they lie.
    pub async fn load(
        &self,
        project: &Project,
        stock: &Catalogue,
        transport: Transport,
    ) -> Result<(Vec<Arc<Entry>>, Contents), Errors> {
        let contents = self.fetch(project, transport).await?.contents;
        let near = self.file().and_then(|file| file.parent());
        Ok((contents.load(stock, &self.name, near).await?, contents))
    }

    /// At most the project's limit for a component is read.
    pub async fn fetch(
        &self,
        project: &Project,
        transport: Transport,
    ) -> Result<Fetched, Diagnostic> {
        let limit = project.config.limits.sandbox().component_bytes;
        let contents = match &self.place {
            SourcePlace::File(path) if Package::is_in(path) => {
                Contents::Package(Package::read(path, &self.name, limit)?)
            }
            SourcePlace::File(path) => {
                Contents::of(&self.name, read_component(path, &self.name, limit)?)?
            }
            SourcePlace::Web(url) => {
                Contents::of(&self.name, download::get(url, transport, limit).await?)?
            }
            SourcePlace::Builtin(package) => Contents::Package(Package::of_stock(package)?),
            SourcePlace::Registry(reference) => {
                return oci::pull(reference, transport, limit, &project.trusted_keys()?).await;
            }
        };
        Ok(Fetched { contents, manifest: None, signature: None })
    }
}
