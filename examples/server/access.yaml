apiVersion: delonix.io/v1
kind: User
metadata: { name: deploy }
spec: { shell: /bin/bash, groups: [www-data] }
---
apiVersion: delonix.io/v1
kind: AuthorizedKey
metadata: { name: deploy }
spec: { user: deploy, key: "${var.deployKey}" }
---
apiVersion: delonix.io/v1
kind: FileLine
metadata: { name: no-passwords }
spec:
  path: /etc/ssh/sshd_config
  match: "^#?PasswordAuthentication "
  line: PasswordAuthentication no
  validate: sshd-test
---
apiVersion: delonix.io/v1
kind: FileLine
metadata: { name: no-x11 }
spec:
  path: /etc/ssh/sshd_config
  match: "^#?X11Forwarding "
  line: X11Forwarding no
  validate: sshd-test
---
apiVersion: delonix.io/v1
kind: Unit
metadata: { name: ssh }
spec: { state: running, reloadOn: [FileLine/no-passwords, FileLine/no-x11] }
---
apiVersion: delonix.io/v1
kind: Sysctl
metadata: { name: no-redirects }
spec: { name: net.ipv4.conf.all.accept_redirects, value: 0 }
---
apiVersion: delonix.io/v1
kind: HostFirewall
metadata: { name: web }
spec:
  allow: [{ port: 22 }, { port: 80 }]
