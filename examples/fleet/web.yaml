apiVersion: delonix.io/v1
kind: Package
metadata: { name: python3-redis, machines: role=web }
---
apiVersion: delonix.io/v1
kind: File
metadata: { name: app, machines: role=web }
spec: { path: /opt/shop/app.py, source: app.py, mode: "0644" }
---
apiVersion: delonix.io/v1
kind: File
metadata: { name: settings, machines: role=web }
spec:
  path: /etc/shop/settings
  content: |
    GREETING=version ${var.version} on ${machine.name}
    REDIS=redis://:${secret.redis.password}@${machines.db1.facts.addresses[0]}
---
apiVersion: delonix.io/v1
kind: Unit
metadata: { name: shop, machines: role=web, dependsOn: [Unit/redis-server@db1] }
spec:
  enabled: true
  state: running
  restartOn: [File/app, File/settings]
  # With `Type=notify` a restart ends only once the app listens.
  content: |
    [Service]
    Type=notify
    User=www-data
    EnvironmentFile=/etc/shop/settings
    ExecStart=/usr/bin/python3 /opt/shop/app.py
    [Install]
    WantedBy=multi-user.target
