use std::fs;

use serde_json::json;

use crate::support::{Project, authored, guests};

/// Tests share a target directory, so each builds a Kind of another name.
fn author() -> Project {
    Project::new().with_variable("CARGO_TARGET_DIR", authored().to_str().unwrap())
}

#[test]
fn a_new_kind_builds_small_and_applies_once_it_has_the_grant_that_add_prints() {
    let project = author();
    project.write("Cargo.toml", "[workspace]\nmembers = []\n");
    project.run("kind new status-check").exits(0).says("StatusCheck");
    assert_eq!(project.tree("status-check/src"), ["lib.rs"]);
    assert!(project.read("status-check/src/lib.rs").lines().count() < 60);

    let built = project.json("kind build status-check").exits(0).value();
    let size = project.path("status-check/status-check.wasm").metadata().unwrap().len();
    assert!(size < 300_000, "{size}");
    assert_eq!((&built["kind"], &built["size"]), (&json!("StatusCheck"), &json!(size)));
    assert!(!project.has("status-check/target"));

    let added = project.run("-C status-check kind add status-check.wasm").exits(0);
    let added = added.says(built["digest"].as_str().unwrap());
    assert!(!project.has("status-check/delonix.yaml"));
    project.run("-C status-check plan").exits(1).says("may not write out/hello.txt");
    project.write("status-check/delonix.yaml", added.stdout.split_once("\n\n").unwrap().1);
    project.converge("-C status-check").changes(&["create hello done"]);
    assert_eq!(project.read("status-check/out/hello.txt"), "hello");
}

#[test]
fn a_build_that_fails_or_does_not_load_leaves_the_last_component() {
    let project = author();
    project.run("kind new Result --dir .").exits(0);
    project.run("kind build --out dist/it.wasm").exits(0).says("dist/it.wasm");
    let (source, good) =
        (project.read("src/lib.rs"), fs::read(project.path("dist/it.wasm")).unwrap());
    for (from, to, cause) in [
        ("change.applied()", "change.aplied()", "src/lib.rs:"),
        ("example.org/v1", "v1", "is not GROUP/VERSION"),
    ] {
        project.write("src/lib.rs", source.replace(from, to));
        project.run("kind build --out dist/it.wasm").exits(1).says(cause);
        assert!(fs::read(project.path("dist/it.wasm")).unwrap() == good);
    }
    assert_eq!(project.tree("dist"), ["it.wasm"]);
}

#[test]
fn a_build_with_no_source_or_no_toolchain_says_what_to_do() {
    let project = Project::new();
    project.run("kind build").exits(1).says("kind new");
    project.run("kind new banner").exits(0);
    let project = project.with_variable("PATH", "/nonexistent").with_variable("RUSTC", "rustc");
    project.run("kind build banner").exits(1).says("rustup target add wasm32-unknown-unknown");
}

#[test]
fn new_writes_nothing_for_a_bad_name_a_stock_name_or_a_directory_in_use() {
    let project = Project::new();
    project.write("banner/notes.txt", "mine");
    project.run("kind new banner").exits(1).says("banner is not empty");
    project.run("kind new 9lives").exits(1).says("cannot name a Kind");
    project.run("kind new share-volume").exits(1).says("the stock Kind ShareVolume");
    project.run("kind new files").exits(1).says("the stock Kind File");
    assert_eq!(project.tree(""), ["banner", "banner/notes.txt"]);
}

#[test]
fn every_language_gets_the_contract_and_no_placeholder() {
    let project = Project::new();
    for (lang, wit) in [("rust", ".sdk/wit"), ("python", "wit"), ("js", "wit")] {
        project.run(&format!("kind new StatusCheck --lang {lang} --dir {lang}")).exits(0);
        for file in ["README.md", ".gitignore", "tests/cases.yaml", &format!("{wit}/worlds.wit")] {
            assert!(project.has(&format!("{lang}/{file}")), "{lang} lacks {file}");
        }
    }
    for file in project
        .tree("")
        .iter()
        .filter(|file| project.path(file).is_file() && !file.contains(".sdk/src"))
    {
        let is_left = |name| project.read(file).contains(&format!("{{{{{name}}}}}"));
        assert!(!["Kind", "plural", "name"].into_iter().any(is_left), "{file}");
    }
}

#[test]
fn inspect_shows_fields_imports_and_the_grant_even_when_kinds_is_broken() {
    let project = Project::new();
    let sugar = project.json("kind inspect sharevolumes").exits(0).value();
    assert_eq!(sugar["grant"], json!({ "lowersTo": ["Volume"] }));
    project.run("kind inspect Fille").exits(1).says("did you mean `File`?");

    project.write("kinds/broken.wasm", "");
    project.write("b.wasm", guests::component("tests/kinds/banner"));
    project
        .run("kind inspect b.wasm")
        .exits(0)
        .says("required, hot")
        .says("grants:\n  Banner:\n    files:");
    let shown = project.json("kind inspect b.wasm").exits(0).value();
    assert_eq!(shown["capabilities"], json!(["context", "files"]));
    assert_eq!(
        shown["fields"][0],
        json!({ "name": "path", "type": "string", "marks": ["required"], "description": "Where the text is kept." })
    );
}

fn with_added_banner() -> Project {
    let project = Project::new();
    project.write("vendor/b.wasm", guests::component("tests/kinds/banner"));
    project.run("kind add vendor/b.wasm").exits(0);
    project
}

#[test]
fn add_alone_restores_what_is_missing_or_changed_but_not_from_a_changed_source() {
    let project = with_added_banner();
    project.run("kind add").exits(0).says("Kept Banner");
    fs::remove_dir_all(project.path("kinds")).unwrap();
    project.run("api-resources").exits(1).says("kinds/banner.wasm is missing");
    project.run("kind add").exits(0).says("Restored Banner");
    project.write("kinds/banner.wasm", "damaged");
    project.run("kind add").exits(0).says("Restored Banner");
    project.run("api-resources").exits(0).says("kinds/banner.wasm");

    project.write("kinds/banner.wasm", "damaged");
    project.write("vendor/b.wasm", guests::stock("file"));
    project.run("kind add").exits(1).says("vendor/b.wasm differs from delonix.lock");
    assert_eq!(project.read("kinds/banner.wasm"), "damaged");
}

#[test]
fn add_works_beside_a_broken_kind_and_pins_a_file_of_kinds_where_it_lies() {
    let project = Project::new();
    project.write("kinds/broken.wasm", "");
    project.write("kinds/mine.wasm", guests::component("tests/kinds/banner"));
    project.run("kind add kinds/mine.wasm").exits(0).says("kinds/broken.wasm: is empty");
    assert_eq!(project.tree("kinds"), ["broken.wasm", "mine.wasm"]);
    assert!(project.read("delonix.lock").contains("file: mine.wasm"));
}

#[test]
fn add_never_overwrites_another_kind() {
    let project = Project::new();
    project.write("kinds/banner.wasm", guests::component("tests/kinds/rogue"));
    project.write("b.wasm", guests::component("tests/kinds/banner"));
    project.run("kind add b.wasm").exits(1).says("kinds/banner.wasm, which is the Kind Rogue");
}

#[test]
fn a_new_version_that_imports_more_says_so() {
    let project = author();
    project.run("kind new greeter --dir .").exits(0);
    project.run("kind build").exits(0);
    project.run("kind add greeter.wasm").exits(0).never_says("imports more");

    let source = project.read("src/lib.rs");
    project.write(
        "src/lib.rs",
        source.replace("files::write(", "records::get(\"a\")?;\nfiles::write("),
    );
    project.write("Cargo.toml", project.read("Cargo.toml").replace("0.1.0", "0.2.0"));
    project.run("kind build").exits(0);
    let added = project.run("kind add greeter.wasm").exits(0);
    added.says("Greeter 0.2.0").says("replaces 0.1.0").says("imports more than the last: records.");
    project.run("kind add greeter.wasm").exits(0).never_says("imports more");
}

#[test]
fn a_lock_that_is_newer_or_damaged_is_refused_untouched() {
    let project = with_added_banner();
    let lock = project.read("delonix.lock");
    for (bad, cause) in [
        (lock.replace("format: 1", "format: 2"), "format 2, which is newer"),
        (lock.replace("file: banner", "file: ../banner"), "directly in kinds/"),
        (lock.replace("sha256:", "md5:"), "not sha256"),
        (String::new(), "it is empty"),
    ] {
        project.write("delonix.lock", &bad);
        for command in ["api-resources", "kind add", "kind add vendor/b.wasm"] {
            project.run(command).exits(1).says("delonix.lock").says(cause);
        }
        assert_eq!(project.read("delonix.lock"), bad);
    }
}
