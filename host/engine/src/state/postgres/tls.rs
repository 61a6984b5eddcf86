//! `sslmode` and `sslrootcert`, as libpq means them.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::client::{verify_server_cert_signed_by_trust_anchor, verify_server_name};
use rustls::crypto::{self, WebPkiSupportedAlgorithms};
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, ServerName, UnixTime};
use rustls::server::ParsedCertificate;
use rustls::{
    CertificateError, ClientConfig, DigitallySignedStruct, Error, RootCertStore, SignatureScheme,
};
use tokio_postgres::config::SslMode;
use tokio_postgres_rustls::MakeRustlsConnect;

#[derive(Clone)]
pub struct Tls {
    mode: Mode,
    /// Where there are any, the server's chain is checked in every mode.
    roots: Option<Roots>,
}

#[derive(Clone, Copy, PartialEq, PartialOrd)]
enum Mode {
    Disable,
    Allow,
    Prefer,
    Require,
    VerifyCa,
    VerifyFull,
}

#[derive(Clone)]
enum Roots {
    File(PathBuf),
    System,
}

impl Tls {
    pub fn new(mode: Option<&str>, root: Option<&str>, dir: &Path) -> Result<Self, String> {
        let usual = || std::env::home_dir().map(|home| home.join(".postgresql/root.crt"));
        let roots = match root {
            Some("system") => Some(Roots::System),
            Some(file) => Some(Roots::File(dir.join(file))),
            None => usual().filter(|file| file.exists()).map(Roots::File),
        };
        let is_public = matches!(roots, Some(Roots::System));
        let mode = match mode.unwrap_or(if is_public { "verify-full" } else { "prefer" }) {
            "disable" => Mode::Disable,
            "allow" => Mode::Allow,
            "prefer" => Mode::Prefer,
            "require" => Mode::Require,
            "verify-ca" => Mode::VerifyCa,
            "verify-full" => Mode::VerifyFull,
            _ => {
                let known = "disable, allow, prefer, require, verify-ca or verify-full";
                return Err(format!("`sslmode` must be {known}"));
            }
        };
        // Anyone can have a public authority sign a name of their own.
        if is_public && mode != Mode::VerifyFull {
            return Err("`sslrootcert=system` needs `sslmode=verify-full`".into());
        }
        Ok(Self { mode, roots: roots.filter(|_| mode != Mode::Disable) })
    }

    pub fn off() -> Self {
        Self { mode: Mode::Disable, roots: None }
    }

    pub fn root_file(&self) -> Option<&Path> {
        match &self.roots {
            Some(Roots::File(file)) => Some(file),
            _ => None,
        }
    }

    /// How to connect, and how to if that fails.
    pub fn attempts(&self) -> (SslMode, Option<SslMode>) {
        match self.mode {
            Mode::Disable => (SslMode::Disable, None),
            Mode::Allow => (SslMode::Disable, Some(SslMode::Require)),
            // Unlike libpq, do not turn to clear text with a server that failed the check.
            Mode::Prefer => (SslMode::Prefer, self.roots.is_none().then_some(SslMode::Disable)),
            _ => (SslMode::Require, None),
        }
    }

    #[expect(deprecated, reason = "ring has no post-quantum key exchange, but builds far faster")]
    pub fn connector(&self) -> Result<MakeRustlsConnect, String> {
        if self.mode >= Mode::VerifyCa && self.roots.is_none() {
            return Err("this `sslmode` needs `sslrootcert`: a file, or `system`".into());
        }
        let provider = Arc::new(crypto::ring::default_provider());
        let verifier = Verifier {
            trust: self.roots.as_ref().map(Trust::load).transpose()?,
            checks_name: self.mode == Mode::VerifyFull,
            algorithms: provider.signature_verification_algorithms,
        };
        let mut config = ClientConfig::builder_with_provider(provider)
            .with_safe_default_protocol_versions()
            .map_err(|error| error.to_string())?
            .dangerous()
            .with_custom_certificate_verifier(Arc::new(verifier))
            .with_no_client_auth();
        // `sslnegotiation=direct` needs it.
        config.alpn_protocols = vec![b"postgresql".into()];
        Ok(MakeRustlsConnect::new(config))
    }
}

#[derive(Debug)]
struct Trust {
    certificates: Vec<CertificateDer<'static>>,
    store: RootCertStore,
}

impl Trust {
    fn load(roots: &Roots) -> Result<Self, String> {
        let (certificates, name) = match roots {
            Roots::System => (rustls_native_certs::load_native_certs().certs, "the system".into()),
            Roots::File(file) => {
                let read = CertificateDer::pem_file_iter(file).and_then(Iterator::collect);
                let name = file.display().to_string();
                (read.map_err(|error| format!("cannot read {name}: {error}"))?, name)
            }
        };
        let mut store = RootCertStore::empty();
        match store.add_parsable_certificates(certificates.iter().cloned()) {
            (0, _) => Err(format!("{name} has no root certificate")),
            _ => Ok(Self { certificates, store }),
        }
    }
}

/// Makes the checks of rustls, but only those that the mode asks for.
#[derive(Debug)]
struct Verifier {
    trust: Option<Trust>,
    checks_name: bool,
    algorithms: WebPkiSupportedAlgorithms,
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
        let Some(trust) = &self.trust else { return Ok(ServerCertVerified::assertion()) };
        let (parsed, all) = (ParsedCertificate::try_from(own)?, self.algorithms.all);
        match verify_server_cert_signed_by_trust_anchor(&parsed, &trust.store, chain, now, all) {
            // A self-signed certificate may be its own root. Its dates are checked before this.
            Err(Error::InvalidCertificate(CertificateError::Other(_)))
                if trust.certificates.iter().any(|root| root[..] == own[..]) => {}
            checked => checked?,
        }
        if self.checks_name {
            verify_server_name(&parsed, name)?;
        }
        Ok(ServerCertVerified::assertion())
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        crypto::verify_tls12_signature(message, certificate, signature, &self.algorithms)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        crypto::verify_tls13_signature(message, certificate, signature, &self.algorithms)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.algorithms.supported_schemes()
    }
}
