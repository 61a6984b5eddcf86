use serde_json::Value;

use crate::support::variants::variant;
use crate::support::{Project, Run, repository};

/// Law 10 is tried against the Kind with no mistake.
const TEST: &str = "kind test note.wasm --upgrade-from old.wasm";

fn holding(name: &str) -> Project {
    let project = Project::new();
    project.write("old.wasm", variant("lawless", "lawful"));
    project.write("note.wasm", variant("lawless", name));
    project
}

fn laws(run: &Run, result: &str) -> Vec<u64> {
    let report = run.value();
    let laws = report["laws"].as_array().unwrap().iter().filter(|law| law["result"] == result);
    laws.map(|law| law["number"].as_u64().unwrap()).collect()
}

/// The first of `broken` is the law that the mistake is meant for.
#[track_caller]
fn catches(name: &str, broken: &[u64], message: &str, call: Option<&str>) {
    let project = holding(name);
    let run = project.json(TEST).exits(1);
    assert_eq!(laws(&run, "failed"), broken, "{}", run.stdout);

    let law = &run.value()["laws"][broken[0] as usize - 1];
    let text = |value: &Value| value.as_str().unwrap().to_owned();
    assert!(text(&law["message"]).contains(message), "{law:#}");
    let repeat = text(&law["repeat"]);
    assert_eq!(repeat, format!("delonix-host {TEST} --law {}", broken[0]));

    let again = project.run(repeat.strip_prefix("delonix-host ").unwrap()).exits(1);
    let again = again.says(&text(&law["title"])).says(message).says(&repeat);
    if let Some(call) = call {
        assert!(law["calls"].to_string().contains(call), "{law:#}");
        again.says(call);
    }
}

macro_rules! mistakes {
    ($($name:ident: $broken:expr, $message:literal, $call:expr;)*) => {
        mod caught {$(
            #[test]
            fn $name() {
                super::catches(stringify!($name), &$broken, $message, $call);
            }
        )*}
    };
}

mistakes! {
    undeclared_output: [1], "the output `length`", Some("files.write");
    placeholder_reason: [1], "does not say why", None;
    copied_reason: [1], "the same reason", None;
    reads_the_clock: [2], "asked twice", None;
    // Its normal form is not the old version's either.
    normalises_twice: [2, 10], "its own output", None;
    never_settles: [3], "the plan is not empty", Some("files.write");
    ignores_updates: [4], "changing `text`", Some("files.read");
    tidies_while_looking: [5], "a write was tried", Some("files.remove");
    forgets_its_backup: [6], "monday.bak", Some("files.remove");
    // A stop just after a removal leads to a second one as well.
    removes_only_once: [6, 7], "a second `remove`", Some("files.stat");
    strands_a_draft: [7], "left over or made twice: monday.", Some("files.copy");
    registers_twice: [7], "left over or made twice: the record", Some("records.swap");
    swallows_errors: [8], "`actual` said that the resource is absent", Some("files.read");
    logs_its_spec: [9], "writing", None;
    quotes_its_spec: [9], "cannot write", Some("files.write");
    changes_its_ids: [10], "its id was note:monday", Some("files.read");
}

#[test]
fn the_kind_with_no_mistake_passes_all_ten() {
    let run = holding("lawful").json(TEST).exits(0);
    assert_eq!(laws(&run, "passed"), Vec::from_iter(1..=10), "{}", run.stdout);
}

#[test]
fn a_law_that_could_not_run_is_skipped_and_not_passed() {
    assert_eq!(laws(&holding("lawful").json("kind test note.wasm").exits(0), "skipped"), [10]);
    assert_eq!(laws(&holding("never_settles").json(TEST), "passed"), [1, 2]);
}

#[test]
fn every_stock_kind_keeps_the_laws() {
    let folders = repository().join("kinds").read_dir().unwrap();
    let folders: Vec<_> = folders.map(|entry| entry.unwrap().file_name()).collect();
    assert!(!folders.is_empty());
    for folder in folders {
        let kind = folder.to_str().unwrap().replace('-', "");
        let run = Project::new().json(&format!("kind test {kind}")).exits(0);
        assert!(laws(&run, "failed").is_empty(), "{}", run.stdout);
        assert!(laws(&run, "passed").starts_with(&[1, 2, 3]), "{}", run.stdout);
    }
}
