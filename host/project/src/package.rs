//! A package: many Kinds, with their primitives, cases and README, under one name and version.

use std::collections::BTreeMap;
use std::io::Read;
use std::path::Path;

use delonix_linux::unreadable;
use delonix_model::{Code, Diagnostic, Schema, StockPackage, digest_of, read_typed};
use schemars::JsonSchema;
use serde::Deserialize;

use crate::files::{KIND_EXTENSIONS, YAML, has_extension, list, read_component, too_large};
use crate::project::CONFIG_FILE;

pub const PACKAGE_FILE: &str = "package.yaml";
const FOLDERS: [&str; 2] = ["primitives", "tests"];

#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct PackageHeader {
    /// Its folder in `kinds/`, and the key of its grant.
    pub name: String,
    pub version: String,
    #[serde(default)]
    pub description: String,
}

#[derive(Clone, Debug)]
pub struct Package {
    pub header: PackageHeader,
    /// By their paths in it. Each is one that [`Package::holds`].
    pub files: BTreeMap<String, Vec<u8>>,
}

impl Package {
    pub fn is_in(dir: &Path) -> bool {
        dir.join(PACKAGE_FILE).exists()
    }

    pub fn is_name(name: &str) -> bool {
        name.len() <= 40
            && name.starts_with(|c: char| c.is_ascii_lowercase())
            && !name.ends_with('-')
            && name.chars().all(|c| matches!(c, 'a'..='z' | '0'..='9' | '-'))
    }

    /// Whether a file is part of a package. A `delonix.yaml` there is its author's, and may hold a credential.
    fn holds(path: &str) -> bool {
        match path.split_once('/') {
            Some((folder, name)) => {
                FOLDERS.contains(&folder)
                    && !name.contains('/')
                    && has_extension(name.as_ref(), YAML)
            }
            None if path == CONFIG_FILE => false,
            None => {
                path == "LICENSE"
                    || has_extension(path.as_ref(), &[&KIND_EXTENSIONS[..], &["md"]].concat())
            }
        }
    }

    pub fn is_kind_file(path: &str) -> bool {
        let first_word = path.split('.').next().unwrap_or_default();
        !path.contains('/')
            && has_extension(path.as_ref(), &KIND_EXTENSIONS)
            && !["package", "hints", "example"].contains(&first_word)
    }

    /// The paths of its files in a folder, whatever they hold.
    pub fn paths_in(dir: &Path) -> Result<Vec<String>, Diagnostic> {
        let mut paths = Vec::new();
        for folder in [""].into_iter().chain(FOLDERS) {
            let names = list(&dir.join(folder), None)?.into_iter();
            paths.extend(
                names.filter_map(|path| Some(path.strip_prefix(dir).ok()?.to_str()?.to_owned())),
            );
        }
        paths.retain(|path| Self::holds(path));
        Ok(paths)
    }

    /// `source` names the folder in messages. All its files together may have `limit` bytes.
    pub fn read(dir: &Path, source: &str, limit: u64) -> Result<Self, Diagnostic> {
        let (mut files, mut size) = (BTreeMap::new(), 0);
        for path in Self::paths_in(dir)? {
            let bytes = read_component(&dir.join(&path), &format!("{source}/{path}"), limit)?;
            size += bytes.len() as u64;
            if size > limit {
                return Err(too_large(source, limit));
            }
            files.insert(path, bytes);
        }
        Self::new(source, files)
    }

    pub fn of_stock(stock: &StockPackage) -> Result<Self, Diagnostic> {
        Self::new(
            stock.name,
            stock.files.iter().map(|&(path, bytes)| (path.into(), bytes.into())).collect(),
        )
    }

    pub fn is_archive(bytes: &[u8]) -> bool {
        bytes.get(257..262) == Some(b"ustar")
            && !bytes.starts_with(b"\0asm")
            && bytes[..257].contains(&0)
    }

    /// Anything else than a package's files is left out, so no path leads elsewhere.
    pub fn unpack(source: &str, bytes: &[u8]) -> Result<Self, Diagnostic> {
        let read = || {
            let mut files = BTreeMap::new();
            for entry in tar::Archive::new(bytes).entries()? {
                let mut entry = entry?;
                let path = entry.path()?.to_string_lossy().trim_start_matches("./").to_owned();
                if entry.header().entry_type().is_file() && Self::holds(&path) {
                    entry.read_to_end(files.entry(path).insert_entry(Vec::new()).into_mut())?;
                }
            }
            Ok(files)
        };
        Self::new(source, read().map_err(|error| unreadable(source.as_ref(), &error))?)
    }

    /// The same files give the same bytes.
    pub fn archive(&self) -> std::io::Result<Vec<u8>> {
        let mut archive = tar::Builder::new(Vec::new());
        for (path, bytes) in &self.files {
            let mut header = tar::Header::new_gnu();
            header.set_size(bytes.len() as u64);
            header.set_mode(0o644);
            archive.append_data(&mut header, path, &bytes[..])?;
        }
        archive.into_inner()
    }

    fn new(source: &str, files: BTreeMap<String, Vec<u8>>) -> Result<Self, Diagnostic> {
        let name = format!("{source}/{PACKAGE_FILE}");
        let bad = |why: &str| Diagnostic::new(Code::BadPackage, format!("{name} {why}"));
        let text = delonix_yaml::Source::decode(
            &name,
            files.get(PACKAGE_FILE).ok_or_else(|| bad("is missing"))?.clone(),
        )?;
        let document = delonix_yaml::parse(&text, &Default::default())
            .next()
            .ok_or_else(|| bad("is empty"))??;
        let schema = Schema::new(schemars::schema_for!(PackageHeader).to_value())
            .map_err(|why| bad(&why))?;
        let header: PackageHeader = read_typed(&schema, document.value).map_err(|findings| {
            findings
                .into_iter()
                .next()
                .map_or_else(|| bad("is not valid"), |it| it.locate(&document.map))
        })?;
        if !Self::is_name(&header.name) {
            let error = bad("has a `name` that is not of small letters, digits and `-`");
            return Err(error.at(document.map.value("/name")));
        }
        Ok(Self { header, files })
    }

    /// Of a line `DIGEST PATH` for each file, so it does not depend on how they travel.
    pub fn digest(&self) -> String {
        let lines =
            self.files.iter().map(|(path, bytes)| format!("{} {path:?}\n", digest_of(bytes)));
        digest_of(lines.collect::<String>().as_bytes())
    }
}
