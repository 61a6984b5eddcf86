//! What the application says of its own parts.

use std::collections::BTreeMap;

use delonix_sdk::prelude::*;

use crate::check;

#[derive(Deserialize, JsonSchema)]
#[serde(untagged)]
pub enum Source {
    File(String),
    Inline(Registry),
}

#[derive(Clone, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Registry {
    /// The application's parts, by name.
    pub realms: BTreeMap<String, Realm>,
}

#[derive(Clone, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Realm {
    /// The names under which others call it. Each becomes a Service.
    pub namespaces: Vec<String>,
    /// The outside systems that it calls, such as `postgres`.
    pub adapters: Vec<String>,
}

impl Source {
    pub fn read(&self) -> Result<Registry> {
        match self {
            Self::Inline(registry) => {
                registry.check(&|at| format!("registry.{at}")).map(|()| registry.clone())
            }
            Self::File(path) => {
                let registry = from_file(path).map_err(check::at("registry"))?;
                registry.check(&|_| "registry".into()).map(|()| registry)
            }
        }
    }
}

fn from_file(path: &str) -> Result<Registry> {
    let Some(bytes) = files::read(path)? else {
        return Err(Error::invalid(format!("there is no file {path}"))
            .help("have the application's build write it; a relative path starts at the project"));
    };
    serde_json::from_slice(bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&bytes)).map_err(
        |error| {
            Error::invalid(format!("{path} is not a registry: {error}"))
                .help(r#"write {"realms": {"NAME": {"namespaces": […], "adapters": […]}}}"#)
        },
    )
}

impl Registry {
    /// `field` turns a place in the registry into one in the Suite.
    fn check(&self, field: &dyn Fn(String) -> String) -> Result<()> {
        if self.realms.is_empty() {
            return Err(Error::invalid("the registry has no realm").field(field("realms".into())));
        }
        let mut servers = BTreeMap::new();
        for (name, realm) in &self.realms {
            let at = |rest: String| check::at(field(format!("realms.{name}{rest}")));
            check::name(name).map_err(at(String::new()))?;
            for (index, namespace) in realm.namespaces.iter().enumerate() {
                let is_unique = |()| match servers.insert(namespace, name) {
                    None => Ok(()),
                    Some(other) => Err(Error::invalid(format!(
                        "the namespace `{namespace}` is served by `{other}`, and again by `{name}`"
                    ))),
                };
                let checked = check::name(namespace).and_then(is_unique);
                checked.map_err(at(format!(".namespaces[{index}]")))?;
            }
            for (index, adapter) in realm.adapters.iter().enumerate() {
                check::name(adapter).map_err(at(format!(".adapters[{index}]")))?;
            }
        }
        Ok(())
    }

    pub fn serves(&self, namespace: &str) -> bool {
        self.realms.values().any(|realm| realm.namespaces.iter().any(|it| it == namespace))
    }
}
