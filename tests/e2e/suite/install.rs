use std::fs::File;

use serde_json::Value;

use super::{assert_is_applied, named, project_on, variable};
use crate::support::cluster::Cluster;
use crate::support::{Project, Run};

#[test]
fn the_operators_suite_applies_as_its_plain_objects_and_each_process_has_its_own_rights() {
    let cluster = Cluster::start();
    let project = project_on(&cluster);
    let install = "operator install --profile realm --only File,Volume,Network --node edge-1";
    let printed = project.run(install).exits(0).says("kind: Suite");
    project.write("operator.yaml", &printed.stdout);
    let mut apply = project.command("apply -f -");
    Run::of(apply.stdin(File::open(project.path("operator.yaml")).unwrap())).exits(0);
    project.run("plan --detailed-exitcode").exits(0);

    let plain = project.run(&format!("{install} --plain")).exits(0);
    let objects = assert_is_applied(&cluster, &project, &plain.stdout);
    let storage = named(&objects, "Deployment", "delonix-storage").unwrap();
    assert_eq!(variable(storage, "SUITE_NAMESPACES"), "file,volume");
    assert!(named(&objects, "CustomResourceDefinition", "suites.kubernetes.delonix.io").is_some());

    let may = |account: &str, what: &str| {
        let asked = format!(
            "auth can-i {what} -n default --as system:serviceaccount:delonix-system:{account}"
        );
        cluster.kubectl(&asked).stdout.trim() == "yes"
    };
    assert!(may("delonix-storage", "patch files") && may("delonix-node-edge-1", "patch networks"));
    assert!(!may("delonix-storage", "patch networks") && !may("delonix-storage", "create pods"));
}

#[test]
fn every_profile_gives_each_loaded_kind_to_exactly_one_process() {
    let project = Project::example("gitea");
    project.run("kind add gitea").exits(0);
    let shares = |flags: &str| {
        let list = project.json(&format!("operator install --plain {flags}")).exits(0).value();
        let items = list["items"].as_array().unwrap();
        let processes = Vec::from_iter(items.iter().filter(|it| it["kind"] == "Deployment"));
        let mut taken = Vec::from_iter(
            processes
                .iter()
                .flat_map(|it| variable(it, "SUITE_NAMESPACES").split(','))
                .map(String::from),
        );
        let singular = |it: &Value| it["spec"]["names"]["kind"].as_str().map(str::to_lowercase);
        let mut defined = Vec::from_iter(items.iter().filter_map(singular));
        taken.sort();
        defined.sort();
        (processes.len(), taken, defined)
    };
    let (count, taken, defined) = shares("--profile monolith");
    assert!(defined.iter().any(|it| it.starts_with("gitea")), "{defined:?}");
    assert_eq!((count, &taken), (1, &defined));
    assert_eq!(shares("--profile namespace"), (defined.len(), defined.clone(), defined.clone()));
    assert_eq!(shares("--profile realm").1, defined);
    let (count, taken, _) = shares("--profile group --group disk=File,volumes --group keys=sec");
    assert_eq!((count, taken.join(",")), (2, "file,secret,volume".into()));

    project
        .run("operator install --profile group --group a=File --group b=File")
        .exits(1)
        .says("is in the groups");
    project.run("operator install --namespace Bad_Name").exits(1).says("Kubernetes namespace");
    assert!(!project.has(".delonix"));
}
