//! Tests with a real guest, and what the tests of the capabilities share.

mod calls;
mod loading;

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::{Arc, LazyLock, Mutex};

use delonix_linux::HostFiles;
use delonix_model::{Records, locked};
use tempfile::TempDir;

use crate::run_context::RunContext;

#[derive(Default)]
pub struct Memory(Mutex<BTreeMap<(String, String), String>>);

impl Records for Memory {
    fn get(&self, space: &str, key: &str) -> Result<Option<String>, delonix_model::Fault> {
        Ok(locked(&self.0).get(&(space.into(), key.into())).cloned())
    }

    fn list(
        &self,
        space: &str,
        prefix: &str,
    ) -> Result<Vec<(String, String)>, delonix_model::Fault> {
        let all = locked(&self.0);
        let found =
            all.iter().filter(|((within, key), _)| within == space && key.starts_with(prefix));
        Ok(found.map(|((_, key), value)| (key.clone(), value.clone())).collect())
    }

    fn swap(
        &self,
        space: &str,
        key: &str,
        from: Option<&str>,
        to: Option<&str>,
    ) -> Result<bool, delonix_model::Fault> {
        let (mut all, key) = (locked(&self.0), (space.into(), key.into()));
        if all.get(&key).map(String::as_str) != from {
            return Ok(false);
        }
        match to {
            Some(value) => all.insert(key, value.into()),
            None => all.remove(&key),
        };
        Ok(true)
    }
}

/// No test here has a Kind that uses secrets.
impl delonix_model::Secrets for Memory {
    fn get(&self, _: &str) -> Result<Option<delonix_model::SecretValues>, delonix_model::Fault> {
        unreachable!()
    }

    fn set(
        &self,
        _: &str,
        _: Option<delonix_model::SecretValues>,
    ) -> Result<(), delonix_model::Fault> {
        unreachable!()
    }
}

/// A temporary directory with `project/` and `outside/` in it, and room for `data/`.
pub struct Site {
    pub root: PathBuf,
    pub run: Arc<RunContext>,
    _directory: TempDir,
}

impl Site {
    pub fn new() -> Self {
        let directory = TempDir::new().unwrap();
        let root = directory.path().canonicalize().unwrap();
        let project = root.join("project");
        std::fs::create_dir(&project).unwrap();
        std::fs::create_dir(root.join("outside")).unwrap();
        let mut host_files = HostFiles::new(&project);
        for path in ["delonix.yaml", "kinds", "keys/deep/state.key"] {
            host_files.protect(path.as_ref());
        }
        host_files.protect_manifests("flat".as_ref(), false, &["yaml"]);
        host_files.protect_manifests("nested".as_ref(), true, &["yaml"]);
        let run = Arc::new(RunContext {
            project,
            is_away: false,
            data_root: root.join("data"),
            stack: "blog".into(),
            host_files: Arc::new(host_files),
            records: Arc::new(Memory::default()),
            secrets: Arc::new(Memory::default()),
            scrubber: Arc::default(),
            root: None,
            probe: None,
            settings: Arc::default(),
            node: Arc::new(delonix_linux::LinuxHost::new(&root.join("data"))),
        });
        Self { root, run, _directory: directory }
    }

    pub fn path(&self, path: &str) -> PathBuf {
        self.run.project.join(path)
    }

    fn with_parents(&self, path: &str) -> PathBuf {
        std::fs::create_dir_all(self.path(path).parent().unwrap()).unwrap();
        self.path(path)
    }

    pub fn put(&self, path: &str, text: &str) {
        std::fs::write(self.with_parents(path), text).unwrap();
    }

    pub fn link(&self, path: &str, target: &str) {
        std::os::unix::fs::symlink(target, self.with_parents(path)).unwrap();
    }

    pub fn text(&self, path: &str) -> String {
        std::fs::read_to_string(self.path(path)).unwrap()
    }

    pub fn names(&self, path: &str) -> Vec<String> {
        let entries = std::fs::read_dir(self.path(path)).unwrap();
        let mut names: Vec<_> =
            entries.map(|entry| entry.unwrap().file_name().into_string().unwrap()).collect();
        names.sort();
        names
    }
}

static ROGUE_MODULE: LazyLock<Vec<u8>> = LazyLock::new(|| {
    // This program is TARGET/debug/deps/NAME.
    let target = std::env::current_exe().unwrap().ancestors().nth(3).unwrap().to_owned();
    let module = target.join("guest/wasm32-unknown-unknown/guest/rogue.wasm");
    std::fs::read(module).expect("`./dev test` builds the test Kinds")
});

static ROGUE: LazyLock<Vec<u8>> = LazyLock::new(|| {
    wit_component::ComponentEncoder::default().module(&ROGUE_MODULE).unwrap().encode().unwrap()
});
