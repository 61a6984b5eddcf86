//! What is noted of a unit: how it was before us, and what it is still owed.

use std::collections::BTreeMap;

use delonix_sdk::prelude::*;
use delonix_sdk::units::{self, Job};
use delonix_shared_machine::triggers::Revisions;

/// Stands for the unit's own file, among the names of its drop-ins.
pub const OWN_FILE: &str = "";

pub fn drop_in(file: &str) -> Option<&str> {
    Some(file).filter(|&it| it != OWN_FILE)
}

/// A restart does all that a reload does.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Owed {
    Reload,
    Restart,
}

impl Owed {
    pub fn job(self) -> Job {
        if self == Self::Restart { Job::Restart } else { Job::Reload }
    }
}

/// By file, its text, or `None` for no file.
type Texts = BTreeMap<String, Option<String>>;

#[derive(Default, Serialize, Deserialize)]
pub struct History {
    pub existed: bool,
    /// Each is set once we are to manage it.
    pub was_enabled: Option<bool>,
    pub was_running: Option<bool>,
    /// Of the files that we have written.
    pub originals: Texts,
    /// Noted before the change that calls for it, and cleared once it has worked.
    pub owed: Option<Owed>,
    /// What the unit last took in: of what restarts it, and of what reloads it.
    pub revisions: [Revisions; 2],
    /// An operator has stopped it, although it is to run.
    #[serde(default)]
    pub held: bool,
}

impl History {
    /// A unit that we made can still be taken away.
    pub fn of_lost_note(adopted: bool, files: &BTreeMap<String, String>) -> Self {
        let originals =
            files.keys().filter(|_| !adopted).map(|file| (file.clone(), None)).collect();
        Self { existed: adopted, originals, ..Self::default() }
    }

    pub fn owed_for(&self, [restarts, reloads]: &[Revisions; 2]) -> Option<Owed> {
        let restart = (*restarts != self.revisions[0]).then_some(Owed::Restart);
        restart.or((*reloads != self.revisions[1]).then_some(Owed::Reload))
    }

    /// A file that has left the manifest goes back to what it was.
    fn goal(&self, wanted: &BTreeMap<String, String>) -> Texts {
        let wanted = wanted.iter().map(|(file, text)| (file.clone(), Some(text.clone())));
        self.originals.clone().into_iter().chain(wanted).collect()
    }

    /// The wanted files as they are, and those that are yet to go back.
    pub fn files_to_show(
        &self,
        unit: &str,
        wanted: &BTreeMap<String, String>,
    ) -> Result<BTreeMap<String, String>> {
        let mut files = BTreeMap::new();
        for (file, goal) in self.goal(wanted) {
            let text = units::read(unit, drop_in(&file))?
                .filter(|it| wanted.contains_key(&file) || Some(it) != goal.as_ref());
            files.extend(text.map(|text| (file, text)));
        }
        Ok(files)
    }

    /// The files that differ, whose originals are now noted.
    pub fn prepare_writes(
        &mut self,
        unit: &str,
        wanted: &BTreeMap<String, String>,
    ) -> Result<Texts> {
        let mut writes = Texts::new();
        for (file, goal) in self.goal(wanted) {
            let text = units::read(unit, drop_in(&file))?;
            if text != goal {
                self.originals.entry(file.clone()).or_insert(text);
                writes.insert(file, goal);
            }
        }
        Ok(writes)
    }
}
