//! Checking a server: as rustls does, and where that refuses, as curl and psql would.

use std::borrow::Cow;
use std::sync::LazyLock;

use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::client::{verify_server_cert_signed_by_trust_anchor, verify_server_name};
use rustls::crypto::{self, WebPkiSupportedAlgorithms};
use rustls::pki_types::{CertificateDer, ServerName, UnixTime};
use rustls::server::ParsedCertificate;
use rustls::{CertificateError, DigitallySignedStruct, Error, RootCertStore, SignatureScheme};

use super::irregular::Irregular;
use super::{PROVIDER, Roots, certificates};

static SYSTEM: LazyLock<Vec<CertificateDer>> =
    LazyLock::new(|| rustls_native_certs::load_native_certs().certs);

#[derive(Debug)]
pub struct Verifier {
    pub roots: Roots,
    pub ignores_name: bool,
}

impl Verifier {
    /// `None` if any server will do.
    fn roots(&self) -> Result<Option<Cow<'_, [CertificateDer<'static>]>>, Error> {
        Ok(Some(match &self.roots {
            Roots::Unchecked => return Ok(None),
            Roots::Given(roots) => roots.into(),
            Roots::System if SYSTEM.is_empty() => {
                let problem = "the system has no CA certificates; install `ca-certificates`, or \
                               set SSL_CERT_FILE";
                return Err(Error::General(problem.into()));
            }
            Roots::System => SYSTEM.as_slice().into(),
            Roots::File(file) => {
                let failed = |why| Error::General(format!("cannot read {}: {why}", file.display()));
                let pem = std::fs::read(file).map_err(|error| failed(error.to_string()))?;
                certificates(&pem).map_err(|error| failed(error.to_string()))?.into()
            }
        }))
    }
}

impl ServerCertVerifier for Verifier {
    fn verify_server_cert(
        &self,
        own: &CertificateDer<'_>,
        chain: &[CertificateDer<'_>],
        name: &ServerName<'_>,
        _ocsp: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, Error> {
        let Some(roots) = self.roots()? else { return Ok(ServerCertVerified::assertion()) };
        let mut store = RootCertStore::empty();
        store.add_parsable_certificates(roots.iter().cloned());
        let is_root = roots.iter().any(|root| root == own);
        // A public authority is held to the letter. One that the user has named is not.
        let is_named = is_root || !matches!(self.roots, Roots::System);

        let parsed = ParsedCertificate::try_from(own);
        let chained = parsed.as_ref().map_err(Error::clone).and_then(|parsed| {
            verify_server_cert_signed_by_trust_anchor(parsed, &store, chain, now, algorithms().all)
        });
        match chained {
            Err(refusal) if is_named => {
                let certificate = Irregular::parse(own)?;
                if !is_root && !certificate.is_vouched_for_by(&roots, algorithms()) {
                    return Err(match refusal {
                        Error::InvalidCertificate(CertificateError::Other(_)) => unknown_issuer(),
                        refusal => refusal,
                    });
                }
                certificate.check_use(now)?;
            }
            Err(Error::InvalidCertificate(CertificateError::Other(_)))
                if Irregular::parse(own)?.is_self_signed() =>
            {
                return Err(unknown_issuer());
            }
            checked => checked?,
        }
        if !self.ignores_name {
            match parsed.and_then(|parsed| verify_server_name(&parsed, name)) {
                Err(_) if is_named && Irregular::parse(own)?.has_common_name(name) => {}
                Err(_) if is_named && let Some(common) = Irregular::parse(own)?.common_name() => {
                    let (expected, presented) = (name.to_owned(), vec![common]);
                    return Err(
                        CertificateError::NotValidForNameContext { expected, presented }.into()
                    );
                }
                Err(Error::InvalidCertificate(CertificateError::Other(_))) => {
                    return Err(CertificateError::NotValidForName.into());
                }
                checked => checked?,
            }
        }
        Ok(ServerCertVerified::assertion())
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        own: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        match ParsedCertificate::try_from(own) {
            Ok(_) => crypto::verify_tls12_signature(message, own, signature, algorithms()),
            Err(_) => Irregular::parse(own)?.verify_tls12(message, signature, algorithms()),
        }
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        own: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        let key = match ParsedCertificate::try_from(own) {
            Ok(parsed) => parsed.subject_public_key_info(),
            Err(_) => Irregular::parse(own)?.public_key()?,
        };
        crypto::verify_tls13_signature_with_raw_key(message, &key, signature, algorithms())
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        algorithms().supported_schemes()
    }
}

fn algorithms() -> &'static WebPkiSupportedAlgorithms {
    &PROVIDER.signature_verification_algorithms
}

/// The true cause, where rustls complains first of the certificate's form.
fn unknown_issuer() -> Error {
    CertificateError::UnknownIssuer.into()
}
