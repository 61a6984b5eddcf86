//! Kinds in an OCI registry. A component is in the CNCF's layout for WebAssembly.

use std::collections::BTreeMap;
use std::time::SystemTime;

use delonix_engine::{Catalogue, Entry, Project, digest_of, is_digest};
use delonix_plan::{Code, Diagnostic, Errors};
use delonix_sandbox::images::client::{self, PATIENCE};
use oci_client::client::{Config, ImageLayer};
use oci_client::errors::OciDistributionError as Failure;
use oci_client::manifest::{OCI_IMAGE_MEDIA_TYPE, OciImageManifest, OciManifest};
use oci_client::secrets::RegistryAuth;
use oci_client::{Client, Reference, RegistryOperation, annotations};
use reqwest::header::HeaderValue;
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
    let registry = Registry::new("push to", &reference, transport)?;

    let (config, config_type, layer_type) = match entry.is_yaml() {
        true => (Ok(json!({ "kind": entry.facts().kind })), YAML_CONFIG_TYPE, YAML_LAYER_TYPE),
        false => (config(&bytes), CONFIG_TYPE, LAYER_TYPE),
    };
    let config = config.map_err(|error| download::failed("push", &source.name, &error))?;
    let config = Config::new(config.to_string(), config_type.into(), None);
    let note = |key: &str, value| Some(BTreeMap::from([(key.into(), value)]));
    let title = note(annotations::ORG_OPENCONTAINERS_IMAGE_TITLE, file_name(&entry));
    let version =
        note(annotations::ORG_OPENCONTAINERS_IMAGE_VERSION, entry.facts().version.clone());
    let layer = ImageLayer::new(bytes, layer_type.into(), title);
    let mut manifest = OciImageManifest::build(std::slice::from_ref(&layer), &config, version);
    manifest.media_type = Some(OCI_IMAGE_MEDIA_TYPE.into());

    let upload = async {
        let Registry { client, auth, .. } = &registry;
        client.auth(&reference, auth, RegistryOperation::Push).await?;
        for blob in [layer.data, config.data] {
            client.push_blob(&reference, blob.clone(), &digest_of(&blob)).await?;
        }
        let body = serde_json::to_vec(&manifest)?;
        let (digest, media_type) =
            (digest_of(&body), HeaderValue::from_static(OCI_IMAGE_MEDIA_TYPE));
        client.push_manifest_raw(&reference, body, media_type).await?;
        Ok(digest)
    };
    Ok(Pushed { entry, manifest: upload.await.map_err(|error| registry.explain(error))? })
}

pub async fn pull(
    reference: &Reference,
    transport: Transport,
    limit: u64,
) -> Result<Fetched, Diagnostic> {
    let registry = Registry::new("fetch", reference, transport)?;
    let (Registry { client, auth, name, .. }, explain) =
        (&registry, |error| registry.explain(error));
    client.auth(reference, auth, RegistryOperation::Pull).await.map_err(explain)?;
    let (manifest, digest) = client.pull_manifest(reference, auth).await.map_err(explain)?;
    let layers = match &manifest {
        OciManifest::Image(image) => &image.layers[..],
        OciManifest::ImageIndex(_) => &[],
    };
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
    // By its digest alone: a layer may also list URLs elsewhere. The stream checks the digest.
    let blob = client.pull_blob_stream(reference, layer.digest.as_str()).await.map_err(explain)?;
    let bytes = download::collect(name, layer.size.try_into().ok(), blob.stream, limit).await?;
    Ok(Fetched { bytes, manifest: Some(digest) })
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
    client: Client,
    auth: RegistryAuth,
    host: String,
    name: String,
    verb: &'static str,
}

impl Registry {
    fn new(
        verb: &'static str,
        reference: &Reference,
        transport: Transport,
    ) -> Result<Self, Diagnostic> {
        let (host, name) = (reference.registry().to_owned(), format!("oci://{reference}"));
        // The patience also covers the wait for an upload to be taken.
        let client = client::new(&host, transport == Transport::PlainHttp, PATIENCE * 10)
            .map_err(|error| download::failed(verb, &name, &*error))?;
        Ok(Self { client, auth: credentials::of(&host)?, host, name, verb })
    }

    fn explain(&self, error: Failure) -> Diagnostic {
        let Self { host, name, verb, .. } = self;
        let why = match &self.auth {
            _ if !client::is_refusal(&error) => return download::failed(verb, name, &error),
            RegistryAuth::Basic(user, _) => format!("the registry refused the login of {user}"),
            _ => "the registry wants a login".into(),
        };
        Diagnostic::new(Code::TransferFailed, format!("cannot {verb} {name}: {why}")).help(format!(
            "run `docker login {host}`, or point DOCKER_CONFIG at a config.json's directory"
        ))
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
