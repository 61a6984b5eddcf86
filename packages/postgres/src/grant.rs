//! PostgresGrant.
//!
//! A grant on all tables overlaps one on a table, and the server keeps only their sum. So each grant
//! is recorded in the state, and none revokes what another gives.

use std::collections::{BTreeMap, BTreeSet};

use delonix_sdk::prelude::*;

use crate::catalog::{self, IS_USERS_SCHEMA, server};
use crate::omissions;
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
    /// Any other is revoked, unless another grant of the stack gives it or the role owns the object.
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

/// One database as it is now.
struct Snapshot {
    objects: Objects,
    roles: BTreeSet<String>,
    /// What the keys of this server's records start with.
    server: String,
    /// What each grant of the stack gives, by its key.
    recorded: BTreeMap<String, BTreeSet<Privilege>>,
}

impl Snapshot {
    fn read(database: &str) -> Result<Self> {
        let roles: Vec<Value> = server().query("SELECT rolname FROM pg_roles", &[])?;
        let roles = roles.iter().filter_map(|it| it["rolname"].as_str()).chain(["public"]);
        let server = server_id()?;
        let mut recorded = BTreeMap::new();
        for (key, privileges) in records::list(&format!("{server}/{}/", http::segment(database)))? {
            recorded.insert(key, serde_json::from_str(&privileges)?);
        }
        Ok(Self {
            objects: objects(database)?,
            roles: roles.map(String::from).collect(),
            server,
            recorded,
        })
    }
}

/// Tells the servers of one stack apart. It is empty where the login may not ask.
fn server_id() -> Result<String> {
    let may_ask = "SELECT WHERE has_function_privilege('pg_control_system()', 'EXECUTE')";
    if server().query::<Value>(may_ask, &[])?.is_empty() {
        return Ok(String::new());
    }
    let rows: Vec<Value> =
        server().query("SELECT system_identifier::text AS id FROM pg_control_system()", &[])?;
    Ok(rows.iter().filter_map(|it| it["id"].as_str()).collect())
}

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

    /// The key of its record.
    fn key(&self, server: &str) -> String {
        let on = format!("{:?}", self.on);
        let names =
            [&self.database, &self.role, &on].into_iter().chain(&self.schema).chain(&self.name);
        format!("{server}/{}", Vec::from_iter(names.map(|it| http::segment(it))).join("/"))
    }

    /// What the role has on an object for another reason: it is the owner, or another grant gives it.
    fn given_otherwise(&self, row: &Row, snapshot: &Snapshot) -> BTreeSet<Privilege> {
        if row.owner == self.role {
            return row.acl.get(&self.role).cloned().unwrap_or_default();
        }
        let (on, name) = match self.on {
            Object::Database | Object::Schema => return BTreeSet::new(),
            Object::Table => (Object::AllTables, None),
            Object::Sequence => (Object::AllSequences, None),
            Object::AllTables | Object::AllSequences => (row.on, row.name.clone()),
        };
        let other = Self { on, name, ..self.clone() };
        snapshot.recorded.get(&other.key(&snapshot.server)).cloned().unwrap_or_default()
    }

    /// Fails if the role, or what the grant is on, does not exist.
    fn check_names(&self, snapshot: &Snapshot) -> Result<()> {
        let Self { database, role, .. } = self;
        if !snapshot.roles.contains(role) {
            return Err(Error::invalid(format!("there is no role `{role}`")).field("role"));
        }
        if let Some(schema) = &self.schema
            && !snapshot.objects.contains_key(&(Object::Schema, self.schema.clone()))
        {
            let problem = format!("the database `{database}` has no schema `{schema}`");
            return Err(Error::invalid(problem).field("schema"));
        }
        if !self.is_for_all() && self.held(&snapshot.objects).is_empty() {
            return Err(Error::invalid("there is no such object in its database"));
        }
        Ok(())
    }

    fn find(target: &Target<Self>, snapshot: &Snapshot) -> Option<Observed<Self>> {
        let spec = &target.spec;
        spec.check_names(snapshot).ok()?;
        let stays = target.is_declared() && target.successor.is_none();
        let recorded = snapshot.recorded.get(&spec.key(&snapshot.server));
        let mut own = recorded.cloned().unwrap_or_default();
        if stays {
            own.extend(&spec.privileges);
        }
        let mut shares = Vec::new();
        for (row, held) in spec.held(&snapshot.objects) {
            shares.push(&held - &(&spec.given_otherwise(row, snapshot) - &own));
        }
        let is_ours = stays && target.applied.is_some();
        let Some(first) = shares.first() else {
            // Nothing can show a grant on all of no tables.
            return is_ours.then(|| Observed::new(spec.clone()));
        };
        let any = BTreeSet::from_iter(shares.iter().flatten().copied());
        let observed =
            (!any.is_empty()).then(|| Observed::new(Self { privileges: any, ..spec.clone() }))?;
        Some(if shares.iter().any(|it| it != first) {
            observed.drift("the role has fewer on some of them")
        } else if is_ours && recorded != Some(&spec.privileges) {
            observed.drift("the state does not yet say what it gives on this server")
        } else {
            observed
        })
    }

    /// Leaves the role with `wanted`, and with what it has for another reason.
    fn set(&self, wanted: &BTreeSet<Privilege>) -> Result<()> {
        let (snapshot, mut statements) = (Snapshot::read(&self.database)?, Vec::new());
        for (row, held) in self.held(&snapshot.objects) {
            let left = wanted | &(&held & &self.given_otherwise(row, &snapshot));
            if left == held {
                continue;
            }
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
                &(&held - &left),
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
        catalog::look_up(targets, |it| &it.database, Snapshot::read, Self::find)
    }

    /// A login that may not grant gets only a warning, so the result is read back.
    fn converge(change: &Change<Self>) -> Result<Observed<Self>> {
        let spec = change.spec();
        let before = Snapshot::read(&spec.database)?;
        spec.check_names(&before)?;
        // First, so that an overlapping grant that changes at the same time sees it.
        records::put(&spec.key(&before.server), &serde_json::to_string(&spec.privileges)?)?;
        spec.set(&spec.privileges)?;
        let after = Snapshot::read(&spec.database)?;
        match Self::find(&change.target, &after) {
            Some(found) => Ok(found),
            None if spec.held(&after.objects).is_empty() => Ok(change.applied()),
            None => Err(Error::failed(
                "PostgreSQL granted nothing: the endpoint's role does not own the object",
            )),
        }
    }

    fn remove(target: &Target<Self>) -> Result<()> {
        records::remove(&target.spec.key(&server_id()?))?;
        Self::actual(target)?.map_or(Ok(()), |_| target.spec.set(&BTreeSet::new()))
    }
}

impl Discover for Grant {
    const NAMED_BY: &[&str] = &["database", "schema", "name", "role"];

    /// Less what owners, the server's own roles and `public` have, and what a grant of the stack
    /// on all of a schema gives.
    fn list() -> Result<Vec<Observed<Self>>> {
        catalog::in_each_database(|database| {
            let mut found = Vec::new();
            omissions::warn_of_grants(database)?;
            let snapshot = Snapshot::read(database)?;
            for row in snapshot.objects.values().flat_map(BTreeMap::values).filter(|it| it.is_users)
            {
                for (role, privileges) in &row.acl {
                    let grant = Self {
                        database: database.into(),
                        role: role.clone(),
                        on: row.on,
                        schema: row.schema.clone(),
                        name: row.name.clone(),
                        privileges: privileges.clone(),
                    };
                    let is_builtin = role == "public" || role.starts_with("pg_");
                    if !is_builtin && !privileges.is_subset(&grant.given_otherwise(row, &snapshot))
                    {
                        found.push(Observed::new(grant));
                    }
                }
            }
            Ok(found)
        })
    }
}
