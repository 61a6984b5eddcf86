//! Private data belongs to one project.
//!
//! The Kinds' private directories, and the stamps on a node, go by stack name, which a copy of a
//! project shares, and a stranger may. A note in the stack's folder lists the states that use it,
//! in the order in which they came. What an earlier one holds is not a later one's to change.

use std::collections::HashSet;
use std::ffi::OsStr;
use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{DirBuilderExt, MetadataExt};
use std::path::{Path, PathBuf};

use delonix_model::{ArcStr, Code, Diagnostic, Effects};
use delonix_plan::Action;
use delonix_state::Location;

use crate::assess::Item;
use crate::link::real;
use crate::stack::Stack;

const NOTE: &str = ".state";

/// A stack's folder of private data, and who else uses it.
pub struct DataFolder {
    dir: PathBuf,
    project_dir: PathBuf,
    /// Its path, or its URL.
    state: PathBuf,
    rivals: Vec<Rival>,
}

/// Another state that uses the folder, and may still exist.
struct Rival {
    state: PathBuf,
    is_earlier: bool,
    /// `None` if it cannot be read from here.
    ids: Option<HashSet<ArcStr>>,
}

impl DataFolder {
    pub(crate) fn of(stack: &Stack, items: &[Item]) -> Self {
        let (dir, state) = (real(stack.data_dir.join(&stack.name)), name_of(&stack.state));
        let (mut rivals, mut is_earlier) = (Vec::new(), true);
        let noted = noted(&dir, &state);
        // It has resources that it did not make here, so a state that is gone may be its original.
        let is_copy = !noted.iter().any(|it| it.path == state)
            && items.iter().any(|it| it.record.is_some() && it.uses_data_folder());
        for NotedState { path: noted, .. } in noted {
            if noted == state {
                is_earlier = false;
                continue;
            } else if noted.is_absolute() && !noted.exists() {
                rivals.extend(is_copy.then_some(Rival { state: noted, is_earlier, ids: None }));
                continue;
            }
            let file = noted.is_absolute().then(|| Location::File(noted.clone()));
            let records =
                file.and_then(|file| file.open().read(&stack.name).ok()).map(|it| it.records);
            let ids = records.map(|all| all.into_iter().filter_map(|(_, it)| it.id).collect());
            rivals.push(Rival { state: noted, is_earlier, ids });
        }
        Self { dir, project_dir: stack.scope.dir.clone(), state, rivals }
    }

    /// Has the folder follow a stack that was copied to another state.
    pub fn hand_over(data_dir: &Path, stack: &str, from: &Location, to: &Location) {
        let (dir, from) = (data_dir.join(stack), name_of(from));
        let states = noted(&dir, &from).into_iter();
        let states =
            states.map(|it| if it.path == from { NotedState::of(name_of(to)) } else { it });
        note(&dir, &Vec::from_iter(states));
    }

    /// The refusal to take over, change or remove what is another project's.
    pub fn refusal(&self, item: &Item) -> Option<Diagnostic> {
        let verdict = &item.verdict;
        let is_forgotten = verdict.action == Action::Delete && verdict.on_paper;
        if !verdict.action.is_change() || is_forgotten {
            return None;
        }
        let rival = self.owner(item)?;
        let problem = format!("is not ours: it belongs to the stack in {}", rival.display());
        Some(item.error(Code::Conflict, problem).help(format!(
            "give this project a `stack` name of its own; if that state is gone, or this one is to \
             take its place, delete {}",
            self.dir.join(NOTE).display()
        )))
    }

    fn owner(&self, item: &Item) -> Option<&Path> {
        let found = item.successor.as_deref().or(item.observed.as_ref());
        let adopted = found.filter(|_| item.verdict.adopts).and_then(|found| found.id.as_ref());
        let held = item.record.as_ref().and_then(|record| record.id.as_ref());
        // What no stack may remove, such as an image, is every stack's.
        let is_shared = item.kind.as_ref()?.facts().reach().limit().is_some();
        let is_private = |id: &&ArcStr| {
            (item.has(Effects::KERNEL) && !is_shared)
                || id
                    .split_once(':')
                    .is_some_and(|it| self.project_dir.join(it.1).starts_with(&self.dir))
        };
        let owns = |rival: &&Rival| {
            let holds = |id| rival.ids.as_ref().map(|ids| ids.contains(id));
            adopted.filter(is_private).is_some_and(|id| rival.is_earlier || holds(id) == Some(true))
                || held
                    .filter(|id| is_private(id) || item.uses_data_folder() && id.contains(":/"))
                    .is_some_and(|id| rival.is_earlier && holds(id).unwrap_or(item.must_remove()))
        };
        self.rivals.iter().find(owns).map(|rival| rival.state.as_path())
    }

    /// With nothing on the node, and no folder that a Kind has made, there is nothing to claim.
    pub fn claim(&self, items: &[Item]) {
        let mut states = noted(&self.dir, &self.state);
        if states.iter().any(|it| it.path == self.state) {
            return note(&self.dir, &states);
        }
        // A copy that is listed would come before its original, should that be moved.
        let is_lost = |rival: &Rival| rival.state.is_absolute() && rival.ids.is_none();
        if self.rivals.iter().any(is_lost) || items.iter().any(|item| self.owner(item).is_some()) {
            return;
        }
        if items.iter().any(|item| item.uses_data_folder() && item.record.is_some()) {
            _ = fs::DirBuilder::new().recursive(true).mode(0o700).create(&self.dir);
        }
        states.push(NotedState::of(self.state.clone()));
        note(&self.dir, &states);
    }
}

impl Item {
    fn uses_data_folder(&self) -> bool {
        self.has(Effects::KERNEL) || self.has(Effects::KEEPS_DATA)
    }
}

/// A line of the note.
struct NotedState {
    /// Tells a state that was moved from a copy of it.
    inode: u64,
    path: PathBuf,
}

impl NotedState {
    fn of(path: PathBuf) -> Self {
        Self { inode: fs::metadata(&path).map_or(0, |it| it.ino()), path }
    }
}

/// With the line of `own` as it is now, if it has been moved or restored.
fn noted(dir: &Path, own: &Path) -> Vec<NotedState> {
    let (note, now) =
        (fs::read(dir.join(NOTE)).unwrap_or_default(), NotedState::of(own.into()).inode);
    let user = |line: &[u8]| {
        let mut words = line.splitn(2, |&byte| byte == b' ');
        let inode = words.next().and_then(|word| str::from_utf8(word).ok()?.parse().ok());
        // 2faa2df noted no inode.
        let (inode, path) = inode.zip(words.next()).unwrap_or((0, line));
        let path = real(OsStr::from_bytes(path).into());
        let is_own = path == own || inode == now && inode != 0 && !path.exists();
        if is_own {
            NotedState { inode: now, path: own.into() }
        } else {
            NotedState { inode, path }
        }
    };
    note.split(|&byte| byte == b'\n').filter(|line| !line.is_empty()).map(user).collect()
}

fn note(dir: &Path, users: &[NotedState]) {
    let line = |it: &NotedState| {
        [format!("{} ", it.inode).as_bytes(), it.path.as_os_str().as_bytes()].concat()
    };
    let text = Vec::from_iter(users.iter().map(line)).join(&b'\n');
    if fs::read(dir.join(NOTE)).ok().as_ref() != Some(&text) {
        _ = fs::write(dir.join(NOTE), text);
    }
}

/// Only a file's is absolute.
fn name_of(state: &Location) -> PathBuf {
    match state {
        Location::File(path) => real(path.clone()),
        Location::Postgres(address) => address.name().into(),
    }
}
