//! One endpoint: its settings, and the client that all Kinds share to reach it.

use std::path::{Path, PathBuf};
use std::sync::atomic::AtomicBool;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use delonix_model::{Fault, Key, locked};
use delonix_net::tls::{Identity, Roots, Tls};
use delonix_runtime::MIB;
use percent_encoding::percent_decode_str;
use reqwest::header::HeaderName;
use reqwest::{Client, Proxy, Url, redirect, retry};
use tokio::sync::Semaphore;

use super::address::BaseUrl;
use super::backoff::Backoff;
use super::cause::causes;
use super::credential::{Auth, Credential};
use super::policy::HttpPolicy;
use super::session::SignInSession;
use super::sigv4::Signer;
use crate::endpoints::{CredentialSource, EndpointInfo, Fetcher};
use crate::run_context::RunContext;

const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);
/// Shorter than most servers', so that a write is not sent on a connection that is closing.
const IDLE_TIMEOUT: Duration = Duration::from_millis(1500);

/// How an endpoint is reached.
#[derive(Clone)]
pub struct EndpointSettings {
    pub auth: Auth,
    /// PEM. Takes the place of the system's roots.
    pub ca: Option<CredentialSource>,
    pub proxy: Option<CredentialSource>,
    /// Set on every request.
    pub headers: Vec<(HeaderName, CredentialSource)>,
    /// A Unix socket, in place of the URL's host.
    pub socket: Option<PathBuf>,
    /// What tells it from another endpoint at the same URL.
    pub distinction: Option<String>,
    pub depends_on: Vec<Key>,
    pub timeout: Duration,
    pub concurrency: u16,
    pub response_bytes: u64,
}

impl EndpointSettings {
    fn sources(&self) -> impl Iterator<Item = &CredentialSource> {
        self.auth
            .sources()
            .chain(&self.ca)
            .chain(&self.proxy)
            .chain(self.headers.iter().map(|it| &it.1))
    }
}

impl Default for EndpointSettings {
    fn default() -> Self {
        Self {
            auth: Auth::default(),
            ca: None,
            proxy: None,
            headers: Vec::new(),
            socket: None,
            distinction: None,
            depends_on: Vec::new(),
            timeout: Duration::from_secs(30),
            concurrency: 8,
            response_bytes: 32 * MIB,
        }
    }
}

pub struct Endpoint {
    pub policy: HttpPolicy,
    pub(super) info: EndpointInfo,
    pub(super) settings: EndpointSettings,
    pub(super) slots: Semaphore,
    pub(super) backoff: Mutex<Backoff>,
    /// Its credential has been hidden in an answer.
    pub(super) has_hidden: AtomicBool,
    opened: Mutex<Option<(SourceValues, Arc<Opened>)>>,
}

/// What its sources held when it was opened.
type SourceValues = Vec<Option<String>>;

/// What was made of an endpoint's sources.
pub(super) struct Opened {
    pub client: Client,
    pub credential: Credential,
    pub session: Option<SignInSession>,
    pub signer: Option<Signer>,
}

impl AsRef<EndpointInfo> for Endpoint {
    fn as_ref(&self) -> &EndpointInfo {
        &self.info
    }
}

impl Endpoint {
    pub fn new(policy: HttpPolicy, settings: EndpointSettings) -> Self {
        let address = match &settings.distinction {
            Some(distinction) => format!("{} ({distinction})", policy.base),
            None => policy.base.to_string(),
        };
        Self {
            info: EndpointInfo::new(address, &settings.depends_on, settings.sources()),
            slots: Semaphore::new(settings.concurrency.max(1).into()),
            backoff: Mutex::default(),
            has_hidden: AtomicBool::default(),
            opened: Mutex::default(),
            policy,
            settings,
        }
    }

    /// The same server from another base, for a request of the host's own.
    pub fn widened(self, base: BaseUrl) -> Self {
        Self::new(HttpPolicy { base, methods: None, ..self.policy }, self.settings)
    }

    /// May block. The sources are read each time, since a file may rotate and a secret may change.
    pub(super) fn open(&self, run: &RunContext) -> Result<Arc<Opened>, Fault> {
        let fetcher = Fetcher { endpoint: &self.policy.name, run };
        let values = Vec::from_iter(self.settings.sources().map(|source| source.read(run).ok()));
        let mut opened = locked(&self.opened);
        if let Some((_, kept)) = opened.as_ref().filter(|(kept, _)| *kept == values) {
            return Ok(kept.clone());
        }
        let EndpointSettings { auth, headers, socket, timeout, .. } = &self.settings;
        let credential = Credential::fetch(auth, headers, &fetcher)?;
        let client = self.client(&fetcher, socket.as_deref())?;
        let session = auth.sign_in.as_ref().map(|sign_in| {
            let is_elsewhere = sign_in.url().is_some_and(|url| !self.policy.base.is_at(url));
            let (client, headers) = match is_elsewhere {
                true => (self.client(&fetcher, None)?, Default::default()),
                false => (client.clone(), credential.headers.clone()),
            };
            let method = sign_in.ready(&fetcher, client, headers)?;
            Ok(SignInSession::new(&self.policy.name, method, *timeout))
        });
        let session = session.transpose()?;
        let signer =
            auth.sigv4.as_ref().map(|it| it.signer(&fetcher, &credential.echoes)).transpose()?;
        let fresh = Arc::new(Opened { client, credential, session, signer });
        *opened = Some((values, fresh.clone()));
        Ok(fresh)
    }

    fn tls(&self, fetcher: &Fetcher) -> Result<Tls, Fault> {
        let mut tls = Tls::default();
        if let Some(ca) = &self.settings.ca {
            let roots = fetcher.text("ca", ca).and_then(|pem| {
                Roots::from_pem(pem.as_bytes())
                    .map_err(|why| fetcher.unusable("ca", &why.to_string()))
            });
            let help = "give a certificate in PEM; `openssl x509 -inform der` converts one";
            tls.roots = roots.map_err(|fault| fault.with_help(help))?;
        }
        if let Some((cert, key)) = &self.settings.auth.client_cert {
            let cert = fetcher.text("auth.clientCert.cert", cert)?;
            let key = fetcher.secret("auth.clientCert.key", key)?;
            let identity = Identity::from_pem(cert.as_bytes(), key.as_bytes());
            tls.identity = Some(
                identity.map_err(|why| fetcher.unusable("auth.clientCert", &why.to_string()))?,
            );
        }
        Ok(tls)
    }

    fn client(&self, fetcher: &Fetcher, socket: Option<&Path>) -> Result<Client, Fault> {
        let EndpointSettings { proxy, timeout, .. } = &self.settings;
        let builder = self.tls(fetcher)?.http_client();
        let mut builder = (builder.map_err(|why| fetcher.unusable("ca", &why.to_string()))?)
            .no_proxy()
            .redirect(redirect::Policy::none())
            .retry(retry::never())
            // Before the request's own, so that one that never left is known as such.
            .connect_timeout(CONNECT_TIMEOUT.min(timeout.mul_f64(0.9)))
            .pool_idle_timeout(IDLE_TIMEOUT);
        if let Some(socket) = socket {
            builder = builder.unix_socket(socket);
        }
        if let Some(proxy) = proxy {
            let bad = || fetcher.unusable("proxy", "it is not an http:// or https:// URL");
            let url = Url::parse(&fetcher.text("proxy", proxy)?).ok();
            let url = url.filter(|url| matches!(url.scheme(), "http" | "https")).ok_or_else(bad)?;
            if let Some(password) = url.password() {
                fetcher.run.scrubber.add(&percent_decode_str(password).decode_utf8_lossy());
            }
            builder = builder.proxy(Proxy::all(url).map_err(|_| bad())?);
        }
        builder.build().map_err(|error| fetcher.unusable("url", &causes(&error)))
    }
}
