//! An endpoint's `kubeconfig`: a cluster's address and credential, kept as Kubernetes keeps them.

use std::env;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use base64::prelude::{BASE64_STANDARD, Engine};
use delonix_local::capabilities::http::{Auth, BaseUrl, SignIn, TokenCommand};
use delonix_local::endpoints::CredentialSource;
use delonix_model::Code;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};

use super::auth::{files_of_command, program_in};
use crate::project::Project;
use crate::project::setting::Setting;

const ACCOUNT_DIR: &str = "/var/run/secrets/kubernetes.io/serviceaccount";
const FILE_KEYS: [&str; 4] =
    ["certificate-authority", "client-certificate", "client-key", "tokenFile"];

/// Keys that cannot be honoured, and would change who connects or to whom if they were passed over.
const REFUSED: [(&[&str], &str); 5] = [
    (&["auth-provider"], "use the `exec` plugin that took its place"),
    (&["insecure-skip-tls-verify"], "a server is always verified. Give `certificate-authority`"),
    (&["tls-server-name"], "the certificate must be for the name in `server`"),
    (&["as", "as-uid", "as-groups", "as-user-extra"], "use the other user's own credential"),
    (&["username", "password"], "use a token or a client certificate"),
];

#[derive(Clone, Deserialize, JsonSchema)]
#[serde(untagged, deny_unknown_fields)]
pub(super) enum Kubeconfig {
    Path(PathBuf),
    File {
        /// Its path.
        file: PathBuf,
        /// The context to use in place of `current-context`.
        context: Option<String>,
    },
    Env {
        /// The environment variable that holds its path.
        env: String,
        /// The context to use in place of `current-context`.
        context: Option<String>,
    },
    InCluster {
        /// Use the service account of the pod that the host runs in.
        #[serde(rename = "inCluster")]
        in_cluster: bool,
    },
}

/// What a kubeconfig gives an endpoint.
pub(super) struct ClusterAccess {
    pub server: BaseUrl,
    pub auth: Auth,
    pub ca: Option<CredentialSource>,
    pub proxy: Option<CredentialSource>,
}

impl Kubeconfig {
    /// Itself and every file that it names, in any context, as far as it can be read.
    pub fn files(&self, project: &Project) -> Vec<PathBuf> {
        let Ok(Some(path)) = self.path(project) else {
            return Vec::from_iter(
                matches!(self, Self::InCluster { .. }).then(|| ACCOUNT_DIR.into()),
            );
        };
        let config = read(project, &path).unwrap_or_default();
        let entries = entries(&config, "cluster").chain(entries(&config, "user"));
        let named = entries.flat_map(|(_, entry)| FILE_KEYS.map(|key| text(entry, key))).flatten();
        let run = self::entries(&config, "user").flat_map(|(_, user)| {
            files_of_command(directory(&path), &project.dir, &words(&user["exec"]))
        });
        named.map(|file| directory(&path).join(file)).chain(run).chain([path.clone()]).collect()
    }

    /// An error completes "`kubeconfig` of the endpoint …", and quotes no credential.
    pub fn access(&self, project: &Arc<Project>) -> Result<ClusterAccess, String> {
        let Some(path) = self.path(project)? else { return in_cluster(project) };
        let config = read(project, &path)?;
        let chosen = match self {
            Self::File { context, .. } | Self::Env { context, .. } => context.as_deref(),
            _ => None,
        };
        let name = chosen.or(text(&config, "current-context"));
        let name =
            name.ok_or("has no `current-context`: name one, as `{file: PATH, context: NAME}`")?;
        let context = entry(&config, "context", name)?;
        let cluster = entry(&config, "cluster", text(context, "cluster").unwrap_or_default())?;
        let user = text(context, "user").map(|name| entry(&config, "user", name)).transpose()?;
        let user = user.unwrap_or(&Value::Null);
        // Passed over, either would send the requests with no credential.
        for (key, entry) in [("user", context), ("token", user)] {
            if !entry[key].is_null() && !entry[key].is_string() {
                return Err(format!("has a `{key}` that is not text: put it in quotes"));
            }
        }
        access(project, directory(&path), cluster, user)
    }

    /// `None` in a pod, where there is no such file.
    fn path(&self, project: &Project) -> Result<Option<PathBuf>, String> {
        let path = match self {
            Self::Path(file) | Self::File { file, .. } => file.clone(),
            Self::Env { env, .. } => match variable(env)? {
                paths if paths.contains(':') => {
                    return Err(format!("must be one file, and {env} lists several"));
                }
                path => path.into(),
            },
            Self::InCluster { in_cluster: true } => return Ok(None),
            Self::InCluster { .. } => return Err("names no cluster: give a file's path".into()),
        };
        Ok(Some(match (path.strip_prefix("~"), env::home_dir()) {
            (Ok(below), Some(home)) => home.join(below),
            _ => project.dir.join(path),
        }))
    }
}

fn in_cluster(project: &Arc<Project>) -> Result<ClusterAccess, String> {
    let (host, port) = (variable("KUBERNETES_SERVICE_HOST")?, variable("KUBERNETES_SERVICE_PORT")?);
    let host = if host.contains(':') { format!("[{host}]") } else { host };
    let server = format!("https://{host}:{port}");
    let cluster = json!({ "server": server, "certificate-authority": "ca.crt" });
    access(project, ACCOUNT_DIR.as_ref(), &cluster, &json!({ "tokenFile": "token" }))
}

fn access(
    project: &Arc<Project>,
    dir: &Path,
    cluster: &Value,
    user: &Value,
) -> Result<ClusterAccess, String> {
    let is_set = |it: &Value| !it.is_null() && *it != false && *it != "";
    for (keys, remedy) in REFUSED {
        if let Some(key) = keys.iter().find(|&&key| is_set(&cluster[key]) || is_set(&user[key])) {
            return Err(format!("uses `{key}`, which is not supported: {remedy}"));
        }
    }
    let source = |setting| project.host_source(setting);
    let inline = |entry, key| text(entry, key).map(|it| source(Setting::Text(it.into())));
    let file = |entry, key| text(entry, key).map(|it| source(Setting::File { file: dir.join(it) }));
    let pem = |entry, key| {
        let Some(data) = text(entry, &format!("{key}-data")) else { return Ok(file(entry, key)) };
        let bytes = BASE64_STANDARD.decode(data.replace(char::is_whitespace, "")).ok();
        let pem = bytes.and_then(|bytes| String::from_utf8(bytes).ok());
        let pem = pem.ok_or_else(|| format!("has a `{key}-data` that is not PEM in base64"))?;
        Ok::<_, String>(Some(source(Setting::Text(pem))))
    };
    let client_cert = match (pem(user, "client-certificate")?, pem(user, "client-key")?) {
        (Some(cert), Some(key)) => Some((cert, key)),
        (None, None) => None,
        _ => return Err("has only one of `client-certificate` and `client-key`".into()),
    };
    let server = text(cluster, "server").ok_or("has a cluster with no `server`")?;
    let bearer = file(user, "tokenFile").or_else(|| inline(user, "token"));
    // As in kubectl, a credential that is given takes the place of the plugin.
    let exec =
        Some(&user["exec"]).filter(|it| is_set(it) && bearer.is_none() && client_cert.is_none());
    let sign_in = exec.map(|exec| exec_plugin(project, dir, cluster, exec)).transpose()?;
    Ok(ClusterAccess {
        server: BaseUrl::parse(server).map_err(|why| format!("has a `server` that {why}"))?,
        auth: Auth { bearer, client_cert, sign_in, ..Auth::default() },
        ca: pem(cluster, "certificate-authority")?,
        proxy: inline(cluster, "proxy-url"),
    })
}

/// The program of an `exec`, and its arguments.
fn words(exec: &Value) -> Vec<String> {
    let Some(program) = text(exec, "command") else { return Vec::new() };
    [program.into()]
        .into_iter()
        .chain(exec["args"].as_array().into_iter().flatten().map(plain))
        .collect()
}

fn plain(value: &Value) -> String {
    value.as_str().map_or_else(|| value.to_string(), Into::into)
}

fn exec_plugin(
    project: &Project,
    dir: &Path,
    cluster: &Value,
    exec: &Value,
) -> Result<SignIn, String> {
    let words = words(exec);
    let (program, arguments) = words.split_first().ok_or("has an `exec` with no `command`")?;
    if exec["interactiveMode"] == "Always" {
        return Err("has an `exec` that needs a terminal, and the host gives it none".into());
    }
    let mut info = json!({ "apiVersion": exec["apiVersion"], "kind": "ExecCredential", "spec": { "interactive": false } });
    if exec["provideClusterInfo"] == true {
        let mut extensions = cluster["extensions"].as_array().into_iter().flatten();
        let own = extensions.find(|it| it["name"] == "client.authentication.k8s.io/exec");
        info["spec"]["cluster"] = json!({
            "server": cluster["server"],
            "certificate-authority-data": cluster["certificate-authority-data"],
            "config": own.map(|it| &it["extension"]),
        });
    }
    let variables = exec["env"]
        .as_array()
        .into_iter()
        .flatten()
        .map(|it| (plain(&it["name"]), plain(&it["value"])));
    Ok(SignIn::Command(TokenCommand {
        program: program_in(dir, program),
        arguments: arguments.into(),
        variables: variables.chain([("KUBERNETES_EXEC_INFO".into(), info.to_string())]).collect(),
        dir: project.dir.clone(),
        is_exec_plugin: true,
    }))
}

fn read(project: &Project, path: &Path) -> Result<Value, String> {
    match project.read_single(path) {
        Ok(Some(document)) if document.value.is_object() => Ok(document.value),
        Err(error) if error.code == Code::Unreadable => {
            Err(format!("has no value: {}", error.message))
        }
        // The parser's own words may quote a credential.
        other => {
            let place = other.err().and_then(|error| error.place);
            let line = place.map(|it| format!(": see line {}", it.line)).unwrap_or_default();
            Err(format!("is {}, which is not one YAML map{line}", project.name_of(path)))
        }
    }
}

/// Those under `clusters`, `users` or `contexts`, with their names.
fn entries<'a>(config: &'a Value, sort: &'a str) -> impl Iterator<Item = (&'a str, &'a Value)> {
    let listed = config[format!("{sort}s")].as_array().into_iter().flatten();
    listed.filter_map(move |it| Some((text(it, "name")?, &it[sort])))
}

fn entry<'a>(config: &'a Value, sort: &'a str, name: &str) -> Result<&'a Value, String> {
    let found = entries(config, sort).find(|(own, _)| *own == name);
    let found = found.map(|(_, entry)| entry);
    found.ok_or_else(|| {
        let names = Vec::from_iter(entries(config, sort).map(|(name, _)| format!("`{name}`")));
        let names = if names.is_empty() { "none".into() } else { names.join(", ") };
        format!("has no {sort} `{name}`; it has {names}")
    })
}

fn text<'a>(entry: &'a Value, key: &str) -> Option<&'a str> {
    entry[key].as_str().filter(|text| !text.is_empty())
}

fn directory(file: &Path) -> &Path {
    file.parent().unwrap_or(file)
}

fn variable(name: &str) -> Result<String, String> {
    let value = env::var(name).ok().filter(|value| !value.is_empty());
    value.ok_or_else(|| format!("has no value: the environment variable {name} is not set"))
}
