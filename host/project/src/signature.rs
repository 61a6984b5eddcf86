//! Cosign's signatures, as the lock keeps them, and the keys that a project trusts.

use base64::prelude::{BASE64_STANDARD, Engine};
use delonix_model::{Code, Diagnostic, digest_of};
use ring::signature::{ECDSA_P256_SHA256_ASN1, UnparsedPublicKey};
use serde::{Deserialize, Serialize};
use serde_json::Value;

/// What a P-256 key's SubjectPublicKeyInfo has before the point (RFC 5480).
const P256_PREFIX: &[u8] = b"\x30\x59\x30\x13\x06\x07\x2a\x86\x48\xce\x3d\x02\x01\x06\x08\x2a\x86\x48\xce\x3d\x03\x01\x07\x03\x42\x00";
/// The annotation of a package's manifest that holds the digest of its files.
pub const PACKAGE_DIGEST: &str = "io.delonix.package.digest";
const SIGNING: &str = "https://sigstore.dev/cosign/sign/v1";

/// All that it takes to check a Kind with no registry. Each part is in base64.
#[derive(Clone, Debug, PartialEq, Deserialize, Serialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct Signature {
    /// The OCI manifest.
    pub manifest: String,
    /// What was signed, which names that manifest.
    pub payload: String,
    /// As text. Only a DSSE envelope has one.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub payload_type: Option<String>,
    pub value: String,
}

/// Empty if the project asks for no signature.
#[derive(Clone, Default)]
pub struct TrustedKeys(Vec<Vec<u8>>);

impl TrustedKeys {
    /// `name` says where the PEM came from.
    pub(crate) fn add(&mut self, name: &str, pem: &str) -> Result<(), Diagnostic> {
        let point = pem::parse(pem)
            .ok()
            .and_then(|key| Some(key.contents().strip_prefix(P256_PREFIX)?.into()));
        let unusable = || {
            Diagnostic::new(
                Code::BadConfig,
                format!("{name}, of `trustedKeys`, is not a public key of ECDSA P-256 in PEM"),
            )
            .help("name the cosign.pub that `cosign generate-key-pair` writes")
        };
        self.0.push(point.ok_or_else(unusable)?);
        Ok(())
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Whether one of them has signed the Kind or package that has this digest.
    pub fn vouch_for(&self, digest: &str, signature: &Signature) -> bool {
        let decode = |text| BASE64_STANDARD.decode(text).unwrap_or_default();
        let [manifest, payload, value] =
            [&signature.manifest, &signature.payload, &signature.value].map(decode);
        let [described, statement] =
            [&manifest, &payload].map(|it| serde_json::from_slice::<Value>(it).unwrap_or_default());
        let own = digest_of(&manifest);
        let (names_it, signed) = match &signature.payload_type {
            None => (statement["critical"]["image"]["docker-manifest-digest"] == own, payload),
            Some(media_type) => {
                let subject = statement["subject"][0]["digest"]["sha256"].as_str();
                let heading =
                    format!("DSSEv1 {} {media_type} {} ", media_type.len(), payload.len());
                // An attestation says something about it, and does not vouch for it.
                let names_it =
                    statement["predicateType"] == SIGNING && subject == own.strip_prefix("sha256:");
                (names_it, [heading.as_bytes(), &payload].concat())
            }
        };
        let has_signed = |key| {
            UnparsedPublicKey::new(&ECDSA_P256_SHA256_ASN1, key).verify(&signed, &value).is_ok()
        };
        content_digest(&described) == Some(digest) && names_it && self.0.iter().any(has_signed)
    }
}

/// The digest that the lock would have of what an OCI manifest describes.
pub fn content_digest(manifest: &Value) -> Option<&str> {
    manifest["annotations"][PACKAGE_DIGEST].as_str().or(manifest["layers"][0]["digest"].as_str())
}

pub fn unsigned(name: &str) -> Diagnostic {
    Diagnostic::new(
        Code::Unsigned,
        format!("{name} is not signed by any of the `trustedKeys` of delonix.yaml"),
    )
    .help("add it from a registry, where `kind push --sign` or cosign has signed it")
}
