//! The Kind `File`.

use delonix_sdk::Input;
use delonix_sdk::files::{Access, Entry, EntryType, Permissions};
use delonix_sdk::prelude::*;
use delonix_sdk::programs::{self, Candidate};
use delonix_shared_machine::{Kept, check_validator, digest_of, is_false, order};

const LOSS: &str = "it holds text that no manifest gave it, which will be lost";
const SET_ASIDE: &str =
    "it holds text that no manifest gave it, which is set aside until its removal";
const DEFAULT_MODE: u32 = 0o644;
/// A larger file is described and not read, unless it is the size of the wanted text.
const LARGEST_SHOWN: u64 = 1 << 20;

/// A regular file, with its text given here or copied from another file.
#[derive(Default, Serialize, Deserialize, JsonSchema, Spec)]
#[schemars(extend("x-delonix-reads-outputs" = ["digest"], "examples" = [
    { "path": "out/motd.txt", "content": "hello\n", "mode": "0644" },
    { "path": "out/private/notes.txt", "content": "keep out\n", "mode": "0600" },
    { "path": "out/empty" },
]))]
struct File {
    /// Where it is. A relative path starts at the project. Missing parents are made.
    #[schemars(length(min = 1))]
    path: String,
    /// Its text. Left alone if neither this nor `source` was ever set; taking it out empties the
    /// file. Text from a secret, or from a file that not everyone may read, makes `mode` default to 0600.
    #[spec(hot)]
    #[serde(skip_serializing_if = "Option::is_none")]
    content: Option<String>,
    /// A file to copy, of any size, in place of `content`. If not everyone may read it, `mode`
    /// defaults to 0600.
    #[spec(hot, write_only)]
    #[schemars(length(min = 1), extend("x-delonix-source" = true))]
    #[serde(skip_serializing_if = "Option::is_none")]
    source: Option<String>,
    /// The digest of `source`. It is worked out for you; give it to pin the source.
    #[spec(hot)]
    #[schemars(pattern(r"^sha256:[0-9a-f]{64}$"))]
    #[serde(skip_serializing_if = "Option::is_none")]
    digest: Option<String>,
    /// One of the project's `programs`, which checks new text as `{path}` before it takes the old one's place.
    #[spec(hot)]
    #[serde(skip_serializing_if = "Option::is_none")]
    validate: Option<String>,
    /// No file or link is to be there.
    #[spec(hot)]
    #[serde(default, skip_serializing_if = "is_false")]
    absent: bool,
    #[serde(flatten)]
    permissions: Permissions,
}

impl Kind for File {
    const FACTS: Facts = Facts::primary("File", "files", "storage.delonix.io/v1alpha1")
        .also_accepts(&["delonix.io/v1"])
        .domain("storage")
        .outputs(&[
            ("path", "Its absolute path."),
            ("digest", "`sha256:` and the hex digest of its contents."),
        ]);
    const BATCHES: bool = false;

    fn desired(mut document: Document<Self>) -> Result<Wanted<Self>> {
        document.spec.check()?;
        let permissions = document.spec.permissions.normalised(&document);
        let validator = document.spec.validate.as_deref().filter(|_| document.is_known("validate"));
        let validator = validator.map(check_validator).transpose();
        let access = if document.is_lookup() { Access::Read } else { Access::Write };
        let location =
            document.is_known("path").then(|| files::resolve(&document.spec.path, access));
        let location = location.transpose().map_err(|error| error.field("path"));
        let (location, (_, permissions)) =
            Error::both(location, Error::both(validator, permissions))?;
        document.spec.permissions = permissions;
        let accounts = document.spec.permissions.accounts(&document);
        let is_private = document.metadata.contains_key("private");
        if document.is_sensitive("content") || is_private && document.spec.content.is_some() {
            document.spec.permissions.mode.get_or_insert_with(|| "0600".into());
        }
        let has_contents = ["content", "source", "digest"].iter().all(|f| document.is_known(f));
        let mut file = document.spec;

        if let Some(location) = &location {
            file.path.clone_from(&location.name);
        }
        let (mut source, mut digest) = (None, None);
        if has_contents {
            source = file.settle_source().map_err(|error| error.field("source"))?;
            if file.source.as_deref().map_or(Ok(false), files::is_private)? {
                file.permissions.mode.get_or_insert_with(|| "0600".into());
            }
            digest = file.content.as_ref().map(digest_of).or_else(|| file.digest.clone());
        }

        let wanted = Wanted::new(&file).output("digest", digest).after(source);
        Ok(match location {
            Some(location) => order::at(wanted.id(location.id()), &location, accounts)
                .output("path", location.absolute),
            None => wanted,
        })
    }

    fn actual(target: &Target<Self>) -> Result<Option<Observed<Self>>> {
        let wanted = &target.spec;
        let mut found = Self {
            path: wanted.path.clone(),
            validate: wanted.validate.clone(),
            ..Self::default()
        };
        let stays = |found| Kept::remark(&wanted.path, target, found);
        let entry = match wanted.entry()? {
            Some(entry) if wanted.absent => {
                return unwanted(target, &entry, stays(Observed::new(found))?).map(Some);
            }
            Some(entry) => entry,
            None if wanted.absent && target.applied.is_some() => {
                return stays(Observed::new(Self { absent: true, ..found })).map(Some);
            }
            None => return Ok(None),
        };
        if target.is_lookup() {
            return wanted.look_up(target, &entry);
        } else if entry.entry_type == EntryType::Symlink {
            if target.applied.is_none() && wanted.content.is_none() && wanted.source.is_none() {
                return Err(Error::failed(format!(
                    "{} is a symbolic link, and no text is given to take its place",
                    wanted.path
                ))
                .field("path")
                .help("name the file that it leads to"));
            }
            return Ok(Some(stays(Observed::new(found))?.drift("a symbolic link is in its place")));
        }
        found.permissions = wanted.permissions.observed(target, &entry);

        let shows_content =
            wanted.source.is_none() && (wanted.content.is_some() || target.was_applied("content"));
        let wanted_size = wanted.content.as_ref().map(|text| text.len() as u64);
        let digest =
            if shows_content && (entry.size <= LARGEST_SHOWN || Some(entry.size) == wanted_size) {
                let Some(bytes) = files::read(&wanted.path)? else { return Ok(None) };
                let digest = digest_of(&bytes);
                found.content = String::from_utf8(bytes).ok();
                digest
            } else {
                let Some(digest) = files::digest(&wanted.path)? else { return Ok(None) };
                digest
            };
        if shows_content && found.content.is_none() {
            found.content = Some(wanted.stand_in(&entry));
        }
        if target.ignores("source") || target.ignores("content") {
            // The digest stands for the contents, so ignoring those must ignore it too.
            found.digest.clone_from(&wanted.digest);
        } else if wanted.source.is_some() || target.was_applied("digest") {
            found.digest = Some(digest.clone());
        }
        let is_as_wanted = found.content.is_some() && found.content == wanted.content;
        let mut observed = stays(Observed::new(found))?;
        if !target.is_declared() {
            // A link among its parents may lead elsewhere by now.
            observed = observed.id(files::resolve(&wanted.path, Access::Write)?.id());
        } else if wanted.source.is_some()
            && target.inputs.iter().any(|it| wanted.is_outdated_by(it))
        {
            observed = observed.drift("its source will change");
        }
        if entry.size > 0 && !is_as_wanted && !is_our_text(target, &digest) {
            if !target.adopted || Kept::of(&wanted.path)?.has_copy()? {
                observed = observed.loss(LOSS);
            }
            // In a file of ours such text is drift, and is mended.
            if (target.applied.is_none() || target.was_applied("absent")) && !target.interrupted {
                let loss = if target.applied.is_none() { SET_ASIDE } else { LOSS };
                observed = observed.loss_in("content", loss).loss_in("digest", loss);
            }
            if files::is_private(&wanted.path)? {
                observed = observed.private(&["content"]);
            }
        }
        Ok(Some(with_outputs(observed, &wanted.path, digest)?))
    }

    fn converge(change: &Change<Self>) -> Result<Observed<Self>> {
        let file = change.spec();
        let is_file = file.entry()?.is_some_and(|entry| entry.entry_type == EntryType::File);
        let mut attributes = match is_file {
            true => file.permissions.changes(change, DEFAULT_MODE)?,
            false => file.permissions.attributes()?,
        };
        let rewrites = !is_file || must_rewrite(change);
        if rewrites && !file.absent {
            file.check_text()?;
        }
        let set = attributes;
        if change.target.adopted && !is_file {
            attributes.mode = attributes.mode.or(Kept::of(&file.path)?.mode()?);
        }
        Kept::around(&file.path, change, set, rewrites || file.absent, || match rewrites {
            _ if file.absent => files::remove(&file.path),
            true => file.write(attributes),
            false => files::set_attributes(&file.path, attributes),
        })?;
        if file.absent {
            return Ok(change.applied());
        }
        let vanished = || Error::conflict(format!("{} was removed as it was written", file.path));
        let digest = files::digest(&file.path)?.ok_or_else(vanished)?;
        with_outputs(change.applied(), &file.path, digest)
    }

    fn remove(target: &Target<Self>) -> Result<()> {
        match (target.adopted, target.spec.absent) {
            (true, _) => Kept::of(&target.spec.path)?.restore(),
            (false, true) => Ok(()),
            (false, false) => files::remove(&target.spec.path),
        }
    }
}

impl File {
    fn check(&self) -> Result<()> {
        let Permissions { mode, owner, group } = &self.permissions;
        let describes_it =
            [&self.content, &self.source, mode, owner, group].iter().any(|it| it.is_some());
        match (&self.content, &self.source, &self.digest) {
            _ if self.absent && describes_it => {
                Err(Error::invalid("an absent file has no text, mode or owner")
                    .field("absent")
                    .help("keep only `path` beside it"))
            }
            (Some(_), Some(_), _) => Err(Error::invalid("`content` and `source` are both set")
                .field("source")
                .help("keep one of them")),
            (_, None, Some(_)) => {
                Err(Error::invalid("`digest` pins a `source`, and there is none")
                    .field("digest")
                    .help("set `source`, or take `digest` out"))
            }
            _ => Ok(()),
        }
    }

    /// Normalises `source`, fills in `digest`, and says what the copy must wait for.
    fn settle_source(&mut self) -> Result<Option<Dependency>> {
        let Some(source) = &self.source else { return Ok(None) };
        let source = files::resolve(source, Access::Read)?;
        if source.name == self.path {
            return Err(Error::invalid("a file cannot be its own source"));
        }
        self.source = Some(source.name.clone());
        Ok(Some(match (files::digest(&source.name)?, &self.digest) {
            (None, _) => Dependency::Maker(source.id()),
            // Only a document that is about to rewrite the source can make such a pin hold.
            (Some(found), Some(pinned)) if found != *pinned => {
                context::warn(format!("{} has the digest {found}, not {pinned}", source.name));
                Dependency::Maker(source.id())
            }
            (found, _) => {
                self.digest = found;
                Dependency::Claimant(source.id())
            }
        }))
    }

    fn is_outdated_by(&self, input: &Input) -> bool {
        let digest = input.outputs.get("digest").and_then(Value::as_str);
        input.will_change && input.key.kind == "File" && digest != self.digest.as_deref()
    }

    /// The file or link at `path`. Anything else is not ours to replace.
    fn entry(&self) -> Result<Option<Entry>> {
        let entry = files::stat(&self.path)?;
        let what = match entry.as_ref().map(|entry| entry.entry_type) {
            Some(EntryType::Directory) => "a directory",
            Some(EntryType::Other) => "a device, pipe or socket",
            _ => return Ok(entry),
        };
        Err(Error::failed(format!("{} is {what}, not a file", self.path))
            .field("path")
            .help("move it away, or pick another path"))
    }

    /// All that can be told of the file, or of the one that a link leads to.
    fn look_up(&self, target: &Target<Self>, entry: &Entry) -> Result<Option<Observed<Self>>> {
        let Some(digest) = files::digest(&self.path)? else { return Ok(None) };
        let bytes = if entry.size <= LARGEST_SHOWN { files::read(&self.path)? } else { None };
        let is_link = entry.entry_type == EntryType::Symlink;
        let content = bytes.and_then(|it| String::from_utf8(it).ok());
        let is_text = content.is_some();
        let mut found = Observed::new(Self {
            path: self.path.clone(),
            content,
            permissions: if is_link {
                Permissions::default()
            } else {
                self.permissions.observed(target, entry)
            },
            ..Self::default()
        });
        if !is_text {
            found = found.unread("content", "it is larger than 1 MiB, or not UTF-8");
        }
        let private: &[&str] =
            if files::is_private(&self.path)? { &["content", "digest"] } else { &[] };
        with_outputs(found.private(private), &self.path, digest).map(Some)
    }

    /// Describes contents that cannot be shown, in words that never equal the wanted text.
    fn stand_in(&self, entry: &Entry) -> String {
        let text = format!("({} bytes, too large to show or not text)", entry.size);
        if self.content.as_ref() == Some(&text) { text + "\n" } else { text }
    }

    fn check_text(&self) -> Result<()> {
        let Some(program) = &self.validate else { return Ok(()) };
        let candidate = match &self.source {
            Some(source) => Candidate::Copy(source.clone()),
            None => Candidate::Contents(self.content.clone().unwrap_or_default().into()),
        };
        programs::validate(program, &self.path, &candidate)
    }

    fn write(&self, attributes: files::Attributes) -> Result<()> {
        let Some(source) = &self.source else {
            let content = self.content.as_deref().unwrap_or_default();
            return files::write_with(&self.path, content, attributes);
        };
        if let Some(expected) = &self.digest
            && files::digest(source)?.as_ref() != Some(expected)
        {
            return Err(Error::conflict(format!("{source} does not have the digest {expected}"))
                .field("source")
                .help("apply again if it has just changed; else correct `digest`"));
        }
        files::copy(source, &self.path, attributes)
    }
}

/// For a file that is declared absent. An adoption keeps a copy, and what comes back later is drift.
fn unwanted(target: &Target<File>, entry: &Entry, found: Observed<File>) -> Result<Observed<File>> {
    let path = &target.spec.path;
    let digest = if entry.entry_type == EntryType::File && entry.size > 0 {
        files::digest(path)?
    } else {
        None
    };
    if target.applied.is_none() || digest.is_none_or(|digest| is_our_text(target, &digest)) {
        return Ok(found);
    }
    let has_copy = Kept::of(path)?.has_copy()?;
    Ok(match target.was_applied("absent") {
        true if has_copy => found.loss(LOSS),
        false if has_copy || !target.adopted => found.loss_in("absent", LOSS),
        _ => found,
    })
}

/// Whether the contents are what we wrote, or what the document says.
fn is_our_text(target: &Target<File>, digest: &str) -> bool {
    let applied = |field| target.applied.as_ref()?.get(field)?.as_str();
    let texts = applied("content").into_iter().chain(target.spec.content.as_deref());
    let digests = applied("digest").into_iter().chain(target.spec.digest.as_deref());
    let mut ours = texts.map(digest_of).chain(digests.map(Into::into)).peekable();
    // What a change was writing when it was cut short is not among them.
    let may_be_newer = target.interrupted && ours.peek().is_some() && !ignores_contents(target);
    may_be_newer || ours.any(|it| it == digest)
}

fn ignores_contents(target: &Target<File>) -> bool {
    ["content", "source", "digest"].iter().any(|field| target.ignores(field))
}

/// Contents that are ignored or not managed must survive a change of mode or owner.
fn must_rewrite(change: &Change<File>) -> bool {
    let (file, target) = (change.spec(), &change.target);
    let ignored = ignores_contents(target);
    if file.content.is_none() && file.source.is_none() {
        return !ignored && (change.removed("content") || change.removed("digest"));
    }
    let differs = match file.source {
        Some(_) => file.digest.is_none() || change.changed("digest"),
        None => change.changed("content"),
    };
    change.action == Action::Create || (!ignored && (differs || target.interrupted))
}

fn with_outputs(observed: Observed<File>, path: &str, digest: String) -> Result<Observed<File>> {
    let location = files::resolve(path, Access::Read)?;
    Ok(observed.output("path", location.absolute).output("digest", digest))
}

export_kind!(File);
