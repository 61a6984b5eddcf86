//! The settings of a connection by libpq's names: from the URL, and else from `PG…` variables.
//! No error here quotes a value, since a URL may hold a password.

use std::collections::BTreeMap;

use percent_encoding::percent_decode_str;

/// What becomes of a parameter.
enum Use {
    /// The driver takes it by the same name.
    Driver,
    /// The host acts on it.
    Own,
    /// It changes nothing that is sent or stored.
    Ignored,
    /// Only these values can be honoured.
    Only(&'static [&'static str]),
}

/// Each parameter of libpq 17, with its variable.
const KNOWN: [(&str, &str, Use); 41] = [
    ("application_name", "PGAPPNAME", Use::Driver),
    ("channel_binding", "PGCHANNELBINDING", Use::Driver),
    ("client_encoding", "PGCLIENTENCODING", Use::Ignored),
    ("connect_timeout", "PGCONNECT_TIMEOUT", Use::Driver),
    ("dbname", "PGDATABASE", Use::Driver),
    ("fallback_application_name", "", Use::Own),
    ("gssdelegation", "PGGSSDELEGATION", Use::Ignored),
    ("gssencmode", "PGGSSENCMODE", Use::Only(&["disable", "prefer"])),
    ("gsslib", "PGGSSLIB", Use::Ignored),
    ("host", "PGHOST", Use::Driver),
    ("hostaddr", "PGHOSTADDR", Use::Driver),
    ("keepalives", "", Use::Driver),
    ("keepalives_count", "", Use::Own),
    ("keepalives_idle", "", Use::Driver),
    ("keepalives_interval", "", Use::Driver),
    ("krbsrvname", "PGKRBSRVNAME", Use::Ignored),
    ("load_balance_hosts", "PGLOADBALANCEHOSTS", Use::Driver),
    ("options", "PGOPTIONS", Use::Driver),
    ("passfile", "PGPASSFILE", Use::Own),
    ("password", "PGPASSWORD", Use::Own),
    ("port", "PGPORT", Use::Driver),
    ("replication", "", Use::Only(&["0", "false", "no", "off"])),
    ("require_auth", "PGREQUIREAUTH", Use::Only(&[])),
    ("requirepeer", "PGREQUIREPEER", Use::Only(&[])),
    ("service", "PGSERVICE", Use::Only(&[])),
    ("ssl_max_protocol_version", "PGSSLMAXPROTOCOLVERSION", Use::Only(&["TLSv1.3"])),
    (
        "ssl_min_protocol_version",
        "PGSSLMINPROTOCOLVERSION",
        Use::Only(&["TLSv1", "TLSv1.1", "TLSv1.2"]),
    ),
    ("sslcert", "PGSSLCERT", Use::Own),
    ("sslcertmode", "PGSSLCERTMODE", Use::Only(&["allow"])),
    ("sslcompression", "PGSSLCOMPRESSION", Use::Ignored),
    ("sslcrl", "PGSSLCRL", Use::Only(&[])),
    ("sslcrldir", "PGSSLCRLDIR", Use::Only(&[])),
    ("sslkey", "PGSSLKEY", Use::Own),
    ("sslmode", "PGSSLMODE", Use::Own),
    ("sslnegotiation", "PGSSLNEGOTIATION", Use::Driver),
    ("sslpassword", "", Use::Only(&[])),
    ("sslrootcert", "PGSSLROOTCERT", Use::Own),
    ("sslsni", "PGSSLSNI", Use::Only(&["1"])),
    ("target_session_attrs", "PGTARGETSESSIONATTRS", Use::Driver),
    ("tcp_user_timeout", "", Use::Driver),
    ("user", "PGUSER", Use::Driver),
];

pub struct Parameters(BTreeMap<String, Vec<u8>>);

/// A URL, cut where its credentials and its parameters are. All is still percent-encoded.
struct Parts<'a> {
    scheme: &'a str,
    user: &'a str,
    password: &'a str,
    /// The hosts and the database.
    place: &'a str,
    query: Vec<&'a str>,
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
        let (user, password) = login.split_once(':').unwrap_or((login, ""));
        let (place, query) = rest.split_once('?').unwrap_or((rest, ""));
        let query = query.split('&').filter(|it| !it.is_empty()).collect();
        Ok(Self { scheme, user, password, place, query })
    }
}

/// `None` for what is no URL.
pub fn without_password(url: &str) -> Option<String> {
    let Parts { scheme, user, place, mut query, .. } = Parts::of(url).ok()?;
    query.retain(|pair| !decode(pair.split('=').next().unwrap_or_default()).ends_with("password"));
    let at = if user.is_empty() { "" } else { "@" };
    let mark = if query.is_empty() { "" } else { "?" };
    Some(format!("{scheme}://{user}{at}{place}{mark}{}", query.join("&")))
}

fn decode(text: &str) -> String {
    percent_decode_str(text).decode_utf8_lossy().into_owned()
}

fn host_and_port(server: &str) -> (&str, &str) {
    match server.strip_prefix('[').and_then(|rest| rest.split_once(']')) {
        Some((address, rest)) => (address, rest.trim_start_matches(':')),
        None => server.split_once(':').unwrap_or((server, "")),
    }
}

impl Parameters {
    /// Refuses by name what cannot be honoured.
    pub fn new(url: &str, variable: impl Fn(&str) -> Option<Vec<u8>>) -> Result<Self, String> {
        let Parts { user, password, place, query, .. } = Parts::of(url)?;
        let (servers, database) = place.split_once('/').unwrap_or((place, ""));
        let (hosts, ports): (Vec<_>, Vec<_>) = servers.split(',').map(host_and_port).unzip();
        let (hosts, ports) = (hosts.join(","), ports.join(","));
        let mut all = BTreeMap::new();
        let mut set = |name: &str, value| {
            all.insert(name.to_owned(), Vec::from_iter(percent_decode_str(value)));
        };
        let leading = [("user", user), ("password", password), ("host", &hosts), ("port", &ports)];
        for (name, value) in leading.into_iter().chain([("dbname", database)]) {
            if !value.is_empty() {
                set(name, value);
            }
        }
        for pair in query {
            let (name, value) = pair.split_once('=').ok_or("a parameter has no `=`")?;
            match (&*decode(name), value) {
                ("ssl", "true") | ("requiressl", "1") => set("sslmode", "require"),
                ("requiressl", _) => set("sslmode", "prefer"),
                (name, _) if KNOWN.iter().any(|known| known.0 == name) => set(name, value),
                (name, _) => return Err(format!("there is no parameter `{name}`")),
            }
        }
        for (name, variable_name, usage) in &KNOWN {
            let mut source = *name;
            if !all.contains_key(*name)
                && let Some(value) = variable(variable_name)
            {
                source = variable_name;
                all.insert((*name).into(), value);
            }
            if let (Use::Only(allowed), Some(value)) = (usage, all.get(*name))
                && !value.is_empty()
                && allowed.iter().all(|it| it.as_bytes() != value)
            {
                return Err(match allowed {
                    [] => format!("`{source}` is not supported"),
                    _ => format!("`{source}` is supported only as {}", allowed.join(" or ")),
                });
            }
        }
        if variable("PGREQUIRESSL").is_some_and(|value| value.starts_with(b"1")) {
            all.entry("sslmode".into()).or_insert_with(|| "require".into());
        }
        all.retain(|_, value| !value.is_empty());
        Ok(Self(all))
    }

    pub fn bytes(&self, name: &str) -> Option<&[u8]> {
        self.0.get(name).map(Vec::as_slice)
    }

    pub fn text(&self, name: &str) -> Option<String> {
        self.bytes(name).map(|value| String::from_utf8_lossy(value).into())
    }

    /// Those that the driver takes, as `name='value'` pairs.
    pub fn for_driver(&self) -> String {
        let own = KNOWN.iter().filter(|(.., usage)| matches!(usage, Use::Driver));
        let names = own.map(|(name, ..)| (*name, *name));
        let pair = |(name, drivers): (&str, &str)| {
            let value = self.text(name)?.replace('\\', r"\\").replace('\'', r"\'");
            Some(format!("{drivers}='{value}' "))
        };
        names.chain([("keepalives_count", "keepalives_retries")]).filter_map(pair).collect()
    }
}
