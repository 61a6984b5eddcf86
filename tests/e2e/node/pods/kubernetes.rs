//! Kubernetes's own documents.

use super::process;
use crate::support::Project;
use crate::support::node::{BUSYBOX, Node};

const SHOP: &str = r#"
apiVersion: apps/v1
kind: Deployment
metadata: { name: web, namespace: shop, creationTimestamp: null }
spec:
  replicas: 2
  revisionHistoryLimit: 3
  selector: { matchLabels: { app: web } }
  strategy: { rollingUpdate: { maxSurge: 25%, maxUnavailable: 0 } }
  template:
    metadata: { labels: { app: web } }
    spec:
      nodeSelector: { disk: ssd }
      securityContext: { runAsUser: 1000, fsGroup: 1000 }
      initContainers:
        - name: fetch
          image: IMAGE
          command: [wget, -qO, /site/index.html, "http://stock.shop.svc.cluster.local/stock"]
          volumeMounts: [{ name: site, mountPath: /site }]
      containers:
        - name: web
          image: IMAGE
          command: [httpd, -f, -p, "$(PORT)", -h, /site]
          ports: [{ name: http, containerPort: 8080 }]
          envFrom: [{ configMapRef: { name: web } }]
          env:
            - { name: EARLY, value: "$(PASSWORD) $(PORT)" }
            - { name: PASSWORD, valueFrom: { secretKeyRef: { name: web, key: password } } }
            - { name: LATE, value: "$(PASSWORD) $$(PASSWORD) $$ ${HOME}" }
          readinessProbe: { httpGet: { path: /, port: http } }
          resources: { requests: { cpu: 100m, memory: 32Mi }, limits: { cpu: 1, memory: 64Mi } }
          volumeMounts: [{ name: site, mountPath: /site }]
      volumes: [{ name: site, emptyDir: {} }]
status: {}
---
apiVersion: v1
kind: Service
metadata: { name: web, namespace: shop }
spec:
  type: NodePort
  selector: { app: web }
  ports: [{ port: 80, targetPort: http, nodePort: 30080 }]
---
apiVersion: v1
kind: ConfigMap
metadata: { name: web, namespace: shop }
data: { PORT: "8080" }
---
apiVersion: v1
kind: Secret
type: Opaque
metadata: { name: web, namespace: shop, annotations: { kubectl.kubernetes.io/last-applied-configuration: a copy } }
data: { password: JHt2YXIucHd9LWhvcnNl }
---
apiVersion: v1
kind: Namespace
metadata: { name: shop }
---
apiVersion: v1
kind: ServiceAccount
automountServiceAccountToken: true
metadata: { name: shop }
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata: { name: stock, namespace: shop }
spec: { accessModes: [ReadWriteOnce], resources: { requests: { storage: 1Gi } } }
---
apiVersion: batch/v1
kind: Job
metadata: { name: fill, namespace: shop }
spec:
  template:
    spec:
      restartPolicy: Never
      containers:
        - { name: fill, image: IMAGE, command: [sh, -c, echo teapots >/data/stock], volumeMounts: [{ name: data, mountPath: /data }] }
      volumes: [{ name: data, persistentVolumeClaim: { claimName: stock } }]
---
apiVersion: v1
kind: Pod
metadata: { name: stock, namespace: shop, labels: { app: stock }, dependsOn: [Job/shop/fill] }
spec:
  containers:
    - { name: main, image: IMAGE, command: [httpd, -fp, "81", -h, /data], volumeMounts: [{ name: data, mountPath: /data }], readinessProbe: { tcpSocket: { port: 81 } } }
  volumes: [{ name: data, persistentVolumeClaim: { claimName: stock } }]
---
apiVersion: v1
kind: Service
metadata: { name: stock, namespace: shop }
spec: { selector: { app: stock }, ports: [{ port: 80, targetPort: 81 }] }
"#;

#[test]
fn an_application_runs_as_it_is_written() {
    let Some(node) = Node::with_busybox() else { return };
    let before = node.snapshot();
    let project = node.project(&[SHOP.replace("IMAGE", BUSYBOX)]);
    let warning = "no meaning on one machine: ServiceAccount, accessModes, nodeSelector, revisionHistoryLimit";
    assert_eq!(project.run("validate").exits(0).output().matches(warning).count(), 1);
    project.run("plan").exits(0).never_says("-horse");
    project.run("render").exits(0).never_says("a copy");
    project.converge("");
    assert_eq!(node.net().get("127.0.0.1:30080", "/").unwrap(), "teapots\n");
    let environment = process(&node, "-h /site").read("environ");
    for variable in ["EARLY=$(PASSWORD) 8080\0", "LATE=${var.pw}-horse $(PASSWORD) $ ${HOME}\0"] {
        assert!(environment.contains(variable), "{environment}");
    }
    project.run("exec Pod/shop/stock -- wget -qO- http://web").exits(0).says("teapots");
    project.run("stop Deployment/web").exits(1).says("did you mean `Deployment/shop/web`");
    project.run("stop Deployment/shop/web").exits(0);
    project.run("ls").says("0/2 members");
    project.run("destroy --yes").exits(0);
    node.is_as(&before);
}

#[test]
fn what_would_change_behaviour_is_refused_by_name() {
    let cases = [
        (
            ("replicas: 2", "paused: true\n  futureField: 1"),
            "`spec.paused`, `spec.futureField` cannot",
        ),
        (("kind: Deployment", "kind: StatefulSet"), "write a Deployment"),
        (("type: NodePort", "sessionAffinity: ClientIP"), "spec.sessionAffinity"),
        (("targetPort: http", "targetPort: htp"), "no one such port"),
        (("JHt2YXIucHd9LWhvcnNl", "/w=="), "data.password (not a text"),
        (("nodeSelector: { disk: ssd }", "hostPID: true"), "hostPID"),
        (("nodeSelector: { disk: ssd }", "runtimeClassName: gvisor"), "runtimeClassName"),
        (("spec:\n  template:", "spec:\n  completions: 5\n  template:"), "spec.completions"),
    ];
    for ((old, new), words) in cases {
        Project::with(&[SHOP.replace("IMAGE", "a:1").replace(old, new)])
            .run("validate")
            .exits(1)
            .says(words)
            .never_says("JHt2");
    }
}
