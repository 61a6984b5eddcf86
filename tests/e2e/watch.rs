//! `watch`, `cases` and `release`.

mod faults;
mod files;
mod healing;
mod overtaking;
mod restoring;
mod telling;

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use serde_json::{Value, json};

use crate::support::scripted::{Reply, Scripted};
use crate::support::watching::Watching;
use crate::support::{Project, document};

const FAST: &str = "--resync 100ms";

const KIND: &str = r#"
plugin: { type: disk, version: 1, apiVersion: example.org/v1, auth: { api: { credentialRef: api } } }
spec:
  fields:
    size: { type: integer, required: true, example: 1 }
    password: { type: string, sensitive: true, example: example-password }
actual-state:
  steps:
    - rest-call: { method: GET, auth: api, url: "${auth.api.endpoint}/${self.name}", result: found }
    - compare-state: { absent-when: "${result.found.status} == 404", present-when: "${result.found.status} == 200" }
    - observe: { when: "${result.found.status} == 200", fields: { size: "${result.found.body.size}" } }
provisioner:
  provision:
    steps:
      - rest-call:
          method: PUT
          auth: api
          url: "${auth.api.endpoint}/${self.name}"
          body: { size: "${spec.size}", password: "${spec.password}" }
          result: saved
      - assert: { condition: "${result.saved.status} == 200", message: "refused: ${result.saved.body.error}" }
  deprovision:
    steps:
      - rest-call: { method: DELETE, auth: api, url: "${auth.api.endpoint}/${self.name}" }
"#;

/// A server of disks. It refuses one larger than 10, quoting the request, until it is `roomy`.
struct Disks {
    server: Scripted,
    kept: Arc<Mutex<BTreeMap<String, Value>>>,
    roomy: Arc<AtomicBool>,
}

impl Disks {
    fn start() -> Self {
        let kept = Arc::new(Mutex::new(BTreeMap::<String, Value>::new()));
        let roomy = Arc::new(AtomicBool::new(false));
        let (disks, has_room) = (kept.clone(), roomy.clone());
        let server = Scripted::start(move |request| {
            let (mut disks, name) = (disks.lock().unwrap(), request.target[1..].to_owned());
            match request.method.as_str() {
                "PUT" if request.json()["size"].as_u64() > Some(10) && !has_room.load(SeqCst) => {
                    Reply::json(422, &json!({ "error": format!("no room for {}", request.json()) }))
                }
                "PUT" => Reply::json(200, disks.entry(name).insert_entry(request.json()).get()),
                "DELETE" => Reply::status(disks.remove(&name).map_or(404, |_| 204)),
                _ => disks.get(&name).map_or(Reply::status(404), |it| Reply::json(200, it)),
            }
        });
        Self { server, kept, roomy }
    }

    fn resize(&self, name: &str, size: u64) {
        self.kept.lock().unwrap().insert(name.into(), json!({ "size": size }));
    }

    fn count(&self, line: &str) -> usize {
        self.server.lines().iter().filter(|it| *it == line).count()
    }

    /// Waits until the disk has been read so many more times.
    fn await_looks(&self, watching: &mut Watching, name: &str, looks: usize) {
        let line = format!("GET /{name}");
        let wanted = self.count(&line) + looks;
        watching.until("more looks", |_| (self.count(&line) >= wanted).then_some(()));
    }
}

fn disk(metadata: &str, size: u64) -> String {
    document("Disk", metadata, &format!("size: {size}"))
}

/// `sections` are added to the Kind.
fn project(server: &Scripted, sections: &str, documents: &[String]) -> Project {
    let project = Project::with(documents);
    project.write("kinds/disk.yaml", format!("{KIND}{sections}"));
    let settings = json!({
        "endpoints": { "api": { "url": server.url } },
        "grants": { "Disk": { "http": ["api"], "secrets": ["s"] } },
    });
    project.configure(settings.to_string());
    project
}

fn configure(project: &Project, change: impl FnOnce(&mut Value)) {
    let mut settings = serde_json::from_str(&project.read("delonix.yaml")).unwrap();
    change(&mut settings);
    project.configure(settings.to_string());
}

fn cases(project: &Project, flags: &str) -> Vec<Value> {
    let listed = project.json(&format!("cases {flags}")).exits(0).value();
    listed["items"].as_array().unwrap().clone()
}

#[track_caller]
fn await_text(watching: &mut Watching, project: &Project, path: &str, text: &str) {
    let read = || std::fs::read_to_string(project.path(path)).ok();
    watching.until(&format!("{text:?} in {path}"), |_| read().filter(|it| it == text));
}

/// Time for something that must not happen.
fn linger(milliseconds: u64) {
    std::thread::sleep(Duration::from_millis(milliseconds));
}
