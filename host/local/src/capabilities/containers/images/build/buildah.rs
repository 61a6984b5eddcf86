//! Running buildah, with none of the machine's own settings, logins or storage.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::process::Command;
use std::{env, fs, io};

use delonix_linux::node::{failed, program};
use delonix_model::Fault;
use delonix_runtime::wit::containers::BuildSpec;
use serde_json::{Value, json};

use super::dir::{BuildDir, LAYOUT};
use crate::system::tool::{Transcript, clean, last_lines};

/// The variables that a pull also reads. The proxies' names count in either case.
const PASSED_ON: [&str; 5] =
    ["HTTP_PROXY", "HTTPS_PROXY", "NO_PROXY", "SSL_CERT_FILE", "SSL_CERT_DIR"];
/// As for a pull: docker.io unless one is named, and plain HTTP only on loopback.
const REGISTRIES: &str = r#"unqualified-search-registries = ["docker.io"]
registry = [{ location = "localhost", insecure = true }, { location = "127.0.0.1", insecure = true }]
"#;

pub struct Buildah {
    buildah: PathBuf,
    runc: PathBuf,
    setpriv: PathBuf,
    unshare: PathBuf,
}

impl Buildah {
    pub fn find() -> Result<Self, Fault> {
        Ok(Self {
            buildah: program("buildah", "buildah")?,
            runc: program("runc", "runc")?,
            setpriv: program("setpriv", "util-linux")?,
            unshare: program("unshare", "util-linux")?,
        })
    }

    /// Builds the directory's context into its layout. Base images come only from `registries`.
    pub fn build(
        &self,
        build_dir: &BuildDir,
        spec: &BuildSpec,
        registries: &[String],
        pause: &dyn Fn() -> Result<(), Fault>,
    ) -> Result<(), Fault> {
        configure(build_dir, registries).map_err(|error| failed("set buildah up", error))?;
        let mut build = self.command(build_dir, "build");
        // OCI's format has no place for SHELL. A pull that is skipped would skip the policy.
        build.args(["--format=docker", "--pull=always", "--force-rm", "--iidfile=id"]);
        build.args(["--isolation=oci", "--network=host", "--runtime"]).arg(&self.runc);
        build.arg(if spec.no_cache { "--no-cache" } else { "--layers" });
        build.args(spec.stage.iter().map(|stage| format!("--target={stage}")));
        build
            .args(spec.arguments.iter().map(|(name, value)| format!("--build-arg={name}={value}")));
        build.arg("--file").arg(build_dir.containerfile()).arg(build_dir.context());
        let doing = format!("build {}", spec.tag);
        run(build, &doing, pause)?;

        let id = fs::read_to_string(build_dir.work.join("id")).map_err(|it| failed(&doing, it))?;
        let mut export = self.command(build_dir, "push");
        export.args(["--format=oci", id.trim(), &format!("oci:{LAYOUT}")]);
        run(export, &doing, pause)
    }

    /// In namespaces of its own, so that its mounts and processes end with it, and it with the host.
    fn command(&self, BuildDir { store, work, .. }: &BuildDir, verb: &str) -> Command {
        let mut command = clean(&self.setpriv);
        command.args(["--pdeathsig", "KILL"]).arg(&self.unshare);
        command.args(["--mount", "--pid", "--kill-child", "--mount-proc"]).arg(&self.buildah);
        command.arg("--root").arg(store).arg("--runroot").arg(work.join("run"));
        command.args(["--storage-driver=overlay", "--cgroup-manager=cgroupfs"]);
        command.arg("--registries-conf").arg(work.join("registries.conf"));
        command.arg("--registries-conf-dir").arg(work.join("none"));
        command.arg(verb).arg("--signature-policy").arg(work.join("policy.json"));
        command.current_dir(work).env("HOME", work).env("TMPDIR", work);
        command.env("CONTAINERS_CONF", work.join("containers.conf"));
        command.env("CONTAINERS_STORAGE_CONF", work.join("storage.conf"));
        command.env("REGISTRY_AUTH_FILE", work.join("auth.json"));
        let is_passed = |name: &str| PASSED_ON.iter().any(|it| it.eq_ignore_ascii_case(name));
        command.envs(env::vars_os().filter(|(name, _)| name.to_str().is_some_and(is_passed)));
        command
    }
}

fn configure(BuildDir { work, .. }: &BuildDir, registries: &[String]) -> io::Result<()> {
    let write = |name, text: &str| fs::write(work.join(name), text);
    // Else it makes /etc/cni. A JSON string is one in TOML too.
    let networks = json!(work.join("none").to_string_lossy());
    fs::create_dir(work.join("none"))?;
    write("containers.conf", &format!("[network]\nnetwork_config_dir = {networks}\n"))?;
    write("storage.conf", "[storage]\ndriver = \"overlay\"\n")?;
    write("registries.conf", REGISTRIES)?;
    write("auth.json", "{}")?;
    write("policy.json", &policy(registries).to_string())
}

/// It also keeps `FROM` off the machine's files, which transports such as `dir:` would read.
fn policy(registries: &[String]) -> Value {
    let accept = json!([{ "type": "insecureAcceptAnything" }]);
    // A policy cannot say "any port".
    let scopes = registries.iter().map(|it| if it == "*" { "" } else { it.trim_end_matches(":*") });
    let scopes = BTreeMap::from_iter(scopes.map(|scope| (scope, &accept)));
    json!({
        "default": [{ "type": "reject" }],
        "transports": { "docker": scopes, "containers-storage": { "": accept } },
    })
}

fn run(
    mut command: Command,
    doing: &str,
    pause: &dyn Fn() -> Result<(), Fault>,
) -> Result<(), Fault> {
    let broken = |error| failed(doing, error);
    let transcript = Transcript::of(&mut command).map_err(broken)?;
    let mut child = command.spawn().map_err(broken)?;
    let status = loop {
        if let Some(status) = child.try_wait().map_err(broken)? {
            break status;
        }
        pause().inspect_err(|_| _ = child.kill().and_then(|()| child.wait()))?;
    };
    if status.success() {
        return Ok(());
    }
    let said = last_lines(&transcript.text().map_err(broken)?);
    let hint = match said.contains("rejected by policy") {
        true => "\na base image must come from a registry in the grant's `containers.registries`",
        false => "",
    };
    Err(failed(doing, status).with_help(format!("buildah said:\n{said}{hint}")))
}
