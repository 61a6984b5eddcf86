//! A service's volumes, secrets and configs.

use serde_json::{Value, json};

use super::compose::{Compose, list, take, take_switch, text};
use super::service::{ComposeService, size};

/// A Pod's volume and its mount, both without their name.
type Mounted = (Value, Value);

impl Compose {
    /// True if it may write to something that outlasts it.
    pub fn mounts(
        &mut self,
        service: &mut ComposeService,
        pod: &mut Value,
        container: &mut Value,
    ) -> bool {
        let mut all = Vec::new();
        for (at, entry) in list(service.take("volumes")).into_iter().enumerate() {
            all.extend(self.volume(
                &format!("{}-{at}", service.name),
                &format!("{}.volumes[{at}]", service.path),
                entry,
            ));
        }
        for entry in self.texts_at(&format!("{}.tmpfs", service.path), service.take("tmpfs")) {
            let (target, options) = entry.split_once(':').unwrap_or((&entry, ""));
            let (sizes, others): (Vec<_>, Vec<_>) =
                options.split_terminator(',').partition(|it| it.starts_with("size="));
            self.name_rest(
                &format!("{}.tmpfs: {}", service.path, others.join(",")),
                &json!(others),
            );
            let limit = sizes.first().and_then(|it| size(it.trim_start_matches("size=").into()));
            all.push((
                json!({ "emptyDir": { "sizeLimit": limit } }),
                json!({ "mountPath": target }),
            ));
        }
        for (section, home) in [("secrets", "/run/secrets"), ("configs", "")] {
            for (at, entry) in list(service.take(section)).into_iter().enumerate() {
                all.extend(self.file(
                    section,
                    home,
                    &format!("{}.{section}[{at}]", service.path),
                    entry,
                ));
            }
        }
        let lasts = |volume: &Value| {
            !volume["hostPath"].is_null() || !volume["persistentVolumeClaim"].is_null()
        };
        let writes = all.iter().any(|(volume, mount)| lasts(volume) && mount["readOnly"] != true);
        for (at, (volume, mount)) in all.iter_mut().enumerate() {
            (volume["name"], mount["name"]) = (format!("v{at}").into(), format!("v{at}").into());
        }
        let (volumes, mounts): (Vec<_>, Vec<_>) = all.into_iter().unzip();
        (pod["volumes"], container["volumeMounts"]) = (volumes.into(), mounts.into());
        writes
    }

    fn volume(&mut self, own_name: &str, path: &str, entry: Value) -> Option<Mounted> {
        let mut entry = entry.as_str().map_or(entry.clone(), long_form);
        let (sort, source) = (text(&take(&mut entry, "type")), text(&take(&mut entry, "source")));
        let part = entry.pointer_mut("/volume/subpath").map(Value::take);
        let mount = json!({ "mountPath": take(&mut entry, "target"), "readOnly": take_switch(&mut entry, "read_only").then_some(true), "subPath": part });
        let volume = match (sort.as_deref(), source) {
            (Some("tmpfs"), _) => {
                json!({ "emptyDir": { "sizeLimit": entry.pointer_mut("/tmpfs/size").and_then(|it| size(it.take())) } })
            }
            (Some("bind"), Some(source))
                if !source.starts_with('~') && !source.ends_with(".sock") =>
            {
                // Compose makes one that is missing.
                if source.starts_with("./") && !self.folder.join(&source).exists() {
                    self.declare(
                        "Directory",
                        &source
                            .trim_start_matches("./")
                            .replace(|it: char| !it.is_ascii_alphanumeric(), "-"),
                        json!({ "path": source }),
                    );
                }
                json!({ "hostPath": { "path": source } })
            }
            (Some("volume"), source) => {
                let name = source.unwrap_or(own_name.into());
                let mut declared = self.peek("volumes", &name);
                take(&mut declared, "name");
                declared.get_mut("driver").filter(|it| *it == "local").map(Value::take);
                self.name_rest(&format!("volumes.{name}"), &declared);
                self.declare("Volume", &name, json!({}));
                json!({ "persistentVolumeClaim": { "claimName": name } })
            }
            _ => {
                self.left_out.push(path.into());
                return None;
            }
        };
        self.name_rest(path, &entry);
        Some((volume, mount))
    }

    fn file(&mut self, section: &str, home: &str, path: &str, mut entry: Value) -> Option<Mounted> {
        let name = text(&if entry.is_string() { entry.take() } else { take(&mut entry, "source") })
            .unwrap_or_default();
        let target = text(&take(&mut entry, "target")).unwrap_or(name.clone());
        let mut mount = json!({ "mountPath": if target.starts_with('/') { target } else { format!("{home}/{target}") }, "readOnly": true });
        let mut declared = self.peek(section, &name);
        let volume =
            match ["file", "environment", "content"].map(|it| text(&take(&mut declared, it))) {
                [Some(file), ..] => json!({ "hostPath": { "path": file } }),
                [_, Some(variable), _] => {
                    self.declare("Secret", &name, json!({ "fromEnv": { "value": variable } }));
                    json!({ "secret": { "secretName": name } })
                }
                [.., Some(content)] => {
                    self.declare("ConfigMap", &name, json!({ "data": { "value": content } }));
                    json!({ "configMap": { "name": name } })
                }
                _ => {
                    self.left_out.push(path.into());
                    return None;
                }
            };
        mount["subPath"] = volume["hostPath"].is_null().then_some("value").into();
        self.name_rest(path, &entry);
        Some((volume, mount))
    }
}

/// Of `[SOURCE:]TARGET[:OPTIONS]`.
fn long_form(short: &str) -> Value {
    let (source, rest) =
        short.split_once(':').map_or((None, short), |(source, rest)| (Some(source), rest));
    let (target, options) = rest.split_once(':').unwrap_or((rest, ""));
    let sort =
        if source.is_some_and(|it| it.starts_with(['.', '/', '~'])) { "bind" } else { "volume" };
    // The rest are for SELinux, or for a desktop.
    let others = options.split_terminator(',').filter(|it| {
        !matches!(*it, "ro" | "rw" | "z" | "Z" | "cached" | "delegated" | "consistent" | "nocopy")
    });
    json!({ "type": sort, "source": source, "target": target, "read_only": options.split(',').any(|it| it == "ro"), "options": Vec::from_iter(others) })
}
