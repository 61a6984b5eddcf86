//! Real servers, on loopback.

use std::fs::{self, File};
use std::net::{TcpListener, TcpStream};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};

use serde_json::json;
use tempfile::TempDir;

use super::{Run, eventually, repository};

/// One of the programs that `scripts/servers` knows.
pub fn program(name: &str) -> Command {
    let found = Run::of(Command::new(repository().join("scripts/servers")).arg(name)).exits(0);
    Command::new(found.stdout.trim_end())
}

/// Killed when dropped. A failing test shows its log.
pub struct Server {
    pub port: u16,
    process: Child,
    dir: TempDir,
}

impl Server {
    /// `command` is given an empty directory and a free port. Returns once that port answers.
    pub fn start(command: impl FnOnce(&Path, u16) -> Command) -> Self {
        Self::start_on(free_port(), command)
    }

    pub fn start_on(port: u16, command: impl FnOnce(&Path, u16) -> Command) -> Self {
        let dir = TempDir::new().unwrap();
        let log = File::create(dir.path().join("server.log")).unwrap();
        let mut command = command(dir.path(), port);
        command.current_dir(dir.path()).stdin(Stdio::null());
        let process = command.stdout(log.try_clone().unwrap()).stderr(log).spawn().unwrap();
        let mut server = Self { port, process, dir };
        eventually("the server to listen", || {
            assert_eq!(server.process.try_wait().unwrap(), None, "{command:?} has ended");
            TcpStream::connect(server.address()).is_ok()
        });
        server
    }

    /// Debian's docker-registry. `login` is a line of an htpasswd file, hashed with bcrypt.
    pub fn registry(login: Option<&str>) -> Self {
        Self::registry_on(free_port(), login)
    }

    pub fn registry_on(port: u16, login: Option<&str>) -> Self {
        Self::start_on(port, |dir, port| {
            let mut config = json!({
                "version": "0.1",
                "storage": { "filesystem": { "rootdirectory": dir.join("data") } },
                "http": { "addr": format!("127.0.0.1:{port}") },
            });
            if let Some(login) = login {
                fs::write(dir.join("users"), login).unwrap();
                config["auth"] =
                    json!({ "htpasswd": { "realm": "tests", "path": dir.join("users") } });
            }
            fs::write(dir.join("config.yml"), config.to_string()).unwrap();
            let mut registry = program("docker-registry");
            registry.args(["serve", "config.yml"]).env_clear();
            registry
        })
    }

    pub fn address(&self) -> String {
        format!("127.0.0.1:{}", self.port)
    }

    pub fn path(&self, path: &str) -> PathBuf {
        self.dir.path().join(path)
    }

    pub fn log(&self) -> String {
        String::from_utf8_lossy(&fs::read(self.path("server.log")).unwrap_or_default()).into()
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        _ = self.process.kill();
        _ = self.process.wait();
        if std::thread::panicking() {
            eprintln!("The server's log:\n{}", self.log());
        }
    }
}

pub fn free_port() -> u16 {
    TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port()
}
