//! What a server has that no Kind can say. `discover` warns of each sort, and names the first few.

use delonix_sdk::prelude::*;
use delonix_sdk::sql::SqlConnection;

use crate::catalog::{IS_USERS_ROLE, IS_USERS_SCHEMA, server};

const MOST_NAMED: usize = 5;

#[derive(Deserialize)]
struct Row {
    sort: String,
    names: Vec<String>,
}

/// `query` gives rows of a sort and a name.
fn warn(connection: &SqlConnection, place: &str, query: &str) -> Result<()> {
    let query = format!(
        "SELECT sort, array_agg(DISTINCT name::text) AS names FROM ({query}) AS omitted (sort, name) GROUP BY sort ORDER BY sort"
    );
    for Row { sort, mut names } in connection.query(&query, &[])? {
        if names.len() > MOST_NAMED {
            let rest = names.split_off(MOST_NAMED);
            names.push(format!("and {} more", rest.len()));
        }
        context::warn(format!("discover leaves out {sort}{place}: {}", names.join(", ")));
    }
    Ok(())
}

pub fn warn_of_roles() -> Result<()> {
    let query = format!(
        r#"SELECT 'VALID UNTIL', rolname FROM pg_roles r WHERE {IS_USERS_ROLE} AND rolvaliduntil < 'infinity'
        UNION ALL SELECT 'ALTER ROLE SET', rolname FROM pg_db_role_setting JOIN pg_roles r ON r.oid = setrole WHERE {IS_USERS_ROLE}
        UNION ALL SELECT 'ALTER ROLE SET', 'ALL' FROM pg_db_role_setting WHERE setrole = 0 AND setdatabase = 0
        UNION ALL SELECT 'WITH ADMIN OPTION', rolname FROM pg_auth_members a JOIN pg_roles r ON r.oid = member
            WHERE {IS_USERS_ROLE} AND admin_option AND NOT to_jsonb(a) @> '{{"inherit_option": false, "set_option": false}}'"#
    );
    warn(&server(), "", &query)
}

pub fn warn_of_databases() -> Result<()> {
    let query = "SELECT 'ALTER DATABASE SET', datname FROM pg_db_role_setting JOIN pg_database d ON d.oid = setdatabase WHERE setrole = 0";
    warn(&server(), "", query)
}

/// Privileges are compared with those that an object began with.
pub fn warn_of_grants(database: &str) -> Result<()> {
    let query = format!(
        r#"WITH objects (catalog, id, name, sort, owner, acl) AS (
            SELECT tableoid, oid, 'the database', 'd', datdba, datacl FROM pg_database WHERE datname = current_database()
            UNION ALL SELECT tableoid, oid, 'schema ' || nspname, 'n', nspowner, nspacl FROM pg_namespace n WHERE {IS_USERS_SCHEMA}
            UNION ALL SELECT c.tableoid, c.oid, nspname || '.' || relname, CASE relkind WHEN 'S' THEN 's' ELSE 'r' END, relowner, relacl
                FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace WHERE {IS_USERS_SCHEMA}
            UNION ALL SELECT p.tableoid, p.oid, nspname || '.' || proname || '()', 'f', proowner, proacl
                FROM pg_proc p JOIN pg_namespace n ON n.oid = pronamespace WHERE {IS_USERS_SCHEMA}
            UNION ALL SELECT t.tableoid, t.oid, 'type ' || nspname || '.' || typname, 'T', typowner, typacl
                FROM pg_type t JOIN pg_namespace n ON n.oid = typnamespace WHERE {IS_USERS_SCHEMA}
        ), changed AS (
            SELECT name, sort, acl, COALESCE(initprivs, acldefault(sort::"char", owner)) AS initial, owner FROM objects
            LEFT JOIN pg_init_privs ON (classoid, objoid, objsubid) = (catalog, id, 0) WHERE acl IS NOT NULL
        ), added AS (
            SELECT name, sort, owner, a.* FROM changed, aclexplode(acl) a WHERE grantee <> owner AND NOT EXISTS (
                SELECT FROM aclexplode(initial) b WHERE (b.grantee, b.privilege_type, b.is_grantable) = (a.grantee, a.privilege_type, a.is_grantable))
        )
        SELECT 'REVOKE from PUBLIC', name FROM changed, aclexplode(initial) a WHERE grantee = 0 AND NOT EXISTS (
            SELECT FROM aclexplode(acl) b WHERE (b.grantee, b.privilege_type) = (0, a.privilege_type))
        UNION ALL SELECT 'WITH GRANT OPTION', name FROM added WHERE is_grantable
        UNION ALL SELECT 'grants on functions and types', name FROM added WHERE sort IN ('f', 'T')
        UNION ALL SELECT 'grants to PUBLIC and to the server''s own roles', name FROM added
            WHERE grantee = 0 OR pg_get_userbyid(grantee) ~ '^pg_'
        UNION ALL SELECT 'grants on columns', nspname || '.' || relname || '.' || attname
            FROM pg_attribute JOIN pg_class c ON c.oid = attrelid JOIN pg_namespace n ON n.oid = relnamespace
            WHERE {IS_USERS_SCHEMA} AND cardinality(attacl) > 0 AND NOT attisdropped"#
    );
    warn(&server().database(database), &format!(" in the database `{database}`"), &query)
}

pub fn warn_of_default_privileges(database: &str) -> Result<()> {
    let query = "SELECT 'default privileges on types or for all schemas', pg_get_userbyid(defaclrole) FROM pg_default_acl
            WHERE defaclnamespace = 0 OR defaclobjtype NOT IN ('r', 'S', 'f')
        UNION ALL SELECT 'WITH GRANT OPTION of default privileges', pg_get_userbyid(defaclrole)
            FROM pg_default_acl, aclexplode(defaclacl) WHERE is_grantable";
    warn(&server().database(database), &format!(" in the database `{database}`"), query)
}
