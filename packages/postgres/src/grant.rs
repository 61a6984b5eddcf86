//! PostgresGrant.

use std::collections::{BTreeMap, BTreeSet};

use delonix_sdk::prelude::*;

use crate::catalog::{self, IS_USERS_SCHEMA, server};
use crate::privileges::{self, Acl, ON_SEQUENCES, ON_TABLES, Privilege, acl_of};

/// All the privileges that one role has on one object, or on each table or sequence of a schema.
#[derive(Clone, Serialize, Deserialize, JsonSchema, Spec)]
#[schemars(extend("examples" = [
    { "database": "here", "role": "one", "on": "schema", "schema": "public", "privileges": ["CREATE"] },
    { "database": "there", "role": "two", "on": "schema", "schema": "information_schema", "privileges": ["CREATE", "USAGE"] },
    { "database": "here", "role": "one", "on": "database", "privileges": ["CREATE"] },
]))]
#[schemars(extend("x-delonix-needs" = [
    { "apiVersion": "plugins.delonix.io/v1alpha1", "kind": "PostgresRole", "metadata": { "name": "one" }, "spec": { "name": "one" } },
    { "apiVersion": "plugins.delonix.io/v1alpha1", "kind": "PostgresRole", "metadata": { "name": "two" }, "spec": { "name": "two" } },
    { "apiVersion": "plugins.delonix.io/v1alpha1", "kind": "PostgresDatabase", "metadata": { "name": "here" }, "spec": { "name": "here" } },
    { "apiVersion": "plugins.delonix.io/v1alpha1", "kind": "PostgresDatabase", "metadata": { "name": "there" }, "spec": { "name": "there" } },
]))]
pub struct Grant {
    #[spec(refers_to = "PostgresDatabase.name")]
    database: String,
    /// `public` is every role.
    #[spec(refers_to = "PostgresRole.name")]
    role: String,
    on: Object,
    /// For all but `database`.
    #[spec(refers_to = "PostgresSchema.name")]
    schema: Option<String>,
    /// For `table` and `sequence`. A view is a table.
    name: Option<String>,
    /// Any other is revoked.
    #[schemars(length(min = 1))]
    #[spec(hot, set)]
    privileges: BTreeSet<Privilege>,
}

#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema,
)]
#[serde(rename_all = "camelCase")]
enum Object {
    Database,
    Schema,
    Table,
    Sequence,
    AllTables,
    AllSequences,
}

#[derive(Deserialize)]
struct Row {
    on: Object,
    schema: Option<String>,
    name: Option<String>,
    owner: String,
    acl: Acl,
    is_users: bool,
}

/// The objects of one database, by their type and schema, and then by name.
type Objects = BTreeMap<(Object, Option<String>), BTreeMap<Option<String>, Row>>;

fn objects(database: &str) -> Result<Objects> {
    let query = format!(
        r#"SELECT "on", schema, name, pg_get_userbyid(owner) AS owner, is_users, {} AS acl FROM (
            SELECT 'database' AS "on", NULL AS schema, NULL AS name, datdba AS owner, true AS is_users, datacl AS acl, 'd' AS sort
                FROM pg_database WHERE datname = current_database()
            UNION ALL SELECT 'schema', nspname::text, NULL, nspowner, {IS_USERS_SCHEMA}, nspacl, 'n' FROM pg_namespace n
            UNION ALL SELECT CASE relkind WHEN 'S' THEN 'sequence' ELSE 'table' END, nspname::text, relname::text, relowner,
                    {IS_USERS_SCHEMA}, relacl, CASE relkind WHEN 'S' THEN 's' ELSE 'r' END
                FROM pg_class JOIN pg_namespace n ON n.oid = relnamespace WHERE relkind IN ('r', 'p', 'v', 'm', 'f', 'S')
        ) AS objects"#,
        acl_of(r#"COALESCE(acl, acldefault(sort::"char", owner))"#)
    );
    let mut objects = Objects::new();
    for row in server().database(database).query::<Row>(&query, &[])? {
        objects.entry((row.on, row.schema.clone())).or_default().insert(row.name.clone(), row);
    }
    Ok(objects)
}

impl Grant {
    fn is_for_all(&self) -> bool {
        matches!(self.on, Object::AllTables | Object::AllSequences)
    }

    /// What the role has on each object that is meant. With all of a schema, its own are not meant.
    fn held<'a>(&self, objects: &'a Objects) -> Vec<(&'a Row, BTreeSet<Privilege>)> {
        let on = match self.on {
            Object::AllTables => Object::Table,
            Object::AllSequences => Object::Sequence,
            on => on,
        };
        let alike = objects.get(&(on, self.schema.clone()));
        let meant = match self.is_for_all() {
            true => Vec::from_iter(
                alike.into_iter().flat_map(|it| it.values()).filter(|it| it.owner != self.role),
            ),
            false => Vec::from_iter(alike.and_then(|it| it.get(&self.name))),
        };
        meant
            .into_iter()
            .map(|row| (row, row.acl.get(&self.role).cloned().unwrap_or_default()))
            .collect()
    }

    fn find(target: &Target<Self>, objects: &Objects) -> Option<Observed<Self>> {
        let (spec, held) = (&target.spec, target.spec.held(objects));
        let Some((_, first)) = held.first() else {
            // Nothing can show a grant on all of no tables.
            let is_ours =
                target.applied.is_some() && target.is_declared() && target.successor.is_none();
            return (spec.is_for_all() && is_ours).then(|| Observed::new(spec.clone()));
        };
        let any = BTreeSet::from_iter(held.iter().flat_map(|(_, it)| it).copied());
        let observed =
            (!any.is_empty()).then(|| Observed::new(Self { privileges: any, ..spec.clone() }))?;
        Some(if held.iter().all(|(_, it)| it == first) {
            observed
        } else {
            observed.drift("the role has fewer on some of them")
        })
    }

    /// Leaves the role with exactly `wanted`.
    fn set(&self, wanted: &BTreeSet<Privilege>) -> Result<()> {
        let (objects, mut statements) = (objects(&self.database)?, Vec::new());
        let held = self.held(&objects);
        if held.is_empty() && !self.is_for_all() && !wanted.is_empty() {
            return Err(Error::invalid("there is no such object in its database"));
        }
        for (row, held) in held.iter().filter(|(_, held)| held != wanted) {
            let names = row
                .schema
                .iter()
                .chain(&row.name)
                .chain(Some(&self.database).filter(|_| row.schema.is_none()));
            let names = names.map(|it| sql::identifier(it)).collect::<Result<Vec<_>>>()?.join(".");
            statements.extend(privileges::statements(
                &format!("{:?} {names}", row.on),
                &self.role,
                wanted,
                held,
            )?);
        }
        server().database(&self.database).execute(statements)
    }
}

impl Kind for Grant {
    const FACTS: Facts = catalog::facts("PostgresGrant", "postgresgrants");

    fn desired(document: Document<Self>) -> Result<Wanted<Self>> {
        let Self { database, role, on, schema, name, privileges } = &document.spec;
        let (word, possible): (_, &[_]) = match on {
            Object::Database => {
                ("database", &[Privilege::Connect, Privilege::Create, Privilege::Temporary])
            }
            Object::Schema => ("schema", &[Privilege::Usage, Privilege::Create]),
            Object::Table => ("table", ON_TABLES),
            Object::AllTables => ("allTables", ON_TABLES),
            Object::Sequence => ("sequence", ON_SEQUENCES),
            Object::AllSequences => ("allSequences", ON_SEQUENCES),
        };
        for (field, value, is_needed) in [
            ("schema", schema, *on != Object::Database),
            ("name", name, matches!(on, Object::Table | Object::Sequence)),
        ] {
            if value.is_some() != is_needed {
                return Err(Error::invalid(format!(
                    "`on: {word}` {} `{field}`",
                    if is_needed { "needs a" } else { "takes no" }
                ))
                .field("on"));
            }
        }
        privileges::check(privileges, possible)?;
        let names = [
            ("database", Some(&**database)),
            ("role", Some(role)),
            ("on", Some(word)),
            ("schema", schema.as_deref()),
            ("name", name.as_deref()),
        ];
        let needs: [(_, &[&str]); 3] = [
            ("PostgresDatabase", &[database]),
            ("PostgresRole", &[role]),
            ("PostgresSchema", &[database, schema.as_deref().unwrap_or_default()]),
        ];
        catalog::wanted(&document, &names, &needs)
    }

    fn actual(target: &Target<Self>) -> Result<Option<Observed<Self>>> {
        catalog::only(target)
    }

    fn actual_batch(targets: &[Target<Self>]) -> Vec<Result<Option<Observed<Self>>>> {
        catalog::look_up(targets, |it| &it.database, objects, Self::find)
    }

    /// A login that may not grant gets only a warning, so the result is read back.
    fn converge(change: &Change<Self>) -> Result<Observed<Self>> {
        let spec = change.spec();
        spec.set(&spec.privileges)?;
        let objects = objects(&spec.database)?;
        match Self::find(&change.target, &objects) {
            Some(found) => Ok(found),
            None if spec.held(&objects).is_empty() => Ok(change.applied()),
            None => Err(Error::failed(
                "PostgreSQL granted nothing: the endpoint's role does not own the object",
            )),
        }
    }

    fn remove(target: &Target<Self>) -> Result<()> {
        Self::actual(target)?.map_or(Ok(()), |_| target.spec.set(&BTreeSet::new()))
    }
}

impl Discover for Grant {
    const NAMED_BY: &[&str] = &["database", "schema", "name", "role"];

    /// Less what owners, the server's own roles and `public` have.
    fn list() -> Result<Vec<Observed<Self>>> {
        catalog::in_each_database(|database| {
            let mut found = Vec::new();
            for Row { on, schema, name, owner, acl, .. } in objects(database)?
                .into_values()
                .flat_map(BTreeMap::into_values)
                .filter(|it| it.is_users)
            {
                for (role, privileges) in acl.into_iter().filter(|(role, _)| {
                    *role != owner && role != "public" && !role.starts_with("pg_")
                }) {
                    found.push(Observed::new(Self {
                        database: database.into(),
                        role,
                        on,
                        schema: schema.clone(),
                        name: name.clone(),
                        privileges,
                    }));
                }
            }
            Ok(found)
        })
    }
}
