//! The Kind `Tree`.

use delonix_sdk::files::{Access, Attributes, EntryType, Permissions};
use delonix_sdk::prelude::*;
use delonix_shared_machine::{is_false, order};
use delonix_shared_tree::{Destination, Listing, ids, scan};

const MOST_NAMED: usize = 20;

/// A copy of a directory, with its modes and links. What leaves the source leaves the copy.
#[derive(Clone, Serialize, Deserialize, JsonSchema, Spec)]
#[schemars(extend("x-delonix-reads-outputs" = ["path"], "examples" = [
    { "path": "out/www", "source": "site" },
    { "path": "out/mirror", "source": "site/css", "prune": true },
], "x-delonix-needs" = [
    { "apiVersion": "delonix.io/v1", "kind": "File", "metadata": { "name": "page" },
      "spec": { "path": "site/index.html", "content": "hello\n" } },
    { "apiVersion": "delonix.io/v1", "kind": "File", "metadata": { "name": "style" },
      "spec": { "path": "site/css/main.css", "content": "p {}\n" } },
]))]
struct Tree {
    /// Where the copy is. A relative path starts at the project.
    #[schemars(length(min = 1))]
    path: String,
    /// The directory to copy.
    #[spec(hot)]
    #[schemars(length(min = 1), extend("x-delonix-source" = true))]
    source: String,
    /// Remove all else that is there, except sockets, pipes and devices. No other document may then be inside.
    #[spec(hot)]
    #[serde(default, skip_serializing_if = "is_false")]
    prune: bool,
    /// The owner of all that is copied, by name or number. Left alone if unset.
    #[spec(hot)]
    owner: Option<String>,
    /// Its group, likewise.
    #[spec(hot)]
    group: Option<String>,
    /// What the source holds. It is worked out for you.
    #[spec(hot)]
    #[serde(default)]
    entries: Listing,
}

impl Tree {
    fn permissions(&self) -> Permissions {
        Permissions { mode: None, owner: self.owner.clone(), group: self.group.clone() }
    }

    /// For `actual`. An owner that does not exist yet gets a uid that no file has.
    fn destination(&self) -> Result<Destination> {
        let nobody = Attributes { uid: Some(u32::MAX), ..Attributes::KEEP };
        Destination::new(&self.path, self.permissions().attributes().unwrap_or(nobody))
    }
}

impl Kind for Tree {
    const FACTS: Facts = Facts::primary("Tree", "trees", "storage.delonix.io/v1alpha1")
        .also_accepts(&["delonix.io/v1"])
        .domain("storage")
        .outputs(&[("path", "Its absolute path.")]);

    fn desired(document: Document<Self>) -> Result<Wanted<Self>> {
        let mut tree = document.spec.clone();
        let permissions = tree.permissions().normalised(&document);
        if !document.is_known("path") || !document.is_known("source") {
            return Ok(Wanted::new(&tree));
        }
        let source =
            files::resolve(&tree.source, Access::Read).map_err(|error| error.field("source"));
        let location =
            files::resolve(&tree.path, Access::Write).map_err(|error| error.field("path"))?;
        let (source, permissions) = (source?, permissions?);
        let holds =
            |outer: &str, inner: &str| format!("{inner}/").starts_with(&format!("{outer}/"));
        if holds(&source.absolute, &location.absolute)
            || holds(&location.absolute, &source.absolute)
        {
            return Err(
                Error::invalid("one of `path` and `source` lies in the other").field("source")
            );
        }
        let maker = match files::stat(&source.name)?.map(|entry| entry.entry_type) {
            None => Dependency::Maker(source.id()),
            Some(EntryType::Directory | EntryType::Symlink) => Dependency::Claimant(source.id()),
            Some(_) => {
                return Err(Error::invalid("`source` is not a directory")
                    .field("source")
                    .help("copy one file with a File"));
            }
        };
        tree.entries = scan(&source.name).map_err(|error| error.field("source"))?;
        // Documents that write into the source come first, so that one apply is enough.
        let writers = Vec::from_iter(
            tree.entries.keys().map(|name| Dependency::Claimant(format!("{}/{name}", source.id()))),
        );
        (tree.path, tree.source) = (location.name.clone(), source.name);
        let wanted =
            Wanted::new(&tree).id(location.id()).after([maker]).after(writers).after_every("File");
        let covered = match tree.prune {
            true => vec![format!("{}/", location.id())],
            false => ids(&location, &tree.entries),
        };
        Ok(order::at(wanted.covers(covered), &location, permissions.accounts(&document))
            .output("path", location.absolute))
    }

    fn actual(target: &Target<Self>) -> Result<Option<Observed<Self>>> {
        let (tree, destination) = (&target.spec, target.spec.destination()?);
        if !destination.exists()? {
            return Ok(None);
        }
        let mut ours = destination.placed()?;
        ours.retain(|_, description| !description.is_empty());
        ours.extend(tree.entries.clone());
        let mut found = Observed::new(Self { entries: destination.look(&ours)?, ..tree.clone() });
        let unwanted = if tree.prune { destination.strangers(&tree.entries)? } else { Vec::new() };
        if !unwanted.is_empty() {
            let named = unwanted[..unwanted.len().min(MOST_NAMED)].join(", ");
            let more = unwanted.len().checked_sub(MOST_NAMED).filter(|&it| it > 0);
            found = found.drift(format!(
                "`prune` removes {named}{}",
                more.map(|it| format!(" and {it} more")).unwrap_or_default()
            ));
        }
        destination.note.remark(target, found).map(Some)
    }

    fn converge(change: &Change<Self>) -> Result<Observed<Self>> {
        let tree = change.spec();
        if files::list(&tree.source)?.is_none() {
            return Err(Error::invalid(format!("{} does not exist", tree.source)).field("source"));
        }
        let destination = Destination::new(&tree.path, tree.permissions().attributes()?)?;
        destination.fill(change, &tree.source, &tree.entries, tree.prune)?;
        Ok(Observed::new(Self { entries: destination.look(&tree.entries)?, ..tree.clone() }))
    }

    fn remove(target: &Target<Self>) -> Result<()> {
        Destination::new(&target.spec.path, Attributes::KEEP)?.clear(target.adopted)
    }
}

export_kind!(Tree);
