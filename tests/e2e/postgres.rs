//! The state in a real PostgreSQL. What every store must do is tested in the engine.

use std::fs;
use std::io::{Read, Write};
use std::net::{TcpListener, TcpStream};
use std::process::{Child, Stdio};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::thread;

use crate::support::postgres::{PASSWORD, Postgres};
use crate::support::scripted::Authority;
use crate::support::{Project, Run, document, eventually, file};

/// The start of `PASSWORD`, which no encoding of a URL changes.
const TRACE: &str = "Marked";

/// A checkout of the stack `shop`, in a directory of its own.
fn checkout(url: &str, documents: &[String]) -> Project {
    let project = Project::with(documents);
    project.configure(format!("stack: shop\nstate: {url}\n"));
    project
}

fn with_secret() -> [String; 2] {
    let secret = document("Secret", "db", "generate: { password: { length: 24 } }");
    [secret, file("config", "config", "${secret.db.password}")]
}

fn with_slow_change(action: &str) -> [String; 3] {
    let slow = document("Rogue", "slow, dependsOn: [File/a]", &format!("do: {action}"));
    [file("a", "a", "1"), slow, file("b, dependsOn: [Rogue/slow]", "b", "2")]
}

/// An `apply` in the middle of a change that never ends. Killed when dropped.
struct Stuck(Child);

impl Stuck {
    fn start(project: &Project, server: &Postgres) -> Self {
        let mut apply = project.command("apply");
        let stuck = Self(apply.stdout(Stdio::null()).stderr(Stdio::piped()).spawn().unwrap());
        eventually("the first change", || project.has("a"));
        let intents = "SELECT count(*) FROM delonix.resources WHERE key = 'Rogue/slow'";
        eventually("the slow change", || server.sql(intents) == "1");
        stuck
    }

    fn end(mut self) -> Run {
        eventually("the run to stop", || self.0.try_wait().unwrap().is_some());
        let stderr = std::io::read_to_string(self.0.stderr.take().unwrap()).unwrap();
        Run { code: self.0.wait().unwrap().code(), stdout: String::new(), stderr }
    }
}

impl Drop for Stuck {
    fn drop(&mut self) {
        _ = self.0.kill();
        _ = self.0.wait();
    }
}

#[test]
fn of_two_applies_one_runs_and_a_cut_connection_stops_it() {
    let server = Postgres::start();
    let [first, second] =
        [(); 2].map(|()| checkout(&server.url(), &with_slow_change("sleep")).with_kind("rogue"));
    let running = Stuck::start(&first, &server);
    second.run("apply").exits(3).says("DX-4401").says(&format!("process {}", running.0.id()));
    second.run("plan").exits(0);
    checkout(&server.url(), &[file("c", "c", "3")]).converge("--stack other");

    server.sql("SELECT pg_terminate_backend(pid) FROM pg_locks WHERE locktype = 'advisory'");
    running.end().exits(1).says("lost the lock on the stack `shop`").never_says(TRACE);
    assert!(!first.has("b") && !second.has("a"));
    second.converge_to(&with_slow_change("log"));
    assert!(second.has("b") && !second.has(".delonix"));
}

/// Passes one connection on to `port`. Once silenced it drops all, and closes nothing.
fn relay(port: u16, is_silent: Arc<AtomicBool>) -> u16 {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let own = listener.local_addr().unwrap().port();
    thread::spawn(move || {
        let (client, _) = listener.accept().unwrap();
        let server = TcpStream::connect(("127.0.0.1", port)).unwrap();
        let pump = |mut from: &TcpStream, mut to: &TcpStream| {
            let mut buffer = [0; 8192];
            to.set_nodelay(true).unwrap();
            while let Ok(length @ 1..) = from.read(&mut buffer) {
                if !is_silent.load(SeqCst) {
                    _ = to.write_all(&buffer[..length]);
                }
            }
        };
        thread::scope(|scope| {
            scope.spawn(|| pump(&client, &server));
            pump(&server, &client);
        });
    });
    own
}

#[test]
fn after_a_silent_cut_the_run_stops_and_the_server_frees_the_lock() {
    let (server, is_silent) = (Postgres::start(), Arc::new(AtomicBool::new(false)));
    let port = relay(server.port, is_silent.clone());
    let url = server.url().replace(&server.port.to_string(), &port.to_string());
    let project = checkout(&format!("{url}?tcp_user_timeout=3000"), &with_slow_change("sleep"))
        .with_kind("rogue");
    let running = Stuck::start(&project, &server);
    is_silent.store(true, SeqCst);
    running.end().exits(1).says("lost the lock").says("has not answered for 3s");
    assert!(!project.has("b"));

    eventually("the lock to end", || {
        thread::sleep(std::time::Duration::from_millis(250));
        server.sql("SELECT count(*) FROM pg_locks WHERE locktype = 'advisory'") == "0"
    });
    project.declare(&with_slow_change("log"));
    project.converge(&format!("--state {}", server.url()));
}

#[test]
fn a_plan_only_reads_a_newer_format_is_refused_and_the_password_never_shows() {
    let server = Postgres::start();
    let (url, project) = (server.url(), Project::with(&[file("a", "a", "1")]));
    let run = |command: &str, url: &str| {
        project.run(&format!("{command} --stack shop --state {url}")).never_says(TRACE)
    };
    project.run(&format!("plan --state {url}")).exits(1).says("needs a name").never_says(TRACE);
    run("plan", &url.replace("word", "wrong")).exits(1).says("password authentication failed");
    run("apply", &url.replace("://", ":/")).exits(1).says("must start with postgres://");
    run("plan --out saved", &url).exits(0);
    assert_eq!(server.sql("SELECT to_regnamespace('delonix')"), "");
    assert!(!project.read("saved").contains(TRACE));
    Run::of(project.command("apply --plan saved").env("PGPASSWORD", PASSWORD)).exits(0);
    run("history -o json", &url).exits(0).says("apply");

    // A role that may not read is not told that there is nothing.
    server.sql("CREATE ROLE reader LOGIN PASSWORD 'Marked'; ALTER ROLE reader SET default_transaction_read_only = on");
    let reader = format!("postgres://reader:Marked@127.0.0.1:{}/postgres", server.port);
    run("plan", &reader).exits(1).says("permission denied");
    server.sql("GRANT USAGE ON SCHEMA delonix TO reader; GRANT SELECT ON ALL TABLES IN SCHEMA delonix TO reader");
    run("plan --detailed-exitcode", &reader).exits(0);
    run("destroy --yes", &reader).exits(1).says("DX-6401");

    server.sql("UPDATE delonix.format SET number = 99; DELETE FROM delonix.holders");
    for command in ["plan", "apply", "destroy --yes"] {
        run(command, &url).exits(1).says("DX-6402");
    }
    assert!(project.has("a") && server.sql("TABLE delonix.holders").is_empty());

    for config in [
        format!("{{ state: '{url}', stack: no name }}"),
        format!("stack: shop\nstate: {url}?sslmode=yes"),
        format!("state: [{url}]"),
        format!("state: {url}: ["),
    ] {
        project.configure(config);
        project.run("plan").exits(1).says("delonix.yaml").never_says(TRACE);
    }
}

#[test]
fn a_commit_waits_for_the_disk_whatever_the_server_is_set_to_now_or_later() {
    let server = Postgres::start();
    let project = checkout(&server.url(), &[file("a", "a", "0")]).applied();
    // A reload changes every setting but those that a session has made its own.
    server.sql(
        "CREATE TABLE public.seen (setting text, source text);
        CREATE FUNCTION public.note() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
            INSERT INTO public.seen SELECT setting, source FROM pg_settings WHERE name = 'synchronous_commit';
            RETURN NULL;
        END $$;
        CREATE TRIGGER note AFTER INSERT ON delonix.resources EXECUTE FUNCTION public.note()",
    );
    for (given, used) in [("off", "on"), ("on", "on"), ("remote_apply", "remote_apply")] {
        server.sql(&format!("TRUNCATE seen; ALTER ROLE keeper SET synchronous_commit = {given}"));
        project.converge_to(&[file("a", "a", &format!("under {given}"))]);
        assert_eq!(server.sql("SELECT DISTINCT * FROM seen"), format!("{used}|session"));
    }
}

#[test]
fn each_sslmode_checks_what_it_promises() {
    let (mut server, project) = (Postgres::start(), Project::with(&[file("a", "a", "1")]));
    let home = project.root.to_str().unwrap().to_owned();
    let project =
        project.with_variable("HOME", &home).with_variable("SSL_CERT_FILE", "right/ca.pem");
    _ = ["right", "wrong"].map(|name| Authority::make(&project.path(name)));
    let url = server.url();
    let check = |host: &str, query: &str, problem: Option<&str>| {
        // The name is only compared: the address is given.
        let url = format!("{}?hostaddr=127.0.0.1&{query}", url.replace("127.0.0.1", host));
        let run = project.run(&format!("history --stack shop --state {url}"));
        assert_eq!(run.code, Some(problem.map_or(0, |_| 1)), "{query}: {}", run.output());
        run.says(problem.unwrap_or_default()).never_says(TRACE);
    };
    check("127.0.0.1", "sslmode=require", Some("does not support TLS"));

    server.demand_tls(&project.path("right/server.pem"), &project.path("right/server.key"));
    let (own, other, untrusted) = ("127.0.0.1", "other.invalid", Some("invalid peer certificate"));
    for (host, query, problem) in [
        (own, "sslmode=disable", Some("no encryption")),
        (own, "sslmode=allow", None),
        (own, "", None),
        (other, "sslmode=require", None),
        (own, "sslmode=require&sslrootcert=wrong/ca.pem", untrusted),
        (own, "sslmode=verify-ca", Some("needs `sslrootcert`")),
        (own, "sslmode=verify-ca&sslrootcert=none.pem", Some("cannot read")),
        (own, "sslmode=verify-ca&sslrootcert=wrong/ca.pem", untrusted),
        (other, "sslmode=verify-ca&sslrootcert=right/ca.pem", None),
        (other, "sslmode=verify-full&sslrootcert=right/ca.pem", Some("not valid for name")),
        (own, "sslmode=verify-full&sslrootcert=wrong/ca.pem", untrusted),
        (own, "sslmode=verify-full&sslrootcert=right/ca.pem", None),
        (other, "sslrootcert=system", Some("not valid for name")),
        (own, "sslrootcert=system", None),
    ] {
        check(host, query, problem);
    }
    project.converge(&format!(
        "--stack shop --state {url}?sslmode=verify-full&sslrootcert=right/ca.pem"
    ));

    // A self-signed certificate is its own root.
    server.demand_tls(&project.path("right/ca.pem"), &project.path("right/ca.key"));
    check(own, "sslmode=verify-ca&sslrootcert=right/ca.pem", None);
    check(own, "sslmode=verify-ca&sslrootcert=wrong/ca.pem", untrusted);
    check("ca", "sslmode=verify-full&sslrootcert=right/ca.pem", None);
    check(own, "sslcert=right/client.pem&sslkey=wrong/client.key", Some("not the certificate's"));
}

#[test]
fn variables_and_the_password_file_lead_where_they_lead_psql() {
    let (server, project) = (Postgres::start(), checkout("postgres://", &[file("a", "a", "1")]));
    server.sql("CREATE DATABASE theirs");
    let port = server.port.to_string();
    project
        .write("passwords", format!("*:1:*:*:wrong\n127.0.0.1:{port}:theirs:keeper:{PASSWORD}\n"));
    let project = [
        ("PGHOST", "127.0.0.1"),
        ("PGPORT", &port),
        ("PGUSER", "keeper"),
        ("PGDATABASE", "theirs"),
        ("PGPASSFILE", "passwords"),
    ]
    .into_iter()
    .fold(project, |project, (name, value)| project.with_variable(name, value));
    project.run("apply").exits(1).says("password");
    std::fs::set_permissions(
        project.path("passwords"),
        std::os::unix::fs::PermissionsExt::from_mode(0o600),
    )
    .unwrap();
    project.converge("").never_says(TRACE);
    assert_eq!(server.sql("SELECT count(*) FROM pg_namespace WHERE nspname = 'delonix'"), "0");
    project
        .with_variable("PGSERVICE", "other")
        .run("plan")
        .exits(1)
        .says("`PGSERVICE` is not supported");
}

#[test]
fn a_stack_is_copied_there_and_back_with_its_secret_and_history() {
    let (server, project) = (Postgres::start(), Project::with(&with_secret()));
    let (url, original) = (server.url(), ".delonix/state.db");
    let copy =
        |from: &str, to: &str| project.run(&format!("state copy {from} {to}")).never_says(TRACE);
    copy(original, &url).exits(1).says("has no stack `default`");
    assert!(!project.has(".delonix"));
    project.converge("");
    let (secret, history) = (project.read("config"), project.json("history").value());
    let before = fs::read(project.path(original)).unwrap();

    copy(original, &url).exits(0).says("set `stack: default`").says("set `stateKey`");
    assert!(fs::read(project.path(original)).unwrap() == before);
    copy(original, &url).exits(3).says("has the stack `default` already");
    let config = format!("stack: default\nstate: {url}\n");
    project.configure(&config);
    project.run("plan").exits(3).says("set `stateKey`");
    project.configure(config + "stateKey: { file: .delonix/state.key }\n");
    project.run("plan --detailed-exitcode").exits(0);
    assert_eq!(project.json("history").value(), history);
    let stored = "SELECT encode(record, 'escape') FROM delonix.resources
        UNION ALL SELECT encode(value, 'escape') FROM delonix.entries";
    assert!(server.sql(stored).contains("$sealed1:") && !server.sql(stored).contains(&secret));

    copy(&url, original).exits(3);
    copy(&url, "back.db").exits(0);
    project.configure("stack: default\nstate: back.db\n");
    project.run("plan --detailed-exitcode").exits(0);
    fs::remove_file(project.path("config")).unwrap();
    project.converge("");
    assert_eq!(project.read("config"), secret);

    // Another stack may have a secret of the same name, but not the same file.
    project.converge("--stack twin --state twin.db --adopt");
    copy("--stack twin twin.db", &url)
        .exits(3)
        .says("File/config has an id that the stack `default`");
    let twin = checkout(&url, &with_secret()[..1]);
    twin.run("apply").exits(1).says("set `stateKey`");
    twin.configure(format!("stack: shop\nstate: {url}\nstateKey: another key\n"));
    twin.converge("");
}

#[test]
fn private_data_follows_its_stack_and_is_no_other_states_to_adopt() {
    let (server, project) = (Postgres::start(), Project::with(&[document("Volume", "data", "")]));
    let shared = format!("--stack default --state {}", server.url());
    project.converge("");
    project.run(&format!("state copy .delonix/state.db {}", server.url())).exits(0);
    project.run(&format!("forget Volume/data {shared}")).exits(0);
    project.run("apply --adopt --state other.db").exits(3).says("in postgres://").never_says(TRACE);
    project.converge(&format!("--adopt {shared}")).changes(&["adopt data done"]);
}

#[test]
fn watch_goes_on_once_the_server_is_back() {
    let mut server = Postgres::start();
    let project = checkout(&server.url(), &[file("a", "a", "1")]);
    let mut watching = project.watch("--resync 200ms");
    watching.expect("changed File/a");
    server.stop();
    watching.expect("failed");
    fs::remove_file(project.path("a")).unwrap();
    server.restart();
    watching.until("the file to come back", |_| project.has("a").then_some(()));
    project.run("apply").exits(0);
    watching.stop().never_says(TRACE);
}
