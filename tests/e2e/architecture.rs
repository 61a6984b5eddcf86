//! The arrows between crates and between modules, and the names of types.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};

use petgraph::algo::tarjan_scc;
use petgraph::graphmap::DiGraphMap;
use regex::Regex;

use crate::support::repository;

const BELOW_PROJECT: &str = "model plan linux net runtime local remote state manifest engine";

/// What a crate of `host/` may import from there.
fn allowed(name: &str) -> String {
    match name {
        "model" => String::new(),
        "plan" | "linux" | "runtime" | "stock" => "model".into(),
        "local" => "model linux net runtime".into(),
        "remote" => "model linux runtime local".into(),
        "state" => "model linux net".into(),
        "manifest" | "net" => "model linux".into(),
        "engine" => "model plan manifest state".into(),
        "project" => BELOW_PROJECT.into(),
        "watch" => format!("{BELOW_PROJECT} project"),
        "operator" | "laws" | "author" => format!("{BELOW_PROJECT} project watch"),
        "cli" => format!("{BELOW_PROJECT} project watch operator laws author stock"),
        _ => panic!("say here what host/{name} may import"),
    }
}

fn folders(parent: &str) -> Vec<PathBuf> {
    let entries = fs::read_dir(repository().join(parent)).unwrap();
    entries.map(|entry| entry.unwrap().path()).filter(|it| it.join("Cargo.toml").exists()).collect()
}

fn name_of(path: &Path) -> String {
    path.file_stem().unwrap().to_str().unwrap().into()
}

fn dependencies(folder: &Path) -> Vec<String> {
    let manifest = fs::read_to_string(folder.join("Cargo.toml")).unwrap();
    let lines = manifest.lines().skip_while(|line| *line != "[dependencies]").skip(1);
    let lines = lines.take_while(|line| !line.starts_with('['));
    lines.filter_map(|line| line.split(['.', ' ']).next()).map(Into::into).collect()
}

#[test]
fn a_crate_imports_only_what_lies_below_it() {
    let host = BTreeSet::from_iter(folders("host").iter().map(|folder| name_of(folder)));
    let guests = [
        folders("kinds"),
        folders("common"),
        ["sdk", "interpreter"].map(|it| repository().join(it)).into(),
    ];
    let crates = (folders("host").into_iter().map(|folder| (allowed(&name_of(&folder)), folder)))
        .chain(guests.concat().into_iter().map(|folder| (String::new(), folder)));
    for (allowed, folder) in crates {
        for dependency in dependencies(&folder) {
            let of_host = dependency.strip_prefix("delonix-").filter(|name| host.contains(*name));
            let is_allowed = of_host.is_none_or(|name| allowed.split(' ').any(|it| it == name));
            let runs_guests = ["runtime", "local"].contains(&&*name_of(&folder));
            assert!(
                is_allowed && (runs_guests || dependency != "wasmtime"),
                "{folder:?} imports {dependency}"
            );
        }
    }
}

type Module = Vec<String>;

/// The code of each module below `path`, less its tests and comments.
fn read_modules(path: &Path, module: Module, found: &mut BTreeMap<Module, String>) {
    for entry in fs::read_dir(path).unwrap().map(|entry| entry.unwrap().path()) {
        let (name, mut inner) = (name_of(&entry), module.clone());
        inner.extend((!["mod", "lib", "main"].contains(&&*name)).then(|| name.clone()));
        if name == "tests" || name == "testing" {
            continue;
        } else if entry.is_dir() {
            read_modules(&entry, inner, found);
        } else if entry.extension().is_some_and(|it| it == "rs") {
            let text = fs::read_to_string(&entry).unwrap();
            let code = text.split("#[cfg(test)]\nmod tests {").next().unwrap().lines();
            let code = code.filter(|line| !line.trim_start().starts_with("//"));
            found.insert(inner, Vec::from_iter(code).join("\n"));
        }
    }
}

fn crates() -> impl Iterator<Item = (String, BTreeMap<Module, String>)> {
    [folders("host"), folders("common")].concat().into_iter().map(|folder| {
        let mut modules = BTreeMap::new();
        read_modules(&folder.join("src"), Module::new(), &mut modules);
        (name_of(&folder), modules)
    })
}

/// What a module names in its own crate, as paths from the crate's root.
fn paths(module: &Module, modules: &BTreeMap<Module, String>) -> Vec<Module> {
    let pattern = Regex::new(r"(?:use |[^:\w])((?:\w+::)+)(\{[^;]*\}|\w+|\*)").unwrap();
    let mut found = Vec::new();
    for captures in pattern.captures_iter(&modules[module]) {
        for leaf in captures[2].split(['{', '}', ',']).filter_map(|it| it.split_whitespace().next())
        {
            let written = format!("{}{leaf}", &captures[1]);
            let mut path = module.clone();
            for (position, step) in written.split("::").enumerate() {
                match step {
                    "crate" => path.clear(),
                    "super" => _ = path.pop(),
                    "self" => {}
                    _ => path.push(step.into()),
                }
                if position == 0 && !modules.contains_key(&path) {
                    path.clear();
                    break;
                }
            }
            found.extend((!path.is_empty()).then_some(path));
        }
    }
    found
}

/// A module and its submodules count as one. At each level, those that lie side by side may not
/// lead back to each other, directly or through what their parent passes on.
#[test]
fn no_modules_import_each_other() {
    let (mut cycles, mut arrows) = (Vec::new(), 0);
    let item = Regex::new(r"pub(?:\(\w+\))? (?:async )?\w+ (\w+)").unwrap();
    for (name, modules) in crates() {
        let named = BTreeMap::from_iter(modules.keys().map(|it| (it, paths(it, &modules))));
        let passed_on = |path: &Module| {
            let (name, parent) = path.split_last()?;
            let defines = |child: &[String]| {
                modules
                    .get(child)
                    .is_some_and(|code| item.captures_iter(code).any(|it| it[1] == *name))
            };
            named.get(&parent.to_vec())?.iter().find(|other| {
                other.len() > path.len()
                    && other
                        .split_last()
                        .is_some_and(|(last, child)| last == name || last == "*" && defines(child))
            })
        };
        let mut graph = DiGraphMap::<&[String], ()>::new();
        for (&from, targets) in &named {
            for to in targets.iter().map(|path| passed_on(path).unwrap_or(path)) {
                let shared = from.iter().zip(to).take_while(|(one, other)| one == other).count();
                if let (Some(from), Some(to)) = (from.get(..=shared), to.get(..=shared))
                    && modules.contains_key(to)
                {
                    graph.add_edge(from, to, ());
                }
            }
        }
        arrows += graph.edge_count();
        for cycle in tarjan_scc(&graph).into_iter().filter(|cycle| cycle.len() > 1) {
            let edges = graph
                .all_edges()
                .filter(|(from, to, ())| cycle.contains(from) && cycle.contains(to));
            let edges =
                edges.map(|(from, to, ())| format!("{} → {}", from.join("::"), to[to.len() - 1]));
            cycles.push(format!("{name}: {}", Vec::from_iter(edges).join(", ")));
        }
    }
    assert!(arrows > 500, "only {arrows} imports were found");
    assert!(cycles.is_empty(), "{}", cycles.join("\n"));
}

#[test]
fn no_two_types_have_one_name() {
    let definition = Regex::new(r"(?m)^(?:pub\S* )?(?:struct|enum|trait) (\w+)").unwrap();
    let mut places = BTreeMap::<String, Vec<String>>::new();
    for (name, modules) in crates() {
        for (module, code) in modules {
            for found in definition.captures_iter(&code) {
                places
                    .entry(found[1].into())
                    .or_default()
                    .push(format!("{name}::{}", module.join("::")));
            }
        }
    }
    // As in the standard library, a module's `Error` goes by the module's name.
    places.retain(|name, places| places.len() > 1 && name != "Error");
    assert!(places.is_empty(), "{places:#?}");
}
