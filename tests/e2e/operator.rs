//! `operator`, against a real API server, with the rights that `operator install` prints.

mod namespaces;
mod objects;
mod page;
mod shares;

use std::sync::{Arc, Mutex, Weak};
use std::time::{Duration, Instant};

use serde_json::Value;

use crate::support::cluster::Cluster;
use crate::support::gitea::Gitea;
use crate::support::watching::Watching;
use crate::support::{Project, Run};

const HOME: &str = "delonix-system";
const MONOLITH: &str = "delonix";

/// One object. `metadata` is the inside of a flow map, starting with the name.
fn object(kind: &str, metadata: &str, spec: &str) -> String {
    let version = match kind {
        "File" | "Directory" => "storage.delonix.io/v1alpha1",
        "Stack" | "Secret" => "core.delonix.io/v1alpha1",
        "Banner" => "example.org/v1",
        _ => "plugins.delonix.io/v1alpha1",
    };
    format!(
        "---\napiVersion: {version}\nkind: {kind}\nmetadata: {{ name: {metadata} }}\nspec: {{ {spec} }}\n"
    )
}

fn file(metadata: &str, path: &str, content: &str) -> String {
    object("File", metadata, &format!("path: {path:?}, content: {content:?}"))
}

/// Applies what `operator install` prints.
fn install(cluster: &Cluster, project: &Project, flags: &str) {
    let objects = project.run(&format!("operator install --plain {flags}")).exits(0).stdout;
    cluster.kubectl_with("apply -f -", &objects).exits(0);
    Namespace { cluster, name: HOME }.until("the definitions", || {
        let all = cluster.get("crd")["items"].take();
        let has = |it: &Value, name| condition(it, name)["status"] == "True";
        all.as_array().unwrap().iter().all(|it| has(it, "Established") && has(it, "NamesAccepted"))
    });
}

fn operator(cluster: &Cluster, project: &Project, account: &str, flags: &str) -> Watching {
    let mut command = project.command(&format!("operator {flags}"));
    command.env("KUBECONFIG", cluster.kubeconfig_of(HOME, account));
    Watching::of(command)
}

fn condition<'a>(object: &'a Value, name: &str) -> &'a Value {
    let mut all = object["status"]["conditions"].as_array().into_iter().flatten();
    all.find(|it| it["type"] == name).unwrap_or(&Value::Null)
}

/// One operator for the tests that run at one time. Each has namespaces of its own.
struct Fleet {
    operator: Watching,
    cluster: Cluster,
    project: Project,
    gitea: Arc<Gitea>,
}

impl Fleet {
    fn shared() -> Arc<Self> {
        static RUNNING: Mutex<Weak<Fleet>> = Mutex::new(Weak::new());
        let mut running = RUNNING.lock().unwrap();
        let fleet = running.upgrade().unwrap_or_else(|| Arc::new(Self::start()));
        *running = Arc::downgrade(&fleet);
        fleet
    }

    fn start() -> Self {
        let (cluster, gitea) = (Cluster::start(), Gitea::shared());
        let project = gitea.example().with_kind("banner");
        let config = project
            .read("delonix.yaml")
            .replace("vars:\n", "vars:\n  title: Ours\n  colour: teal\n")
            .replace("[gitea] }", "[gitea], secrets: [db] }");
        project
            .configure(config + "  Banner: { files: { write: [out] }, namespaces: [trusted] }\n");
        project.write("out/.keep", "");
        project.write("modules/site.yaml", crate::composing::SITE);
        let undotted = project
            .read("kinds/gitea/gitea-user-variable.yaml")
            .replace("type: gitea-user-variable", "type: undotted\n  apiVersion: nodot/v1");
        project.write("kinds/undotted.yaml", undotted);
        install(&cluster, &project, "--profile monolith");
        project.write("kinds/broken.wasm", "no component");
        let operator = operator(&cluster, &project, MONOLITH, "--resync 1s --listen 0");
        Self { operator, cluster, project, gitea }
    }

    fn namespace(&self, name: &'static str) -> Namespace<'_> {
        Namespace::create(&self.cluster, name)
    }
}

/// kubectl in one namespace.
struct Namespace<'a> {
    cluster: &'a Cluster,
    name: &'static str,
}

impl<'a> Namespace<'a> {
    fn create(cluster: &'a Cluster, name: &'static str) -> Self {
        cluster.kubectl(&format!("create namespace {name}")).exits(0);
        Self { cluster, name }
    }

    #[track_caller]
    fn kubectl(&self, arguments: &str) -> Run {
        self.cluster.kubectl(&format!("-n {} {arguments}", self.name)).exits(0)
    }

    #[track_caller]
    fn apply(&self, objects: &[String]) {
        self.cluster
            .kubectl_with(&format!("-n {} apply -f -", self.name), &objects.concat())
            .exits(0);
    }

    #[track_caller]
    fn get(&self, what: &str) -> Value {
        self.kubectl(&format!("get {what} -o json")).value()
    }

    #[track_caller]
    fn delete(&self, what: &str) {
        self.kubectl(&format!("delete {what} --timeout 60s"));
    }

    #[track_caller]
    fn until(&self, what: &str, mut happened: impl FnMut() -> bool) {
        let began = Instant::now();
        while !happened() {
            if began.elapsed() > Duration::from_secs(60) {
                panic!(
                    "waited in vain for {what}\n{}",
                    self.kubectl("get delonix -o wide").output()
                );
            }
            std::thread::sleep(Duration::from_millis(100));
        }
    }

    /// Waits until the condition is about the present spec and has this reason. Gives its message.
    #[track_caller]
    fn becomes(&self, what: &str, reason: &str) -> String {
        let mut ready = Value::Null;
        self.until(&format!("{what} to be {reason}"), || {
            let object = self.get(what);
            ready = condition(&object, "Ready").clone();
            ready["reason"] == reason
                && ready["observedGeneration"] == object["metadata"]["generation"]
        });
        assert_eq!(ready["status"] == "True", reason == "Synced");
        ready["message"].as_str().unwrap().into()
    }

    #[track_caller]
    fn says(&self, what: &str, reason: &str, text: &str) {
        let message = self.becomes(what, reason);
        assert!(message.contains(text), "no {text:?} in {message:?}");
    }

    #[track_caller]
    fn has_event(&self, name: &str, reason: &str) {
        let selector =
            format!("events --field-selector involvedObject.name={name},reason={reason}");
        self.until(&selector, || self.get(&selector)["items"][0].is_object());
    }
}
