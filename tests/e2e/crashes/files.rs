//! Kills among files, directories and a generated secret.

use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use super::campaign::Step::{self, Move, Prune, Replace, Update};
use super::campaign::{Campaign, ROWS, Thing, replaceable};
use super::servers::await_calm;
use super::tracer::Trace;
use crate::support::postgres::Postgres;
use crate::support::{Project, document, file};

/// Each file takes some pages, so that a disk can fill in the middle of one.
pub fn site(at: Step) -> Vec<String> {
    let text = |word: &str| format!("{word} {}\n", at.after(Update, "one", "two")).repeat(600);
    let vault = at.after(Replace, "out/private", "out/var/vault");
    let [left, right] = at.after(Replace, ["out/a", "out/b"], ["out/b", "out/a"]);
    let (length, mode) = at.after(Update, (20, "0750"), (30, "0700"));
    let mut site = vec![
        document("Secret", "db", &format!("generate: {{ password: {{ length: {length} }} }}")),
        file(at.after(Move, "login", "sign-in"), "out/etc/login", "${secret.db.password}"),
        document("Directory", &replaceable("vault"), &format!("path: {vault}, mode: '{mode}'")),
        file(&replaceable("note"), &format!("{vault}/note"), &text("note")),
        file(&replaceable("page"), at.after(Replace, "out/www/x/page", "out/web/page"), "page"),
        file(&replaceable("left"), left, "left"),
        file(&replaceable("right"), right, "right"),
        file(at.after(Move, "news", "latest"), "out/news", &text(at.after(Move, "old", "new"))),
    ];
    if at < Prune {
        site.extend([
            file("guest", "shared/ours", &text("guest")),
            document("Directory", at.after(Move, "spool", "queue"), "path: out/tmp/spool"),
            document("File", "copy", "path: out/tmp/spool/deep/copy, source: shared/theirs"),
        ]);
    }
    site
}

pub fn project() -> Project {
    let project = Project::new();
    project.write("shared/theirs", "someone else's");
    project
}

/// Everything in a project's directory but the manifest and the host's folder.
pub fn look(project: &Path) -> Vec<Thing> {
    let (mut things, mut unread) = (Vec::new(), vec![project.to_owned()]);
    while let Some(dir) = unread.pop() {
        for path in fs::read_dir(dir).unwrap().map(|entry| entry.unwrap().path()) {
            let name = path.strip_prefix(project).unwrap().to_str().unwrap();
            let what = format!("{name} {:o}", path.metadata().unwrap().mode());
            if [".delonix", "site.yaml", "delonix.yaml"].contains(&name) {
                continue;
            } else if path.is_dir() {
                things.push(Thing::new(what, ""));
                unread.push(path);
                continue;
            }
            let text = fs::read_to_string(&path).unwrap();
            let what = format!("{what}, {} bytes", text.len());
            things.push(match path.ends_with("login") {
                true => Thing::new(what, text),
                false => Thing::new(format!("{what}: {:?}", text.lines().last()), ""),
            });
        }
    }
    things.sort();
    things
}

#[test]
fn killed_among_files_the_next_run_finishes_or_undoes_the_job() {
    let project = project();
    let look = || look(&project.dir);
    let before = look();
    Campaign { project: &project, site: &site, look: &look, steps: &Step::ALL, remade: &[] }
        .run(super::FILES);
    assert_eq!(look(), before);
}

#[test]
#[ignore = "./dev soak kills"]
fn killed_with_a_state_in_postgresql_the_next_run_finishes_or_undoes_the_job() {
    let (project, server) =
        (project().with_variable("STATE_KEY", &"7".repeat(64)), Postgres::start());
    project.configure(format!(
        "stack: site\nstate: '{}'\nstateKey: {{ env: STATE_KEY }}",
        server.url()
    ));
    let look = || {
        // A killed run's last statement may still be under way.
        await_calm(&format!(":{}", server.port));
        let keys = server.sql("SELECT string_agg(key, ' ' ORDER BY key) FROM delonix.resources");
        look(&project.dir).into_iter().chain([Thing::new(format!("{ROWS} {keys}"), "")]).collect()
    };
    // Until a run has ended, it has no tables.
    project.converge_to(&site(Step::Create));
    project.run("destroy --yes").exits(0);
    Campaign { project: &project, site: &site, look: &look, steps: &Step::ALL, remade: &[] }
        .run(super::FILES);
}

#[test]
fn a_secret_follows_its_recipe_though_a_change_of_it_was_killed_and_taken_back() {
    let project = Project::new();
    let declare = |length: usize| {
        let recipe = format!("generate: {{ pin: {{ length: {length} }} }}");
        project.declare(&[document("Secret", "s", &recipe), file("f", "f", "${secret.s.pin}")]);
    };
    declare(30);
    project.run("apply").exits(0);
    for instant in 1.. {
        declare(4);
        let was_killed = Trace::of(&project, "apply", instant).was_killed;
        declare(30);
        project.run("apply").exits(0);
        assert_eq!(project.read("f").len(), 30, "killed at {instant}");
        if !was_killed {
            return assert!(instant > 5);
        }
    }
}
