//! An endpoint's token: fetched once for all requests, kept in memory, and renewed in time.

use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use delonix_model::{Code, Fault, FaultClass, Scrubber, UNMISTAKABLE, clip};
use reqwest::header::{HeaderName, HeaderValue};
use tokio::sync::Mutex;
use tokio::time::Instant;

use super::sign_in::{AccessToken, ReadySignIn, SignInFailure};

/// How long a refusal stands. Signing in again for each request would lock the account.
const COOLDOWN: Duration = Duration::from_secs(30);
const MOST_MARGIN: Duration = Duration::from_secs(60);

pub struct SignInSession {
    endpoint: String,
    method: ReadySignIn,
    timeout: Duration,
    /// Whoever signs in holds the lock, and the others wait for that answer.
    latest: Mutex<Option<(Instant, SignInOutcome)>>,
}

type SignInOutcome = Result<Arc<SessionToken>, Fault>;

pub struct SessionToken {
    pub header: (HeaderName, HeaderValue),
    /// See [`super::credential::Credential::may_be_a_word`].
    pub may_be_a_word: bool,
    renew_after: Option<Duration>,
    /// It took the place of one that was refused, and no server has accepted it yet.
    is_on_trial: AtomicBool,
}

impl SessionToken {
    pub fn accepted(&self) {
        self.is_on_trial.store(false, Relaxed);
    }
}

impl SignInSession {
    pub fn new(endpoint: &str, method: ReadySignIn, timeout: Duration) -> Self {
        Self { endpoint: endpoint.into(), method, timeout, latest: Mutex::default() }
    }

    /// A token to use now: another than `refused`, if there is hope in that. The scrubbers learn it.
    pub async fn token(
        &self,
        refused: Option<&Arc<SessionToken>>,
        scrubbers: [&Scrubber; 2],
    ) -> Result<Arc<SessionToken>, Fault> {
        let asked = Instant::now();
        let mut latest = self.latest.lock().await;
        if let Some((since, outcome)) = &*latest {
            let stands = match outcome {
                _ if *since > asked => true,
                Err(fault) => fault.class != FaultClass::Transient && since.elapsed() < COOLDOWN,
                Ok(token) if token.renew_after.is_some_and(|it| since.elapsed() >= it) => false,
                Ok(token) if refused.is_some_and(|it| Arc::ptr_eq(it, token)) => {
                    token.is_on_trial.load(Relaxed) && since.elapsed() < COOLDOWN
                }
                Ok(_) => true,
            };
            if stands {
                return outcome.clone();
            }
        }
        let late = |_| Err(format!("it took longer than {:?}", self.timeout).into());
        let fetched =
            tokio::time::timeout(self.timeout, self.method.token()).await.unwrap_or_else(late);
        let outcome = fetched.and_then(|AccessToken { header, prefix, secret, lifetime }| {
            scrubbers.iter().for_each(|scrubber| scrubber.add(&secret));
            let value = HeaderValue::try_from(prefix + &secret);
            let mut value = value.map_err(|_| "its token holds a control character".to_owned())?;
            value.set_sensitive(true);
            Ok(Arc::new(SessionToken {
                header: (header, value),
                may_be_a_word: secret.len() < UNMISTAKABLE,
                renew_after: lifetime.map(|it| it - (it / 4).min(MOST_MARGIN)),
                is_on_trial: refused.is_some().into(),
            }))
        });
        let outcome = outcome.map_err(|failure| self.fault(failure, scrubbers[0]));
        latest.insert((Instant::now(), outcome)).1.clone()
    }

    /// The Kind is given this, and a refusal may quote the password.
    fn fault(
        &self,
        SignInFailure { why, is_transient }: SignInFailure,
        scrubber: &Scrubber,
    ) -> Fault {
        // Clipped last, or a secret that the cut splits would not be found.
        let (endpoint, why) = (&self.endpoint, clip(&scrubber.scrub(&why)));
        let fault = Fault::failed(
            Code::SignInFailed,
            format!("could not sign in to the endpoint `{endpoint}`: {why}"),
        );
        let class = if is_transient { FaultClass::Transient } else { FaultClass::Failed };
        Fault {
            class,
            ..fault.with_help(format!("see `endpoints.{endpoint}.auth` in delonix.yaml"))
        }
    }
}
