use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use delonix_model::{Code, Fault};
use delonix_runtime::{Component, Export, RuntimeLimits};

use super::{ROGUE, ROGUE_MODULE};

async fn load(
    cache: Option<&Path>,
    limits: RuntimeLimits,
    bytes: &[u8],
) -> Result<Component, Fault> {
    Component::load(&crate::runtime(cache.map(Into::into), limits).unwrap(), bytes.to_vec().into())
        .await
}

/// The rogue with some text changed for another of the same length.
fn patched(from: &str, to: &str) -> Vec<u8> {
    let mut bytes = ROGUE.clone();
    for at in 0..bytes.len() {
        if bytes[at..].starts_with(from.as_bytes()) {
            bytes[at..at + from.len()].copy_from_slice(to.as_bytes());
        }
    }
    bytes
}

fn entries(cache: &Path) -> Vec<PathBuf> {
    fs::read_dir(cache.join("compiled")).unwrap().map(|entry| entry.unwrap().path()).collect()
}

#[tokio::test]
async fn what_is_not_a_kind_is_refused_with_its_cause() {
    for (bytes, cause) in [
        (Vec::new(), "is empty"),
        (b"kind: File".into(), "not a WebAssembly file"),
        (ROGUE[..6].into(), "cut short"),
        (ROGUE[..ROGUE.len() / 2].into(), "cut short"),
        (ROGUE_MODULE.clone(), "core WebAssembly module"),
        (ROGUE[..8].into(), "does not export delonix:kind/about"),
        (patched("@1.0.0", "@1.7.0"), "contract 1.7.0, which is newer"),
        (patched("kind/files", "kind/shell"), "imports delonix:kind/shell"),
        (patched("sleep-ms", "sleep-ns"), "does not fit the contract"),
        (patched("kind/reconcile", "kind/reconsile"), "does not export `reconcile`"),
        (patched("example.org/v1", "example.org.v1"), "is not GROUP/VERSION"),
    ] {
        let fault = load(None, RuntimeLimits::default(), &bytes).await.err().expect(cause);
        assert!(fault.message.contains(cause), "{cause}: {fault:?}");
        assert!(matches!(fault.code, Some(Code::BadComponent | Code::BadFacts)), "{fault:?}");
    }
}

#[tokio::test]
async fn the_limits_hold_while_loading() {
    for (limits, code) in [
        (
            RuntimeLimits { component_bytes: 1024, ..RuntimeLimits::default() },
            Code::ComponentTooLarge,
        ),
        (RuntimeLimits { memory_bytes: 1024, ..RuntimeLimits::default() }, Code::OutOfMemory),
    ] {
        assert_eq!(load(None, limits, &ROGUE).await.err().unwrap().code, Some(code));
    }
}

#[tokio::test]
async fn cached_facts_need_no_instance_and_a_damaged_cache_is_mended() {
    let cache = tempfile::tempdir().unwrap();
    let cache = cache.path();
    let first = load(Some(cache), RuntimeLimits::default(), &ROGUE).await.unwrap();
    assert_eq!(first.capabilities(), ["context", "files", "records"]);

    let no_memory = RuntimeLimits { memory_bytes: 0, ..RuntimeLimits::default() };
    let again = load(Some(cache), no_memory, &ROGUE).await.unwrap();
    assert_eq!((again.facts(), again.digest()), (first.facts(), first.digest()));
    assert!(again.job(Export::Desired).await.is_ok());

    let mut damaged = Vec::new();
    for path in entries(cache) {
        let mut bytes = fs::read(&path).unwrap();
        bytes[20] ^= 1;
        fs::write(&path, &bytes).unwrap();
        damaged.push((path, bytes));
    }
    assert_eq!(damaged.len(), 2);
    assert_eq!(
        load(Some(cache), RuntimeLimits::default(), &ROGUE).await.unwrap().facts(),
        first.facts()
    );
    assert!(damaged.iter().all(|(path, bytes)| fs::read(path).unwrap() != *bytes));
}

#[tokio::test]
async fn a_cache_that_is_shared_or_unusable_is_left_alone() {
    let cache = tempfile::tempdir().unwrap();
    let shared = cache.path().join("compiled");
    fs::create_dir(&shared).unwrap();
    fs::set_permissions(&shared, fs::Permissions::from_mode(0o777)).unwrap();
    load(Some(cache.path()), RuntimeLimits::default(), &ROGUE).await.unwrap();
    assert!(entries(cache.path()).is_empty());

    let file = cache.path().join("file");
    fs::write(&file, "").unwrap();
    load(Some(&file), RuntimeLimits::default(), &ROGUE).await.unwrap();
}
