use crate::support::{Project, document, file};

/// Applies the text beside a good document, which must not be applied either.
#[track_caller]
fn refused(text: &str) -> crate::support::Run {
    let project = Project::with(&[text.into(), file("good", "good", "1")]);
    let run = project.run("apply").exits(1);
    assert!(!project.has("good"));
    run
}

#[test]
fn all_errors_of_a_run_are_reported_together_each_with_its_line() {
    let text = "\
apiVersion: delonix.io/v1
kind: File
metadata:
  name: typo
spec:
  path: a
  contnet: hello
---
apiVersion: delonix.io/v1
kind: Flie
metadata: { name: b }
---
apiVersion: delonix.io/v1
kind: Stack
metadata: { name: s }
spec:
  files:
    - name: nested
      spec:
        path: c
        mode: 644
---
apiVersion: delonix.io/v1
kind: File
metadata: { name: vhost }
spec:
  path: /etc/nginx/conf.d/blog.conf
";
    insta::assert_snapshot!(refused(text).stderr);
}

#[test]
fn each_mistake_has_its_code_and_its_cause() {
    let cases = [
        ("kind: [File\n".to_owned(), "DX-1201"),
        (file("a", "~/a", ""), "only a shell expands"),
        (document("File", "a", "content: x"), "`path` is required"),
        (file("a", "a", "${ref.File/good.digets}"), "it has `digest`, `path`"),
        (document("File", "a", "path: a, content: x, source: y"), "both set"),
        (document("Stack", "s", "fils: []"), "did you mean `files`"),
        (document("Volume", "v", "cifs: {server: a, share: /b}"), "cifs"),
    ];
    for (text, cause) in cases {
        refused(&text).says(cause).says("site.yaml:");
    }
}

#[test]
fn a_mistake_in_the_settings_names_its_line() {
    let project = Project::with(&[file("a", "a", "1")]);
    project.configure("stack: blog\ngrants:\n  File:\n    files: { wirte: [/tmp] }\n");
    project.run("plan").exits(1).says("delonix.yaml:4:").says("did you mean `write`");
    project.configure("grants:\n  Fiel: {}\n");
    project.run("plan").exits(0).says("did you mean `File`");
}

#[test]
fn json_is_one_object_also_when_the_run_fails() {
    let project = Project::with(&[document("File", "a", "path: a, contnet: x")]);
    let error = project.json("apply").exits(1).value()["errors"][0].clone();
    assert_eq!(
        [&error["code"], &error["resource"], &error["file"]],
        ["DX-1203", "File/a", "site.yaml"]
    );
    assert_eq!(
        project.json("plan --no-such-flag").exits(1).value()["errors"][0]["code"],
        "DX-1001"
    );
}

#[test]
fn input_past_a_limit_is_refused_by_name() {
    let project = Project::with(&[file("a", "a", &"x".repeat(2000)), file("b", "b", "")]);
    for (limit, value) in
        [("manifests", "1KiB"), ("document", "1KiB"), ("documents", "1"), ("nesting", "1")]
    {
        project.configure(format!("limits: {{ {limit}: {value} }}"));
        project.run("plan").exits(1).says(&format!("`limits.{limit}`"));
    }
}

#[test]
fn text_from_a_manifest_cannot_reach_the_terminal_as_an_escape_code() {
    let project =
        Project::with(&[document("File", "a", r#"path: "a\e[2J", content: "\e]0;x\a\nb\n""#)]);
    let coloured = project.with_variable("CLICOLOR_FORCE", "1");
    coloured.run("plan").exits(0).says("\x1b[32m").never_says("\x1b[2J").never_says("\x1b]0");
}
