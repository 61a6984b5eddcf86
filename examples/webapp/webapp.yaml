apiVersion: core.delonix.io/v1alpha1
kind: Stack
metadata:
  name: webapp
spec:
  networks:
    - { name: front, spec: {} }
    - { name: back, spec: {} }

  volumes:
    - { name: database, spec: { quota: 1G } }
    - { name: pages, spec: { mode: "0755" } }

  secrets:
    - name: database
      spec:
        generate:
          PGPASSWORD: { length: 32, charset: hex }

  configMaps:
    - name: client
      spec:
        data: { PGHOST: database, PGUSER: shop, PGDATABASE: postgres }

  deployments:
    - name: database
      spec:
        # Two servers must never share the files.
        strategy: Recreate
        template:
          network: back
          securityContext: { runAsUser: 70 }
          volumes:
            - { name: data, persistentVolumeClaim: { claimName: database } }
          containers:
            - name: postgres
              image: ${var.postgres}
              envFrom: [secretRef: { name: database }]
              volumeMounts: [{ name: data, mountPath: /data }]
              command:
                - sh
                - -ec
                - |
                  if [ ! -d /data/ready ]; then
                    rm -rf /data/new
                    echo "$PGPASSWORD" >/tmp/password
                    initdb -D /data/new -U shop --pwfile /tmp/password --auth scram-sha-256 --no-locale
                    echo "host all all all scram-sha-256" >>/data/new/pg_hba.conf
                    mv /data/new /data/ready
                  fi
                  exec postgres -D /data/ready -h '*' -k /tmp
              readinessProbe:
                exec: { command: [pg_isready, -h, 127.0.0.1] }

    # It writes the stock to the page that the web tier serves.
    - name: worker
      dependsOn: [Job/migrate]
      spec:
        template:
          network: back
          securityContext: { runAsUser: 70 }
          volumes:
            - { name: pages, persistentVolumeClaim: { claimName: pages } }
          containers:
            - name: worker
              image: ${var.postgres}
              envFrom: [configMapRef: { name: client }, secretRef: { name: database }]
              volumeMounts: [{ name: pages, mountPath: /pages }]
              command:
                - sh
                - -ec
                - |
                  while :; do
                    psql -Atc "select count || ' ' || item || ' in stock' from stock" >"/pages/$HOSTNAME"
                    mv "/pages/$HOSTNAME" /pages/index.html
                    touch /tmp/ready
                    sleep 2
                  done
              readinessProbe:
                exec: { command: [test, -e, /tmp/ready] }

    - name: web
      labels: { app: web }
      dependsOn: [Deployment/worker]
      spec:
        replicas: ${var.replicas}
        template:
          network: front
          securityContext: { runAsUser: 65534 }
          volumes:
            - { name: pages, persistentVolumeClaim: { claimName: pages, readOnly: true } }
          containers:
            - name: httpd
              image: ${var.image}
              command: [httpd, -f, -p, "8080", -h, /pages]
              volumeMounts: [{ name: pages, mountPath: /pages }]
              readinessProbe:
                httpGet: { port: 8080 }
              livenessProbe:
                tcpSocket: { port: 8080 }

  jobs:
    # It runs again when its text changes, so each statement may be repeated.
    - name: migrate
      dependsOn: [Deployment/database]
      spec:
        template:
          network: back
          containers:
            - name: psql
              image: ${var.postgres}
              envFrom: [configMapRef: { name: client }, secretRef: { name: database }]
              command:
                - psql
                - -c
                - |
                  create table if not exists stock (item text primary key, count integer not null);
                  insert into stock values ('teapots', 3) on conflict do nothing;

  services:
    - name: web
      spec: { selector: { matchLabels: { app: web } }, port: 8080 }

  ingresses:
    - name: shop
      spec:
        tls:
          - hosts: ["${var.host}"]
        rules:
          - host: ${var.host}
            http:
              paths:
                - path: /
                  pathType: Prefix
                  backend:
                    service: { name: web, port: { number: 8080 } }
