//! A real PostgreSQL on loopback. The stores' own tests include this file, so it stands alone.

use std::fs::{self, File};
use std::net::TcpListener;
use std::os::unix::fs::{PermissionsExt, chown};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use rustix::process::{Pid, Signal, geteuid, kill_process};
use tempfile::TempDir;

/// That of the superuser, `keeper`.
pub const PASSWORD: &str = "Marked/pass@word";
const NOBODY: u32 = 65534;

/// Stopped when dropped. A failing test shows its log.
pub struct Postgres {
    pub port: u16,
    process: Option<Child>,
    programs: PathBuf,
    dir: TempDir,
}

impl Postgres {
    pub fn start() -> Self {
        let above = Path::new(env!("CARGO_MANIFEST_DIR")).ancestors();
        let script = above.map(|dir| dir.join("scripts/servers")).find(|it| it.exists()).unwrap();
        let program = fs::canonicalize(output(Command::new(script).arg("postgres"))).unwrap();
        let port = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port();
        let (programs, dir) = (program.parent().unwrap().into(), TempDir::new().unwrap());
        let mut server = Self { port, process: None, programs, dir };
        give(server.dir.path());
        server.put("password", PASSWORD);
        let settings =
            "-D data -U keeper --pwfile password -A scram-sha-256 -E UTF8 --no-locale --no-sync";
        output(server.unprivileged("initdb").args(settings.split(' ')));
        server.restart();
        server
    }

    /// With the password in it.
    pub fn url(&self) -> String {
        format!("postgres://keeper:Marked%2Fpass%40word@127.0.0.1:{}/postgres", self.port)
    }

    /// What psql prints, with nothing around it.
    #[track_caller]
    pub fn sql(&self, sql: &str) -> String {
        output(self.psql().args(["-c", sql]))
    }

    /// The same, through a pool on another port.
    #[track_caller]
    pub fn sql_through(&self, port: u16, sql: &str) -> String {
        let url = format!("postgres://keeper@127.0.0.1:{port}/postgres");
        output(
            Command::new(self.programs.join("psql")).env_clear().args(["-XAtqw", &url, "-c", sql]),
        )
    }

    /// From now on takes only connections with TLS.
    pub fn demand_tls(&mut self, certificate: &Path, key: &Path) {
        self.put("data/server.crt", fs::read(certificate).unwrap());
        self.put("data/server.key", fs::read(key).unwrap());
        self.put("data/postgresql.auto.conf", "ssl = on\n");
        self.put("data/pg_hba.conf", "hostssl all all 127.0.0.1/32 scram-sha-256\n");
        self.restart();
    }

    pub fn restart(&mut self) {
        self.stop();
        let log = File::create(self.dir.path().join("log")).unwrap();
        let mut command = self.unprivileged("postgres");
        command.args([
            "-D",
            "data",
            "-h",
            "127.0.0.1",
            "-k",
            "",
            "-F",
            "-p",
            &self.port.to_string(),
        ]);
        self.process = Some(command.stdout(Stdio::null()).stderr(log).spawn().unwrap());
        let began = Instant::now();
        while !self.psql().args(["-c", "SELECT"]).output().unwrap().status.success() {
            assert_eq!(self.process.as_mut().unwrap().try_wait().unwrap(), None);
            assert!(began.elapsed().as_secs() < 120, "waited in vain for PostgreSQL");
            std::thread::sleep(Duration::from_millis(20));
        }
    }

    /// SIGKILL would leave its other processes, and its shared memory.
    pub fn stop(&mut self) {
        if let Some(mut process) = self.process.take() {
            if let Ok(None) = process.try_wait() {
                _ = kill_process(Pid::from_child(&process), Signal::INT);
            }
            _ = process.wait();
        }
    }

    fn psql(&self) -> Command {
        let mut psql = Command::new(self.programs.join("psql"));
        psql.env_clear().env("PGSSLROOTCERT", self.dir.path().join("none"));
        psql.args(["-XAtqw", &self.url()]);
        psql
    }

    /// Root runs it as nobody. The package may lie in root's own home, and cannot be moved: then
    /// the program gets a mount namespace where that home holds nothing else.
    fn unprivileged(&self, name: &str) -> Command {
        let (program, package) = (self.programs.join(name), self.programs.parent().unwrap());
        let is_closed = |dir: &&Path| dir.metadata().unwrap().permissions().mode() & 0o001 == 0;
        let mut command = Command::new(&program);
        if geteuid().is_root() {
            command = Command::new("env");
            if let Some(home) = package.ancestors().filter(is_closed).last() {
                let script = r#"mkdir -p view && mount --bind "$1" view && mount -t tmpfs none "$0" &&
                    (umask 022; mkdir -p "$1") && mount --bind view "$1" && shift && exec "$@""#;
                command.args(["unshare", "--mount", "sh", "-c", script]).args([home, package]);
            }
            let ids = [format!("--reuid={NOBODY}"), format!("--regid={NOBODY}")];
            command.args(["setpriv", "--clear-groups"]).args(ids).arg(program);
        }
        command.current_dir(self.dir.path()).stdin(Stdio::null());
        command
    }

    fn put(&self, name: &str, contents: impl AsRef<[u8]>) {
        let path = self.dir.path().join(name);
        fs::write(&path, contents).unwrap();
        fs::set_permissions(&path, fs::Permissions::from_mode(0o600)).unwrap();
        give(&path);
    }
}

/// To the user that the server runs as.
fn give(path: &Path) {
    if geteuid().is_root() {
        chown(path, Some(NOBODY), Some(NOBODY)).unwrap();
    }
}

impl Drop for Postgres {
    fn drop(&mut self) {
        self.stop();
        if std::thread::panicking() {
            let log = fs::read_to_string(self.dir.path().join("log")).unwrap_or_default();
            eprintln!("PostgreSQL's log:\n{log}");
        }
    }
}

#[track_caller]
fn output(command: &mut Command) -> String {
    let output = command.output().unwrap();
    assert!(output.status.success(), "{command:?}: {}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap().trim_end().into()
}
