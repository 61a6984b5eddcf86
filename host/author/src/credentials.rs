//! A registry's credentials, from where Docker keeps them.

use std::env;
use std::path::PathBuf;

use delonix_linux::read_bytes;
use delonix_model::{Code, Diagnostic};
use delonix_net::registry::Login;
use docker_credential::{CredentialRetrievalError as Failure, DockerCredential};

const LARGEST: usize = 4 << 20;
/// What a credential helper prints when it has nothing for a server.
const NOT_FOUND: &str = "credentials not found";

pub fn of(registry: &str) -> Result<Option<Login>, Diagnostic> {
    let named = env::var_os("DOCKER_CONFIG").filter(|dir| !dir.is_empty()).map(PathBuf::from);
    let Some(dir) = named.or_else(|| Some(env::home_dir()?.join(".docker"))) else {
        return Ok(None);
    };
    let path = dir.join("config.json");
    if !path.exists() {
        return Ok(None);
    }
    let config = read_bytes(&path, LARGEST)?;
    // Docker files its own registry under an older name.
    let server = if registry == "docker.io" { "https://index.docker.io/v1/" } else { registry };
    let why = match docker_credential::get_credential_from_reader(&config[..], server) {
        Ok(DockerCredential::UsernamePassword(user, password)) => {
            return Ok(Some(Login { user, password }));
        }
        Err(Failure::NoCredentialConfigured) => return Ok(None),
        Err(Failure::HelperFailure { stdout, .. }) if stdout.contains(NOT_FOUND) => {
            return Ok(None);
        }
        Ok(DockerCredential::IdentityToken(_)) => {
            "it is an identity token, and only a user with a password or an access token will do"
                .into()
        }
        // Its output may hold the secret.
        Err(Failure::HelperFailure { helper, .. }) => format!("{helper} failed"),
        Err(other) => other.to_string().to_lowercase(),
    };
    let message = format!("cannot use the login for {registry} in {}: {why}", path.display());
    Err(Diagnostic::new(Code::BadConfig, message))
}
