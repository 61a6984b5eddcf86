//! The `sql` capability and the package `postgres`, against a real server.

use crate::support::guests::variant;
use crate::support::postgres::{PASSWORD, Postgres};
use crate::support::{Project, document, eventually};

fn connect(project: &Project, server: &Postgres, user: &str, more: &str) {
    let (url, password) = (format!("postgres://127.0.0.1:{}/postgres", server.port), PASSWORD);
    let auth = format!("auth: {{ basic: {{ username: {user}, password: '{password}' }} }}");
    let grant = if project.has("kinds/postgres") {
        "postgres: { sql: { postgres: db } }"
    } else {
        "Querier: { sql: [db] }"
    };
    project.configure(format!(
        "endpoints: {{ db: {{ url: '{url}', {auth}, {more} }} }}\ngrants: {{ {grant} }}"
    ));
}

fn declared(kind: &str, name: &str, spec: &str) -> String {
    document(&format!("Postgres{kind}"), name, spec)
        .replace("example.org/v1", "plugins.delonix.io/v1alpha1")
}

#[test]
fn a_plan_cannot_write_and_a_superuser_must_be_named() {
    let (server, project) = (Postgres::start(), Project::new());
    server.sql(&format!(
        "CREATE ROLE ann LOGIN PASSWORD '{PASSWORD}'; CREATE ROLE deputy LOGIN PASSWORD '{PASSWORD}' IN ROLE keeper; \
         CREATE TABLE t AS SELECT 1 AS n; CREATE SEQUENCE s; GRANT ALL ON t, s TO ann; GRANT ALL ON SCHEMA public TO ann; \
         CREATE FUNCTION wipe() RETURNS int LANGUAGE sql AS 'DELETE FROM t; SELECT 1'"
    ));
    project.write("kinds/querier.wasm", variant("remote", "querier"));
    let plan = |statements: &[&str]| {
        project.declare(&[document("Querier", "q", &format!("statements: {statements:?}"))]);
        project.run("plan").exits(1).never_says(PASSWORD).says("tried `sql.execute`")
    };
    connect(&project, &server, "ann", "");
    plan(&["SELECT n, $1 AS text FROM t"]).says(r#"gave [{"n":1,"text":"'; --"}]"#);
    let writes = [
        "DELETE FROM t",
        "SELECT 1; DELETE FROM t",
        "COMMIT; DELETE FROM t",
        "SELECT 1) x; COMMIT; DELETE FROM t; SELECT * FROM (SELECT 1",
        "WITH gone AS (DELETE FROM t RETURNING n) SELECT * FROM gone",
        "SELECT wipe()",
        "SELECT nextval('s')",
        "SELECT * INTO copy FROM t",
        "SELECT set_config('transaction_read_only', 'off', false), wipe()",
        "SELECT set_config('default_transaction_read_only', 'off', false)",
        "SELECT wipe()",
        "SELECT lo_create(0)",
    ];
    writes.iter().for_each(|it| drop(plan(&[it, "SELECT wipe()"]).never_says("wipe() gave")));
    let left = "SELECT count(*), nextval('s'), to_regclass('copy'), (SELECT count(*) FROM pg_largeobject_metadata) FROM t";
    assert_eq!(server.sql(left), "1|1||0");

    for user in ["keeper", "deputy"] {
        connect(&project, &server, user, "");
        plan(&["SELECT 1 AS n"]).says("is a superuser").never_says("gave");
        connect(&project, &server, user, "superuser: true");
        plan(&["SELECT 1 AS n"]).says(r#"gave [{"n":1}]"#);
    }
}

#[test]
fn a_statement_that_times_out_is_cancelled_on_the_server() {
    let (server, project) = (Postgres::start(), Project::new());
    project.write("kinds/querier.wasm", variant("remote", "querier"));
    connect(&project, &server, "keeper", "superuser: true, timeout: 2s");
    project.declare(&[document("Querier", "q", "statements: ['SELECT 1 FROM pg_sleep(600)']")]);
    project.run("plan").exits(1).says("no answer within 2s");
    let sleeping = "SELECT count(*) FROM pg_stat_activity WHERE wait_event = 'PgSleep'";
    eventually("the statement to end", || server.sql(sleeping) == "0");
}

#[test]
fn a_login_that_is_no_superuser_manages_a_database_and_names_stay_text() {
    let (server, project) = (Postgres::start(), Project::new());
    server.sql(&format!("CREATE ROLE admin LOGIN CREATEROLE CREATEDB PASSWORD '{PASSWORD}'"));
    project.run("kind add postgres").exits(0);
    connect(&project, &server, "admin", "");
    let name = r#"o'neil"; DROP ROLE admin; --"#;
    let documents = |privileges: &str| {
        let (role, database) =
            ("'${ref.PostgresRole/app.name}'", "'${ref.PostgresDatabase/shop.name}'");
        [
            declared(
                "Role",
                "app",
                &format!(r"name: {name:?}, login: true, password: 'it''s \ a secret'"),
            ),
            declared("Role", "reader", "name: reader"),
            declared("Database", "shop", &format!("name: shop, owner: {role}")),
            declared(
                "Schema",
                "sales",
                &format!("database: {database}, name: sales, owner: {role}"),
            ),
            declared(
                "Grant",
                "read",
                &format!(
                    "database: shop, role: reader, on: schema, schema: sales, privileges: [{privileges}]"
                ),
            ),
        ]
    };
    project.converge_to(&documents("USAGE, CREATE")).never_says("a secret");
    assert_eq!(
        server.sql("SELECT pg_get_userbyid(datdba) FROM pg_database WHERE datname = 'shop'"),
        name
    );
    project.converge_to(&documents("USAGE")).changes(&["update read done"]);

    server.sql("ALTER ROLE reader LOGIN");
    project.converge("").changes(&["update reader done"]);
    project.run("destroy --yes").exits(0);
    assert_eq!(
        server.sql(
            "SELECT string_agg(rolname, ' ' ORDER BY rolname) FROM pg_roles WHERE oid >= 16384"
        ),
        "admin"
    );
}

#[test]
fn a_server_in_use_is_adopted_rearranged_and_destroyed_with_no_silent_loss() {
    let (server, project) = (Postgres::start(), Project::new());
    server.sql(
        "CREATE ROLE app; CREATE ROLE ro VALID UNTIL '2099-01-01'; ALTER ROLE ro SET search_path = s; \
         CREATE SCHEMA s; CREATE TABLE s.t (n int); CREATE TABLE s.u (n int); ALTER TABLE s.u OWNER TO app; \
         GRANT SELECT ON s.u TO ro WITH GRANT OPTION; GRANT UPDATE (n) ON s.u TO ro",
    );
    server.sql("CREATE DATABASE shop TEMPLATE postgres");
    server.sql("CREATE DATABASE closed ALLOW_CONNECTIONS false");
    server.sql("DROP TABLE s.u; REVOKE CONNECT ON DATABASE shop FROM PUBLIC");
    project.run("kind add postgres").exits(0);
    connect(&project, &server, "keeper", "superuser: true");
    project
        .run("discover postgres")
        .exits(0)
        .says("leaves out VALID UNTIL: ro")
        .says("leaves out ALTER ROLE SET: ro")
        .says("leaves out REVOKE from PUBLIC in the database `shop`")
        .says("leaves out WITH GRANT OPTION in the database `shop`: s.u")
        .says("leaves out grants on columns in the database `shop`: s.u.n")
        .says("leaves out what is in the database `closed`");

    // Grants that overlap add up, and an owner keeps all.
    let grant = |name: &str, rest: &str| {
        declared("Grant", name, &format!("database: postgres, role: ro, {rest}"))
    };
    let one = grant("one", "on: table, schema: s, name: t, privileges: [SELECT, INSERT]");
    let all = grant("all", "on: allTables, schema: s, privileges: [SELECT]");
    let may = "SELECT has_table_privilege('ro', 's.t', 'SELECT'), has_table_privilege('ro', 's.t', 'INSERT')";
    project.converge_to(std::slice::from_ref(&one));
    project.declare(std::slice::from_ref(&all));
    project.converge("--adopt --prune").changes(&["adopt all done", "delete one done"]);
    assert_eq!(server.sql(may), "t|f");
    project.declare(&[all, one]);
    project.converge("--adopt");
    server.sql("ALTER TABLE s.t OWNER TO ro");
    project.run("destroy --yes").exits(0);
    assert_eq!(server.sql(may), "t|t");

    project.declare(&[grant("typo", "on: allTables, schema: z, privileges: [SELECT]")]);
    project.run("apply").exits(1).says("has no schema `z`");
    project.run("destroy --yes").exits(0);

    // The server would hash a plain password with MD5.
    server.sql("ALTER ROLE keeper SET password_encryption = md5");
    let shop = |more: &str| {
        [
            declared("Role", "app", &format!("name: app, login: true, password: '{PASSWORD}'")),
            declared("Database", "shop", &format!("name: shop{more}")),
            declared("Schema", "s", "database: shop, name: s"),
        ]
    };
    project.declare(&shop(""));
    project.converge("--adopt");
    let hash = server.sql("SELECT rolpassword FROM pg_authid WHERE rolname = 'app'");
    assert!(hash.starts_with("SCRAM-SHA-256$"), "{hash}");
    project.converge_to(&shop(", encoding: UTF8, locale: C")).changes(&[]);
    project.declare(&shop(", encoding: LATIN1"));
    project.run("plan").says("--replace");

    // The schema holds a table, which the role owns.
    project.run("destroy --yes").exits(0);
    assert_eq!(server.sql("SELECT count(*) FROM pg_database WHERE datname = 'shop'"), "0");
}
