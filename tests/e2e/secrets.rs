use std::fs;
use std::process::Command;

use crate::support::{Project, Run, document, file};

const MARK: &str = "zq7/Marked secret+value";
/// Its part that stays the same in text, JSON and URLs; then in hex, and in base64 at each shift.
const TRACES: [&str; 5] = ["Marked", "4d61726b6564", "TWFya2Vk", "1hcmtlZ", "NYXJrZW"];

fn secret(spec: &str) -> String {
    document("Secret", "db", spec)
}

fn with_password() -> Project {
    let project = Project::with(&[secret("fromEnvFile: ../app.env"), user()]);
    project.configure("grants: { Secret: { files: { read: [..] }, secrets: { write: [db] } } }");
    project.write("../app.env", format!("password='{MARK}'\n"));
    project
}

fn user() -> String {
    file("config", "out/config", "password=${secret.db.password}")
}

/// Nothing in the output or in the host's own files gives the secret away.
#[track_caller]
fn discreet(project: &Project, run: Run) -> Run {
    let kept = project
        .tree(".delonix")
        .into_iter()
        .map(|name| fs::read(project.path(".delonix").join(name)).unwrap());
    for text in kept.map(|bytes| String::from_utf8_lossy(&bytes).into_owned()).chain([run.output()])
    {
        assert!(!TRACES.iter().any(|trace| text.contains(trace)), "{}", run.output());
    }
    run
}

#[test]
fn a_changed_value_reaches_its_users_in_the_same_apply() {
    let project = with_password();
    project.converge("").changes(&["create db done", "create config done"]);
    assert_eq!(
        (project.read("out/config"), project.mode("out/config")),
        (format!("password={MARK}"), 0o600)
    );
    project.write("../app.env", "password=another-one\n");
    project
        .converge("")
        .changes(&["update db done", "update config done"])
        .never_says("another-one");
    assert_eq!(project.read("out/config"), "password=another-one");
}

#[test]
fn a_generated_value_is_made_once_and_again_only_for_a_new_recipe() {
    let declare =
        |more| [secret(&format!("generate: {{ password: {{ charset: hex{more} }}")), user()];
    let project = Project::with(&declare(" }")).applied();
    let first = project.read("out/config");
    assert!(first.len() == 9 + 32 && first[9..].chars().all(|c| c.is_ascii_hexdigit()), "{first}");
    project.converge_to(&declare(" }, other: {}")).never_says(&first[9..]);
    assert_eq!(project.read("out/config"), first);
    project.declare(&declare(", length: 8 }"));
    project.converge("--replace Secret/db");
    assert_eq!(project.read("out/config").len(), 9 + 8);
}

#[test]
fn a_marked_secret_is_in_no_output_and_no_state_through_success_and_failure() {
    let project = with_password().with_kind("rogue");
    let grants = "Secret: { files: { read: [..] }, secrets: { write: [db] } }, Rogue: { secrets: [db], files: { read: [out] } }";
    project.configure(format!("grants: {{ {grants} }}"));
    let run = |command: &str| {
        discreet(&project, project.run(&format!("{command} -v")));
        discreet(&project, project.json(command))
    };
    let base = [
        secret("fromEnvFile: ../app.env"),
        user(),
        file("sum", "out/sum", "${ref.File/config.digest}"),
    ];
    let with = |more: &[String]| project.declare(&[&base[..], more].concat());
    with(&[
        document("Rogue", "keeps", "value: '${secret.db.password}'"),
        file("echo", "out/echo", "${ref.Rogue/keeps.value}"),
    ]);
    run("plan").exits(0);
    run("apply").exits(0).never_says(&project.read("out/sum"));
    assert_eq!(project.read("out/echo"), MARK);
    let looking = [
        "plan --no-secrets",
        "plan --out .delonix/plan.json",
        "apply --plan .delonix/plan.json",
        "apply --dry-run",
        "validate",
        "render",
        "ls",
        "wait",
        "drift",
        "history",
        "graph",
        "grants",
        "get secrets",
        "get files",
        "describe secret db",
        "describe file",
        "describe rogue",
    ];
    for command in looking {
        discreet(&project, project.run(&format!("{command} -v")))
            .exits(0)
            .never_says(&project.read("out/sum"));
        discreet(&project, project.json(command));
    }

    project.write("out/config", format!("edited {MARK}"));
    run("drift").exits(2);
    run("describe file config").exits(0);
    discreet(&project, project.run("plan -o markdown")).exits(0);
    for mischief in [
        "do: log",
        "do: fail",
        "do: panic",
        "do: read, path: out/echo, in: actual",
        "do: leave-difference",
    ] {
        with(&[document(
            "Rogue",
            "keeps",
            &format!("value: '${{secret.db.password}}', {mischief}"),
        )]);
        run("plan");
        run("apply");
    }
    for mistake in [
        document("File", "a", "path: a, mode: '${secret.db.password}'"),
        file("a", "out/${secret.db.password}", ""),
        file("a", "/denied/${secret.db.password}", ""),
        document("Secret", "inline", &format!("stringdata: {{ key: {MARK} }}")),
        document("Secrte", "inline", &format!("stringData: {{ key: {MARK} }}")),
        format!("---\nkind: Secret\nstringData:\n  key: {MARK}: [\n"),
    ] {
        with(&[mistake]);
        run("apply").exits(1);
        run("render");
    }
    with(&[]);
    run("forget Rogue/keeps");
    run("import File/sum out/sum");
    run("apply --prune").exits(0);
    run("delete file sum");
    run("destroy --yes").exits(0);
}

#[test]
fn a_kind_receives_only_the_secrets_that_it_is_granted() {
    let project = Project::with(&[
        secret("stringData: { key: value }"),
        document("Rogue", "r", "value: '${secret.db.key}'"),
    ]);
    let project = project.with_kind("rogue");
    project
        .run("apply")
        .exits(1)
        .says("Rogue/r may not read the secret `db`")
        .says("secrets: [\"db\"]");
    project.configure("grants: { Rogue: { secrets: [db] } }");
    project.converge("");
}

#[test]
fn a_misspelt_key_or_secret_is_found_before_anything_changes() {
    for (reference, cause) in
        [("db.pasword", "it has `password`"), ("bd.password", "no secret `bd`"), ("db", "NAME.KEY")]
    {
        let project = Project::with(&[
            secret("generate: { password: {} }"),
            file("a", "a", &format!("${{secret.{reference}}}")),
        ]);
        project.json("apply").exits(1).says(cause).changes(&[]);
    }
}

#[test]
fn a_lost_or_wrong_key_is_refused_and_never_regenerates_a_secret() {
    let project = Project::with(&[secret("generate: { password: {} }"), user()]).applied();
    let (key, config) = (project.read(".delonix/state.key"), project.read("out/config"));
    assert_eq!(project.mode(".delonix/state.key"), 0o600);
    fs::remove_file(project.path(".delonix/state.key")).unwrap();
    project.run("apply").exits(3).says("there is no key");
    assert!(!project.has(".delonix/state.key"));
    project.json("plan --no-secrets --detailed-exitcode").exits(0).says("were not compared");

    project.configure("stateKey: { env: STATE_KEY }");
    let project = project.with_variable("STATE_KEY", "another key");
    project.run("apply").exits(3).says("is sealed with the key");
    let project = project.with_variable("STATE_KEY", &key);
    project.converge("").changes(&[]);
    assert_eq!(project.read("out/config"), config);

    let project = project.with_variable("STATE_KEY", "another key");
    project.run("forget --lost-key").exits(0);
    project.converge("").changes(&["create db done", "update config done"]);
    assert_ne!(project.read("out/config"), config);
}

#[test]
fn a_plan_without_the_key_still_shows_what_is_not_secret() {
    let project = with_password().applied();
    project.declare(&[
        secret("fromEnvFile: ../app.env"),
        user().replace("path:", "mode: '0640', path:"),
    ]);
    let diffs = project
        .json("plan --no-secrets")
        .exits(0)
        .changes(&["update config"])
        .change("config")["diffs"]
        .clone();
    assert_eq!(
        diffs,
        serde_json::json!([{"field": "mode", "from": "0600", "to": "0640", "hot": true}])
    );
}

#[test]
fn an_env_file_is_read_as_people_save_it_or_refused_with_its_line() {
    let project = Project::with(&[
        secret("fromEnvFile: app.env"),
        file("a", "a", "${secret.db.A}|${secret.db.B}|${secret.db.C.c}"),
    ]);
    let text = "# note\r\n\r\nexport A = caf\u{e9}#1 $HOME # note\r\nB=\"two\r\nlines\\t\\\"\" # note\r\nC.c='\\n'";
    let utf16 = [0xfeff].into_iter().chain(text.encode_utf16()).flat_map(u16::to_le_bytes);
    for bytes in [text.into(), format!("\u{feff}{text}").into_bytes(), utf16.collect()] {
        project.write("app.env", bytes);
        project.converge("");
        assert_eq!(project.read("a"), "caf\u{e9}#1 $HOME|two\nlines\t\"|\\n");
    }
    for (text, cause) in [
        ("A=1\nA=2", "app.env:2: `A` is set a second time"),
        ("A=\"open", "never closed"),
        ("A: 1", "not KEY=value"),
        ("A\0=\0", "app.env is not UTF-8 text"),
    ] {
        project.write("app.env", text);
        project.run("apply").exits(1).says(cause);
    }
}

#[test]
fn each_stack_has_its_own_secret_of_one_name() {
    let project = Project::with(&[
        secret("generate: { password: {} }"),
        file("a", "${var.to}", "${secret.db.password}"),
    ]);
    project.converge("--stack one --var to=one");
    project.converge("--stack two --var to=two");
    assert_ne!(project.read("one"), project.read("two"));
}

#[test]
fn rendered_output_cannot_put_its_placeholder_in_the_place_of_a_secret() {
    let project = Project::with(&[secret("stringData: { password: the-real-one }")]);
    project.write("site.yaml", project.run("render").exits(0).never_says("the-real-one").stdout);
    project.run("apply").exits(1).says("put the real value back");
}

#[test]
fn a_change_of_one_key_plans_no_change_for_the_users_of_another() {
    let declare = |password| {
        let values =
            secret(&format!("stringData: {{ user: the-application, password: {password} }}"));
        [values, user(), file("name", "name", "${secret.db.user}")]
    };
    let project = Project::with(&declare("first-one")).applied();
    project.declare(&declare("second-one"));
    project.json("plan").exits(0).changes(&["update db", "update config"]);
}

#[test]
fn the_state_keeps_neither_a_value_from_before_it_was_secret_nor_the_digest_of_a_copy() {
    let project = Project::with(&[file("f", "f", "hunter2-hunter2")]).applied();
    project.converge_to(&[
        document("Secret", "s", "stringData: { k: hunter2-hunter2 }"),
        file("f", "f", "${secret.s.k}"),
        document("File", "copy", "path: copy, source: '${ref.File/f.path}'"),
    ]);
    project.converge("");
    let digest = Run::of(Command::new("sha256sum").arg(project.path("copy"))).stdout;
    let state = std::fs::read(project.path(".delonix/state.db")).unwrap();
    let state = String::from_utf8_lossy(&state);
    assert!(!state.contains("hunter2") && !state.contains(&digest[..64]));
}
