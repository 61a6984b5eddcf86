//! Editing a part of a file, and putting back what was there.

use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};

use crate::support::{Project, stock};

/// Applies the edits to `text`, expects `edited`, and then that `destroy` gives `text` back.
#[track_caller]
fn round_trip(name: &str, text: &str, edits: &[(&str, &str)], edited: &str) {
    let document = |(at, (kind, spec)): (usize, &(&str, &str))| {
        stock(kind, &format!("e{at}"), &format!("path: out/{name}, {spec}"))
    };
    let (project, path) = (
        Project::with(&Vec::from_iter(edits.iter().enumerate().map(document))),
        format!("out/{name}"),
    );
    project.write(&path, text);
    fs::set_permissions(project.path(&path), fs::Permissions::from_mode(0o640)).unwrap();
    project.run("apply --adopt --parallel 1").exits(0);
    project.run("plan --detailed-exitcode").exits(0);
    assert_eq!((project.read(&path), project.mode(&path)), (edited.into(), 0o640));
    project.run("destroy --yes").exits(0);
    assert_eq!(project.read(&path), text);
}

#[test]
fn lines_and_blocks_keep_the_files_line_ends_and_go_back() {
    let edits = [
        ("FileLine", "line: Port 2, match: '^#?Port '"),
        ("FileLine", "line: Root no, match: '^#?Root '"),
        ("FileLine", "line: New yes, before: ^Match"),
        ("FileBlock", "content: \"a\\nb\""),
    ];
    let text = "#Port 0\nPort 1\n#Root yes\nMatch x\n";
    let edited =
        "#Port 0\nPort 2\nRoot no\nNew yes\nMatch x\n# BEGIN delonix e3\na\nb\n# END delonix e3\n";
    round_trip("conf", text, &edits, edited);
    round_trip("conf", "", &[("FileLine", "line: a, create: true")], "a\n");
    let as_on_windows = |text: &str| format!("\u{feff}{}", text.trim_end().replace('\n', "\r\n"));
    round_trip("conf", &as_on_windows(text), &edits, &as_on_windows(edited));
}

#[test]
fn a_key_changes_alone_in_each_format_and_goes_back() {
    let edits = [("FileKey", "key: a.b, value: 2"), ("FileKey", "key: [new, x.y], value: 'no'")];
    for (name, text, edited) in [
        ("f.ini", "; top\n[a]\nb=1 ; why\nc=3\n", "; top\n[a]\nb=2 ; why\nc=3\n[new]\nx.y=no\n"),
        (
            "f.toml",
            "# top\n[a]\nb = 0x1 # why\n",
            "# top\n[a]\nb = 2 # why\n\n[new]\n\"x.y\" = \"no\"\n",
        ),
        (
            "f.yaml",
            "# top\na:\n    b:  # why\n    - 1\n    c: 3\n",
            "# top\na:\n    b: 2  # why\n    c: 3\nnew:\n  x.y: \"no\"\n",
        ),
        (
            "f.json",
            "{\n  // top\n  \"z\": 1.50,\n  \"a\": { \"b\": 1 }\n}\n",
            "{\n  // top\n  \"z\": 1.50,\n  \"a\": { \"b\": 2 },\n  \"new\": {\n    \"x.y\": \"no\"\n  }\n}\n",
        ),
    ] {
        round_trip(name, text, &edits, edited);
    }
}

#[test]
fn many_edits_of_one_file_at_once_all_survive_through_a_link() {
    let line = |n| stock("FileLine", &format!("l{n}"), &format!("path: link, line: line {n}"));
    let block =
        |n| stock("FileBlock", &format!("b{n}"), &format!("path: out/conf, content: block {n}"));
    let project = Project::with(&Vec::from_iter((0..15).flat_map(|n| [line(n), block(n)])));
    project.write("out/conf", "theirs\n");
    symlink("out/conf", project.path("link")).unwrap();
    project.run("apply --parallel 16").exits(0);
    assert_eq!(project.read("link").lines().count(), 1 + 15 * 4);
    project.run("destroy --yes --parallel 16").exits(0);
    assert!(project.path("link").is_symlink() && project.read("out/conf") == "theirs\n");
}

#[test]
fn an_edit_that_could_mislead_is_refused_and_changes_nothing() {
    let text = "Port 1\nPort 2\n# BEGIN delonix e\n";
    for (documents, why) in [
        (
            vec![stock("FileLine", "e", "path: out/conf, line: Port 3, match: ^Port")],
            "the lines 1 and 2",
        ),
        (vec![stock("FileLine", "e", "path: out/typo, line: a")], "does not exist"),
        (vec![stock("FileBlock", "e", "path: out/conf, content: a")], "each of its markers once"),
        (vec![stock("FileKey", "e", "path: out/conf, key: a, value: 1, format: json")], "not JSON"),
        (
            vec![stock("FileKey", "e", "path: out/f.yml, key: a.c, value: 1")],
            "cannot be edited alone",
        ),
        (
            vec![stock("FileKey", "e", "path: out/f.yml, key: x.y, value: 2")],
            "has a key named `x.y`",
        ),
        (vec![stock("FileKey", "e", "path: out/f.json, key: a.b, value: 3")], "sets `a` twice"),
        (
            vec![
                stock("FileLine", "a", "path: out/f, create: true, match: ^x, line: x 1"),
                stock(
                    "FileLine",
                    "b, dependsOn: [FileLine/a]",
                    "path: out/f, create: true, match: '^x ', line: x 2",
                ),
            ],
            "would undo each other",
        ),
        (
            vec![
                stock("FileKey", "a", "path: out/g.json, create: true, key: a, value: { b: 1 }"),
                stock("FileKey", "b", "path: out/g.json, create: true, key: a.c, value: 2"),
            ],
            "FileKey/a sets all of the map",
        ),
        (vec![stock("File", "e", "path: out/link, mode: '0600'")], "is a symbolic link"),
        (
            vec![stock("Cron", "e", "schedule: 0 0 * * fri-mon, command: date")],
            "a range goes upwards",
        ),
        (vec![stock("Cron", "e", "schedule: +5 0 * * *, command: date")], "a schedule is minute"),
        (vec![stock("Unit", "e", "dropIns: { a: '# 1', a.conf: '# 2' }")], "is named twice"),
        (
            vec![
                stock("FileLine", "e", "path: out/f, line: a"),
                stock("File", "f", "path: out/f, content: b"),
            ],
            "would undo this edit",
        ),
    ] {
        let project = Project::with(&documents);
        project.write("out/conf", text);
        project.write("out/f.json", r#"{ "a": { "b": 1 }, "a": { "b": 2 } }"#);
        symlink("conf", project.path("out/link")).unwrap();
        project.write("out/f.yml", "a: { b: 1 }\nx.y: 1\n");
        project.run("apply --adopt").exits(1).says(why);
        assert_eq!(
            (project.read("out/conf"), project.read("out/f.yml")),
            (text.into(), "a: { b: 1 }\nx.y: 1\n".into())
        );
    }
}

#[test]
fn what_was_at_a_path_before_us_is_put_back() {
    let project = Project::with(&[
        stock("File", "text", "path: out/text, content: ours, mode: '0600'"),
        stock("File", "mode", "path: out/mode, mode: '0600'"),
        stock("File", "gone", "path: out/gone, absent: true"),
        stock("File", "unlinked", "path: out/unlinked, absent: true"),
        stock("File", "never", "path: out/never, absent: true"),
        stock("Symlink", "link", "path: out/link, target: text"),
        stock("Directory", "out", "path: out, mode: '0700'"),
    ]);
    for name in ["text", "mode", "gone", "link"] {
        project.write(&format!("out/{name}"), "theirs");
    }
    symlink("gone", project.path("out/unlinked")).unwrap();
    let look =
        || {
            Vec::from_iter(project.tree("out").iter().map(|it| format!("out/{it}")).map(|it| {
                (project.read(&it), project.mode(&it), project.path(&it).is_symlink(), it)
            }))
        };
    let before = (look(), project.mode("out"));
    project.run("apply").exits(3);
    project.converge("--adopt");
    assert_eq!(
        (project.tree("out"), project.read("out/link")),
        (vec!["link".into(), "mode".into(), "text".into()], "ours".into())
    );
    project.run("destroy --yes").exits(0).says("put back as it was");
    assert_eq!((look(), project.mode("out")), before);
}

#[test]
fn a_link_cannot_carry_a_grant_elsewhere() {
    let project = Project::with(&[stock("Symlink", "out", "path: out, target: ..")]);
    project.configure("grants: { File: { files: { write: [./out/files] } } }");
    project.run("apply").exits(1).says("would then reach wherever it leads");
    assert!(!project.has("out"));
}

#[test]
fn a_lost_state_a_missing_file_and_absent_lose_and_open_nothing() {
    let project = Project::with(&[
        stock("File", "f", "path: out/f, content: ours"),
        stock("File", "log", "path: out/log"),
    ]);
    project.write("out/f", "theirs");
    fs::set_permissions(project.path("out/f"), fs::Permissions::from_mode(0o600)).unwrap();
    project.converge("--adopt");
    fs::remove_file(project.path("out/f")).unwrap();
    project.converge("");
    assert_eq!(project.mode("out/f"), 0o600);

    project.write("out/log", "years of it");
    project.declare(&[stock("File", "log", "path: out/log, absent: true")]);
    project.run("apply").exits(3).says("will be lost");

    fs::remove_dir_all(project.path(".delonix")).unwrap();
    project.declare(&[stock("File", "f", "path: out/f, content: ours")]);
    project.converge("--adopt");
    project.run("destroy --yes").exits(0);
    assert_eq!(project.read("out/f"), "theirs");
}

#[test]
fn a_file_that_is_made_for_a_secret_is_private() {
    let project = Project::with(&[
        stock("Secret", "s", "stringData: { pw: hunter2 }"),
        stock("FileLine", "l", "path: out/f, create: true, line: 'pw ${secret.s.pw}'"),
    ]);
    assert_eq!(project.applied().mode("out/f"), 0o600);
}

#[test]
fn a_line_that_is_renamed_with_another_match_still_goes_back() {
    for new in ["match: '^Port ', line: Port 2", "match: ^Port, line: Port 3"] {
        let project =
            Project::with(&[stock("FileLine", "old", "path: out/f, match: ^Port, line: Port 2")]);
        project.write("out/f", "Port 1\n");
        project.converge("--adopt");
        project.declare(&[stock("FileLine", "new", &format!("path: out/f, {new}"))]);
        project.converge("--adopt --prune");
        assert!(new.ends_with(project.read("out/f").trim_end()));
        project.run("destroy --yes").exits(0);
        assert_eq!(project.read("out/f"), "Port 1\n");
    }
}

#[test]
fn a_moved_project_puts_back_what_it_adopted() {
    let mut project = Project::with(&[
        stock("File", "f", "path: out/f, content: ours"),
        stock("FileLine", "l", "path: out/l, match: ^a, line: a 2"),
    ]);
    project.write("out/f", "theirs");
    project.write("out/l", "a 1\n");
    project.converge("--adopt");
    let moved = project.root.join("moved");
    fs::rename(&project.dir, &moved).unwrap();
    project.dir = moved;
    project.run("destroy --yes").exits(0);
    assert_eq!([project.read("out/f"), project.read("out/l")], ["theirs", "a 1\n"]);
}

#[test]
fn projects_of_one_stack_name_each_put_back_their_own() {
    let mut project = Project::new();
    let dirs = ["one", "two"].map(|name| (name, project.root.join(name)));
    for ((name, dir), source) in dirs.iter().zip(["src/own", "src/other"]) {
        project.dir.clone_from(dir);
        project.write("out/f", name);
        project.write("out/l", format!("a {name}\n"));
        project.write("out/t/other", "not from the source");
        project.write(source, "new");
        project.declare(&[
            stock("File", "f", "path: out/f, content: ours"),
            stock("FileLine", "l", "path: out/l, match: ^a, line: a 2"),
            stock("Tree", "t", "path: out/t, source: src"),
        ]);
        project.converge("--adopt");
    }
    // A restore from a backup keeps the path, but not the inode.
    project.sh(&format!("cd {:?}; cp -a one backup; rm -r one; mv backup one", project.root));
    for (name, dir) in &dirs {
        project.dir.clone_from(dir);
        project.run("plan --detailed-exitcode").exits(0);
        project.run("destroy --yes").exits(0);
        assert_eq!(
            ["out/f", "out/l", "out/t/other"].map(|path| project.read(path)),
            [name, &*format!("a {name}\n"), "not from the source"]
        );
    }
}

#[test]
fn an_adoption_that_failed_has_nothing_to_put_back() {
    let project = Project::with(&[stock("File", "f", "path: out/f, content: ours")]);
    project.write("out/f", "theirs");
    // A file with a second name is not rewritten.
    fs::hard_link(project.path("out/f"), project.path("out/second")).unwrap();
    project.run("apply --adopt").exits(1);
    fs::remove_file(project.path("out/second")).unwrap();
    project.write("out/f", "newer");
    project.run("destroy --yes").exits(0);
    assert_eq!(project.read("out/f"), "newer");
}

#[test]
fn what_lies_in_a_closed_directory_is_private() {
    let project = Project::with(&[
        stock("File", "f", "path: out/closed/f, content: ours"),
        stock("FileLine", "l", "path: out/closed/l, match: ^hunter, line: ours"),
        stock("File", "copy", "path: out/copy, source: out/closed/source"),
    ]);
    ["f", "l", "source"]
        .iter()
        .for_each(|it| project.write(&format!("out/closed/{it}"), "hunter2"));
    fs::set_permissions(project.path("out/closed"), fs::Permissions::from_mode(0o700)).unwrap();
    project.run("plan").exits(0).never_says("hunter2");
    project.converge("--adopt");
    assert_eq!(project.mode("out/copy"), 0o600);
}

#[test]
fn a_prune_does_not_undo_what_now_stands_for_the_same_text() {
    let (line, block) = (("FileLine", "line: b"), ("FileBlock", r#"content: "b\nc""#));
    for (name, text, old, new, left) in [
        (
            "f.json",
            "",
            ("File", r#"content: '{"a":1}'"#),
            ("FileKey", "key: a, value: 1"),
            r#""a":1"#,
        ),
        (
            "f.json",
            "{}",
            ("FileKey", "key: s, value: { a: 5 }"),
            ("FileKey", "key: s.a, value: 5"),
            "5",
        ),
        (
            "f.ini",
            "[s]\na = 1\n",
            ("FileLine", "match: ^a, line: a = 2"),
            ("FileKey", "key: s.a, value: 2"),
            "a = 2",
        ),
        ("f", "a\n", block, line, "a\nb\n"),
        ("f", "a\n", line, block, "\nb\nc\n"),
    ] {
        let project = Project::new();
        if !text.is_empty() {
            project.write(name, text);
        }
        for (key, (kind, spec)) in [("old", old), ("new", new)] {
            project.declare(&[stock(kind, key, &format!("path: {name}, {spec}"))]);
            project.run("apply --adopt --prune").exits(0);
            project.run("plan --prune --detailed-exitcode").exits(0);
        }
        assert!(project.read(name).contains(left), "{new:?}: {}", project.read(name));
    }
}

#[test]
fn a_pruned_file_stays_in_the_tree_that_has_it_now() {
    let project = Project::with(&[stock("File", "a", "path: out/a, content: a")]).applied();
    project.write("src/a", "a");
    project.declare(&[stock("Tree", "t", "path: out, source: src")]);
    project.run("apply --adopt").exits(0);
    project.converge("--prune");
    assert_eq!(project.read("out/a"), "a");
}

#[test]
fn what_someone_has_added_to_an_edit_goes_only_when_it_is_named() {
    for (kind, spec, later) in [
        ("FileLine", "line: a", "a\n[other]\na\n"),
        ("FileKey", "key: s, value: { a: {} }", r#"{"s": {"a": {"theirs": 1}}}"#),
    ] {
        let edit = stock(kind, "e", &format!("path: f.json, create: true, {spec}"));
        let project = Project::with(&[edit]).applied();
        project.write("f.json", later);
        project.declare(&[stock("File", "z", "path: z")]);
        project.run("apply --prune").exits(3).says("DX-4212");
        assert_eq!(project.read("f.json"), later);
    }
}

#[test]
fn a_new_file_is_closed_whichever_edit_brings_the_secret() {
    let key = |name: &str, path: &str, value: &str| {
        let spec = format!("path: {path}, create: true, key: pw, value: '{value}'");
        stock("FileKey", name, &spec)
    };
    let project = Project::with(&[
        stock("Secret", "db", "generate: { p: { length: 20 } }"),
        stock("FileLine", "user", "path: out/new.yaml, create: true, line: 'user: a'"),
        key("new, dependsOn: [FileLine/user]", "out/new.yaml", "${secret.db.p}"),
        key("old", "out/old.yaml", "${secret.db.p}"),
    ]);
    project.write("out/old.yaml", "user: a\n");
    fs::set_permissions(project.path("out/old.yaml"), fs::Permissions::from_mode(0o644)).unwrap();
    project
        .run("apply")
        .exits(0)
        .says("out/old.yaml holds a secret")
        .never_says("out/new.yaml holds");
    assert_eq!([project.mode("out/new.yaml"), project.mode("out/old.yaml")], [0o600, 0o644]);
}
