//! PostgresRole.

use std::collections::{BTreeMap, BTreeSet};

use delonix_sdk::prelude::*;

use crate::catalog::{self, IS_USERS_ROLE, server};
use crate::{omissions, password};

/// What a role gets by having made another is not among its memberships.
const QUERY: &str = r#"SELECT rolname AS name, rolcanlogin AS login, rolsuper AS superuser, rolcreatedb AS "createDatabase",
        rolcreaterole AS "createRole", rolinherit AS inherit, rolreplication AS replication,
        rolbypassrls AS "bypassRowSecurity", rolconnlimit AS "connectionLimit", COALESCE(m.roles, '{}') AS "memberOf"
    FROM pg_roles r LEFT JOIN (
        SELECT member, array_agg(DISTINCT pg_get_userbyid(roleid)) AS roles FROM pg_auth_members a
        WHERE grantor <> member AND NOT (admin_option AND to_jsonb(a) @> '{"inherit_option": false, "set_option": false}')
        GROUP BY member
    ) m ON m.member = r.oid"#;
/// From version 16 on, only this lets a login that is no superuser give the new role a database.
const SELF_GRANT: &str = "SELECT set_config(name, 'set, inherit', true) FROM pg_settings WHERE name = 'createrole_self_grant'";

/// A role of a PostgreSQL server: a user, or a group of them.
#[derive(Clone, Serialize, Deserialize, JsonSchema, Spec)]
#[serde(rename_all = "camelCase")]
#[schemars(extend("examples" = [
    { "name": "first", "login": true, "password": "first-Secret-1", "connectionLimit": 5, "memberOf": ["pg_monitor"] },
    { "name": "Second \"one\"", "createDatabase": true, "password": "it's \\ second", "memberOf": ["pg_read_all_data"] },
]))]
pub struct Role {
    name: String,
    /// Whether it may sign in.
    #[serde(default)]
    #[spec(hot)]
    login: bool,
    #[spec(hot, sensitive, write_only)]
    password: Option<String>,
    #[serde(default)]
    #[spec(hot)]
    superuser: bool,
    #[serde(default)]
    #[spec(hot)]
    create_database: bool,
    #[serde(default)]
    #[spec(hot)]
    create_role: bool,
    /// Whether it has the rights of the roles that it joins.
    #[serde(default = "yes")]
    #[spec(hot)]
    inherit: bool,
    #[serde(default)]
    #[spec(hot)]
    replication: bool,
    #[serde(default)]
    #[spec(hot)]
    bypass_row_security: bool,
    /// -1 is no limit.
    #[serde(default = "no_limit")]
    #[schemars(range(min = -1))]
    #[spec(hot)]
    connection_limit: i32,
    /// The roles that it is a member of. Other memberships are revoked.
    #[serde(default)]
    #[spec(hot, set, refers_to = "PostgresRole.name")]
    member_of: BTreeSet<String>,
}

fn yes() -> bool {
    true
}

pub fn no_limit() -> i32 {
    -1
}

impl Role {
    fn all(condition: &str) -> Result<BTreeMap<String, Self>> {
        catalog::rows(&server(), &format!("{QUERY} WHERE {condition}"), |it: &Self| it.name.clone())
    }

    fn observed(self) -> Observed<Self> {
        let name = self.name.clone();
        Observed::new(self).output("name", name)
    }

    /// Only a superuser may so much as name some attributes, so an update names those that change.
    fn options(&self, change: &Change<Self>) -> Result<String> {
        let flags = [
            ("login", "LOGIN", self.login),
            ("superuser", "SUPERUSER", self.superuser),
            ("createDatabase", "CREATEDB", self.create_database),
            ("createRole", "CREATEROLE", self.create_role),
            ("inherit", "INHERIT", self.inherit),
            ("replication", "REPLICATION", self.replication),
            ("bypassRowSecurity", "BYPASSRLS", self.bypass_row_security),
        ];
        let flag = |(_, word, is_set): (&str, &str, bool)| {
            format!(" {}{word}", if is_set { "" } else { "NO" })
        };
        let mut options =
            String::from_iter(flags.into_iter().filter(|it| change.changed(it.0)).map(flag));
        if change.changed("connectionLimit") {
            options += &format!(" CONNECTION LIMIT {}", self.connection_limit);
        }
        // No look can tell whether an interrupted change has set it.
        if change.changed("password") || change.target.interrupted && self.password.is_some() {
            let verifier = match &self.password {
                Some(text) => sql::literal(&password::verifier(text)?)?,
                None => "NULL".into(),
            };
            options += &format!(" PASSWORD {verifier}");
        }
        Ok(options)
    }
}

impl Kind for Role {
    const FACTS: Facts =
        catalog::facts("PostgresRole", "postgresroles").outputs(&[("name", "Its name.")]);

    fn desired(document: Document<Self>) -> Result<Wanted<Self>> {
        let Self { name, member_of, .. } = &document.spec;
        let groups = Vec::from_iter(member_of.iter().map(|it| [it.as_str()]));
        let needs = Vec::from_iter(groups.iter().map(|it| ("PostgresRole", &it[..])));
        let wanted = catalog::wanted(&document, &[("name", Some(name))], &needs)?;
        Ok(if document.is_known("name") { wanted.output("name", name.clone()) } else { wanted })
    }

    fn actual(target: &Target<Self>) -> Result<Option<Observed<Self>>> {
        catalog::only(target)
    }

    fn actual_batch(targets: &[Target<Self>]) -> Vec<Result<Option<Observed<Self>>>> {
        let names = json!(Vec::from_iter(targets.iter().map(|it| &it.spec.name))).to_string();
        let all = sql::literal(&names).and_then(|names| {
            Self::all(&format!(
                "rolname IN (SELECT jsonb_array_elements_text({names}::jsonb)::name)"
            ))
        });
        let find = |it: &Target<Self>| {
            Ok(all.as_ref().map_err(Error::clone)?.get(&it.spec.name).cloned().map(Self::observed))
        };
        targets.iter().map(find).collect()
    }

    fn converge(change: &Change<Self>) -> Result<Observed<Self>> {
        let (spec, name) = (change.spec(), sql::identifier(&change.spec().name)?);
        let mut statements = match (change.action, spec.options(change)?) {
            (Action::Create, options) => {
                vec![SELF_GRANT.into(), format!("CREATE ROLE {name}{options}")]
            }
            (_, options) => {
                Vec::from_iter((!options.is_empty()).then(|| format!("ALTER ROLE {name}{options}")))
            }
        };
        let held = change.current.as_ref().and_then(|it| it.get("memberOf")).cloned();
        let held: BTreeSet<String> =
            held.map(serde_json::from_value).transpose()?.unwrap_or_default();
        for group in spec.member_of.difference(&held) {
            statements.push(format!("GRANT {} TO {name}", sql::identifier(group)?));
        }
        for group in held.difference(&spec.member_of) {
            statements.push(format!("REVOKE {} FROM {name}", sql::identifier(group)?));
        }
        server().execute(statements)?;
        // A membership that another role granted outlasts our REVOKE, with only a warning.
        match held.is_subset(&spec.member_of) {
            true => Ok(change.applied().output("name", spec.name.clone())),
            false => catalog::read_back(change),
        }
    }

    fn remove(target: &Target<Self>) -> Result<()> {
        server().execute([format!("DROP ROLE IF EXISTS {}", sql::identifier(&target.spec.name)?)])
    }
}

impl Discover for Role {
    const NAMED_BY: &[&str] = &["name"];

    fn list() -> Result<Vec<Observed<Self>>> {
        omissions::warn_of_roles()?;
        Ok(Self::all(IS_USERS_ROLE)?.into_values().map(Self::observed).collect())
    }
}
