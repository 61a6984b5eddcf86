//! One endpoint: its settings, and the client that all Kinds share to reach it.

use std::error::Error;
use std::sync::atomic::AtomicBool;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use delonix_model::{Fault, clip, locked};
use delonix_net::tls::{Identity, Roots, Tls};
use delonix_runtime::MIB;
use percent_encoding::percent_decode_str;
use reqwest::{Client, Proxy, Url, redirect, retry};
use tokio::sync::Semaphore;

use super::credential::{Auth, Credential, CredentialSource, Fetcher};
use super::pace::Backoff;
use super::policy::HttpPolicy;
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
    pub timeout: Duration,
    pub concurrency: u16,
    pub response_bytes: u64,
}

impl EndpointSettings {
    fn sources(&self) -> impl Iterator<Item = &CredentialSource> {
        self.auth.sources().chain(&self.ca).chain(&self.proxy)
    }
}

impl Default for EndpointSettings {
    fn default() -> Self {
        Self {
            auth: Auth::default(),
            ca: None,
            proxy: None,
            timeout: Duration::from_secs(30),
            concurrency: 8,
            response_bytes: 32 * MIB,
        }
    }
}

pub struct Endpoint {
    pub policy: HttpPolicy,
    pub(super) route: EndpointSettings,
    pub(super) slots: Semaphore,
    pub(super) pace: Mutex<Backoff>,
    /// Its credential has been hidden in an answer.
    pub(super) has_hidden: AtomicBool,
    opened: Mutex<Option<Opened>>,
}

/// What was made of an endpoint's sources, and the values that they had.
struct Opened {
    values: Vec<Option<String>>,
    client: Client,
    credential: Arc<Credential>,
}

impl Endpoint {
    pub fn new(policy: HttpPolicy, route: EndpointSettings) -> Self {
        Self {
            slots: Semaphore::new(route.concurrency.max(1).into()),
            pace: Mutex::default(),
            has_hidden: AtomicBool::default(),
            opened: Mutex::default(),
            policy,
            route,
        }
    }

    /// The names of the secrets that it takes values from.
    pub fn secrets(&self) -> impl Iterator<Item = &str> {
        self.route.sources().filter_map(|source| match source {
            CredentialSource::Secret { name, .. } => Some(name.as_str()),
            CredentialSource::Host(_) => None,
        })
    }

    /// May block. The sources are read each time, since a file may rotate and a secret may change.
    pub(super) fn open(&self, run: &RunContext) -> Result<(Client, Arc<Credential>), Fault> {
        let fetcher = Fetcher { endpoint: &self.policy.name, run };
        let values = Vec::from_iter(self.route.sources().map(|source| source.read(run).ok()));
        let mut opened = locked(&self.opened);
        let Opened { client, credential, .. } = match &mut *opened {
            Some(kept) if kept.values == values => kept,
            stale => {
                let credential = Credential::fetch(&self.route.auth, &fetcher)?.into();
                stale.insert(Opened { values, client: self.client(&fetcher)?, credential })
            }
        };
        Ok((client.clone(), credential.clone()))
    }

    fn tls(&self, fetcher: &Fetcher) -> Result<Tls, Fault> {
        let mut tls = Tls::default();
        if let Some(ca) = &self.route.ca {
            let roots = fetcher.text("ca", ca).and_then(|pem| {
                Roots::from_pem(pem.as_bytes())
                    .map_err(|why| fetcher.unusable("ca", &why.to_string()))
            });
            let help = "give a certificate in PEM; `openssl x509 -inform der` converts one";
            tls.roots = roots.map_err(|fault| fault.with_help(help))?;
        }
        if let Some((cert, key)) = &self.route.auth.client_cert {
            let cert = fetcher.text("auth.clientCert.cert", cert)?;
            let key = fetcher.secret("auth.clientCert.key", key)?;
            let identity = Identity::from_pem(cert.as_bytes(), key.as_bytes());
            tls.identity = Some(
                identity.map_err(|why| fetcher.unusable("auth.clientCert", &why.to_string()))?,
            );
        }
        Ok(tls)
    }

    fn client(&self, fetcher: &Fetcher) -> Result<Client, Fault> {
        let EndpointSettings { proxy, timeout, .. } = &self.route;
        let builder = self.tls(fetcher)?.http_client();
        let mut builder = (builder.map_err(|why| fetcher.unusable("ca", &why.to_string()))?)
            .no_proxy()
            .redirect(redirect::Policy::none())
            .retry(retry::never())
            // Before the request's own, so that one that never left is known as such.
            .connect_timeout(CONNECT_TIMEOUT.min(timeout.mul_f64(0.9)))
            .pool_idle_timeout(IDLE_TIMEOUT);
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

/// The libraries keep the telling part of an error in its last causes.
pub fn causes(error: &dyn Error) -> String {
    let causes = std::iter::successors(Some(error), |&error| error.source());
    let causes: Vec<_> = causes.map(ToString::to_string).collect();
    let telling = causes.get(causes.len().saturating_sub(2)..).unwrap_or_default();
    clip(&telling.join(": "))
}
