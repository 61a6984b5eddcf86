//! The operator's client: kube's kubeconfig and sign-in, over the host's own TLS.

use std::path::Path;
use std::sync::Arc;

use base64::prelude::{BASE64_STANDARD, Engine};
use delonix_net::tls::{Identity, Roots, Tls};
use hyper_rustls::{FixedServerNameResolver, HttpsConnectorBuilder};
use hyper_timeout::TimeoutConnector;
use hyper_util::client::legacy::connect::proxy::Tunnel;
use hyper_util::client::legacy::connect::{Connection, HttpConnector};
use hyper_util::client::proxy::matcher::Matcher;
use hyper_util::rt::{TokioExecutor, TokioTimer};
use kube::client::retry::RetryPolicy;
use kube::client::{Body, ConfigExt};
use kube::config::AuthInfo;
use kube::{Client, Config};
use rustls::client::ResolvesClientCert;
use rustls::sign::CertifiedKey;
use rustls::{ClientConfig, SignatureScheme};
use secrecy::ExposeSecret;
use tower::retry::RetryLayer;
use tower::{BoxError, Service, ServiceBuilder};

pub async fn client() -> Result<Client, BoxError> {
    client_for(&Config::infer().await?)
}

pub fn client_for(config: &Config) -> Result<Client, BoxError> {
    let mut direct = HttpConnector::new();
    direct.enforce_http(false);
    // The kubeconfig's `proxy-url`, or else HTTPS_PROXY unless NO_PROXY exempts the cluster.
    let Some(proxy) = &config.proxy_url else { return over(direct, config) };
    let proxy = Matcher::builder().all(proxy.to_string()).build().intercept(&config.cluster_url);
    let proxy = proxy.filter(|proxy| proxy.uri().scheme_str() == Some("http"));
    let proxy = proxy.ok_or("`proxy-url` or HTTPS_PROXY must be an http:// URL")?;
    let tunnel = Tunnel::new(proxy.uri().clone(), direct);
    over(proxy.basic_auth().cloned().into_iter().fold(tunnel, Tunnel::with_auth), config)
}

fn over<C>(connector: C, config: &Config) -> Result<Client, BoxError>
where
    C: Service<hyper::Uri> + Clone + Send + Sync + 'static,
    C::Response: Connection + hyper::rt::Read + hyper::rt::Write + Send + Unpin + 'static,
    C::Future: Send + 'static,
    C::Error: Into<BoxError>,
{
    let mut builder = HttpsConnectorBuilder::new().with_tls_config(tls(config)?).https_or_http();
    if let Some(name) = config.tls_server_name.clone() {
        builder = builder.with_server_name_resolver(FixedServerNameResolver::new(name.try_into()?));
    }
    let mut connector = TimeoutConnector::new(builder.enable_http1().wrap_connector(connector));
    connector.set_connect_timeout(config.connect_timeout);
    connector.set_read_timeout(config.read_timeout);
    connector.set_write_timeout(config.write_timeout);
    let http = hyper_util::client::legacy::Builder::new(TokioExecutor::new())
        .pool_timer(TokioTimer::new())
        .build::<_, Body>(connector);
    let service = ServiceBuilder::new()
        .layer(config.base_uri_layer())
        .option_layer(config.default_retry.then(|| RetryLayer::new(RetryPolicy::server_retry())))
        .option_layer(config.auth_layer()?)
        .layer(config.extra_headers_layer()?)
        .map_err(BoxError::from)
        .service(http);
    Ok(Client::new(service, &config.default_namespace))
}

fn tls(config: &Config) -> Result<ClientConfig, BoxError> {
    let roots = match (&config.root_cert_file, &config.root_cert) {
        _ if config.accept_invalid_certs => Roots::Unchecked,
        (Some(file), _) => Roots::File(file.clone()),
        (None, Some(given)) => Roots::Given(given.iter().cloned().map(Into::into).collect()),
        (None, None) => Roots::System,
    };
    let mut tls = Tls { roots, ..Tls::default() }.config()?;
    if let Some(first) = identity(&config.auth_info)? {
        tls.client_auth_cert_resolver =
            Arc::new(Rotating { user: config.auth_info.clone(), first });
    } else if config.auth_info.exec.is_some() {
        // Only kube can ask the plugin for a certificate.
        tls.client_auth_cert_resolver = config.rustls_client_config()?.client_auth_cert_resolver;
    }
    Ok(tls)
}

fn identity(user: &AuthInfo) -> Result<Option<Identity>, BoxError> {
    let certificate = pem(user.client_certificate_data.as_deref(), &user.client_certificate)?;
    let key = pem(user.client_key_data.as_ref().map(|it| it.expose_secret()), &user.client_key)?;
    match (certificate, key) {
        (Some(certificate), Some(key)) => Identity::from_pem(&certificate, &key)
            .map(Some)
            .map_err(|error| format!("the client certificate: {error}").into()),
        (None, None) => Ok(None),
        _ => Err("the user has only one of `client-certificate` and `client-key`".into()),
    }
}

fn pem(data: Option<&str>, file: &Option<impl AsRef<Path>>) -> Result<Option<Vec<u8>>, BoxError> {
    Ok(match (data, file.as_ref().map(AsRef::as_ref)) {
        (Some(data), _) => Some(BASE64_STANDARD.decode(data.replace(char::is_whitespace, ""))?),
        (None, Some(file)) => {
            Some(delonix_linux::read_bytes(file, 1 << 20).map_err(|error| error.message)?)
        }
        (None, None) => None,
    })
}

/// Reads the client's certificate for each connection.
#[derive(Debug)]
struct Rotating {
    user: AuthInfo,
    /// Stands in while the files are being written.
    first: Identity,
}

impl ResolvesClientCert for Rotating {
    fn resolve(&self, _: &[&[u8]], _: &[SignatureScheme]) -> Option<Arc<CertifiedKey>> {
        Some(identity(&self.user).ok().flatten().unwrap_or_else(|| self.first.clone()).0)
    }

    fn has_certs(&self) -> bool {
        true
    }
}
