//! `kind generate`.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use clap::Args;
use delonix_author::generate::{self, ApiSpec, Generated, Hints, LARGEST_SPEC};
use delonix_linux::read_bytes;
use delonix_local::capabilities::http::Url;
use delonix_model::{Code, Diagnostic, Errors};
use delonix_project::{Package, Project, fetch};
use serde_json::json;

use super::{Context, Exit, answer};

/// Of the paths that are left out for one reason, how many are named without -v.
const SHOWN: usize = 12;

#[derive(Args)]
pub struct GenerateArgs {
    /// Swagger 2.0 or OpenAPI 3, as JSON or YAML: a file, or a path on the server of an endpoint of delonix.yaml
    #[arg(value_name = "FILE|ENDPOINT:/PATH|URL")]
    spec: String,
    /// Of the package, and of the endpoint that its Kinds call
    #[arg(long)]
    name: String,
    /// The package's folder [default: kinds/NAME]
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
    /// What the description does not say. A later file is laid over an earlier [default: hints.yaml and hints.*.yaml in DIR]
    #[arg(long, value_name = "FILE")]
    hints: Vec<PathBuf>,
}

pub async fn run(
    context: &mut Context,
    GenerateArgs { spec, name, out, hints }: GenerateArgs,
) -> Result<Exit, Errors> {
    let project = context.project()?;
    let out = out.map_or(project.kinds_dir.join(&name), |dir| project.argument_path(&dir));
    if !Package::is_name(&name) {
        return Err(Diagnostic::new(Code::Usage, format!("{name:?} cannot name a package"))
            .help("use small letters, digits and `-`")
            .into());
    } else if out.parent() == Some(&project.kinds_dir) && !out.ends_with(&name)
        || out == project.kinds_dir
        || out == project.dir
    {
        return Err(Diagnostic::new(Code::Usage, "a package needs a folder of its own")
            .help(format!("give --out kinds/{name}"))
            .into());
    }
    let hints = read_hints(&project, &out, hints)?;
    let path = project.argument_path(spec.as_ref());
    let bytes = match spec.contains(":/") && !path.exists() {
        true => fetch(&project, &spec).await?,
        false => read_bytes(&path, LARGEST_SPEC)?,
    };
    let url = project.endpoint_url(&name).and_then(|it| Url::parse(&it).ok());
    let below = url.as_ref().map_or("", Url::path);
    let generated = generate::generate(ApiSpec::parse(&spec, bytes)?, &name, below, &hints)?;
    let mut text = summary(&generated, context.global.verbose > 0);
    if generated.kinds.is_empty() {
        let error = Diagnostic::new(
            Code::BadSpec,
            format!("{spec} describes nothing that can be made, read and removed"),
        );
        return Err(error
            .help(format!(
                "hints can name a resource's `path` and its operations\n{}",
                text.trim_end()
            ))
            .into());
    }
    let (kept, dir) = (generate::write(&out, &name, &hints, &generated)?, project.name_of(&out));
    text.extend(kept.iter().map(|file| {
        format!("{dir}/{file} was written or edited by hand, and is left as it is.\n")
    }));
    let base = if generated.base.is_empty() {
        String::new()
    } else {
        format!(", whose URL ends in {}", generated.base)
    };
    text += &format!(
        "Wrote {} {} in {dir}, for the endpoint `{name}`{base}.\n\
         To check the guesses on a disposable server: delonix-host kind test {dir} --endpoint {name}=URL --suggest",
        generated.kinds.len(),
        if generated.kinds.len() == 1 { "Kind" } else { "Kinds" }
    );
    let mut json = json!(generated);
    (json["dir"], json["kept"]) = (dir.into(), kept.into());
    Ok(answer(context, &json, &text))
}

fn read_hints(project: &Arc<Project>, out: &Path, named: Vec<PathBuf>) -> Result<Hints, Errors> {
    let mut files = Vec::from_iter(named.iter().map(|file| project.argument_path(file)));
    if files.is_empty() {
        let mut own = Package::paths_in(out)?;
        own.retain(|name| name.starts_with("hints.") && delonix_project::is_yaml(name.as_ref()));
        // What a person wrote in hints.yaml has the last word.
        own.sort_by_key(|name| name.matches('.').count() == 1);
        files.extend(own.iter().map(|name| out.join(name)));
    }
    let read = |file: &PathBuf| Ok((project.name_of(file), read_bytes(file, 16 << 20)?));
    Hints::read(files.iter().map(read).collect::<Result<_, Diagnostic>>()?)
}

fn summary(Generated { kinds, left_out, .. }: &Generated, is_verbose: bool) -> String {
    let mut text = String::new();
    for found in kinds {
        text += &format!("found {} at {}\n", found.kind, found.path);
        text.extend(found.guesses.iter().map(|guess| format!("  guessed: {guess}\n")));
    }
    let mut by_reason = BTreeMap::<_, Vec<_>>::new();
    left_out.iter().for_each(|it| by_reason.entry(&it.reason).or_default().push(&it.path));
    for (reason, paths) in by_reason {
        let shown = if is_verbose { paths.len() } else { SHOWN };
        text += &format!("left out, since {reason}:\n");
        text.extend(paths.iter().take(shown).map(|path| format!("  {path}\n")));
        if paths.len() > shown {
            text += &format!("  and {} more, which -v lists\n", paths.len() - shown);
        }
    }
    text
}
