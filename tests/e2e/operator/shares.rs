//! Several processes, and what befalls them.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};

use rustix::process::Signal;
use serde_json::json;

use super::{HOME, MONOLITH, Namespace, file, install, object, operator};
use crate::support::api::Api;
use crate::support::cluster::Cluster;
use crate::support::gitea::Gitea;
use crate::support::scripted::{Reply, Scripted};
use crate::support::servers::program;
use crate::support::{Project, Run};

const HOLD: &str = "
policies:
  GiteaRepo:
    fault-policy:
      - faultTypes: [PROVISION_FAILED]
        tiers: [{ threshold: 2, reviewNode: { type: human-review } }]
";

/// Passes requests on to Gitea, and keeps back the answer to the first that makes a hook.
fn losing_an_answer(gitea: Arc<Gitea>) -> Scripted {
    let has_lost = AtomicBool::new(false);
    Scripted::start(move |request| {
        let (api, method, path) = (&gitea.api, &request.method, &request.target);
        if method == "GET" && api.status(path) == 404 {
            return Reply::json(404, &json!({ "message": "not found" }));
        }
        let answer = api.call(
            &format!("{method} {path}"),
            serde_json::from_slice(&request.body).unwrap_or_default(),
        );
        match method == "POST" && path.ends_with("/hooks") && !has_lost.swap(true, SeqCst) {
            true => Reply::Silence,
            false => Reply::json(200, &answer),
        }
    })
}

#[test]
fn a_leader_killed_in_a_create_makes_nothing_twice_and_its_holds_outlive_it() {
    let (cluster, gitea) = (Cluster::start(), Gitea::shared());
    let (api, proxy) = (&gitea.api, losing_an_answer(gitea.clone()));
    let project = gitea.example().with_variable("GITEA_URL", &proxy.url);
    project.configure(project.read("delonix.yaml") + HOLD);
    install(&cluster, &project, "--profile monolith");
    let mut leader = operator(&cluster, &project, MONOLITH, "--lease-duration 4s");
    leader.expect("leading");
    let mut standby = operator(&cluster, &project, MONOLITH, "--listen 0");
    let url = standby.expect("listening")["url"].as_str().unwrap().to_owned();
    let page = Api {
        address: url.split('/').nth(2).unwrap().into(),
        base: "",
        credential: "Accept: */*".into(),
    };
    assert_eq!([page.status("/healthz"), page.status("/readyz")], [200, 200]);

    let here = Namespace::create(&cluster, "failover");
    here.apply(&[object("GiteaRepo", "early", "org: belated, name: early")]);
    here.says("gitearepo/early", "Held", "delonix.io/release");
    here.has_event("early", "Held");
    assert!(leader.expect("held")["case"]["failure"].as_str().unwrap().contains("organisation"));
    api.call("POST /orgs", json!({ "username": "belated" }));
    api.call("POST /orgs/belated/repos", json!({ "name": "hooked" }));

    let hooks = || api.get("/repos/belated/hooked/hooks").as_array().unwrap().len();
    here.apply(&[object(
        "GiteaHook",
        "hook",
        "org: belated, repo: hooked, url: 'http://127.0.0.1:9/'",
    )]);
    here.until("the hook to be made", || hooks() == 1);
    assert!(here.get("giteahook/hook")["status"]["intent"]["create"].is_object());
    assert_eq!(standby.count("leading"), 0);
    drop(leader);
    here.becomes("giteahook/hook", "Synced");
    assert_eq!((hooks(), proxy.count("POST"), standby.count("leading")), (1, 1, 1));

    // Once the new leader has looked at everything, the repository is still not made.
    here.until("the first look", || page.status("/readyz") == 200);
    here.becomes("gitearepo/early", "Held");
    assert_eq!(api.status("/repos/belated/early"), 404);
    here.kubectl("annotate gitearepo/early delonix.io/release=true");
    here.becomes("gitearepo/early", "Synced");
    assert_eq!(api.status("/repos/belated/early"), 200);
    assert!(here.get("gitearepo/early")["metadata"]["annotations"]["delonix.io/release"].is_null());

    here.delete("giteahook/hook");
    assert_eq!(hooks(), 0);
    standby.stop().never_says("forbidden");
    assert!(
        cluster.get(&format!("lease delonix-host -n {HOME}"))["spec"]["holderIdentity"].is_null()
    );
}

#[test]
fn each_share_takes_only_its_own_objects_and_outlives_the_api_server() {
    let (mut cluster, [project, east, west]) = (Cluster::start(), [(); 3].map(|()| Project::new()));
    install(
        &cluster,
        &project,
        "--profile namespace --only File,Directory --node east --node west",
    );
    // No Lease runs out while the API server is down, so it is the watches that must recover.
    let start = |project, account: &str, flags: &str| {
        operator(
            &cluster,
            project,
            &format!("delonix-{account}"),
            &format!("{flags} --lease-duration 5m -v"),
        )
    };
    let mut files = start(&project, "file", "--only files");
    let others = [
        start(&project, "directory", "--only Directory"),
        start(&east, "node-east", "--only File,Directory --node east"),
        start(&west, "node-west", "--only File,Directory --node west"),
    ];
    let here = Namespace::create(&cluster, "split");
    let on =
        |node: &str| file(&format!("{node}, labels: {{ delonix.io/node: {node} }}"), "motd", node);
    here.apply(&[
        file("inner", "${ref.Directory/outer.path}/inner", "x"),
        object("Directory", "outer", "path: outer"),
        object("Directory", "beside", "path: '${ref.File/inner.path}.d'"),
        file("forced", "forced", "x"),
        on("east"),
        on("west"),
        on("absent"),
    ]);
    here.kubectl(
        "wait --for=condition=Ready directory/beside file/forced file/east file/west --timeout 60s",
    );
    assert!(project.has("outer/inner") && project.has("outer/inner.d") && !project.has("motd"));
    assert_eq!([east.read("motd"), west.read("motd")], ["east", "west"]);
    assert!(!east.has("outer") && here.get("file/absent")["status"].is_null());
    let changes = [&files, &others[0], &others[1], &others[2]].map(|it| it.count("changed"));
    assert_eq!(changes, [2, 2, 1, 1]);

    here.kubectl("label file/east delonix.io/node=west --overwrite");
    here.says("file/east", "Invalid", "cannot change");
    here.delete("file/east");
    assert!(!east.has("motd") && west.read("motd") == "west");

    // It misses these changes, and a new server has no history to tell it of them.
    files.signal(Signal::STOP);
    here.kubectl("create configmap later");
    cluster.stop();
    cluster.restart();
    let here = Namespace { cluster: &cluster, name: "split" };
    here.kubectl(r#"patch file/forced --type merge -p {"metadata":{"finalizers":null}}"#);
    here.delete("file/forced");
    here.apply(&[file("heir, annotations: { delonix.io/adopt: 'true' }", "forced", "inherited")]);
    files.signal(Signal::CONT);
    here.becomes("file/heir", "Synced");
    assert_eq!(project.read("forced"), "inherited");
    files.until("the watch to expire", |it| {
        it.printed().stderr.contains("the watch of File has expired").then_some(())
    });

    here.delete("delonix --all");
    assert!(!project.has("outer") && !west.has("motd"));
    for process in others.into_iter().chain([files]) {
        assert_eq!(process.count("leading"), 1);
        process.stop();
    }
}

#[test]
fn nothing_is_removed_while_a_kind_cannot_be_listed_and_an_emptied_namespace_is_dropped() {
    let (cluster, project) = (Cluster::start(), Project::new());
    install(&cluster, &project, "--profile monolith");
    let project = project.with_kind("banner");
    let mut operator = operator(&cluster, &project, MONOLITH, "--listen 0");
    let url = operator.expect("listening")["url"].as_str().unwrap().to_owned();
    let metrics = || Run::of(program("curl").args(["--noproxy", "*", &format!("{url}metrics")]));
    let here = Namespace::create(&cluster, "passing");
    here.apply(&[file("a", "a", "x")]);
    here.becomes("file/a", "Synced");
    metrics().says("k8s.passing");

    here.kubectl("delete file/a --wait=false");
    here.says("file/a", "StillNeeded", "may not list Banner");
    assert!(project.has("a"));
    install(&cluster, &project, "--profile monolith");
    here.kubectl("wait --for=delete file/a --timeout 90s");
    assert!(!project.has("a"));

    here.until("its metrics to go", || !metrics().exits(0).stdout.contains("k8s.passing"));
    here.apply(&[file("a", "a", "again")]);
    here.becomes("file/a", "Synced");
}
