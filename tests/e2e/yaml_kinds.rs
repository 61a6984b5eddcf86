//! Kinds that are written in YAML. Real servers are in `gitea.rs`; this one does as each test says.

mod endpoints;
mod irregular;
mod life;
mod loading;
mod owners;
mod reading;
mod shown;
mod steps;

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};

use serde_json::{Value, json};

use crate::support::scripted::{Reply, Request, Scripted};
use crate::support::{Project, document};

const FIELDS: &str = "name: { type: string, required: true, immutable: true }, \
    note: { type: string, clearWith: '' }, \
    tags: { type: list, item-type: string, set: true }, \
    labels: { type: map, value-type: string }";
const GET: &str =
    "{ rest-call: { url: '${auth.main.endpoint}/things/${spec.name}', result: got } }";
const COMPARE: &str = "{ compare-state: { absent-when: '${result.got.status} == 404', \
    present-when: '${result.got.status} == 200' } }";
const PUT: &str = "{ rest-call: { method: PUT, url: '/things/${spec.name}', \
    body: { note: '${spec.note}', tags: '${spec.tags}', labels: '${spec.labels}' } } }";

/// The parts of the Kind `Thing`. Steps are the inside of a flow list.
struct Thing {
    fields: String,
    actual: String,
    provision: String,
    deprovision: String,
    /// More of `provisioner`, and more sections.
    changes: String,
    sections: String,
}

impl Default for Thing {
    fn default() -> Self {
        let observe = "{ observe: { fields: { note: '${result.got.body.note}', \
            labels: '${result.got.body.labels}' } } }";
        Self {
            fields: FIELDS.into(),
            actual: [GET, COMPARE, observe].join(", "),
            provision: PUT.into(),
            deprovision: "{ rest-call: { method: DELETE, url: '/things/${spec.name}' } }".into(),
            changes: String::new(),
            sections: String::new(),
        }
    }
}

impl Thing {
    /// With these steps before the usual ones of `provision`.
    fn doing(steps: &str) -> Self {
        Self { provision: format!("{steps}, {PUT}"), ..Self::default() }
    }

    fn text(&self) -> String {
        let Self { fields, actual, provision, deprovision, changes, sections } = self;
        format!(
            "plugin: {{ type: thing, version: 1, apiVersion: example.org/v1, \
               auth: {{ main: {{ credentialRef: api }} }} }}\n\
             spec: {{ fields: {{ {fields} }} }}\n\
             actual-state: {{ steps: [{actual}] }}\n\
             provisioner: {{ provision: {{ steps: [{provision}] }}, \
               deprovision: {{ steps: [{deprovision}] }}, {changes} }}\n\
             {sections}\n"
        )
    }

    /// A project that declares `Thing/a`, with more fields than its name.
    fn project(&self, api: &Api, fields: &str) -> Project {
        let project = Project::with(&[thing("a", fields)]);
        project.write("kinds/thing.yaml", self.text());
        let config = "manifests: [site.yaml]\ngrants: { Thing: { http: [api] } }\n";
        let url = &api.server.url;
        project.configure(format!("{config}endpoints: {{ api: {{ url: '{url}/v1' }} }}"));
        project
    }
}

fn thing(name: &str, fields: &str) -> String {
    document("Thing", name, &format!("name: {name}, {fields}"))
}

type Script = Box<dyn FnMut(&Request) -> Option<Reply> + Send>;

/// Keeps JSON objects by their paths, unless a script answers first.
struct Api {
    server: Scripted,
    objects: Arc<Mutex<BTreeMap<String, Value>>>,
    script: Arc<Mutex<Script>>,
}

impl Api {
    fn new() -> Self {
        let objects = Arc::<Mutex<BTreeMap<_, _>>>::default();
        let script = Arc::new(Mutex::new(Box::new(|_: &Request| None) as Script));
        let (stored, scripted) = (objects.clone(), script.clone());
        let server = Scripted::start(move |request| {
            let reply = scripted.lock().unwrap()(request);
            reply.unwrap_or_else(|| store(&mut stored.lock().unwrap(), request))
        });
        Self { server, objects, script }
    }

    fn script(&self, script: impl FnMut(&Request) -> Option<Reply> + Send + 'static) {
        *self.script.lock().unwrap() = Box::new(script);
    }

    /// Answers the requests whose "METHOD TARGET" starts so, in turn. Later ones go to the store.
    fn answer(&self, start: &'static str, replies: impl Into<Vec<Reply>>) {
        let mut replies = replies.into().into_iter();
        self.script(move |request| {
            let line = format!("{} {}", request.method, request.target);
            if line.starts_with(start) { replies.next() } else { None }
        });
    }

    fn object(&self, path: &str) -> Value {
        self.objects.lock().unwrap().get(path).cloned().unwrap_or_default()
    }

    fn put(&self, path: &str, object: Value) {
        self.objects.lock().unwrap().insert(path.into(), object);
    }

    /// Each request but the reads, as "METHOD TARGET".
    fn writes(&self) -> Vec<String> {
        self.server.lines().into_iter().filter(|line| !line.starts_with("GET")).collect()
    }

    fn last(&self, method: &str) -> Request {
        self.server.requests().into_iter().rfind(|it| it.method == method).unwrap()
    }
}

fn store(objects: &mut BTreeMap<String, Value>, request: &Request) -> Reply {
    let path = request.target.split('?').next().unwrap().to_owned();
    let mut body: Value = serde_json::from_slice(&request.body).unwrap_or(json!({}));
    let found = match request.method.as_str() {
        "GET" => objects.get(&path).cloned(),
        "DELETE" => objects.remove(&path),
        "POST" => {
            body["id"] = (objects.len() + 7).into();
            objects.insert(format!("{path}/{}", body["id"]), body.clone());
            return Reply::json(201, &body);
        }
        _ => {
            objects.insert(path, body.clone());
            Some(body)
        }
    };
    found.map_or(Reply::with(404, "not found"), |object| Reply::json(200, &object))
}
