//! Privileges, and the statements that lead from one set of them to another.

use std::collections::{BTreeMap, BTreeSet};

use delonix_sdk::prelude::*;

/// By role. `public` stands for all.
pub type Acl = BTreeMap<String, BTreeSet<Privilege>>;

pub const ON_TABLES: &[Privilege] = {
    use Privilege::*;
    &[Select, Insert, Update, Delete, Truncate, References, Trigger, Maintain]
};
pub const ON_SEQUENCES: &[Privilege] = &[Privilege::Usage, Privilege::Select, Privilege::Update];

#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema,
)]
#[serde(rename_all = "UPPERCASE")]
pub enum Privilege {
    Connect,
    Create,
    Delete,
    Execute,
    Insert,
    Maintain,
    References,
    Select,
    Temporary,
    Trigger,
    Truncate,
    Update,
    Usage,
}

/// SQL for an [`Acl`], from SQL for an `aclitem[]`.
pub fn acl_of(items: &str) -> String {
    format!(
        "(SELECT COALESCE(json_object_agg(role, held), '{{}}') FROM (
            SELECT CASE grantee WHEN 0 THEN 'public' ELSE pg_get_userbyid(grantee) END AS role, array_agg(DISTINCT privilege_type) AS held
            FROM aclexplode({items}) GROUP BY grantee
        ) AS each_role)"
    )
}

pub fn check(wanted: &BTreeSet<Privilege>, possible: &[Privilege]) -> Result<()> {
    match wanted.iter().all(|it| possible.contains(it)) {
        true => Ok(()),
        false => Err(Error::invalid(format!("there, the privileges are {}", words(possible)))
            .field("privileges")),
    }
}

fn words<'a>(privileges: impl IntoIterator<Item = &'a Privilege>) -> String {
    Vec::from_iter(privileges.into_iter().map(|it| format!("{it:?}").to_uppercase())).join(", ")
}

/// The statements that grant `wanted`, and revoke the rest of `held`. Nothing that stays is
/// revoked, since others' grants may rest on it.
pub fn statements(
    on: &str,
    role: &str,
    wanted: &BTreeSet<Privilege>,
    held: &BTreeSet<Privilege>,
) -> Result<Vec<String>> {
    let role = if role == "public" { "PUBLIC".into() } else { sql::identifier(role)? };
    let (granted, revoked) = (words(wanted), words(held.difference(wanted)));
    let grant = (!granted.is_empty()).then(|| format!("GRANT {granted} ON {on} TO {role}"));
    Ok(grant
        .into_iter()
        .chain((!revoked.is_empty()).then(|| format!("REVOKE {revoked} ON {on} FROM {role}")))
        .collect())
}
