//! The author's cases, and the reports of `kind test`.

use crate::support::Project;

const PASSING: &str = r#"
tests:
  - name: an edited file is put right
    spec: { path: motd, content: hello }
    given: { applied: { path: motd, content: hello }, files: { motd: defaced } }
    action: provision
    assert: { provision: success, actual-state: PRESENT, plan: noop, files: { motd: hello } }
  - name: drift is seen
    spec: { path: motd, content: hello }
    given: { files: { motd: other } }
    action: actual-state
    assert: { actual-state: DRIFTED }
  - name: what is there is removed
    spec: { path: motd, content: hello }
    given: { files: { motd: hello } }
    action: deprovision
    assert: { deprovision: success, actual-state: ABSENT, files: { motd: null } }
  - name: a path is needed
    action: validate
    assert: { error-matches: "path.* is required" }
"#;

#[test]
fn cases_pass_or_fail_by_what_they_assert() {
    let project = Project::new();
    let wrong = [
        ("PRESENT", "ABSENT"),
        ("DRIFTED", "PRESENT"),
        ("motd: null", "motd: hello"),
        ("required", "fine"),
    ];
    let failing =
        wrong.iter().fold(PASSING.to_owned(), |text, (right, wrong)| text.replace(right, wrong));
    for (text, code, result) in [(PASSING, 0, "passed"), (&failing, 1, "failed")] {
        project.write("cases/file.yaml", text);
        let report = project.json("kind test File --cases cases").exits(code).value();
        let results: Vec<_> =
            report["cases"].as_array().unwrap().iter().map(|it| &it["result"]).collect();
        assert_eq!(results, [result; 4]);
    }
}

#[test]
fn a_failure_shows_its_calls_and_how_to_repeat_it_also_in_junit() {
    let project = Project::new();
    let case = "{ name: <a&b>, spec: { path: a, content: x }, action: provision, assert: { files: { a: y } } }";
    project.write("cases.yaml", format!("tests: [{case}]"));
    let run = project
        .run("kind test File --cases cases.yaml --case <a&b> --law 10 --junit out.xml")
        .exits(1);
    run.says("converge: files.write a").says("kind test File --cases cases.yaml --case '<a&b>'");
    let xml = project.read("out.xml");
    assert!(
        xml.contains("case: &lt;a&amp;b&gt;")
            && xml.contains("<failure")
            && xml.contains("<skipped"),
        "{xml}"
    );
}

#[test]
fn a_mistake_in_a_case_names_its_line() {
    let project = Project::new();
    project.write(
        "cases.yaml",
        "tests:\n  - name: a\n    action: provision\n    assert: { provison: success }\n",
    );
    project
        .run("kind test File --cases cases.yaml")
        .exits(1)
        .says("cases.yaml:4:")
        .says("did you mean `provision`");
}

#[test]
fn nothing_of_the_authors_machine_is_touched_whatever_the_path() {
    let project = Project::new();
    project.write("precious", "mine");
    let path = project.path("precious").display().to_string();
    let assert = format!("{{ files: {{ {path}: x }} }}");
    let case = format!(
        "{{ name: a, spec: {{ path: {path}, content: x }}, action: provision, assert: {assert} }}"
    );
    project.write("cases.yaml", format!("tests: [{case}]"));
    let before = project.tree("..");
    project.run("kind test File --cases cases.yaml --case a").exits(0);
    assert_eq!((project.read("precious").as_str(), project.tree("..")), ("mine", before));
}
