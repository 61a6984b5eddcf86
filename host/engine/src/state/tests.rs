//! What every store must do.

#[path = "../../../../tests/e2e/support/postgres.rs"]
#[expect(dead_code, reason = "the end-to-end tests use the rest")]
mod server;

use std::thread;

use serde_json::json;

use self::server::Postgres;
use super::*;

/// Each check gets a state that does not exist yet.
const SUITE: [fn(&Location); 6] = [
    a_stack_reads_its_own_records_and_the_claims_of_others,
    nothing_is_written_without_the_lock,
    the_lock_names_its_holder_and_ends_with_it,
    entries_are_swapped_only_from_the_expected_value_and_listed_by_prefix,
    any_text_comes_back_as_it_was,
    a_stack_is_filled_whole_or_not_at_all,
];

fn at(text: &str) -> Location {
    Location::parse(text, Path::new("/")).unwrap()
}

fn locked(state: &Location, stack: &str) -> Box<dyn Portable> {
    let store = state.open();
    store.lock(stack, Tenure::Run).unwrap();
    store
}

fn record(id: &str) -> Record {
    Record { id: Some(id.into()), scope: "here".into(), ..Record::default() }
}

fn file(name: &str, record: Record) -> (Key, Option<Record>) {
    (Key::new("File", None, name), Some(record))
}

#[test]
fn sqlite_passes_the_suite() {
    for check in SUITE {
        let dir = tempfile::tempdir().unwrap();
        check(&Location::File(dir.path().join("deep/state.db")));
    }
}

#[test]
fn postgres_passes_the_suite() {
    let server = Postgres::start();
    for check in SUITE {
        check(&at(&server.url()));
        server.sql("DROP SCHEMA IF EXISTS delonix CASCADE");
    }
}

fn a_stack_reads_its_own_records_and_the_claims_of_others(state: &Location) {
    let (key, gone) = (Key::new("File", Some("ns"), "a"), Key::new("File", None, "b"));
    let store = locked(state, "ours");
    store
        .write("ours", &[(key.clone(), Some(record("file:old"))), file("b", record("file:a"))])
        .unwrap();
    store.write("ours", &[(key.clone(), Some(record("file:a"))), (gone, None)]).unwrap();
    drop(store);
    locked(state, "theirs").write("theirs", &[(key.clone(), Some(record("file:c")))]).unwrap();

    let claim = Claim { stack: "theirs".into(), scope: "here".into(), id: "file:c".into() };
    let expected = Snapshot { records: vec![(key, record("file:a"))], claims: vec![claim] };
    assert_eq!(state.open().read("ours").unwrap(), expected);
}

fn nothing_is_written_without_the_lock(state: &Location) {
    let store = state.open();
    for _ in ["before the first lock", "after it"] {
        assert!(store.write("ours", &[file("a", record("file:a"))]).is_err());
        assert!(store.swap(HOST, "key", None, Some("value")).is_err());
        assert_eq!(store.read("ours").unwrap(), Snapshot::default());
        store.lock("ours", Tenure::Run).unwrap();
        store.unlock();
    }
}

fn the_lock_names_its_holder_and_ends_with_it(state: &Location) {
    for (tenure, is_pass) in [(Tenure::Run, false), (Tenure::Pass, true)] {
        let first = state.open();
        first.lock("ours", tenure).unwrap();
        let refusal = state.open().lock("ours", Tenure::Run).unwrap_err();
        assert_eq!(refusal.code, Code::Locked);
        assert!(refusal.message.contains(&format!("process {}", std::process::id())));
        assert_eq!(refusal.message.ends_with("`watch`"), is_pass);
    }
}

fn entries_are_swapped_only_from_the_expected_value_and_listed_by_prefix(state: &Location) {
    let store = locked(state, "ours");
    let space = Space { stack: "ours", name: "Volume" };
    for key in ["a%", "a%/b", "a%/C", "a%/1", "ab"] {
        assert!(store.swap(space, key, None, Some("1")).unwrap());
    }
    for (expected, value) in
        [(None, Some("2")), (None, None), (Some("0"), Some("2")), (Some("0"), None)]
    {
        assert!(!store.swap(space, "ab", expected, value).unwrap());
    }
    assert!(store.swap(space, "a%", Some("1"), None).unwrap());
    assert!(store.swap(space, "ab", Some("1"), Some("3")).unwrap());

    let keys: Vec<_> = store.list(space, "a%").unwrap().into_iter().map(|(key, _)| key).collect();
    assert_eq!(keys, ["a%/1", "a%/C", "a%/b"]);
    assert_eq!(store.get(space, "ab").unwrap().as_deref(), Some("3"));
    assert_eq!(store.get(Space { name: "File", ..space }, "ab").unwrap(), None);
}

fn any_text_comes_back_as_it_was(state: &Location) {
    // Too long for an index, even when compressed.
    let noise = (0..2000u64).map(|n| format!("{:x}", n.wrapping_mul(0x9e37_79b9_7f4a_7c15)));
    let text = format!("a\0'\\x00\u{1f41f}{}", String::from_iter(noise));
    let (store, space) = (locked(state, "ours"), Space { stack: "ours", name: "Volume" });
    let outputs = json!({ "text": text }).as_object().unwrap().clone();
    let record = Record { outputs: outputs.into(), ..record(&text) };
    store.write("ours", &[file("a", record.clone())]).unwrap();
    store.set(space, &text, Some(&text)).unwrap();

    assert_eq!(store.read("ours").unwrap().records[0].1, record);
    assert_eq!(store.list(space, "a\0").unwrap(), [(text.clone(), text)]);
}

fn a_stack_is_filled_whole_or_not_at_all(state: &Location) {
    let entry = || Entry { space: "/runs".into(), key: "1".into(), value: "\0".into() };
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
                store.lock(stack, Tenure::Run)?;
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
    writer.lock("ours", Tenure::Run).unwrap();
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
