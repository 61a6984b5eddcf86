//! Tests with a real guest, and what the tests of the capabilities share.

mod calls;
mod loading;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::{Arc, LazyLock, Mutex};

use tempfile::TempDir;

use crate::{HostFiles, Records, World, lock};

#[derive(Default)]
pub struct Memory(Mutex<BTreeMap<(String, String), String>>);

impl Records for Memory {
    fn get(&self, space: &str, key: &str) -> Result<Option<String>, delonix_plan::Fault> {
        Ok(lock(&self.0).get(&(space.into(), key.into())).cloned())
    }

    fn list(
        &self,
        space: &str,
        prefix: &str,
    ) -> Result<Vec<(String, String)>, delonix_plan::Fault> {
        let all = lock(&self.0);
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
    ) -> Result<bool, delonix_plan::Fault> {
        let (mut all, key) = (lock(&self.0), (space.into(), key.into()));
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
impl crate::Secrets for Memory {
    fn get(&self, _: &str) -> Result<Option<crate::SecretValues>, delonix_plan::Fault> {
        unreachable!()
    }

    fn set(&self, _: &str, _: Option<crate::SecretValues>) -> Result<(), delonix_plan::Fault> {
        unreachable!()
    }
}

/// A temporary directory with `project/` and `outside/` in it, and room for `data/`.
pub struct Site {
    pub root: PathBuf,
    pub world: Arc<World>,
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
        let world = Arc::new(World {
            project,
            data_root: root.join("data"),
            stack: "blog".into(),
            host_files: Arc::new(host_files),
            records: Arc::new(Memory::default()),
            secrets: Arc::new(Memory::default()),
            scrubber: Arc::default(),
            root: None,
            probe: None,
            endpoints: Default::default(),
            node: Arc::new(crate::Node::new(&root.join("data"))),
        });
        Self { root, world, _directory: directory }
    }

    pub fn path(&self, path: &str) -> PathBuf {
        self.world.project.join(path)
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
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("../..");
    let (target, built) = ("wasm32-unknown-unknown", root.join("target/guest"));
    let mut build = Command::new(root.join("scripts/guest-cargo"));
    build.args(["build", "-q", "--profile", "guest", "--target", target, "-p", "rogue"]);
    assert!(build.current_dir(&root).env("GUEST_TARGET_DIR", &built).status().unwrap().success());
    std::fs::read(built.join(target).join("guest/rogue.wasm")).unwrap()
});

static ROGUE: LazyLock<Vec<u8>> = LazyLock::new(|| {
    wit_component::ComponentEncoder::default().module(&ROGUE_MODULE).unwrap().encode().unwrap()
});
