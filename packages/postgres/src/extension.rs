//! PostgresExtension.

use std::collections::BTreeMap;

use delonix_sdk::prelude::*;

use crate::catalog::{self, server};

const QUERY: &str = "SELECT current_database() AS database, extname AS name, nspname AS schema, extversion AS version
    FROM pg_extension JOIN pg_namespace n ON n.oid = extnamespace";

/// An extension in a database. One that anything else depends on is removed only with its database.
#[derive(Clone, Serialize, Deserialize, JsonSchema, Spec)]
#[schemars(extend("examples" = [
    { "database": "here", "name": "hstore", "schema": "public" },
    { "database": "there", "name": "citext", "schema": "information_schema" },
]))]
#[schemars(extend("x-delonix-needs" = [
    { "apiVersion": "plugins.delonix.io/v1alpha1", "kind": "PostgresDatabase", "metadata": { "name": "here" }, "spec": { "name": "here" } },
    { "apiVersion": "plugins.delonix.io/v1alpha1", "kind": "PostgresDatabase", "metadata": { "name": "there" }, "spec": { "name": "there" } },
]))]
pub struct Extension {
    #[spec(refers_to = "PostgresDatabase.name")]
    database: String,
    name: String,
    /// Where its objects go. By default, where the server puts them.
    #[spec(refers_to = "PostgresSchema.name")]
    schema: Option<String>,
    /// By default the newest at its creation, which then stays.
    #[spec(hot)]
    version: Option<String>,
}

impl Extension {
    fn all(database: &str) -> Result<BTreeMap<String, Self>> {
        catalog::rows(&server().database(database), QUERY, |it: &Self| it.name.clone())
    }
}

impl Kind for Extension {
    const FACTS: Facts = catalog::facts("PostgresExtension", "postgresextensions")
        .outputs(&[("version", "The version that is installed.")]);

    fn desired(document: Document<Self>) -> Result<Wanted<Self>> {
        let Self { database, name, schema, .. } = &document.spec;
        let needs: [(_, &[&str]); 2] = [
            ("PostgresDatabase", &[database]),
            ("PostgresSchema", &[database, schema.as_deref().unwrap_or("public")]),
        ];
        catalog::wanted(&document, &[("database", Some(database)), ("name", Some(name))], &needs)
    }

    fn actual(target: &Target<Self>) -> Result<Option<Observed<Self>>> {
        catalog::only(target)
    }

    fn actual_batch(targets: &[Target<Self>]) -> Vec<Result<Option<Observed<Self>>>> {
        catalog::look_up(
            targets,
            |it| &it.database,
            Self::all,
            |target, all| {
                let spec = &target.spec;
                let found =
                    all.get(&spec.name).filter(|_| !catalog::is_left_to_database(target))?.clone();
                let installed = found.version.clone();
                let version = spec.version.as_ref().and(installed.clone());
                Some(Observed::new(Self { version, ..found }).output("version", installed))
            },
        )
    }

    fn converge(change: &Change<Self>) -> Result<Observed<Self>> {
        let (spec, name) = (change.spec(), sql::identifier(&change.spec().name)?);
        let version = spec.version.as_deref().map(sql::literal).transpose()?;
        let statement = match change.action {
            Action::Create => {
                let schema = spec.schema.as_deref().map(sql::identifier).transpose()?;
                let options = schema
                    .map(|it| format!(" SCHEMA {it}"))
                    .into_iter()
                    .chain(version.map(|it| format!(" VERSION {it}")));
                Some(format!("CREATE EXTENSION {name}{}", String::from_iter(options)))
            }
            _ => version
                .filter(|_| change.changed("version"))
                .map(|it| format!("ALTER EXTENSION {name} UPDATE TO {it}")),
        };
        server().database(&spec.database).execute(statement)?;
        catalog::read_back(change)
    }

    fn remove(target: &Target<Self>) -> Result<()> {
        let name = sql::identifier(&target.spec.name)?;
        catalog::remove_from(
            target,
            &target.spec.database,
            format!("DROP EXTENSION IF EXISTS {name}"),
        )
    }
}

impl Discover for Extension {
    const NAMED_BY: &[&str] = &["database", "name"];

    fn list() -> Result<Vec<Observed<Self>>> {
        let plain = |it: Self| {
            Observed::new(Self {
                version: None,
                schema: it.schema.clone().filter(|it| it != "public"),
                ..it
            })
        };
        catalog::in_each_database(|database| {
            Ok(Self::all(database)?
                .into_values()
                .filter(|it| it.name != "plpgsql")
                .map(plain)
                .collect())
        })
    }
}
