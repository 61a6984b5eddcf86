//! `wit/` beside each released copy of it.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;

use wit_parser::{Resolve, Type, TypeDefKind, WorldItem};

use crate::support::repository;

/// A contract's files by name.
type Files = BTreeMap<String, String>;

fn files(dir: &Path) -> Files {
    let entries = fs::read_dir(dir).unwrap().map(Result::unwrap);
    let read = |entry: fs::DirEntry| {
        (entry.file_name().into_string().unwrap(), fs::read_to_string(entry.path()).unwrap())
    };
    entries.map(read).collect()
}

/// A type with all that it is made of, since that is what the runtime compares.
fn shape(resolve: &Resolve, ty: Option<&Type>) -> String {
    let Some(Type::Id(id)) = ty else { return format!("{ty:?}") };
    let part = |name: &str, ty: Option<&Type>| format!("{name}: {}", shape(resolve, ty));
    let kind = &resolve.types[*id].kind;
    let parts: Vec<_> = match kind {
        TypeDefKind::Type(ty) => return shape(resolve, Some(ty)),
        TypeDefKind::List(ty) | TypeDefKind::Option(ty) => vec![shape(resolve, Some(ty))],
        TypeDefKind::Tuple(it) => it.types.iter().map(|ty| shape(resolve, Some(ty))).collect(),
        TypeDefKind::Result(it) => vec![part("ok", it.ok.as_ref()), part("err", it.err.as_ref())],
        TypeDefKind::Record(it) => {
            it.fields.iter().map(|it| part(&it.name, Some(&it.ty))).collect()
        }
        TypeDefKind::Variant(it) => {
            it.cases.iter().map(|it| part(&it.name, it.ty.as_ref())).collect()
        }
        TypeDefKind::Enum(it) => it.cases.iter().map(|it| it.name.clone()).collect(),
        other => panic!("this test cannot compare a {} yet", other.as_str()),
    };
    format!("{}({})", kind.as_str(), parts.join(", "))
}

/// Each thing that a component may rely on, by name.
fn guarantees(files: &Files) -> BTreeMap<String, String> {
    let dir = tempfile::tempdir().unwrap();
    files.iter().for_each(|(name, text)| fs::write(dir.path().join(name), text).unwrap());
    let mut resolve = Resolve::new();
    let package = resolve.push_dir(dir.path()).unwrap().0;
    let (package, resolve) = (&resolve.packages[package], &resolve);

    let (name, mut found) = (&package.name, BTreeMap::new());
    let major = name.version.as_ref().unwrap().major;
    found.insert("the package".into(), format!("{}:{}@{major}", name.namespace, name.name));
    for (interface, id) in &package.interfaces {
        for (name, id) in &resolve.interfaces[*id].types {
            found.insert(format!("{interface}.{name}"), shape(resolve, Some(&Type::Id(*id))));
        }
        for (name, function) in &resolve.interfaces[*id].functions {
            let parameters =
                function.params.iter().map(|it| (&it.name, shape(resolve, Some(&it.ty))));
            let signature = (Vec::from_iter(parameters), shape(resolve, function.result.as_ref()));
            found.insert(format!("{interface}.{name}()"), format!("{signature:?}"));
        }
    }
    let interface = |item: &WorldItem| match item {
        WorldItem::Interface { id, .. } => &resolve.interfaces[*id],
        other => panic!("a world holds only interfaces, not {other:?}"),
    };
    for (name, id) in &package.worlds {
        for import in resolve.worlds[*id].imports.values().map(interface) {
            found.insert(
                format!("{name}'s import {}", import.name.as_ref().unwrap()),
                String::new(),
            );
        }
        // One more function to export would be one that no shipped component has.
        let exports = resolve.worlds[*id].exports.values().map(interface);
        let mut functions: Vec<_> = exports.flat_map(|it| it.functions.keys()).collect();
        functions.sort();
        found.insert(format!("{name}'s exports"), format!("{functions:?}"));
    }
    found
}

fn broken(released: &Files, now: &Files) -> Vec<String> {
    let now = guarantees(now);
    let lost = guarantees(released).into_iter().filter(|(name, was)| now.get(name) != Some(was));
    lost.map(|(name, _)| name).collect()
}

#[test]
fn the_contract_keeps_all_that_was_released() {
    let releases = Vec::from_iter(fs::read_dir(repository().join("tests/frozen")).unwrap());
    assert!(!releases.is_empty());
    for release in releases {
        let released = files(&release.unwrap().path().join("wit"));
        let broken = broken(&released, &files(&repository().join("wit")));
        assert!(broken.is_empty(), "wit/ has changed or lost: {broken:#?}");
    }
}

#[test]
fn a_change_that_would_stop_a_component_is_found_and_an_addition_is_not() {
    let released = files(&repository().join("tests/frozen/1/wit"));
    let after = |file: &str, old: &str, new: &str| {
        let mut now = released.clone();
        assert!(now[file].contains(old), "no {old:?} in {file}");
        now.insert(file.into(), now[file].replacen(old, new, 1));
        broken(&released, &now)
    };
    for (file, old, new, lost) in [
        ("types.wit", "message: string,", "message: string, code: u32,", "files.read()"),
        ("types.wit", "        failed,", "failed, fatal,", "types.error-class"),
        ("types.wit", "@1.0.0", "@2.0.0", "the package"),
        ("files.wit", "size: u64", "size: u32", "files.stat()"),
        ("files.wit", "read, write", "write, read", "files.resolve()"),
        ("files.wit", "digest: func", "hash: func", "files.digest()"),
        ("reconcile.wit", "remove: func", "more: func(); remove: func", "kind's exports"),
        ("worlds.wit", "import dns;", "", "kind's import dns"),
    ] {
        assert!(after(file, old, new).iter().any(|name| name == lost), "{new:?} went unseen");
    }
    for (file, old, new) in [
        ("types.wit", "@1.0.0", "@1.1.0"),
        ("files.wit", "remove: func", "more: func(); remove: func"),
        (
            "worlds.wit",
            "world kind {",
            "interface more { more: func(); } world kind { import more;",
        ),
    ] {
        assert_eq!(after(file, old, new), Vec::<String>::new());
    }
}
