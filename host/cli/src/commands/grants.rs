//! `grants`. A grant names an endpoint or a secret, and holds nothing of either.

use std::sync::Arc;

use clap::Args;
use delonix_author::needed_grant;
use delonix_local::capabilities::http::Http;
use delonix_local::capabilities::sql::Sql;
use delonix_model::{Errors, Fields};
use delonix_project::{Catalogue, Entry};
use serde_json::{Value, json};

use super::{Context, Exit, named_kind};
use crate::render::{self, tr};

#[derive(Args)]
pub struct GrantsArgs {
    /// Only this Kind, or this package
    #[arg(value_name = "KIND")]
    kind: Option<String>,
}

pub async fn run(context: &Context, GrantsArgs { kind }: GrantsArgs) -> Result<Exit, Errors> {
    let project = context.project()?;
    let mut catalogue = Catalogue::open(project.clone()).await?;
    let warnings = catalogue.warnings().await?;
    let entries = match kind {
        Some(name) if catalogue.has_package(&name) => catalogue.of_package(&name).await?,
        Some(name) => vec![named_kind(&mut catalogue, &name).await?],
        None => catalogue.all().await?.to_vec(),
    };
    let (mut items, mut rows) = (Vec::new(), Vec::new());
    for entry in entries {
        let (kind, imports) = (&entry.facts().kind, entry.component.capabilities());
        let (grant, missing) = (entry.grant.to_fields(), missing(&entry));
        let (origin, word) = match project.config.grants.contains_key(entry.grantee(&project)) {
            true => ("delonix.yaml", "delonix.yaml"),
            false if grant.is_empty() => ("none", "-"),
            false => ("default", tr("default")),
        };
        let list = |words: &[String]| if words.is_empty() { "-".into() } else { words.join(", ") };
        let mut lines = lines(&grant).into_iter();
        let first = lines.next().unwrap_or("-".into());
        rows.push(vec![kind.clone(), list(imports), list(&missing), word.into(), first]);
        rows.extend(
            lines.map(|line| [""; 4].map(String::from).into_iter().chain([line]).collect()),
        );
        items.push(json!({
            "kind": kind, "source": entry.source, "imports": imports,
            "grant": grant, "origin": origin, "ungranted": missing,
        }));
    }
    if !context.print_items(items.into_iter()) {
        let heading = [tr("KIND"), tr("IMPORTS"), tr("NOT GRANTED"), tr("FROM"), tr("GRANT")];
        render::print_rows(&heading, rows);
    }
    render::diagnostics(&delonix_engine::Report { warnings, ..Default::default() });
    Ok(Exit::Done)
}

/// Such as `files.write: ["."]`.
pub fn lines(grant: &Fields) -> Vec<String> {
    let part = |(key, value): (&String, &Value)| match value {
        Value::Object(inner) => lines(inner).iter().map(|line| format!("{key}.{line}")).collect(),
        value => vec![format!("{key}: {value}")],
    };
    grant.iter().flat_map(part).collect()
}

/// What it asks for and has no grant for.
fn missing(entry: &Arc<Entry>) -> Vec<String> {
    let (grant, mut asked) = (
        entry.grant.to_fields(),
        Vec::from_iter(needed_grant(std::slice::from_ref(entry)).into_iter().map(|it| it.0)),
    );
    asked.retain(|name| !grant.contains_key(name));
    for (interface, given) in [("http", entry.grant.of::<Http>()), ("sql", entry.grant.of::<Sql>())]
    {
        let lacking = entry
            .facts()
            .extras
            .endpoints
            .iter()
            .filter(|name| !given.pairs().contains_key(name.as_str()));
        asked.extend(
            lacking
                .filter(|_| grant.contains_key(interface) && entry.component.imports(interface))
                .map(|name| format!("{interface}.{name}")),
        );
    }
    asked
}
