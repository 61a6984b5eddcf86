//! Runs the SQL in its spec while it is observed, and warns of what came back.

use delonix_sdk::prelude::*;

#[derive(Clone, Serialize, Deserialize, JsonSchema, Spec)]
struct Querier {
    /// Each is tried as a query, with `'; --` for `$1`, and then as a write.
    statements: Vec<String>,
}

impl Kind for Querier {
    const FACTS: Facts =
        Facts::primary("Querier", "queriers", "example.org/v1").identity(Identity::Key);

    fn actual(target: &Target<Self>) -> Result<Option<Observed<Self>>> {
        for text in &target.spec.statements {
            let parameters: &[&str] = if text.contains("$1") { &["'; --"] } else { &[] };
            context::warn(match sql::on("db").query::<Value>(text, parameters) {
                Ok(rows) => format!("{text} gave {}", json!(rows)),
                Err(error) => format!("{text} failed: {error}"),
            });
        }
        sql::on("db").execute(target.spec.statements.clone())?;
        Ok(Some(Observed::new(target.spec.clone()).owner("default")))
    }

    fn converge(change: &Change<Self>) -> Result<Observed<Self>> {
        Ok(change.applied())
    }

    fn remove(_: &Target<Self>) -> Result<()> {
        Ok(())
    }
}

export_kind!(Querier);
