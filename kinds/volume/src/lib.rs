//! The Kind `Volume`.
//!
//! A Volume is a directory, perhaps with a mount on it, and a record that is keyed by the
//! directory's name. The record is written first and deleted last, so that an interrupted change
//! always leaves something for `actual` to find.

mod mount;
mod place;
mod spec;
mod usage;

use delonix_sdk::files::{Attributes, EntryType, Location};
use delonix_sdk::prelude::*;
use spec::Volume;

/// What the directory cannot say of itself.
#[derive(Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
struct Record {
    quota: Option<String>,
    alert_pct: Option<u8>,
    /// What is below the directory is a server's.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    remote: bool,
    /// The directory was there before, and is someone's own.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    adopted: Option<bool>,
}

impl Kind for Volume {
    const FACTS: Facts = Facts::primary("Volume", "volumes", "storage.delonix.io/v1alpha1")
        .also_accepts(&["delonix.io/v1"])
        .short(&["vol"])
        .domain("storage")
        .namespaced(Namespaced::PerDocument)
        // A share's place depends on its parent's, which its own document does not give.
        .identity(Identity::Assigned)
        .outputs(&[
            ("path", "The absolute path of its data."),
            ("ownerless", "Whether its first container may become its owner."),
        ]);

    fn desired(document: Document<Self>) -> Result<Wanted<Self>> {
        let mut volume = spec::normalise(&document)?;
        if let Some(share) = &volume.share {
            let is_known = document.is_known("share") && document.is_known("storageRef");
            let parent = is_known.then(|| Dependency::OneOf(place::parents(&document.key, share)));
            return Ok(Wanted::new(&volume).after(parent));
        }
        if !document.is_known("path") {
            return Ok(Wanted::new(&volume));
        }
        let data_key = place::data_key(&document.key, &document.metadata);
        let location = place::of_plain(&data_key, &volume)?;
        volume.path = volume.path.map(|_| location.name.clone());
        let wanted = Wanted::new(&volume).id(location.id()).after(location.parents());
        Ok(wanted.output("path", location.absolute))
    }

    fn actual(target: &Target<Self>) -> Result<Option<Observed<Self>>> {
        let Some(location) = place::current(target)? else { return Ok(None) };
        let (record, directory) = (record(&location.name)?, directory(&location)?);
        let has_directory = directory.is_some();
        if let Some(mount) = mount::of(&target.spec)?.filter(|_| target.is_declared()) {
            mounts::check(&location.name, &mount)?;
        }
        if record.is_none() && !has_directory {
            return Ok(None);
        }
        let mut drift = match (&record, has_directory) {
            (_, false) => Some("its directory is missing"),
            (None, _) => Some("it has no record"),
            _ => None,
        };
        let Record { quota, alert_pct, adopted, .. } = record.unwrap_or_default();
        let mut found = Self { quota, alert_pct, ..target.spec.clone() };
        if let Some(entry) = &directory {
            found.set_permissions(found.permissions().observed(target, entry));
        }
        if let (Some(mount), None) = (mount::of(&found)?, drift) {
            drift = mount::drift(&location.name, &mount)?;
        }
        if let Some(share) = &mut found.share {
            let applied = target.applied.as_ref().and_then(|it| it.get("share")?["from"].as_str());
            let applied = applied.unwrap_or(&share.from).to_owned();
            // A parent may have another name. To follow one to another place would lose the data.
            match place::wanted(target)? {
                Some(wanted) if wanted.name == location.name => {}
                Some(_) if applied == share.from => share.from = location.name.clone(),
                _ => share.from = applied,
            }
        }
        let is_tmpfs = target.spec.nfs.is_none() && mount::of(&target.spec)?.is_some();
        let loses_data = has_directory
            && (is_tmpfs || !keeps_data(&target.spec, &location.name)?)
            && (target.is_declared() || !is_empty(&location.name)?);
        let observed = located(Observed::new(found), location, &target.spec, adopted).cold("share");
        let observed =
            if loses_data { observed.loss("its data will be deleted") } else { observed };
        // A create may have stopped before it set the owner and the mode.
        let is_half_made = target.interrupted && adopted == Some(false);
        let observed = if is_half_made { observed.owner(&target.stack) } else { observed };
        Ok(Some(drift.into_iter().fold(observed, Observed::drift)))
    }

    fn converge(change: &Change<Self>) -> Result<Observed<Self>> {
        let location = match change.action {
            Action::Create => place::wanted(&change.target)?,
            Action::Adopt | Action::Update => place::current(&change.target)?,
        };
        let location = location
            .ok_or_else(|| Error::failed("its parent Volume has no path").field("share.from"))?;
        let volume: Self = serde_json::from_value(change.merged()?.into())?;
        let mount = mount::of(&volume)?;
        let adopted = match change.action {
            Action::Create => Some(false),
            Action::Adopt => Some(true),
            Action::Update => record(&location.name)?.and_then(|record| record.adopted),
        };
        let record = Record {
            adopted,
            quota: volume.quota,
            alert_pct: volume.alert_pct,
            remote: volume.nfs.is_some(),
        };
        records::put(&location.name, &serde_json::to_string(&record)?)?;
        files::make_directory(&location.name, Attributes::KEEP)?;
        if let Some(mount) = mount {
            mounts::put(&location.name, &mount)?;
        }
        // After the mount, whose root has attributes of its own.
        let attributes = match change.action {
            Action::Create => change.spec().permissions().attributes()?,
            _ => change.spec().permissions().changes(change, 0)?,
        };
        if attributes.mode.or(attributes.uid).or(attributes.gid).is_some() {
            files::make_directory(&location.name, attributes)?;
        }
        Ok(located(change.applied(), location, change.spec(), adopted))
    }

    fn presence(target: &Target<Self>) -> Result<Status> {
        Ok(match place::current(target)? {
            Some(location) if directory(&location)?.is_some() => {
                let drift = mount::of(&target.spec)?.map(|it| mount::drift(&location.name, &it));
                match drift.transpose()?.flatten() {
                    Some(drift) => Status::Pending(drift.into()),
                    None => Status::Ready(usage::report(&target.spec, &location.name)?),
                }
            }
            _ => Status::Absent,
        })
    }

    fn remove(target: &Target<Self>) -> Result<()> {
        let Some(Location { name, .. }) = place::current(target)? else { return Ok(()) };
        if mount::of(&target.spec)?.is_some() {
            mounts::remove(&name)?;
        }
        if keeps_data(&target.spec, &name)? {
            if !files::remove_directory(&name)? {
                context::warn(format!("{name} is not empty, so it is left in place"));
            }
        } else {
            let shares = records::list(&format!("{name}/"))?;
            let shares: Vec<_> = shares.iter().map(|(share, _)| share.as_str()).collect();
            remove_all_but(&name, &shares)?;
            for share in shares {
                context::warn(format!("{share} is another Volume's, so it is left in place"));
            }
        }
        records::remove(&name)
    }
}

impl Discover for Volume {
    const NAMED_BY: &[&str] = &[];

    /// The directories that were kept or forgotten, or have outlived their state.
    fn list() -> Result<Vec<Observed<Self>>> {
        let (top, mut all) = (files::private_directory(), Vec::new());
        for name in files::list(&top)?.unwrap_or_default() {
            let location = files::resolve(&format!("{top}/{name}"), files::Access::Read)?;
            let Record { quota, alert_pct, remote, .. } =
                record(&location.name)?.unwrap_or_default();
            if !remote && directory(&location).is_ok() {
                let found = Self { quota, alert_pct, ..serde_json::from_value(json!({}))? };
                all.push(Observed::new(found).id(location.id()));
            }
        }
        Ok(all)
    }
}

fn record(name: &str) -> Result<Option<Record>> {
    // By way of a `Value`, whose reader the component has already.
    let read = |text: String| serde_json::from_value(text.parse()?);
    Ok(records::get(name)?.map(read).transpose()?)
}

/// Whether what is in its directory outlives it.
fn keeps_data(volume: &Volume, path: &str) -> Result<bool> {
    let is_theirs = volume.path.is_some() || volume.nfs.is_some();
    Ok(is_theirs || volume.share.is_some() && is_in_remote(path)?)
}

/// Its shares do not count. What cannot be listed may hold anything.
fn is_empty(path: &str) -> Result<bool> {
    let Ok(names) = files::list(path) else { return Ok(false) };
    Ok(match names.unwrap_or_default().as_slice() {
        [] => true,
        [only] => only == place::SHARES && !records::list(&format!("{path}/"))?.is_empty(),
        _ => false,
    })
}

/// Whether a Volume above this path is on NFS.
fn is_in_remote(path: &str) -> Result<bool> {
    for (end, _) in path.match_indices('/').filter(|(end, _)| *end > 0) {
        if record(&path[..end])?.is_some_and(|record| record.remote) {
            return Ok(true);
        }
    }
    Ok(false)
}

fn directory(location: &Location) -> Result<Option<files::Entry>> {
    match files::stat(&location.name)? {
        Some(entry) if entry.entry_type != EntryType::Directory => {
            Err(Error::failed(format!("{} is not a directory", location.name))
                .help("move it away, or pick another path"))
        }
        entry => Ok(entry),
    }
}

fn located(
    observed: Observed<Volume>,
    location: Location,
    volume: &Volume,
    adopted: Option<bool>,
) -> Observed<Volume> {
    let is_ours = volume.path.is_none() || adopted == Some(false);
    let observed = observed.output("ownerless", is_ours && volume.owner.is_none());
    observed.id(location.id()).output("path", location.absolute)
}

/// Deletes a tree, but for the paths in `kept` and the directories that lead to them.
fn remove_all_but(path: &str, kept: &[&str]) -> Result<()> {
    if kept.contains(&path) {
        return Ok(());
    }
    let prefix = format!("{path}/");
    let kept: Vec<_> = kept.iter().copied().filter(|kept| kept.starts_with(&prefix)).collect();
    // `list` would follow a link or enter a mount, and so lead out of the Volume.
    let is_directory = |entry: files::Entry| entry.entry_type == EntryType::Directory;
    if kept.is_empty()
        || !files::stat(path)?.is_some_and(is_directory)
        || mounts::get(path)?.is_some()
    {
        return files::remove_tree(path);
    }
    for name in files::list(path)?.unwrap_or_default() {
        remove_all_but(&format!("{prefix}{name}"), &kept)?;
    }
    // The host now takes this directory away with the last share in it.
    files::remove_directory(path).map(drop)
}

export_kind!(Volume, discover);
