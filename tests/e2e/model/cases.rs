//! Histories that the dice seldom or never throw.

use super::forecast::{Order, Verb};
use super::history::History;
use super::site::raw_state;
use super::world::{Content, Document, World, password};
use crate::support::{Project, file};

/// Applies Files, each given as its name, its path and the name that it refers to. Then gives them
/// other paths, while the first cannot be read.
fn relocate_beside_an_unreadable_file(files: &[(&str, &str, Option<&str>)], paths: &[&str]) {
    let mut history = History::new(format!("{files:?} to {paths:?}"));
    history.change(|world| {
        world.documents.extend(files.iter().map(|&(name, path, source)| Document {
            name: name.into(),
            path: path.into(),
            content: source.map_or(Content::Text(0), |it| Content::DigestOf(it.into())),
            mode: 0o644,
        }));
    });
    let replace = files.iter().map(|file| file.0.to_owned()).collect();
    let order = Order { replace, ..Order::new(Verb::Apply) };
    history.run(&order);
    history.change(|world| {
        world.documents.iter_mut().zip(paths).for_each(|(it, path)| it.path = path.to_string());
    });
    history.run_unable_to_read(&order, files[0].1);
    history.run(&order);
}

#[test]
fn what_depends_on_an_unknown_resource_is_not_removed_to_make_way_for_another() {
    let files = [("ann", "a", None), ("bob", "b", Some("ann")), ("cat", "c", Some("bob"))];
    relocate_beside_an_unreadable_file(&files, &["a", "c", "b"]);
}

#[test]
fn nothing_is_removed_for_a_place_that_will_not_be_freed() {
    let files = [("dan", "d", None), ("cat", "c", None), ("bob", "b", None), ("ann", "a", None)];
    relocate_beside_an_unreadable_file(&files, &["e", "d", "c", "b"]);
}

#[test]
fn a_secret_stays_sealed_in_a_field_that_is_ignored_once_the_document_has_dropped_it() {
    let project = Project::with(&[file("a", "a", "${var.password}")]);
    project.configure("vars: { password: { env: PASSWORD, sensitive: true } }");
    let project = project.with_variable("PASSWORD", &password(0)).applied();
    project.declare(&[file("a, lifecycle: { ignore: [content] }", "a", "plain")]);
    for _ in 0..2 {
        project.converge("");
        let state = raw_state(&project);
        assert_eq!(World::default().secrets().find(|secret| state.contains(secret)), None);
        // The next turn makes it again.
        std::fs::remove_file(project.path("a")).unwrap();
    }
}
