//! AWS Signature Version 4.

use std::time::SystemTime;

use aws_credential_types::Credentials;
use aws_sigv4::http_request::{
    PayloadChecksumKind, PercentEncodingMode, SignableBody, SignableRequest, SigningSettings,
    UriPathNormalizationMode, sign,
};
use aws_sigv4::sign::v4::SigningParams;
use delonix_model::{Fault, Scrubber};
use reqwest::Request;
use reqwest::header::{HeaderName, HeaderValue};

use crate::endpoints::{CredentialSource, Fetcher};

#[derive(Clone)]
pub struct SigV4 {
    pub region: CredentialSource,
    pub service: String,
    pub access_key: CredentialSource,
    pub secret_key: CredentialSource,
    pub session_token: Option<CredentialSource>,
}

pub(super) struct Signer {
    region: String,
    service: String,
    credentials: Credentials,
}

impl SigV4 {
    pub(super) fn sources(&self) -> impl Iterator<Item = &CredentialSource> {
        [&self.region, &self.access_key, &self.secret_key].into_iter().chain(&self.session_token)
    }

    /// `echoes` learns what no answer may show. The access key is a name, and answers do show it.
    pub(super) fn signer(&self, fetcher: &Fetcher, echoes: &Scrubber) -> Result<Signer, Fault> {
        let secret = |setting, source| fetcher.secret(setting, source).inspect(|it| echoes.add(it));
        let token = self.session_token.as_ref().map(|it| secret("auth.sigv4.sessionToken", it));
        let credentials = Credentials::new(
            fetcher.text("auth.sigv4.accessKey", &self.access_key)?,
            secret("auth.sigv4.secretKey", &self.secret_key)?,
            token.transpose()?,
            None,
            "delonix.yaml",
        );
        let region = fetcher.text("auth.sigv4.region", &self.region)?;
        Ok(Signer { region, service: self.service.clone(), credentials })
    }
}

impl Signer {
    pub fn sign(&self, request: &mut Request) -> Result<(), Box<dyn std::error::Error>> {
        let mut settings = SigningSettings::default();
        // S3 signs a path as it is sent, and wants the body's digest in a header.
        if self.service.starts_with("s3") {
            settings.payload_checksum_kind = PayloadChecksumKind::XAmzSha256;
            settings.percent_encoding_mode = PercentEncodingMode::Single;
            settings.uri_path_normalization_mode = UriPathNormalizationMode::Disabled;
        }
        let identity = self.credentials.clone().into();
        let parameters = (SigningParams::builder().identity(&identity))
            .region(&self.region)
            .name(&self.service)
            .time(SystemTime::now())
            .settings(settings)
            .build()?;
        let headers = request.headers().iter();
        let headers =
            headers.filter_map(|(name, value)| Some((name.as_str(), value.to_str().ok()?)));
        let body =
            SignableBody::Bytes(request.body().and_then(|it| it.as_bytes()).unwrap_or_default());
        let signable =
            SignableRequest::new(request.method().as_str(), request.url().as_str(), headers, body)?;
        let (instructions, _) = sign(signable, &parameters.into())?.into_parts();
        for (name, value) in instructions.headers() {
            request
                .headers_mut()
                .insert(HeaderName::try_from(name)?, HeaderValue::try_from(value)?);
        }
        Ok(())
    }
}
