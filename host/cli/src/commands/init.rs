//! `init`.

use std::path::{Path, PathBuf};

use clap::Args;
use delonix_model::{Code, Diagnostic, Errors, check_name};
use delonix_project::is_yaml;
use serde_json::json;

use super::{Context, Exit, answer};

const SETTINGS: &str = "\
# The name under which this project owns its resources. Another name is another stack.
stack: \"STACK\"

vars:
  greeting: Hello

# A Kind does only what it is granted. With no entry, File writes only in this directory.
# grants:
#   File: { files: { write: [., /etc/motd] } }

# A document with `machines: web1` in its metadata is applied there, over your own ssh.
# machines:
#   web1: { ssh: deploy@192.0.2.11, sudo: true, labels: { role: web } }

# `delonix-host kind add gitea` gives the Kinds for this server.
# endpoints:
#   gitea:
#     url: https://git.example.org/api/v1
#     auth: { bearer: { env: GITEA_TOKEN } }
";

const ONLY_OURS: &str = "
# Without this, every YAML file here would be read as a manifest.
manifests: [main.yaml]
";

const MANIFEST: &str = "\
apiVersion: storage.delonix.io/v1alpha1
kind: File
metadata:
  name: hello
spec:
  path: out/hello.txt
  content: |
    ${var.greeting}, world
";

#[derive(Args)]
pub struct InitArgs {
    /// Where to start it; its name becomes the stack's, unless --stack gives one [default: here]
    #[arg(value_name = "DIR")]
    into: Option<PathBuf>,
}

pub fn run(context: &Context, InitArgs { into }: InitArgs) -> Result<Exit, Errors> {
    let options = context.global.options();
    let dir = options.dir.join(into.as_deref().unwrap_or(Path::new("")));
    let dir = if dir.as_os_str().is_empty() { ".".into() } else { dir };
    // With a state there, a `stack` of ours would leave its resources behind.
    let names = ["delonix.yaml", "delonix.yml", ".delonix", "main.yaml"];
    if let Some(found) =
        names.iter().map(|it| dir.join(it)).find(|it| it.symlink_metadata().is_ok())
    {
        let error = Diagnostic::new(Code::Usage, format!("{} exists", found.display()));
        return Err(error.help("start the project in another directory: `init DIR`").into());
    }
    let stack = options.stack.clone().unwrap_or_else(|| stack_name(&dir));
    check_name(&stack).map_err(|problem| {
        Diagnostic::new(Code::Usage, problem).help("name the stack with --stack")
    })?;

    let has_others = dir.read_dir().into_iter().flatten().flatten().any(|it| is_yaml(&it.path()));
    let manifests = if has_others { ONLY_OURS } else { "" };
    let settings = SETTINGS.replace("STACK", &stack) + manifests;
    let files = [("delonix.yaml".into(), settings.into()), ("main.yaml".into(), MANIFEST.into())];
    delonix_author::replace_all(&dir, &files.into())?;

    let (dir, go) =
        (dir.to_string_lossy(), if into.is_some() { ", in that directory" } else { "" });
    let text = format!(
        "Started the stack {stack} in {dir}/delonix.yaml, with a first manifest in main.yaml. Next{go}:\n\n    \
         delonix-host plan\n    delonix-host apply"
    );
    Ok(answer(context, &json!({ "stack": stack, "dir": dir }), &text))
}

fn stack_name(dir: &Path) -> String {
    let whole = dir.canonicalize().unwrap_or(dir.into());
    let name = whole.file_name().unwrap_or_default().to_string_lossy();
    let words = name.split(|it: char| !it.is_ascii_alphanumeric() && !"._".contains(it));
    Vec::from_iter(words.filter(|it| !it.is_empty())).join("-")
}
