//! The host's own files, damaged: the state, its key and the compile cache.

use std::fs;

use super::campaign::Step::{Create, Update};
use super::tracer::wrapped;
use super::{STATE, files};
use crate::support::{Project, Run, file};

const PAGE: usize = 4096;
const LOG: &str = ".delonix/state.db-wal";
const KEY: &str = ".delonix/state.key";

/// Applied, with changes waiting.
fn behind() -> Project {
    let project = files::project();
    project.converge_to(&files::site(Create));
    project.declare(&files::site(Update));
    project
}

/// No command changes anything, and those that would are refused.
#[track_caller]
fn refuses(project: &Project, code: i32, complaint: &str) {
    let kept = || [STATE, LOG, KEY].map(|it| fs::read(project.path(it)).unwrap_or_default());
    let before = (files::look(&project.dir), kept());
    for command in ["apply", "destroy --yes"] {
        project.run(command).exits(code).says(complaint);
    }
    // It may have no need of what is damaged, but must not take a resource for new or a stranger's.
    project.run("plan").never_says("create ").never_says("adopt ").never_says("panicked");
    assert!((files::look(&project.dir), kept()) == before, "something has changed");
}

#[test]
fn a_state_that_is_cut_short_or_has_a_bad_page_is_refused_and_left_as_it_is() {
    let project = behind();
    // Harm to a page that is free does none.
    project.state().execute_batch("VACUUM").unwrap();
    let good = fs::read(project.path(STATE)).unwrap();
    for length in [1, 50, 100, PAGE, good.len() - PAGE, good.len() - 512, good.len() - 1] {
        println!("cut to {length}");
        project.write(STATE, &good[..length]);
        refuses(&project, 1, "DX-6401");
    }
    // A page fills from its end, so that is in use.
    for end in (PAGE..=good.len()).step_by(PAGE) {
        for (length, byte) in [(PAGE, 0), (PAGE, 0xa5), (PAGE * 3 / 4, 0)] {
            println!("{length} bytes of {byte} before {end}");
            let mut bad = good.clone();
            bad[end - length..end].fill(byte);
            project.write(STATE, bad);
            refuses(&project, 1, "DX-6401");
        }
    }
    project.write(STATE, good);
    project.converge("");
}

#[test]
fn a_refused_state_keeps_the_log_that_a_crash_left() {
    for (change, code) in [
        ("PRAGMA user_version = 99", "DX-6402"),
        ("UPDATE resources SET record = 'nonsense' WHERE key = 'File/note'", "DX-6401"),
    ] {
        let project = behind();
        let state = project.state();
        state.execute_batch(change).unwrap();
        let crashed = [STATE, LOG].map(|name| (name, fs::read(project.path(name)).unwrap()));
        drop(state);
        crashed.into_iter().for_each(|(name, bytes)| project.write(name, bytes));
        refuses(&project, 1, code);
    }
}

#[test]
fn a_damaged_or_lost_key_is_refused_and_made_anew_only_if_nothing_was_sealed_with_it() {
    let project = behind();
    let good = project.read(KEY);
    let zeros = "\0".repeat(good.len());
    for (bad, complaint) in
        [("", "is empty"), (&zeros, "is empty"), (&good[..40], "is sealed with")]
    {
        project.write(KEY, bad);
        refuses(&project, 3, complaint);
    }
    fs::remove_file(project.path(KEY)).unwrap();
    refuses(&project, 3, "there is no key");
    project.write(KEY, &good);
    project.converge("");

    // As a loss of power leaves it, while it is first written.
    let project = files::project();
    project.declare(&files::site(Create));
    project.write(KEY, &zeros);
    project.converge("");
    assert_eq!(
        (hex::decode(project.read(KEY).trim()).unwrap().len(), project.mode(KEY)),
        (32, 0o600)
    );
}

#[test]
fn only_a_long_run_waits_for_a_stock_kind_to_be_optimised() {
    let project = Project::new().with_variable("DELONIX_CACHE", "../cache");
    let code = || {
        let names = project.tree("../cache/compiled").into_iter();
        let parts = names.map(|it| it.rsplit('.').next().unwrap().to_owned());
        Vec::from_iter(parts.filter(|it| it != "facts"))
    };
    let files = Vec::from_iter((0..100).map(|n| file(&format!("f{n}"), &n.to_string(), "1")));
    project.converge_to(&files[..1]);
    let written = project.sh("stat -c %y ../cache/compiled/*");
    project.converge_to(&files[..2]);
    assert_eq!(code(), ["baseline"]);
    assert_eq!(project.sh("stat -c %y ../cache/compiled/*"), written);

    project.converge_to(&files);
    assert_eq!(code(), ["baseline", "code"]);
    project.sh("rm ../cache/compiled/*.baseline");
    project.converge("");
    assert_eq!(code(), ["code"]);
}

#[test]
fn a_compile_cache_that_is_half_written_or_damaged_is_mended() {
    let project = Project::with(&[file("a", "a", "1")]);
    let cache = project.root.join("cache");
    let project = project.with_variable("DELONIX_CACHE", cache.to_str().unwrap());
    let entries = || {
        let paths = project.tree("../cache/compiled").into_iter();
        let paths = paths.map(|name| format!("../cache/compiled/{name}"));
        Vec::from_iter(paths.map(|path| (fs::read(project.path(&path)).unwrap(), path)))
    };
    project.converge("");
    let good = entries();

    // The kernel kills a process that writes past this size.
    fs::remove_dir_all(&cache).unwrap();
    Run::of(&mut wrapped(&project, &["prlimit", "--fsize=50000", "--core=0"], "plan"));
    assert!(entries().iter().any(|(bytes, _)| bytes.len() == 50_000));
    project.converge("");
    assert!(entries() == good, "{:?}", project.tree("../cache"));

    for (bytes, path) in good.iter().filter(|(bytes, _)| !bytes.is_empty()) {
        let mut bad = bytes.clone();
        bad[bytes.len() / 2] ^= 1;
        project.write(path, bad);
    }
    project.converge_to(&[file("a", "a", "2")]).changes(&["update a done"]);
    assert!(entries() == good, "{:?}", project.tree("../cache"));
}
