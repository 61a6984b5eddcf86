//! What all the Kinds do alike: one query for each database answers for all their resources.

use std::collections::BTreeMap;

use delonix_sdk::prelude::*;
use delonix_sdk::sql::SqlConnection;
use serde::de::DeserializeOwned;

const ENDPOINT: &str = "postgres";
/// A condition on `n.nspname`.
pub const IS_USERS_SCHEMA: &str = "n.nspname !~ '^pg_' AND n.nspname <> 'information_schema'";
/// A condition on the role `r`: it is neither the server's own, nor the one that we sign in as.
pub const IS_USERS_ROLE: &str = "r.oid >= 16384 AND r.rolname <> session_user";

pub const fn facts(kind: &'static str, plural: &'static str) -> Facts {
    Facts::primary(kind, plural, "plugins.delonix.io/v1alpha1").endpoints(&[ENDPOINT])
}

pub fn server() -> SqlConnection {
    sql::on(ENDPOINT)
}

/// A resource whose id is these names, each with its field. It comes after what it names.
pub fn wanted<S: Kind>(
    document: &Document<S>,
    names: &[(&str, Option<&str>)],
    needs: &[(&str, &[&str])],
) -> Result<Wanted<S>> {
    sql::check(ENDPOINT)?;
    let needs = needs.iter().filter(|(_, names)| !names.is_empty());
    let wanted = Wanted::new(&document.spec)
        .after(needs.map(|(kind, names)| Dependency::Claimant(id(kind, names))));
    if names.iter().any(|(field, _)| !document.is_known(field)) {
        return Ok(wanted);
    }
    for (field, name) in names {
        name.map(sql::identifier).transpose().map_err(|error| error.field(*field))?;
    }
    Ok(wanted.id(id(S::FACTS.name(), &Vec::from_iter(names.iter().filter_map(|(_, name)| *name)))))
}

/// A name may hold any character, so each is encoded.
fn id(kind: &str, names: &[&str]) -> String {
    format!(
        "{}:{}",
        kind.to_lowercase(),
        Vec::from_iter(names.iter().map(|it| http::segment(it))).join("/")
    )
}

/// The rows of a query, by their keys.
pub fn rows<K: Ord, R: DeserializeOwned>(
    connection: &SqlConnection,
    query: &str,
    key: impl Fn(&R) -> K,
) -> Result<BTreeMap<K, R>> {
    Ok(connection.query(query, &[])?.into_iter().map(|row| (key(&row), row)).collect())
}

#[derive(Deserialize)]
struct Access {
    name: String,
    is_template: bool,
    is_open: bool,
}

/// Each database, and whether this login can look into it.
fn databases() -> Result<BTreeMap<String, Access>> {
    let query = "SELECT datname AS name, datistemplate AS is_template,
        datallowconn AND has_database_privilege(oid, 'CONNECT') AS is_open FROM pg_database";
    rows(&server(), query, |it: &Access| it.name.clone())
}

/// Whether something that is being removed may be left to the deletion of its database.
fn goes_with_database<S>(target: &Target<S>) -> bool {
    let mut databases = target.inputs.iter().filter(|it| it.key.kind == "PostgresDatabase");
    let is_for_good = !target.is_declared() && target.successor.is_none();
    is_for_good && databases.any(|it| it.will_be_removed)
}

/// Drops something from a database, unless that is gone. What the server refuses to drop is left
/// to a database that is about to go.
pub fn remove_from<S>(target: &Target<S>, database: &str, statement: String) -> Result<()> {
    if !databases()?.contains_key(database) {
        return Ok(());
    }
    let dropped = server().database(database).execute([statement]);
    if dropped.is_err() && goes_with_database(target) {
        context::warn(format!(
            "`{}` cannot be dropped by itself, so it stays until the database `{database}` is deleted",
            target.key.name
        ));
        return Ok(());
    }
    dropped
}

/// Whether the host, which waits after [`remove_from`] until it is gone, is to wait no longer.
pub fn is_left_to_database<S>(target: &Target<S>) -> bool {
    target.interrupted && goes_with_database(target)
}

/// `read` is called once for each database that a target is in. In one that is gone, nothing is.
pub fn look_up<S, T>(
    targets: &[Target<S>],
    database: impl Fn(&S) -> &str,
    read: impl Fn(&str) -> Result<T>,
    find: impl Fn(&Target<S>, &T) -> Option<Observed<S>>,
) -> Vec<Result<Option<Observed<S>>>> {
    let (existing, mut known) = (databases(), BTreeMap::new());
    let mut answer = |target: &Target<S>| {
        let name = database(&target.spec);
        if !existing.as_ref().map_err(Error::clone)?.contains_key(name) {
            return Ok(None);
        }
        let read: &Result<T> = known.entry(name.to_owned()).or_insert_with(|| read(name));
        Ok(find(target, read.as_ref().map_err(Error::clone)?))
    };
    targets.iter().map(&mut answer).collect()
}

/// What `list` gives for each database that is open to this login. It warns of the others.
pub fn in_each_database<T>(list: impl Fn(&str) -> Result<Vec<T>>) -> Result<Vec<T>> {
    let mut found = Vec::new();
    for Access { name, is_open, .. } in databases()?.into_values().filter(|it| !it.is_template) {
        if is_open {
            found.extend(list(&name)?);
        } else {
            context::warn(format!(
                "discover leaves out what is in the database `{name}`: the endpoint's role may not connect to it"
            ));
        }
    }
    Ok(found)
}

/// For a Kind whose `actual_batch` does the work.
pub fn only<S: Kind>(target: &Target<S>) -> Result<Option<Observed<S>>> {
    S::actual_batch(std::slice::from_ref(target))
        .pop()
        .unwrap_or_else(|| Err(Error::failed("no answer came")))
}

/// For `converge`: the resource as the server now has it.
pub fn read_back<S: Kind>(change: &Change<S>) -> Result<Observed<S>> {
    S::actual(&change.target)?.ok_or_else(|| Error::failed("it is gone"))
}

/// The role to own something. With none it is the login.
pub fn owner(name: Option<&str>) -> Result<String> {
    name.map_or(Ok("CURRENT_USER".into()), sql::identifier)
}
