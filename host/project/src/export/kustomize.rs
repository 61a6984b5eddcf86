//! Writing `base/` and `local/`.

use std::fs::{self, DirBuilder, File, Permissions};
use std::io::{self, ErrorKind, Read, Write};
use std::os::unix::fs::{DirBuilderExt, PermissionsExt};
use std::path::Path;

use delonix_model::{Code, Diagnostic};
use serde_json::{Value, json};

use super::ExportedObject;
use super::split::{Split, split};

/// The first line of each file. Only a file that has it is ever replaced.
const MARK: &str = "# Written by `delonix-host export`, which replaces this file.\n";

/// How many objects each directory declares.
pub struct WrittenFiles {
    pub base: usize,
    pub local: usize,
}

pub fn write_kustomize(
    dir: &Path,
    objects: Vec<ExportedObject>,
) -> Result<WrittenFiles, Diagnostic> {
    let Split { base, patches, local } = split(objects);
    // The patches have a layer to themselves, so that none can match an object of `local/`.
    let files = [
        ("local/.gitignore", "*\n".into()),
        ("local/objects.yaml", documents(&local)),
        ("local/patched/kustomization.yaml", kustomization(&["../../base"], patches)),
        ("local/kustomization.yaml", kustomization(&["patched", "objects.yaml"], Vec::new())),
        ("base/objects.yaml", documents(&base)),
        ("base/kustomization.yaml", kustomization(&["objects.yaml"], Vec::new())),
    ];
    files.iter().try_for_each(|(name, _)| check_is_ours(dir, Path::new(name)))?;
    fs::create_dir_all(dir).map_err(|error| unwritable(dir, error))?;
    for (name, text) in files {
        let path = dir.join(name);
        write(&path, &text, name.starts_with("local")).map_err(|error| unwritable(&path, error))?;
    }
    Ok(WrittenFiles { base: base.len(), local: local.len() })
}

fn documents(objects: &[Value]) -> String {
    objects.iter().map(|it| format!("---\n{}", delonix_yaml::to_string(it))).collect()
}

fn kustomization(resources: &[&str], patches: Vec<Value>) -> String {
    let mut file = json!({
        "apiVersion": "kustomize.config.k8s.io/v1beta1",
        "kind": "Kustomization",
        "resources": resources,
    });
    if !patches.is_empty() {
        file["patches"] = patches.into();
    }
    delonix_yaml::to_string(&file)
}

/// A symbolic link is refused too: through one, credentials could land where git sees them.
fn check_is_ours(dir: &Path, file: &Path) -> Result<(), Diagnostic> {
    let steps = Vec::from_iter(file.ancestors().filter(|it| !it.as_os_str().is_empty()));
    for step in steps.into_iter().rev() {
        let path = dir.join(step);
        let is_ours = match path.symlink_metadata() {
            Err(error) if error.kind() == ErrorKind::NotFound => return Ok(()),
            Err(error) => Err(error),
            Ok(found) if step != file => Ok(found.is_dir()),
            Ok(found) if found.is_file() => has_mark(&path),
            Ok(_) => Ok(false),
        };
        if !is_ours.map_err(|error| unwritable(&path, error))? {
            let message = format!("{} is in the way, and no export wrote it", path.display());
            return Err(Diagnostic::new(Code::Unwritable, message)
                .help("move it, or export to another directory"));
        }
    }
    Ok(())
}

fn has_mark(path: &Path) -> io::Result<bool> {
    // Less its line end, which git may have changed.
    let (mark, mut start) = (MARK.trim_end().as_bytes(), Vec::new());
    File::open(path)?.take(mark.len() as u64).read_to_end(&mut start)?;
    Ok(start == mark)
}

fn write(path: &Path, text: &str, is_private: bool) -> io::Result<()> {
    let dir = path.parent().unwrap_or(path);
    DirBuilder::new().recursive(true).mode(if is_private { 0o700 } else { 0o777 }).create(dir)?;
    let mode = Permissions::from_mode(if is_private { 0o600 } else { 0o666 });
    let mut file = tempfile::Builder::new().permissions(mode).tempfile_in(dir)?;
    file.write_all([MARK, text].concat().as_bytes())?;
    file.as_file().sync_all()?;
    file.persist(path).map(drop).map_err(|failure| failure.error)
}

fn unwritable(path: &Path, error: io::Error) -> Diagnostic {
    Diagnostic::new(Code::Unwritable, format!("cannot write {}: {error}", path.display()))
}
