# It is made here, and only the machines whose documents use it are told.
apiVersion: delonix.io/v1
kind: Secret
metadata: { name: redis }
spec:
  generate: { password: {} }
---
apiVersion: delonix.io/v1
kind: Package
metadata: { name: redis-server, machines: db1 }
---
apiVersion: delonix.io/v1
kind: FileBlock
metadata: { name: redis-conf, machines: db1 }
spec:
  path: /etc/redis/redis.conf
  content: |
    bind ${machine.facts.addresses[0]}
    requirepass ${secret.redis.password}
---
apiVersion: delonix.io/v1
kind: Unit
metadata: { name: redis-server, machines: db1 }
spec: { enabled: true, state: running, restartOn: [FileBlock/redis-conf] }
