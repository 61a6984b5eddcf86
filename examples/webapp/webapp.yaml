apiVersion: core.delonix.io/v1alpha1
kind: Stack
metadata:
  name: webapp
spec:
  networks:
    - name: front
      spec: {}
    - name: back
      spec: {}

  networkRoutes:
    - name: front-to-back
      spec: { from: front, to: back }

  volumes:
    - name: stock
      spec: { quota: 100M }

  secrets:
    - name: store
      spec:
        generate:
          PASSWORD: { length: 32, charset: hex }

  files:
    - name: config
      spec:
        path: out/web/greeting.txt
        content: |
          ${var.greeting}

    - name: page
      spec:
        path: out/web/cgi-bin/index.cgi
        mode: "0755"
        content: |
          #!/bin/sh
          printf 'Content-Type: text/plain\r\n\r\n'
          cat /tmp/greeting.txt
          echo "Served by $(hostname)"
          wget -q -O - "http://web:$PASSWORD@${ref.Service/store.name}:8080/stock.txt"

  pods:
    # It keeps the stock on the Volume, and gives it to those who know the password.
    - name: store
      labels: { app: store }
      spec:
        network: back
        readiness: { tcp: 8080 }
        volumes:
          - name: stock
            persistentVolumeClaim: { claimName: stock }
        containers:
          - name: httpd
            image: ${var.image}
            envFrom: [secretRef: { name: store }]
            volumeMounts: [{ name: stock, mountPath: /data }]
            command:
              - sh
              - -c
              - |
                [ -e /data/stock.txt ] || echo "3 teapots in stock" >/data/stock.txt
                echo "/:web:$PASSWORD" >/tmp/httpd.conf
                trap exit TERM
                httpd -f -p 8080 -h /data -c /tmp/httpd.conf & wait

  services:
    - name: store
      spec: { selector: { matchLabels: { app: store } }, port: 8080 }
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
---
# Each reads its greeting once, at the start, and so is restarted when that changes.
apiVersion: compute.delonix.io/v1alpha1
kind: Pod
metadata:
  name: ${each.value}
  forEach: ${var.replicas}
  labels: { app: web }
  dependsOn: [File/page]
spec:
  network: front
  readiness: { tcp: 8080 }
  reloadOn: ["${ref.File/config.digest}"]
  volumes:
    - name: site
      hostPath: { path: out/web }
  containers:
    - name: httpd
      image: ${var.image}
      envFrom: [secretRef: { name: store }]
      volumeMounts: [{ name: site, mountPath: /site, readOnly: true }]
      command:
        - sh
        - -c
        - |
          cp /site/greeting.txt /tmp
          trap exit TERM
          httpd -f -p 8080 -h /site & wait
---
# Nothing else reaches the store, whatever Network it is on.
apiVersion: networking.delonix.io/v1alpha1
kind: Dependency
metadata:
  name: ${each.value}-needs-store
  forEach: ${var.replicas}
spec:
  from: ${each.value}
  to: store
  ports: ["8080"]
  proto: tcp
