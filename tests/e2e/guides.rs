//! `validate` accepts the manifests and settings that the pages under `docs/` show.
//!
//! A plain `yaml` block is a manifest if its first key is `apiVersion`, and a `delonix.yaml` if that
//! is one of `SETTINGS_KEYS`. Any other is a fragment, and is not checked.

use crate::manual::files;
use crate::pages;
use crate::support::{Project, repository, stock};

const SETTINGS_KEYS: &str = "stack manifests state stateKey vars reads machines inventory programs \
                             endpoints grants trustedKeys policies webhook limits environments";

/// For a manifest whose section shows no block that starts with `# delonix.yaml`.
const DEFAULT_SETTINGS: &str = r#"
endpoints:
  releases: { url: "http://127.0.0.1:1" }
  postgres: { url: "postgres://admin@127.0.0.1:1/postgres" }
grants:
  Package: { packages: { names: [nginx] } }
  User: { accounts: { names: [deploy], groups: [www-data] } }
  Unit: { units: { names: [app.service] } }
  FileLine: { files: { write: [/etc/ssh] } }
  FileKey: { files: { write: [/etc/docker] } }
  HostFirewall: { inbound: true }
  Download: { http: [releases], files: { write: [/opt] } }
  postgres: { sql: [postgres] }
"#;

const PUBLIC_KEY: &str = "\
-----BEGIN PUBLIC KEY-----
MFkwEwYHKoZIzj0CAQYIKoZIzj0DAQcDQgAEo7E9qhdcv10xF87/2XpQ0dJUacW3
ts6vMbav/1G6+IcFgy97bRoCmZx+hI8hkh+XlwHjKjlaHvY8pLRd1SPRKw==
-----END PUBLIC KEY-----
";

const KUBECONFIG: &str = r#"
contexts: [{ name: staging, context: { cluster: staging, user: staging } }]
clusters: [{ name: staging, cluster: { server: "https://127.0.0.1:1" } }]
users: [{ name: staging, user: { token: not-a-real-token } }]
"#;

/// The resources that a page's manifests refer to, and leave to the reader.
fn neighbours(page: &str) -> Vec<String> {
    let network = |name| stock("Network", name, "");
    let workload = |name| stock("Container", name, "image: app:1, network: back");
    let file = |name| stock("File", name, "path: conf/app.conf, content: text");
    match page {
        "machine/setting-up.md" => {
            let digest = "a".repeat(64);
            let spec = format!("endpoint: releases, from: app, sha256: {digest}, path: /opt/app");
            vec![file("app-conf"), stock("Download", "app", &spec)]
        }
        "node/deployments.md" => vec![network("front")],
        "node/firewall.md" => {
            let workloads = ["app", "db", "cache"].map(workload);
            [network("front"), network("back")].into_iter().chain(workloads).collect()
        }
        "node/gateway.md" => {
            let spec = "selector: { matchLabels: { app: web } }, port: 8080";
            vec![network("back"), workload("api"), stock("Service", "web", spec)]
        }
        "node/pods.md" => {
            let login = stock("Secret", "registry-login", "generate: { password: { length: 24 } }");
            vec![network("front"), file("nginx"), login]
        }
        "node/vms.md" => vec![network("lab"), stock("Volume", "site", "")],
        "operating/discovering.md" => {
            let database = stock("PostgresDatabase", "shop", "name: shop");
            vec![database.replace("delonix.io/v1", "plugins.delonix.io/v1alpha1")]
        }
        _ => Vec::new(),
    }
}

/// A project with no documents. It has the files that settings may name, and the section's Kinds
/// and modules, each under the path in its first line.
fn with_settings(section: &[&str], settings: &str) -> Project {
    let project = Project::new();
    for block in section {
        let path = block.lines().next().unwrap().trim_start_matches("# ");
        if path.starts_with("kinds/") || path.starts_with("modules/") {
            project.write(path, block);
        }
    }
    project.configure(settings);
    project.write("site.yaml", "[]");
    project.write("hosts.ini", "db1\n");
    project.write("cosign.pub", PUBLIC_KEY);
    project.write("../.kube/config", KUBECONFIG);
    project
}

fn with_manifest(page: &str, section: &[&str], manifest: &str) -> Project {
    let shown = section.iter().find(|block| block.starts_with("# delonix.yaml"));
    let project = with_settings(section, shown.unwrap_or(&DEFAULT_SETTINGS));
    project.write("site.yaml", manifest);
    if shown.is_none() {
        // The lines after `---` and `apiVersion` hold the Kind and the name.
        let is_shown = |it: &String| it.lines().skip(2).take(2).all(|line| manifest.contains(line));
        let others: String = neighbours(page).into_iter().filter(|it| !is_shown(it)).collect();
        project.write("neighbours.yaml", others);
    }
    if page == "operating/discovering.md" {
        project.run("kind add postgres").exits(0);
    }
    project
}

fn first_key(block: &str) -> &str {
    let line = block.lines().find(|line| !line.starts_with('#')).unwrap_or_default();
    line.split(':').next().unwrap()
}

#[test]
fn each_manifest_and_each_delonix_yaml_in_the_manual_is_valid() {
    let docs = repository().join("docs");
    let (mut wrong, mut checked) = (Vec::new(), 0);
    for path in files(&docs, "md") {
        let page = path.strip_prefix(&docs).unwrap().to_str().unwrap();
        for section in pages::read(&format!("docs/{page}")).split("\n## ") {
            let yaml = pages::blocks(section).filter(|(fence, _)| *fence == "yaml");
            let section: Vec<_> = yaml.map(|(_, block)| block).collect();
            for block in &section {
                let project = match first_key(block) {
                    "apiVersion" => with_manifest(page, &section, block),
                    key if SETTINGS_KEYS.split(' ').any(|it| it == key) => {
                        with_settings(&section, block)
                    }
                    _ => continue,
                };
                let home = project.root.to_str().unwrap().to_owned();
                let run = project.with_variable("HOME", &home).run("validate");
                checked += 1;
                if run.code != Some(0) {
                    wrong.push(format!("docs/{page}:\n{block}\n\n{}", run.stderr));
                }
            }
        }
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
    assert!(checked >= 70, "only {checked} examples were found");
}
