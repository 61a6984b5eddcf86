//! Where a `postgres://` URL leads, and as whom.

use std::env;
use std::os::unix::ffi::OsStringExt;
use std::path::{Path, PathBuf};
use std::time::Duration;

use tokio_postgres::config::Host;
use tokio_postgres::{CancelToken, Client, Config, Error};

use super::cause::explain;
use super::parameters::Parameters;
use super::passfile;
use super::tls::TlsSettings;

const PATIENCE: Duration = Duration::from_secs(15);
/// Where Debian's and Red Hat's psql look, if no host is named.
const SOCKETS: &str = "/var/run/postgresql";

#[derive(Clone)]
pub struct DatabaseAddress {
    pub config: Config,
    tls: TlsSettings,
    /// How long the server may be silent before it counts as gone.
    pub patience: Duration,
    /// The file that gave the password.
    passfile: Option<PathBuf>,
}

impl DatabaseAddress {
    /// A file that the URL names is looked for from `dir`. No error quotes the URL.
    pub fn parse(url: &str, dir: &Path) -> Result<Self, String> {
        let variable = |name: &str| env::var_os(name).map(OsStringExt::into_vec);
        Self::of(&Parameters::new(url, variable)?, dir)
    }

    fn of(parameters: &Parameters, dir: &Path) -> Result<Self, String> {
        let mut config: Config = parameters.for_driver().parse().map_err(|it| explain(&it))?;
        if config.get_hosts().is_empty() {
            let addresses = Vec::from_iter(config.get_hostaddrs().iter().map(ToString::to_string));
            match addresses.is_empty() {
                true => _ = config.host(SOCKETS),
                false => addresses.into_iter().for_each(|address| _ = config.host(address)),
            }
        }
        if config.get_user().is_none() {
            let user = uzers::get_effective_username().ok_or("it names no user")?;
            config.user(user.to_string_lossy());
        }
        if config.get_application_name().is_none() {
            let fallback = parameters.text("fallback_application_name");
            config.application_name(fallback.unwrap_or("delonix-host".into()));
        }
        let patience = config.get_tcp_user_timeout().map_or(PATIENCE, |given| {
            (*given).clamp(Duration::from_secs(1), Duration::from_secs(3600))
        });
        if config.get_connect_timeout().is_none() {
            config.connect_timeout(patience);
        }
        let named = parameters.text("passfile").map(|file| dir.join(file));
        let passfile = named.or_else(|| Some(env::home_dir()?.join(".pgpass")));
        let mut address =
            Self { config, tls: TlsSettings::new(parameters, dir)?, patience, passfile };
        let given = parameters.bytes("password").map(Vec::from);
        let filed = given.is_none().then(|| address.filed_password()).flatten();
        address.passfile.take_if(|_| filed.is_none());
        if let Some(password) = given.or(filed.map(Into::into)) {
            address.config.password(password);
        }
        Ok(address)
    }

    /// Gives the client, and the connection, which must be polled for the client to work.
    pub async fn connect(
        self,
    ) -> Result<
        (Client, impl Future<Output = Result<(), Error>>),
        Box<dyn std::error::Error + Send + Sync>,
    > {
        let tls = self.tls_in_use();
        let mut config = self.config;
        let (connector, (first, second)) = (tls.connector()?, tls.attempts());
        let connected = config.ssl_mode(first).connect(connector.clone()).await;
        Ok(match (connected, second) {
            (Err(error), Some(mode)) => match config.ssl_mode(mode).connect(connector).await {
                Err(again) if explain(&again) != explain(&error) => {
                    return Err(format!("{}; then {}", explain(&error), explain(&again)).into());
                }
                connected => connected?,
            },
            (connected, _) => connected?,
        })
    }

    /// Asks the server to stop what a client is running. The server does not say whether it did.
    pub async fn cancel(self, token: CancelToken) {
        let Ok(connector) = self.tls_in_use().connector() else { return };
        _ = token.cancel_query(connector).await;
    }

    fn tls_in_use(&self) -> TlsSettings {
        let is_local = self.config.get_hosts().iter().all(|host| matches!(host, Host::Unix(_)));
        if is_local { TlsSettings::off() } else { self.tls.clone() }
    }

    /// The driver takes one for all hosts, so the file must give them the same.
    fn filed_password(&self) -> Option<String> {
        let (file, user) = (self.passfile.as_ref()?, self.config.get_user()?);
        let of = |(host, port): (String, u16)| {
            let host = if host == SOCKETS { "localhost" } else { &host };
            passfile::password(file, [host, &port.to_string(), self.database(), user])
        };
        self.servers().map(of).reduce(|one, other| one.filter(|it| Some(it) == other.as_ref()))?
    }

    fn servers(&self) -> impl Iterator<Item = (String, u16)> {
        let ports = self.config.get_ports();
        self.config.get_hosts().iter().enumerate().map(|(index, host)| {
            let name = match host {
                Host::Tcp(name) => name.clone(),
                Host::Unix(dir) => dir.to_string_lossy().into(),
            };
            (name, ports.get(index).or(ports.first()).copied().unwrap_or(5432))
        })
    }

    fn database(&self) -> &str {
        self.config.get_dbname().or(self.config.get_user()).unwrap_or_default()
    }

    /// The servers and the database: the same for all who share them.
    pub fn name(&self) -> String {
        let server = |(host, port): (String, u16)| match host.starts_with('/') {
            true => format!("{}:{port}", host.replace('/', "%2F")),
            false if host.contains(':') => format!("[{host}]:{port}"),
            false => format!("{host}:{port}"),
        };
        let servers = Vec::from_iter(self.servers().map(server)).join(",");
        format!("postgres://{servers}/{}", self.database())
    }

    /// Those that hold its roots and credentials.
    pub fn files(&self) -> Vec<PathBuf> {
        self.tls.files().chain(&self.passfile).cloned().collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::postgres::parameters::without_password;

    fn parse(url: &str, variables: &str) -> Result<DatabaseAddress, String> {
        let variable = |name: &str| {
            let mut all = variables.split(' ').filter_map(|pair| pair.split_once('='));
            all.find(|(own, _)| *own == name).map(|(_, value)| value.into())
        };
        DatabaseAddress::of(&Parameters::new(url, variable)?, Path::new("/"))
    }

    #[test]
    fn a_password_is_found_wherever_it_stands_and_is_in_no_name() {
        for (url, password, open) in [
            ("postgres://ci:hid%2Fden@db/s", "hid/den", "postgres://ci@db/s"),
            ("postgresql://ci:a@hid:den@db:5432/s", "a@hid:den", "postgresql://ci@db:5432/s"),
            ("postgres://db/s?p%61ssword=hid&user=ci", "hid", "postgres://db/s?user=ci"),
            ("postgres://ci:@db/s", "env", "postgres://ci@db/s"),
        ] {
            let address = parse(url, "PGPASSWORD=env").unwrap();
            assert_eq!(address.config.get_password(), Some(password.as_bytes()));
            assert_eq!(address.name(), "postgres://db:5432/s");
            assert_eq!(without_password(url).unwrap(), open);
        }
    }

    /// As `PQconninfoParse` and `PQconndefaults` of libpq 17 have them.
    #[test]
    fn the_query_overrides_the_url_and_variables_fill_in_what_that_leaves_out() {
        let all = "PGHOST=env PGPORT=7 PGDATABASE=theirs PGUSER=them";
        for (url, variables, place) in [
            ("postgres://", all, "env:7/theirs"),
            ("postgres://db/s", all, "db:7/s"),
            ("postgres://db:1/s?host=other&port=2&dbname=t", all, "other:2/t"),
            ("postgres://a:1,b/s", all, "a:1,b:5432/s"),
            ("postgres://ci@[::1]", "PGPORT=7", "[::1]:7/ci"),
            ("postgres://:5/it's%5C", "", "%2Fvar%2Frun%2Fpostgresql:5/it's\\"),
            ("postgres://%2Ftmp/s?ssl=true&keepalives_count=3", "", "%2Ftmp:5432/s"),
            ("postgres:///s", "PGHOSTADDR=10.0.0.1 PGGSSENCMODE=disable", "10.0.0.1:5432/s"),
        ] {
            assert_eq!(parse(url, variables).unwrap().name(), format!("postgres://{place}"));
        }
    }

    #[test]
    fn what_cannot_be_honoured_is_refused_by_name_and_with_no_password() {
        for (url, variables, problem) in [
            ("postgres://ci:a/hid@db/s", "", "%2F"),
            ("postgres://db/s?password=a@hid", "", "%40"),
            ("postgres://ci:hid", "", "port"),
            ("postgres://ci:hid@db/s?sslmod=require", "", "sslmod"),
            ("postgres://ci:hid@db/s?sslmode=verify", "", "verify-full"),
            ("postgres://ci:hid@db/s?sslmode=require&sslrootcert=system", "", "verify-full"),
            ("postgres://db/s?sslpassword=hid", "", "`sslpassword` is not supported"),
            ("postgres://db/s?target_session_attrs=standby", "", "target_session_attrs"),
            ("postgres://db/s?sslnegotiation=direct", "", "`sslnegotiation=direct` needs"),
            ("postgres://db/s", "PGSERVICE=hid", "`PGSERVICE` is not supported"),
            ("postgres://db/s", "PGREQUIREAUTH=md5", "`PGREQUIREAUTH`"),
            ("postgres://db/s", "PGGSSENCMODE=require", "only as disable or prefer"),
        ] {
            let error = parse(url, variables).err().unwrap();
            assert!(error.contains(problem) && !error.contains("hid"), "{url}: {error}");
        }
    }
}
