# Generated, so change the hints. A file that is edited is left alone. db26154a61dd
plugin:
  type: vault-oidc-provider
  version: "0.1.0"
  description: "An OIDC provider that Vault serves."
  auth:
    api: { credentialRef: vault }
  needs:
    - kind: VaultOidcScope
      metadata: { name: needed }
      spec: { name: needed, template: "{\"team\": {{identity.entity.name}}}" }

spec:
  fields:
    allowed_client_ids:
      type: list
      item-type: string
      set: true
      clearWith: []
      examples: [[first], [second]]
    issuer: { type: string, immutable: true, examples: ["https://127.0.0.1:9", "http://127.0.0.1:9"] }
    name: { type: string, required: true, immutable: true, examples: [first, second] }
    scopes_supported:
      type: list
      item-type: string
      set: true
      refersTo: VaultOidcScope.name
      clearWith: []
      examples: [["${ref.VaultOidcScope/needed.name}"]]

actual-state:
  steps:
    - find: { get: { url: "/identity/oidc/provider/${spec.name}" }, at: "$.data", result: it }
    - compare-state: { absent-when: "${result.it} == null", present-when: "${result.it} != null" }
    - observe:
        id: "${spec.name}"
        fields:
          allowed_client_ids: "${result.it.allowed_client_ids}"
          issuer: "${result.it.issuer | regex_replace('/v1/.*', '')}"
          scopes_supported: "${result.it.scopes_supported}"
        outputs: { name: "${spec.name}" }

provisioner:
  provision:
    steps:
      - rest-call:
          method: POST
          url: "/identity/oidc/provider/${spec.name}"
          body:
            allowed_client_ids: "${spec.allowed_client_ids}"
            issuer: "${spec.issuer}"
            scopes_supported: "${spec.scopes_supported}"
  update:
    send: declared
    steps:
      - rest-call:
          method: POST
          url: "/identity/oidc/provider/${spec.name}"
          body:
            allowed_client_ids: "${spec.allowed_client_ids}"
            issuer: "${spec.issuer}"
            scopes_supported: "${spec.scopes_supported}"
  deprovision:
    steps:
      - rest-call: { method: DELETE, url: "/identity/oidc/provider/${spec.name}" }

list:
  steps:
    - rest-call:
        url: /identity/oidc/provider/
        query: { list: true }
        paginate: { items: "$.data.keys" }
        result: all
    - expand: { for-each: "${result.all.body}", when: "${item} != \"default\"", spec: { name: "${item}" } }
