//! The Kinds that an argument names: a package, a file, or one Kind.

use std::path::PathBuf;
use std::sync::Arc;

use delonix_model::Errors;
use delonix_project::{Catalogue, Entry, Package, Project};

use crate::commands::named_kind;

pub struct NamedKinds {
    /// With them in it. The project's other Kinds may be needed beside them.
    pub catalogue: Catalogue,
    /// There is at least one.
    pub entries: Vec<Arc<Entry>>,
    /// The folder of the package, or of the file. A Kind that is given by name has none.
    pub dir: Option<PathBuf>,
}

pub async fn named(project: &Arc<Project>, name: &str) -> Result<NamedKinds, Errors> {
    let path = project.argument_path(name.as_ref());
    let dir = if Package::is_in(&path) { &path } else { path.parent().unwrap_or(&path) };
    if !path.is_file() && !name.contains(['/', '.']) && !Package::is_in(&path) {
        let mut catalogue = Catalogue::open(project.clone()).await?;
        let (mut entries, mut dir) =
            (catalogue.of_package(name).await?, Some(project.kinds_dir.join(name)));
        if entries.is_empty() {
            (entries, dir) = (vec![named_kind(&mut catalogue, name).await?], None);
        }
        return Ok(NamedKinds { catalogue, entries, dir });
    }
    // The others need not be in order.
    let (mut catalogue, _) = Catalogue::salvage(project.clone(), &Default::default()).await?;
    let is_own = |entry: &Arc<Entry>| dir == path || entry.file.as_deref() == Some(&path);
    let mut entries = Vec::new();
    if Package::is_in(dir) {
        let package = Package::read(
            dir,
            &project.name_of(dir),
            project.config.limits.sandbox().component_bytes,
        )?;
        entries = catalogue.load_package(&package, dir).await?;
        catalogue.insert(&entries);
        entries.retain(is_own);
    }
    if entries.is_empty() {
        entries = catalogue.load_file(&path).await?.into_iter().map(Arc::new).collect();
        catalogue.insert(&entries);
    }
    Ok(NamedKinds { catalogue, entries, dir: Some(dir.into()) })
}
