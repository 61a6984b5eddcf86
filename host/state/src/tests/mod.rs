//! The stores that have a lock, and can be copied.

#[path = "../../../../tests/e2e/support/postgres.rs"]
#[expect(dead_code, reason = "the end-to-end tests use the rest")]
mod server;
mod suite;

use std::path::Path;
use std::sync::Arc;
use std::thread;

use delonix_model::{Code, Key, Record};

use self::server::Postgres;
use self::suite::{SUITE, file, record};
use super::*;

/// `fresh` gives a state that does not exist yet.
fn check_all(mut fresh: impl FnMut() -> Location) {
    for check in SUITE {
        let state = fresh();
        check(&|stack| locked(&state, stack) as Arc<dyn Store>);
    }
    nothing_is_written_without_the_lock(&fresh());
    the_lock_names_its_holder_and_ends_with_it(&fresh());
    a_stack_is_filled_whole_or_not_at_all(&fresh());
    a_key_keeps_its_namespace(&fresh());
}

fn at(text: &str) -> Location {
    Location::parse(text, Path::new("/")).unwrap()
}

fn locked(state: &Location, stack: &str) -> Arc<dyn Portable> {
    let store = state.open();
    store.lock(stack, LockPurpose::Run).unwrap();
    store.into()
}

#[test]
fn memory_passes_the_suite() {
    for check in SUITE {
        let store = Arc::new(MemoryStore::default());
        check(&|_| store.clone());
    }
}

#[test]
fn sqlite_passes_the_suite() {
    let dir = tempfile::tempdir().unwrap();
    let mut files = (0..).map(|n| dir.path().join(format!("{n}/deep/state.db")));
    check_all(|| Location::File(files.next().unwrap()));
}

#[test]
fn postgres_passes_the_suite() {
    let server = Postgres::start();
    check_all(|| {
        server.sql("DROP SCHEMA IF EXISTS delonix CASCADE");
        at(&server.url())
    });
}

fn a_key_keeps_its_namespace(state: &Location) {
    let key = Key::new("File", Some("ns"), "a");
    locked(state, "ours").write("ours", &[(key.clone(), Some(record("file:a")))]).unwrap();
    assert_eq!(state.open().read("ours").unwrap().records, [(key, record("file:a").into())]);
}

fn nothing_is_written_without_the_lock(state: &Location) {
    let store = state.open();
    for _ in ["before the first lock", "after it"] {
        assert!(store.write("ours", &[file("a", record("file:a"))]).is_err());
        assert!(store.swap(HOST, "key", None, Some("value")).is_err());
        assert_eq!(store.read("ours").unwrap(), Snapshot::default());
        store.lock("ours", LockPurpose::Run).unwrap();
        store.unlock();
    }
}

fn the_lock_names_its_holder_and_ends_with_it(state: &Location) {
    for (purpose, is_pass) in [(LockPurpose::Run, false), (LockPurpose::Pass, true)] {
        let first = state.open();
        first.lock("ours", purpose).unwrap();
        let refusal = state.open().lock("ours", LockPurpose::Run).unwrap_err();
        assert_eq!(refusal.code, Code::Locked);
        assert!(refusal.message.contains(&format!("process {}", std::process::id())));
        assert_eq!(refusal.remedy == Some(delonix_model::Remedy::Wait), is_pass);
    }
}

fn a_stack_is_filled_whole_or_not_at_all(state: &Location) {
    let entry = || StoredEntry { space: "/runs".into(), key: "1".into(), value: "\0".into() };
    let (store, records) = (locked(state, "ours"), [file("a", record("file:a"))]);
    assert!(store.fill("ours", &records, &[entry(), entry()]).is_err());
    assert_eq!(
        (store.read("ours").unwrap().records, store.entries("ours").unwrap()),
        (vec![], vec![])
    );
    store.fill("ours", &records, &[entry()]).unwrap();
    assert_eq!(store.entries("ours").unwrap(), [entry()]);
    assert_eq!(store.entries("theirs").unwrap(), []);
}

#[test]
fn stacks_race_to_make_the_tables_and_only_one_takes_each_id() {
    let server = Postgres::start();
    let (state, stacks) = (at(&server.url()), ["a", "b", "c", "d"]);
    let start = std::sync::Barrier::new(stacks.len());
    let ids = Vec::from_iter((0..20).map(|n| n.to_string()));
    let race = |stack: &str| {
        let store = state.open();
        let answers = ids.iter().enumerate().map(|(round, id)| {
            start.wait();
            if round == 0 {
                store.lock(stack, LockPurpose::Run)?;
                store.write(
                    stack,
                    &[file("own", Record { in_stack: true, ..record("secret:db") })],
                )?;
            }
            store.write(stack, &[file(id, record(id))])
        });
        Vec::from_iter(answers)
    };
    let answers = thread::scope(|scope| {
        let racers = stacks.map(|stack| scope.spawn(move || race(stack)));
        racers.map(|racer| racer.join().unwrap())
    });
    for round in 0..ids.len() {
        let refusals = Vec::from_iter(answers.iter().filter_map(|it| it[round].as_ref().err()));
        assert_eq!(refusals.len(), stacks.len() - 1, "{refusals:?}");
        assert!(refusals.iter().all(|it| it.code == Code::DuplicateId), "{refusals:?}");
    }
}

/// On a runtime of one thread, which each call holds up.
#[tokio::test]
async fn after_a_restart_handles_read_on_through_one_connection_and_a_lock_stays_lost() {
    let mut server = Postgres::start();
    let stores = at(&server.url()).stores();
    let writer = stores.open().unwrap();
    writer.lock("ours", LockPurpose::Run).unwrap();
    writer.set(HOST, "key", Some("before")).unwrap();
    assert!(writer.write("theirs", &[]).is_err());
    let read = || stores.open().unwrap().get(HOST, "key").unwrap().unwrap();
    read();

    server.restart();
    assert!(writer.lost().await.message.starts_with("lost the lock on the stack `ours`"));
    assert!(writer.swap(HOST, "key", Some("before"), Some("after")).is_err());
    let connections = || {
        assert_eq!(read(), "before");
        server.sql("SELECT pid FROM pg_stat_activity WHERE application_name = 'delonix-host'")
    };
    assert_eq!(connections(), connections());
}
