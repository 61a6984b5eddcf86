apiVersion: delonix.io/v1
kind: Package
metadata: { name: nginx, machines: lb1 }
---
apiVersion: delonix.io/v1
kind: File
metadata: { name: nginx-conf, machines: lb1, dependsOn: [Unit/shop] }
spec: { path: /etc/nginx/nginx.conf, validate: nginx-test, content: '${jinja["nginx.conf.j2"]}' }
---
apiVersion: delonix.io/v1
kind: Unit
metadata: { name: nginx, machines: lb1 }
spec: { enabled: true, state: running, reloadOn: [File/nginx-conf] }
