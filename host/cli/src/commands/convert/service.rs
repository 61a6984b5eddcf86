//! A service, as a Deployment; or as a Job, if another waits for its end.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::{Value, json};

use super::compose::{Compose, list, pairs, take, take_switch, text};
use super::variables;

/// For messages, its path in the file; and what has not been taken of it.
pub struct ComposeService {
    pub name: String,
    pub path: String,
    pub rest: Value,
}

impl ComposeService {
    pub fn take(&mut self, path: &str) -> Value {
        self.rest.pointer_mut(&format!("/{path}")).map(Value::take).unwrap_or_default()
    }

    /// The first of two spellings that is there. If the second differs from it, that stays to be named.
    fn either<'a>(&mut self, one: &'a str, other: &'a str) -> &'a str {
        let [first, second] = [one, other]
            .map(|path| self.rest.pointer(&format!("/{path}")).cloned().unwrap_or_default());
        if first == second {
            self.take(other);
        }
        if first.is_null() { other } else { one }
    }
}

impl Compose {
    pub fn services(&mut self) {
        let (all, optional): (Vec<_>, Vec<_>) = pairs(self.take(&["services"]))
            .into_iter()
            .partition(|it| list(it.1["profiles"].clone()).is_empty());
        self.left_out
            .extend(optional.iter().map(|it| format!("services.{}, which is in a profile", it.0)));
        let needs = all.iter().flat_map(|it| pairs(it.1["depends_on"].clone()));
        let jobs = BTreeSet::from_iter(
            needs.filter(|it| it.1["condition"] == "service_completed_successfully").map(|it| it.0),
        );
        let kinds = BTreeMap::from_iter(
            all.iter()
                .map(|it| (it.0.clone(), if jobs.contains(&it.0) { "Job" } else { "Deployment" })),
        );
        for (name, rest) in all {
            let mut service = ComposeService { path: format!("services.{name}"), name, rest };
            self.service(&mut service, &kinds);
            self.name_rest(&service.path, &service.rest);
        }
    }

    fn service(&mut self, service: &mut ComposeService, kinds: &BTreeMap<String, &str>) {
        let (mut container, mut pod) = (self.container(service), json!({}));
        let writes = self.mounts(service, &mut pod, &mut container);
        self.networks(service, &mut pod);
        let deadline = self.health(service, &mut container);
        pod["expansion"] = container.to_string().contains("$(").then_some("None").into();
        pod["containers"] = json!([container]);
        pod["hostname"] = service.take("hostname");
        pod["terminationGracePeriodSeconds"] =
            json!(self.read(service, "stop_grace_period", seconds));
        let replicas = service.either("deploy/replicas", "scale");
        let kind = kinds.get(&service.name).copied().unwrap_or_default();
        let spec = if kind == "Job" {
            // A Job runs one Pod.
            self.read(service, replicas, |it| (it == "1").then_some(()));
            let most = self.read(service, "restart", |it| match it {
                "no" | "false" => Some(None),
                "on-failure" => Some(Some(6)),
                _ => it.strip_prefix("on-failure:")?.parse::<u32>().ok().map(Some),
            });
            json!({ "template": pod, "backoffLimit": most.flatten() })
        } else {
            let restart = self.read(service, "restart", |it| Some(it.to_owned()));
            pod["restartPolicy"] = restart.filter(|it| it != "false").unwrap_or("no".into()).into();
            let replicas = self.read(service, replicas, |it| it.parse::<u32>().ok());
            // Two versions must not write to the same files.
            json!({ "replicas": replicas, "strategy": writes.then_some("Recreate"), "progressDeadlineSeconds": deadline, "template": pod })
        };
        let mut after = Vec::new();
        for (name, mut need) in pairs(service.take("depends_on")) {
            let path = format!("{}.depends_on.{name}", service.path);
            take(&mut need, "condition");
            take(&mut need, "required");
            self.name_rest(&path, &need);
            match kinds.get(&name) {
                Some(kind) => after.push(format!("{kind}/{}/{name}", self.project)),
                None => self.left_out.push(path),
            }
        }
        let notes = Value::from_iter(pairs(service.take("labels")).iter().map(|(name, it)| {
            let path = format!("{}.labels.{name}", service.path);
            (name, self.text_at(&path, it).unwrap_or_default())
        }));
        let metadata = json!({ "name": service.name, "dependsOn": after, "annotations": Some(notes).filter(|it| *it != json!({})) });
        // It opens nothing.
        service.take("expose");
        self.declare_with(kind, metadata, spec);
    }

    /// Names the field if it cannot be read.
    pub fn read<T>(
        &mut self,
        service: &mut ComposeService,
        field: &str,
        parse: impl FnOnce(&str) -> Option<T>,
    ) -> Option<T> {
        let value = service.take(field);
        let read = text(&value).and_then(|it| parse(&it));
        if read.is_none() {
            self.name_rest(&format!("{}.{}", service.path, field.replace('/', ".")), &value);
        }
        read
    }

    fn words(&mut self, service: &mut ComposeService, field: &str) -> Option<Vec<String>> {
        match service.rest[field].is_array() {
            true => Some(self.texts_at(&format!("{}.{field}", service.path), service.take(field))),
            false => self.read(service, field, shlex::split),
        }
    }

    fn container(&mut self, service: &mut ComposeService) -> Value {
        let mut env = BTreeMap::new();
        for (name, value) in pairs(service.take("environment")) {
            let path = format!("{}.environment.{name}", service.path);
            env.extend(self.text_at(&path, &value).map(|it| (name, it)));
        }
        let user = self.read(service, "user", |text| {
            let number = |it: &str| if it == "root" { Some(0) } else { it.parse::<u32>().ok() };
            text.split_once(':').map_or(number(text).map(|it| (it, None)), |(user, group)| {
                number(user).zip(number(group).map(Some))
            })
        });
        // Every container but a privileged one has it anyway.
        if let Some(options) = service.rest.get_mut("security_opt").and_then(Value::as_array_mut) {
            options.retain(|it| {
                !matches!(
                    it.as_str(),
                    Some("no-new-privileges" | "no-new-privileges:true" | "no-new-privileges=true")
                )
            });
        }
        let mut switch = |field| take_switch(&mut service.rest, field).then_some(true);
        let security = json!({
            "privileged": switch("privileged"),
            "readOnlyRootFilesystem": switch("read_only"),
            "runAsUser": user.map(|it| it.0),
            "runAsGroup": user.and_then(|it| it.1),
            "capabilities": unless_all_null(json!({ "add": service.take("cap_add"), "drop": service.take("cap_drop") })),
        });
        let [most_memory, least_memory] = [
            service.either("mem_limit", "deploy/resources/limits/memory"),
            service.either("mem_reservation", "deploy/resources/reservations/memory"),
        ]
        .map(|field| self.read(service, field, |it| size(it.into())));
        let cpus = service.either("cpus", "deploy/resources/limits/cpus");
        let resources = json!({
            "limits": unless_all_null(json!({ "memory": most_memory, "cpu": service.take(cpus) })),
            "requests": unless_all_null(json!({ "memory": least_memory, "cpu": service.take("deploy/resources/reservations/cpus") })),
        });
        let pull = self.read(service, "pull_policy", |text| match text {
            "always" => Some("Always"),
            "never" => Some("Never"),
            _ => matches!(text, "missing" | "if_not_present" | "build").then_some("IfNotPresent"),
        });
        // An empty entrypoint takes the image's away.
        let (entrypoint, command) =
            match (self.words(service, "entrypoint"), self.words(service, "command")) {
                (Some(none), command) if none.is_empty() => (command, None),
                both => both,
            };
        json!({
            "name": service.name,
            "image": self.image(service),
            "imagePullPolicy": pull,
            "command": entrypoint,
            "args": command,
            "workingDir": service.take("working_dir"),
            "env": Value::from_iter(env.into_iter().map(|(name, value)| json!({ "name": name, "value": value }))),
            "envFrom": self.env_files(service),
            "securityContext": unless_all_null(security),
            "resources": unless_all_null(resources),
        })
    }

    fn image(&mut self, service: &mut ComposeService) -> Value {
        let (tag, mut build) = (service.take("image"), service.take("build"));
        if build.is_null() {
            return tag;
        }
        let context = if build.is_string() { build.take() } else { take(&mut build, "context") };
        let arguments = pairs(take(&mut build, "args")).into_iter().filter_map(|(name, it)| {
            let path = format!("{}.build.args.{name}", service.path);
            Some(format!("{name}={}", self.text_at(&path, &it)?))
        });
        let spec = json!({
            "context": context,
            "tag": tag,
            "buildArgs": Vec::from_iter(arguments),
            "file": take(&mut build, "dockerfile"),
            "target": take(&mut build, "target"),
        });
        self.name_rest(&format!("{}.build", service.path), &build);
        let name = service.name.replace('.', "-");
        self.declare("Image", &name, json!({ "build": spec }));
        format!("${{ref.Image/{name}.reference}}").into()
    }

    fn env_files(&mut self, service: &mut ComposeService) -> Vec<Value> {
        let mut all = Vec::new();
        for (at, mut entry) in list(service.take("env_file")).into_iter().enumerate() {
            let path = if entry.is_string() { entry.take() } else { take(&mut entry, "path") };
            let is_optional = text(&take(&mut entry, "required")).is_some_and(|it| it == "false");
            self.name_rest(&format!("{}.env_file", service.path), &entry);
            if !is_optional || self.folder.join(path.as_str().unwrap_or_default()).exists() {
                let name = format!("{}-env-{at}", service.name);
                self.left_out
                    .extend(variables::unexpanded(&self.folder, path.as_str().unwrap_or_default()));
                self.declare("Secret", &name, json!({ "fromEnvFile": path }));
                all.push(json!({ "secretRef": { "name": name } }));
            }
        }
        all
    }

    /// Gives the time after which compose would call it unhealthy.
    fn health(&mut self, service: &mut ComposeService, container: &mut Value) -> Option<u64> {
        let path = format!("{}.healthcheck.test", service.path);
        let words = self.texts_at(&path, service.take("healthcheck/test"));
        let command = match &words[..] {
            _ if take_switch(&mut service.rest, "healthcheck/disable") => None,
            [only] if only == "NONE" => None,
            [sort, words @ ..] if sort == "CMD" => Some(words.to_vec()),
            [sort, script @ ..] if sort == "CMD-SHELL" => {
                Some(vec!["/bin/sh".into(), "-c".into(), script.join(" ")])
            }
            [script] => Some(vec!["/bin/sh".into(), "-c".into(), script.clone()]),
            // It tunes the image's own check, which is not run here.
            [] => return None,
            _ => {
                self.name_rest(&path, &json!(words));
                return None;
            }
        };
        let [period, timeout, start] = [("interval", 30), ("timeout", 30), ("start_period", 0)]
            .map(|(field, usual)| {
                self.read(service, &format!("healthcheck/{field}"), seconds).unwrap_or(usual)
            });
        let retries = self
            .read(service, "healthcheck/retries", |it| it.parse::<u32>().ok())
            .unwrap_or(3)
            .max(1);
        // One that has never passed is tried often anyway.
        service.take("healthcheck/start_interval");
        container["readinessProbe"] = json!({ "exec": { "command": without_secrets(command?, container) }, "periodSeconds": period.max(1), "timeoutSeconds": timeout.max(1), "failureThreshold": retries });
        Some(period.saturating_mul(retries.into()).saturating_add(start).max(60))
    }
}

/// A probe cannot hold a secret, so such a command takes its words from the container's variables.
fn without_secrets(words: Vec<String>, container: &mut Value) -> Vec<String> {
    let holds_one =
        words.iter().any(|it| it.contains(&format!("${{secret.{}.", variables::SECRET)));
    let Some(env) = container["env"].as_array_mut().filter(|_| holds_one) else { return words };
    let names = Vec::from_iter((0..words.len()).map(|at| format!("HEALTHCHECK_{at}")));
    env.extend(names.iter().zip(words).map(|(name, word)| json!({ "name": name, "value": word })));
    vec!["/bin/sh".into(), "-c".into(), format!("exec \"${}\"", names.join("\" \"$"))]
}

fn seconds(text: &str) -> Option<u64> {
    humantime::parse_duration(text).ok().map(|it| it.as_secs_f64().ceil() as u64)
}

/// Compose's `512m` is in powers of 1024.
pub fn size(value: Value) -> Option<String> {
    let text = text(&value)?.to_uppercase();
    let text = text.trim_end_matches(['B', 'I']).replace(' ', "");
    Some(if text.ends_with(|it: char| it.is_ascii_digit()) { text } else { text + "i" })
}

fn unless_all_null(map: Value) -> Option<Value> {
    map.as_object().is_some_and(|it| it.values().any(|it| !it.is_null())).then_some(map)
}
