# Generated, so change the hints. A file that is edited is left alone. f124df716bf0
plugin:
  type: vault-oidc-role
  version: "0.1.0"
  description: "A role by which identity tokens are issued."
  auth:
    api: { credentialRef: vault }
  after:
    - kind: VaultOidcKey
      id: "${spec.key}"
  needs:
    - kind: VaultOidcKey
      metadata: { name: needed }
      spec: { algorithm: EdDSA, name: needed }

spec:
  fields:
    key:
      type: string
      required: true
      refersTo: VaultOidcKey.name
      examples: ["${ref.VaultOidcKey/needed.name}"]
    name: { type: string, required: true, immutable: true, examples: [first, second] }
    template:
      type: string
      clearWith: ""
      examples: ["{\"team\": \"first\"}", "{\"team\": {{identity.entity.name}}}"]
    ttl: { type: string, normal: duration, clearWith: "24h", examples: ["1h", "2h"] }

actual-state:
  steps:
    - find: { get: { url: "/identity/oidc/role/${spec.name}" }, at: "$.data", result: it }
    - compare-state: { absent-when: "${result.it} == null", present-when: "${result.it} != null" }
    - observe:
        id: "${spec.name}"
        fields: { key: "${result.it.key}", template: "${result.it.template}", ttl: "${result.it.ttl}" }
        outputs: { client_id: "${result.it.client_id}", name: "${spec.name}" }

provisioner:
  provision:
    steps:
      - rest-call:
          method: POST
          url: "/identity/oidc/role/${spec.name}"
          body: { key: "${spec.key}", template: "${spec.template}", ttl: "${spec.ttl}" }
  update:
    send: declared
    steps:
      - rest-call:
          method: POST
          url: "/identity/oidc/role/${spec.name}"
          body: { key: "${spec.key}", template: "${spec.template}", ttl: "${spec.ttl}" }
  deprovision:
    steps:
      - rest-call: { method: DELETE, url: "/identity/oidc/role/${spec.name}" }

list:
  steps:
    - rest-call:
        url: /identity/oidc/role/
        query: { list: true }
        paginate: { items: "$.data.keys" }
        result: all
    - expand: { for-each: "${result.all.body}", spec: { name: "${item}" } }
