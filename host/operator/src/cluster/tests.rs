//! The suite of every store, on the objects of a real API server.

#[path = "../../../state/src/tests/suite.rs"]
mod suite;

use std::io::{BufRead, BufReader};
use std::net::TcpListener;
use std::path::Path;
use std::process::{Command, Stdio};

use delonix_project::{Catalogue, Options, Project};
use delonix_state::{Claim, Snapshot, Space, Store};
use delonix_watch::Settings;
use kube::config::{KubeConfigOptions, Kubeconfig};
use serde_json::json;

use super::*;
use crate::api::wait;
use crate::connection::client_for;
use crate::lease::LeaderLease;
use crate::namespace::Namespace;
use crate::share::Share;
use crate::store::InStatus;

async fn operator(dir: &Path) -> (Operator, Arc<Served>) {
    let options = Options { dir: dir.into(), stock: delonix_stock::STOCK, ..Options::default() };
    let mut project = Project::open(options).unwrap();
    (project.cache_dir, project.data_dir) = (None, dir.into());
    let project = Arc::new(project);
    let mut catalogue = Catalogue::open(project.clone()).await.unwrap();
    let file = Served::new(catalogue.find("File").await.unwrap().unwrap()).unwrap();
    let long = Duration::from_secs(3600);
    let operator = Operator {
        project,
        catalogue,
        share: Share::default(),
        settings: Settings { resync: Some(long), grace: long, parallel: 1, asks_presence: false },
        lease_namespace: None,
        lease_duration: long,
        tell: Box::new(|_| {}),
        statuses: Arc::default(),
    };
    (operator, Arc::new(file))
}

/// A new namespace with two File objects, whose stack has the given name.
async fn namespace(cluster: &Cluster, name: &str, stack: &str) -> Arc<Namespace> {
    let (api, served) = (&cluster.api, &cluster.served[0]);
    let made = json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": name}});
    api.collection("v1", None, "namespaces").apply("test", &made).await.unwrap();
    let files = api.collection(&served.api_version, Some(name), &served.plural);
    let namespace = Arc::new(Namespace { stack: stack.into(), ..cluster.namespace(name) });
    locked(&cluster.namespaces).insert(name.into(), namespace.clone());
    for file in ["a", "b"] {
        let metadata = json!({"name": file});
        let file = json!({"apiVersion": served.api_version, "kind": "File", "metadata": metadata});
        let found = files.apply("test", &file).await.unwrap();
        cluster.take(served, serde_json::from_value(found).unwrap());
    }
    namespace
}

#[tokio::test(flavor = "multi_thread")]
async fn the_status_of_objects_passes_the_suite() {
    let (dir, project) = (tempfile::tempdir().unwrap(), tempfile::tempdir().unwrap());
    let port = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port();
    // It ends with its input, so also when a check fails.
    let mut server = Command::new(concat!(env!("CARGO_MANIFEST_DIR"), "/../../scripts/cluster"));
    server.arg(dir.path()).arg(port.to_string()).stdin(Stdio::piped()).stdout(Stdio::piped());
    let mut server = server.spawn().unwrap();
    let mut answers = BufReader::new(server.stdout.take().unwrap()).lines();
    assert_eq!(answers.next().unwrap().unwrap(), "ready");

    let kubeconfig = Kubeconfig::read_from(dir.path().join("kubeconfig")).unwrap();
    let options = KubeConfigOptions::default();
    let mut config = kube::Config::from_custom_kubeconfig(kubeconfig, &options).await.unwrap();
    config.proxy_url = None;
    let api = Api(client_for(&config).unwrap());
    let (operator, file) = operator(project.path()).await;
    let definitions = api.collection("apiextensions.k8s.io/v1", None, "customresourcedefinitions");
    definitions.apply("test", &file.definition()).await.unwrap();
    let files = kube::Api::<DynamicObject>::all_with(api.0.clone(), &file.resource());
    let served = async {
        while files.list(&Default::default()).await.is_err() {
            tokio::time::sleep(Duration::from_millis(50)).await;
        }
        LeaderLease::new(api.clone(), &operator).unwrap().acquire().await
    };
    let fence = tokio::time::timeout(Duration::from_secs(120), served).await.unwrap();
    let cluster = Cluster::new(Arc::new(operator), api, vec![file], fence);

    for (round, check) in suite::SUITE.into_iter().enumerate() {
        locked(&cluster.namespaces).clear();
        check(&|stack| {
            let name = format!("{stack}-{round}");
            let known = locked(&cluster.namespaces).get(&name).cloned();
            Arc::new(InStatus(known.unwrap_or_else(|| wait(namespace(&cluster, &name, stack)))))
        });
    }
    server.wait().unwrap();
}
