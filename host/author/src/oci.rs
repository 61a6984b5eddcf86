//! Kinds in an OCI registry. A component is in the CNCF's layout for WebAssembly.

use std::time::SystemTime;

use delonix_engine::{Catalogue, Entry, Project, digest_of, is_digest, too_large};
use delonix_plan::{Code, Diagnostic, Errors};
use delonix_sandbox::registry::{
    self, Access, Error, Manifest, OCI_MANIFEST, Reference, Repository,
};
use serde_json::{Value, json};
use wasmparser::{Parser, Payload};

use crate::name::file_name;
use crate::{Fetched, Source, Transport, credentials, download};

const CONFIG_TYPE: &str = "application/vnd.wasm.config.v0+json";
const LAYER_TYPE: &str = "application/wasm";
const YAML_CONFIG_TYPE: &str = "application/vnd.delonix.kind.config.v1+json";
const YAML_LAYER_TYPE: &str = "application/vnd.delonix.kind.v1+yaml";

pub struct Pushed {
    pub entry: Entry,
    pub manifest: String,
}

pub fn reference(text: &str) -> Result<Reference, Diagnostic> {
    let rest = text.strip_prefix("oci://").unwrap_or_default();
    // The parser takes a first part that is no host for a name on Docker's own registry.
    let host = rest.split_once('/').map(|(host, _)| host);
    let parsed = rest.parse::<Reference>().ok();
    parsed.filter(|it| host == Some(it.registry()) || host == Some("index.docker.io")).ok_or_else(
        || {
            Diagnostic::new(Code::Usage, format!("{text} is not of the form oci://HOST/NAME:TAG"))
                .help("HOST has a dot or a port, or is localhost; NAME is in small letters")
        },
    )
}

/// Pushes a component only if it loads.
pub async fn push(
    project: &Project,
    stock: &Catalogue,
    source: &Source,
    target: &str,
    transport: Transport,
) -> Result<Pushed, Errors> {
    let reference = reference(target)?;
    if reference.digest().is_some() {
        let error = Diagnostic::new(Code::Usage, format!("{target} names a digest"));
        return Err(error.help("push to a tag").into());
    }
    let (entry, bytes) = source.load(project, stock, transport).await?;
    if entry.component.definitions().len() > 1 {
        let message = format!("{} calls primitives that are in other files", source.name);
        let help = "move them under `primitives` in its own file";
        return Err(Diagnostic::new(Code::Usage, message).help(help).into());
    }
    let registry = Registry::open(&reference, transport, true).await?;

    let (config, config_type, layer_type) = match entry.is_yaml() {
        true => (Ok(json!({ "kind": entry.facts().kind })), YAML_CONFIG_TYPE, YAML_LAYER_TYPE),
        false => (config(&bytes), CONFIG_TYPE, LAYER_TYPE),
    };
    let config = config.map_err(|error| download::failed("push", &source.name, &error))?;
    let config = config.to_string().into_bytes();
    let describe = |media_type, blob: &[u8]| json!({ "mediaType": media_type, "digest": digest_of(blob), "size": blob.len() });
    let mut layer = describe(layer_type, &bytes);
    layer["annotations"] = json!({ "org.opencontainers.image.title": file_name(&entry) });
    let manifest = json!({
        "schemaVersion": 2,
        "mediaType": OCI_MANIFEST,
        "config": describe(config_type, &config),
        "layers": [layer],
        "annotations": { "org.opencontainers.image.version": entry.facts().version },
    });
    let upload = async {
        for blob in [bytes, config] {
            registry.repository.push_blob(blob.into()).await?;
        }
        let tag = registry::version(&reference);
        registry.repository.push_manifest(tag, manifest.to_string().into()).await
    };
    Ok(Pushed { entry, manifest: upload.await.map_err(&registry.explain)? })
}

pub async fn pull(
    reference: &Reference,
    transport: Transport,
    limit: u64,
) -> Result<Fetched, Diagnostic> {
    let Registry { repository, explain } = Registry::open(reference, transport, false).await?;
    let name = format!("oci://{reference}");
    let found = repository.manifest(registry::version(reference)).await;
    let (digest, manifest) = found.map_err(&explain)?;
    let layers = if let Manifest::Image { layers, .. } = &manifest { &layers[..] } else { &[] };
    let layer = match layers {
        [layer]
            if [LAYER_TYPE, YAML_LAYER_TYPE].contains(&&*layer.media_type)
                && is_digest(&layer.digest) =>
        {
            layer
        }
        _ => {
            let message = format!("{name} is not a Kind: it is not one layer of {LAYER_TYPE}");
            return Err(Diagnostic::new(Code::BadComponent, message));
        }
    };
    if layer.size > limit {
        return Err(too_large(&name, limit));
    }
    Ok(Fetched { bytes: repository.read(layer).await.map_err(explain)?, manifest: Some(digest) })
}

fn config(component: &[u8]) -> wasmparser::Result<Value> {
    let (mut imports, mut exports, mut depth) = (Vec::new(), Vec::new(), 0);
    for payload in Parser::new(0).parse_all(component) {
        match payload? {
            Payload::Version { .. } => depth += 1,
            Payload::End(_) => depth -= 1,
            Payload::ComponentImportSection(section) if depth == 1 => {
                imports.extend(section.into_iter().flatten().map(|import| import.name.name));
            }
            Payload::ComponentExportSection(section) if depth == 1 => {
                exports.extend(section.into_iter().flatten().map(|export| export.name.name));
            }
            _ => {}
        }
    }
    Ok(json!({
        "created": humantime::format_rfc3339_seconds(SystemTime::now()).to_string(),
        "architecture": "wasm",
        "os": "wasip2",
        "layerDigests": [digest_of(component)],
        "component": { "imports": imports, "exports": exports },
    }))
}

/// One exchange with a registry.
struct Registry {
    repository: Repository,
    explain: Box<dyn Fn(Error) -> Diagnostic>,
}

impl Registry {
    async fn open(
        reference: &Reference,
        transport: Transport,
        pushes: bool,
    ) -> Result<Self, Diagnostic> {
        let host = reference.registry().to_owned();
        let login = credentials::of(&host)?;
        let user = login.as_ref().map(|login| login.user.clone());
        let doing = format!("{} oci://{reference}", if pushes { "push to" } else { "fetch" });
        let explain = move |error| {
            let failed =
                |why| Diagnostic::new(Code::TransferFailed, format!("cannot {doing}: {why}"));
            let why = match (&error, &user) {
                (Error::Refused { said, .. }, Some(user)) => {
                    format!("the registry refused the login of {user}{said}")
                }
                (Error::Refused { .. }, None) => error.to_string(),
                _ => return failed(error.to_string()),
            };
            failed(why).help(format!(
                "run `docker login {host}`, or point DOCKER_CONFIG at a config.json's directory"
            ))
        };
        let access = Access { login, plain_http: transport == Transport::PlainHttp, pushes };
        let repository = Repository::open(reference, access).await.map_err(&explain)?;
        Ok(Self { repository, explain: Box::new(explain) })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_reference_never_falls_back_on_a_registry_that_it_does_not_name() {
        for text in ["oci://banner:1", "oci://team/banner:1", "example.org/banner:1", "oci://"] {
            assert!(reference(text).is_err(), "{text}");
        }
        assert_eq!(reference("oci://localhost:5000/a/b:1").unwrap().registry(), "localhost:5000");
    }
}
