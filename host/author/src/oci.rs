//! Kinds in an OCI registry. A component is in the CNCF's layout for WebAssembly.

use delonix_model::{Code, Diagnostic, digest_of, is_digest};
use delonix_net::registry;
use delonix_net::registry::{Error, Manifest, Reference, RegistryAccess, Repository};
use delonix_project::signature::TrustedKeys;
use delonix_project::too_large;

use crate::contents::{Contents, Fetched};
use crate::{Transport, cosign, credentials};

pub const CONFIG_TYPE: &str = "application/vnd.wasm.config.v0+json";
pub const LAYER_TYPE: &str = "application/wasm";
pub const YAML_CONFIG_TYPE: &str = "application/vnd.delonix.kind.config.v1+json";
pub const YAML_LAYER_TYPE: &str = "application/vnd.delonix.kind.v1+yaml";
pub const PACKAGE_CONFIG_TYPE: &str = "application/vnd.delonix.package.config.v1+json";
pub const PACKAGE_LAYER_TYPE: &str = "application/vnd.delonix.package.v1.tar";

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

pub async fn pull(
    reference: &Reference,
    transport: Transport,
    limit: u64,
    keys: &TrustedKeys,
) -> Result<Fetched, Diagnostic> {
    let KindRegistry { repository, explain } =
        KindRegistry::open(reference, transport, false).await?;
    let name = format!("oci://{reference}");
    let described =
        repository.manifest_bytes(registry::version(reference)).await.map_err(&explain)?;
    let manifest = Manifest::parse(&described).map_err(&explain)?;
    let layer = match manifest.layers() {
        [layer]
            if [LAYER_TYPE, YAML_LAYER_TYPE, PACKAGE_LAYER_TYPE].contains(&&*layer.media_type)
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
    let contents = Contents::of(&name, repository.read(layer).await.map_err(&explain)?)?;
    let signatures = if keys.is_empty() {
        Vec::new()
    } else {
        cosign::signatures(&repository, &described).await.map_err(explain)?
    };
    let digest = contents.digest();
    let signature = signatures.into_iter().find(|it| keys.vouch_for(&digest, it));
    Ok(Fetched { contents, manifest: Some(digest_of(&described)), signature })
}

/// One exchange with a registry.
pub struct KindRegistry {
    pub repository: Repository,
    pub explain: Box<dyn Fn(Error) -> Diagnostic>,
}

impl KindRegistry {
    pub async fn open(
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
        let access =
            RegistryAccess { login, plain_http: transport == Transport::PlainHttp, pushes };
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
