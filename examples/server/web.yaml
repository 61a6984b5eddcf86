apiVersion: delonix.io/v1
kind: Package
metadata: { name: nginx }
spec: { purge: true }
---
apiVersion: delonix.io/v1
kind: Tree
metadata: { name: site }
spec: { path: /srv/site, source: site, owner: deploy, prune: true }
---
apiVersion: delonix.io/v1
kind: File
metadata: { name: nginx-conf }
spec:
  path: /etc/nginx/nginx.conf
  validate: nginx-test
  content: |
    user www-data;
    pid /run/nginx.pid;
    events {}
    http {
      include /etc/nginx/mime.types;
      server_tokens off;
      server {
        listen 80;
        root ${ref.Tree/site.path};
      }
    }
---
apiVersion: delonix.io/v1
kind: Unit
metadata: { name: nginx }
spec: { enabled: true, state: running, reloadOn: [File/nginx-conf] }
---
apiVersion: delonix.io/v1
kind: Unit
metadata: { name: site-backup.service }
spec:
  content: |
    [Service]
    Type=oneshot
    ExecStart=/bin/tar -C /srv -czf /var/backups/site.tgz site
---
apiVersion: delonix.io/v1
kind: Unit
metadata: { name: site-backup.timer }
spec:
  enabled: true
  state: running
  content: |
    [Timer]
    OnCalendar=daily
    [Install]
    WantedBy=timers.target
