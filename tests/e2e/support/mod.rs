//! A scratch project, and the binary run in it.

pub mod api;
pub mod browser;
pub mod cluster;
pub mod debian;
pub mod gitea;
pub mod guests;
pub mod image;
pub mod node;
pub mod postgres;
pub mod powerdns;
mod run;
pub mod scripted;
pub mod served;
pub mod servers;
pub mod watching;

use std::fs;
use std::io::Write;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use tempfile::TempDir;

pub use self::run::Run;

pub fn repository() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).parent().unwrap()
}

/// Under the target directory. CI starts with none of these.
pub fn shared(name: &str) -> PathBuf {
    Path::new(env!("CARGO_TARGET_TMPDIR")).join(name)
}

/// Cargo's target directory for the Kinds that tests build. It is not among the `shared`,
/// so their dependencies stay built between runs of CI.
pub fn authored() -> PathBuf {
    shared("").with_file_name("authored")
}

/// `./dev test` builds it first. `DELONIX_TEST_BINARY` names another, such as an earlier release.
pub fn binary() -> PathBuf {
    let built =
        || std::env::current_exe().unwrap().ancestors().nth(2).unwrap().join("delonix-host");
    std::env::var_os("DELONIX_TEST_BINARY").map_or_else(built, PathBuf::from)
}

/// One document. `metadata` is the inside of a flow map, starting with the name.
pub fn document(kind: &str, metadata: &str, spec: &str) -> String {
    let version = match kind {
        "File" | "Directory" | "Volume" | "ShareVolume" | "Storage" | "Stack" | "Secret"
        | "ConfigMap" => "delonix.io/v1",
        "Network" | "NetworkRoute" | "NetworkPolicy" | "NetworkAccessRule" | "Dependency"
        | "IPPool" | "Service" => "networking.delonix.io/v1alpha1",
        "Pod" | "Container" | "Workload" | "Deployment" | "Job" | "VirtualMachine" => {
            "compute.delonix.io/v1alpha1"
        }
        "HTTPRoute" | "Ingress" => "gateway.delonix.io/v1alpha1",
        "Image" => "artifact.delonix.io/v1alpha1",
        "RuntimePolicy" => "security.delonix.io/v1alpha1",
        _ => "example.org/v1",
    };
    format!(
        "---\napiVersion: {version}\nkind: {kind}\nmetadata: {{ name: {metadata} }}\nspec: {{ {spec} }}\n"
    )
}

/// The same, of any stock Kind.
pub fn stock(kind: &str, metadata: &str, spec: &str) -> String {
    document(kind, metadata, spec).replacen("example.org/v1", "delonix.io/v1", 1)
}

pub fn file(metadata: &str, path: &str, content: &str) -> String {
    document("File", metadata, &format!("path: {path:?}, content: {content:?}"))
}

/// `project/` and `data/` in a temporary directory.
pub struct Project {
    pub dir: PathBuf,
    pub root: PathBuf,
    environment: Vec<(String, String)>,
    /// The words that come before the binary in each command.
    launcher: Vec<String>,
    _temporary: TempDir,
}

impl Project {
    pub fn new() -> Self {
        let temporary = TempDir::new().unwrap();
        let root = temporary.path().canonicalize().unwrap();
        fs::create_dir(root.join("project")).unwrap();
        let dir = root.join("project");
        Self { dir, root, environment: Vec::new(), launcher: Vec::new(), _temporary: temporary }
    }

    /// With the documents in `site.yaml`.
    pub fn with(documents: &[String]) -> Self {
        let project = Self::new();
        project.declare(documents);
        project
    }

    /// A copy of the committed files of `examples/NAME`.
    pub fn example(name: &str) -> Self {
        Self::copy_of(&format!("examples/{name}"))
    }

    /// The same for any folder of the repository.
    pub fn copy_of(folder: &str) -> Self {
        let (project, source) = (Self::new(), repository().join(folder));
        let left_by_a_run = ["out/", ".delonix/", "target/"];
        for file in
            tree(&source).iter().filter(|it| !left_by_a_run.iter().any(|dir| it.contains(dir)))
        {
            if source.join(file).is_file() {
                project.write(file, fs::read(source.join(file)).unwrap());
            }
        }
        project
    }

    pub fn with_variable(mut self, name: &str, value: &str) -> Self {
        self.environment.push((name.into(), value.into()));
        self
    }

    /// Has another program start the binary.
    pub fn through(mut self, launcher: &[&str]) -> Self {
        self.launcher.extend(launcher.iter().map(|word| word.to_string()));
        self
    }

    /// As a user with no privilege, who yet owns the test's files.
    pub fn without_root(self) -> Self {
        self.through(&["unshare", "--map-user=1000", "--map-group=1000"])
    }

    pub fn declare(&self, documents: &[String]) {
        self.write("site.yaml", documents.concat());
    }

    pub fn configure(&self, settings: impl AsRef<[u8]>) {
        self.write("delonix.yaml", settings);
    }

    pub fn path(&self, path: &str) -> PathBuf {
        self.dir.join(path)
    }

    pub fn write(&self, path: &str, contents: impl AsRef<[u8]>) {
        fs::create_dir_all(self.path(path).parent().unwrap()).unwrap();
        fs::write(self.path(path), contents).unwrap();
    }

    #[track_caller]
    pub fn read(&self, path: &str) -> String {
        fs::read_to_string(self.path(path)).unwrap()
    }

    pub fn has(&self, path: &str) -> bool {
        self.path(path).symlink_metadata().is_ok()
    }

    pub fn mode(&self, path: &str) -> u32 {
        self.path(path).metadata().unwrap().permissions().mode() & 0o7777
    }

    /// Everything below a directory of the project, sorted.
    pub fn tree(&self, path: &str) -> Vec<String> {
        tree(&self.path(path))
    }

    /// The arguments are split at spaces.
    pub fn command(&self, arguments: &str) -> Command {
        let mut words = self.launcher.iter().map(PathBuf::from).chain([binary()]);
        let mut command = Command::new(words.next().unwrap());
        command.args(words);
        command.args(arguments.split_whitespace()).current_dir(&self.dir).stdin(Stdio::null());
        command.env("DELONIX_CACHE", shared("cache")).env("DELONIX_DATA", self.root.join("data"));
        command.env_remove("DELONIX_LANG");
        command.envs(self.environment.clone());
        command
    }

    pub fn run(&self, arguments: &str) -> Run {
        Run::of(&mut self.command(arguments))
    }

    /// Runs a script in its folder, and gives what that prints.
    pub fn sh(&self, script: &str) -> String {
        Run::of(Command::new("sh").args(["-ec", script]).current_dir(&self.dir)).exits(0).stdout
    }

    pub fn json(&self, arguments: &str) -> Run {
        self.run(&format!("{arguments} -o json"))
    }

    /// Applies, which must succeed and leave nothing for the next plan.
    #[track_caller]
    pub fn converge(&self, flags: &str) -> Run {
        let run = self.json(&format!("apply {flags}")).exits(0);
        self.run(&format!("plan --detailed-exitcode {flags}")).exits(0);
        run
    }

    /// Declares the documents, and converges with no flags.
    #[track_caller]
    pub fn converge_to(&self, documents: &[String]) -> Run {
        self.declare(documents);
        self.converge("")
    }

    /// Once it has converged with no flags.
    #[track_caller]
    pub fn applied(self) -> Self {
        self.converge("");
        self
    }

    /// The outputs of the resource `KIND/NAME`.
    #[track_caller]
    pub fn outputs(&self, key: &str) -> serde_json::Value {
        self.json(&format!("get {key}")).exits(0).value()["items"][0]["status"]["outputs"].take()
    }

    /// One of them, which is text.
    #[track_caller]
    pub fn output(&self, key: &str, name: &str) -> String {
        self.outputs(key)[name].as_str().unwrap().into()
    }

    /// Its state, in SQLite.
    pub fn state(&self) -> rusqlite::Connection {
        rusqlite::Connection::open(self.path(".delonix/state.db")).unwrap()
    }
}

fn tree(top: &Path) -> Vec<String> {
    let (mut found, mut unread) = (Vec::new(), vec![top.to_owned()]);
    while let Some(dir) = unread.pop() {
        for entry in fs::read_dir(dir).into_iter().flatten().map(Result::unwrap) {
            found.push(entry.path().strip_prefix(top).unwrap().to_str().unwrap().to_owned());
            unread.extend(entry.file_type().unwrap().is_dir().then(|| entry.path()));
        }
    }
    found.sort();
    found
}

/// Says that the running test cannot run here. With `DELONIX_TEST_NO_SKIPS`, as in CI, it fails.
#[track_caller]
pub fn skip(reason: &str) {
    assert!(std::env::var_os("DELONIX_TEST_NO_SKIPS").is_none(), "cannot be skipped: {reason}");
    let line = format!("SKIPPED {}: {reason}\n", std::thread::current().name().unwrap_or("a test"));
    // `eprintln!` would be captured, and never shown for a test that passes.
    std::io::stderr().write_all(line.as_bytes()).unwrap();
}

/// Polls until something has happened.
#[track_caller]
pub fn eventually(what: &str, mut happened: impl FnMut() -> bool) {
    let began = std::time::Instant::now();
    while !happened() {
        assert!(began.elapsed().as_secs() < 120, "waited in vain for {what}");
        std::thread::sleep(std::time::Duration::from_millis(2));
    }
}
