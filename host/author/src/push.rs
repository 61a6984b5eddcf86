//! `kind push`.

use std::time::SystemTime;

use delonix_model::{Code, Diagnostic, Errors, digest_of};
use delonix_net::registry;
use delonix_net::registry::{OCI_MANIFEST, Repository};
use delonix_project::signature::{PACKAGE_DIGEST, content_digest};
use delonix_project::{Catalogue, Entry, Project};
use serde_json::{Value, json};
use wasmparser::{Parser, Payload};

use crate::cosign::descriptor;
use crate::name::file_name;
use crate::oci::{self, KindRegistry};
use crate::{Contents, KindSource, SigningKey, Transport, download};

const VERSION: &str = "org.opencontainers.image.version";

pub struct PushOptions {
    pub transport: Transport,
    pub key: Option<SigningKey>,
    /// The tag may be another version's.
    pub overwrites: bool,
}

pub struct Pushed {
    /// Of the Kind or the package.
    pub name: String,
    pub version: String,
    pub digest: String,
    pub manifest: String,
}

/// Pushes only what loads.
pub async fn push(
    project: &Project,
    stock: &Catalogue,
    source: &KindSource,
    target: &str,
    options: &PushOptions,
) -> Result<Pushed, Errors> {
    let reference = oci::reference(target)?;
    if reference.digest().is_some() {
        let error = Diagnostic::new(Code::Usage, format!("{target} names a digest"));
        return Err(error.help("push to a tag").into());
    }
    let (entries, contents) = source.load(project, stock, options.transport).await?;
    if entries
        .iter()
        .any(|entry| entry.package.is_none() && entry.component.definitions().len() > 1)
    {
        let message = format!("{} calls primitives that are in other files", source.name);
        let help = "move them under `primitives` in its own file, or push them all as a package";
        return Err(Diagnostic::new(Code::Usage, message).help(help).into());
    }
    let KindRegistry { repository, explain } =
        KindRegistry::open(&reference, options.transport, true).await?;
    let ((name, version), digest, tag) =
        (contents.identity(&entries), contents.digest(), registry::version(&reference));

    let there = repository.manifest_if_any(tag).await.map_err(&explain)?;
    let described =
        there.as_ref().map(|bytes| serde_json::from_slice::<Value>(bytes).unwrap_or_default());
    let manifest = match there.zip(described) {
        // It keeps its manifest, and with that its signatures.
        Some((bytes, described)) if content_digest(&described) == Some(&digest) => digest_of(bytes),
        Some((_, described)) if !options.overwrites => {
            let theirs = described["annotations"][VERSION].as_str().map_or(
                "something else".into(),
                |theirs| match theirs == version {
                    true => format!("other files as version {version}"),
                    false => format!("version {}", delonix_model::clip(theirs)),
                },
            );
            let error = Diagnostic::new(Code::Conflict, format!("{target} already holds {theirs}"));
            return Err(error.help("push to a new tag, or move this one with --force").into());
        }
        _ => {
            let artifact = KindArtifact::of(contents, entries.first().map(|it| &**it), &version);
            let artifact =
                artifact.map_err(|error| download::failed("push", &source.name, &*error))?;
            artifact.upload(&repository, tag).await.map_err(&explain)?
        }
    };
    if let Some(key) = &options.key {
        key.sign(&repository, &reference, &manifest).await.map_err(&explain)?;
    }
    Ok(Pushed { name, version, digest, manifest })
}

struct KindArtifact {
    manifest: Value,
    blobs: [Vec<u8>; 2],
}

impl KindArtifact {
    fn of(
        contents: Contents,
        first: Option<&Entry>,
        version: &str,
    ) -> Result<Self, Box<dyn std::error::Error>> {
        let mut annotations = json!({ VERSION: version });
        let (config, [config_type, layer_type], title, bytes) = match (contents, first) {
            (Contents::Package(package), _) => {
                let name = &package.header.name;
                annotations[PACKAGE_DIGEST] = package.digest().into();
                (
                    json!({ "package": name }),
                    [oci::PACKAGE_CONFIG_TYPE, oci::PACKAGE_LAYER_TYPE],
                    format!("{name}.tar"),
                    package.archive()?,
                )
            }
            (Contents::File(bytes), Some(entry)) if entry.is_yaml() => (
                json!({ "kind": entry.facts().kind }),
                [oci::YAML_CONFIG_TYPE, oci::YAML_LAYER_TYPE],
                file_name(entry),
                bytes,
            ),
            (Contents::File(bytes), entry) => (
                config(&bytes)?,
                [oci::CONFIG_TYPE, oci::LAYER_TYPE],
                entry.map(file_name).unwrap_or_default(),
                bytes,
            ),
        };
        let (config, mut layer) = (config.to_string().into_bytes(), descriptor(layer_type, &bytes));
        layer["annotations"] = json!({ "org.opencontainers.image.title": title });
        let manifest = json!({
            "schemaVersion": 2,
            "mediaType": OCI_MANIFEST,
            "config": descriptor(config_type, &config),
            "layers": [layer],
            "annotations": annotations,
        });
        Ok(Self { manifest, blobs: [bytes, config] })
    }

    /// Gives the digest of its manifest.
    async fn upload(self, repository: &Repository, tag: &str) -> Result<String, registry::Error> {
        for blob in self.blobs {
            repository.push_blob(blob.into()).await?;
        }
        repository.push_manifest(tag, self.manifest.to_string().into()).await
    }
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
