//! Puts Kinds and packages into `kinds/`, pins them, and takes them out again.

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::path::Path;
use std::sync::Arc;

use delonix_model::{Code, Diagnostic, Errors};
use delonix_project::signature::unsigned;
use delonix_project::{
    Catalogue, Entry, LOCK_FILE, Lockfile, Package, Pin, Project, is_definition,
};

use crate::name::file_name;
use crate::{Contents, Fetched, KindSource, Transport, disk};

pub struct AddOptions<'a> {
    pub transport: Transport,
    /// For an update: the name that the source must still have.
    pub name: Option<&'a str>,
    pub is_dry_run: bool,
}

pub struct Added {
    /// Of the Kind or the package.
    pub name: String,
    pub entries: Vec<Arc<Entry>>,
    /// Those that they take the place of.
    pub replaced: Vec<Arc<Entry>>,
    pub pin: Pin,
    /// What the lock said of it before.
    pub previous: Option<Pin>,
    /// The capabilities that the version before it did not import.
    pub gained: Vec<String>,
    /// What is still wrong with the rest of `kinds/`.
    pub warnings: Errors,
}

pub struct Restored {
    pub kind: String,
    pub pin: Pin,
    /// False if it was already in place.
    pub fetched: bool,
}

/// Changes nothing unless all its Kinds load and their names are free.
pub async fn add(
    project: &Arc<Project>,
    source: &KindSource,
    options: &AddOptions<'_>,
) -> Result<Added, Errors> {
    let _turn = take_turn(project)?;
    let mut lock = Lockfile::read(project)?;
    let Fetched { contents, manifest, signature } =
        source.fetch(project, options.transport).await?;
    if signature.is_none() && !source.is_builtin() && !project.trusted_keys()?.is_empty() {
        return Err(unsigned(&source.name).into());
    }
    let (mut catalogue, _) = Catalogue::salvage(project.clone(), &lock).await?;
    let mut entries = contents.load(&catalogue, &source.name, None).await?;
    let (name, version) = contents.identity(&entries);
    if let Some(expected) = options.name.filter(|expected| *expected != name) {
        return Err(Diagnostic::new(
            Code::LockMismatch,
            format!("{} is `{name}`, and not `{expected}`", source.name),
        )
        .into());
    }

    let previous = lock.kinds.remove(&name);
    let file = match (&contents, entries.first()) {
        (Contents::File(bytes), Some(entry)) => {
            let file = previous
                .as_ref()
                .map(|pin| pin.file.clone())
                .or_else(|| name_in_kinds(project, source));
            let file = file.unwrap_or_else(|| file_name(entry));
            check_file(&mut catalogue, &lock, source, entry, &file, bytes).await?;
            let placed = |entry: &Arc<Entry>| {
                Arc::new(Entry { file: Some(project.kinds_dir.join(&file)), ..Entry::clone(entry) })
            };
            entries = entries.iter().map(placed).collect();
            file
        }
        _ => {
            let file = format!("{name}/");
            check_unedited(
                project,
                &file,
                &[Some(contents.digest()), previous.as_ref().map(|pin| pin.digest.clone())],
            )
            .await?;
            file
        }
    };
    catalogue.check_newcomers(&entries).await?;
    let is_replaced = |old: &&Arc<Entry>| entries.iter().any(|new| new.replaces(old));
    let replaced = Vec::from_iter(catalogue.own().await?.filter(is_replaced).cloned());

    let imports = |all: &[Arc<Entry>]| {
        Vec::from_iter(BTreeSet::from_iter(
            all.iter().flat_map(|it| it.component.capabilities().to_vec()),
        ))
    };
    let before = previous
        .as_ref()
        .map(|pin| pin.capabilities.clone())
        .or((!replaced.is_empty()).then(|| imports(&replaced)));
    let mut gained = imports(&entries);
    gained.retain(|name| before.as_ref().is_some_and(|before| !before.contains(name)));
    let (digest, capabilities) = (contents.digest(), imports(&entries));
    let pin = Pin {
        file,
        source: source.name.clone(),
        manifest,
        digest,
        version,
        capabilities,
        signature,
    };

    let mut warnings = Errors::new();
    if !options.is_dry_run {
        // The lock goes first: if the run stops here, `kind add` restores the files from it.
        lock.kinds.insert(name.clone(), pin.clone());
        disk::replace(&Lockfile::path(project), lock.to_yaml().as_bytes())?;
        write(&project.kinds_dir.join(&pin.file), &contents)?;
        warnings = Catalogue::open(project.clone()).await.err().unwrap_or_default();
    }
    Ok(Added { name, entries, replaced, pin, previous, gained, warnings })
}

/// Fails if a Kind cannot go into this file of `kinds/`.
async fn check_file(
    catalogue: &mut Catalogue,
    lock: &Lockfile,
    source: &KindSource,
    entry: &Entry,
    file: &str,
    bytes: &[u8],
) -> Result<(), Errors> {
    let (project, kind) = (catalogue.project().clone(), &entry.facts().kind);
    if is_definition(file, bytes) != entry.is_yaml() {
        let message =
            format!("{kind} is pinned as {file}, and {} is in another format", source.name);
        let help = "first delete that file, and take the Kind out of delonix.lock";
        return Err(Diagnostic::new(Code::LockMismatch, message).help(help).into());
    }
    let path = project.kinds_dir.join(file);
    let occupants = catalogue.own().await?.filter(|it| it.file.as_ref() == Some(&path));
    let occupant = occupants.map(|it| &it.facts().kind).max_by_key(|other| *other == kind);
    match lock.pin_of(file).map(|(kind, _)| kind).or(occupant).filter(|other| *other != kind) {
        Some(other) => {
            let message = format!(
                "{} would overwrite {}, which is the Kind {other}",
                source.name,
                project.name_of(&path)
            );
            Err(Diagnostic::new(Code::NameClash, message)
                .help("give that file another name")
                .into())
        }
        None => Ok(()),
    }
}

/// The digest of a file or a package in `kinds/`, if that can be read.
async fn digest_in_kinds(project: &Project, file: &str) -> Option<String> {
    let source =
        KindSource::parse(project, &project.kinds_dir.join(file).to_string_lossy()).ok()?;
    Some(source.fetch(project, Transport::Secure).await.ok()?.contents.digest())
}

/// Fails if what is there has none of these digests, since it may be the only copy of someone's work.
async fn check_unedited(
    project: &Project,
    file: &str,
    digests: &[Option<String>],
) -> Result<(), Diagnostic> {
    let path = project.kinds_dir.join(file);
    let is_empty =
        if path.is_dir() { Package::paths_in(&path)?.is_empty() } else { !path.exists() };
    let found = digest_in_kinds(project, file).await;
    if is_empty || found.is_some() && digests.contains(&found) {
        return Ok(());
    }
    let message = format!(
        "{} holds work that {LOCK_FILE} does not know, which would be lost",
        project.name_of(&path)
    );
    Err(Diagnostic::new(Code::LockMismatch, message).help("move it away, or delete it"))
}

fn write(path: &Path, contents: &Contents) -> Result<(), Diagnostic> {
    match contents {
        Contents::File(bytes) => disk::replace(path, bytes),
        Contents::Package(package) => {
            let stale =
                Package::paths_in(path)?.into_iter().filter(|it| !package.files.contains_key(it));
            disk::remove(path, stale)?;
            disk::replace_all(path, &package.files)
        }
    }
}

/// Takes a pin out, and deletes what was copied. What is its own source stays, which gives `false`.
pub async fn remove(project: &Project, name: &str) -> Result<(Pin, bool), Diagnostic> {
    let _turn = take_turn(project)?;
    let mut lock = Lockfile::read(project)?;
    let pin = pinned(&lock, name)?.clone();
    let path = project.kinds_dir.join(&pin.file);
    let real = |path: &Path| fs::canonicalize(path).unwrap_or(path.into());
    let is_copy = real(&project.argument_path(pin.source.as_ref())) != real(&path);
    if is_copy {
        check_unedited(project, &pin.file, &[Some(pin.digest.clone())]).await?;
        match pin.package() {
            Some(_) => disk::remove(&path, Package::paths_in(&path)?)?,
            None => disk::remove(&project.kinds_dir, [pin.file.clone()])?,
        }
    }
    lock.kinds.remove(name);
    disk::replace(&Lockfile::path(project), lock.to_yaml().as_bytes())?;
    Ok((pin, is_copy))
}

pub fn pinned<'a>(lock: &'a Lockfile, name: &str) -> Result<&'a Pin, Diagnostic> {
    lock.kinds.get(name).ok_or_else(|| {
        Diagnostic::new(Code::NotFound, format!("{LOCK_FILE} has no Kind or package `{name}`"))
            .help("what `kind add` did not add is yours to change or delete in kinds/")
            .suggest(name, lock.kinds.keys().map(String::as_str))
    })
}

/// Fetches each pinned Kind that is missing or differs. One failure does not stop the others.
pub async fn restore(
    project: &Project,
    transport: Transport,
) -> Result<Vec<Result<Restored, Diagnostic>>, Diagnostic> {
    let _turn = take_turn(project)?;
    let mut results = Vec::new();
    for (kind, pin) in Lockfile::read(project)?.kinds {
        let fetched = restore_one(project, &pin, transport).await;
        results.push(fetched.map(|fetched| Restored { kind, pin, fetched }));
    }
    Ok(results)
}

async fn restore_one(
    project: &Project,
    pin: &Pin,
    transport: Transport,
) -> Result<bool, Diagnostic> {
    if digest_in_kinds(project, &pin.file).await.as_ref() == Some(&pin.digest) {
        return Ok(false);
    }
    if pin.package().is_some() {
        check_unedited(project, &pin.file, &[]).await?;
    }
    let source = KindSource::parse(project, &pin.source)?.at(pin.manifest.as_ref());
    let contents = source.fetch(project, transport).await?.contents;
    let help = format!("if you trust what is there now, pin it with `kind add {}`", source.name);
    pin.check(&source.name, &contents.digest()).map_err(|error| error.help(help))?;
    write(&project.kinds_dir.join(&pin.file), &contents)?;
    Ok(true)
}

/// A file that is already in `kinds/` is pinned where it lies.
fn name_in_kinds(project: &Project, source: &KindSource) -> Option<String> {
    let path = source.file()?;
    let is_inside =
        fs::canonicalize(path.parent()?).ok()? == fs::canonicalize(&project.kinds_dir).ok()?;
    let name = path.file_name()?.to_str()?;
    (is_inside && Pin::is_file_name(name)).then(|| name.into())
}

/// Two runs at once would each drop the other's pin.
fn take_turn(project: &Project) -> Result<File, Diagnostic> {
    let dir = File::open(&project.dir)
        .map_err(|error| delonix_linux::unreadable(&project.dir, &error))?;
    // Some network file systems cannot lock a directory. Adding still works there.
    _ = dir.lock();
    Ok(dir)
}
