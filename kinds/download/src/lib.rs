//! The Kind `Download`.

mod fetch;
mod unpack;

use delonix_sdk::files::{Access, Attributes, EntryType, Permissions};
use delonix_sdk::prelude::*;
use delonix_shared_machine::{Kept, Note, is_false, order};
use delonix_shared_tree::{Destination, Listing, ids, scan};

/// A file from one of the project's endpoints, or all that an archive holds. A plan sends no request.
#[derive(Clone, Serialize, Deserialize, JsonSchema, Spec)]
#[schemars(extend("x-delonix-fetches" = true, "x-delonix-reads-outputs" = [], "examples" = [
    { "endpoint": "releases", "from": "v1/tool", "path": "out/tool", "mode": "0755",
      "sha256": "2d27fbdf4e8ca207afbfa388ca9172fbcc6c70e534af2476b3b704f87debadcf" },
    { "endpoint": "releases", "from": "v1/linux/tool", "path": "out/tool", "mode": "0750",
      "sha256": "2d27fbdf4e8ca207afbfa388ca9172fbcc6c70e534af2476b3b704f87debadcf" },
]))]
struct Download {
    /// The name of the endpoint.
    #[spec(hot, write_only)]
    endpoint: String,
    /// A path below the endpoint's URL.
    #[spec(hot, write_only)]
    from: String,
    /// The digest of what is fetched, in hex. Nothing is written unless it has this.
    #[spec(hot)]
    #[schemars(pattern(r"^(sha256:)?[0-9a-fA-F]{64}$"))]
    sha256: String,
    /// The file to write, or the directory to unpack into. A relative path starts at the project.
    #[schemars(length(min = 1))]
    path: String,
    /// It is a zip, or a tar that is plain or packed by gzip or zstd. No entry may lead out of `path`.
    #[serde(default, skip_serializing_if = "is_false")]
    unpack: bool,
    /// How many leading directories to drop from each entry's name.
    #[spec(hot)]
    strip: Option<u8>,
    #[serde(flatten)]
    permissions: Permissions,
}

/// The archive whose entries are in place.
#[derive(PartialEq, Serialize, Deserialize)]
struct Unpacked {
    sha256: String,
    strip: Option<u8>,
}

impl Download {
    fn note(&self, about: &str) -> Result<Note> {
        Ok(Note::on(&files::resolve(&self.path, Access::Write)?, about))
    }

    fn archive(&self) -> Unpacked {
        Unpacked { sha256: self.sha256.clone(), strip: self.strip }
    }

    /// What the archive holds. No plan fetches, so that is known only once it is unpacked.
    fn known_entries(&self) -> Result<Listing> {
        match self.unpack && self.note("unpacked")?.read()? == Some(self.archive()) {
            true => Destination::new(&self.path, Attributes::KEEP)?.placed(),
            false => Ok(Listing::new()),
        }
    }

    fn find_file(target: &Target<Self>) -> Result<Option<Observed<Self>>> {
        let spec = &target.spec;
        let Some(entry) = files::stat(&spec.path)? else { return Ok(None) };
        if entry.entry_type != EntryType::File {
            return Err(Error::failed(format!("{} is not a plain file", spec.path))
                .field("path")
                .help("name the file itself, or set `unpack: true`"));
        }
        let Some(digest) = files::digest(&spec.path)? else { return Ok(None) };
        let permissions = spec.permissions.observed(target, &entry);
        Ok(Some(Observed::new(Self {
            sha256: digest.replace("sha256:", ""),
            permissions,
            ..spec.clone()
        })))
    }

    fn find_entries(target: &Target<Self>) -> Result<Option<Observed<Self>>> {
        let spec = &target.spec;
        let destination = Destination::new(
            &spec.path,
            spec.permissions.attributes().unwrap_or(Attributes::KEEP),
        )?;
        if !destination.exists()? {
            return Ok(None);
        }
        let mut placed = destination.placed()?;
        placed.retain(|_, description| !description.is_empty());
        let there = destination.look(&placed)?;
        let found = match spec.note("unpacked")?.read()? {
            Some(Unpacked { sha256, strip }) => {
                Observed::new(Self { sha256, strip, ..spec.clone() })
            }
            None => Observed::new(spec.clone()).drift("it is yet to be unpacked"),
        };
        let found = match placed.iter().find(|(name, it)| there.get(*name) != Some(it)) {
            Some((name, _)) => found.drift(format!("{name} is not as the archive has it")),
            None => found,
        };
        destination.note.remark(target, found).map(Some)
    }

    fn put_file(change: &Change<Self>, fetched: &str) -> Result<()> {
        let spec = change.spec();
        let set = spec.permissions.attributes()?;
        let is_stale = files::digest(&spec.path)? != Some(format!("sha256:{}", spec.sha256));
        if is_stale {
            fetch::fetch(&spec.endpoint, &spec.from, &spec.sha256, fetched)?;
        }
        // The copy of a private file would be private.
        let mode = set.mode.or(Some(files::stat(&spec.path)?.map_or(0o644, |it| it.mode)));
        let attributes = Attributes { mode, ..set };
        Kept::around(&spec.path, change, set, is_stale, || match is_stale {
            true => files::copy(fetched, &spec.path, attributes),
            false => files::set_attributes(&spec.path, attributes),
        })
    }

    fn put_entries(change: &Change<Self>, fetched: &str, staged: &str) -> Result<()> {
        let spec = change.spec();
        let destination = Destination::new(&spec.path, spec.permissions.attributes()?)?;
        fetch::fetch(&spec.endpoint, &spec.from, &spec.sha256, fetched)?;
        unpack::unpack(fetched, staged, spec.strip.unwrap_or(0).into())?;
        destination.fill(change, staged, &scan(staged)?, false)?;
        spec.note("unpacked")?.write(&spec.archive())
    }
}

impl Kind for Download {
    const FACTS: Facts = Facts::primary("Download", "downloads", "storage.delonix.io/v1alpha1")
        .also_accepts(&["delonix.io/v1"])
        .domain("storage")
        .outputs(&[("path", "Its absolute path.")]);

    fn desired(document: Document<Self>) -> Result<Wanted<Self>> {
        let mut spec = document.spec.clone();
        match (spec.unpack, &spec.permissions.mode, spec.strip) {
            (true, Some(_), _) => {
                return Err(
                    Error::invalid("an archive's entries have their own modes").field("mode")
                );
            }
            (false, _, Some(_)) => {
                return Err(Error::invalid("`strip` needs `unpack: true`").field("strip"));
            }
            _ => {}
        }
        if !["path", "endpoint", "sha256"].iter().all(|field| document.is_known(field)) {
            return Ok(Wanted::new(&spec));
        }
        let location =
            files::resolve(&spec.path, Access::Write).map_err(|error| error.field("path"));
        let endpoint = http::base_url(&spec.endpoint).map_err(|error| error.field("endpoint"));
        let others = Error::both(endpoint, spec.permissions.normalised(&document));
        let (location, (_, permissions)) = Error::both(location, others)?;
        (spec.path, spec.permissions) = (location.name.clone(), permissions);
        spec.sha256 = spec.sha256.trim_start_matches("sha256:").to_ascii_lowercase();
        let wanted = order::at(
            Wanted::new(&spec).id(location.id()).covers(ids(&location, &spec.known_entries()?)),
            &location,
            spec.permissions.accounts(&document),
        );
        Ok(wanted.output("path", location.absolute))
    }

    fn actual(target: &Target<Self>) -> Result<Option<Observed<Self>>> {
        if target.spec.unpack {
            return Self::find_entries(target);
        }
        Self::find_file(target)?
            .map(|found| Kept::remark(&target.spec.path, target, found))
            .transpose()
    }

    fn converge(change: &Change<Self>) -> Result<Observed<Self>> {
        let spec = change.spec();
        let scratch = spec.note("scratch")?.path;
        let (fetched, staged) = (format!("{scratch}/fetched"), format!("{scratch}/staged"));
        files::remove_tree(&scratch)?;
        let done = if spec.unpack {
            Self::put_entries(change, &fetched, &staged)
        } else {
            Self::put_file(change, &fetched)
        };
        done.and(files::remove_tree(&scratch)).map(|()| change.applied())
    }

    fn remove(target: &Target<Self>) -> Result<()> {
        let spec = &target.spec;
        files::remove_tree(&spec.note("scratch")?.path)?;
        spec.note("unpacked")?.erase()?;
        match (spec.unpack, target.adopted) {
            (true, adopted) => Destination::new(&spec.path, Attributes::KEEP)?.clear(adopted),
            (false, true) => Kept::of(&spec.path)?.restore(),
            (false, false) => files::remove(&spec.path),
        }
    }
}

export_kind!(Download);
