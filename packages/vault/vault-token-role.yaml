# Generated, so change the hints. A file that is edited is left alone. 4cffe3cf9243
plugin:
  type: vault-token-role
  version: "0.1.0"
  description: "A role by which tokens are created."
  auth:
    api: { credentialRef: vault }

spec:
  fields:
    allowed_entity_aliases:
      type: list
      item-type: { type: string, normal: case }
      set: true
      clearWith: []
      examples: [[first], [second, third]]
    allowed_policies:
      type: list
      item-type: { type: string, normal: case }
      set: true
      clearWith: []
      examples: [[first], [second, third]]
    allowed_policies_glob:
      type: list
      item-type: { type: string, normal: case }
      set: true
      clearWith: []
      examples: [[first], [second, third]]
    disallowed_policies:
      type: list
      item-type: { type: string, normal: case }
      set: true
      clearWith: []
      examples: [[fourth], [fifth]]
    name: { type: string, required: true, immutable: true, examples: [first, second] }
    orphan: { type: boolean, clearWith: false, examples: [true, false] }
    renewable: { type: boolean, clearWith: true, examples: [true, false] }
    token_bound_cidrs:
      type: list
      item-type: { type: string, normal: { suffix: /32 } }
      clearWith: []
      examples: [["10.1.0.0/16"], ["10.2.0.1/32"]]
    token_explicit_max_ttl: { type: string, normal: duration, clearWith: "0s", examples: ["24h", "48h"] }
    token_no_default_policy: { type: boolean, clearWith: false, examples: [true, false] }
    token_period: { type: string, normal: duration, clearWith: "0s", examples: ["1h", "2h"] }

actual-state:
  steps:
    - find: { get: { url: "/auth/token/roles/${spec.name}" }, at: "$.data", result: it }
    - compare-state: { absent-when: "${result.it} == null", present-when: "${result.it} != null" }
    - observe:
        id: "${spec.name}"
        fields:
          allowed_entity_aliases: "${result.it.allowed_entity_aliases}"
          allowed_policies: "${result.it.allowed_policies}"
          allowed_policies_glob: "${result.it.allowed_policies_glob}"
          disallowed_policies: "${result.it.disallowed_policies}"
          orphan: "${result.it.orphan}"
          renewable: "${result.it.renewable}"
          token_bound_cidrs: "${result.it.token_bound_cidrs}"
          token_explicit_max_ttl: "${result.it.token_explicit_max_ttl}"
          token_no_default_policy: "${result.it.token_no_default_policy}"
          token_period: "${result.it.token_period}"
        outputs: { name: "${spec.name}" }

provisioner:
  provision:
    steps:
      - rest-call:
          method: POST
          url: "/auth/token/roles/${spec.name}"
          body:
            allowed_entity_aliases: "${spec.allowed_entity_aliases}"
            allowed_policies: "${spec.allowed_policies}"
            allowed_policies_glob: "${spec.allowed_policies_glob}"
            disallowed_policies: "${spec.disallowed_policies}"
            orphan: "${spec.orphan}"
            renewable: "${spec.renewable}"
            token_bound_cidrs: "${spec.token_bound_cidrs}"
            token_explicit_max_ttl: "${spec.token_explicit_max_ttl}"
            token_no_default_policy: "${spec.token_no_default_policy}"
            token_period: "${spec.token_period}"
  update:
    send: declared
    steps:
      - rest-call:
          method: POST
          url: "/auth/token/roles/${spec.name}"
          body:
            allowed_entity_aliases: "${spec.allowed_entity_aliases}"
            allowed_policies: "${spec.allowed_policies}"
            allowed_policies_glob: "${spec.allowed_policies_glob}"
            disallowed_policies: "${spec.disallowed_policies}"
            orphan: "${spec.orphan}"
            renewable: "${spec.renewable}"
            token_bound_cidrs: "${spec.token_bound_cidrs}"
            token_explicit_max_ttl: "${spec.token_explicit_max_ttl}"
            token_no_default_policy: "${spec.token_no_default_policy}"
            token_period: "${spec.token_period}"
  deprovision:
    steps:
      - rest-call: { method: DELETE, url: "/auth/token/roles/${spec.name}" }

list:
  steps:
    - rest-call:
        url: /auth/token/roles/
        query: { list: true }
        paginate: { items: "$.data.keys" }
        result: all
    - expand: { for-each: "${result.all.body}", spec: { name: "${item}" } }
