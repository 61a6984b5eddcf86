apiVersion: plugins.delonix.io/v1alpha1
kind: VaultMount
metadata: { name: apps }
spec: { path: apps, type: kv, options: { version: "2" }, description: Secrets of applications }
---
apiVersion: plugins.delonix.io/v1alpha1
kind: VaultKvSecret
metadata: { name: shop-database }
spec:
  mount: apps
  path: shop/database
  max_versions: 5
  data: { user: shop, password: only-an-example }
---
apiVersion: plugins.delonix.io/v1alpha1
kind: VaultMount
metadata: { name: transit }
spec: { path: transit, type: transit }
---
apiVersion: plugins.delonix.io/v1alpha1
kind: VaultTransitKey
metadata: { name: orders }
spec: { mount: transit, name: orders, auto_rotate_period: 2160h }
---
apiVersion: plugins.delonix.io/v1alpha1
kind: VaultMount
metadata: { name: pki }
spec: { path: pki, type: pki, max_lease_ttl: 87600h }
---
apiVersion: plugins.delonix.io/v1alpha1
kind: VaultPkiRoot
metadata: { name: internal }
spec: { mount: pki, name: internal, common_name: Internal root, key_type: ec, ttl: 43800h }
---
apiVersion: plugins.delonix.io/v1alpha1
kind: VaultPkiRole
metadata: { name: services }
spec:
  mount: pki
  name: services
  issuer_ref: ${ref.VaultPkiRoot/internal.name}
  allowed_domains: [internal.example.org]
  allow_subdomains: true
  max_ttl: 720h
---
apiVersion: plugins.delonix.io/v1alpha1
kind: VaultAclPolicy
metadata: { name: shop }
spec:
  name: shop
  policy: |
    path "apps/data/shop/*" { capabilities = ["read"] }
    path "transit/encrypt/orders" { capabilities = ["update"] }
    path "transit/decrypt/orders" { capabilities = ["update"] }
    path "pki/issue/services" { capabilities = ["update"] }
---
apiVersion: plugins.delonix.io/v1alpha1
kind: VaultAuthMethod
metadata: { name: approle }
spec: { path: approle, type: approle }
---
apiVersion: plugins.delonix.io/v1alpha1
kind: VaultApproleRole
metadata: { name: shop }
spec:
  mount: approle
  name: shop
  token_policies: ["${ref.VaultAclPolicy/shop.name}"]
  token_ttl: 1h
  secret_id_ttl: 24h
---
apiVersion: plugins.delonix.io/v1alpha1
kind: VaultGroup
metadata: { name: shop-operators }
spec:
  name: shop-operators
  policies: ["${ref.VaultAclPolicy/shop.name}"]
