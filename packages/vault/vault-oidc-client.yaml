# Generated, so change the hints. A file that is edited is left alone. cf9a5ffe65b0
plugin:
  type: vault-oidc-client
  version: "0.1.0"
  description: "An application whose users log in through Vault."
  auth:
    api: { credentialRef: vault }
  sensitiveOutputs: [client_secret]
  after:
    - kind: VaultOidcKey
      id: "${spec.key}"
  needs:
    - kind: VaultOidcAssignment
      metadata: { name: needed }
      spec: { name: needed }
    - kind: VaultOidcKey
      metadata: { name: needed }
      spec: { algorithm: EdDSA, name: needed }

spec:
  fields:
    access_token_ttl: { type: string, normal: duration, clearWith: "24h", examples: ["1h", "2h"] }
    assignments:
      type: list
      item-type: string
      set: true
      refersTo: VaultOidcAssignment.name
      clearWith: []
      examples: [["${ref.VaultOidcAssignment/needed.name}"]]
    client_type:
      type: enum
      values: [confidential, public]
      immutable: true
      examples: [confidential, public]
    id_token_ttl: { type: string, normal: duration, clearWith: "24h", examples: ["1h", "2h"] }
    key:
      type: string
      immutable: true
      refersTo: VaultOidcKey.name
      examples: ["${ref.VaultOidcKey/needed.name}"]
    name: { type: string, required: true, immutable: true, examples: [first, second] }
    redirect_uris:
      type: list
      item-type: string
      set: true
      clearWith: []
      examples: [["http://127.0.0.1:9/first"], ["http://127.0.0.1:9/second"]]

actual-state:
  steps:
    - find: { get: { url: "/identity/oidc/client/${spec.name}" }, at: "$.data", result: it }
    - compare-state: { absent-when: "${result.it} == null", present-when: "${result.it} != null" }
    - observe:
        id: "${spec.name}"
        fields:
          access_token_ttl: "${result.it.access_token_ttl}"
          assignments: "${result.it.assignments}"
          client_type: "${result.it.client_type}"
          id_token_ttl: "${result.it.id_token_ttl}"
          key: "${result.it.key}"
          redirect_uris: "${result.it.redirect_uris}"
        outputs:
          client_id: "${result.it.client_id}"
          client_secret: "${result.it.client_secret}"
          name: "${spec.name}"
        loss: "its client id and secret will be deleted"

provisioner:
  provision:
    steps:
      - rest-call:
          method: POST
          url: "/identity/oidc/client/${spec.name}"
          body:
            access_token_ttl: "${spec.access_token_ttl}"
            assignments: "${spec.assignments}"
            client_type: "${spec.client_type}"
            id_token_ttl: "${spec.id_token_ttl}"
            key: "${spec.key}"
            redirect_uris: "${spec.redirect_uris}"
  update:
    send: declared
    steps:
      - rest-call:
          method: POST
          url: "/identity/oidc/client/${spec.name}"
          body:
            access_token_ttl: "${spec.access_token_ttl}"
            assignments: "${spec.assignments}"
            client_type: "${spec.client_type}"
            id_token_ttl: "${spec.id_token_ttl}"
            key: "${spec.key}"
            redirect_uris: "${spec.redirect_uris}"
  deprovision:
    steps:
      - rest-call: { method: DELETE, url: "/identity/oidc/client/${spec.name}" }

list:
  steps:
    - rest-call:
        url: /identity/oidc/client/
        query: { list: true }
        paginate: { items: "$.data.keys" }
        result: all
    - expand: { for-each: "${result.all.body}", spec: { name: "${item}" } }
