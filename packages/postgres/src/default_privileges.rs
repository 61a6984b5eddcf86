//! PostgresDefaultPrivileges.

use std::collections::BTreeSet;

use delonix_sdk::prelude::*;

use crate::catalog::{self, server};
use crate::omissions;
use crate::privileges::{self, Acl, ON_SEQUENCES, ON_TABLES, Privilege, acl_of};

/// The privileges that a role gets on what another makes in a schema from now on.
#[derive(Clone, Serialize, Deserialize, JsonSchema, Spec)]
#[schemars(extend("examples" = [
    { "database": "here", "schema": "public", "owner": "one", "role": "two", "on": "tables", "privileges": ["SELECT"] },
    { "database": "there", "schema": "information_schema", "owner": "three", "role": "public", "on": "sequences", "privileges": ["SELECT", "UPDATE"] },
]))]
#[schemars(extend("x-delonix-needs" = [
    { "apiVersion": "plugins.delonix.io/v1alpha1", "kind": "PostgresRole", "metadata": { "name": "one" }, "spec": { "name": "one" } },
    { "apiVersion": "plugins.delonix.io/v1alpha1", "kind": "PostgresRole", "metadata": { "name": "two" }, "spec": { "name": "two" } },
    { "apiVersion": "plugins.delonix.io/v1alpha1", "kind": "PostgresRole", "metadata": { "name": "three" }, "spec": { "name": "three" } },
    { "apiVersion": "plugins.delonix.io/v1alpha1", "kind": "PostgresDatabase", "metadata": { "name": "here" }, "spec": { "name": "here" } },
    { "apiVersion": "plugins.delonix.io/v1alpha1", "kind": "PostgresDatabase", "metadata": { "name": "there" }, "spec": { "name": "there" } },
]))]
pub struct DefaultPrivileges {
    #[spec(refers_to = "PostgresDatabase.name")]
    database: String,
    #[spec(refers_to = "PostgresSchema.name")]
    schema: String,
    /// The role that makes the objects.
    #[spec(refers_to = "PostgresRole.name")]
    owner: String,
    /// The role that gets the privileges. `public` is every role.
    #[spec(refers_to = "PostgresRole.name")]
    role: String,
    on: Objects,
    #[schemars(length(min = 1))]
    #[spec(hot, set)]
    privileges: BTreeSet<Privilege>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
enum Objects {
    Tables,
    Sequences,
    Functions,
}

#[derive(Deserialize)]
struct Row {
    schema: String,
    owner: String,
    on: Objects,
    acl: Acl,
}

impl DefaultPrivileges {
    fn all(database: &str) -> Result<Vec<Self>> {
        let query = format!(
            r#"SELECT nspname AS schema, pg_get_userbyid(defaclrole) AS owner, {} AS acl,
                CASE defaclobjtype WHEN 'r' THEN 'tables' WHEN 'S' THEN 'sequences' ELSE 'functions' END AS "on"
            FROM pg_default_acl JOIN pg_namespace n ON n.oid = defaclnamespace WHERE defaclobjtype IN ('r', 'S', 'f')"#,
            acl_of("defaclacl")
        );
        let each_role = |Row { schema, owner, on, acl }| {
            acl.into_iter().map(move |(role, privileges)| Self {
                database: database.into(),
                schema: schema.clone(),
                owner: owner.clone(),
                role,
                on,
                privileges,
            })
        };
        Ok(server()
            .database(database)
            .query(&query, &[])?
            .into_iter()
            .flat_map(each_role)
            .collect())
    }

    fn among<'a>(&self, all: &'a [Self]) -> Option<&'a Self> {
        all.iter().find(|it| {
            (&it.schema, &it.owner, &it.role, it.on)
                == (&self.schema, &self.owner, &self.role, self.on)
        })
    }

    /// Leaves the role with exactly `wanted`.
    fn set(&self, wanted: &BTreeSet<Privilege>) -> Result<()> {
        let held = self
            .among(&Self::all(&self.database)?)
            .map(|it| it.privileges.clone())
            .unwrap_or_default();
        let start = format!(
            "ALTER DEFAULT PRIVILEGES FOR ROLE {} IN SCHEMA {}",
            sql::identifier(&self.owner)?,
            sql::identifier(&self.schema)?
        );
        let statements =
            privileges::statements(&format!("{:?}", self.on), &self.role, wanted, &held)?;
        server()
            .database(&self.database)
            .execute(statements.iter().map(|rest| format!("{start} {rest}")))
    }
}

impl Kind for DefaultPrivileges {
    const FACTS: Facts =
        catalog::facts("PostgresDefaultPrivileges", "postgresdefaultprivilegesets");

    fn desired(document: Document<Self>) -> Result<Wanted<Self>> {
        let Self { database, schema, owner, role, on, privileges } = &document.spec;
        let (word, possible): (_, &[_]) = match on {
            Objects::Tables => ("tables", ON_TABLES),
            Objects::Sequences => ("sequences", ON_SEQUENCES),
            Objects::Functions => ("functions", &[Privilege::Execute]),
        };
        privileges::check(privileges, possible)?;
        let names = [
            ("database", &**database),
            ("schema", schema),
            ("owner", owner),
            ("role", role),
            ("on", word),
        ];
        let needs: [(_, &[&str]); 4] = [
            ("PostgresDatabase", &[database]),
            ("PostgresSchema", &[database, schema]),
            ("PostgresRole", &[owner]),
            ("PostgresRole", &[role]),
        ];
        catalog::wanted(&document, &names.map(|(field, name)| (field, Some(name))), &needs)
    }

    fn actual(target: &Target<Self>) -> Result<Option<Observed<Self>>> {
        catalog::only(target)
    }

    fn actual_batch(targets: &[Target<Self>]) -> Vec<Result<Option<Observed<Self>>>> {
        catalog::look_up(
            targets,
            |it| &it.database,
            Self::all,
            |target, all| target.spec.among(all).cloned().map(Observed::new),
        )
    }

    fn converge(change: &Change<Self>) -> Result<Observed<Self>> {
        change.spec().set(&change.spec().privileges)?;
        Ok(change.applied())
    }

    fn remove(target: &Target<Self>) -> Result<()> {
        Self::actual(target)?.map_or(Ok(()), |_| target.spec.set(&BTreeSet::new()))
    }
}

impl Discover for DefaultPrivileges {
    const NAMED_BY: &[&str] = &["database", "schema", "on", "role"];

    fn list() -> Result<Vec<Observed<Self>>> {
        catalog::in_each_database(|database| {
            omissions::warn_of_default_privileges(database)?;
            Ok(Self::all(database)?.into_iter().map(Observed::new).collect())
        })
    }
}
