//! `explain` and `plan --fields`.

use std::sync::Arc;

use clap::Args;
use delonix_engine::Goal;
use delonix_model::{
    Code, Diagnostic, Errors, Facts, FieldMark, FieldOutline, Form, LifecycleSupport,
};
use delonix_project::{Catalogue, Entry, editors};
use serde_json::json;

use super::{Context, Exit, kinds, named_kind};
use crate::args::FileArgs;
use crate::render::fields::{details, first_paragraph, title, tree};
use crate::render::{self, clean, tr};

#[derive(Args)]
pub struct ExplainArgs {
    /// A Kind, a field such as File.mode or File.metadata.lifecycle, or a code such as DX-1203
    #[arg(value_name = "KIND[.FIELD]|CODE")]
    subject: String,
    /// List the fields of fields too, without descriptions
    #[arg(long)]
    recursive: bool,
}

pub async fn run(context: &mut Context, args: ExplainArgs) -> Result<Exit, Errors> {
    if let Some(answer) = super::explain_code::explain(context, &args.subject) {
        return answer;
    }
    let show = |entry: &Entry, path: &str, outline: &FieldOutline| {
        if context.wants_json() {
            let (facts, mut json) = (entry.facts(), kinds::item(entry));
            json["limit"] = json!(facts.reach().limit());
            json["outputs"] = json!(facts.extras.outputs);
            json["path"] = json!(path);
            json["field"] = json!(outline);
            render::print_json(&json);
        } else {
            render::print(&text(entry.facts(), path, outline, args.recursive));
        }
    };
    look_up(&mut context.catalogue().await?, &args.subject, show).await?;
    Ok(Exit::Done)
}

/// Calls `then` with the Kind, the field's full path (empty for the Kind itself) and the field.
pub async fn look_up<T>(
    catalogue: &mut Catalogue,
    subject: &str,
    then: impl FnOnce(&Entry, &str, &FieldOutline) -> T,
) -> Result<T, Errors> {
    let mut words = subject.split('.').map(|word| word.trim_end_matches("[]")).peekable();
    let kind = words.next().unwrap_or_default();
    let mut entry = named_kind(catalogue, kind).await?;
    let mut part = words.next_if(|word| ["spec", "metadata"].contains(word));
    let mut members: &[Arc<Entry>] = &[];
    if editors::holds_groups(entry.facts()) && part != Some("metadata") {
        members = catalogue.all().await?;
        let has =
            |it: &&Arc<Entry>| it.facts().groups().iter().any(|key| words.peek() == Some(&&**key));
        if let Some(member) = members.iter().find(has) {
            // An item is a document of that Kind, with its metadata beside its spec.
            (entry, members) = (member.clone(), &[]);
            words.next();
            part = words.next_if_eq(&"spec").or(words.peek().map(|_| "metadata"));
        }
    }
    let schema = if part == Some("metadata") { editors::metadata()? } else { entry.schema()? };
    let mut path = Vec::from_iter(part.or(words.peek().map(|_| "spec")));
    let mut root = FieldOutline { name: path.first().unwrap_or(&""), ..schema.outline() };
    root.fields.extend(members.iter().filter_map(|member| group(member.facts())));

    let mut outline = &root;
    for word in words {
        let unknown = || {
            let (kind, above) = (&entry.facts().kind, path.join("."));
            Diagnostic::new(Code::UnknownField, format!("{kind}.{above} has no field `{word}`"))
                .help(format!("`explain {kind}.{above}` lists its fields"))
                .suggest(word, outline.fields.iter().map(|it| it.name))
        };
        outline = outline.field(word).ok_or_else(unknown)?;
        path.push(outline.name);
    }
    Ok(then(&entry, &path.join("."), outline))
}

fn group(facts: &Facts) -> Option<FieldOutline<'_>> {
    Some(FieldOutline {
        name: facts.groups().first()?,
        type_name: format!("[]{}", facts.kind),
        description: facts.schema["description"].as_str(),
        ..FieldOutline::default()
    })
}

fn text(facts: &Facts, path: &str, outline: &FieldOutline, recursive: bool) -> String {
    let successor = match &facts.form {
        Form::Sunset { successor, .. } => successor,
        _ => "",
    };
    let limit = match facts.reach() {
        LifecycleSupport::EnsurePresent(_) => tr("ONLY CREATED"),
        LifecycleSupport::Full | LifecycleSupport::NoTeardown(_) => tr("NEVER REMOVED"),
    };
    let heading = [
        (tr("KIND"), &*facts.kind),
        (tr("VERSION"), &facts.api_versions.join(", ")),
        (tr("FORM"), &kinds::form(facts)),
        (tr("SUCCESSOR"), successor),
        (limit, facts.reach().limit().unwrap_or_default()),
    ];
    let line =
        |(word, value): &(&str, &str)| format!("{:9} {}\n", format!("{word}:"), clean(value));
    let mut text: String = heading.iter().filter(|it| !it.1.is_empty()).map(line).collect();
    if !path.is_empty() {
        let field = FieldOutline { name: path, ..outline.clone() };
        text += &format!("\n{}: {}\n", tr("FIELD"), title(&field));
    }
    let described = |field| format!("  {}\n{}", title(field), details(field, "    "));
    let fields = match recursive {
        true => tree(outline, "  "),
        false => outline.fields.iter().map(described).collect::<Vec<_>>().join("\n"),
    };
    let output = |(name, about): (&String, &String)| {
        let is_sensitive = facts.extras.sensitive_outputs.contains(name);
        let marks = Vec::from_iter(is_sensitive.then_some(FieldMark::Sensitive));
        let marks = render::fields::marks(&FieldOutline { marks, ..FieldOutline::default() });
        let line = format!("  {name}  {}  {marks}", first_paragraph(Some(about)));
        format!("{}\n", clean(line.trim_end()))
    };
    let outputs = facts.extras.outputs.iter().filter(|_| path.is_empty()).map(output).collect();
    let sections = [
        (tr("DESCRIPTION"), details(outline, "  ")),
        (tr("FIELDS"), fields),
        (tr("OUTPUTS"), outputs),
    ];
    for (word, body) in sections.iter().filter(|it| !it.1.is_empty()) {
        text += &format!("\n{word}:\n{body}");
    }
    text
}

/// What each Kind of the manifests compares, and what a difference leads to.
pub async fn fields(context: &mut Context, files: &FileArgs) -> Result<Exit, Errors> {
    context.global.no_secrets = true;
    let declared = context.open(files, Goal::Manifests).await?.declared_kinds().await?;
    let (mut catalogue, mut items, mut rows) = (context.catalogue().await?, Vec::new(), Vec::new());
    for entry in catalogue.all().await? {
        let facts = entry.facts();
        if facts.form.behaviour().is_none()
            || !declared.is_empty() && !declared.contains(&facts.kind)
        {
            continue;
        }
        let schema = entry.schema()?;
        let (outline, mut fields) = (schema.outline(), Vec::new());
        let compared = |(path, it): &(String, &FieldOutline)| {
            !path.contains("[].") && (it.fields.is_empty() || it.repeats)
        };
        for (path, field) in outline.flatten().into_iter().filter(compared) {
            let [hot, set, write_only] = [FieldMark::Hot, FieldMark::Set, FieldMark::WriteOnly]
                .map(|mark| field.marks.contains(&mark));
            fields.push(json!({
                "name": path, "type": field.type_name, "hot": hot, "set": set, "writeOnly": write_only,
            }));
            let change = match (facts.reach(), hot) {
                (LifecycleSupport::EnsurePresent(_), _) => tr("unconverged"),
                (_, true) => tr("update"),
                (_, false) => tr("replace"),
            };
            let against = if write_only { tr("the last apply") } else { tr("the machine") };
            let marks = render::fields::marks(field);
            rows.push(vec![facts.kind.clone(), path, against.into(), change.into(), marks]);
        }
        items.push(json!({"kind": facts.kind, "limit": facts.reach().limit(), "fields": fields}));
    }
    if !context.print_items(items.into_iter()) {
        let heading =
            [tr("KIND"), tr("FIELD"), tr("COMPARED WITH"), tr("IF IT DIFFERS"), tr("MARKS")];
        render::print_rows(&heading, rows);
    }
    Ok(Exit::Done)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_sunset_names_its_successor_and_a_limit_its_reason() {
        let behaviour =
            json!({"reach": {"noTeardown": "kept\u{1b} for the audit"}, "presence": "derived"});
        let facts = json!({
            "kind": "Note", "plural": "notes", "short": [], "aliases": [], "version": "1.0.0",
            "apiVersions": ["example.org/v1"], "domain": "notes", "namespaced": "never",
            "form": {"sunset": {"successor": "Memo", "behaviour": behaviour}},
            "stackGroup": {"keys": ["notes"]}, "schema": {}, "extras": {},
        });
        let text =
            text(&serde_json::from_value(facts).unwrap(), "", &FieldOutline::default(), false);
        assert!(
            text.ends_with("SUCCESSOR: Memo\nNEVER REMOVED: kept\\u{1b} for the audit\n"),
            "{text}"
        );
    }
}
