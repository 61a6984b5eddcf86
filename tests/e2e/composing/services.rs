//! `examples/services`, against a real Gitea and a real PowerDNS.

use serde_json::json;

use crate::support::api::each;
use crate::support::gitea::Gitea;
use crate::support::powerdns::{KEY, PowerDns};

#[test]
fn ten_services_are_made_in_two_environments() {
    let (gitea, dns) = (Gitea::shared(), PowerDns::start());
    let project = gitea
        .project("services")
        .with_variable("PDNS_URL", &dns.api.url())
        .with_variable("PDNS_KEY", KEY);
    let built = dns.example();
    for name in built.tree("kinds").iter().filter(|it| it.contains('.')) {
        let path = format!("kinds/{name}");
        project.write(&path, std::fs::read(built.path(&path)).unwrap());
    }
    crate::editors::manifests_fit_the_schema(&project);
    project
        .run("kind test modules/forge-service.yaml --env staging")
        .exits(0)
        .says("a service needs an owner");
    project
        .run("plan --env staging")
        .exits(1)
        .says("GiteaOrg/org is only read, and does not exist");

    for (env, address) in [("staging", "198.51.100.11"), ("production", "192.0.2.11")] {
        gitea.api.call("POST /orgs", json!({ "username": env }));
        project.converge(&format!("--env {env}")).never_says("signs-deliveries");
        let host = format!("billing.{env}.example.org");
        assert_eq!(dns.answers(&format!("{host} A")), [address]);
        assert_eq!(each(&gitea.api.get(&format!("/orgs/{env}/repos")), "/name").len(), 10);
        let hooks = gitea.api.get(&format!("/repos/{env}/billing/hooks"));
        assert_eq!(each(&hooks, "/config/url"), [format!("https://{host}/deploy")]);
        let teams = gitea.api.get(&format!("/repos/{env}/billing/teams"));
        assert!(each(&teams, "/name").contains(&"billing-owners".into()));
        let url = project
            .run(&format!("output ForgeService/billing.cloneUrl --env {env}"))
            .exits(0)
            .stdout;
        assert!(
            project
                .read(&format!("out/{env}.md"))
                .contains(&format!("- billing: {host}, from {url}"))
        );
    }
    project.run("destroy --yes --env staging").exits(0);
    assert_eq!(gitea.api.get("/orgs/staging/repos"), json!([]));
    assert_eq!(gitea.api.status("/repos/production/billing"), 200);
}
