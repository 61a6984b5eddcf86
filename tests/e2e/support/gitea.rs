//! A real Gitea, with the users alice and bob.

use std::fs;
use std::path::Path;
use std::process::Command;
use std::sync::{Arc, Mutex, Weak};

use serde_json::json;

use super::api::Api;
use super::servers::{Server, program};
use super::{Project, Run};

/// Nothing here calls out, and hooks may reach only loopback.
const SETTINGS: &str = "
I_AM_BEING_UNSAFE_RUNNING_AS_ROOT = true
[database]
DB_TYPE = sqlite3
SQLITE_JOURNAL_MODE = WAL
SQLITE_TIMEOUT = 60000
[security]
INSTALL_LOCK = true
[picture]
DISABLE_GRAVATAR = true
ENABLE_FEDERATED_AVATAR = false
[cron.update_checker]
ENABLED = false
[webhook]
ALLOWED_HOST_LIST = loopback
[log]
LEVEL = Warn
[server]
HTTP_ADDR = 127.0.0.1
DISABLE_SSH = true
OFFLINE_MODE = true
";

pub struct Gitea {
    pub api: Api,
    pub token: String,
    server: Server,
}

impl Gitea {
    /// The tests that run at one time share a server, and each has an organisation of its own.
    pub fn shared() -> Arc<Self> {
        static RUNNING: Mutex<Weak<Gitea>> = Mutex::new(Weak::new());
        let mut running = RUNNING.lock().unwrap();
        let gitea = running.upgrade().unwrap_or_else(|| Arc::new(Self::start()));
        *running = Arc::downgrade(&gitea);
        gitea
    }

    pub fn start() -> Self {
        let mut token = String::new();
        let server = Server::start(|dir, port| {
            fs::write(dir.join("app.ini"), format!("{SETTINGS}HTTP_PORT = {port}\n")).unwrap();
            Run::of(&mut gitea(dir, "migrate")).exits(0);
            let admin = "admin user create --admin --username keeper --email keeper@example.org \
                --random-password --must-change-password=false \
                --access-token --access-token-scopes all";
            let made = Run::of(&mut gitea(dir, admin)).exits(0);
            token = made.stdout.split_whitespace().last().unwrap().into();
            gitea(dir, "web")
        });
        let credential = format!("Authorization: Bearer {token}");
        let api = Api { address: server.address(), base: "/api/v1", credential };
        for name in ["alice", "bob"] {
            let email = format!("{name}@example.org");
            let user = json!({ "username": name, "email": email, "password": "never-used-1" });
            api.call("POST /admin/users", user);
        }
        Self { api, token, server }
    }

    /// A copy of `examples/gitea` that has the package, and points at this server.
    pub fn example(&self) -> Project {
        self.project("gitea")
    }

    /// The same for any example that uses Gitea.
    pub fn project(&self, example: &str) -> Project {
        let project = Project::example(example)
            .with_variable("GITEA_URL", &self.api.url())
            .with_variable("GITEA_TOKEN", &self.token)
            .with_variable("HOOK_SECRET", "signs-deliveries");
        project.run("kind add gitea").exits(0);
        project
    }

    /// From the database, since the API never shows it.
    pub fn secret_of_hook(&self, id: i64) -> String {
        let database = rusqlite::Connection::open(self.server.path("data/gitea.db")).unwrap();
        let query = "SELECT secret FROM webhook WHERE id = ?";
        database.query_row(query, [id], |row| row.get(0)).unwrap()
    }
}

fn gitea(dir: &Path, arguments: &str) -> Command {
    let mut gitea = program("gitea");
    gitea.arg("--config").arg(dir.join("app.ini")).args(arguments.split_whitespace());
    gitea.env("HOME", dir).env("GITEA_WORK_DIR", dir);
    gitea
}
