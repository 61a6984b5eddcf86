//! Python and JavaScript Kinds. Each component holds an interpreter and is slow to compile, so
//! there are only four.

use std::os::unix::fs::{PermissionsExt, symlink};
use std::process::Command;

use crate::support::{Project, Run, document, repository};

/// No two builds are alike, so they would only fill the shared cache.
fn with_tools(project: Project) -> Project {
    let tools = Run::of(&mut Command::new(repository().join("scripts/guest-tools"))).exits(0);
    let path = format!("{}:{}", tools.stdout.trim(), std::env::var("PATH").unwrap());
    let cache = project.root.join("cache");
    project.with_variable("PATH", &path).with_variable("DELONIX_CACHE", cache.to_str().unwrap())
}

#[track_caller]
fn passes_its_tests(project: &Project, arguments: &str, cases: usize) {
    let run = project.json(&format!("kind test {arguments}")).exits(0);
    let report = run.value();
    for law in 1..=8 {
        let found = report["laws"].as_array().unwrap().iter().find(|it| it["number"] == law);
        assert_eq!(found.unwrap()["result"], "passed", "law {law} in {}", run.stdout);
    }
    let results = report["cases"].as_array().unwrap().iter();
    assert_eq!(results.filter(|case| case["result"] == "passed").count(), cases, "{}", run.stdout);
}

/// Builds the example where it stands, links and all, and applies it in a scratch project.
fn applied_example(language: &str) -> Project {
    let (project, source) = (with_tools(Project::new()), format!("examples/kinds/{language}"));
    for file in ["example.yaml", "delonix.yaml"] {
        project.write(file, std::fs::read(repository().join(&source).join(file)).unwrap());
    }
    symlink(repository().join(source), project.root.join("source")).unwrap();
    project.run("kind build ../source --out example.wasm").exits(0);
    passes_its_tests(&project, "example.wasm --cases ../source/tests", 5);
    project.run("kind inspect example.wasm").exits(0).says("files").never_says("records");
    project.run("kind add example.wasm").exits(0);
    crate::editors::manifests_fit_the_schema(&project);
    project.converge("");
    project
}

#[test]
fn the_python_example_keeps_its_own_keys_of_a_json_file() {
    let project = applied_example("python");
    let settings = || project.read("out/settings.json").replace([' ', '\n'], "");
    assert_eq!(settings(), r#"{"tabSize":4,"theme":"dark"}"#);

    project.write("out/settings.json", r#"{"theme": {"by": "hand"}, "font": "mono"}"#);
    project.converge("").changes(&["update editor done"]);
    assert_eq!(settings(), r#"{"theme":"dark","font":"mono","tabSize":4}"#);

    project.write("out/deep.json", r#"{"huge": 1e999}"#);
    project.declare(&[document("JsonSettings", "stray", "path: out/deep.json, settings: {a: 1}")]);
    project.run("apply").exits(1).says("ValueError at kind.py:").never_says("DX-5301");
    project.declare(&[document("JsonSettings", "denied", "path: a.json, settings: {a: 1}")]);
    project.run("plan").exits(1).says("DX-3101");

    project.declare(&[]);
    project.run("destroy --yes").exits(0);
    assert_eq!(settings(), r#"{"font":"mono"}"#);
}

#[test]
fn the_javascript_example_keeps_its_own_block_of_a_text_file() {
    let project = applied_example("js");
    let block = "# BEGIN delonix\n10.0.0.2 db\n10.0.0.3 cache\n# END delonix\n";
    assert_eq!(project.read("out/hosts"), block);

    project.write("out/hosts", format!("above\n{}below\n", block.replace("db", "edited")));
    project.converge("").changes(&["update hosts done"]);
    assert_eq!(project.read("out/hosts"), format!("above\n{block}below\n"));

    project.write("out/binary", [0xff]);
    project.declare(&[document("TextBlock", "binary", "path: out/binary, text: a")]);
    project.run("plan").exits(1).says("out/binary is not UTF-8 text");
    project.declare(&[document("TextBlock", "denied", "path: hosts, text: a")]);
    project.run("plan").exits(1).says("DX-3101");

    project.declare(&[]);
    project.run("destroy --yes").exits(0);
    assert_eq!(project.read("out/hosts"), "above\nbelow\n");
}

fn new_kind(language: &str) -> Project {
    let project = Project::new();
    project.run(&format!("kind new login-banner --lang {language} --dir .")).exits(0);
    project
}

fn a_new_kind_works(language: &str) {
    let project = with_tools(new_kind(language));
    project.run("kind build").exits(0);
    passes_its_tests(&project, "login-banner.wasm", 3);
    project.run("kind add login-banner.wasm").exits(0);
    project.configure("grants: { LoginBanner: { files: { write: [out] } } }");
    let banners = "loginBanners: [{name: motd, spec: {path: out/motd, text: héllo}}]";
    project.declare(&[document("Stack", "default", banners)]);
    project.converge("").changes(&["create hello done", "create motd done"]);
    assert_eq!(project.read("out/motd"), "héllo");
}

#[test]
fn a_new_python_kind_builds_passes_and_applies() {
    a_new_kind_works("python");
}

#[test]
fn a_new_javascript_kind_builds_passes_and_applies() {
    a_new_kind_works("js");
}

#[test]
fn a_missing_compiler_comes_with_the_command_that_installs_it() {
    for (language, install) in [("python", "pip install -r"), ("js", "npm install")] {
        let project = new_kind(language).with_variable("PATH", "/nonexistent");
        project.run("kind build").exits(1).says("is not installed").says(install);
    }
}

#[test]
fn a_kinds_own_compiler_comes_before_the_one_on_path() {
    for (language, own) in
        [("python", ".venv/bin/componentize-py"), ("js", "node_modules/.bin/jco")]
    {
        let project = with_tools(new_kind(language));
        project.write(own, "#!/bin/sh\necho its own copy >&2; exit 1");
        std::fs::set_permissions(project.path(own), PermissionsExt::from_mode(0o755)).unwrap();
        project.run("kind build").exits(1).says("its own copy");
    }
}

#[test]
fn a_syntax_error_is_shown_with_its_file() {
    for (language, source) in [("python", "kind.py"), ("js", "kind.js")] {
        let project = with_tools(new_kind(language));
        project.write(source, "this is not (code");
        project.run("kind build").exits(1).says(source).never_says("Stack backtrace");
    }
}
