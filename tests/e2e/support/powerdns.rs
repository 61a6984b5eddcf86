//! A real PowerDNS on SQLite, and the Kinds of `examples/powerdns`.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use super::api::Api;
use super::servers::{Server, free_port, program};
use super::{Project, Run, authored, eventually, repository};

pub const KEY: &str = "key-for-the-tests";

/// Built once, as the example's README says.
static KINDS: LazyLock<[(&str, Vec<u8>); 2]> = LazyLock::new(|| {
    ["zone", "record"].map(|name| {
        let project = Project::new();
        let mut build = project.command("kind build --out built.wasm");
        build.arg(repository().join("examples/powerdns").join(name));
        build.env("CARGO_TARGET_DIR", authored());
        Run::of(&mut build).exits(0);
        (name, fs::read(project.path("built.wasm")).unwrap())
    })
});

pub struct PowerDns {
    pub api: Api,
    dns_port: u16,
    server: Server,
}

impl PowerDns {
    pub fn start() -> Self {
        let dns_port = free_port();
        let server = Server::start(|dir, port| {
            let mut pdns = program("pdns_server");
            let usr = Path::new(pdns.get_program()).ancestors().nth(2).unwrap().to_owned();
            let schema = usr.join("share/pdns-backend-sqlite3/schema/schema.sqlite3.sql");
            let database = rusqlite::Connection::open(dir.join("pdns.db")).unwrap();
            database.execute_batch(&fs::read_to_string(schema).unwrap()).unwrap();
            // An empty suffix turns the security poll off.
            let settings = format!(
                "no-config security-poll-suffix= socket-dir=. disable-syslog loglevel=6 \
                 launch=gsqlite3 gsqlite3-database=pdns.db gsqlite3-pragma-synchronous=0 \
                 local-address=127.0.0.1 local-port={dns_port} api=yes api-key={KEY} \
                 webserver-address=127.0.0.1 webserver-port={port} webserver-loglevel=normal"
            );
            pdns.args(settings.split_whitespace().map(|setting| format!("--{setting}")));
            pdns.arg(format!("--module-dir={}", modules(&usr).display()));
            pdns
        });
        eventually("PowerDNS to be ready", || server.log().contains("ready to distribute"));
        let (base, credential) = ("/api/v1/servers/localhost", format!("X-API-Key: {KEY}"));
        Self { api: Api { address: server.address(), base, credential }, dns_port, server }
    }

    /// A copy of `examples/powerdns`, with its Kinds built, that points at this server.
    pub fn example(&self) -> Project {
        let project = Project::example("powerdns");
        for (name, component) in &*KINDS {
            project.write(&format!("kinds/{name}.wasm"), component);
        }
        project.with_variable("PDNS_URL", &self.api.url()).with_variable("PDNS_KEY", KEY)
    }

    /// The sorted answers to a DNS query, written "NAME TYPE".
    pub fn answers(&self, question: &str) -> Vec<String> {
        let mut drill = program("drill");
        drill
            .args(["-Q", "-p", &self.dns_port.to_string(), "@127.0.0.1"])
            .args(question.split(' '));
        let mut answers: Vec<_> =
            Run::of(&mut drill).exits(0).stdout.lines().map(Into::into).collect();
        answers.sort();
        answers
    }

    /// How many requests the API's own log shows so far.
    pub fn requests(&self) -> usize {
        self.server.log().matches(" HTTP/1.1\" ").count()
    }
}

/// Debian keeps them under the name of the architecture.
fn modules(usr: &Path) -> PathBuf {
    let mut places =
        fs::read_dir(usr.join("lib")).unwrap().map(|it| it.unwrap().path().join("pdns"));
    places.find(|place| place.join("libgsqlite3backend.so").exists()).expect("no SQLite backend")
}
