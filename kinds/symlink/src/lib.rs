//! The Kind `Symlink`.

use delonix_sdk::files::{Access, Attributes, EntryType};
use delonix_sdk::prelude::*;
use delonix_shared_machine::{Kept, order};

/// A symbolic link. To have none at a path, declare a File there with `absent: true`.
#[derive(Serialize, Deserialize, JsonSchema, Spec)]
#[schemars(extend("x-delonix-reads-outputs" = [], "examples" = [
    { "path": "out/current", "target": "releases/1" },
    { "path": "out/previous", "target": "releases/0" },
]))]
struct Symlink {
    /// Where it is. A relative path starts at the project. Missing parents are made.
    #[schemars(length(min = 1))]
    path: String,
    /// Where it leads, which need not exist. A relative target starts at the link's directory.
    #[spec(hot)]
    #[schemars(length(min = 1))]
    target: String,
}

impl Kind for Symlink {
    const FACTS: Facts = Facts::primary("Symlink", "symlinks", "storage.delonix.io/v1alpha1")
        .also_accepts(&["delonix.io/v1"])
        .domain("storage")
        .outputs(&[("path", "Its absolute path.")]);

    fn desired(mut document: Document<Self>) -> Result<Wanted<Self>> {
        if !document.is_known("path") {
            return Ok(Wanted::new(&document.spec));
        }
        let access = if document.is_lookup() { Access::Read } else { Access::Write };
        let location =
            files::resolve(&document.spec.path, access).map_err(|error| error.field("path"))?;
        document.spec.path.clone_from(&location.name);
        // What it leads to comes first, so that it never dangles.
        let folder = location.absolute.rsplit_once('/').map_or("", |it| it.0);
        let end = match &document.spec.target {
            target if target.starts_with('/') => target.clone(),
            target => format!("{folder}/{target}"),
        };
        let wanted =
            Wanted::new(&document.spec).id(location.id()).after([claimant(&end, &location)]);
        Ok(order::at(wanted, &location, Vec::new()).output("path", location.absolute))
    }

    fn actual(target: &Target<Self>) -> Result<Option<Observed<Self>>> {
        let path = target.spec.path.clone();
        let found = match files::stat(&path)?.map(|entry| entry.entry_type) {
            None => return Ok(None),
            Some(EntryType::Symlink) => {
                let Some(target) = files::read_link(&path)? else { return Ok(None) };
                Observed::new(Self { path, target })
            }
            Some(EntryType::File) => {
                let loss = "a file is in its place, which will be lost";
                let found =
                    Observed::from_fields(Fields::from_iter([("path".into(), path.into())]));
                let found = found.loss_in("target", loss);
                if target.adopted { found.loss(loss) } else { found }
            }
            Some(_) => {
                return Err(Error::failed(format!(
                    "{path} is a directory or a device, not a link"
                ))
                .field("path")
                .help("move it away, or pick another path"));
            }
        };
        Kept::remark(&target.spec.path, target, found).map(Some)
    }

    fn converge(change: &Change<Self>) -> Result<Observed<Self>> {
        let Self { path, target } = change.spec();
        Kept::around(path, change, Attributes::KEEP, true, || files::link(path, target))?;
        Ok(change.applied())
    }

    fn remove(target: &Target<Self>) -> Result<()> {
        let path = &target.spec.path;
        match files::stat(path)?.map(|entry| entry.entry_type) {
            _ if target.adopted => Kept::of(path)?.restore(),
            Some(EntryType::File) => {
                context::warn(format!("{path} is a file now, so it is left in place"));
                Ok(())
            }
            _ => files::remove(path),
        }
    }
}

/// The document of the path `end`, which the grant need not cover.
fn claimant(end: &str, link: &files::Location) -> Dependency {
    let mut parts = Vec::new();
    for part in end.split('/').filter(|part| !matches!(*part, "" | ".")) {
        if part == ".." { _ = parts.pop() } else { parts.push(part) }
    }
    let end = format!("/{}", parts.join("/"));
    let project = link.absolute.strip_suffix(&link.name).filter(|it| !it.is_empty());
    let name = project.and_then(|project| end.strip_prefix(project)).unwrap_or(&end);
    Dependency::Claimant(format!("file:{name}"))
}

export_kind!(Symlink);
