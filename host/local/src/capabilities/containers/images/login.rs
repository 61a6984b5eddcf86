//! A registry's login, from a secret.

use std::collections::BTreeMap;

use base64::Engine;
use base64::prelude::BASE64_STANDARD_NO_PAD;
use delonix_linux::node::invalid;
use delonix_model::{Fault, SecretValues};
use delonix_net::registry::Login;
use serde::Deserialize;

const DOCKER_KEY: &str = ".dockerconfigjson";

/// The docker_credential crate would run the helper programs that such a file names, and a secret
/// must not pick code.
#[derive(Deserialize)]
struct DockerConfig {
    auths: BTreeMap<String, LoginEntry>,
}

#[derive(Deserialize)]
struct LoginEntry {
    username: Option<String>,
    password: Option<String>,
    /// Both, in base64.
    auth: Option<String>,
}

/// No error quotes the secret.
pub fn of(secret: Option<&SecretValues>, registry: &str) -> Result<Option<Login>, Fault> {
    let Some(secret) = secret else { return Ok(None) };
    let pair = secret.get("username").cloned().zip(secret.get("password").cloned());
    let pair = pair.or_else(|| in_docker_config(secret.get(DOCKER_KEY)?, registry));
    pair.map(|(user, password)| Some(Login { user, password })).ok_or_else(|| {
        invalid(format!("the secret holds no login for {registry}")).with_help(format!(
            "give it the keys `username` and `password`, or a `{DOCKER_KEY}` with the registry under `auths`"
        ))
    })
}

fn in_docker_config(text: &str, registry: &str) -> Option<(String, String)> {
    let config: DockerConfig = serde_json::from_str(text).ok()?;
    let (_, login) = config.auths.into_iter().find(|(server, _)| host_of(server) == registry)?;
    login.username.zip(login.password).or_else(|| {
        let both = BASE64_STANDARD_NO_PAD.decode(login.auth?.trim_end_matches('=')).ok()?;
        let (user, password) = str::from_utf8(&both).ok()?.split_once(':')?;
        Some((user.into(), password.into()))
    })
}

fn host_of(server: &str) -> &str {
    let rest = server.split_once("://").map_or(server, |(_, rest)| rest);
    match rest.split_once('/').map_or(rest, |(host, _)| host) {
        "index.docker.io" | "registry-1.docker.io" => "docker.io",
        host => host,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_docker_config_gives_each_registry_its_own_login_alone() {
        let text = r#"{"credsStore": "any", "auths": {
            "https://index.docker.io/v1/": {"auth": "YTpiOmM="},
            "localhost:5000": {"username": "d", "password": "e"}}}"#;
        let secret = SecretValues::from([(DOCKER_KEY.into(), text.into())]);
        let login = |registry| of(Some(&secret), registry).ok()?.map(|it| [it.user, it.password]);
        assert_eq!(login("docker.io").unwrap(), ["a", "b:c"]);
        assert_eq!(login("localhost:5000").unwrap(), ["d", "e"]);
        assert_eq!(login("localhost"), None);
    }
}
