//! The Kind `Mount`.

use delonix_sdk::prelude::*;
use delonix_sdk::units::{self, Job};
use delonix_shared_machine::{check_line, order, recognise};

const TAGS: [&str; 4] = ["UUID", "LABEL", "PARTUUID", "PARTLABEL"];
const REMOTE: [&str; 6] = ["nfs", "nfs4", "cifs", "smb3", "ceph", "glusterfs"];

/// A file system that is mounted, now and after a reboot, by a mount unit of systemd. Nothing is formatted.
#[derive(Serialize, Deserialize, JsonSchema, Spec)]
#[schemars(extend("x-delonix-reads-outputs" = [], "examples" = [
    { "path": "/srv/scratch", "source": "tmpfs", "type": "tmpfs", "options": ["size=16m", "nosuid"] },
    { "path": "/srv/cache-1", "source": "tmpfs", "type": "tmpfs", "options": ["size=32m"] },
]))]
struct Mount {
    /// Where it is mounted. The directory is made if it is missing.
    #[schemars(pattern("^/."))]
    path: String,
    /// A device, `UUID=…`, `LABEL=…`, `SERVER:/SHARE`, or with the option `bind` a directory.
    #[schemars(length(min = 1))]
    source: String,
    /// Such as `ext4`. Found out if unset.
    #[serde(rename = "type")]
    file_system: Option<String>,
    /// As in fstab(5). A change of them remounts it.
    #[spec(hot)]
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    options: Vec<String>,
}

impl Mount {
    /// As `systemd-escape --path` spells it.
    fn unit(&self) -> String {
        let escape = |(at, byte): (usize, u8)| match byte {
            b'/' => "-".into(),
            _ if byte.is_ascii_alphanumeric()
                || b":_".contains(&byte)
                || byte == b'.' && at > 0 =>
            {
                char::from(byte).to_string()
            }
            _ => format!("\\x{byte:02x}"),
        };
        self.path.trim_start_matches('/').bytes().enumerate().map(escape).collect::<String>()
            + ".mount"
    }

    fn text(&self) -> String {
        let source = match self.source.split_once('=').filter(|(tag, _)| TAGS.contains(tag)) {
            Some((tag, name)) => {
                format!("/dev/disk/by-{}/{}", tag.to_ascii_lowercase(), name.replace(' ', "\\x20"))
            }
            None => self.source.clone(),
        };
        let file_system = self.file_system.as_deref().unwrap_or_default();
        let is_remote =
            REMOTE.contains(&file_system) || self.options.iter().any(|it| it == "_netdev");
        let (path, options, target) =
            (&self.path, self.options.join(","), if is_remote { "remote" } else { "local" });
        format!(
            "# Written by delonix-host, which undoes any edit.\n[Mount]\nWhat={source}\nWhere={path}\nType={file_system}\n\
             Options={options}\n\n[Install]\nWantedBy={target}-fs.target\n"
        )
        .replace('%', "%%")
    }
}

impl Kind for Mount {
    const FACTS: Facts = Facts::primary("Mount", "mounts", "system.delonix.io/v1alpha1")
        .also_accepts(&["delonix.io/v1"])
        .domain("system")
        .outputs(&[("path", "Where it is mounted.")]);

    fn desired(mut document: Document<Self>) -> Result<Wanted<Self>> {
        let mount = &mut document.spec;
        if !document.unknown.is_empty() {
            return Ok(Wanted::new(mount));
        }
        let parts = Vec::from_iter(mount.path.split('/').filter(|part| !matches!(*part, "" | ".")));
        if parts.is_empty() || parts.contains(&"..") {
            return Err(Error::invalid("it is the root, or has a `..`").field("path"));
        }
        let above = Vec::from_iter(
            (1..parts.len())
                .map(|at| Dependency::Claimant(format!("mount:/{}", parts[..at].join("/")))),
        );
        mount.path = format!("/{}", parts.join("/"));
        let texts = [("path", &mount.path), ("source", &mount.source)].into_iter();
        for (field, text) in texts
            .chain(mount.file_system.iter().map(|it| ("type", it)))
            .chain(mount.options.iter().map(|it| ("options", it)))
        {
            // In a unit's file, a backslash at the end joins two lines.
            check_line(
                field,
                &if text.trim_end().ends_with('\\') { "\n".into() } else { text.clone() },
            )?;
        }
        units::check(&mount.unit()).map_err(|error| error.field("path"))?;
        let source = Dependency::Claimant(format!("file:{}", mount.source));
        let wanted =
            Wanted::new(mount).id(format!("mount:{}", mount.path)).after(above).after([source]);
        Ok(order::after_all(wanted, &["Package", "KernelModule"])
            .output("path", mount.path.clone()))
    }

    fn actual(target: &Target<Self>) -> Result<Option<Observed<Self>>> {
        let name = target.spec.unit();
        let (unit, text) = (units::get(&name)?, units::read(&name, None)?);
        let is_foreign = text
            .as_ref()
            .map_or(unit.load_state == "loaded" && unit.active_state != "failed", |it| {
                !it.contains("delonix-host")
            });
        if is_foreign && target.applied.is_none() {
            return Err(Error::conflict(format!(
                "{} is mounted, or is in /etc/fstab or a unit, by someone else",
                target.spec.path
            ))
            .field("path")
            .help("unmount it, and take it out of there first"));
        }
        let Some(text) = text else { return Ok(None) };
        let found = recognise(target, |mount| Ok(mount.text() == text))?;
        Ok(Some(match (&*unit.active_state, &*unit.file_state) {
            ("active", "enabled") => found,
            ("active", _) => found.drift("it would not be mounted after a reboot"),
            _ => found.drift("it is not mounted"),
        }))
    }

    fn converge(change: &Change<Self>) -> Result<Observed<Self>> {
        let (name, text) = (change.spec().unit(), change.spec().text());
        let is_new = units::read(&name, None)?.as_ref() != Some(&text) || change.target.interrupted;
        units::write(&name, None, Some(&text))?;
        units::daemon_reload(&name, is_new)?;
        units::run(&name, if is_new { Job::Reload } else { Job::Start })?;
        // Last, so that one which does not mount cannot hold a boot up.
        units::set_enabled(&name, true).map(|()| change.applied())
    }

    fn remove(target: &Target<Self>) -> Result<()> {
        let name = target.spec.unit();
        if units::read(&name, None)?.is_some() {
            if units::get(&name)?.active_state == "active" {
                units::run(&name, Job::Stop)?;
            }
            units::set_enabled(&name, false)?;
            units::write(&name, None, None)?;
        }
        units::daemon_reload(&name, true)
    }
}

export_kind!(Mount);
