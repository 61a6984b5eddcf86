apiVersion: kubernetes.delonix.io/v1alpha1
kind: Suite
metadata:
  name: shop
spec:
  registry: registry.json
  profile: ${var.profile}
  groups:
    front: { namespaces: [carts, products] }
    back: { realms: [mailer], namespaces: [orders] }
  image: node:24-slim
  command: [node, /app/main.js]

  # The rest is this cluster's, and stays out of an export's base/.
  namespace: ${var.namespace}
  artifact:
    url: https://builds.example.org/shop-1.4.0.tar.gz
    digest: sha256:0000000000000000000000000000000000000000000000000000000000000000
  services:
    postgres: { storage: 10Gi }
    redis: true
  externalServices:
    smtp: mail.example.org
  credentials:
    generate: true
