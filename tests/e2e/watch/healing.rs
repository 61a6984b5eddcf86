//! Drift, and living beside slow servers and other runs.

use std::sync::{Mutex, mpsc};

use serde_json::{Value, json};

use super::{Disks, FAST, await_text, configure, disk, linger, project};
use crate::support::gitea::Gitea;
use crate::support::node::{BUSYBOX, Node};
use crate::support::scripted::{Reply, Scripted};
use crate::support::{Project, document, eventually, file};

#[test]
fn a_deleted_repository_comes_back_with_its_hook_at_the_next_resync() {
    let gitea = Gitea::shared();
    let project = gitea.example();
    project.converge("--var org=watched");
    let mut watching = project.watch("--var org=watched --resync 1s");
    watching.expect("loaded");
    for _ in 0..2 {
        gitea.api.call("DELETE /repos/watched/api", Value::Null);
        assert_eq!(watching.expect("changed GiteaRepo/api")["action"], "create");
        watching.expect("recovered GiteaRepo/api");
        // A pass may have looked at these just before they went, and then they never drift.
        watching.expect("changed GiteaHook/ci-api");
        watching.expect("changed GiteaTeam/developers");
    }
    assert_eq!(gitea.api.get("/repos/watched/api")["description"], "The public API");
    watching.stop().never_says("signs-deliveries");
    project.run("plan --detailed-exitcode --var org=watched").exits(0);
}

#[test]
fn only_what_is_due_is_looked_at() {
    let disks = Disks::start();
    let project = project(&disks.server, "", &[disk("a", 1), disk("big", 50), file("f", "f", "x")]);
    configure(&project, |it| it["policies"]["Disk"]["resyncInterval"] = "1h".into());
    let mut watching = project.watch(FAST);
    watching.expect("changed Disk/a");
    let looks = disks.count("GET /a");
    await_text(&mut watching, &project, "f", "x");
    project.write("f", "defaced");
    watching.expect("recovered File/f");
    watching.expect("failed Disk/big");
    watching.expect("failed Disk/big");
    assert_eq!(disks.count("GET /a"), looks);
}

#[test]
fn drift_that_is_only_to_be_reported_is_told_once_and_left() {
    let declared = |text| [file("a, lifecycle: { drift: report }", "a", text)];
    let project = Project::with(&declared("one"));
    let mut watching = project.watch(FAST);
    watching.expect("changed File/a");
    project.write("a", "by hand");
    watching.expect("drifted File/a");
    assert_eq!(watching.expect("case-opened File/a")["case"]["faultType"], "NODE_DEGRADED");
    assert_eq!((project.read("a").as_str(), watching.count("drifted")), ("by hand", 1));
    project.declare(&declared("two"));
    await_text(&mut watching, &project, "a", "two");
    watching.expect("case-closed File/a");
}

#[test]
fn a_container_that_ends_is_started_again_as_its_policy_says() {
    let Some(node) = Node::new().inspect(Node::serve_busybox) else { return };
    let container = |(name, seconds): (&str, u32)| {
        let spec =
            format!("image: '{BUSYBOX}', command: [sleep, '{seconds}'], restartPolicy: {name}");
        document("Container", &name.to_lowercase(), &spec)
    };
    let project = node.project(&[("Always", 7001), ("Never", 7002)].map(container)).applied();
    project.configure("policies: { Container: { resyncInterval: 200ms } }");
    let mut watching = project.watch("");
    node.container("sleep 7002").unwrap().kill();
    let first = node.container("sleep 7001").unwrap().pid;
    for _ in 0..2 {
        // The supervisor would else start it again, before `watch` can.
        let supervisor = node
            .processes()
            .into_iter()
            .find(|it| it.command.contains("__supervise default/always"));
        supervisor.unwrap().kill();
        watching.expect("recovered Container/default/always");
    }
    let last = node.container("sleep 7001").unwrap().pid;
    assert_ne!(last, first);
    watching.printed().never_says("never");
    assert!(node.container("sleep 7001").is_some() && node.container("sleep 7002").is_none());
}

#[test]
fn a_kind_that_traps_or_loops_ends_nothing_and_starves_no_file() {
    let rogue = |verb| document("Rogue", verb, &format!("do: {verb}, in: actual"));
    let project = Project::with(&[rogue("trap"), rogue("loop"), file("f", "f", "x")]);
    let project = project.with_kind("rogue");
    let grant = "grants: { Rogue: { files: { write: [out] } } }";
    project.configure(format!("limits: {{ compute: 1s }}\n{grant}"));
    let mut watching = project.watch(FAST);
    let expected = ["failed Rogue/trap", "failed Rogue/loop", "changed File/f"];
    watching
        .until("the first pass", |it| expected.iter().all(|what| it.count(what) > 0).then_some(()));
    project.write("f", "defaced");
    watching.expect("recovered File/f");
    watching.stop().says("limits.compute").says("DX-5301");
}

#[test]
fn a_server_that_never_answers_starves_no_file_and_delays_no_stop() {
    let server = Scripted::start(|_| Reply::Silence);
    let mut documents = Vec::from_iter((0..80).map(|number| disk(&format!("d{number}"), 1)));
    documents.push(file("f", "f", "x"));
    let project = project(&server, "", &documents);
    let mut watching = project.watch(FAST);
    watching.expect("changed File/f");
    eventually("a request", || server.count("GET") > 0);
    project.write("f", "defaced");
    watching.expect("recovered File/f");
    project.write("more.yaml", file("g", "g", ""));
    watching.expect("changed File/g");
    // No request has been given up on yet.
    watching.stop().never_says("failed");
}

#[test]
fn an_idle_watch_writes_nothing_and_apply_works_beside_it() {
    let disks = Disks::start();
    let project = project(&disks.server, "", &[disk("a", 1), file("f", "f", "${var.text}")]);
    configure(&project, |it| it["vars"]["text"] = "old".into());
    project.converge("");
    project.run("plan --var text=new --out ../plan.json").exits(0);
    let state = project.tree(".delonix").into_iter().find(|it| it.ends_with(".db")).unwrap();
    let state = rusqlite::Connection::open(project.path(".delonix").join(state)).unwrap();
    let version =
        || state.query_row("PRAGMA data_version", [], |row| row.get::<_, i64>(0)).unwrap();
    let before = version();
    let mut watching = project.watch(FAST);
    disks.await_looks(&mut watching, "a", 5);
    assert_eq!(version(), before);

    project.json("apply --plan ../plan.json").exits(0).changes(&["update f done"]);
    watching.expect("changed File/f");
    assert_eq!(project.read("f"), "old");
    project.run("history").exits(0).says("watch");
}

#[test]
fn sigterm_lets_a_running_change_finish_and_starts_no_other() {
    let (allow, allowed) = mpsc::channel();
    let (allowed, made) = (Mutex::new(allowed), Mutex::new(Vec::new()));
    let server = Scripted::start(move |request| {
        if request.method == "PUT" {
            allowed.lock().unwrap().recv().unwrap_or(());
            made.lock().unwrap().push(request.target.clone());
        }
        let is_made = made.lock().unwrap().contains(&request.target);
        Reply::json(if is_made { 200 } else { 404 }, &json!({ "size": 1 }))
    });
    let project = project(&server, "", &[disk("a", 1), disk("b, dependsOn: [Disk/a]", 1)]);
    let mut watching = project.watch("");
    watching.until("a change", |_| (server.count("PUT") == 1).then_some(()));
    watching.terminate();
    linger(300);
    assert_eq!(watching.count("stopped"), 0);
    allow.send(()).unwrap();
    watching.expect("changed Disk/a");
    watching.stop();
    assert_eq!(server.count("PUT"), 1);
    project.json("plan").exits(0).changes(&["create b"]);
}

#[test]
fn a_file_is_mended_long_before_its_resync_however_it_has_drifted() {
    use std::fs;
    use std::os::unix::fs::PermissionsExt;

    let spec = "path: out/deep/a, content: ours, mode: '0644'";
    let project = Project::with(&[document("File", "a", spec)]);
    let mut watching = project.watch("--resync 1h");
    watching.expect("changed File/a");
    let path = project.path("out/deep/a");
    let drifts: [&dyn Fn() -> std::io::Result<()>; 4] = [
        &|| fs::write(&path, "else"),
        &|| fs::set_permissions(&path, PermissionsExt::from_mode(0o600)),
        &|| fs::rename(project.path("out"), project.path("moved")),
        // In directories that are new since the start.
        &|| fs::remove_file(&path),
    ];
    for drift in drifts {
        drift().unwrap();
        watching.expect("recovered File/a");
        project.run("plan --detailed-exitcode").exits(0);
    }
}

#[test]
fn what_a_lookup_finds_reaches_a_user_of_another_kind() {
    let user = "path: out.json, key: version, create: true, value: '${ref.File/v.content}'";
    let lookup = document("File", "v, lifecycle: { observe: true }", "path: VERSION");
    let project = Project::with(&[lookup, crate::support::stock("FileKey", "k", user)]);
    project.write("VERSION", "one");
    let mut watching = project.watch("--resync 1h");
    watching.expect("changed FileKey/k");
    project.write("VERSION", "two");
    watching.until("the key", |_| project.read("out.json").contains("two").then_some(()));
}

#[test]
fn a_copy_that_takes_the_projects_name_is_kept_from_then_on() {
    let project = Project::with(&[document("File", "a", "path: out/a, content: ours")]);
    let mut watching = project.watch("--resync 1h");
    watching.expect("changed File/a");
    project.sh("cd ..; cp -a project new; sed -i s/ours/next/ new/site.yaml; mv project old; mv new project");
    watching.until("the new text", |_| (project.read("out/a") == "next").then_some(()));
}
