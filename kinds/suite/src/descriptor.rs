//! How a service is run.

use std::collections::BTreeMap;

use delonix_sdk::prelude::*;

use crate::check;
use crate::credentials::Credentials;

pub const BUILT_IN: [&str; 3] = ["mysql", "postgres", "redis"];

/// The image takes no password from the environment. Without one, this refuses to start.
const START_REDIS: &str = r#"exec docker-entrypoint.sh redis-server "$@" --appendonly yes --requirepass "${REDIS_PASSWORD:?is not set}""#;

#[derive(Clone, Default, Deserialize, JsonSchema, Spec)]
#[serde(rename_all = "camelCase", default)]
pub struct Descriptor {
    /// The service's image.
    pub image: Option<String>,
    /// The port that it listens on.
    #[schemars(range(min = 1))]
    pub port: Option<u16>,
    /// The adapters that imply it, beside the one of its own name.
    pub adapters: Option<Vec<String>>,
    /// Takes the place of the image's entry point.
    pub command: Option<Vec<String>>,
    /// Its arguments.
    pub args: Option<Vec<String>>,
    /// Its environment variables, which are laid over one by one.
    pub env: BTreeMap<String, String>,
    /// The variables that hold the passwords which it shares with its callers.
    pub passwords: Option<Vec<String>>,
    /// The variables that hold passwords of its own alone.
    pub admin_passwords: Option<Vec<String>>,
    /// Where it keeps its data. With none it gets no claim.
    pub data_path: Option<String>,
    /// The size of its claim; `1Gi` by default.
    pub storage: Option<String>,
    /// The class of its claim; by default the cluster's.
    pub storage_class: Option<String>,
    /// Its container's `resources`, as Kubernetes has them.
    pub resources: Option<Fields>,
    /// Takes the place of the Suite's `credentials`.
    pub credentials: Option<Credentials>,
}

impl Descriptor {
    pub fn built_in(name: &str) -> Option<Self> {
        let descriptor = match name {
            "postgres" => json!({
                "image": "postgres:18",
                "port": 5432,
                "adapters": ["postgresql"],
                // The image's own PGDATA moved with version 18. This one suits every version.
                "env": { "POSTGRES_USER": "app", "POSTGRES_DB": "app", "PGDATA": "/var/lib/postgresql/pgdata" },
                "passwords": ["POSTGRES_PASSWORD"],
                "dataPath": "/var/lib/postgresql",
            }),
            "mysql" => json!({
                "image": "mysql:8.4",
                "port": 3306,
                "env": { "MYSQL_USER": "app", "MYSQL_DATABASE": "app" },
                "passwords": ["MYSQL_PASSWORD"],
                "adminPasswords": ["MYSQL_ROOT_PASSWORD"],
                "dataPath": "/var/lib/mysql",
            }),
            "redis" => json!({
                "image": "redis:8",
                "port": 6379,
                "command": ["sh", "-c", START_REDIS, "redis"],
                "passwords": ["REDIS_PASSWORD"],
                "dataPath": "/data",
            }),
            _ => return None,
        };
        serde_json::from_value(descriptor).ok()
    }

    pub fn over(self, below: Self) -> Self {
        Self {
            image: self.image.or(below.image),
            port: self.port.or(below.port),
            adapters: self.adapters.or(below.adapters),
            command: self.command.or(below.command),
            args: self.args.or(below.args),
            env: below.env.into_iter().chain(self.env).collect(),
            passwords: self.passwords.or(below.passwords),
            admin_passwords: self.admin_passwords.or(below.admin_passwords),
            data_path: self.data_path.or(below.data_path),
            storage: self.storage.or(below.storage),
            storage_class: self.storage_class.or(below.storage_class),
            resources: self.resources.or(below.resources),
            credentials: self.credentials.or(below.credentials),
        }
    }

    pub fn is_implied_by(&self, name: &str, adapter: &str) -> bool {
        adapter == name || self.adapters.iter().flatten().any(|it| it == adapter)
    }

    pub fn all_passwords(&self) -> impl Iterator<Item = &String> {
        self.passwords.iter().chain(&self.admin_passwords).flatten()
    }

    /// `field` is where it was written.
    pub fn check(&self, field: &str) -> Result<()> {
        let each = |value: &Option<String>, name: &str, check: fn(&str, &str) -> Result<()>| {
            value.iter().try_for_each(|value| check(value, &format!("{field}.{name}")))
        };
        each(&self.image, "image", check::image)?;
        each(&self.data_path, "dataPath", check::path)?;
        each(&self.storage, "storage", check::size)?;
        each(&self.storage_class, "storageClass", check::object_name)?;
        check::variables(self.env.keys(), &format!("{field}.env"))?;
        check::variables(self.passwords.iter().flatten(), &format!("{field}.passwords"))?;
        check::variables(
            self.admin_passwords.iter().flatten(),
            &format!("{field}.adminPasswords"),
        )?;
        self.credentials.iter().try_for_each(|it| it.check(&format!("{field}.credentials")))
    }
}
