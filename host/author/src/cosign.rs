//! Cosign's keys, and its two ways to keep a signature in a registry.

use std::path::Path;

use base64::prelude::{BASE64_STANDARD, Engine};
use crypto_secretbox::aead::Aead;
use crypto_secretbox::{KeyInit, XSalsa20Poly1305};
use delonix_model::{Code, Diagnostic, digest_of};
use delonix_net::registry::{Descriptor, Error, Manifest, OCI_MANIFEST, Reference, Repository};
use delonix_project::signature::Signature;
use ring::rand::SystemRandom;
use ring::signature::{ECDSA_P256_SHA256_ASN1_SIGNING, EcdsaKeyPair};
use serde_json::{Value, json};

const PAYLOAD_TYPE: &str = "application/vnd.dev.cosign.simplesigning.v1+json";
const BUNDLE_TYPE: &str = "application/vnd.dev.sigstore.bundle";
const ANNOTATION: &str = "dev.cosignproject.cosign/signature";
const LARGEST: u64 = 1 << 20;
/// Of signatures of each sort that are looked at.
const MOST: usize = 100;

pub struct SigningKey(EcdsaKeyPair);

impl SigningKey {
    /// From what `cosign generate-key-pair` writes, with COSIGN_PASSWORD; or from plain PKCS #8.
    pub fn read(path: &Path) -> Result<Self, Diagnostic> {
        let unusable = |why: &str| {
            Diagnostic::new(Code::Usage, format!("cannot sign with {}: {why}", path.display()))
        };
        let block = pem::parse(delonix_linux::read_bytes(path, LARGEST as usize)?)
            .map_err(|_| unusable("it is not PEM"))?;
        let key = match block.tag() {
            "PRIVATE KEY" => block.into_contents(),
            "ENCRYPTED SIGSTORE PRIVATE KEY" | "ENCRYPTED COSIGN PRIVATE KEY" => {
                let password = std::env::var("COSIGN_PASSWORD").unwrap_or_default();
                decrypt(block.contents(), &password)
                    .ok_or_else(|| unusable("COSIGN_PASSWORD does not open it"))?
            }
            _ => return Err(unusable("it is not a private key of cosign's, or in PKCS #8")),
        };
        let pair =
            EcdsaKeyPair::from_pkcs8(&ECDSA_P256_SHA256_ASN1_SIGNING, &key, &SystemRandom::new());
        pair.map(Self).map_err(|_| unusable("it is not a key of ECDSA P-256"))
    }

    /// Adds a signature to those under the tag that cosign 2 and 3 both read.
    pub(crate) async fn sign(
        &self,
        repository: &Repository,
        reference: &Reference,
        digest: &str,
    ) -> Result<(), Error> {
        let name = format!("{}/{}", reference.registry(), reference.repository());
        let critical = json!({
            "identity": { "docker-reference": name },
            "image": { "docker-manifest-digest": digest },
            "type": "cosign container image signature",
        });
        let payload = json!({ "critical": critical, "optional": null }).to_string();
        let value = self.0.sign(&SystemRandom::new(), payload.as_bytes());
        let value = value.map_err(|_| Error::Protocol("the key cannot sign".into()))?;
        let mut layer = descriptor(PAYLOAD_TYPE, payload.as_bytes());
        layer["annotations"] = json!({ ANNOTATION: BASE64_STANDARD.encode(value) });

        let earlier = repository.manifest_if_any(&tag(digest)).await?.unwrap_or_default();
        let earlier = serde_json::from_slice::<Value>(&earlier).unwrap_or_default();
        let layers =
            Vec::from_iter(earlier["layers"].as_array().into_iter().flatten().chain([&layer]));
        let ids = Vec::from_iter(layers.iter().map(|layer| &layer["digest"]));
        let config = json!({ "architecture": "", "os": "", "config": {}, "rootfs": { "type": "layers", "diff_ids": ids } }).to_string();
        let manifest = json!({
            "schemaVersion": 2,
            "mediaType": OCI_MANIFEST,
            "config": descriptor("application/vnd.oci.image.config.v1+json", config.as_bytes()),
            "layers": layers,
        });
        for blob in [payload, config] {
            repository.push_blob(blob.into()).await?;
        }
        repository.push_manifest(&tag(digest), manifest.to_string().into()).await.map(drop)
    }
}

/// The key is in a NaCl secret box, whose own key comes from scrypt.
fn decrypt(sealed: &[u8], password: &str) -> Option<Vec<u8>> {
    let sealed: Value = serde_json::from_slice(sealed).ok()?;
    let bytes = |text: &Value| BASE64_STANDARD.decode(text.as_str()?).ok();
    let [cost, r, p] =
        ["N", "r", "p"].map(|name| sealed["kdf"]["params"][name].as_u64().unwrap_or(0));
    // Cosign's strongest is a sixteenth of this.
    (cost.checked_mul(r)?.checked_mul(p)? <= 1 << 24).then_some(())?;
    let parameters = scrypt::Params::new(
        cost.checked_ilog2()?.try_into().ok()?,
        r.try_into().ok()?,
        p.try_into().ok()?,
        32,
    )
    .ok()?;
    let mut key = [0; 32];
    scrypt::scrypt(password.as_bytes(), &bytes(&sealed["kdf"]["salt"])?, &parameters, &mut key)
        .ok()?;
    let nonce: [u8; 24] = bytes(&sealed["cipher"]["nonce"])?.try_into().ok()?;
    XSalsa20Poly1305::new(&key.into())
        .decrypt(&nonce.into(), &bytes(&sealed["ciphertext"])?[..])
        .ok()
}

fn tag(digest: &str) -> String {
    format!("{}.sig", digest.replace(':', "-"))
}

pub fn descriptor(media_type: &str, blob: &[u8]) -> Value {
    json!({ "mediaType": media_type, "digest": digest_of(blob), "size": blob.len() })
}

/// All that claim to be of this manifest. None has been checked.
pub async fn signatures(repository: &Repository, manifest: &[u8]) -> Result<Vec<Signature>, Error> {
    let (digest, manifest) = (digest_of(manifest), BASE64_STANDARD.encode(manifest));
    let is_of = |media_type: &str, layer: &Descriptor| {
        layer.media_type.starts_with(media_type) && layer.size <= LARGEST
    };
    let mut found = Vec::new();
    if let Some(tagged) = repository.manifest_if_any(&tag(&digest)).await? {
        for layer in Manifest::parse(&tagged)?
            .layers()
            .iter()
            .filter(|it| is_of(PAYLOAD_TYPE, it))
            .take(MOST)
        {
            let value = layer
                .annotations
                .as_ref()
                .and_then(|it| it.get(ANNOTATION))
                .cloned()
                .unwrap_or_default();
            let payload = BASE64_STANDARD.encode(repository.read(layer).await?);
            found.push(Signature {
                manifest: manifest.clone(),
                payload,
                payload_type: None,
                value,
            });
        }
    }
    for referrer in repository.referrers(&digest).await?.iter().take(MOST) {
        let (_, referrer) = repository.manifest(&referrer.digest).await?;
        let Some(layer) = referrer.layers().iter().find(|it| is_of(BUNDLE_TYPE, it)) else {
            continue;
        };
        let bundle: Value =
            serde_json::from_slice(&repository.read(layer).await?).unwrap_or_default();
        let (envelope, text) = (&bundle["dsseEnvelope"], |value: &Value| {
            value.as_str().unwrap_or_default().to_owned()
        });
        found.extend(envelope["signatures"].as_array().into_iter().flatten().take(MOST).map(
            |it| Signature {
                manifest: manifest.clone(),
                payload: text(&envelope["payload"]),
                payload_type: Some(text(&envelope["payloadType"])),
                value: text(&it["sig"]),
            },
        ));
    }
    Ok(found)
}
