stack: fleet

machines:
  web1: { ssh: root@web1, labels: { role: web } }
  web2: { ssh: root@web2, labels: { role: web } }
  db1: { ssh: root@db1, labels: { role: db } }
  lb1: { ssh: root@lb1, labels: { role: lb } }

vars:
  version: 1

programs:
  nginx-test: { run: [/usr/sbin/nginx, -t, -q, -c, "{path}"], reads: true }

grants:
  Package:
    packages: { names: [nginx, python3-redis, redis-server] }
  File:
    files: { read: [.], write: [/etc/nginx, /etc/shop, /opt/shop] }
    programs: { names: [nginx-test] }
    secrets: [redis]
  FileBlock:
    files: { write: [/etc/redis] }
    secrets: [redis]
  Unit:
    units: { names: [nginx.service, redis-server.service, shop.service] }
