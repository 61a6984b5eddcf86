//! Commands that tell of the Kinds.

use delonix_model::{Errors, Facts, Form, Namespaced};
use delonix_project::Entry;
use serde_json::{Value, json};

use super::{Context, Exit};
use crate::render::{self, tr};

pub async fn api_resources(context: &mut Context) -> Result<Exit, Errors> {
    let mut catalogue = context.catalogue().await?;
    let entries = catalogue.all().await?.iter().map(|entry| &**entry);
    if !context.print_items(entries.clone().map(item)) {
        let heading = [
            tr("NAME"),
            tr("SHORT"),
            tr("APIVERSION"),
            tr("NAMESPACED"),
            tr("KIND"),
            tr("DOMAIN"),
            tr("FORM"),
            tr("SOURCE"),
        ];
        render::print(&render::table(&heading, entries.map(row).collect()));
    }
    Ok(Exit::Done)
}

pub fn item(entry: &Entry) -> Value {
    let facts = entry.facts();
    let (successor, lowers_to) = match &facts.form {
        Form::Sunset { successor, .. } => (Some(successor), None),
        Form::Sugar(kinds) | Form::Compat(kinds) => (None, Some(kinds)),
        Form::Primary(_) | Form::Aggregate => (None, None),
    };
    json!({
        "kind": facts.kind, "plural": facts.plural, "short": facts.short, "aliases": facts.aliases,
        "apiVersions": facts.api_versions, "version": facts.version, "domain": facts.domain,
        "namespaced": facts.namespaced, "form": facts.form.name(), "successor": successor,
        "lowersTo": lowers_to, "stackGroups": facts.groups(), "source": entry.source,
        "capabilities": entry.component.capabilities(), "digest": entry.component.digest(),
    })
}

fn row(entry: &Entry) -> Vec<String> {
    let facts = entry.facts();
    let namespaced = match facts.namespaced {
        Namespaced::Never => tr("false"),
        Namespaced::Always => tr("true"),
        Namespaced::PerDocument => tr("optional"),
    };
    let version = facts.api_versions.first().cloned().unwrap_or_default();
    let (plural, kind, domain) = (facts.plural.clone(), facts.kind.clone(), facts.domain.clone());
    vec![
        plural,
        facts.short.join(","),
        version,
        namespaced.into(),
        kind,
        domain,
        form(facts),
        entry.source.clone(),
    ]
}

pub fn form(facts: &Facts) -> String {
    match &facts.form {
        Form::Primary(_) => tr("primary").into(),
        Form::Aggregate => tr("aggregate").into(),
        Form::Sunset { successor, .. } => format!("{} → {successor}", tr("sunset")),
        Form::Sugar(kinds) => format!("{} → {}", tr("sugar"), kinds.join(",")),
        Form::Compat(kinds) => format!("{} → {}", tr("compat"), kinds.join(",")),
    }
}
