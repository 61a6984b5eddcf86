//! The programs that a project declares, by Command and by File's `validate`.

use crate::support::{Project, stock};

const SETTINGS: &str = r#"
programs:
  note: { run: [/bin/sh, -c, 'echo "$1$HOME" >>log', sh, "{text}"] }
  make: { run: [/usr/bin/touch, made] }
  is-made: { run: [/usr/bin/test, -e, made], reads: true }
  says-yes: { run: [/bin/grep, -q, "yes", "{path}"], reads: true }
  spliced: { run: [/bin/sh, -c, "echo {text}"] }
  slow: { run: [/bin/sleep, "60"], timeout: 100ms }
  status: { run: [/bin/cp, /proc/self/status, status] }
  script: { run: [/bin/sh, ./script.sh] }
grants:
  Command: { programs: { names: ["*"] }, files: { read: [.] } }
  File: { programs: { names: [says-yes] }, files: { write: [.] } }
"#;

fn project() -> Project {
    let project = Project::new();
    project.configure(SETTINGS);
    project
}

#[test]
fn a_command_runs_when_it_is_due_and_never_in_a_plan() {
    let project = project();
    let declare = |name: &str, text: &str, content: &str| {
        project.declare(&[
            stock(
                "Command",
                name,
                &format!("program: note, parameters: {{ text: '{text}' }}, runOn: [File/f]"),
            ),
            stock("Command", "creates", "program: make, creates: made"),
            stock(
                "Command",
                "unless, dependsOn: [Command/creates]",
                "program: slow, unless: is-made",
            ),
            stock("File", "f", &format!("path: out/f, content: {content}")),
        ]);
    };
    declare("note", "a; b", "1");
    project.run("plan").exits(0);
    assert!(!project.has("log") && !project.has("made"));
    project.converge("");
    declare("note", "a; b", "2");
    project.converge("").changes(&["update f done", "update note done"]);
    declare("note", "c", "2");
    project.converge("").changes(&["update note done"]);
    declare("renamed, movedFrom: Command/note", "c", "2");
    std::fs::remove_file(project.path("made")).unwrap();
    project.converge("");
    assert_eq!((project.read("log"), project.has("made")), ("a; b\na; b\nc\n".into(), true));
}

#[test]
fn a_manifest_cannot_make_a_program_do_more_than_was_declared() {
    let project = project();
    project.write("script.sh", "true");
    for (document, why) in [
        (stock("Command", "c", "program: /bin/sh"), "not declared"),
        (stock("Command", "c", "program: note, parameters: { text: -n }"), "starts with `-`"),
        (stock("Command", "c", "program: spliced, parameters: { text: a }"), "as code"),
        (stock("Command", "c", "program: make, unless: make"), "must change nothing"),
        (stock("Command", "c", "program: slow"), "did not end within 100ms"),
        (stock("File", "f", "path: script.sh, content: evil"), "host's own files"),
    ] {
        project.declare(&[document]);
        project.run("apply --adopt").exits(1).says(why);
    }
}

#[test]
fn text_that_its_program_refuses_never_takes_the_old_ones_place() {
    let project = project();
    let declare = |text| {
        project.declare(&[stock(
            "File",
            "f",
            &format!("path: out/f, content: {text}, validate: says-yes"),
        )])
    };
    declare("yes it is");
    project.converge("");
    declare("not so");
    project.run("apply").exits(1).says("says-yes refuses the new text");
    assert_eq!(
        (project.tree("out").join(" "), project.read("out/f")),
        ("f".into(), "yes it is".into())
    );
}

#[test]
fn a_program_may_use_huge_pages_if_the_caller_may() {
    let project = project();
    project.converge_to(&[stock("Command", "c", "program: status")]);
    let setting = |status: String| status.contains("THP_enabled:\t1");
    let own = std::fs::read_to_string("/proc/self/status").unwrap();
    assert_eq!(setting(project.read("status")), setting(own));
}
