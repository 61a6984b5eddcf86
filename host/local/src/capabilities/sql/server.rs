//! One PostgreSQL endpoint: its connections, and what keeps a query from writing.

use std::sync::Mutex;
use std::time::{Duration, Instant};

use delonix_model::{Code, Fault, FaultClass, Key, clip, locked, raise_limit};
use delonix_net::postgres::{DatabaseAddress, explain};
use delonix_runtime::wit::sql::Statement;
use tokio::sync::{Semaphore, oneshot};
use tokio::time::{sleep, timeout};
use tokio_postgres::error::SqlState;
use tokio_postgres::types::{ToSql, Type};
use tokio_postgres::{Client, Config, Error, Row};

use crate::endpoints::{AwaitedResources, CredentialSource, EndpointInfo, Fetcher};
use crate::run_context::RunContext;

/// Whether the login is, or can become, a role that can write in a read-only transaction.
const IS_PRIVILEGED: &str = "SELECT FROM pg_catalog.pg_roles
    WHERE (rolsuper OR rolreplication) AND pg_catalog.pg_has_role(session_user, oid, 'MEMBER')";
/// Between tries of a server that is starting.
const POLL: Duration = Duration::from_millis(200);
const LONGEST_CANCEL: Duration = Duration::from_secs(2);

pub struct SqlSettings {
    /// The endpoint's name in `delonix.yaml`.
    pub name: String,
    pub address: DatabaseAddress,
    /// The user and the password, in place of the URL's.
    pub login: Option<(CredentialSource, CredentialSource)>,
    pub allows_superuser: bool,
    pub depends_on: Vec<Key>,
    pub timeout: Duration,
    pub concurrency: u16,
    pub response_bytes: u64,
}

pub struct SqlServer {
    settings: SqlSettings,
    info: EndpointInfo,
    slots: Semaphore,
    /// Only to the URL's database: one to another would keep that from being dropped.
    idle: Mutex<Vec<(Config, Client)>>,
}

impl AsRef<EndpointInfo> for SqlServer {
    fn as_ref(&self) -> &EndpointInfo {
        &self.info
    }
}

impl SqlServer {
    pub fn new(settings: SqlSettings) -> Self {
        let sources = settings.login.iter().flat_map(|(user, password)| [user, password]);
        let info = EndpointInfo::new(settings.address.name(), &settings.depends_on, sources);
        let slots = Semaphore::new(settings.concurrency.max(1).into());
        Self { settings, info, slots, idle: Mutex::default() }
    }

    /// With the credential as it is now. May block.
    pub(super) fn address(
        &self,
        run: &RunContext,
        database: Option<&str>,
    ) -> Result<DatabaseAddress, Fault> {
        let (mut address, fetcher) =
            (self.settings.address.clone(), Fetcher { endpoint: &self.settings.name, run });
        if let Some((user, password)) = &self.settings.login {
            address.config.user(fetcher.text("auth.basic.username", user)?);
            address.config.password(fetcher.text("auth.basic.password", password)?);
        }
        address
            .config
            .get_password()
            .into_iter()
            .for_each(|it| run.scrubber.add(&String::from_utf8_lossy(it)));
        database.into_iter().for_each(|name| _ = address.config.dbname(name));
        Ok(address)
    }

    /// As a subquery it can only be a SELECT, and the protocol takes no second statement.
    pub(super) async fn query(
        &self,
        run: &RunContext,
        address: DatabaseAddress,
        statement: &Statement,
    ) -> Result<String, Fault> {
        let (limit, text) =
            (self.settings.response_bytes, statement.text.trim_end().trim_end_matches(';'));
        let text = format!(
            "SELECT CASE WHEN pg_catalog.octet_length(rows) <= {limit} THEN rows END FROM (
                SELECT COALESCE(pg_catalog.json_agg(delonix_row), '[]')::text AS rows FROM (\n{text}\n) AS delonix_row
            ) AS answer"
        );
        let work = async |client: &Client| {
            client.batch_execute("BEGIN READ ONLY").await?;
            let rows = send(client, &text, &statement.parameters).await?;
            client.batch_execute("ROLLBACK").await?;
            rows.first().map_or(Ok(None), |row| row.try_get::<_, Option<String>>(0))
        };
        self.with_client(run, address, work).await.0?.ok_or_else(|| {
            let message = format!("the rows of a query are larger than the limit of {limit} bytes");
            Fault::failed(Code::ResponseTooLarge, message).with_help(raise_limit("response"))
        })
    }

    /// Also says whether anything changed, or may have.
    pub(super) async fn execute(
        &self,
        run: &RunContext,
        address: DatabaseAddress,
        statements: &[Statement],
    ) -> (Result<(), Fault>, bool) {
        let work = async |client: &Client| {
            if statements.len() > 1 {
                client.batch_execute("BEGIN").await?;
            }
            for Statement { text, parameters } in statements {
                send(client, text, parameters).await?;
            }
            if statements.len() > 1 {
                client.batch_execute("COMMIT").await?;
            }
            Ok(())
        };
        self.with_client(run, address, work).await
    }

    /// Also says whether the work was done, or may have been.
    async fn with_client<T>(
        &self,
        run: &RunContext,
        address: DatabaseAddress,
        work: impl AsyncFnOnce(&Client) -> Result<T, Error>,
    ) -> (Result<T, Fault>, bool) {
        let (_slot, config) = (self.slots.acquire().await, address.config.clone());
        let client = match self.connect(run, address.clone()).await {
            Ok(client) => client,
            Err(fault) => return (Err(fault), false),
        };
        // Closing a connection does not stop its statement. A task cancels it, so that this is also
        // done when the caller drops this future.
        let (finished, has_finished) = oneshot::channel::<()>();
        let token = client.cancel_token();
        let canceller = tokio::spawn(async move {
            if has_finished.await.is_err() {
                _ = timeout(LONGEST_CANCEL, address.cancel(token)).await;
            }
        });
        let outcome = timeout(self.settings.timeout, work(&client)).await;
        if outcome.is_ok() {
            _ = finished.send(());
        } else {
            drop(finished);
            _ = canceller.await;
        }
        // After a failure the connection is dropped, which ends its transaction.
        match outcome {
            Ok(Ok(value)) => {
                let is_own_database =
                    config.get_dbname() == self.settings.address.config.get_dbname();
                // It fails inside a transaction, so no Kind leaves one open for the next.
                if is_own_database
                    && timeout(self.settings.timeout, client.batch_execute("DISCARD ALL"))
                        .await
                        .is_ok_and(|it| it.is_ok())
                {
                    locked(&self.idle).push((config, client));
                }
                (Ok(value), true)
            }
            Ok(Err(error)) => (Err(self.failure(&error)), error.as_db_error().is_none()),
            Err(_) => (
                Err(self.unreachable(&format!("no answer within {:?}", self.settings.timeout))),
                true,
            ),
        }
    }

    async fn connect(&self, run: &RunContext, address: DatabaseAddress) -> Result<Client, Fault> {
        let idle = {
            let mut idle = locked(&self.idle);
            idle.retain(|(_, client)| !client.is_closed());
            idle.iter()
                .position(|(config, _)| *config == address.config)
                .map(|at| idle.swap_remove(at))
        };
        if let Some((_, client)) = idle {
            return Ok(client);
        }
        let awaited = run.settings.get_or_default::<AwaitedResources>();
        let until = awaited.patience(&self.info.awaits, self.settings.timeout);
        let (client, connection) = loop {
            let connected = timeout(self.settings.timeout, address.clone().connect()).await;
            match connected.unwrap_or_else(|late| Err(late.into())) {
                Ok(connected) => break connected,
                Err(error) if until.is_none_or(|until| Instant::now() > until) => {
                    return Err(self.unreachable(&explain(&*error)));
                }
                Err(_) => sleep(POLL).await,
            }
        };
        tokio::spawn(connection);
        let name = &self.settings.name;
        let is_refused = !self.settings.allows_superuser
            && !send(&client, IS_PRIVILEGED, &[]).await.map_err(|it| self.failure(&it))?.is_empty();
        if is_refused {
            let message = format!(
                "the login of the endpoint `{name}` is a superuser, may become one, or may replicate, so a plan could write"
            );
            return Err(Fault::failed(Code::BadEndpoint, message).with_help(format!(
                "use a role with CREATEROLE and CREATEDB; or, if you trust the Kinds, set \
                 `endpoints.{name}.superuser: true` in delonix.yaml"
            )));
        }
        Ok(client)
    }

    fn unreachable(&self, why: &str) -> Fault {
        let message = format!("cannot use the endpoint `{}`: {}", self.settings.name, clip(why));
        Fault { class: FaultClass::Transient, ..Fault::failed(Code::NoResponse, message) }
    }

    fn failure(&self, error: &Error) -> Fault {
        let Some(told) = error.as_db_error() else { return self.unreachable(&explain(error)) };
        let detail = told
            .detail()
            .map(|detail| format!(" ({})", detail.replace('\n', "; ")))
            .unwrap_or_default();
        let class = match told.code().code().get(..2) {
            Some("22" | "23") => FaultClass::Invalid,
            Some("40" | "53" | "57") => FaultClass::Transient,
            _ if [SqlState::DUPLICATE_OBJECT, SqlState::OBJECT_IN_USE].contains(told.code()) => {
                FaultClass::Conflict
            }
            _ => FaultClass::Failed,
        };
        let message = clip(&format!("PostgreSQL answered: {}{detail}", told.message()));
        Fault {
            class,
            help: told.hint().map(clip),
            ..Fault::failed(Code::StatementFailed, message)
        }
    }
}

async fn send(
    client: &Client,
    text: &str,
    parameters: &[Option<String>],
) -> Result<Vec<Row>, Error> {
    let typed = Vec::from_iter(parameters.iter().map(|it| (it as &(dyn ToSql + Sync), Type::TEXT)));
    client.query_typed(text, &typed).await
}
