//! `kind push`.

use std::time::SystemTime;

use delonix_model::{Code, Diagnostic, Errors};
use delonix_net::registry;
use delonix_net::registry::OCI_MANIFEST;
use delonix_project::{Catalogue, Entry, Project, digest_of};
use serde_json::{Value, json};
use wasmparser::{Parser, Payload};

use crate::name::file_name;
use crate::oci::{
    CONFIG_TYPE, KindRegistry, LAYER_TYPE, YAML_CONFIG_TYPE, YAML_LAYER_TYPE, reference,
};
use crate::{KindSource, Transport, download};

pub struct Pushed {
    pub entry: Entry,
    pub manifest: String,
}

/// Pushes a component only if it loads.
pub async fn push(
    project: &Project,
    stock: &Catalogue,
    source: &KindSource,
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
    let registry = KindRegistry::open(&reference, transport, true).await?;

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
