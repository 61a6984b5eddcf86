//! The Markdown pages against the tree: their links lead somewhere, and the tests that they name exist.

use std::fs;
use std::path::{Path, PathBuf};

use crate::support::repository;

/// What builds and tools leave in a checkout.
const NOT_OURS: [&str; 4] = ["target", "node_modules", "out", "bindings"];

pub fn files(dir: &Path, extension: &str) -> Vec<PathBuf> {
    let mut found = Vec::new();
    for entry in fs::read_dir(dir).unwrap().map(Result::unwrap) {
        let (path, name) = (entry.path(), entry.file_name().to_string_lossy().into_owned());
        if name.starts_with('.') || NOT_OURS.contains(&name.as_str()) {
            continue;
        }
        if entry.file_type().unwrap().is_dir() {
            found.extend(files(&path, extension));
        } else if path.extension().is_some_and(|it| it == extension) {
            found.push(path);
        }
    }
    found
}

/// A page without its fenced blocks.
fn prose(page: &Path) -> String {
    let text = fs::read_to_string(page).unwrap();
    text.split("\n```").step_by(2).collect()
}

fn links(prose: &str) -> Vec<String> {
    let outside_code: String = prose.split('`').step_by(2).collect();
    let targets = outside_code.split("](").skip(1).filter_map(|rest| rest.split(')').next());
    targets.filter(|it| !it.contains("://")).map(String::from).collect()
}

/// The anchor of each heading, as GitHub spells it.
fn anchors(page: &Path) -> Vec<String> {
    let spell = |title: &str| {
        let kept = title.replace(|it: char| !it.is_alphanumeric() && !" -_".contains(it), "");
        kept.to_lowercase().replace(' ', "-")
    };
    let prose = prose(page);
    let headings = prose.lines().filter(|line| line.starts_with('#'));
    headings.map(|line| spell(line.trim_start_matches(['#', ' ']))).collect()
}

/// Each test as `::FOLDER::…::FILE::FUNCTION`.
fn tests(root: &Path) -> Vec<String> {
    let mut found = Vec::new();
    for file in files(root, "rs") {
        let module = file.strip_prefix(root).unwrap().with_extension("");
        let module = module.to_string_lossy().replace('/', "::");
        let source = fs::read_to_string(&file).unwrap().replace("#[tokio::test", "#[test");
        for after in source.split("#[test").skip(1) {
            let name = after.split("fn ").nth(1).and_then(|rest| rest.split('(').next());
            found.extend(name.map(|name| format!("::{module}::{name}")));
        }
    }
    found
}

/// A test is named by a sentence in snake case, perhaps after its modules. A metric looks the same.
fn names_a_test(code: &str) -> bool {
    let is_path = code.chars().all(|it| matches!(it, 'a'..='z' | '0'..='9' | '_' | ':'));
    is_path && code.matches('_').count() >= 3 && !code.starts_with("delonix_")
}

#[test]
fn each_link_and_each_test_that_a_page_names_exists() {
    let root = repository().canonicalize().unwrap();
    let (tests, mut wrong, mut named) = (tests(&root), Vec::new(), 0);
    for page in files(&root, "md") {
        let prose = prose(&page);
        for link in links(&prose) {
            let (file, anchor) = link.split_once('#').unwrap_or((&link, ""));
            let target = if file.is_empty() { page.clone() } else { page.with_file_name(file) };
            if !target.exists() {
                wrong.push(format!("{}: no file at {link}", page.display()));
            } else if !anchor.is_empty() && !anchors(&target).iter().any(|it| it == anchor) {
                wrong.push(format!("{}: no heading at {link}", page.display()));
            }
        }
        for name in prose.split('`').skip(1).step_by(2).filter(|it| names_a_test(it)) {
            named += 1;
            if !tests.iter().any(|test| test.ends_with(&format!("::{name}"))) {
                wrong.push(format!("{}: no test is named {name}", page.display()));
            }
        }
    }
    let listed = links(&prose(&root.join("README.md")));
    for page in files(&root.join("docs"), "md") {
        if !listed.iter().any(|link| root.join(link) == page) {
            wrong.push(format!("README.md does not list {}", page.display()));
        }
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
    assert!(named >= 9, "the promises name their tests, but only {named} names were found");
}
