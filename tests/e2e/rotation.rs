//! New values for secrets, and a new key for the state.

use std::process::Stdio;
use std::time::Instant;

use crate::support::{Project, document, file};

fn site(recipe: &str) -> [String; 3] {
    [
        document(
            "Secret",
            "db",
            &format!("stringData: {{user: the-application}}, generate: {{pw: {{{recipe}}}}}"),
        ),
        file("now", "out/now", "${secret.db.pw}"),
        file("before", "out/before", "${secret.db.pw.previous}"),
    ]
}

#[test]
fn a_rotated_value_reaches_its_users_and_the_previous_one_stays_readable() {
    let project = Project::with(&site("")).applied();
    let first = project.read("out/now");
    assert_eq!(project.read("out/before"), first);
    project.run("secret rotate db.pw").exits(0).never_says(&first);
    project.converge("").changes(&["update now done"]);
    let second = project.read("out/now");
    assert!(second != first && project.read("out/before") == first);

    project.run("secret rotate db.pw").exits(0);
    let mut edited = site("");
    edited[0] = edited[0].replace("the-application", "another-user");
    project.converge_to(&edited);
    assert_eq!(project.read("out/before"), second);
    project.run("get Secret").exits(0).says("pw,user");

    project.run("secret rotate db.user").exits(1).says("not in its `generate`");
    project.run("secret rotate none.pw").says("has no secret");
    project.converge_to(&site("length: 12"));
    assert_eq!(project.read("out/before"), project.read("out/now"));
}

#[test]
fn a_secret_takes_granted_variables() {
    let documents = [
        document("Secret", "db", "fromEnv: {pw: DB_PW}"),
        file("now", "out/now", "${secret.db.pw}"),
    ];
    let project = Project::with(&documents);
    project.run("plan").says("DB_PW").says("environment");
    project.configure(
        "grants: { Secret: { environment: { names: ['DB_*'] }, secrets: { write: [db] } } }",
    );
    project.run("plan").says("DB_PW is not set");
    let project = project.with_variable("DB_PW", "correct-horse");
    project.converge("").never_says("correct-horse");
    assert_eq!(project.read("out/now"), "correct-horse");
    let project = project.with_variable("DB_PW", "battery-staple");
    project.converge_to(&[
        document("Secret", "db", "fromEnv: [DB_PW]"),
        file("now", "out/now", "${secret.db.DB_PW}"),
    ]);
    assert_eq!(project.read("out/now"), "battery-staple");
}

#[test]
fn the_state_opens_whenever_a_change_of_its_key_is_killed() {
    let project = Project::with(&site("")).applied();
    let (value, key) = (project.read("out/now"), project.read(".delonix/state.key"));
    let began = Instant::now();
    project.run("state rotate-key").exits(0);
    let span = began.elapsed();
    for step in 0..20 {
        let mut run = project.command("state rotate-key").stdout(Stdio::null()).spawn().unwrap();
        std::thread::sleep(span * step / 20);
        run.kill().unwrap();
        run.wait().unwrap();
        project.run("plan --detailed-exitcode").exits(0);
    }
    // As a kill leaves it between the new key and its first use.
    project.write(
        ".delonix/state.key.old",
        project.read(".delonix/state.key.old")
            + &hex::encode(project.read(".delonix/state.key").trim())
            + "\n",
    );
    project.write(".delonix/state.key", "0123456789abcdef".repeat(4));
    project.run("plan --detailed-exitcode").exits(0);

    project.run("state rotate-key").exits(0);
    assert_eq!(
        (project.mode(".delonix/state.key"), project.mode(".delonix/state.key.old")),
        (0o600, 0o600)
    );
    std::fs::remove_file(project.path(".delonix/state.key.old")).unwrap();
    std::fs::remove_file(project.path("out/now")).unwrap();
    project.converge("").changes(&["create now done"]);
    assert_eq!(project.read("out/now"), value);
    project.write(".delonix/state.key", key);
    assert_ne!(project.run("plan").code, Some(0));
}

#[test]
fn a_given_key_is_changed_for_another_given_one() {
    let project = Project::with(&site(""));
    project.write("../one", "1a".repeat(32));
    project.write("../two", "2b".repeat(32));
    project.configure("stateKey: { file: ../one }");
    project.converge("");
    project.run("state rotate-key").says("--new-key");
    for _ in 0..2 {
        project.run("state rotate-key --new-key ../two").exits(0);
    }
    assert_ne!(project.run("plan").code, Some(0));
    project.configure("stateKey: { file: ../two }");
    project.run("plan --detailed-exitcode").exits(0);
}

#[test]
fn a_selector_allows_a_replace_but_not_one_that_loses_data() {
    let files = |to: &str| {
        [
            file("a, labels: {tier: web}", &format!("{to}/a"), ""),
            file("b, labels: {tier: db}", &format!("{to}/b"), ""),
        ]
    };
    let project = Project::with(&files("one")).applied();
    project.declare(&files("two"));
    project.run("apply --replace tier=web").says("--replace File/b");
    project.run("apply --replace tier=wbe").says("no resource has the labels");
    project.converge("--replace tier=web --replace tier=db");

    let secret = |spec| [document("Secret", "db, labels: {tier: db}", spec)];
    let project = Project::with(&secret("generate: {a: {}, b: {}}")).applied();
    project.declare(&secret("generate: {a: {}}"));
    assert_ne!(project.run("apply --replace tier=db").says("--replace Secret/db").code, Some(0));
}
