# Generated, so change the hints. A file that is edited is left alone. 7f5bd1dc366a
plugin:
  type: vault-oidc-key
  version: "0.1.0"
  description: "A key that signs identity tokens."
  auth:
    api: { credentialRef: vault }

spec:
  fields:
    algorithm:
      type: enum
      values: [RS256, RS384, RS512, ES256, ES384, ES512, EdDSA]
      clearWith: RS256
      examples: [ES256, EdDSA]
    allowed_client_ids:
      type: list
      item-type: string
      set: true
      clearWith: []
      examples: [[first], [second]]
    name: { type: string, required: true, immutable: true, examples: [first, second] }
    rotation_period: { type: string, normal: duration, clearWith: "24h", examples: ["12h", "48h"] }
    verification_ttl: { type: string, normal: duration, clearWith: "24h", examples: ["36h", "48h"] }

actual-state:
  steps:
    - find: { get: { url: "/identity/oidc/key/${spec.name}" }, at: "$.data", result: it }
    - compare-state: { absent-when: "${result.it} == null", present-when: "${result.it} != null" }
    - observe:
        id: "${spec.name}"
        fields:
          algorithm: "${result.it.algorithm}"
          allowed_client_ids: "${result.it.allowed_client_ids}"
          rotation_period: "${result.it.rotation_period}"
          verification_ttl: "${result.it.verification_ttl}"
        outputs: { name: "${spec.name}" }
        loss: "the tokens that it signed can no longer be verified"

provisioner:
  provision:
    steps:
      - rest-call:
          method: POST
          url: "/identity/oidc/key/${spec.name}"
          body:
            algorithm: "${spec.algorithm}"
            allowed_client_ids: "${spec.allowed_client_ids}"
            rotation_period: "${spec.rotation_period}"
            verification_ttl: "${spec.verification_ttl}"
  update:
    send: declared
    steps:
      - rest-call:
          method: POST
          url: "/identity/oidc/key/${spec.name}"
          body:
            algorithm: "${spec.algorithm}"
            allowed_client_ids: "${spec.allowed_client_ids}"
            rotation_period: "${spec.rotation_period}"
            verification_ttl: "${spec.verification_ttl}"
  deprovision:
    steps:
      - rest-call: { method: DELETE, url: "/identity/oidc/key/${spec.name}" }

list:
  steps:
    - rest-call:
        url: /identity/oidc/key/
        query: { list: true }
        paginate: { items: "$.data.keys" }
        result: all
    - expand: { for-each: "${result.all.body}", when: "${item} != \"default\"", spec: { name: "${item}" } }
