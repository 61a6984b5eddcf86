apiVersion: networking.delonix.io/v1alpha1
kind: Network
metadata: { name: lab }
spec: {}
---
apiVersion: storage.delonix.io/v1alpha1
kind: Volume
metadata: { name: site }
spec: { path: site, mode: "0755" }
---
apiVersion: storage.delonix.io/v1alpha1
kind: File
metadata: { name: page }
spec: { path: "${ref.Volume/site.path}/index.html", content: "Served by web1\n", mode: "0644" }
---
apiVersion: compute.delonix.io/v1alpha1
kind: VirtualMachine
metadata: { name: web1 }
spec:
  disk: debian.qcow2
  diskSize: 8G
  vcpus: 2
  memory: 1G
  network: lab
  ports: ["127.0.0.1:8080:80"]
  sshKeys: ["@admin.pub"]
  volumes: [{ name: site, mountPath: /var/www/html/site, readOnly: true }]
---
apiVersion: delonix.io/v1
kind: Package
metadata: { name: nginx, machines: [web1] }
---
apiVersion: delonix.io/v1
kind: Unit
metadata: { name: nginx, machines: [web1], dependsOn: [Package/nginx] }
spec: { enabled: true, state: running }
