# Generated, so change the hints. A file that is edited is left alone. 9413dedae4c6
plugin:
  type: vault-jwt-role
  version: "0.1.0"
  description: "A role of a JWT or OIDC auth method."
  auth:
    api: { credentialRef: vault }
  after:
    - kind: VaultAuthMethod
      id: "${spec.mount}"
  needs:
    - kind: VaultAuthMethod
      metadata: { name: needed }
      spec: { type: jwt, path: needed-jwt }

spec:
  fields:
    allowed_redirect_uris:
      type: list
      item-type: string
      clearWith: []
      examples: [["http://127.0.0.1:9/first"], ["http://127.0.0.1:9/second"]]
    bound_audiences: { type: list, item-type: string, clearWith: [], examples: [[first], [second]] }
    bound_claims:
      type: map
      value-type: any
      clearWith: {}
      examples:
        - team: first
        - team: [second, third]
    bound_claims_type: { type: enum, values: [string, glob], clearWith: string, examples: [string, glob] }
    bound_subject: { type: string, clearWith: "", examples: [first, second] }
    claim_mappings:
      type: map
      value-type: string
      clearWith: {}
      examples:
        - key: first
        - key: second
    groups_claim: { type: string, clearWith: "", examples: [first, second] }
    mount:
      type: string
      required: true
      immutable: true
      refersTo: VaultAuthMethod.path
      description: "The path at which its engine or auth method is mounted."
      examples: ["${ref.VaultAuthMethod/needed.path}"]
    name: { type: string, required: true, immutable: true, normal: case, examples: [first, second] }
    oidc_scopes: { type: list, item-type: string, clearWith: [], examples: [[first], [second]] }
    role_type: { type: enum, values: [jwt, oidc], required: true, examples: [jwt, oidc] }
    token_bound_cidrs:
      type: list
      item-type: { type: string, normal: { suffix: /32 } }
      clearWith: []
      examples: [["10.1.0.0/16"], ["10.2.0.1/32"]]
    token_max_ttl: { type: string, normal: duration, clearWith: "0s", examples: ["24h", "48h"] }
    token_period: { type: string, normal: duration, clearWith: "0s", examples: ["1h", "2h"] }
    token_policies:
      type: list
      item-type: { type: string, normal: case }
      set: true
      clearWith: []
      examples: [[first], [second, third]]
    token_ttl: { type: string, normal: duration, clearWith: "0s", examples: ["1h", "2h"] }
    user_claim: { type: string, required: true, examples: [sub, email] }

actual-state:
  steps:
    - find: { get: { url: "/auth/${spec.mount}/role/${spec.name}" }, at: "$.data", result: it }
    - compare-state: { absent-when: "${result.it} == null", present-when: "${result.it} != null" }
    - observe:
        id: "${spec.mount}/${spec.name}"
        fields:
          allowed_redirect_uris: "${result.it.allowed_redirect_uris}"
          bound_audiences: "${result.it.bound_audiences}"
          bound_claims: "${result.it.bound_claims}"
          bound_claims_type: "${result.it.bound_claims_type}"
          bound_subject: "${result.it.bound_subject}"
          claim_mappings: "${result.it.claim_mappings}"
          groups_claim: "${result.it.groups_claim}"
          oidc_scopes: "${result.it.oidc_scopes}"
          role_type: "${result.it.role_type}"
          token_bound_cidrs: "${result.it.token_bound_cidrs}"
          token_max_ttl: "${result.it.token_max_ttl}"
          token_period: "${result.it.token_period}"
          token_policies: "${result.it.token_policies}"
          token_ttl: "${result.it.token_ttl}"
          user_claim: "${result.it.user_claim}"
        outputs: { name: "${spec.name}" }

provisioner:
  provision:
    steps:
      - rest-call:
          method: POST
          url: "/auth/${spec.mount}/role/${spec.name}"
          body:
            allowed_redirect_uris: "${spec.allowed_redirect_uris}"
            bound_audiences: "${spec.bound_audiences}"
            bound_claims: "${spec.bound_claims}"
            bound_claims_type: "${spec.bound_claims_type}"
            bound_subject: "${spec.bound_subject}"
            claim_mappings: "${spec.claim_mappings}"
            groups_claim: "${spec.groups_claim}"
            oidc_scopes: "${spec.oidc_scopes}"
            role_type: "${spec.role_type}"
            token_bound_cidrs: "${spec.token_bound_cidrs}"
            token_max_ttl: "${spec.token_max_ttl}"
            token_period: "${spec.token_period}"
            token_policies: "${spec.token_policies}"
            token_ttl: "${spec.token_ttl}"
            user_claim: "${spec.user_claim}"
  update:
    send: all
    steps:
      - rest-call:
          method: POST
          url: "/auth/${spec.mount}/role/${spec.name}"
          body:
            allowed_redirect_uris: "${spec.allowed_redirect_uris}"
            bound_audiences: "${spec.bound_audiences}"
            bound_claims: "${spec.bound_claims}"
            bound_claims_type: "${spec.bound_claims_type}"
            bound_subject: "${spec.bound_subject}"
            claim_mappings: "${spec.claim_mappings}"
            groups_claim: "${spec.groups_claim}"
            oidc_scopes: "${spec.oidc_scopes}"
            role_type: "${spec.role_type}"
            token_bound_cidrs: "${spec.token_bound_cidrs}"
            token_max_ttl: "${spec.token_max_ttl}"
            token_period: "${spec.token_period}"
            token_policies: "${spec.token_policies}"
            token_ttl: "${spec.token_ttl}"
            user_claim: "${spec.user_claim}"
  deprovision:
    steps:
      - rest-call: { method: DELETE, url: "/auth/${spec.mount}/role/${spec.name}" }

list:
  steps:
    - rest-call: { url: /sys/auth, must-succeed: true, result: mounts }
    - expand:
        when: "${item.value.type} in [\"jwt\", \"oidc\"]"
        for-each: "${result.mounts.body.data}"
        spec: { mount: "${item.key[:-1]}" }
    - rest-call:
        url: "/auth/${spec.mount}/role/"
        query: { list: true }
        paginate: { items: "$.data.keys" }
        result: all
    - expand: { for-each: "${result.all.body}", spec: { name: "${item}" } }
