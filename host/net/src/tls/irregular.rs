//! A server's certificate as OpenSSL makes it by default, which rustls refuses: one that is marked as
//! an authority, is of X.509 version 1, or has its name only as the common name.

use rustls::client::danger::HandshakeSignatureValid;
use rustls::crypto::WebPkiSupportedAlgorithms;
use rustls::pki_types::{
    CertificateDer, ServerName, SignatureVerificationAlgorithm, SubjectPublicKeyInfoDer, UnixTime,
};
use rustls::{CertificateError, DigitallySignedStruct, Error};
use x509_cert::der::oid::AssociatedOid;
use x509_cert::der::oid::db::{rfc4519, rfc5280};
use x509_cert::der::{Decode, Encode};
use x509_cert::ext::pkix::{
    BasicConstraints, ExtendedKeyUsage, KeyUsage, NameConstraints, SubjectAltName,
};
use x509_cert::{Certificate, Version};

pub struct Irregular(Certificate);

impl Irregular {
    pub fn parse(der: &CertificateDer) -> Result<Self, Error> {
        Certificate::from_der(der).map(Self).map_err(|_| CertificateError::BadEncoding.into())
    }

    pub fn is_self_signed(&self) -> bool {
        self.0.tbs_certificate.issuer == self.0.tbs_certificate.subject
    }

    /// Whether its form is the irregular one, and a root with no limits on names has signed it.
    pub fn is_vouched_for_by(
        &self,
        roots: &[CertificateDer],
        algorithms: &WebPkiSupportedAlgorithms,
    ) -> bool {
        let own = &self.0.tbs_certificate;
        let is_authority = matches!(own.get::<BasicConstraints>(), Ok(Some((_, it))) if it.ca);
        let (Ok(signed), Some(signature)) = (own.to_der(), self.0.signature.as_bytes()) else {
            return false;
        };
        (own.version == Version::V1 || is_authority)
            && roots.iter().filter_map(|root| Self::parse(root).ok()).any(|root| {
                root.0.tbs_certificate.subject == own.issuer
                    && !root.has::<NameConstraints>()
                    && root.has_signed(&signed, signature, algorithms.all)
            })
    }

    /// Checks its dates, and that it may stand for a server.
    pub fn check_use(&self, now: UnixTime) -> Result<(), Error> {
        const KNOWN: [x509_cert::der::oid::ObjectIdentifier; 4] =
            [BasicConstraints::OID, ExtendedKeyUsage::OID, KeyUsage::OID, SubjectAltName::OID];
        let own = &self.0.tbs_certificate;
        let serves = match own.get::<ExtendedKeyUsage>() {
            Ok(Some((_, uses))) => uses.0.contains(&rfc5280::ID_KP_SERVER_AUTH),
            other => other.is_ok(),
        };
        let mut extensions = own.extensions.iter().flatten();
        Err(if now.as_secs() < own.validity.not_before.to_unix_duration().as_secs() {
            CertificateError::NotValidYet
        } else if now.as_secs() > own.validity.not_after.to_unix_duration().as_secs() {
            CertificateError::Expired
        } else if !serves {
            CertificateError::InvalidPurpose
        } else if extensions.any(|it| it.critical && !KNOWN.contains(&it.extn_id)) {
            CertificateError::UnhandledCriticalExtension
        } else {
            return Ok(());
        }
        .into())
    }

    /// It counts only where there is no `subjectAltName`.
    pub fn common_name(&self) -> Option<String> {
        let mut parts = self.0.tbs_certificate.subject.0.iter().flat_map(|part| part.0.iter());
        let common = parts.rfind(|part| part.oid == rfc4519::CN);
        let common = common.filter(|_| !self.has::<SubjectAltName>())?;
        Some(String::from_utf8_lossy(common.value.value()).into())
    }

    pub fn has_common_name(&self, name: &ServerName) -> bool {
        let text = name.to_str();
        let parent = text.split_once('.').filter(|_| matches!(name, ServerName::DnsName(_)));
        let wildcard = parent.map(|(_, parent)| format!("*.{parent}"));
        let mut spellings = [&*text].into_iter().chain(wildcard.as_deref());
        self.common_name().is_some_and(|own| spellings.any(|it| it.eq_ignore_ascii_case(&own)))
    }

    pub fn public_key(&self) -> Result<SubjectPublicKeyInfoDer<'static>, Error> {
        let der = self.0.tbs_certificate.subject_public_key_info.to_der();
        der.map(Into::into).map_err(|_| CertificateError::BadEncoding.into())
    }

    pub fn verify_tls12(
        &self,
        message: &[u8],
        signed: &DigitallySignedStruct,
        algorithms: &WebPkiSupportedAlgorithms,
    ) -> Result<HandshakeSignatureValid, Error> {
        let mut fitting = algorithms.mapping.iter().filter(|(scheme, _)| *scheme == signed.scheme);
        match fitting.any(|(_, all)| self.has_signed(message, signed.signature(), all)) {
            true => Ok(HandshakeSignatureValid::assertion()),
            false => Err(CertificateError::BadSignature.into()),
        }
    }

    fn has_signed(
        &self,
        message: &[u8],
        signature: &[u8],
        algorithms: &[&dyn SignatureVerificationAlgorithm],
    ) -> bool {
        let key = self.0.tbs_certificate.subject_public_key_info.subject_public_key.raw_bytes();
        algorithms.iter().any(|it| it.verify_signature(key, message, signature).is_ok())
    }

    fn has<Extension: AssociatedOid>(&self) -> bool {
        self.0.tbs_certificate.extensions.iter().flatten().any(|it| it.extn_id == Extension::OID)
    }
}
