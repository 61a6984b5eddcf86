//! What every store must do.

use delonix_plan::Code;

use super::*;

/// Opens the same state any number of times.
fn place() -> impl Fn() -> Box<dyn Store> {
    let dir = tempfile::tempdir().unwrap();
    move || Box::new(Sqlite::new(dir.path().join("deep/state.db")))
}

fn record(id: &str) -> Record {
    Record { id: Some(id.into()), scope: "here".into(), ..Record::default() }
}

#[test]
fn a_stack_reads_its_own_records_and_the_claims_of_others() {
    let open = place();
    let (key, gone) = (Key::new("File", Some("ns"), "a"), Key::new("File", None, "b"));
    let store = open();
    store.lock("ours", Tenure::Run).unwrap();
    store
        .write(
            "ours",
            &[(key.clone(), Some(record("file:a"))), (gone.clone(), Some(record("file:b")))],
        )
        .unwrap();
    store.write("ours", &[(gone, None)]).unwrap();
    store.write("theirs", &[(key.clone(), Some(record("file:c")))]).unwrap();

    let claim = Claim { stack: "theirs".into(), scope: "here".into(), id: "file:c".into() };
    let expected = Snapshot { records: vec![(key, record("file:a"))], claims: vec![claim] };
    assert_eq!(open().read("ours").unwrap(), expected);
}

#[test]
fn nothing_is_written_without_the_lock() {
    let store = place()();
    assert_eq!(store.read("ours").unwrap(), Snapshot::default());
    assert!(store.write("ours", &[(Key::new("File", None, "a"), None)]).is_err());
    assert!(store.swap(HOST, "key", None, Some("value")).is_err());
}

#[test]
fn the_lock_names_its_holder_and_ends_with_it() {
    let open = place();
    let first = open();
    first.lock("ours", Tenure::Run).unwrap();
    let refusal = open().lock("ours", Tenure::Run).unwrap_err();
    assert_eq!(refusal.code, Code::Locked);
    assert!(refusal.message.contains(&format!("process {}", std::process::id())));
    drop(first);
    open().lock("ours", Tenure::Run).unwrap();
}

#[test]
fn entries_are_swapped_only_from_the_expected_value_and_listed_by_prefix() {
    let open = place();
    let store = open();
    store.lock("ours", Tenure::Run).unwrap();
    let space = Space { stack: "ours", name: "Volume" };
    for key in ["a%", "a%/2", "a%/1", "ab"] {
        assert!(store.swap(space, key, None, Some("1")).unwrap());
    }
    assert!(!store.swap(space, "ab", None, Some("2")).unwrap());
    assert!(store.swap(space, "a%", Some("1"), None).unwrap());

    let keys: Vec<_> = store.list(space, "a%").unwrap().into_iter().map(|(key, _)| key).collect();
    assert_eq!(keys, ["a%/1", "a%/2"]);
    assert_eq!(store.get(space, "ab").unwrap().as_deref(), Some("1"));
    assert_eq!(store.get(Space { name: "File", ..space }, "ab").unwrap(), None);
}
