//! The real project, changed and read without the binary.

use std::collections::BTreeMap;
use std::fs::{self, Permissions};
use std::os::unix::fs::{MetadataExt, PermissionsExt};

use rusqlite::Connection;
use serde_json::Value;
use sha2::{Digest, Sha256};
use tempfile::TempDir;

use super::world::{File, Kept, World};
use crate::support::Project;

/// The project at one instant.
#[derive(Debug, Default, PartialEq)]
pub struct Sight {
    pub files: BTreeMap<String, File>,
    /// These differ for a file that was written again, even with the same text.
    pub stamps: BTreeMap<String, (u64, i64, i64)>,
    pub directories: Vec<String>,
    pub temporaries: Vec<String>,
    /// The state's records, by key.
    pub records: BTreeMap<String, Value>,
    /// The keys of its other entries, each after its space.
    pub entries: Vec<String>,
}

impl Sight {
    pub fn of(project: &Project) -> Self {
        let mut sight = Self::default();
        for path in project.tree("") {
            let metadata = project.path(&path).metadata().unwrap();
            if path.contains(".delonix-new-") {
                sight.temporaries.push(path);
            } else if path.starts_with(".delonix") || path == "site.yaml" {
                continue;
            } else if metadata.is_dir() {
                sight.directories.push(path);
            } else {
                let stamp = (metadata.ino(), metadata.mtime(), metadata.mtime_nsec());
                let file = File { text: project.read(&path), mode: project.mode(&path) };
                sight.stamps.insert(path.clone(), stamp);
                sight.files.insert(path, file);
            }
        }
        sight.read_state(project);
        sight
    }

    /// Reads a copy, so that recovery from a kill is left to the next run.
    fn read_state(&mut self, project: &Project) {
        let copy = TempDir::new().unwrap();
        for name in project.tree(".delonix").iter().filter(|it| !it.ends_with("-shm")) {
            fs::copy(project.path(".delonix").join(name), copy.path().join(name)).unwrap();
        }
        let state = Connection::open(copy.path().join("state.db")).unwrap();
        if !state.table_exists(None, "resources").unwrap() {
            return;
        }
        let pairs = |query: &str| {
            let mut query = state.prepare(query).unwrap();
            let rows = query.query_map([], |row| <(String, String)>::try_from(row)).unwrap();
            Vec::from_iter(rows.map(Result::unwrap))
        };
        for (key, record) in pairs("SELECT key, record FROM resources") {
            self.records.insert(key, serde_json::from_str(&record).unwrap());
        }
        for (space, key) in pairs("SELECT space, key FROM entries") {
            self.entries.push(format!("{space} {key}"));
        }
    }

    /// Each File of the state: its name, its path, and its record.
    pub fn held(&self) -> impl Iterator<Item = (&str, &str, &Value)> {
        self.records.iter().filter_map(|(key, record)| {
            let name = key.strip_prefix("File/")?;
            Some((name, record["id"].as_str().unwrap().strip_prefix("file:").unwrap(), record))
        })
    }
}

/// Does to the project what the user and the strangers did to the model. Gives that in words.
pub fn mirror(project: &Project, old: &World, new: &World) -> Vec<String> {
    let (was, is) = (old.manifest(), new.manifest());
    project.declare(&is);
    let mut lines = Vec::new();
    for (sign, these, those) in [('-', &was, &is), ('+', &is, &was)] {
        for document in these.iter().filter(|it| !those.contains(it)) {
            lines.push(format!("{sign} {}", Vec::from_iter(document.lines().skip(3)).join(" ")));
        }
    }
    for path in old.disk.keys().filter(|path| !new.disk.contains_key(*path)) {
        fs::remove_file(project.path(path)).unwrap();
        lines.push(format!("someone deletes {path}"));
    }
    for (path, file) in new.disk.iter().filter(|(path, file)| old.disk.get(*path) != Some(*file)) {
        project.write(path, &file.text);
        set_mode(project, path, file.mode);
        lines.push(format!("someone writes {path}: {:?}, {:o}", file.text, file.mode));
    }
    lines
}

pub fn set_mode(project: &Project, path: &str, mode: u32) {
    fs::set_permissions(project.path(path), Permissions::from_mode(mode)).unwrap();
}

/// The bytes of the state and its log, free pages included.
pub fn raw_state(project: &Project) -> String {
    let read = |name| fs::read(project.path(name)).unwrap_or_default();
    String::from_utf8_lossy(&[".delonix/state.db", ".delonix/state.db-wal"].map(read).concat())
        .into_owned()
}

/// By path, what File's private directory holds of each adopted file.
pub fn kept(project: &Project) -> BTreeMap<String, Kept> {
    let note = |subject: String| {
        let name = hex::encode(&Sha256::digest(subject)[..10]);
        let mut folders = fs::read_dir(project.root.join("data/default/File/projects")).ok()?;
        folders.find_map(|it| fs::read_to_string(it.unwrap().path().join(&name)).ok())
    };
    let of = |path: &str| {
        let Some(original) = note(format!("original\0{path}")) else { return Kept::default() };
        let mode = serde_json::from_str::<Value>(&original).unwrap()["mode"].as_u64();
        Kept { text: note(format!("copy\0{path}")), mode: mode.map(|it| it as u32) }
    };
    let sight = Sight::of(project);
    sight
        .held()
        .filter(|it| it.2["adopted"] == true)
        .map(|it| (it.1.to_owned(), of(it.1)))
        .collect()
}
