//! The schemas for editors, judged by an outside validator.

use std::collections::BTreeSet;
use std::fs;
use std::process::Command;

use crate::support::{Project, Run, document, repository};

/// The indices of the documents that check-jsonschema rejects. It also checks the schema itself.
fn rejected(project: &Project, command: &str, documents: &[String]) -> BTreeSet<usize> {
    fs::write(project.root.join("schema.json"), project.run(command).exits(0).stdout).unwrap();
    let tools = Run::of(&mut Command::new(repository().join("scripts/guest-tools"))).exits(0);
    let mut validator = Command::new("check-jsonschema");
    validator.env("PATH", tools.stdout.trim_end()).current_dir(&project.root);
    validator.args(["--schemafile", "schema.json", "--output-format", "json"]);
    for (index, document) in documents.iter().enumerate() {
        fs::write(project.root.join(format!("{index}.yaml")), document).unwrap();
        validator.arg(format!("{index}.yaml"));
    }
    let report = Run::of(&mut validator).value();
    assert!(report["parse_errors"].as_array().is_none_or(Vec::is_empty), "{report:#}");
    println!("{report:#}");
    let files =
        report["errors"].as_array().unwrap().iter().map(|it| it["filename"].as_str().unwrap());
    files.map(|name| name.trim_end_matches(".yaml").parse().unwrap()).collect()
}

#[track_caller]
fn judges(project: &Project, command: &str, good: &[String], bad: &[String]) {
    assert!(!good.is_empty());
    let expected = (good.len()..good.len() + bad.len()).collect();
    assert_eq!(rejected(project, command, &[good, bad].concat()), expected, "{command}");
}

/// The YAML documents in those files of the project that `takes`.
fn documents(project: &Project, takes: impl Fn(&str) -> bool) -> Vec<String> {
    let files = project.tree("").into_iter().filter(|it| it.ends_with(".yaml") && takes(it));
    let split =
        |file: String| Vec::from_iter(project.read(&file).split("\n---\n").map(String::from));
    files.flat_map(split).collect()
}

/// The same document, for each pair with the first text replaced by the second.
fn misspelt(text: &str, pairs: &[(&str, &str)]) -> Vec<String> {
    assert!(pairs.iter().all(|(right, _)| text.contains(right)), "{text}");
    pairs.iter().map(|(right, wrong)| text.replacen(right, wrong, 1)).collect()
}

pub fn manifests_fit_the_schema(project: &Project) {
    let is_manifest = |file: &str| !file.contains('/') && file != "delonix.yaml";
    judges(project, "schema", &documents(project, is_manifest), &[]);
}

#[test]
fn every_example_fits_its_schemas() {
    let names = fs::read_dir(repository().join("examples")).unwrap();
    let names = names.map(|entry| entry.unwrap().file_name().into_string().unwrap());
    let (mut configs, mut kinds) = (Vec::new(), Vec::new());
    for name in names {
        let project = Project::example(&name);
        configs.extend(documents(&project, |file| file.ends_with("delonix.yaml")));
        if name == "gitea" {
            project.run("kind add gitea").exits(0);
        }
        // These Kinds must be built first, so their own tests check their manifests.
        if !["kinds", "powerdns", "services"].contains(&name.as_str()) {
            kinds.extend(documents(&project, |file| file.starts_with("kinds/gitea/gitea-")));
            manifests_fit_the_schema(&project);
        }
    }
    judges(&Project::new(), "schema config", &configs, &[]);
    judges(&Project::new(), "schema kind", &kinds, &[]);
}

#[test]
fn the_schema_takes_what_the_host_takes_and_no_misspelt_field() {
    let project = Project::new().with_kind("banner");
    project.configure("vars: { n: 80, all: [a], on: true }");
    let banner = document("Banner", "a, lifecycle: { keep: true }", "path: a, text: b");
    let stack = document(
        "Stack",
        "s",
        "banners: [{ name: b, when: '${var.on}', spec: { path: b, text: c } }]",
    );
    let bare = "{ apiVersion: delonix.io/v1, kind: secret, metadata: { name: a }, stringData: { pin: 1234 } }";
    let list = format!("{{ kind: List, items: [{}] }}", bare.replace("name: a", "name: b"));
    let good = [
        banner.clone(),
        stack.clone(),
        bare.into(),
        list.clone(),
        document(
            "Volume",
            "'${each.value}', forEach: '${var.all}'",
            "alertPct: '${var.n}', path: null",
        ),
        document("Volume", "old, labels: null", "share: { storageRef: a }"),
        "{ apiVersion: delonix.io/v1, kind: Volume, metadata: { name: plain }, spec: null }".into(),
        "# nothing".into(),
    ];
    let bad = [
        misspelt(
            &banner,
            &[
                ("text:", "txet: b, text:"),
                ("keep", "kep"),
                ("lifecycle", "lifecyle"),
                (", text: b", ""),
            ],
        ),
        misspelt(
            &banner,
            &[
                ("Banner", "Baner"),
                ("org/v1", "org/v2"),
                ("spec:", "sepc: {}\nspec:"),
                ("true", "[]"),
            ],
        ),
        misspelt(
            &stack,
            &[
                ("text:", "txet: b, text:"),
                ("banners", "baners"),
                ("when", "wehn"),
                ("name: b,", ""),
            ],
        ),
        misspelt(bare, &[("stringData", "stringDate")]),
        misspelt(&list, &[("stringData", "stringDate")]),
        vec![
            document("Volume", "a", "share: { from: a, form: a }"),
            document("Volume", "a", "alertPct: 101"),
        ],
    ];
    judges(&project, "manifest schema", &good, &bad.concat());
    judges(&project, "schema banners", &[banner], &[stack]);

    project.configure(
        project.read("delonix.yaml") + "\ngrants: { Banner: { files: { write: [.] } } }",
    );
    good.iter().enumerate().for_each(|(index, text)| project.write(&format!("{index}.yaml"), text));
    project.run("validate").exits(0);
}

#[test]
fn a_misspelt_field_of_the_settings_or_of_a_yaml_kind_is_rejected() {
    let project = Project::example("gitea");
    project.run("kind add gitea").exits(0);
    let config = "{ stack: a, state: { env: S }, grants: { File: { files: { write: [a] }, http: null } }, \
                  environments: { test: { limits: { nesting: 9 } } } }";
    let slips = [("stack", "stak"), ("env:", "enf:"), ("write", "wirte"), ("nesting", "nestin")];
    judges(&project, "schema config", &[config.into()], &misspelt(config, &slips));

    let kind = project.read("kinds/gitea/gitea-repo.yaml");
    let slips = [
        ("update:", "updat:"),
        ("immutable:", "imutable:"),
        ("method:", "metod:"),
        ("absent-when:", "absent:"),
    ];
    judges(&project, "schema kind", std::slice::from_ref(&kind), &misspelt(&kind, &slips));
}
