//! PostgresDatabase.

use std::collections::BTreeMap;

use delonix_sdk::prelude::*;

use crate::catalog::{self, server};
use crate::omissions;
use crate::role::no_limit;

const QUERY: &str = r#"SELECT d.datname AS name, pg_get_userbyid(d.datdba) AS owner, pg_encoding_to_char(d.encoding) AS encoding,
        d.datcollate AS locale, d.datconnlimit AS "connectionLimit", pg_get_userbyid(d.datdba) = session_user AS is_ours,
        d.encoding = t.encoding AND d.datcollate = t.datcollate AS is_usual, d.oid < 16384 OR d.datistemplate AS is_builtin
    FROM pg_database d LEFT JOIN pg_database t ON t.datname = 'template1'"#;

/// A database of a PostgreSQL server.
#[derive(Clone, Serialize, Deserialize, JsonSchema, Spec)]
#[serde(rename_all = "camelCase")]
#[schemars(extend("examples" = [
    { "name": "first", "owner": "one", "encoding": "UTF8", "locale": "C" },
    { "name": "Second one", "owner": "two", "encoding": "LATIN1", "locale": "C", "connectionLimit": 5 },
    { "name": "third", "encoding": "UTF8", "locale": "C.UTF-8" },
]))]
#[schemars(extend("x-delonix-needs" = [
    { "apiVersion": "plugins.delonix.io/v1alpha1", "kind": "PostgresRole", "metadata": { "name": "one" }, "spec": { "name": "one" } },
    { "apiVersion": "plugins.delonix.io/v1alpha1", "kind": "PostgresRole", "metadata": { "name": "two" }, "spec": { "name": "two" } },
]))]
pub struct Database {
    name: String,
    /// By default, the role that the endpoint signs in as.
    #[spec(hot, refers_to = "PostgresRole.name")]
    owner: Option<String>,
    /// As `\l` shows it, such as `UTF8`. By default, the server's.
    encoding: Option<String>,
    /// Such as `C.UTF-8`. By default, the server's.
    locale: Option<String>,
    /// -1 is no limit.
    #[serde(default = "no_limit")]
    #[schemars(range(min = -1))]
    #[spec(hot)]
    connection_limit: i32,
}

#[derive(Deserialize)]
struct Row {
    #[serde(flatten)]
    spec: Database,
    is_ours: bool,
    is_usual: Option<bool>,
    is_builtin: bool,
}

impl Row {
    fn all() -> Result<BTreeMap<String, Self>> {
        catalog::rows(&server(), QUERY, |it: &Self| it.spec.name.clone())
    }

    /// `asked` is the spec in `actual`. It has the last applied `encoding` and `locale`, and not the
    /// wanted ones, so both are always given. With none, as in `discover`, defaults are left out.
    fn observed(&self, asked: Option<&Database>) -> Observed<Database> {
        let mut spec = self.spec.clone();
        spec.owner.take_if(|_| self.is_ours && asked.is_none_or(|it| it.owner.is_none()));
        if asked.is_none() && self.is_usual == Some(true) {
            (spec.encoding, spec.locale) = (None, None);
        }
        Observed::new(spec)
            .output("name", self.spec.name.clone())
            .loss("all its tables will be deleted")
    }
}

impl Kind for Database {
    const FACTS: Facts =
        catalog::facts("PostgresDatabase", "postgresdatabases").outputs(&[("name", "Its name.")]);

    fn desired(mut document: Document<Self>) -> Result<Wanted<Self>> {
        if document.is_known("encoding") {
            document.spec.encoding =
                document.spec.encoding.map(|it| it.to_uppercase().replace("UTF-8", "UTF8"));
        }
        let Self { name, owner, .. } = &document.spec;
        let wanted = catalog::wanted(
            &document,
            &[("name", Some(name))],
            &[("PostgresRole", owner.as_deref().as_slice())],
        )?;
        // Any role may own something in it, and cannot be removed before it.
        let wanted = wanted.after_every("PostgresRole");
        Ok(if document.is_known("name") { wanted.output("name", name.clone()) } else { wanted })
    }

    fn actual(target: &Target<Self>) -> Result<Option<Observed<Self>>> {
        catalog::only(target)
    }

    fn actual_batch(targets: &[Target<Self>]) -> Vec<Result<Option<Observed<Self>>>> {
        let all = Row::all();
        let find = |it: &Target<Self>| {
            Ok(all
                .as_ref()
                .map_err(Error::clone)?
                .get(&it.spec.name)
                .map(|row| row.observed(Some(&it.spec))))
        };
        targets.iter().map(find).collect()
    }

    fn converge(change: &Change<Self>) -> Result<Observed<Self>> {
        let (spec, name) = (change.spec(), sql::identifier(&change.spec().name)?);
        let limit = format!("CONNECTION LIMIT {}", spec.connection_limit);
        if change.action == Action::Create {
            let option = |word: &str, value: &Option<String>, quote: fn(&str) -> Result<String>| {
                value
                    .as_deref()
                    .map_or(Ok(String::new()), |it| quote(it).map(|it| format!(" {word} {it}")))
            };
            let text = option("ENCODING", &spec.encoding, sql::literal)?
                + &option("LOCALE", &spec.locale, sql::literal)?;
            // Only template0 holds no text that another encoding or order could spoil.
            let template = if text.is_empty() { "" } else { " TEMPLATE template0" };
            server().execute([format!(
                "CREATE DATABASE {name} {limit}{}{text}{template}",
                option("OWNER", &spec.owner, sql::identifier)?
            )])?;
        } else {
            let owner = format!("OWNER TO {}", catalog::owner(spec.owner.as_deref())?);
            let due = [("connectionLimit", limit), ("owner", owner)]
                .into_iter()
                .filter(|(field, _)| change.changed(field));
            server().execute(due.map(|(_, clause)| format!("ALTER DATABASE {name} {clause}")))?;
        }
        catalog::read_back(change)
    }

    fn remove(target: &Target<Self>) -> Result<()> {
        server()
            .execute([format!("DROP DATABASE IF EXISTS {}", sql::identifier(&target.spec.name)?)])
    }
}

impl Discover for Database {
    const NAMED_BY: &[&str] = &["name"];

    fn list() -> Result<Vec<Observed<Self>>> {
        omissions::warn_of_databases()?;
        Ok(Row::all()?.values().filter(|it| !it.is_builtin).map(|it| it.observed(None)).collect())
    }
}
