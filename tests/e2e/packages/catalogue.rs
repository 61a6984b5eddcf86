//! The built-in packages, each against its real server. `./dev packages` runs their laws.

use crate::support::served::Served;
use crate::support::{Project, repository};

#[test]
fn the_catalogue_is_added_with_no_registry() {
    let project = Project::new();
    let packages = [("gitea", 20), ("netbox", 20), ("postgres", 5), ("powerdns", 3), ("vault", 20)];
    for (name, _) in packages {
        project.run(&format!("kind add {name}")).exits(0);
    }
    let listed = project.run("api-resources").exits(0).stdout;
    let count =
        |name: &str| listed.lines().filter(|it| it.to_lowercase().starts_with(name)).count();
    assert!(packages.iter().all(|(name, least)| count(name) >= *least), "{listed}");
    assert!(packages.iter().map(|(name, _)| count(name)).sum::<usize>() >= 120, "{listed}");
}

/// The example is applied. A project with no state then discovers it, and adopts it with no change.
fn example_is_applied_discovered_and_destroyed(package: &str) {
    let served = Served::start(package);
    let (first, second) = (served.project_with(package), served.project_with(package));
    let discover = |project: &Project| project.run(&format!("discover {package}")).exits(0).stdout;
    let before = discover(&first);
    let example = repository().join(format!("packages/{package}/example.yaml"));
    first.write("site.yaml", std::fs::read(example).unwrap());
    first.converge("");

    let found = discover(&second);
    assert!(found.matches("\nkind: ").count() > before.matches("\nkind: ").count() + 2, "{found}");
    second.write("site.yaml", &found);
    let adopted = second.json("apply --adopt").exits(0).value();
    for change in adopted["changes"].as_array().unwrap() {
        assert!(
            change["action"] == "adopt" && change["diffs"].as_array().is_none_or(Vec::is_empty),
            "{change}"
        );
    }
    second.run("plan --detailed-exitcode").exits(0);
    assert_eq!(discover(&second).trim(), "");
    first.run("plan --detailed-exitcode").exits(0);

    first.run("destroy --yes").exits(0);
    assert_eq!(discover(&first), before);
}

#[test]
fn the_example_of_a_yaml_kind_passes_the_laws() {
    let (vault, kind) =
        (Served::start("vault"), repository().join("examples/kinds/yaml/policy.yaml"));
    vault.project.run(&format!("kind test {} --endpoint vault", kind.display())).exits(0);
}

#[test]
fn gitea() {
    example_is_applied_discovered_and_destroyed("gitea");
}

#[test]
#[ignore = "NetBox is too slow for CI; `./dev packages` runs this"]
fn netbox() {
    example_is_applied_discovered_and_destroyed("netbox");
}

#[test]
fn postgres() {
    example_is_applied_discovered_and_destroyed("postgres");
}

#[test]
fn powerdns() {
    example_is_applied_discovered_and_destroyed("powerdns");
}

#[test]
fn vault() {
    example_is_applied_discovered_and_destroyed("vault");
}
