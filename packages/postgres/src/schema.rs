//! PostgresSchema.

use std::collections::BTreeMap;

use delonix_sdk::prelude::*;

use crate::catalog::{self, IS_USERS_SCHEMA, server};

/// A schema in a database. One that holds anything is removed only with its database.
#[derive(Clone, Serialize, Deserialize, JsonSchema, Spec)]
#[schemars(extend("examples" = [
    { "database": "here", "name": "first", "owner": "one" },
    { "database": "there", "name": "Second one", "owner": "two" },
]))]
#[schemars(extend("x-delonix-needs" = [
    { "apiVersion": "plugins.delonix.io/v1alpha1", "kind": "PostgresRole", "metadata": { "name": "one" }, "spec": { "name": "one" } },
    { "apiVersion": "plugins.delonix.io/v1alpha1", "kind": "PostgresRole", "metadata": { "name": "two" }, "spec": { "name": "two" } },
    { "apiVersion": "plugins.delonix.io/v1alpha1", "kind": "PostgresDatabase", "metadata": { "name": "here" }, "spec": { "name": "here" } },
    { "apiVersion": "plugins.delonix.io/v1alpha1", "kind": "PostgresDatabase", "metadata": { "name": "there" }, "spec": { "name": "there" } },
]))]
pub struct Schema {
    #[spec(refers_to = "PostgresDatabase.name")]
    database: String,
    name: String,
    /// By default, the role that the endpoint signs in as.
    #[spec(hot, refers_to = "PostgresRole.name")]
    owner: Option<String>,
}

#[derive(Deserialize)]
struct Row {
    #[serde(flatten)]
    spec: Schema,
    is_ours: bool,
}

impl Row {
    fn all(database: &str, condition: &str) -> Result<BTreeMap<String, Self>> {
        let query = format!(
            "SELECT current_database() AS database, nspname AS name, pg_get_userbyid(nspowner) AS owner,
                pg_get_userbyid(nspowner) = session_user AS is_ours FROM pg_namespace n WHERE {condition}"
        );
        catalog::rows(&server().database(database), &query, |it: &Self| it.spec.name.clone())
    }

    fn observed(&self, names_owner: bool) -> Observed<Schema> {
        let owner = self.spec.owner.clone().filter(|_| names_owner || !self.is_ours);
        Observed::new(Schema { owner, ..self.spec.clone() }).output("name", self.spec.name.clone())
    }
}

impl Kind for Schema {
    const FACTS: Facts =
        catalog::facts("PostgresSchema", "postgresschemas").outputs(&[("name", "Its name.")]);

    fn desired(document: Document<Self>) -> Result<Wanted<Self>> {
        let Self { database, name, owner } = &document.spec;
        let owner = owner.as_deref();
        let needs: [(_, &[&str]); 2] =
            [("PostgresDatabase", &[database]), ("PostgresRole", owner.as_slice())];
        let wanted = catalog::wanted(
            &document,
            &[("database", Some(database)), ("name", Some(name))],
            &needs,
        )?;
        Ok(if document.is_known("name") { wanted.output("name", name.clone()) } else { wanted })
    }

    fn actual(target: &Target<Self>) -> Result<Option<Observed<Self>>> {
        catalog::only(target)
    }

    fn actual_batch(targets: &[Target<Self>]) -> Vec<Result<Option<Observed<Self>>>> {
        catalog::look_up(
            targets,
            |it| &it.database,
            |it| Row::all(it, "true"),
            |target, all| {
                let row =
                    all.get(&target.spec.name).filter(|_| !catalog::is_left_to_database(target))?;
                Some(row.observed(target.spec.owner.is_some()))
            },
        )
    }

    fn converge(change: &Change<Self>) -> Result<Observed<Self>> {
        let spec = change.spec();
        let (name, owner) = (sql::identifier(&spec.name)?, catalog::owner(spec.owner.as_deref())?);
        server().database(&spec.database).execute(match change.action {
            Action::Create => Some(format!("CREATE SCHEMA {name} AUTHORIZATION {owner}")),
            _ => change.changed("owner").then(|| format!("ALTER SCHEMA {name} OWNER TO {owner}")),
        })?;
        Ok(change.applied().output("name", spec.name.clone()))
    }

    fn remove(target: &Target<Self>) -> Result<()> {
        let name = sql::identifier(&target.spec.name)?;
        catalog::remove_from(target, &target.spec.database, format!("DROP SCHEMA IF EXISTS {name}"))
    }
}

impl Discover for Schema {
    const NAMED_BY: &[&str] = &["database", "name"];

    /// Less `public`, and those that an extension brought.
    fn list() -> Result<Vec<Observed<Self>>> {
        let condition = format!(
            "{IS_USERS_SCHEMA} AND nspname <> 'public'
            AND NOT EXISTS (SELECT FROM pg_depend WHERE classid = 'pg_namespace'::regclass AND objid = n.oid AND deptype = 'e')"
        );
        catalog::in_each_database(|database| {
            Ok(Row::all(database, &condition)?.values().map(|it| it.observed(false)).collect())
        })
    }
}
