//! `sslmode`, `sslrootcert`, `sslcert` and `sslkey`, as libpq means them.

use std::path::{Path, PathBuf};

use delonix_sandbox::tls::{self, Identity};
use tokio_postgres::config::SslMode;
use tokio_postgres_rustls::MakeRustlsConnect;

use super::parameters::Parameters;

#[derive(Clone)]
pub struct Tls {
    mode: Mode,
    /// Where there are any, the server's chain is checked in every mode.
    roots: Option<Roots>,
    /// The files of the client's certificate and its key.
    identity: Option<[PathBuf; 2]>,
}

#[derive(Clone, Copy, PartialEq, PartialOrd)]
enum Mode {
    Disable,
    Allow,
    Prefer,
    Require,
    VerifyCa,
    VerifyFull,
}

#[derive(Clone)]
enum Roots {
    File(PathBuf),
    System,
}

impl Tls {
    pub fn new(parameters: &Parameters, dir: &Path) -> Result<Self, String> {
        let usual = |name| std::env::home_dir().map(|home| home.join(".postgresql").join(name));
        let file = |parameter, name| match parameters.text(parameter) {
            Some(file) => Some(dir.join(file)),
            None => usual(name).filter(|file| file.exists()),
        };
        let is_public = parameters.bytes("sslrootcert") == Some(b"system");
        let roots = match is_public {
            true => Some(Roots::System),
            false => file("sslrootcert", "root.crt").map(Roots::File),
        };
        let mode = parameters.text("sslmode");
        let mode = match mode.as_deref().unwrap_or(if is_public { "verify-full" } else { "prefer" })
        {
            "disable" => Mode::Disable,
            "allow" => Mode::Allow,
            "prefer" => Mode::Prefer,
            "require" => Mode::Require,
            "verify-ca" => Mode::VerifyCa,
            "verify-full" => Mode::VerifyFull,
            _ => {
                let known = "disable, allow, prefer, require, verify-ca or verify-full";
                return Err(format!("`sslmode` must be {known}"));
            }
        };
        // Anyone can have a public authority sign a name of their own.
        if is_public && mode != Mode::VerifyFull {
            return Err("`sslrootcert=system` needs `sslmode=verify-full`".into());
        }
        if mode < Mode::Require && parameters.bytes("sslnegotiation") == Some(b"direct") {
            return Err("`sslnegotiation=direct` needs `sslmode=require`, or a stricter one".into());
        } else if mode == Mode::Disable {
            return Ok(Self::off());
        }
        if let Some(list) = usual("root.crl").filter(|it| roots.is_some() && it.exists()) {
            return Err(format!("revocation lists such as {} are not supported", list.display()));
        }
        let identity = match (file("sslcert", "postgresql.crt"), file("sslkey", "postgresql.key")) {
            (Some(certificate), Some(key)) => Some([certificate, key]),
            (Some(_), None) => return Err("`sslcert` needs `sslkey`".into()),
            (None, _) => None,
        };
        Ok(Self { mode, roots, identity })
    }

    pub fn off() -> Self {
        Self { mode: Mode::Disable, roots: None, identity: None }
    }

    pub fn files(&self) -> impl Iterator<Item = &PathBuf> {
        let root = if let Some(Roots::File(file)) = &self.roots { Some(file) } else { None };
        root.into_iter().chain(self.identity.iter().flatten())
    }

    /// How to connect, and how to if that fails.
    pub fn attempts(&self) -> (SslMode, Option<SslMode>) {
        match self.mode {
            Mode::Disable => (SslMode::Disable, None),
            Mode::Allow => (SslMode::Disable, Some(SslMode::Require)),
            // Unlike libpq, do not turn to clear text with a server that failed the check.
            Mode::Prefer => (SslMode::Prefer, self.roots.is_none().then_some(SslMode::Disable)),
            _ => (SslMode::Require, None),
        }
    }

    pub fn connector(&self) -> Result<MakeRustlsConnect, String> {
        let roots = match &self.roots {
            None if self.mode >= Mode::VerifyCa => {
                return Err("this `sslmode` needs `sslrootcert`: a file, or `system`".into());
            }
            None => tls::Roots::Unchecked,
            Some(Roots::System) => tls::Roots::System,
            Some(Roots::File(file)) => tls::Roots::from_pem(&read(file)?)
                .map_err(|_| format!("{} has no root certificate", file.display()))?,
        };
        let identity = match &self.identity {
            Some([certificate, key]) => Some(
                Identity::from_pem(&read(certificate)?, &read(key)?)
                    .map_err(|why| format!("cannot use `sslcert` and `sslkey`: {why}"))?,
            ),
            None => None,
        };
        let tls = tls::Tls { roots, ignores_name: self.mode != Mode::VerifyFull, identity };
        let mut config = tls.config().map_err(|error| error.to_string())?;
        // `sslnegotiation=direct` needs it.
        config.alpn_protocols = vec![b"postgresql".into()];
        Ok(MakeRustlsConnect::new(config))
    }
}

fn read(file: &Path) -> Result<Vec<u8>, String> {
    crate::read_bytes(file, 1 << 20).map_err(|error| error.message)
}
