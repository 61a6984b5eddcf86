//! What every store must do. The operator's tests include this file, so it stands alone.

use std::sync::Arc;

use delonix_model::{Key, Record};
use serde_json::json;

use super::{Claim, Snapshot, Space, Store};

/// Gives a store that may write the stack of that name.
pub type Open<'a> = &'a dyn Fn(&str) -> Arc<dyn Store>;

/// Each check gets an empty state. It uses the stacks `ours` and `theirs`, and the Files `a` and `b`.
pub const SUITE: [fn(Open); 3] = [
    a_stack_reads_its_own_records_and_the_claims_of_others,
    entries_are_swapped_only_from_the_expected_value_and_listed_by_prefix,
    any_text_comes_back_as_it_was,
];

pub fn record(id: &str) -> Record {
    Record { id: Some(id.into()), scope: "here".into(), ..Record::default() }
}

pub fn file(name: &str, record: Record) -> (Key, Option<Record>) {
    (Key::new("File", None, name), Some(record))
}

fn a_stack_reads_its_own_records_and_the_claims_of_others(open: Open) {
    let (store, gone) = (open("ours"), Key::new("File", None, "b"));
    store.write("ours", &[file("a", record("file:old")), file("b", record("file:a"))]).unwrap();
    store.write("ours", &[file("a", record("file:a")), (gone, None)]).unwrap();
    drop(store);
    open("theirs").write("theirs", &[file("a", record("file:c"))]).unwrap();

    let records = vec![(Key::new("File", None, "a"), record("file:a"))];
    let claims = vec![Claim { stack: "theirs".into(), scope: "here".into(), id: "file:c".into() }];
    let records = records.into_iter().map(|(key, it)| (key, it.into())).collect();
    assert_eq!(open("ours").read("ours").unwrap(), Snapshot { records, claims });
}

fn entries_are_swapped_only_from_the_expected_value_and_listed_by_prefix(open: Open) {
    let store = open("ours");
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

fn any_text_comes_back_as_it_was(open: Open) {
    // Too long for an index, even when compressed.
    let noise = (0..2000u64).map(|n| format!("{:x}", n.wrapping_mul(0x9e37_79b9_7f4a_7c15)));
    let text = format!("a\0'\\x00\u{1f41f}{}", String::from_iter(noise));
    let (store, space) = (open("ours"), Space { stack: "ours", name: "Volume" });
    let outputs = json!({ "text": text }).as_object().unwrap().clone();
    let record = Record { outputs: outputs.into(), ..record(&text) };
    store.write("ours", &[file("a", record.clone())]).unwrap();
    store.set(space, &text, Some(&text)).unwrap();

    assert_eq!(*store.read("ours").unwrap().records[0].1, record);
    assert_eq!(store.list(space, "a\0").unwrap(), [(text.clone(), text)]);
}
