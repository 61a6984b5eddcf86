//! The one TLS set-up: for endpoints, registries, downloads, PostgreSQL and the operator.

mod irregular;
mod verifier;

use std::path::PathBuf;
use std::sync::{Arc, LazyLock};

use rustls::crypto::CryptoProvider;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use rustls::sign::{CertifiedKey, SingleCertAndKey};
use rustls::{ClientConfig, InconsistentKeys};

use self::verifier::Verifier;

#[expect(deprecated, reason = "ring has no post-quantum key exchange, but builds far faster")]
static PROVIDER: LazyLock<Arc<CryptoProvider>> =
    LazyLock::new(|| Arc::new(rustls::crypto::ring::default_provider()));

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("it holds no PEM certificate")]
    NoCertificate,
    #[error("it holds no PEM key, or only one with a passphrase")]
    NoKey,
    #[error("the key is not the certificate's")]
    WrongKey,
    #[error(transparent)]
    Library(#[from] rustls::Error),
}

/// The certificates that a server's must lead to.
#[derive(Clone, Debug, Default)]
pub enum Roots {
    /// With `SSL_CERT_FILE` and `SSL_CERT_DIR`. They are read only once a server has answered.
    #[default]
    System,
    Given(Vec<CertificateDer<'static>>),
    /// Read for each connection, so it may rotate.
    File(PathBuf),
    /// Any server will do.
    Unchecked,
}

impl Roots {
    pub fn from_pem(pem: &[u8]) -> Result<Self, Error> {
        certificates(pem).map(Self::Given)
    }
}

/// A client's certificate and its key. Only the server reads the certificate, so it may be of X.509
/// version 1.
#[derive(Clone, Debug)]
pub struct Identity(pub Arc<CertifiedKey>);

impl Identity {
    pub fn from_pem(certificate: &[u8], key: &[u8]) -> Result<Self, Error> {
        let key = PrivateKeyDer::from_pem_slice(key).map_err(|_| Error::NoKey)?;
        let key = PROVIDER.key_provider.load_private_key(key)?;
        let pair = CertifiedKey::new(certificates(certificate)?, key);
        match pair.keys_match() {
            Err(rustls::Error::InconsistentKeys(InconsistentKeys::KeyMismatch)) => {
                Err(Error::WrongKey)
            }
            _ => Ok(Self(Arc::new(pair))),
        }
    }
}

/// By default, a server must have a certificate for its name from one of the system's roots.
#[derive(Clone, Debug, Default)]
pub struct Tls {
    pub roots: Roots,
    /// The certificate may be for another name.
    pub ignores_name: bool,
    pub identity: Option<Identity>,
}

impl Tls {
    pub fn config(self) -> Result<ClientConfig, Error> {
        // Libraries that make a configuration of their own look for this.
        _ = CryptoProvider::clone(&PROVIDER).install_default();
        let verifier = Verifier { roots: self.roots, ignores_name: self.ignores_name };
        let builder = ClientConfig::builder_with_provider(PROVIDER.clone())
            .with_safe_default_protocol_versions()?
            .dangerous()
            .with_custom_certificate_verifier(Arc::new(verifier));
        Ok(match self.identity {
            Some(Identity(pair)) => {
                builder.with_client_cert_resolver(Arc::new(SingleCertAndKey::from(pair)))
            }
            None => builder.with_no_client_auth(),
        })
    }

    /// The start of every HTTP client.
    pub fn http_client(self) -> Result<reqwest::ClientBuilder, Error> {
        let agent = concat!("delonix-host/", env!("CARGO_PKG_VERSION"));
        Ok(reqwest::Client::builder().user_agent(agent).tls_backend_preconfigured(self.config()?))
    }
}

/// Whether a connection failed over a certificate or the protocol, so that trying again is no use.
pub fn is_failure(error: &(dyn std::error::Error + 'static)) -> bool {
    // An `io::Error` does not list what it wraps among its sources.
    let wrapped = error.downcast_ref::<std::io::Error>().and_then(|error| error.get_ref());
    error.is::<rustls::Error>()
        || wrapped.is_some_and(|inner| is_failure(inner))
        || error.source().is_some_and(is_failure)
}

fn certificates(pem: &[u8]) -> Result<Vec<CertificateDer<'static>>, Error> {
    let all: Result<Vec<_>, _> = CertificateDer::pem_slice_iter(pem).collect();
    all.ok().filter(|all| !all.is_empty()).ok_or(Error::NoCertificate)
}
