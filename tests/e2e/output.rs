//! What reaches a terminal or a pipe.

use std::fs;
use std::io::{BufRead, BufReader, pipe};
use std::process::{Command, Stdio};

use insta::assert_snapshot;

use crate::support::{Project, Run, document, file};

fn with_every_action() -> Project {
    let project = Project::with(&[file("taken", "taken", "1")]);
    project.converge("--stack other");
    project.converge_to(&[
        file("same", "same", "1"),
        file("edited", "edited", "one\ntwo\nthree\n"),
        file("old-name", "renamed", "1"),
        file("relocated", "here", "1"),
        file("dropped", "dropped", "1"),
        file("blocked", "blocked", "1"),
    ]);
    project.write("found", "theirs");
    fs::remove_file(project.path("blocked")).unwrap();
    fs::create_dir(project.path("blocked")).unwrap();
    project.declare(&[
        file("same", "same", "1"),
        file("edited", "edited", "one\n2\nthree"),
        file("new-name", "renamed", "1"),
        file("relocated", "there", "1"),
        file("blocked", "blocked", "1"),
        file("found", "found", "ours"),
        file("taken", "taken", "1"),
        file("fresh", "fresh", "${ref.File/edited.digest}"),
    ]);
    project
}

#[test]
fn a_plan_shows_every_action_in_both_languages() {
    let project = with_every_action();
    for language in ["en", "pt"] {
        let plan = |flags| project.run(&format!("plan {flags} --lang {language}")).exits(1);
        let text = plan("-v").output() + &plan("--prune").stdout;
        assert_snapshot!(
            format!("plan_{language}"),
            text.replace(project.dir.to_str().unwrap(), "PROJECT")
        );
    }
}

#[test]
fn api_resources_is_a_table_in_both_languages() {
    for language in ["en", "pt"] {
        let run = Project::new().run(&format!("api-resources --lang {language}")).exits(0);
        assert_snapshot!(format!("api_resources_{language}"), run.stdout);
    }
}

#[test]
fn drift_tells_what_happened_since_the_last_apply() {
    let project =
        Project::with(&[file("a", "a", "applied"), file("b", "b", "1"), file("c", "c", "1")]);
    project.converge("");
    assert_eq!(
        project.run("drift").exits(0).stdout,
        "Drift of stack default: none, 3 unchanged.\n"
    );
    project.write("a", "found");
    fs::remove_file(project.path("b")).unwrap();
    assert_snapshot!("drift", project.run("drift").exits(2).output());
    let markdown = project.run("drift -o markdown --lang pt").exits(2).never_says("criar");
    markdown.says("<summary>em falta").says("# desapareceu").says(r#""applied" → "found""#);
}

fn files(count: usize) -> Vec<String> {
    (0..count).map(|n| file(&format!("f{n}"), &format!("out/{n}"), &"x".repeat(200))).collect()
}

#[test]
fn refusals_that_are_alike_are_shown_once_but_listed_in_json() {
    let project = Project::with(&files(30));
    (0..30).for_each(|n| project.write(&format!("out/{n}"), "theirs"));
    let run = project.run("apply").exits(3).says("the same goes for 29 more: File/f1, ");
    assert_eq!(run.stderr.matches("DX-4201").count(), 1);
    assert_eq!(project.json("apply").value()["errors"].as_array().unwrap().len(), 30);
}

#[test]
fn adopt_with_a_space_is_told_to_use_an_equals_sign() {
    let project = Project::with(&[file("a", "a", "ours")]);
    project.write("a", "theirs");
    project.run("apply --adopt File/a").exits(1).says("write `--adopt=File/a`");
    assert_eq!(project.read("a"), "theirs");
}

#[test]
fn a_warning_that_a_kind_logs_is_in_the_json() {
    let project =
        Project::with(&[document("Rogue", "r", "do: log, value: mind the gap")]).with_kind("rogue");
    let report = project.json("apply").exits(0).says("warning: Rogue: mind the gap").value();
    let warning = &report["warnings"][0];
    assert_eq!([&warning["code"], &warning["message"]], ["DX-6310", "Rogue: mind the gap"]);
}

/// Runs `plan` on a pseudo-terminal, which util-linux's `script` provides.
fn plan_on_a_terminal(project: &Project, variables: &[(&str, &str)]) -> Run {
    let plain = project.command("");
    let mut script = Command::new("script");
    script
        .args(["-qec", "\"$HOST\" plan", "/dev/null"])
        .current_dir(&project.dir)
        .stdin(Stdio::null());
    script.env_clear().envs(plain.get_envs().filter_map(|(name, value)| Some((name, value?))));
    script.env("HOST", plain.get_program()).env("TERM", "xterm").envs(variables.iter().copied());
    Run::of(&mut script).exits(0).says("1 to create")
}

#[test]
fn only_a_terminal_gets_colour_and_not_with_no_color() {
    let project = Project::with(&[file("a", "a", "1")]);
    plan_on_a_terminal(&project, &[]).says("\x1b[32m+ create");
    plan_on_a_terminal(&project, &[("NO_COLOR", "1")]).never_says("\x1b");
    project.run("plan").exits(0).never_says("\x1b");
}

/// Enough that a plan overfills a pipe, so that the reader is gone before the writer is done.
const MANY: usize = 600;

#[test]
fn a_reader_that_leaves_after_one_line_causes_no_complaint() {
    let project = Project::with(&files(MANY));
    for arguments in ["plan", "plan -o json", "render"] {
        assert!(project.run(arguments).stdout.len() > 2 << 16);
        let mut command = project.command(arguments);
        let mut child = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
        BufReader::new(child.stdout.take().unwrap()).lines().next().unwrap().unwrap();
        let output = child.wait_with_output().unwrap();
        assert_eq!((output.status.code(), &*output.stderr), (Some(0), &b""[..]), "{arguments}");
    }
}

#[test]
fn an_apply_finishes_though_its_reader_leaves() {
    for last_read in ["+ create", "["] {
        let project = Project::with(&files(MANY));
        let (reader, writer) = pipe().unwrap();
        let mut child = project
            .command("apply")
            .stdout(writer.try_clone().unwrap())
            .stderr(writer)
            .spawn()
            .unwrap();
        assert!(BufReader::new(reader).lines().any(|line| line.unwrap().starts_with(last_read)));
        assert_eq!(child.wait().unwrap().code(), Some(0));
        assert_eq!(project.tree("out").len(), MANY);
        project.run("plan --detailed-exitcode").exits(0);
    }
}

/// As YAML writes them: clear the screen in two ways, ring, return, and reverse the text.
const STEERING: &str = r"\e[2J\u009b2J\a\r\u202eMARK";

/// With colour forced, nothing on the way out strips an escape code.
#[track_caller]
fn shows_harmlessly(project: &Project, arguments: &str) {
    let mut run = Run::of(project.command(arguments).env("CLICOLOR_FORCE", "1")).says("MARK");
    for raw in ["\x1b[2J", "\u{9b}", "\x07", "\r", "\u{202e}"] {
        run = run.never_says(raw);
    }
}

#[test]
fn escape_codes_in_values_are_shown_and_not_obeyed() {
    let metadata = format!(r#"a, annotations: {{ note: "{STEERING}" }}"#);
    let spec = format!(r#"path: "{STEERING}", content: "{STEERING}\nb\n""#);
    let project = Project::with(&[document("File", &metadata, &spec)]);
    for arguments in [
        "plan",
        "plan -o json",
        "plan -o markdown",
        "render",
        "apply --dry-run",
        "apply",
        "get files",
        "get files -o yaml",
        "get files -o json",
        "describe file a",
    ] {
        shows_harmlessly(&project, arguments);
    }
    let shown = project.json("get files").value();
    assert_eq!(shown["items"][0]["spec"]["path"], "\x1b[2J\u{9b}2J\x07\r\u{202e}MARK");
}

#[test]
fn escape_codes_in_names_and_in_bad_input_are_shown_and_not_obeyed() {
    let quoted = format!(r#""{STEERING}""#);
    for text in [
        file(&quoted, "a", ""),
        document(&quoted, "a", ""),
        document("File", "a", &format!("path: a, {quoted}: 1")),
        "kind: [\x1b[2J\u{9b}MARK\n".into(),
    ] {
        let project = Project::with(&[text]);
        ["plan", "plan -o json"].into_iter().for_each(|it| shows_harmlessly(&project, it));
    }
    let project = Project::new();
    project.write("\x1b[2JMARK.yaml", "kind: [");
    shows_harmlessly(&project, "plan -f .");
}

#[test]
fn escape_codes_from_a_kind_are_shown_and_not_obeyed() {
    for action in ["log", "print", "panic"] {
        let spec = format!(r#"do: {action}, in: desired, value: "{STEERING}\n""#);
        let project = Project::with(&[document("Rogue", "r", &spec)]).with_kind("rogue");
        ["validate -v", "validate -v -o json"]
            .into_iter()
            .for_each(|it| shows_harmlessly(&project, it));
    }
}
