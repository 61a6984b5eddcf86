//! The operator as a Pod. The guest is the cluster's node, and the control plane runs beside its emulator.

use std::fs;
use std::process::Command;

use serde_json::json;

use crate::suite::project_on;
use crate::support::cluster::Cluster;
use crate::support::debian::{Debian, is_emulated};
use crate::support::servers::program;
use crate::support::{Project, Run, binary, eventually, repository};

/// Makes `operator.tar` from the Containerfile, and `pause.tar`. The binary under test stands for the
/// stage that compiles it, and a Debian that is made here for the base image.
const BUILD: &str = r#"
mount -t tmpfs none /var/lib
echo '{"default": [{"type": "insecureAcceptAnything"}]}' >/run/policy.json
policy=--signature-policy=/run/policy.json
buildah() { "$BUILDAH" --root "$PWD/storage" --runroot /run/buildah --storage-driver vfs "$@"; }
import() { made=$(buildah from $policy scratch); buildah add -q "$made" "$1" /; buildah config $3 "$made"; buildah commit $policy -q "$made" "$2"; }
install -D "$BINARY" build/built/bin/delonix-host
install -D /etc/ssl/certs/ca-certificates.crt build/etc/ssl/certs/ca-certificates.crt
import debian.tar docker.io/library/debian:bookworm-slim '--env PATH=/usr/local/bin:/usr/sbin:/usr/bin:/bin'
buildah build $policy --isolation chroot --pull=never --build-context build=build -f "$CONTAINERFILE" -t delonix-host build
buildah push $policy delonix-host docker-archive:operator.tar:docker.io/library/delonix-host:0.1.0
install -D "$BUSYBOX" pause/sleep
import pause docker-archive:pause.tar:docker.io/library/pause:1 '--entrypoint ["/sleep","inf"]'
"#;

const CONTAINERD: &str = r#"version = 2
[plugins."io.containerd.grpc.v1.cri"]
sandbox_image = "docker.io/library/pause:1"
cni.bin_dir = "/usr/lib/cni"
containerd.runtimes.runc = { runtime_type = "io.containerd.runc.v2", options = { SystemdCgroup = true } }
"#;

/// With no kube-proxy, these rules lead to the API server's Service.
const JOIN: &str = "
systemctl restart containerd
for image in operator pause; do ctr -n k8s.io images import $image.tar; rm $image.tar; done
ip route replace default via 10.0.2.2
nft \"table ip cluster {
    chain in { type nat hook prerouting priority 0; ip daddr 10.96.0.1 tcp dport 443 dnat to 10.0.2.2:$PORT; }
    chain own { type nat hook output priority 0; ip daddr 10.96.0.1 tcp dport 443 dnat to 10.0.2.2:$PORT; }
    chain out { type nat hook postrouting priority 0; ip daddr 10.0.2.2 masquerade; }
}\"
chmod +x kubelet
systemd-run --same-dir --unit kubelet ./kubelet --config kubelet.json --kubeconfig kubeconfig";

fn build_images(project: &Project) {
    Run::of(
        program("mmdebstrap")
            .args(["--quiet", "--variant=essential", "--include=passwd", "bookworm"])
            .arg(project.root.join("debian.tar")),
    )
    .exits(0);
    let mut build = Command::new(repository().join("scripts/apart"));
    build.args(["sh", "-ec", BUILD]).current_dir(&project.root);
    build.env("BINARY", binary()).env("CONTAINERFILE", repository().join("Containerfile"));
    build.envs(
        ["BUILDAH", "BUSYBOX"].map(|it| (it, program(&it.to_lowercase()).get_program().to_owned())),
    );
    Run::of(&mut build).exits(0);
}

fn join(debian: &Debian, cluster: &Cluster) {
    for name in ["ca.crt", "admin.crt", "admin.key"] {
        debian.write(name, fs::read(cluster.path(name)).unwrap());
    }
    let kubeconfig = fs::read_to_string(cluster.kubeconfig()).unwrap();
    debian.write("kubeconfig", kubeconfig.replace(&cluster.url(), "https://10.96.0.1"));
    let kubelet = json!({ "apiVersion": "kubelet.config.k8s.io/v1beta1", "kind": "KubeletConfiguration",
        "cgroupDriver": "systemd", "makeIPTablesUtilChains": false, "runtimeRequestTimeout": "10m",
        "evictionHard": { "nodefs.available": "1%" } });
    debian.write("kubelet.json", kubelet.to_string());
    let bridge = json!({ "type": "bridge", "isDefaultGateway": true, "ipam": { "type": "host-local", "subnet": "10.244.0.0/24" } });
    let network = json!({ "cniVersion": "0.4.0", "name": "pods", "plugins": [bridge] });
    debian.write("/etc/cni/net.d/pods.conflist", network.to_string());
    debian.write("/etc/containerd/config.toml", CONTAINERD);
    debian.sh(&format!("PORT={}; {JOIN}", cluster.port));
    eventually("the node", || {
        cluster.kubectl("wait --for=condition=Ready node/debian").code == Some(0)
    });
}

#[test]
#[ignore = "it needs a kernel of its own: ./dev machine"]
fn the_operators_suite_starts_its_pod_which_serves_a_namespace_until_that_is_deleted() {
    assert!(is_emulated());
    let (Some(debian), images) = (Debian::with(""), Project::new()) else { return };
    build_images(&images);
    for name in ["operator.tar", "pause.tar"] {
        debian.write(name, fs::read(images.root.join(name)).unwrap());
    }
    let kubelet = Run::of(
        Command::new(repository().join("scripts/tool")).args(["kubelet", "kubernetes-node=1.34.3"]),
    );
    debian.write("kubelet", fs::read(kubelet.exits(0).stdout.trim()).unwrap());
    debian.install("containerd containernetworking-plugins");
    debian.stand_beside();
    let cluster = Cluster::whole();
    join(&debian, &cluster);

    let kubectl = |arguments: &str| cluster.kubectl(arguments).exits(0);
    kubectl("create namespace shop");
    let project = project_on(&cluster);
    let suite = project.run("operator install --profile monolith --serve shop").exits(0).stdout;
    project.write("operator.yaml", suite);
    project.converge("");
    kubectl("wait --for=condition=Available -n delonix-system deployment/delonix --timeout 300s");

    let story = || {
        kubectl("get delonix,events -A -o wide").stdout + &debian.sh("tail /var/log/pods/*/*/*.log")
    };
    let secret = json!({ "apiVersion": "core.delonix.io/v1alpha1", "kind": "Secret", "metadata": { "name": "db" },
        "spec": { "generate": { "password": { "length": 24 } } } });
    cluster.kubectl_with("apply -n shop -f -", &secret.to_string()).exits(0);
    // The Pod compiles its Kinds first, on an emulated processor.
    let ready = cluster
        .kubectl("wait --for=condition=Ready -n shop secrets.core.delonix.io/db --timeout 900s");
    assert_eq!(ready.code, Some(0), "{}", story());
    assert_eq!(cluster.get("secret db -n shop")["data"]["password"].as_str().unwrap().len(), 32);
    assert_eq!(debian.sh("ps -o uid= -C delonix-host"), "65532");

    // Its Role goes with the namespace, which yet waits for its finalizer.
    let deleted = cluster.kubectl("delete namespace shop --timeout 180s");
    assert_eq!(deleted.code, Some(0), "{}", story());
    project.run("destroy --yes").exits(0);
    eventually("its pod to end", || debian.try_sh("pgrep -x delonix-host").code == Some(1));
}
