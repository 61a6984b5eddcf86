//! A package's real server, from `scripts/serve`, and a project that has the package.

use std::io::{BufRead, BufReader};
use std::process::{Child, Command, Stdio};

use serde_json::Value;

use super::api::Api;
use super::servers::free_port;
use super::{Project, repository};

/// Stopped when dropped.
pub struct Served {
    pub project: Project,
    pub port: u16,
    process: Child,
}

impl Served {
    /// That of every server but Gitea.
    pub const TOKEN: &str = "0123456789abcdef0123456789abcdef01234567";

    pub fn start(name: &str) -> Self {
        let (project, port) = (Project::new(), free_port());
        let mut command = Command::new(repository().join("scripts/serve"));
        command.arg(name).arg(&project.root).arg(port.to_string());
        let mut process = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let said = BufReader::new(process.stdout.take().unwrap()).lines().next();
        let served = Self { project, port, process };
        assert_eq!(said.unwrap().unwrap(), "ready");
        served.project.configure(served.project.read("../delonix.yaml"));
        served
    }

    /// Another project for the same server, with the package and no state.
    pub fn project_with(&self, package: &str) -> Project {
        let project = Project::new();
        project.configure(self.project.read("../delonix.yaml"));
        project.run(&format!("kind add {package}")).exits(0);
        project
    }

    #[track_caller]
    pub fn ask_vault(&self, request: &str, body: Value) -> Value {
        let (address, credential) =
            (format!("127.0.0.1:{}", self.port), format!("X-Vault-Token: {}", Self::TOKEN));
        Api { address, base: "/v1", credential }.call(request, body)
    }
}

impl Drop for Served {
    fn drop(&mut self) {
        // That closes its input first.
        _ = self.process.wait();
    }
}
