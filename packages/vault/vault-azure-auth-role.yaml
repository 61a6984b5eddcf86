# Generated, so change the hints. A file that is edited is left alone. 14fff244178d
plugin:
  type: vault-azure-auth-role
  version: "0.1.0"
  description: "A role for Azure's managed identities."
  auth:
    api: { credentialRef: vault }
  after:
    - kind: VaultAuthMethod
      id: "${spec.mount}"
  needs:
    - kind: VaultAuthMethod
      metadata: { name: needed }
      spec: { type: azure, path: needed-azure }

spec:
  fields:
    bound_group_ids: { type: list, item-type: string, clearWith: [], examples: [[first], [second]] }
    bound_locations: { type: list, item-type: string, clearWith: [], examples: [[first], [second]] }
    bound_resource_groups: { type: list, item-type: string, clearWith: [], examples: [[first], [second]] }
    bound_service_principal_ids:
      type: list
      item-type: string
      clearWith: []
      examples: [[first], [second]]
    bound_subscription_ids: { type: list, item-type: string, clearWith: [], examples: [[first], [second]] }
    mount:
      type: string
      required: true
      immutable: true
      refersTo: VaultAuthMethod.path
      description: "The path at which its engine or auth method is mounted."
      examples: ["${ref.VaultAuthMethod/needed.path}"]
    name: { type: string, required: true, immutable: true, normal: case, examples: [first, second] }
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

actual-state:
  steps:
    - find: { get: { url: "/auth/${spec.mount}/role/${spec.name}" }, at: "$.data", result: it }
    - compare-state: { absent-when: "${result.it} == null", present-when: "${result.it} != null" }
    - observe:
        id: "${spec.mount}/${spec.name}"
        fields:
          bound_group_ids: "${result.it.bound_group_ids}"
          bound_locations: "${result.it.bound_locations}"
          bound_resource_groups: "${result.it.bound_resource_groups}"
          bound_service_principal_ids: "${result.it.bound_service_principal_ids}"
          bound_subscription_ids: "${result.it.bound_subscription_ids}"
          token_bound_cidrs: "${result.it.token_bound_cidrs}"
          token_max_ttl: "${result.it.token_max_ttl}"
          token_period: "${result.it.token_period}"
          token_policies: "${result.it.token_policies}"
          token_ttl: "${result.it.token_ttl}"
        outputs: { name: "${spec.name}" }

provisioner:
  provision:
    steps:
      - rest-call:
          method: POST
          url: "/auth/${spec.mount}/role/${spec.name}"
          body:
            bound_group_ids: "${spec.bound_group_ids}"
            bound_locations: "${spec.bound_locations}"
            bound_resource_groups: "${spec.bound_resource_groups}"
            bound_service_principal_ids: "${spec.bound_service_principal_ids}"
            bound_subscription_ids: "${spec.bound_subscription_ids}"
            token_bound_cidrs: "${spec.token_bound_cidrs}"
            token_max_ttl: "${spec.token_max_ttl}"
            token_period: "${spec.token_period}"
            token_policies: "${spec.token_policies}"
            token_ttl: "${spec.token_ttl}"
  update:
    send: declared
    steps:
      - rest-call:
          method: POST
          url: "/auth/${spec.mount}/role/${spec.name}"
          body:
            bound_group_ids: "${spec.bound_group_ids}"
            bound_locations: "${spec.bound_locations}"
            bound_resource_groups: "${spec.bound_resource_groups}"
            bound_service_principal_ids: "${spec.bound_service_principal_ids}"
            bound_subscription_ids: "${spec.bound_subscription_ids}"
            token_bound_cidrs: "${spec.token_bound_cidrs}"
            token_max_ttl: "${spec.token_max_ttl}"
            token_period: "${spec.token_period}"
            token_policies: "${spec.token_policies}"
            token_ttl: "${spec.token_ttl}"
  deprovision:
    steps:
      - rest-call: { method: DELETE, url: "/auth/${spec.mount}/role/${spec.name}" }

list:
  steps:
    - rest-call: { url: /sys/auth, must-succeed: true, result: mounts }
    - expand:
        when: "${item.value.type} == \"azure\""
        for-each: "${result.mounts.body.data}"
        spec: { mount: "${item.key[:-1]}" }
    - rest-call:
        url: "/auth/${spec.mount}/role/"
        query: { list: true }
        paginate: { items: "$.data.keys" }
        result: all
    - expand: { for-each: "${result.all.body}", spec: { name: "${item}" } }
