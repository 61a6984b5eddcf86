# Generated, so change the hints. A file that is edited is left alone. ba52bfb425ac
plugin:
  type: vault-kubernetes-role
  version: "0.1.0"
  description: "What the Kubernetes tokens that are issued under this name may do."
  auth:
    api: { credentialRef: vault }
  after:
    - kind: VaultMount
      id: "${spec.mount}"
  needs:
    - kind: VaultMount
      metadata: { name: needed }
      spec: { type: kubernetes, path: needed-kubernetes }

spec:
  fields:
    allowed_kubernetes_namespace_selector:
      type: string
      clearWith: ""
      examples: ["{\"matchLabels\":{\"team\":\"first\"}}", "{\"matchLabels\":{\"team\":\"second\"}}"]
    allowed_kubernetes_namespaces:
      type: list
      item-type: string
      set: true
      clearWith: []
      examples: [[first], [second]]
    generated_role_rules: { type: string, clearWith: "" }
    kubernetes_role_name: { type: string, clearWith: "", examples: [first, second] }
    kubernetes_role_type:
      type: enum
      values: [Role, ClusterRole]
      clearWith: Role
      examples: [Role, ClusterRole]
    mount:
      type: string
      required: true
      immutable: true
      refersTo: VaultMount.path
      description: "The path at which its engine or auth method is mounted."
      examples: ["${ref.VaultMount/needed.path}"]
    name: { type: string, required: true, immutable: true, examples: [first, second] }
    service_account_name: { type: string, clearWith: "" }
    token_default_ttl: { type: string, normal: duration, clearWith: "0s", examples: ["1h", "2h"] }
    token_max_ttl: { type: string, normal: duration, clearWith: "0s", examples: ["24h", "48h"] }

actual-state:
  steps:
    - find: { get: { url: "/${spec.mount}/roles/${spec.name}" }, at: "$.data", result: it }
    - compare-state: { absent-when: "${result.it} == null", present-when: "${result.it} != null" }
    - observe:
        id: "${spec.mount}/${spec.name}"
        fields:
          allowed_kubernetes_namespace_selector: "${result.it.allowed_kubernetes_namespace_selector}"
          allowed_kubernetes_namespaces: "${result.it.allowed_kubernetes_namespaces}"
          generated_role_rules: "${result.it.generated_role_rules}"
          kubernetes_role_name: "${result.it.kubernetes_role_name}"
          kubernetes_role_type: "${result.it.kubernetes_role_type}"
          service_account_name: "${result.it.service_account_name}"
          token_default_ttl: "${result.it.token_default_ttl}"
          token_max_ttl: "${result.it.token_max_ttl}"
        outputs: { name: "${spec.name}" }

provisioner:
  provision:
    steps:
      - rest-call:
          method: POST
          url: "/${spec.mount}/roles/${spec.name}"
          body:
            allowed_kubernetes_namespace_selector: "${spec.allowed_kubernetes_namespace_selector}"
            allowed_kubernetes_namespaces: "${spec.allowed_kubernetes_namespaces}"
            generated_role_rules: "${spec.generated_role_rules}"
            kubernetes_role_name: "${spec.kubernetes_role_name}"
            kubernetes_role_type: "${spec.kubernetes_role_type}"
            service_account_name: "${spec.service_account_name}"
            token_default_ttl: "${spec.token_default_ttl}"
            token_max_ttl: "${spec.token_max_ttl}"
  update:
    send: declared
    steps:
      - rest-call:
          method: POST
          url: "/${spec.mount}/roles/${spec.name}"
          body:
            allowed_kubernetes_namespace_selector: "${spec.allowed_kubernetes_namespace_selector}"
            allowed_kubernetes_namespaces: "${spec.allowed_kubernetes_namespaces}"
            generated_role_rules: "${spec.generated_role_rules}"
            kubernetes_role_name: "${spec.kubernetes_role_name}"
            kubernetes_role_type: "${spec.kubernetes_role_type}"
            service_account_name: "${spec.service_account_name}"
            token_default_ttl: "${spec.token_default_ttl}"
            token_max_ttl: "${spec.token_max_ttl}"
  deprovision:
    steps:
      - rest-call: { method: DELETE, url: "/${spec.mount}/roles/${spec.name}" }

list:
  steps:
    - rest-call: { url: /sys/mounts, must-succeed: true, result: mounts }
    - expand:
        when: "${item.value.type} == \"kubernetes\""
        for-each: "${result.mounts.body.data}"
        spec: { mount: "${item.key[:-1]}" }
    - rest-call:
        url: "/${spec.mount}/roles/"
        query: { list: true }
        paginate: { items: "$.data.keys" }
        result: all
    - expand: { for-each: "${result.all.body}", spec: { name: "${item}" } }
