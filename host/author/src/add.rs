//! Puts Kinds into `kinds/`, and pins them.

use std::fs::{self, File};
use std::sync::Arc;

use delonix_model::{Code, Diagnostic, Errors};
use delonix_project::{
    Catalogue, Entry, Lockfile, Pin, Project, digest_of, is_definition, read_component,
};

use crate::name::file_name;
use crate::{KindSource, Transport, disk};

pub struct Added {
    pub entry: Arc<Entry>,
    pub pin: Pin,
    /// What the lock said of this Kind before.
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

/// Changes nothing unless the component loads and its names are free.
pub async fn add(
    project: &Arc<Project>,
    source: &KindSource,
    transport: Transport,
) -> Result<Added, Errors> {
    let _turn = take_turn(project)?;
    let mut lock = Lockfile::read(project)?;
    let fetched = source.fetch(project, transport).await?;
    let (mut catalogue, _) = Catalogue::salvage(project.clone(), &lock).await?;
    let mut entry = catalogue.load_bytes(&source.name, fetched.bytes.clone()).await?;

    let kind = entry.facts().kind.clone();
    let previous = lock.kinds.remove(&kind);
    let file =
        previous.as_ref().map(|pin| pin.file.clone()).or_else(|| name_in_kinds(project, source));
    let file = file.unwrap_or_else(|| file_name(&entry));
    if is_definition(&file, &fetched.bytes) != entry.is_yaml() {
        let message =
            format!("{kind} is pinned as {file}, and {} is in another format", source.name);
        let help = "first delete that file, and take the Kind out of delonix.lock";
        return Err(Diagnostic::new(Code::LockMismatch, message).help(help).into());
    }
    let path = project.kinds_dir.join(&file);
    let occupant =
        catalogue.all().await?.iter().find(|it| it.file.as_ref() == Some(&path)).cloned();
    let holder =
        lock.pin_of(&file).map(|(kind, _)| kind).or(occupant.as_ref().map(|it| &it.facts().kind));
    if let Some(other) = holder.filter(|other| **other != kind) {
        let message = format!(
            "{} would overwrite {}, which is the Kind {other}",
            source.name,
            project.name_of(&path)
        );
        return Err(Diagnostic::new(Code::NameClash, message)
            .help("give that file another name")
            .into());
    }
    entry.file = Some(path.clone());
    let entry = Arc::new(entry);
    catalogue.check_newcomer(&entry).await?;

    let pin = Pin {
        file,
        source: source.name.clone(),
        manifest: fetched.manifest,
        digest: entry.component.digest().into(),
        version: entry.facts().version.clone(),
        capabilities: entry.component.capabilities().into(),
    };
    let before = previous
        .as_ref()
        .map(|pin| &pin.capabilities[..])
        .or(occupant.as_ref().map(|it| it.component.capabilities()));
    let mut gained = pin.capabilities.clone();
    gained.retain(|name| before.is_some_and(|before| !before.contains(name)));

    // The lock goes first: if the run stops here, `kind add` restores the file from it.
    lock.kinds.insert(kind, pin.clone());
    disk::replace(&Lockfile::path(project), lock.to_yaml().as_bytes())?;
    disk::replace(&path, &fetched.bytes)?;
    let warnings = Catalogue::open(project.clone()).await.err().unwrap_or_default();
    Ok(Added { entry, pin, previous, gained, warnings })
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
    let path = project.kinds_dir.join(&pin.file);
    let limit = project.config.limits.sandbox().component_bytes;
    if read_component(&path, &pin.file, limit).is_ok_and(|bytes| digest_of(&bytes) == pin.digest) {
        return Ok(false);
    }
    let source = KindSource::parse(project, &pin.source)?.at(pin.manifest.as_ref());
    let bytes = source.fetch(project, transport).await?.bytes;
    let help = format!("if you trust what is there now, pin it with `kind add {}`", source.name);
    pin.check(&source.name, &bytes).map_err(|error| error.help(help))?;
    disk::replace(&path, &bytes)?;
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
