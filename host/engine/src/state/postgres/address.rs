//! A `postgres://` URL. No error here quotes it, since it may hold a password.

use std::env;
use std::os::unix::ffi::OsStringExt;
use std::path::Path;
use std::time::Duration;

use percent_encoding::percent_decode_str;
use tokio_postgres::Config;
use tokio_postgres::config::Host;

use super::link::explain;
use super::tls::Tls;

const PATIENCE: Duration = Duration::from_secs(15);

#[derive(Clone)]
pub struct Address {
    pub(super) config: Config,
    pub(super) tls: Tls,
    /// How long the server may be silent before it counts as gone.
    pub(super) patience: Duration,
}

/// A URL, cut where its credentials and its parameters are. All is still percent-encoded.
struct Parts<'a> {
    scheme: &'a str,
    user: &'a str,
    password: Option<&'a str>,
    /// The hosts and the database.
    place: &'a str,
    parameters: Vec<&'a str>,
}

impl<'a> Parts<'a> {
    fn of(url: &'a str) -> Result<Self, String> {
        let (scheme, rest) = url.split_once("://").ok_or("it must start with postgres://")?;
        let (login, rest) = rest.rsplit_once('@').unwrap_or(("", rest));
        if login.contains(['/', '?']) {
            return Err(
                "in a password or a parameter, write @ as %40, / as %2F and ? as %3F".into()
            );
        }
        let (user, password) = login.split_once(':').map_or((login, None), |(a, b)| (a, Some(b)));
        let (place, query) = rest.split_once('?').unwrap_or((rest, ""));
        let parameters = query.split('&').filter(|it| !it.is_empty()).collect();
        let mut parts = Self { scheme, user, password, place, parameters };
        parts.password = parts.take("password").or(password);
        Ok(parts)
    }

    /// Of several with one name, the last counts.
    fn take(&mut self, name: &str) -> Option<&'a str> {
        let mut found = None;
        self.parameters.retain(|parameter| match parameter.split_once('=') {
            Some((key, value)) if decode(key) == name => {
                found = Some(value);
                false
            }
            _ => true,
        });
        found
    }

    fn without_password(&self) -> String {
        let Self { scheme, user, place, parameters, .. } = self;
        let at = if user.is_empty() { "" } else { "@" };
        let mark = if parameters.is_empty() { "" } else { "?" };
        format!("{scheme}://{user}{at}{place}{mark}{}", parameters.join("&"))
    }
}

fn decode(text: &str) -> String {
    percent_decode_str(text).decode_utf8_lossy().into_owned()
}

/// `None` for what is no URL.
pub fn without_password(url: &str) -> Option<String> {
    Parts::of(url).ok().map(|parts| parts.without_password())
}

impl Address {
    /// A file that the URL names is looked for from `dir`. Nothing is read yet.
    pub fn parse(url: &str, dir: &Path) -> Result<Self, String> {
        let mut parts = Parts::of(url)?;
        let mut setting = |name, variable| {
            parts.take(name).map(decode).or(env::var(variable).ok()).filter(|it| !it.is_empty())
        };
        let (mode, root) =
            (setting("sslmode", "PGSSLMODE"), setting("sslrootcert", "PGSSLROOTCERT"));
        let tls = Tls::new(mode.as_deref(), root.as_deref(), dir)?;

        let mut config: Config = parts.without_password().parse().map_err(|e| explain(&e))?;
        if config.get_hosts().is_empty() {
            return Err("it names no host".into());
        }
        let given = parts.password.filter(|it| !it.is_empty());
        let given = given.map(|password| Vec::from_iter(percent_decode_str(password)));
        if let Some(password) = given.or(env::var_os("PGPASSWORD").map(OsStringExt::into_vec)) {
            config.password(password);
        }
        if config.get_application_name().is_none() {
            config.application_name("delonix-host");
        }
        let patience = config.get_tcp_user_timeout().map_or(PATIENCE, |given| {
            (*given).clamp(Duration::from_secs(1), Duration::from_secs(3600))
        });
        if config.get_connect_timeout().is_none() {
            config.connect_timeout(patience);
        }
        Ok(Self { config, tls, patience })
    }

    /// The servers and the database: the same for all who share them.
    pub fn name(&self) -> String {
        let (config, ports) = (&self.config, self.config.get_ports());
        let server = |(index, host): (usize, &Host)| {
            let port = ports.get(index).or(ports.first()).unwrap_or(&5432);
            match host {
                Host::Tcp(name) if name.contains(':') => format!("[{name}]:{port}"),
                Host::Tcp(name) => format!("{name}:{port}"),
                Host::Unix(dir) => format!("{}:{port}", dir.to_string_lossy().replace('/', "%2F")),
            }
        };
        let servers = Vec::from_iter(config.get_hosts().iter().enumerate().map(server)).join(",");
        let database = config.get_dbname().or(config.get_user()).unwrap_or_default();
        format!("postgres://{servers}/{database}")
    }

    pub fn root_file(&self) -> Option<&Path> {
        self.tls.root_file()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_password_is_found_wherever_it_stands_and_is_in_no_name_or_error() {
        let parse = |url| Address::parse(url, Path::new("/"));
        for (url, password, open) in [
            ("postgres://ci:hid%2Fden@db/s", "hid/den", "postgres://ci@db/s"),
            ("postgresql://ci:a@hid:den@db:5432/s", "a@hid:den", "postgresql://ci@db:5432/s"),
            ("postgres://db/s?p%61ssword=hid&user=ci", "hid", "postgres://db/s?user=ci"),
        ] {
            let address = parse(url).unwrap();
            assert_eq!(address.config.get_password(), Some(password.as_bytes()));
            assert_eq!(address.name(), "postgres://db:5432/s");
            assert_eq!(without_password(url).unwrap(), open);
        }
        for (url, problem) in [
            ("postgres://ci:a/hid@db/s", "%2F"),
            ("postgres://db/s?password=a@hid", "%40"),
            ("postgres://ci:hid", "port"),
            ("postgres://ci:hid@/s", "no host"),
            ("postgres://ci:hid@db/s?sslmod=require", "sslmod"),
            ("postgres://ci:hid@db/s?sslmode=verify", "verify-full"),
            ("postgres://ci:hid@db/s?sslmode=require&sslrootcert=system", "verify-full"),
        ] {
            let error = parse(url).err().unwrap();
            assert!(error.contains(problem) && !error.contains("hid"), "{url}: {error}");
        }
    }
}
