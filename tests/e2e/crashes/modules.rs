//! Kills among the members of modules, whose instances are renamed and pruned.

use super::campaign::Step::{self, Move, Prune, Replace, Update};
use super::campaign::{Campaign, replaceable};
use super::files::{look, project};
use crate::support::{document, file};

const APP: &str = "
plugin: { type: app, version: 1, apiVersion: example.org/v1 }
spec: { fields: { home: { type: string }, text: { type: string } } }
resources:
  - { apiVersion: delonix.io/v1, kind: Directory, metadata: { name: home }, spec: { path: '${spec.home}' } }
  - apiVersion: delonix.io/v1
    kind: File
    metadata: { name: 'page-${each.value}', forEach: [a, b] }
    spec: { path: '${spec.home}/${each.value}', content: '${spec.text}' }
outputs:
  digest: ${ref.File/page-a.digest}
";

fn site(at: Step) -> Vec<String> {
    let text = format!("{} ${{ref.File/theirs.content}}", at.after(Update, "one", "two"));
    let app = |metadata: &str, home: &str| {
        document("App", metadata, &format!("home: {home}, text: {text:?}"))
    };
    let blog = at.after(Move, "blog", "diary");
    let mut site = vec![
        document("File", "theirs, lifecycle: { observe: true }", "path: shared/theirs"),
        app(blog, "out/blog"),
        app(&replaceable("shop"), at.after(Replace, "out/shop", "out/var/store")),
        file("index", "out/index", &format!("${{ref.App/{blog}.digest}}")),
    ];
    site.extend((at < Prune).then(|| app("wiki", "shared/wiki")));
    site
}

#[test]
#[ignore = "./dev soak kills"]
fn killed_among_modules_the_next_run_finishes_or_undoes_the_job() {
    let project = project();
    project.write("modules/app.yaml", APP);
    let look = || look(&project.dir);
    let before = look();
    Campaign { project: &project, site: &site, look: &look, steps: &Step::ALL, remade: &[] }
        .run(super::FILES);
    assert_eq!(look(), before);
}
