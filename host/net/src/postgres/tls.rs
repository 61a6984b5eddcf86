//! `sslmode`, `sslrootcert`, `sslcert` and `sslkey`, as libpq means them.

use std::path::{Path, PathBuf};

use tokio_postgres::config::SslMode;
use tokio_postgres_rustls::MakeRustlsConnect;

use super::parameters::Parameters;
use crate::tls::{self, Identity};

#[derive(Clone)]
pub struct TlsSettings {
    mode: SslSetting,
    /// Where there are any, the server's chain is checked in every mode.
    roots: Option<RootsSetting>,
    /// The files of the client's certificate and its key.
    identity: Option<[PathBuf; 2]>,
}

#[derive(Clone, Copy, PartialEq, PartialOrd)]
enum SslSetting {
    Disable,
    Allow,
    Prefer,
    Require,
    VerifyCa,
    VerifyFull,
}

#[derive(Clone)]
enum RootsSetting {
    File(PathBuf),
    System,
}

impl TlsSettings {
    pub fn new(parameters: &Parameters, dir: &Path) -> Result<Self, String> {
        let usual = |name| std::env::home_dir().map(|home| home.join(".postgresql").join(name));
        let file = |parameter, name| match parameters.text(parameter) {
            Some(file) => Some(dir.join(file)),
            None => usual(name).filter(|file| file.exists()),
        };
        let is_public = parameters.bytes("sslrootcert") == Some(b"system");
        let roots = match is_public {
            true => Some(RootsSetting::System),
            false => file("sslrootcert", "root.crt").map(RootsSetting::File),
        };
        let mode = parameters.text("sslmode");
        let mode = match mode.as_deref().unwrap_or(if is_public { "verify-full" } else { "prefer" })
        {
            "disable" => SslSetting::Disable,
            "allow" => SslSetting::Allow,
            "prefer" => SslSetting::Prefer,
            "require" => SslSetting::Require,
            "verify-ca" => SslSetting::VerifyCa,
            "verify-full" => SslSetting::VerifyFull,
            _ => {
                let known = "disable, allow, prefer, require, verify-ca or verify-full";
                return Err(format!("`sslmode` must be {known}"));
            }
        };
        // Anyone can have a public authority sign a name of their own.
        if is_public && mode != SslSetting::VerifyFull {
            return Err("`sslrootcert=system` needs `sslmode=verify-full`".into());
        }
        if mode < SslSetting::Require && parameters.bytes("sslnegotiation") == Some(b"direct") {
            return Err("`sslnegotiation=direct` needs `sslmode=require`, or a stricter one".into());
        } else if mode == SslSetting::Disable {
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
        Self { mode: SslSetting::Disable, roots: None, identity: None }
    }

    pub fn files(&self) -> impl Iterator<Item = &PathBuf> {
        let root = if let Some(RootsSetting::File(file)) = &self.roots { Some(file) } else { None };
        root.into_iter().chain(self.identity.iter().flatten())
    }

    /// How to connect, and how to if that fails.
    pub fn attempts(&self) -> (SslMode, Option<SslMode>) {
        match self.mode {
            SslSetting::Disable => (SslMode::Disable, None),
            SslSetting::Allow => (SslMode::Disable, Some(SslMode::Require)),
            // Unlike libpq, do not turn to clear text with a server that failed the check.
            SslSetting::Prefer => {
                (SslMode::Prefer, self.roots.is_none().then_some(SslMode::Disable))
            }
            _ => (SslMode::Require, None),
        }
    }

    pub fn connector(&self) -> Result<MakeRustlsConnect, String> {
        let roots = match &self.roots {
            None if self.mode >= SslSetting::VerifyCa => {
                return Err("this `sslmode` needs `sslrootcert`: a file, or `system`".into());
            }
            None => tls::Roots::Unchecked,
            Some(RootsSetting::System) => tls::Roots::System,
            Some(RootsSetting::File(file)) => tls::Roots::from_pem(&read(file)?)
                .map_err(|_| format!("{} has no root certificate", file.display()))?,
        };
        let identity = match &self.identity {
            Some([certificate, key]) => Some(
                Identity::from_pem(&read(certificate)?, &read(key)?)
                    .map_err(|why| format!("cannot use `sslcert` and `sslkey`: {why}"))?,
            ),
            None => None,
        };
        let tls = tls::Tls { roots, ignores_name: self.mode != SslSetting::VerifyFull, identity };
        let mut config = tls.config().map_err(|error| error.to_string())?;
        // `sslnegotiation=direct` needs it.
        config.alpn_protocols = vec![b"postgresql".into()];
        Ok(MakeRustlsConnect::new(config))
    }
}

fn read(file: &Path) -> Result<Vec<u8>, String> {
    delonix_linux::read_bytes(file, 1 << 20).map_err(|error| error.message)
}
