//! One connection. Its calls block, on any thread, and it notices by itself when it is cut.

use std::error::Error;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, LazyLock, Weak, mpsc};
use std::time::Duration;
use std::{future, io};

use delonix_net::postgres::{DatabaseAddress, explain};
use tokio::runtime::{Builder, Runtime};
use tokio::sync::watch;
use tokio::time::{sleep, timeout};
use tokio_postgres::types::{ToSql, Type};
use tokio_postgres::{Client, Row};

const BEAT: Duration = Duration::from_secs(1);

/// Sets what this server's version has. The server gives up on a silent client, and frees its
/// lock, only well after that client has given up on the server.
/// `synchronous_commit` is set even where it is right, or a reload could turn it off under us.
const SETTINGS: &str = "
    SELECT pg_catalog.set_config(name, value, false) FROM pg_catalog.pg_settings JOIN (VALUES
        ('search_path', 'pg_catalog'),
        ('default_transaction_isolation', 'read committed'),
        ('synchronous_commit', COALESCE(NULLIF(pg_catalog.current_setting('synchronous_commit'), 'off'), 'on')),
        ('idle_session_timeout', $1 || 's'),
        ('tcp_user_timeout', $1 || 's'),
        ('tcp_keepalives_idle', $1::text)
    ) AS wanted (name, value) USING (name)";

pub type Attempt<T> = Result<T, Box<dyn Error + Send + Sync>>;

pub struct Parameter(Box<dyn ToSql + Send + Sync>, Type);

pub fn text(value: &str) -> Parameter {
    Parameter(Box::new(value.to_owned()), Type::TEXT)
}

pub fn number(value: i64) -> Parameter {
    Parameter(Box::new(value), Type::INT8)
}

pub fn bytes(value: &str) -> Parameter {
    Parameter(Box::new(Vec::from(value)), Type::BYTEA)
}

pub fn texts(values: impl Iterator<Item = String>) -> Parameter {
    Parameter(Box::new(Vec::from_iter(values)), Type::TEXT_ARRAY)
}

pub fn byte_strings(values: impl Iterator<Item = Option<String>>) -> Parameter {
    let values = values.map(|value| value.map(String::into_bytes));
    Parameter(Box::new(Vec::from_iter(values)), Type::BYTEA_ARRAY)
}

pub struct DatabaseConnection {
    client: Arc<Client>,
    /// Why the connection has ended.
    ending: watch::Receiver<Option<String>>,
    is_claimed: AtomicBool,
}

impl DatabaseConnection {
    pub fn connect(address: &DatabaseAddress) -> Attempt<Self> {
        let (owned, patience) = (address.clone(), address.patience);
        let servers = u32::try_from(address.config.get_hosts().len())?;
        let each = address.config.get_connect_timeout().map_or(patience, |it| patience.max(*it));
        let time = each.saturating_mul(servers);
        block_on(async move { timeout(time, Self::open(owned)).await.map_err(|_| silence(time))? })
    }

    /// Readies it to hold a lock. Until then it sets nothing, so it may be one that others share.
    pub fn claim_session(&self, address: &DatabaseAddress) -> Attempt<()> {
        if self.is_claimed.load(Relaxed) {
            return Ok(());
        } else if self.is_shared(address)? {
            return Err("it is behind a pool in transaction mode, where no lock holds; connect \
                        directly, or through a pool in session mode"
                .into());
        }
        let outlasting = 2 * (address.patience + BEAT).as_secs();
        self.query(SETTINGS, vec![text(&outlasting.to_string())])?;
        self.is_claimed.store(true, Relaxed);
        Ok(())
    }

    /// Whether its statements go to several of the server's processes, or another client's go to its.
    /// A pool that gives each client a process may have none for a second, which is no objection.
    fn is_shared(&self, address: &DatabaseAddress) -> Attempt<bool> {
        const PROCESS: &str = "SELECT pg_catalog.pg_backend_pid()";
        let own = || {
            Attempt::<i32>::Ok(self.query(PROCESS, vec![])?.first().ok_or("no answer")?.try_get(0)?)
        };
        let (first, second, address) = (own()?, own()?, address.clone());
        let ask = async move {
            let rows = Self::open(address).await?.client.query_typed(PROCESS, &[]).await?;
            Attempt::<i32>::Ok(rows.first().ok_or("no answer")?.try_get(0)?)
        };
        let others = block_on(async move { timeout(2 * BEAT, ask).await? });
        Ok(others.is_ok_and(|it| it == first) || second != first || own()? != first)
    }

    async fn open(address: DatabaseAddress) -> Attempt<Self> {
        let patience = address.patience;
        let (client, connection) = address.connect().await?;
        let (client, (tell, ending)) = (Arc::new(client), watch::channel(None));
        let watched = Arc::downgrade(&client);
        tokio::spawn(async move {
            tokio::pin!(connection);
            let why = tokio::select! {
                ended = &mut connection => ended.err().map(|error| explain(&error)),
                () = fall_silent(watched, patience) => Some(silence(patience)),
            };
            // Told first: dropping the connection fails the queries, which then ask why.
            tell.send_replace(why);
        });
        Ok(Self { client, ending, is_claimed: AtomicBool::new(false) })
    }

    /// One statement, which is its own transaction, so that none is ever left open.
    pub fn query(&self, sql: &'static str, parameters: Vec<Parameter>) -> Attempt<Vec<Row>> {
        let client = self.client.clone();
        let answer = block_on(async move {
            let typed = parameters.iter().map(|it| (&*it.0 as &(dyn ToSql + Sync), it.1.clone()));
            let typed: Vec<_> = typed.collect();
            Ok(client.query_typed(sql, &typed).await?)
        });
        answer.map_err(|error| self.ending.borrow().clone().map_or(error, Into::into))
    }

    /// Asks the server, since its last word comes before the connection's end.
    pub fn is_cut(&self) -> bool {
        self.query("SELECT 1", vec![]).is_err()
    }

    /// Ends, with the reason, when the connection does.
    pub fn cut(&self) -> impl Future<Output = String> + Send + use<> {
        let mut ending = self.ending.clone();
        async move {
            let why = ending.wait_for(Option::is_some).await.ok().and_then(|why| why.clone());
            why.unwrap_or_else(|| "connection closed".into())
        }
    }
}

/// Ends when a heartbeat goes unanswered. TCP's keepalives would be answered by a proxy too.
async fn fall_silent(client: Weak<Client>, patience: Duration) {
    loop {
        sleep(BEAT).await;
        let Some(client) = client.upgrade() else { return future::pending().await };
        if timeout(patience, client.check_connection()).await.is_err() {
            return;
        }
    }
}

fn silence(time: Duration) -> String {
    format!("the server has not answered for {}", humantime::format_duration(time))
}

/// The work runs on a thread of our own, since the caller may be holding up any other runtime.
fn block_on<T: Send + 'static>(
    work: impl Future<Output = Attempt<T>> + Send + 'static,
) -> Attempt<T> {
    static RUNTIME: LazyLock<io::Result<Runtime>> = LazyLock::new(|| {
        Builder::new_multi_thread().worker_threads(1).thread_name("postgres").enable_all().build()
    });
    let (tell, answer) = mpsc::channel();
    let runtime = RUNTIME.as_ref().map_err(|error| error.to_string())?;
    runtime.spawn(async move { _ = tell.send(work.await) });
    answer.recv()?
}
