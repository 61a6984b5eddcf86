//! `kind docs`.

use std::collections::BTreeMap;
use std::path::PathBuf;

use clap::Args;
use delonix_author::{grant_lines, replace_all};
use delonix_model::{Code, Diagnostic, Errors};
use serde_json::json;

use super::subject::{NamedKinds, named};
use super::{Context, Exit, answer};
use crate::commands::kind_page;
use crate::render::fields::first_paragraph;

const NOTICE: &str = "<!-- Written by `delonix-host kind docs`. -->";

#[derive(Args)]
pub struct DocsArgs {
    /// A package's folder, or the name of one of the project's
    #[arg(value_name = "DIR|PACKAGE", default_value = ".")]
    package: String,
    /// Where the pages go [default: docs/ in the package's folder]
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
}

pub async fn run(context: &Context, DocsArgs { package, out }: DocsArgs) -> Result<Exit, Errors> {
    let project = context.project()?;
    let NamedKinds { entries, dir, .. } = named(&project, &package).await?;
    let name = entries.first().and_then(|it| it.package.clone()).unwrap_or(package);
    let out = out.map(|it| project.argument_path(&it)).or(dir.map(|it| it.join("docs")));
    let out = out.ok_or_else(|| {
        Diagnostic::new(
            Code::Usage,
            format!("`{name}` is no package, so --out must say where its page goes"),
        )
    })?;

    let (mut pages, mut rows) = (BTreeMap::new(), Vec::new());
    for entry in &entries {
        let kind = &entry.facts().kind;
        let page = kind_page::kind(entry)?.replacen("\n## ", "# ", 1);
        let example = entry.facts().schema["examples"].get(0).map(|spec| {
            let document = json!({ "apiVersion": entry.facts().api_versions.first(), "kind": kind, "metadata": { "name": "example" }, "spec": spec });
            format!("\n## Example\n\n```yaml\n{}```\n", delonix_yaml::to_string(&document))
        });
        pages.insert(
            format!("{kind}.md"),
            format!("{NOTICE}\n\n{page}{}", example.unwrap_or_default()).into_bytes(),
        );
        let about = first_paragraph(entry.facts().schema["description"].as_str());
        rows.push(vec![
            format!("[{kind}]({kind}.md)"),
            about,
            if entry.component.lists() { "yes" } else { "no" }.into(),
        ]);
    }
    let grant = grant_lines(&name, &entries)
        .map(|lines| format!("\nIt needs this grant:\n\n```yaml\n{lines}```\n"));
    let index = format!(
        "{NOTICE}\n\n# {name}\n{}{}",
        grant.unwrap_or_default(),
        kind_page::table(&["Kind", "What it is", "`discover`"], rows)
    );
    pages.insert("index.md".into(), index.into_bytes());

    let is_theirs =
        |path: &PathBuf| std::fs::read(path).is_ok_and(|text| !text.starts_with(NOTICE.as_bytes()));
    if let Some(path) = pages.keys().map(|name| out.join(name)).find(is_theirs) {
        let error = Diagnostic::new(
            Code::Unwritable,
            format!("{} was not written by `kind docs`", project.name_of(&path)),
        );
        return Err(error.help("name another folder with --out").into());
    }
    replace_all(&out, &pages)?;
    let text = format!("Wrote {} pages in {}", pages.len(), project.name_of(&out));
    Ok(answer(
        context,
        &json!({ "dir": project.name_of(&out), "pages": Vec::from_iter(pages.keys()) }),
        &text,
    ))
}
