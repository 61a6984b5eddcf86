//! Writing a generated package, beside what a person has put there.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;

use delonix_local::yaml_text;
use delonix_model::{Diagnostic, digest_of};
use delonix_project::{PACKAGE_FILE, Package};

use super::{Generated, Hints};
use crate::disk;

const HEADING: &str = "# Generated, so change the hints. A file that is edited is left alone. ";

/// Gives the files that it has left alone, since a person wrote or edited them.
pub fn write(
    dir: &Path,
    package: &str,
    hints: &Hints,
    generated: &Generated,
) -> Result<Vec<String>, Diagnostic> {
    let (version, about) = (
        hints.version.as_deref().unwrap_or("0.1.0"),
        hints.description.as_deref().unwrap_or_default(),
    );
    let header = format!(
        "name: {}\nversion: {}\ndescription: {}\n",
        yaml_text(package),
        yaml_text(version),
        yaml_text(about)
    );
    let texts = generated
        .files
        .iter()
        .map(|(name, text)| (name.as_str(), text))
        .chain([(PACKAGE_FILE, &header)]);
    let mut files = BTreeMap::from_iter(
        texts.map(|(name, text)| (name.to_owned(), stamped(text).into_bytes())),
    );

    let (ours, theirs): (Vec<_>, Vec<_>) =
        Package::paths_in(dir)?.into_iter().partition(|name| is_untouched(&dir.join(name)));
    let kept = Vec::from_iter(theirs.into_iter().filter(|name| files.remove(name).is_some()));
    let stale = Vec::from_iter(ours.into_iter().filter(|name| !files.contains_key(name)));
    if !dir.join("README.md").exists() {
        let readme = format!(
            "# {package}\n\n```yaml\n# delonix.yaml\nendpoints:\n  {package}: {{ url: \"https://example.org{}\" }}\ngrants:\n  {package}: {{ http: [{package}] }}\n```\n\n\
             `delonix-host discover {package}` prints manifests for what the server has.\n",
            generated.base
        );
        files.insert("README.md".into(), readme.into());
    }
    disk::replace_all(dir, &files)?;
    disk::remove(dir, stale)?;
    Ok(kept)
}

fn stamped(text: &str) -> String {
    let digest = digest_of(text.as_bytes());
    format!("{HEADING}{}\n{text}", &digest[digest.len() - 12..])
}

fn is_untouched(path: &Path) -> bool {
    let text = fs::read_to_string(path).unwrap_or_default().replace("\r\n", "\n");
    text.split_once('\n').is_some_and(|(_, rest)| stamped(rest) == text)
}
