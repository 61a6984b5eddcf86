# Generated, so change the hints. A file that is edited is left alone. 82ae18b379b5
plugin:
  type: vault-kubernetes-auth-role
  version: "0.1.0"
  description: "A role for the service accounts of a Kubernetes cluster."
  auth:
    api: { credentialRef: vault }
  after:
    - kind: VaultAuthMethod
      id: "${spec.mount}"
  needs:
    - kind: VaultAuthMethod
      metadata: { name: needed }
      spec: { type: kubernetes, path: needed-kubernetes }

spec:
  fields:
    alias_name_source:
      type: enum
      values: [serviceaccount_uid, serviceaccount_name]
      clearWith: serviceaccount_uid
      examples: [serviceaccount_uid, serviceaccount_name]
    audience: { type: string, clearWith: "", examples: [first, second] }
    bound_service_account_names:
      type: list
      item-type: string
      required: true
      set: true
      examples: [[first], [second]]
    bound_service_account_namespace_selector:
      type: string
      clearWith: ""
      examples: ["{\"matchLabels\":{\"team\":\"first\"}}", "{\"matchLabels\":{\"team\":\"second\"}}"]
    bound_service_account_namespaces:
      type: list
      item-type: string
      set: true
      clearWith: []
      examples: [[first], [second]]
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
          alias_name_source: "${result.it.alias_name_source}"
          audience: "${result.it.audience}"
          bound_service_account_names: "${result.it.bound_service_account_names}"
          bound_service_account_namespace_selector: "${result.it.bound_service_account_namespace_selector}"
          bound_service_account_namespaces: "${result.it.bound_service_account_namespaces}"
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
            alias_name_source: "${spec.alias_name_source}"
            audience: "${spec.audience}"
            bound_service_account_names: "${spec.bound_service_account_names}"
            bound_service_account_namespace_selector: "${spec.bound_service_account_namespace_selector}"
            bound_service_account_namespaces: "${spec.bound_service_account_namespaces}"
            token_bound_cidrs: "${spec.token_bound_cidrs}"
            token_max_ttl: "${spec.token_max_ttl}"
            token_period: "${spec.token_period}"
            token_policies: "${spec.token_policies}"
            token_ttl: "${spec.token_ttl}"
  update:
    send: all
    steps:
      - rest-call:
          method: POST
          url: "/auth/${spec.mount}/role/${spec.name}"
          body:
            alias_name_source: "${spec.alias_name_source}"
            audience: "${spec.audience}"
            bound_service_account_names: "${spec.bound_service_account_names}"
            bound_service_account_namespace_selector: "${spec.bound_service_account_namespace_selector}"
            bound_service_account_namespaces: "${spec.bound_service_account_namespaces}"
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
        when: "${item.value.type} == \"kubernetes\""
        for-each: "${result.mounts.body.data}"
        spec: { mount: "${item.key[:-1]}" }
    - rest-call:
        url: "/auth/${spec.mount}/role/"
        query: { list: true }
        paginate: { items: "$.data.keys" }
        result: all
    - expand: { for-each: "${result.all.body}", spec: { name: "${item}" } }
