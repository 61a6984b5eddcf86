//! The Secrets of a service.

use std::collections::BTreeMap;

use delonix_sdk::prelude::*;

use crate::check;
use crate::parts::Parts;
use crate::services::Service;

/// On each Kubernetes Secret that a Suite wrote. Its value names the service.
const LABEL: &str = "delonix.io/credentials";

#[derive(Clone, Default, Deserialize, JsonSchema, Spec)]
#[serde(default)]
pub struct Credentials {
    /// The name of a Secret that the cluster owns.
    pub secret: Option<String>,
    /// The passwords, by the name of their variable.
    #[spec(sensitive)]
    values: Option<BTreeMap<String, String>>,
    /// Random passwords, made once.
    generate: bool,
}

impl Credentials {
    pub fn check(&self, field: &str) -> Result<()> {
        let modes = [
            ("secret", self.secret.is_some()),
            ("values", self.values.is_some()),
            ("generate", self.generate),
        ];
        if let [(first, _), (second, _), ..] =
            Vec::from_iter(modes.iter().filter(|(_, is_set)| *is_set))[..]
        {
            return Err(Error::invalid(format!("`{first}` does not go with `{second}`"))
                .field(format!("{field}.{second}"))
                .help("keep one; a service can have `credentials` of its own"));
        }
        self.secret.iter().try_for_each(|it| check::object_name(it, &format!("{field}.secret")))
    }

    /// Refuses a value that no service would ever read.
    pub fn check_keys(&self, known: &[&String], field: &str) -> Result<()> {
        let mut keys = self.values.iter().flat_map(BTreeMap::keys);
        let Some(stray) = keys.find(|key| !known.contains(key)) else { return Ok(()) };
        let known = Vec::from_iter(known.iter().map(|it| it.as_str())).join(", ");
        Err(Error::invalid(format!("no service here has the password `{stray}`"))
            .field(format!("{field}.values"))
            .help(format!("the passwords are: {known}")))
    }
}

impl Service<'_> {
    /// The Secret that its callers read.
    pub fn client_secret(&self, suite: &str) -> Option<String> {
        let shares = self.descriptor.passwords.iter().flatten().next().is_some();
        shares.then(|| self.secret(suite, "client"))
    }

    /// The Secret that it reads itself.
    pub fn server_secret(&self, suite: &str) -> Option<String> {
        self.descriptor.all_passwords().next().map(|_| self.secret(suite, "server"))
    }

    fn secret(&self, suite: &str, side: &str) -> String {
        self.credentials.secret.clone().unwrap_or_else(|| format!("{suite}-{}-{side}", self.name))
    }

    /// The values lie in a stock Secret, so that the host treats them as sensitive all the way.
    pub fn add_credentials(&self, services_namespace: &str, parts: &mut Parts) -> Result<()> {
        let store = format!("{}-{}", parts.suite, self.name);
        let all = Vec::from_iter(self.descriptor.all_passwords());
        match &self.credentials {
            _ if all.is_empty() => return Ok(()),
            Credentials { values: Some(given), .. } => {
                let values: Result<Value> =
                    all.iter().map(|key| Ok((*key, self.given(given, key)?))).collect();
                parts.add("Secret", store.clone(), json!({ "stringData": values? }));
            }
            Credentials { generate: true, .. } => {
                let recipes: Value =
                    all.iter().map(|key| (*key, json!({ "length": 32 }))).collect();
                // The data that stays when the service is switched off opens only with these.
                parts.add("Secret", store.clone(), json!({ "generate": recipes })).keep();
            }
            _ => return Ok(()),
        }
        let shared = Vec::from_iter(self.descriptor.passwords.iter().flatten());
        let beside = parts.namespace.clone();
        for (side, namespace, keys) in
            [("client", &*beside, shared), ("server", services_namespace, all)]
        {
            if !keys.is_empty() {
                let values: Value =
                    keys.iter().map(|key| (*key, format!("${{secret.{store}.{key}}}"))).collect();
                let body =
                    json!({ "metadata": { "labels": { LABEL: self.name } }, "stringData": values });
                parts
                    .object_in(namespace, "Secret", &self.secret(&parts.suite, side), body)
                    .local();
            }
        }
        Ok(())
    }

    fn given<'v>(&self, values: &'v BTreeMap<String, String>, key: &str) -> Result<&'v str> {
        values.get(key).map(String::as_str).filter(|value| !value.is_empty()).ok_or_else(|| {
            let field = match self.descriptor.credentials {
                Some(_) => format!("services.{}.credentials.values", self.name),
                None => "credentials.values".into(),
            };
            Error::invalid(format!("`{}` needs a value for `{key}`", self.name)).field(field)
        })
    }
}
