//! A real kube-apiserver on etcd, from `scripts/cluster`.

use std::fs;
use std::io::{BufRead, BufReader, Write};
use std::path::PathBuf;
use std::process::{Child, ChildStdout, Command, Stdio};

use serde_json::{Value, json};
use tempfile::{NamedTempFile, TempDir};

use super::servers::{free_port, program};
use super::{Run, repository};

/// An API server with RBAC, on loopback, that ends with the test. Starting one takes several
/// seconds of processor.
///
/// It has no controller manager, scheduler or kubelet. So nothing is collected with its owner, a
/// deleted namespace stays Terminating, a deleted claim keeps its finalizer, a namespace has no
/// default ServiceAccount, and no workload becomes Available unless the test writes its status.
pub struct Cluster {
    pub port: u16,
    script: Child,
    answers: BufReader<ChildStdout>,
    kubectl: PathBuf,
    dir: TempDir,
}

impl Cluster {
    pub fn start() -> Self {
        Self::start_with(&[])
    }

    /// With a controller manager and a scheduler after all.
    pub fn whole() -> Self {
        Self::start_with(&["--whole"])
    }

    fn start_with(flags: &[&str]) -> Self {
        let (dir, port) = (TempDir::new().unwrap(), free_port());
        let mut script = Command::new(repository().join("scripts/cluster"));
        script
            .args(flags)
            .arg(dir.path())
            .arg(port.to_string())
            .stdin(Stdio::piped())
            .stdout(Stdio::piped());
        let mut script = script.spawn().unwrap();
        let answers = BufReader::new(script.stdout.take().unwrap());
        let kubectl = program("kubectl").get_program().into();
        let mut cluster = Self { port, script, answers, kubectl, dir };
        cluster.expect("ready");
        cluster
    }

    pub fn url(&self) -> String {
        format!("https://127.0.0.1:{}", self.port)
    }

    /// A file of the server's, such as `ca.crt`.
    pub fn path(&self, name: &str) -> PathBuf {
        self.dir.path().join(name)
    }

    /// That of the user `admin`, who may do anything.
    pub fn kubeconfig(&self) -> PathBuf {
        self.path("kubeconfig")
    }

    /// A new token of a ServiceAccount that exists.
    pub fn token(&self, namespace: &str, account: &str) -> String {
        self.kubectl(&format!("create token {account} -n {namespace}")).exits(0).stdout
    }

    /// That of a ServiceAccount that exists, whose namespace is its default.
    pub fn kubeconfig_of(&self, namespace: &str, account: &str) -> PathBuf {
        let context = json!({ "cluster": "it", "user": "it", "namespace": namespace });
        let cluster = json!({ "server": self.url(), "certificate-authority": self.path("ca.crt") });
        let config = json!({
            "apiVersion": "v1",
            "kind": "Config",
            "current-context": "it",
            "contexts": [{ "name": "it", "context": context }],
            "clusters": [{ "name": "it", "cluster": cluster }],
            "users": [{ "name": "it", "user": { "token": self.token(namespace, account) } }],
        });
        let path = self.path(&format!("{namespace}.{account}.kubeconfig"));
        fs::write(&path, config.to_string()).unwrap();
        path
    }

    /// kubectl as `admin`. The arguments are split at spaces.
    pub fn command(&self, arguments: &str) -> Command {
        let mut kubectl = Command::new(&self.kubectl);
        kubectl.env_clear().env("HOME", self.dir.path()).env("KUBECONFIG", self.kubeconfig());
        kubectl.args(arguments.split_whitespace());
        kubectl
    }

    pub fn kubectl(&self, arguments: &str) -> Run {
        Run::of(&mut self.command(arguments))
    }

    /// For `apply -f -` and the like.
    pub fn kubectl_with(&self, arguments: &str, input: &str) -> Run {
        let file = NamedTempFile::new().unwrap();
        fs::write(&file, input).unwrap();
        Run::of(self.command(arguments).stdin(file.reopen().unwrap()))
    }

    /// What `kubectl get` finds, which must be there.
    #[track_caller]
    pub fn get(&self, arguments: &str) -> Value {
        self.kubectl(&format!("get {arguments} -o json")).exits(0).value()
    }

    /// The audit log's events for a user's writes so far, the refused ones too. A ServiceAccount
    /// is `system:serviceaccount:NAMESPACE:NAME`. An event is logged just after its answer is sent.
    pub fn writes(&self, user: &str) -> Vec<Value> {
        let log = fs::read_to_string(self.path("audit.log")).unwrap();
        let whole = log.split_inclusive('\n').filter(|line| line.ends_with('\n'));
        let events = whole.map(|line| serde_json::from_str::<Value>(line).unwrap());
        events.filter(|event| event["user"]["username"] == user).collect()
    }

    /// Kills the API server. etcd keeps the objects.
    pub fn stop(&mut self) {
        self.order("stop", "stopped");
    }

    /// Starts it again after [`Self::stop`], on the same port.
    pub fn restart(&mut self) {
        self.order("start", "ready");
    }

    fn order(&mut self, order: &str, answer: &str) {
        writeln!(self.script.stdin.as_ref().unwrap(), "{order}").unwrap();
        self.expect(answer);
    }

    fn expect(&mut self, answer: &str) {
        let mut line = String::new();
        self.answers.read_line(&mut line).unwrap();
        assert_eq!(line.trim_end(), answer, "from scripts/cluster");
    }
}

impl Drop for Cluster {
    fn drop(&mut self) {
        // Waiting closes its input, which ends it.
        _ = self.script.wait();
    }
}
